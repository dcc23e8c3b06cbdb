"""A provider that costs far less than any client: canned replies from a raw asyncio Protocol, in its own process."""

import asyncio
import json
import resource
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from http.client import HTTPConnection
from typing import Literal

import uvloop

from benchmarks.harness import MAX_TOKENS, MODEL, ROOT
from benchmarks.speed.replies import reply_to

UNREACHED_RPM, UNREACHED_TPM = 10**8, 10**12
CALLS_A_MARK = 64


@dataclass
class Tally:
    """Times are `time.monotonic()`."""

    calls: int = 0
    first_call: float = 0.0
    last_reply: float = 0.0
    cpu_seconds: float = 0.0
    arrivals: list[float] = field(default_factory=list)  # of every `CALLS_A_MARK`th call, where replies are delayed


def _response(body: bytes) -> bytes:
    return (
        b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n"
        b"x-ratelimit-limit-requests: %d\r\nx-ratelimit-limit-tokens: %d\r\n\r\n%s"
    ) % (len(body), UNREACHED_RPM, UNREACHED_TPM, body)


_COMPLETION = (
    b'{"id": "c", "object": "chat.completion", "created": 1, "model": "%b", "choices": [{"index": 0, "message": '
    b'{"role": "assistant", "content": "%b"}, "finish_reason": "stop"}], '
    b'"usage": {"prompt_tokens": 200, "completion_tokens": %d, "total_tokens": %d}}'
)


def _completion(text: bytes) -> bytes:
    tokens = min(len(text) // 4 + 1, MAX_TOKENS)
    return _response(_COMPLETION % (MODEL.encode(), text, tokens, 200 + tokens))


class _Connection(asyncio.Protocol):
    """`POST /<seconds>/<manner>/...` replies after that delay. `wordy`: a menu too gets prose. `bare`: always "1".

    `GET /` gives the tally and starts a new one. `GET /calls` gives just its calls so far.
    """

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._buffer = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: asyncio.Transport = transport  # type: ignore[assignment]

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        head, blank_line, body = self._buffer.partition(b"\r\n\r\n")
        length = head.lower().partition(b"content-length:")[2].partition(b"\r")[0]
        if not blank_line or len(body) < int(length or 0):
            return
        self._buffer, tally = b"", self._tally
        if head.startswith(b"GET /calls"):
            self._transport.write(_response(b"%d" % tally.calls))
            return
        if head.startswith(b"GET"):
            tally.cpu_seconds = time.process_time() - tally.cpu_seconds
            self._transport.write(_response(json.dumps(asdict(tally)).encode()))
            tally.calls, tally.cpu_seconds, tally.arrivals = 0, time.process_time(), []
            return
        if not tally.calls:
            tally.first_call = time.monotonic()
        tally.calls += 1
        _, seconds, manner, _ = head.split(b"/", 3)
        reply = _completion(b"1" if manner == b"bare" else reply_to(body, tally.calls, manner == b"wordy"))
        if delay := int(seconds):
            if tally.calls % CALLS_A_MARK == 0:
                tally.arrivals.append(time.monotonic())
            asyncio.get_running_loop().call_later(delay, self._send, reply)
        else:
            self._send(reply)

    def _send(self, reply: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(reply)
            self._tally.last_reply = time.monotonic()


@dataclass(frozen=True)
class Host:
    port: int

    def url(self, delay: int = 0, manner: Literal["terse", "wordy", "bare"] = "terse") -> str:
        return f"http://127.0.0.1:{self.port}/{delay}/{manner}/v1"

    def take_tally(self) -> Tally:
        return Tally(**json.loads(self._get("/")))

    def calls_so_far(self) -> int:
        return int(self._get("/calls"))

    def _get(self, path: str) -> bytes:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read()


@contextmanager
def serving() -> Iterator[Host]:
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield Host(int(process.stdout.readline()))


async def _serve_until_input_ends() -> None:
    loop, tally = asyncio.get_running_loop(), Tally()
    listener = socket.create_server(("127.0.0.1", 0))
    await loop.create_server(lambda: _Connection(tally), sock=listener, backlog=8192)
    print(listener.getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (10_000 if most < 0 else min(most, 10_000), most))
    uvloop.run(_serve_until_input_ends())
