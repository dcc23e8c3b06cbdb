"""Frames that were worked out from a run's log, kept so that they need not be worked out again.

A frame is filed under a digest of all that it follows from, our own source included, so none can be out of date. One
that is missing or spoilt is worked out again, and the folder can be deleted at any time.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from zlib import crc32

import polars as pl

from runner.errors import OutputError
from runner.files.saving import replacing

FOLDER = "derived"
_LEAST_ROWS = 5_000  # fewer are as quickly worked out again


class Derived:
    """Without a run it finds nothing and keeps nothing."""

    def __init__(self, run: Path | None = None, *, keeps: bool = False) -> None:
        self._folder = run and run / FOLDER
        self._keeps = keeps
        self._found = {path.name.partition("-")[0]: path for path in self._files()}
        self._used: set[Path] = set()

    def frame(self, make: Callable[[], pl.DataFrame], *sources: object) -> pl.DataFrame:
        """`make` must follow from `sources` alone: frames, and values that their `repr` tells apart."""
        key = self.key(*sources)
        if (found := self.find(key)) is None:
            found = make()
            if found.height >= _LEAST_ROWS:
                self.keep(key, found)
        return found

    def key(self, *sources: object) -> str:
        if self._folder is None:
            return ""
        digest = sha256(_source_digest())
        for source in sources:
            if isinstance(source, pl.DataFrame):
                spelled = source.cast({pl.Categorical: pl.String})  # a category's number holds for one process
                digest.update(spelled.hash_rows().to_numpy().tobytes())
            else:
                digest.update(repr(source).encode())
            digest.update(b"\0")
        return digest.hexdigest()[:32]

    def find(self, key: str) -> pl.DataFrame | None:
        if path := self._found.get(key):
            with suppress(OSError):
                if path.name == _name(key, content := path.read_bytes()):
                    self._used.add(path)
                    return pl.read_parquet(content)
        return None

    def keep(self, key: str, frame: pl.DataFrame) -> None:
        if self._folder and self._keeps:
            frame.write_parquet(content := BytesIO(), compression="lz4", statistics=False)
            path = self._folder / _name(key, content.getbuffer())
            with suppress(OutputError), replacing(path) as file:
                file.write(content.getbuffer())
            self._used.add(path)

    def drop_unused(self) -> None:
        for path in set(self._files()) - self._used:
            with suppress(OSError):
                path.unlink()

    def _files(self) -> list[Path]:
        """With the drafts of a process that was killed. Whatever else a user has put there is left alone."""
        patterns = (f"{'[0-9a-f]' * 32}-{'[0-9a-f]' * 8}.parquet", f".{'[0-9a-f]' * 16}.tmp")
        return [path for pattern in patterns for path in self._folder.glob(pattern)] if self._folder else []


def _name(key: str, content: bytes | memoryview) -> str:
    return f"{key}-{crc32(content):08x}.parquet"


@cache
def _source_digest() -> bytes:
    package = Path(__file__).parent.parent
    digest = sha256(f"{pl.__version__} {sys.version}".encode())
    for path in sorted((*package.rglob("*.py"), *package.rglob("*.toml"))):
        digest.update(path.read_bytes())
    return digest.digest()
