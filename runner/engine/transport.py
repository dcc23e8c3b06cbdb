"""Live calls over one connection pool."""

import asyncio
import time
from collections.abc import Awaitable
from typing import Any

import aiohttp
from msgspec.structs import replace
from yarl import URL

from providers.cut_prompts import cut_fault, is_surely_cut, lengthened, may_be_cut
from providers.faults import redact
from providers.network import NOTHING_SENT, advice_on, proxy_for
from providers.types import Fault, Limits, Reply
from runner.engine.jobs import Target

_MOST_BYTES = 64 << 20


class LiveTransport:
    def __init__(self) -> None:
        # No pool limit: the scheduler bounds the calls, and a wait for a connection would count against the timeout.
        self._pool = aiohttp.TCPConnector(limit=0, ttl_dns_cache=300)
        self._loop = asyncio.get_running_loop()
        self._routes: dict[Target, tuple[aiohttp.ClientSession, URL]] = {}
        self._deadlines: dict[asyncio.Task[Any], float] = {}
        self._limits_heard: set[Target] = set()  # since the last tick

    async def close(self) -> None:
        for session, _ in self._routes.values():
            await session.close()
        await self._pool.close()

    def _route(self, target: Target) -> tuple[aiohttp.ClientSession, URL]:
        url = URL(target.wire.url)
        session = aiohttp.ClientSession(
            connector=self._pool,
            connector_owner=False,
            headers=target.wire.headers,
            proxy=proxy_for(url),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=min(target.host.timeout_seconds / 2, 30)),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        return self._routes.setdefault(target, (session, url))

    def tick(self) -> None:
        """To be called a few times a second. One sweep for overdue calls costs less than a timer for each."""
        self._limits_heard.clear()
        now = time.monotonic()
        for task in [task for task, deadline in self._deadlines.items() if deadline < now]:
            del self._deadlines[task]
            task.cancel()

    def send(self, target: Target, payload: bytes, seconds: float) -> Awaitable[tuple[Reply | Fault, Limits | None]]:
        return (self._post_and_check if target.wire.cuts_prompts else self._post)(target, payload, seconds)

    async def _post_and_check(
        self, target: Target, payload: bytes, seconds: float
    ) -> tuple[Reply | Fault, Limits | None]:
        outcome, limits = await self._post(target, payload, seconds)
        return await self._unless_cut(target, payload, outcome) if isinstance(outcome, Reply) else outcome, limits

    async def _unless_cut(self, target: Target, payload: bytes, reply: Reply) -> Reply | Fault:
        if reply.usage is None:
            return reply
        if is_surely_cut(payload, reply.usage):
            return cut_fault(reply.usage)
        if may_be_cut(reply.usage):
            longer, _ = await self._post(target, lengthened(payload), target.host.timeout_seconds)  # it is free
            if isinstance(longer, Fault) and longer.action in ("retry", "slow_down"):
                return replace(longer, usage=reply.usage)
            if longer.usage and longer.usage.input == reply.usage.input:
                return cut_fault(reply.usage)
        return reply

    async def _post(self, target: Target, payload: bytes, seconds: float) -> tuple[Reply | Fault, Limits | None]:
        session, url = self._routes.get(target) or self._route(target)
        task = asyncio.current_task(self._loop)
        assert task is not None
        self._deadlines[task] = time.monotonic() + seconds
        try:
            body = aiohttp.BytesPayload(payload, content_type="application/json")
            response = await session.post(url, data=body, allow_redirects=False)
            try:
                content = await _read_bounded(response.content)
            finally:
                response.release()  # closes the connection if the body was not read to its end
        except asyncio.CancelledError:
            if task in self._deadlines or task.uncancel():
                raise
            message = f"No whole response within {seconds:g} seconds."
            return Fault("retry", message, maybe_billed=True), None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return _transport_fault(error, target), None
        finally:
            self._deadlines.pop(task, None)
        if content is None:
            return Fault("fail_job", f"The response is over {_MOST_BYTES >> 20} MB.", maybe_billed=True), None
        headers = response.headers
        outcome = target.wire.read(response.status, headers, content)
        if target in self._limits_heard and isinstance(outcome, Reply):  # every reply says the same of them
            return outcome, None
        if limits := target.wire.limits(headers):
            self._limits_heard.add(target)
        return outcome, limits


async def _read_bounded(stream: aiohttp.StreamReader) -> bytes | None:
    content = await stream.readany()
    if stream.at_eof():
        return content
    chunks, size = [content], len(content)
    while chunk := await stream.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > _MOST_BYTES:
            return None
    return b"".join(chunks)


def _transport_fault(error: Exception, target: Target) -> Fault:
    if isinstance(error, aiohttp.ClientResponseError):
        detail = error.message  # its full text has the proxy's address, password and all
    elif isinstance(error, aiohttp.InvalidURL):
        detail = "check the provider's address and the proxy variables"
    else:
        detail = str(error)
    message = redact(f"{type(error).__name__}: {detail}", target.key)
    if isinstance(error, aiohttp.ClientSSLError | aiohttp.InvalidURL):
        return Fault("stop_provider", message + advice_on(error))
    return Fault("retry", message, maybe_billed=not isinstance(error, NOTHING_SENT))
