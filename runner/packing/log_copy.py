"""A log's sound records, written anew without what is private. Prompts, replies, ids and amounts stay as they are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from runner.engine.vetting import EMPTY, NO_FIRST_TOKEN, ONLY_THINKING
from runner.files.saving import writing
from runner.log.files import FORMAT, UNREADABLE, Damage, FileKind, is_sealed
from runner.log.index import INDEX_NAME, LogIndex, files_to_read
from runner.log.money import Reconciled
from runner.log.reader import FileReader, read_log
from runner.log.records import CallRecord, Failure, LogHeader, Manifest, MoneyRecord, PlanRecord, Result
from runner.log.seals import Seals
from runner.packing.withholding import Withholder

_RECORDS: dict[FileKind, Any] = {"plan": PlanRecord, "calls": CallRecord, "money": MoneyRecord | Reconciled}
_KIND_OF_FAILURE = re.compile(r"(HTTP \d{3}|[A-Z][A-Za-z]+Error)(?=:)")
_encode = msgspec.json.Encoder().encode


def logged_manifests(run: Path) -> Iterator[Any]:
    """As plain JSON, the oldest first."""
    for _, records in read_log(run, "plan", PlanRecord, []):
        for record in records:
            if type(record) is Manifest and record.kind != "stage":
                with suppress(*UNREADABLE):
                    yield msgspec.json.decode(record.content)


def copy_log(run: Path, folder: Path, withholder: Withholder, damage: list[Damage]) -> set[str]:
    """Gives the releases that wrote it. A file of format 1 stays one: a checksum made now would vouch for too much."""
    releases, sizes = set(), {}
    log = folder / "log"
    with writing(log):
        log.mkdir(parents=True)
    for kind, record_type in _RECORDS.items():
        for path in files_to_read(run, kind, damage):
            seals, written = Seals(path.name) if is_sealed(path) else None, 0
            with writing(log / path.name), (log / path.name).open("xb") as file:
                for _, records in FileReader(path, record_type, damage).read_on():
                    releases |= {record.version for record in records[:1] if type(record) is LogHeader}
                    lines = [_withheld(record, withholder) for record in records]
                    numbers = range(written + 1, written + 1 + len(lines))
                    file.write(b"".join(map(seals.add, lines, numbers) if seals else (line + b"\n" for line in lines)))
                    written += len(lines)
                if written:
                    sizes[path.name] = file.tell()
    with writing(log / INDEX_NAME):
        index = msgspec.json.encode(LogIndex(FORMAT, sizes), order="deterministic")
        (log / INDEX_NAME).write_bytes(Seals(INDEX_NAME).add(index, 1))
    return releases


def _withheld(record: Any, withholder: Withholder) -> bytes:
    if type(record) is Result:
        served, fingerprint = withholder.served_model(record.served_model), withholder.free_text(record.fingerprint)
        finish = withholder.free_text(record.finish_reason)
        return _encode(replace(record, served_model=served, fingerprint=fingerprint, finish_reason=finish))
    if type(record) is Failure:
        return _encode(replace(record, message=_kind_of_failure(record.message)))
    return _encode(withholder.value(msgspec.json.decode(_encode(record))))


def _kind_of_failure(message: str) -> str:
    """A host's words may name anything: an account, a proxy, a machine behind it. No search could be sure of them."""
    if message in (EMPTY, ONLY_THINKING, NO_FIRST_TOKEN):
        return message
    kind = _KIND_OF_FAILURE.match(message)
    return f"{kind[0] if kind else 'Failed'}: the message is withheld."
