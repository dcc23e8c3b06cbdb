"""lm-deluge with its SQLite cache, which is what lets it resume."""

import json
import sys
from pathlib import Path

from lm_deluge import LLMClient
from lm_deluge.cache import SqliteCache
from lm_deluge.models import register_model

jobs, url, concurrency = sys.argv[1:]
bodies = [json.loads(line)["body"] for line in Path(jobs).read_text().splitlines()]
model = bodies[0]["model"]
register_model(model, model, url, "OPENAI_API_KEY")
client = LLMClient(
    model,
    max_requests_per_minute=10**8,
    max_tokens_per_minute=10**12,
    max_concurrent_requests=int(concurrency),
    max_new_tokens=bodies[0]["max_tokens"],
    cache=SqliteCache("cache.db"),
)
replies = client.process_prompts_sync([body["messages"][0]["content"] for body in bodies], show_progress=False)
sys.exit(0 if all(reply.completion for reply in replies) else "Some jobs have no reply.")
