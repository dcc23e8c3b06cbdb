"""Reading what a run planned: its manifests, prompts and requests."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from msgspec import Struct

from runner.log.files import Damage, log_files, read_chunks, read_records
from runner.log.records import Header, Manifest, PlanRecord, Prompt, Request


class _PromptId(Struct, tag="prompt", gc=False):
    id: str


class _RequestId(Struct, tag="request", gc=False):
    id: str
    provider: str


_Outline = Header | Manifest | _PromptId | _RequestId


@dataclass
class Plans:
    manifests: list[Manifest] = field(default_factory=list)  # oldest first
    prompts: dict[str, Prompt] = field(default_factory=dict)
    requests: dict[str, Request] = field(default_factory=dict)


def plan_records(run: Path, damage: list[Damage]) -> Iterator[PlanRecord]:
    for path in log_files(run, "plan"):
        for _, record in read_records(path, PlanRecord, damage):
            yield record


def read_plans(run: Path, damage: list[Damage]) -> Plans:
    """Everything at once. For a big job file, stream `plan_records` instead."""
    plans = Plans()
    for record in plan_records(run, damage):
        if isinstance(record, Request):
            plans.requests[record.id] = record
        elif isinstance(record, Prompt):
            plans.prompts[record.id] = record
        elif isinstance(record, Manifest):
            plans.manifests.append(record)
    return plans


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
