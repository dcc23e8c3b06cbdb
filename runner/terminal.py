"""Writing to a terminal. Text from users, models and hosts stays text: it cannot carry a control sequence."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        print(plain(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:
        discard(stream)


def discard(stream: TextIO) -> None:
    """Nobody reads it any more, as after `| head`. That must not change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def notify(text: str) -> None:
    """Progress and warnings. A terminal that has gone, or a full disk, must not end a paid run."""
    with suppress(OSError):
        say(text, sys.stderr)


def say_table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """Columns after the first `text_columns` are set flush right. Nothing is cut to fit."""
    cells = [[plain(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        padded = (
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        say("  ".join(padded).rstrip())
