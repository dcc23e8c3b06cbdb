"""The least that a table from a run's log can cost: one Polars scan and one group-by."""

import sys
from pathlib import Path

import polars as pl

calls = sorted(Path(sys.argv[1]).glob("log/*.calls.jsonl"))
schema = {"type": pl.String, "request": pl.String, "text": pl.String}
results = pl.scan_ndjson(calls, schema=schema).filter(pl.col("type") == "result")
print(results.group_by("request").agg(pl.len(), pl.col("text").str.len_bytes().mean()).collect())
