"""A model that runs in this process and needs no key."""
