"""Inspect, with no scorer and no display."""

import json
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample

jobs, url, concurrency = sys.argv[1:]
bodies = [json.loads(line)["body"] for line in Path(jobs).read_text().splitlines()]
(log,) = inspect_ai.eval(
    inspect_ai.Task(dataset=[Sample(body["messages"][0]["content"]) for body in bodies]),
    model=f"openai/{bodies[0]['model']}",
    model_base_url=url,
    model_args={"responses_api": False},
    max_connections=int(concurrency),
    max_tokens=bodies[0]["max_tokens"],
    log_dir="logs",
    display="none",
)
sys.exit(0 if log.status == "success" else f"The evaluation ended as {log.status}.")
