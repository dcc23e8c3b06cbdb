"""What live and batch calls share about reaching a host."""

import urllib.request

import aiohttp
from yarl import URL

NOTHING_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


def proxy_for(url: URL) -> str | None:
    """From the environment. aiohttp's `trust_env` would do this too, but also sends passwords from .netrc."""
    if urllib.request.proxy_bypass(f"{url.host}:{url.port}"):
        return None
    known = urllib.request.getproxies()
    address = known.get(url.scheme) or known.get("all")
    return f"http://{address}" if address and "://" not in address else address
