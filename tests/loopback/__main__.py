"""Serve until interrupted, for a rehearsal: paste the printed lines into the shell that runs the study."""

import contextlib
import threading

from tests.loopback import Loopback

with Loopback() as server, contextlib.suppress(KeyboardInterrupt):
    print("\n".join(f"export {name}={value}" for name, value in server.environment().items()), flush=True)
    threading.Event().wait()
