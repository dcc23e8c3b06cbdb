"""llama.cpp's HTTP server, in this process."""

import atexit
import os
import secrets
import socket
import stat
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from providers.local.extra import require
from providers.local.weights import Weights
from providers.types import SetupError

# On a CPU, more slots are slower: each reads the shared start of the prompts for itself.
SLOTS = 1
CONTEXT_TOKENS = 8192
_ADDRESS = "127.0.0.1"
_PROMPT_CACHE_MIB = 512  # keeps the persona's and the judge's prefixes while the one slot alternates between them


class LocalServer:
    """Serves one model on a free loopback port, to callers who have `key`. `base_url` is set by `start`."""

    def __init__(self, weights: Weights) -> None:
        self.key = secrets.token_urlsafe(24)
        self.base_url = ""
        self._weights = weights
        self._server: Any = None

    def start(self) -> None:
        """Load the model, and return once it answers."""
        if self._server is not None:
            return
        llama = require("xllamacpp")
        try:
            self._server = llama.Server(self._settings(llama))
        except RuntimeError as error:
            raise SetupError(
                f"llama.cpp cannot load {self._weights.path}. If the file is damaged, delete it and fetch it again. "
                "Otherwise the model may be too big for this machine's memory, or too new for the installed xllamacpp."
            ) from error
        self.base_url = f"{self._server.listening_address}/v1"
        atexit.register(self.stop)
        self._wait_for_task_loop()

    def stop(self) -> None:
        """Drop any calls in progress, close the port and free the model."""
        if self._server is None:
            return
        atexit.unregister(self.stop)
        _hang_up(urlsplit(self.base_url).port)
        self._server = None  # xllamacpp stops a server in its destructor, and has no other way

    def _wait_for_task_loop(self) -> None:
        """The loop starts after the constructor returns. A `stop` before that is lost, and then waits for ever."""
        with closing(HTTPConnection(urlsplit(self.base_url).netloc, timeout=60)) as connection:
            # Unlike /health, this is answered by the loop itself.
            connection.request("GET", "/lora-adapters", headers={"Authorization": f"Bearer {self.key}"})
            connection.getresponse().read()

    def _settings(self, llama: Any) -> Any:
        settings = llama.CommonParams()
        settings.model.path = str(self._weights.path)
        settings.model_alias = {f"local-{self._weights.digest[:12]}"}  # else replies, and so logs, name the file's path
        settings.hostnames = [_ADDRESS]
        settings.port = 0
        settings.api_keys = [self.key]
        settings.ui = False
        settings.endpoint_slots = False
        settings.verbosity = -1
        settings.n_parallel = SLOTS
        settings.n_ctx = CONTEXT_TOKENS * SLOTS
        settings.n_batch = settings.n_ubatch = 256  # `stop` has to wait for one such step
        settings.cache_ram_mib = _PROMPT_CACHE_MIB
        settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = _threads()
        # llama.cpp's defaults, and those in a GGUF file, cut off unlikely answers, which would overstate stability.
        sampling = settings.sampling
        sampling.temp, sampling.top_p, sampling.top_k, sampling.min_p = 1.0, 1.0, 0, 0.0
        sampling.user_sampling_config = sum(flag.value for flag in llama.common_params_sampling_config)
        return settings


def _hang_up(port: int | None) -> None:
    """Shut the server's own sockets. Its destructor would wait for ever, holding the GIL, on a call still connected."""
    for entry in Path("/dev/fd").glob("*"):
        with suppress(OSError):
            number = int(entry.name)
            if stat.S_ISSOCK(os.fstat(number).st_mode):
                with socket.socket(fileno=os.dup(number)) as end:
                    if end.type == socket.SOCK_STREAM and end.getsockname() == (_ADDRESS, port):
                        end.shutdown(socket.SHUT_RDWR)


def _threads() -> int:
    """Threads wait for each other at every step, so one more than there are real cores slows them all."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, max(4, cores // 2), 16)
    with suppress(OSError, ValueError):  # a container's share; "max" where it has no limit
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        threads = min(threads, int(quota) // int(period))
    return max(1, threads)
