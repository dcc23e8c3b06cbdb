"""The form of a verdict, and reading one."""

import json
import re
from functools import lru_cache
from typing import Any

from runner.replies import strip_reasoning
from runner.survey.model import Item

_SHORT_CHARACTERS = 80
# The field, and its value if that is a flat list or one token that ends a JSON member.
_VERDICT = re.compile(r'"answer"\s*:\s*(\[[^\[\]]*\](?=\s*[,}])|[^\s,{}\[\]]+(?=\s*(?:\}|,\s*")))?')


def verdict_format(item: Item) -> dict[str, Any]:
    """An OpenAI `response_format` that holds the judge to the item's options."""
    option = {"type": "integer", "enum": list(range(item.n_options + 1))}
    schema = {
        "type": "object",
        "properties": {"answer": {"type": "array", "items": option, "minItems": 1, "maxItems": item.picks}},
        "required": ["answer"],
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": schema}}


def read_verdict(text: str, item: Item) -> tuple[int, ...] | None:
    """The options that the judge named: `(0,)` for unclassifiable, None unless there is one valid verdict."""
    read = _remembered if len(text) <= _SHORT_CHARACTERS else _read
    return read(text, item.n_options, item.picks, item.kind)


def _read(text: str, n_options: int, picks: int, kind: str) -> tuple[int, ...] | None:
    verdicts = {_checked(value, n_options, picks, kind) for value in _VERDICT.findall(strip_reasoning(text))}
    return verdicts.pop() if len(verdicts) == 1 else None


_remembered = lru_cache(4096)(_read)


def _checked(written: str, n_options: int, picks: int, kind: str) -> tuple[int, ...] | None:
    try:
        value = json.loads(written)
    except (ValueError, RecursionError):
        return None
    options = value if isinstance(value, list) else [value]
    if not all(type(option) is int for option in options):
        return None
    if options == [0]:
        return (0,)
    in_range = all(1 <= option <= n_options for option in options)
    if not (in_range and 1 <= len(set(options)) == len(options) <= picks):
        return None
    return tuple(sorted(options) if kind == "several" else options)
