"""Several runs and files as one study: which replies count, under which name, and where the sources differ."""
