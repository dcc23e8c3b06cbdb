"""The way to one model at one host."""

from providers.catalogue import Host, Quirks
from providers.formats.chat import ChatWire
from providers.formats.messages import MessagesWire
from providers.types import SetupError, Wire


def make_wire(host: Host, model: str, key: str | None, quirks: Quirks | None = None) -> Wire:
    """`quirks` is the model's own override, which wins over the provider's and the catalogue's."""
    key = key.strip() if key else None
    if key and not (key.isascii() and key.isprintable()):
        raise SetupError(f"{host.key_variable} holds a line break or another character that no key has.")
    if host.kind == "anthropic":
        return MessagesWire(host, model, key, quirks)
    return ChatWire(host, model, key, quirks)
