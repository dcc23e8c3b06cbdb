"""Upper bounds on the tokens that a call can be billed for."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any
from unicodedata import normalize

from providers.types import Body

LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")

# Tokens that a host adds on its own. A message's role markers are covered by the JSON round it.
_TEMPLATE_TOKENS = 256
_SCHEMA_TOKENS = 512
_TOOL_TOKENS = 1024
_LONG_LINE = 2000

TEXT_PARTS = ("text", "refusal", "thinking", "tool_use", "tool_result", "input_text", "output_text")
IMAGE_PARTS = ("image_url", "image", "input_image")
PART_HOLDERS = ("content", "output")
_WHOLE_ITEMS = (None, "message", "function_call", "function_call_output")  # others may stand for stored text
_OWN_TOOLS = (None, "function", "custom")
_PLAIN_TIERS = (None, "default", "flex", "standard_only", "on_demand")  # `auto` may choose a dearer one
_DEARER_FIELDS = {
    "audio": "audio output",
    "web_search_options": "web search",
    "search_parameters": "web search",
    "plugins": "server-side plugins",
    "mcp_servers": "server-side tools",
    "container": "server-side tools",
    "prediction": "a predicted output",
    "models": "fallback models",
    "fallbacks": "fallback models",
    "data_sources": "retrieval",
    "search_settings": "web search",
    "compound_custom": "server-side tools",
    "previous_response_id": "a stored conversation",
    "conversation": "a stored conversation",
    "prompt": "a stored prompt",
}


def input_bound(payload: bytes) -> int:
    """The most prompt tokens that an encoded JSON body can be billed for: no token is shorter than a byte."""
    size = text_bound(payload)
    if b'"schema"' in payload:
        size += _SCHEMA_TOKENS
    if b'"tools"' in payload or b'"functions"' in payload:
        size += _TOOL_TOKENS
    return size


def text_bound(payload: bytes) -> int:
    """The same for JSON that is known to hold no schema or tool."""
    size = len(payload)
    if not payload.isascii() or b"\\u" in payload:
        size = max(size, _normalised_size(payload))
    return size + _TEMPLATE_TOKENS


def _normalised_size(payload: bytes) -> int:
    """Some tokenisers normalise first, which can lengthen text: the 3 bytes of U+FDFA become 33."""
    text = payload.decode(errors="replace")
    if "\\u" in text:
        text = json.dumps(json.loads(text), ensure_ascii=False, separators=(",", ":"))
    # Line by line, since prompts share most of theirs.
    lines = text.split("\\n")
    sizes = (_remembered_size(line) if len(line) < _LONG_LINE else _longest_form(line) for line in lines)
    return sum(sizes) + 2 * (len(lines) - 1)


def _longest_form(text: str) -> int:
    compatible = normalize("NFKC", text)
    forms = (text,) if compatible == text else (compatible, normalize("NFC", text))
    return max(len(form.encode(errors="surrogatepass")) for form in forms)


_remembered_size = lru_cache(1024)(_longest_form)


def _positive(value: Any) -> int | None:
    whole = type(value) is int or (type(value) is float and value.is_integer())
    return int(value) if whole and value > 0 else None


def token_limit(body: Body) -> int | None:
    """The limit on one reply, under either name; the lower if a body has both."""
    return min(filter(None, (_positive(body.get(field)) for field in LIMIT_FIELDS)), default=None)


def output_bound(body: Body) -> int | None:
    """The most output tokens that a logical body can be billed for, or None if it sets no limit."""
    limit = token_limit(body)
    if limit is None:
        return None
    return limit * max(_positive(body.get("n")) or 1, _positive(body.get("best_of")) or 1)


def unbounded(body: Body, *, images_bounded: bool = False) -> str | None:
    """Names something in a logical body whose price the bounds do not cover, if there is any."""
    return next(chain(_in_settings(body), _in_contents(body, TEXT_PARTS + IMAGE_PARTS * images_bounded)), None)


def _in_settings(body: Body) -> Iterator[str]:
    for field, what in _DEARER_FIELDS.items():
        if body.get(field) not in (None, [], False):
            yield f"{what} (`{field}`)"
    if body.get("service_tier") not in _PLAIN_TIERS:
        yield f"the service tier {body['service_tier']!r}"
    if body.get("speed") not in (None, "standard"):
        yield f"the speed {body['speed']!r}"
    if body.get("inference_geo") not in (None, "global"):
        yield "regional pricing (`inference_geo`)"
    if body.get("modalities") not in (None, [], ["text"]):
        yield "output other than text (`modalities`)"
    model = str(body.get("model", ""))
    if model.endswith(":online") or "-search-" in model or "deep-research" in model:
        yield f"web search (the model {model!r})"


def _in_contents(body: Body, bounded_parts: tuple[str, ...]) -> Iterator[str]:
    tools = _objects(body.get("tools"))
    for tool in tools:
        if tool.get("type") not in _OWN_TOOLS:
            yield f"the server-side tool {tool['type']!r}"
    messages = _objects(body.get("messages"))
    if any(message.get("audio") or message.get("images") for message in messages):
        yield "audio or images in a message"
    for message in messages:
        if message.get("type") not in _WHOLE_ITEMS and "role" not in message:
            yield f"an item of type {message['type']!r}"
    parts = [part for message in messages for part in _parts(message)]
    for part in parts:
        if part.get("type") not in bounded_parts:
            yield f"content of type {part.get('type')!r}"
    for holder in (body, *parts, *tools, *_objects(body.get("system"))):
        control = holder.get("cache_control")
        if isinstance(control, dict) and control.get("ttl") not in (None, "5m"):
            yield "long-lived cache writes (`cache_control.ttl`)"


def _objects(value: Any) -> list[Body]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _parts(holder: Body) -> Iterator[Body]:
    for field in PART_HOLDERS:
        for part in _objects(holder.get(field)):
            yield part
            yield from _parts(part)
