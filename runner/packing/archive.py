"""A folder as a zip file that says nothing of the machine: no owner, and no time."""

import hashlib
import stat
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

SUMS = "SHA256SUMS"
_CHUNK_BYTES = 1 << 20


def write_zip(folder: Path, members: Sequence[Path], root: str, file: BinaryIO) -> None:
    sums = []
    with ZipFile(file, "w") as archive:
        for path in members:
            name, checksum = path.relative_to(folder).as_posix(), hashlib.sha256()
            with archive.open(_entry(f"{root}/{name}", path.stat().st_size), "w") as member:
                for chunk in _chunks(path):
                    checksum.update(chunk)
                    member.write(chunk)
            sums.append(f"{checksum.hexdigest()}  {name}\n")
        archive.writestr(_entry(f"{root}/{SUMS}", 0), "".join(sums))


def found_in(path: Path, texts: Collection[str]) -> set[str]:
    """Those of the texts that the file holds, bare or as JSON writes a backslash."""
    forms = {form.encode(errors="replace"): text for text in texts for form in (text, text.replace("\\", "\\\\"))}
    overlap = max(map(len, forms), default=0)
    found, window = set[str](), b""
    for chunk in _chunks(path) if forms else ():
        window = window[-overlap:] + chunk
        found |= {text for form, text in forms.items() if form in window}
    return found


def _entry(name: str, size: int) -> ZipInfo:
    entry = ZipInfo(name)
    entry.compress_type, entry.external_attr = ZIP_DEFLATED, (stat.S_IFREG | 0o644) << 16
    entry.file_size = size  # from which `zipfile` knows whether it needs 64-bit fields
    return entry


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
