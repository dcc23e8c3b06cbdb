"""The floor: read a job, post it, decode the reply, write one line. No limits, budget, retries or resume."""

import asyncio
import gc
import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import aiohttp
import msgspec
import uvloop


class Job(msgspec.Struct):
    custom_id: str
    body: dict[str, object]


class Message(msgspec.Struct):
    content: str


class Choice(msgspec.Struct):
    message: Message
    finish_reason: str


class Completion(msgspec.Struct):
    choices: list[Choice]
    usage: dict[str, int]


read_job, read_completion = msgspec.json.Decoder(Job).decode, msgspec.json.Decoder(Completion).decode
encode = msgspec.json.Encoder().encode


async def work(session: aiohttp.ClientSession, url: str, lines: Iterator[bytes], results: BinaryIO) -> None:
    for line in lines:
        job = read_job(line)
        async with session.post(url, data=encode(job.body)) as response:
            reply = read_completion(await response.read())
        results.write(encode({"id": job.custom_id, "text": reply.choices[0].message.content, **reply.usage}) + b"\n")


async def main(jobs: str, url: str, concurrency: str) -> None:
    headers = {"Content-Type": "application/json"}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=headers) as session:
        with Path(jobs).open("rb") as lines, Path("results.jsonl").open("wb", buffering=0) as results:
            endpoint = f"{url}/chat/completions"
            await asyncio.gather(*(work(session, endpoint, lines, results) for _ in range(int(concurrency))))


_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (10_000 if most_files < 0 else min(most_files, 10_000), most_files))
gc.set_threshold(50_000)  # as the runner does
uvloop.run(main(*sys.argv[1:]))
