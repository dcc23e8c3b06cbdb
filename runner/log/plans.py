"""Reading what a run planned: its manifests, and the ids of its prompts and requests."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from msgspec import Struct

from runner.log.files import Damage, log_files, read_chunks
from runner.log.records import Header, Manifest


class _PromptId(Struct, tag="prompt", gc=False):
    id: str


class _RequestId(Struct, tag="request", gc=False):
    id: str
    provider: str


_Outline = Header | Manifest | _PromptId | _RequestId


def _outline(run: Path, damage: list[Damage]) -> Iterator[_Outline]:
    chunks = (records for path in log_files(run, "plan") for _, records in read_chunks(path, _Outline, damage))
    return chain.from_iterable(chunks)


def read_manifests(run: Path, damage: list[Damage]) -> list[Manifest]:
    """Oldest first."""
    return [record for record in _outline(run, damage) if type(record) is Manifest]


def logged_ids(run: Path) -> set[str]:
    """The ids of all prompts and requests."""
    return {record.id for record in _outline(run, []) if isinstance(record, _PromptId | _RequestId)}


def requests_to(run: Path, provider: str) -> set[str]:
    return {record.id for record in _outline(run, []) if isinstance(record, _RequestId) and record.provider == provider}
