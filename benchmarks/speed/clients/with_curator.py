"""Bespoke Curator, with its cache in the working folder."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

# It would download a tokenizer; litellm ships the same one.
os.environ["TIKTOKEN_CACHE_DIR"] = str(Path(find_spec("litellm").origin).parent / "litellm_core_utils" / "tokenizers")
os.environ["CURATOR_CACHE_DIR"] = str(Path("cache").resolve())

from bespokelabs import curator

jobs, url, concurrency = sys.argv[1:]
bodies = [json.loads(line)["body"] for line in Path(jobs).read_text().splitlines()]
llm = curator.LLM(
    model_name=bodies[0]["model"],
    backend="openai",
    generation_params={"max_tokens": bodies[0]["max_tokens"]},
    backend_params={
        "base_url": url,
        "max_requests_per_minute": 10**8,
        "max_tokens_per_minute": 10**12,
        "max_concurrent_requests": int(concurrency),
    },
)
replies = llm([body["messages"][0]["content"] for body in bodies])
sys.exit(0 if len(replies.dataset) == len(bodies) else "Some jobs have no reply.")
