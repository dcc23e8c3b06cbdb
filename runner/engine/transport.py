"""Live calls over one connection pool."""

from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from providers.faults import redact
from providers.network import NOTHING_SENT, proxy_for
from providers.types import Fault, Limits, Reply
from runner.engine.jobs import Target

_MOST_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class _Route:
    url: URL
    headers: Mapping[str, str]
    proxy: str | None
    timeout: aiohttp.ClientTimeout


class Transport:
    def __init__(self) -> None:
        # No pool limit: the scheduler bounds the calls, and a wait for a connection would count against the timeout.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ttl_dns_cache=300), cookie_jar=aiohttp.DummyCookieJar()
        )
        self._routes: dict[Target, _Route] = {}

    async def close(self) -> None:
        await self._session.close()

    def _route(self, target: Target) -> _Route:
        url = URL(target.wire.url)
        headers = CIMultiDict(target.wire.headers)
        headers.setdefault("Content-Type", "application/json")
        proxy = None if target.host.name == "local" else proxy_for(url)
        seconds = target.host.timeout_seconds
        timeout = aiohttp.ClientTimeout(total=seconds, connect=30 if seconds > 30 else None)
        return self._routes.setdefault(target, _Route(url, headers, proxy, timeout))

    async def send(self, target: Target, payload: bytes) -> tuple[Reply | Fault, Limits | None]:
        route = self._routes.get(target) or self._route(target)
        try:
            async with self._session.post(
                route.url,
                data=payload,
                headers=route.headers,
                proxy=route.proxy,
                timeout=route.timeout,
                allow_redirects=False,
            ) as response:
                content = await _read_bounded(response.content)
        except (aiohttp.ClientError, TimeoutError, OSError, ValueError) as error:
            return _transport_fault(error, target), None
        if content is None:
            return Fault("fail_job", f"The response is over {_MOST_BYTES >> 20} MB.", maybe_billed=True), None
        headers = response.headers
        return target.wire.read(response.status, headers, content), target.wire.limits(headers)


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
    elif isinstance(error, TimeoutError) and not str(error):
        detail = f"no whole response within {target.host.timeout_seconds:g} seconds"
    else:
        detail = str(error)
    message = redact(f"{type(error).__name__}: {detail}", target.key)
    if isinstance(error, aiohttp.ClientSSLError | aiohttp.InvalidURL):
        return Fault("stop_provider", message)
    return Fault("retry", message, maybe_billed=not isinstance(error, NOTHING_SENT))
