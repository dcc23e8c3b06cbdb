"""Columns of readings. A text that repeats is read once."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import orjson
import polars as pl

RowReading = tuple[str | None, tuple[int, ...], str | None]  # outcome, options in the instrument's order, reason

CODED_READING = pl.Schema({"outcome": pl.Categorical(), "answer": pl.List(pl.Int16), "reason": pl.Categorical()})

_SLICE_ROWS = 4096
_REMEMBERED_TEXTS = 1 << 15  # bounded, since long replies seldom repeat


def read_rows(rows: pl.DataFrame, read: Callable[..., RowReading]) -> pl.DataFrame:
    """`CODED_READING`, from `read` called with each row's values."""
    readings: dict[RowReading, int] = {}

    @lru_cache(_REMEMBERED_TEXTS)
    def number_of(*row: Any) -> int:
        return readings.setdefault(read(*row), len(readings))

    numbers: list[int] = []
    for part in rows.iter_slices(_SLICE_ROWS):
        numbers += map(number_of, *(column.to_list() for column in part))
    return reading_frame(readings)[pl.Series(numbers, dtype=pl.UInt32)]


def reading_frame(readings: Iterable[RowReading]) -> pl.DataFrame:
    """Lists go by way of JSON, since Polars would make a Series of each."""
    rows = [(outcome, orjson.dumps(options).decode(), reason) for outcome, options, reason in readings]
    frame = pl.DataFrame(rows, dict.fromkeys(CODED_READING, pl.String), orient="row")
    return frame.with_columns(pl.col("answer").str.json_decode(pl.List(pl.Int32))).cast(CODED_READING)


def placed(height: int, parts: Sequence[tuple[pl.Series, pl.DataFrame]]) -> pl.DataFrame:
    """So many rows, with those of each part at its row numbers. A later part wins, and the rest is null."""
    sources, count = pl.repeat(None, height, dtype=pl.UInt32, eager=True), 0
    for numbers, part in parts:
        sources.scatter(numbers, pl.int_range(count, count + part.height, dtype=pl.UInt32, eager=True))
        count += part.height
    return pl.concat([part for _, part in parts], rechunk=True)[sources]
