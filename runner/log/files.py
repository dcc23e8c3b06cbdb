"""Finding the log's files and reading their records."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Literal

import msgspec

from runner.errors import InputError
from runner.log.records import FORMAT

FileKind = Literal["plan", "calls", "money"]
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_CHUNK_BYTES = 1 << 19  # little enough for its records to stay in the processor's cache


@dataclass(frozen=True)
class Damage:
    path: Path
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: damaged record skipped ({self.cause})."


def log_path(run: Path, segment: int, kind: FileKind) -> Path:
    return run / "log" / f"{segment:06d}.{kind}.jsonl"


def segment_of(path: Path) -> int:
    return int(path.name.partition(".")[0])


def log_files(run: Path, kind: FileKind) -> list[Path]:
    """The run's files of one kind, oldest segment first."""
    found = (path for path in (run / "log").glob(f"*.{kind}.jsonl") if path.name.partition(".")[0].isdecimal())
    return sorted(found, key=segment_of)


def check_format(path: Path) -> None:
    """Refuse a file that a newer release wrote. Only the header's `format` is relied on."""
    with path.open("rb") as file:
        first_line = file.readline(4096)
    try:
        header = json.loads(first_line)
    except ValueError:
        return
    found = header.get("format") if isinstance(header, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise InputError(
            f"{path} is in log format {found}, and this release reads formats up to {FORMAT}. Upgrade culture-runner."
        )


def check_formats(run: Path) -> None:
    """Check every file, since a newer format may name its files otherwise."""
    for path in sorted((run / "log").glob("*.jsonl")):
        check_format(path)


def require_run(run: Path) -> None:
    check_formats(run)
    if not log_files(run, "plan"):
        raise InputError(f"{run} is not a run's folder: it has no log.")


@cache
def decoder_for(record_type: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(record_type)


def read_records(path: Path, record_type: Any, damage: list[Damage]) -> Iterator[tuple[int, Any]]:
    """Each record with its byte offset."""
    return chain.from_iterable(zip(*chunk, strict=True) for chunk in read_chunks(path, record_type, damage))


def read_chunks(path: Path, record_type: Any, damage: list[Damage]) -> Iterator[tuple[list[int], list[Any]]]:
    """Byte offsets and their records, some hundreds at a time, so that no Python runs for a sound line.

    A last line with no newline counts if it is whole, and is otherwise a torn write, passed over in silence.
    Any other line that does not decode is added to `damage`.
    """
    check_format(path)
    decode = decoder_for(record_type).decode
    end, first_number = 0, 1
    with path.open("rb", buffering=_CHUNK_BYTES) as file:
        while lines := file.readlines(_CHUNK_BYTES):
            *offsets, end = accumulate(map(len, lines), initial=end)
            try:
                records = list(map(decode, lines))
            except UNREADABLE:
                sound, torn = _sound_lines(lines, decode, path, first_number, damage)
                yield [offsets[index] for index in sound], [decode(lines[index]) for index in sound]
                if torn:
                    return  # its writer may be alive: what follows would be the rest of that line
            else:
                yield offsets, records
            first_number += len(lines)


def _sound_lines(
    lines: list[bytes], decode: Callable[[bytes], Any], path: Path, first_number: int, damage: list[Damage]
) -> tuple[list[int], bool]:
    """Their indices, and whether a torn line ended them."""
    sound: list[int] = []
    for index, line in enumerate(lines):
        try:
            decode(line)
        except UNREADABLE as error:
            if not line.endswith(b"\n"):
                return sound, True
            if line.strip():
                damage.append(Damage(path, first_number + index, str(error)))
        else:
            sound.append(index)
    return sound, False
