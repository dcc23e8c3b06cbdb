"""Measurements of the runner. Run one as `python -m benchmarks.NAME`."""
