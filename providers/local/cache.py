"""What is kept in the user's cache folder: converted models, the files behind a model's name, and files' digests."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def entry(kind: str, name: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return root / "culture-runner" / kind / hashlib.sha256(os.fsencode(name)).hexdigest()[:32]


@contextmanager
def replacing(target: Path, draft: Path) -> Iterator[None]:
    """What the block writes to `draft` becomes `target`, whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def store(target: Path, content: bytes) -> None:
    draft = target.with_suffix(f".{secrets.token_hex(8)}")
    with replacing(target, draft):
        draft.write_bytes(content)


def file_digest(path: Path) -> str:
    """A file's SHA-256, computed again only when the file has changed."""
    stat = path.stat()
    note = entry("digests", f"{path.resolve()} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}")
    with suppress(OSError, ValueError):
        if len(known := bytes.fromhex(note.read_text())) == 32:
            return known.hex()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):  # a read-only cache only costs time
        store(note, digest.encode())
    return digest
