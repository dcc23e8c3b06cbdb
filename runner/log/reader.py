"""Reading the log's records. A damaged one is named and left out, so it is never scored, and is asked again."""

from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from runner.log.files import (
    SEGMENT_SPAN,
    UNREADABLE,
    Damage,
    FileKind,
    check_format,
    decoder_for,
    is_sealed,
    log_path,
    segment_of,
)
from runner.log.index import files_to_read
from runner.log.seals import Seals

Chunk = tuple[list[int], list[Any]]  # positions, and the records at them, all from one file
_CHUNK_BYTES = 1 << 19  # little enough for its records to stay in the processor's cache
_Whole = TypeVar("_Whole")


class LineBlock(NamedTuple):
    """Whole lines of a file that has seals. They have not been checked."""

    data: bytes
    file_name: str
    position: int
    number: int  # that its first seal should have
    seals: Seals


def read_log(run: Path, kind: FileKind, record_type: Any, damage: list[Damage]) -> Iterator[Chunk]:
    for path in files_to_read(run, kind, damage):
        yield from FileReader(path, record_type, damage).read_on()


def records_at(run: Path, kind: FileKind, record_type: Any, positions: set[int]) -> dict[int, Any]:
    """`positions` come from `read_log`, which has checked them."""
    decode, found = decoder_for(record_type).decode, {}
    for segment, group in groupby(sorted(positions), lambda at: at // SEGMENT_SPAN):
        with log_path(run, segment, kind).open("rb") as file:
            for at in group:
                file.seek(at % SEGMENT_SPAN)
                found[at] = decode(file.readline())
    return found


class FileReader:
    """Reads one file, and can go on when it has grown."""

    def __init__(self, path: Path, record_type: Any, damage: list[Damage]) -> None:
        self._path = path
        self._decode = decoder_for(record_type).decode
        self._damage = damage
        self._seals: Seals | None = None  # format 1 has none
        self._offset = 0
        self._lines_read = 0
        self._next_number = 1  # that a seal should have
        self._spoilt = 0  # damaged lines since the last sound one, which explain a gap in the numbers
        self._passed_over: set[int] = set()  # numbers

    def read_on(self) -> Iterator[Chunk]:
        """Some hundreds of records at a time.

        A last line with no newline counts if it is whole, and is given again next time. Otherwise it is a torn write,
        or its writer is still at it, and it is passed over in silence: only the index can tell that it was once whole.
        """
        with self._path.open("rb", buffering=_CHUNK_BYTES) as file:
            file.seek(self._offset)
            while lines := file.readlines(_CHUNK_BYTES):
                self._begin()
                unended = None if lines[-1].endswith(b"\n") else lines.pop()
                yield self._chunk_of(lines)
                if unended:
                    yield from self._if_whole(self._position, unended)
                    return

    def read_blocks(
        self, size: int, take: Callable[[LineBlock], _Whole | None]
    ) -> Iterator[_Whole | tuple[list[int], list[int], list[Any]]]:
        """As `read_on`, but `take` is offered blocks of about so many bytes, which begin alike however the file grows.

        It gives None unless all their seals hold. What it leaves comes as positions, sizes in bytes, and records.
        """
        with self._path.open("rb") as file:
            while data := file.read(size) + file.readline():
                self._begin()
                end = data.rfind(b"\n") + 1
                data, unended = data[:end], data[end:]
                block = self._seals and LineBlock(data, self._path.name, self._position, self._next_number, self._seals)
                if data and block and (whole := take(block)) is not None:
                    last = block.seals.number_of(data[data.rfind(b"\n", 0, -1) + 1 :])
                    assert last
                    lines = last + 1 - block.number  # far quicker than counting them
                    self._offset, self._lines_read = self._offset + end, self._lines_read + lines
                    self._next_number, self._spoilt = self._next_number + lines, 0
                    yield whole
                else:
                    start, (positions, records) = self._position, self._chunk_of(BytesIO(data).readlines())
                    yield positions, [data.index(b"\n", at - start) + 1 - (at - start) for at in positions], records
                if unended:
                    for positions, records in self._if_whole(self._position, unended):
                        yield positions, [len(unended)], records
                    return

    @property
    def _position(self) -> int:
        return segment_of(self._path) * SEGMENT_SPAN + self._offset

    def _begin(self) -> None:
        if not self._offset:
            check_format(self._path)
            self._seals = Seals(self._path.name) if is_sealed(self._path) else None

    def _chunk_of(self, lines: list[bytes]) -> Chunk:
        start = self._position
        *positions, end = accumulate(map(len, lines), initial=start)
        chunk = self._all_at_once(positions, lines) or self._one_by_one(positions, lines)
        self._offset, self._lines_read = self._offset + end - start, self._lines_read + len(lines)
        return chunk

    def _all_at_once(self, positions: list[int], lines: list[bytes]) -> Chunk | None:
        if self._seals and not self._seals.all_hold(lines, self._next_number):
            return None
        try:
            records = list(map(self._decode, lines))
        except UNREADABLE:
            return None
        self._next_number, self._spoilt = self._next_number + len(lines), 0
        return positions, records

    def _one_by_one(self, positions: list[int], lines: list[bytes]) -> Chunk:
        sound: Chunk = ([], [])
        for place, (position, line) in enumerate(zip(positions, lines, strict=True), self._lines_read + 1):
            if line.isspace() or (self._seals and not self._seal_holds(self._seals.number_of(line), place)):
                continue
            try:
                sound[1].append(self._decode(line))
                sound[0].append(position)
            except UNREADABLE as error:
                self._note(place, f"damaged record skipped ({error})")
        return sound

    def _seal_holds(self, number: int | None, place: int) -> bool:
        if number is None:
            self._note(place, "damaged record skipped (its checksum is wrong)")
            self._spoilt += 1
            return False
        if number in self._passed_over:
            self._passed_over.remove(number)
            self._note(place, f"the record is out of order: it was written as line {number}")
            return True
        if number < self._next_number:
            self._note(place, f"a copy of the record that was written as line {number} is skipped")
            return False
        gap = range(self._next_number, number)
        if len(gap) > self._spoilt:
            self._note(place, f"records are missing before this line: {len(gap) - self._spoilt:,}")
        self._passed_over.update(gap)
        self._next_number, self._spoilt = number + 1, 0
        return True

    def _if_whole(self, position: int, line: bytes) -> Iterator[Chunk]:
        if not self._seals or self._seals.number_of(line) == self._next_number:
            try:
                record = self._decode(line)
            except UNREADABLE:
                return
            yield [position], [record]

    def _note(self, line: int, what: str) -> None:
        self._damage.append(Damage(self._path, line, what, segment_of(self._path)))
