"""A worker loop over the openai SDK, on its faster aiohttp transport."""

import asyncio
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from openai import AsyncOpenAI, DefaultAioHttpClient


async def work(client: AsyncOpenAI, lines: Iterator[bytes], results: BinaryIO) -> None:
    for line in lines:
        job = json.loads(line)
        reply = await client.chat.completions.create(**job["body"])
        results.write(json.dumps({"id": job["custom_id"], "text": reply.choices[0].message.content}).encode() + b"\n")


async def main(jobs: str, url: str, concurrency: str) -> None:
    async with AsyncOpenAI(base_url=url, http_client=DefaultAioHttpClient()) as client:
        with Path(jobs).open("rb") as lines, Path("results.jsonl").open("wb", buffering=0) as results:
            await asyncio.gather(*(work(client, lines, results) for _ in range(int(concurrency))))


asyncio.run(main(*sys.argv[1:]))
