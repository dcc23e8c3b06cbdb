"""Ids. Changing anything here would bill every resumed run again."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

import orjson

CANONICAL_FORM = 1
ID_LENGTH = 24
GAP = "\0"


def _canonical(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: inner if type(inner) is str else _canonical(inner) for key, inner in value.items()}
    if kind is list or kind is tuple:
        return [inner if type(inner) is str else _canonical(inner) for inner in value]
    if kind is float and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value


def _encoded(parts: Any) -> bytes:
    return orjson.dumps([CANONICAL_FORM, parts], option=orjson.OPT_SORT_KEYS)


def digest(*parts: Any) -> str:
    """A hash of JSON values in which key order does not matter, and 1.0 is 1."""
    return digest_of_texts(*_canonical(parts))


def digest_of_texts(*parts: Any) -> str:
    """The same, but quicker, for values that hold no number."""
    return sha256(_encoded(parts)).hexdigest()[:ID_LENGTH]


def digest_with_gap(*parts: Any) -> Callable[[bytes], str]:
    """For many digests that differ in the one string that is given as `GAP`. It takes that string `escaped`."""
    before, after = _encoded(_canonical(parts)).split(escaped(GAP))
    return lambda text: sha256(before + text + after).hexdigest()[:ID_LENGTH]


def escaped(text: str) -> bytes:
    """As it stands within a JSON string. Pieces that are escaped apart can be joined."""
    return orjson.dumps(text)[1:-1]


def job_id(request: str, repetition: int) -> str:
    return f"{request}-{repetition}"


def split_job_id(job: str) -> tuple[str, int]:
    request, _, repetition = job.partition("-")
    return request, int(repetition)


def seed_of(request: str, repetition: int) -> int:
    """31 bits, which every host takes."""
    return int.from_bytes(sha256(job_id(request, repetition).encode()).digest()[:4]) >> 1


def in_shard(request: str, repetition: int, shard: tuple[int, int]) -> bool:
    index, count = shard
    return count == 1 or seed_of(request, repetition) % count == index
