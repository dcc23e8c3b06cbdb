"""From a spec or a job file to requests and a manifest."""
