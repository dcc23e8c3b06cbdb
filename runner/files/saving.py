"""Writing files so that a reader, or a crash, never finds half of one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import RawIOBase
from pathlib import Path
from secrets import token_hex
from typing import Any, BinaryIO, Self, cast

from runner.errors import InputError, OutputError


@contextmanager
def writing(destination: object) -> Iterator[None]:
    """Turns the system's refusal to write into an `OutputError`."""
    try:
        yield
    except (OutputError, BrokenPipeError):
        raise
    except OSError as error:
        raise OutputError(f"Cannot write {destination}: {error.strerror or error}.") from error


class _Relay(RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return self.file.write(data)
        except OSError as error:
            self.error = error
            raise


@contextmanager
def for_parquet(file: BinaryIO) -> Iterator[BinaryIO]:
    """Polars reports a failed write as a fault of the format. Through this, it is the system's own error."""
    relay = _Relay(file)
    try:
        yield cast(BinaryIO, relay)
    finally:
        if relay.error:
            raise relay.error


class Drafts:
    """Files that take their places together when the block ends. If it fails, every old file stays as it was."""

    def __init__(self) -> None:
        self.whole: dict[Path, Path] = {}  # each draft, by the file that it replaces
        self._begun: list[Path] = []

    @contextmanager
    def of(self, path: Path) -> Iterator[BinaryIO]:
        draft = path.with_name(f".{token_hex(8)}.tmp")
        self._begun.append(draft)
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as file:
                yield file
        self.whole[path] = draft

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            for path, draft in () if failure else self.whole.items():
                with writing(path):
                    draft.replace(path)
        finally:
            for draft in self._begun:
                with suppress(OSError):
                    draft.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole."""
    with Drafts() as drafts, drafts.of(path) as file:
        yield file


def remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with writing(path):
            path.unlink(missing_ok=True)


def refuse_the_log(run: Path, out: Path) -> None:
    if out.resolve().is_relative_to((run / "log").resolve()):
        raise InputError(f"{out} is inside the run's log, which nothing else may write to. Choose another --out.")
