"""Scheduling, limits, budget, retries and batches. Knows jobs, not surveys."""
