"""Reading JSON that a strict decoder refuses, since the reply in it has been paid for."""

import json
import re
from typing import Any

from msgspec import inspect

_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_leniently(content: bytes) -> Any:
    """The JSON value, with U+FFFD for broken characters and None for NaN. None if it is not JSON at all."""
    try:
        text = content.decode("utf-8-sig", errors="replace")
        return _mended(json.loads(text, strict=False, parse_constant=lambda _: None))
    except (ValueError, RecursionError):
        return None


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [_mended(item) for item in value]
    if isinstance(value, dict):
        return {_mended(name): _mended(item) for name, item in value.items()}
    return value


def salvage(value: Any, shape: inspect.Type) -> Any:
    """`value` as a Struct whose fields are all optional, with None for each part that has the wrong type."""
    match shape, value:
        case inspect.UnionType(types=types), _:
            return next((fit for option in types if (fit := salvage(value, option)) is not None), None)
        case inspect.StructType(cls=cls, fields=fields), dict():
            return cls(**{field.name: salvage(value.get(field.encode_name), field.type) for field in fields})
        case inspect.ListType(item_type=item_type), list():
            return [fit for item in value if (fit := salvage(item, item_type)) is not None]
        case inspect.IntType(), _:
            whole = re.fullmatch(r"(-?[0-9]{1,18})(\.0)?", str(value)) if isinstance(value, int | float | str) else None
            return int(whole[1]) if whole else None
        case (inspect.AnyType(), _) | (inspect.StrType(), str()):
            return value
    return None
