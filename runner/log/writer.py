"""Appending to the log."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from runner.log.files import FORMAT, KINDS, SEGMENT_SPAN, FileKind, LogWriteError, log_files, log_path, segment_of
from runner.log.index import note_sizes, read_index, unnoted_sizes
from runner.log.locks import RunLocks
from runner.log.money import Reconciled
from runner.log.records import CallRecord, Failure, LogHeader, MoneyRecord, PlanRecord, Result
from runner.log.seals import Seals
from runner.version import __version__

_LAST_TURN_SECONDS = 2  # the index can be left behind: the next process brings it up to date
_ENCODER = msgspec.json.Encoder()
_encode = _ENCODER.encode


def encode_line(record: PlanRecord | CallRecord | MoneyRecord) -> bytes:
    return _ENCODER.encode_lines((record,))


class _AppendOnlyFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._descriptor = os.open(path, flags, 0o666)
        self._size = 0
        self._lines = 0
        self.whole_size = 0  # without a line that a full disk has torn
        self.synced_size = 0
        self._seals = Seals(path.name)
        # What a full disk would not take goes out first next time, so that no line is torn in mid-file.
        self._unwritten = bytearray()

    def add(self, record: bytes) -> int:
        """Gives the offset that its line will have after `flush`."""
        offset = self._size + len(self._unwritten)
        self._lines += 1
        self._unwritten += self._seals.add(record, self._lines)
        return offset

    def append(self, record: bytes) -> None:
        self.add(record)
        self.flush()

    def append_lines(self, lines: bytes) -> None:
        """With one copy of each, since a manifest can be tens of megabytes."""
        view, start = memoryview(lines), 0
        while end := lines.find(b"\n", start) + 1:
            self._lines += 1
            self._unwritten += (body := view[start : end - len(b"}\n")])
            self._unwritten += self._seals.ending(body, self._lines)
            start = end
        self.flush()

    def flush(self) -> None:
        """Hand the lines to the kernel, where they outlive this process."""
        try:
            while self._unwritten:
                written = os.write(self._descriptor, self._unwritten)
                self._size += written
                if line_end := self._unwritten.rfind(b"\n", 0, written) + 1:
                    self.whole_size = self._size - written + line_end
                del self._unwritten[:written]
        except OSError as error:
            raise self._failure(error) from error

    def sync(self) -> None:
        size = self.whole_size
        if size != self.synced_size:
            try:
                os.fsync(self._descriptor)
            except OSError as error:
                raise self._failure(error) from error
            self.synced_size = size

    def close(self) -> None:
        with suppress(LogWriteError):
            self.flush()
        with suppress(LogWriteError):
            self.sync()
        os.close(self._descriptor)

    def _failure(self, error: OSError) -> LogWriteError:
        return LogWriteError(f"Cannot write to {self._path}: {error.strerror}.")


class Segment:
    """This process's files in the log. They are made at the first write, so a run with nothing to do leaves none."""

    def __init__(
        self, run: Path, shard: tuple[int, int] = (0, 1), cap: int | None = None, locks: RunLocks | None = None
    ) -> None:
        self.run = run
        self.shard = shard
        self.number = 0
        self.live_cost = 0  # of the calls that `add_call` was given
        self.has_batches = False
        self._cap = cap
        self.locks = locks or RunLocks(run)
        self._noted: dict[str, int] = {}
        self._files: dict[FileKind, _AppendOnlyFile] = {}

    def write_plan(self, chunks: Iterable[bytes]) -> None:
        """Each chunk is whole lines, from `encode_line`."""
        for lines in chunks:
            self._file("plan").append_lines(lines)
        self.sync()

    def write_call(self, record: Result | Failure) -> int:
        """Gives the record's position."""
        position = self.add_call(record)
        self.flush_calls()
        return position

    def add_call(self, record: Result | Failure) -> int:
        """Gives the position that the record will have after `flush_calls`, which writes many at the cost of one."""
        if record.batch:
            self.has_batches = True
        elif record.cost:
            self.live_cost += record.cost
        return self._file("calls").add(_encode(record)) + self.number * SEGMENT_SPAN

    def flush_calls(self) -> None:
        if "calls" in self._files:
            self._files["calls"].flush()

    def has_written(self, position: int) -> bool:
        return position % SEGMENT_SPAN < self._files["calls"].whole_size

    def write_money(self, record: MoneyRecord | Reconciled) -> None:
        """Returns only once the record is on the disk itself."""
        file = self._file("money")
        file.append(_encode(record))
        file.sync()

    def sync(self) -> None:
        """Safe to call from another thread."""
        for file in list(self._files.values()):
            file.sync()
        self._note_sizes(0)

    def close(self) -> None:
        for file in self._files.values():
            file.close()
        self._note_sizes(_LAST_TURN_SECONDS)
        self._files.clear()

    def _note_sizes(self, patience: float) -> None:
        sizes = {
            log_path(self.run, self.number, kind).name: file.synced_size for kind, file in self._files.copy().items()
        }
        if sizes and sizes != self._noted:
            with suppress(OSError), self.locks.turn_if_free(patience):
                note_sizes(self.run, sizes)
                self._noted = sizes

    def _file(self, kind: FileKind) -> _AppendOnlyFile:
        if kind not in self._files:
            try:
                with self.locks.turn():
                    self._create()
            except LogWriteError:
                raise
            except OSError as error:
                raise LogWriteError(f"Cannot write to {self.run / 'log'}: {error.strerror}.") from error
        return self._files[kind]

    def _create(self) -> None:
        (self.run / "log").mkdir(parents=True, exist_ok=True)
        if not self._files:
            note_sizes(self.run, unnoted_sizes(self.run))  # first, so that no sealed file is ever without an index
            taken = [segment_of(path) for kind in KINDS for path in log_files(self.run, kind)]
            self.number = max([read_index(self.run).last_segment(), *taken]) + 1
        header = _encode(LogHeader(FORMAT, __version__, time.time(), self.shard, self._cap))
        for kind in KINDS:
            if kind not in self._files:
                self._files[kind] = _AppendOnlyFile(log_path(self.run, self.number, kind))
                self._files[kind].append(header)
        _sync_folder(self.run / "log")
        self.sync()


def _sync_folder(folder: Path) -> None:
    """Make new file names outlast a power cut, where the system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
