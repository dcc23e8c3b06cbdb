"""A scriptable provider on 127.0.0.1 that speaks the dialect of every built-in host and keeps its own bill."""

from tests.loopback.script import Answer, Call, Raw, Reset, count_tokens, default_reply
from tests.loopback.server import Loopback

__all__ = ["Answer", "Call", "Loopback", "Raw", "Reset", "count_tokens", "default_reply"]
