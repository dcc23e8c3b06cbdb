"""The checksum that ends each line: `,"seal":"<line number><CRC-32>"}`, each as eight hex digits.

The CRC covers the rest of the line, and starts from the file's name and the line's number. So a record that is changed,
or moved to another file, fails it, and one that is dropped, repeated or reordered shows in the numbers.
"""

import re
import struct
from binascii import hexlify
from itertools import count
from operator import itemgetter
from zlib import crc32

_OPENING, _CLOSING = b',"seal":"', b'"}\n'
_FORM = _OPENING + b"%08x%08x" + _CLOSING
_SEAL = re.compile(rb',"seal":"([0-9a-f]{8})([0-9a-f]{8})"\}\r?\n?\Z')
_LENGTH = len(_FORM % (0, 0))
_BODY, _ENDING = itemgetter(slice(-_LENGTH)), itemgetter(slice(-_LENGTH, None))


def _found_in(line: bytes) -> re.Match[bytes] | None:
    return _SEAL.search(line, max(0, len(line) - _LENGTH - 1))


def has_seal(line: bytes) -> bool:
    return _found_in(line) is not None


class Seals:
    """Those of one file."""

    def __init__(self, file_name: str) -> None:
        self._start = crc32(file_name.encode())

    def add(self, record: bytes, number: int) -> bytes:
        """From a JSON object to its line."""
        body = record[:-1]
        return body + self.ending(body, number)

    def ending(self, body: bytes | memoryview, number: int) -> bytes:
        """What follows a JSON object that lacks its closing brace."""
        return _FORM % (number, crc32(body, self._start + number))

    def number_of(self, line: bytes) -> int | None:
        """The number that the line was written as, or None if its seal is missing or wrong."""
        if found := _found_in(line):
            number = int(found[1], 16)
            if crc32(line[: found.start()], self._start + number) == int(found[2], 16):
                return number
        return None

    def all_hold(self, lines: list[bytes], first: int) -> bool:
        """Whether these are sound, and numbered on from `first`. No Python runs for a line, as there are millions."""
        values = [0] * (2 * len(lines))
        values[::2] = range(first, first + len(lines))
        values[1::2] = map(crc32, map(_BODY, lines), count(self._start + first))
        digits = hexlify(struct.pack(f">{len(values)}I", *values), b" ", 8)
        return b"".join(map(_ENDING, lines)) == _OPENING + digits.replace(b" ", _CLOSING + _OPENING) + _CLOSING
