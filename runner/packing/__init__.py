"""The replication package of a run: a copy of its log without what is private, and the pages that go with it."""
