"""A Batch API adapter with the little that its tests need around it."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import pytest

from providers.batch.connect import open_batch_api
from providers.catalogue import BUILTIN_NAMES, ProviderSettings, resolve_host
from providers.types import BatchError
from providers.wire import make_wire

DIALECTS = ["openai", "anthropic", "mistral"]
MODEL = "model-1"


class Client:
    def __init__(self, api, wire, folder):
        self.api, self.wire, self.lines = api, wire, folder / "lines"
        self.file_id = None

    async def prepare(self, count=6, ids=None):
        """Job `job-N` asks "question N"."""
        self.count, self.since = len(ids) if ids else count, time.time()
        with self.lines.open("wb") as file:
            for number, name in enumerate(ids or (f"job-{number}" for number in range(count))):
                messages = [{"role": "user", "content": f"question {number}"}]
                body = self.wire.translate({"model": MODEL, "messages": messages, "max_tokens": 50, "seed": number})
                file.write(self.api.line(name, json.dumps(body, indent=1).encode()))
        self.file_id = await self.api.upload(self.lines)

    async def create(self):
        return await self.api.create("token", self.lines, self.file_id)

    async def submit(self, count=6, ids=None):
        await self.prepare(count, ids)
        return await self.create()

    async def find(self):
        return await self.api.find("token", self.file_id, self.count, self.since)

    async def ended(self, state):
        async with asyncio.timeout(60):
            while not (state := await self.api.poll(state.id)).ended:
                await asyncio.sleep(0.01)
        return state

    async def results(self, state):
        return [pair async for pair in self.api.results(await self.ended(state))]


@asynccontextmanager
async def connected(name, address, key, folder, **settings):
    builtin = name in BUILTIN_NAMES
    given = ProviderSettings(**settings) if builtin else ProviderSettings(base_url=address, batch_api=True, **settings)
    host = resolve_host(name, given, {f"{name.upper()}_BASE_URL": address})
    assert host.base_url.startswith("http://127.0.0.1:")
    wire = make_wire(host, MODEL, key)
    api = open_batch_api(host, MODEL, key, wire)
    try:
        yield Client(api, wire, folder)
    finally:
        await api.close()


async def fault_of(operation):
    with pytest.raises(BatchError) as raised:
        await operation
    return raised.value.fault
