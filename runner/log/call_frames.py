"""A run's calls as frames, a block of the log at a time."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO
from operator import attrgetter
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl

from runner.log.derived import Derived
from runner.log.files import UNREADABLE, Damage, decoder_for
from runner.log.index import files_to_read
from runner.log.reader import FileReader, LineBlock
from runner.log.records import CallRecord, Failure, Result

FINISH = pl.Enum(("stop", "length", "refusal"))
COUNTS = ("cost", "written_off", "input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")

_BLOCK_BYTES = 1 << 24
_CHECKED_BYTES = 1 << 17  # little enough to stay in the processor's cache
_BOTH: dict[str, Any] = {"request": pl.String, "repetition": pl.Int64, "batch": pl.String}
_FAILURE = pl.Schema(
    _BOTH | dict.fromkeys(COUNTS[:2], pl.Int64) | {"message": pl.String, "final": pl.Boolean, "reasoning": pl.String}
)
_RESULT = pl.Schema(
    _BOTH
    | dict.fromkeys(COUNTS, pl.Int64)
    | dict.fromkeys(("finish", "served_model", "fingerprint", "reading"), pl.String)
    | dict.fromkeys(("at", "seconds"), pl.Float64)
)
RESULT_COLUMNS, FAILURE_COLUMNS = (*_RESULT, "position", "size"), (*_FAILURE, "position")
_IS_SOUND = pl.all_horizontal(
    pl.col("request", "repetition", "at").is_not_null(),
    pl.col("finish").is_in(FINISH.categories.implode()),
    pl.col("repetition", *COUNTS).fill_null(0) >= 0,
)


def call_frames(run: Path, damage: list[Damage], derived: Derived) -> Iterator[pl.DataFrame]:
    """At least one. A row with a `finish` is a result, and any other a failure. `size` is its line's, in bytes."""
    yield _of_records([], [], [])
    for path in files_to_read(run, "calls", damage):
        for part in FileReader(path, CallRecord, damage).read_blocks(_BLOCK_BYTES, partial(_of_block, derived)):
            yield part if isinstance(part, pl.DataFrame) else _of_records(*part)


def _of_block(derived: Derived, block: LineBlock) -> pl.DataFrame | None:
    """None unless every line is sound. Only such a block is kept, under a checksum of its bytes as they now are."""
    key = derived.key("calls", block.file_name, block.position, block.number, len(block.data), crc32(block.data))
    if (frame := derived.find(key)) is None:
        frame = _parsed(block)
        if frame is not None and 4 * len(block.data) >= _BLOCK_BYTES:
            derived.keep(key, frame)
    return frame


def _parsed(block: LineBlock) -> pl.DataFrame | None:
    """Polars takes some lines that the engine does not, so it gets only those whose seals show that we wrote them."""
    content, lengths = BytesIO(block.data), list[int]()
    while lines := content.readlines(_CHECKED_BYTES):
        if not block.seals.all_hold(lines, block.number + len(lengths)):
            return None
        lengths += map(len, lines)
    sizes = np.array(lengths, np.int64)
    starts = sizes.cumsum() - sizes
    try:
        rows = pl.read_ndjson(block.data, schema={"type": pl.String, **_RESULT}).rechunk()
        rows = rows.with_columns(position=block.position + starts, size=sizes)
        is_result = rows.select((pl.col("type").eq_missing("result") & _IS_SOUND).fill_null(False)).to_series()
        others = np.flatnonzero(~is_result.to_numpy())
        records = [
            decoder_for(CallRecord).decode(block.data[starts[line] : starts[line] + sizes[line]]) for line in others
        ]
    except (pl.exceptions.PolarsError, *UNREADABLE):
        return None
    failures = _frame(Failure, _FAILURE, (block.position + starts[others]).tolist(), sizes[others].tolist(), records)
    return _typed(rows.filter(is_result).drop("type"), failures)


def _of_records(positions: list[int], sizes: list[int], records: list[Any]) -> pl.DataFrame:
    results = _frame(Result, _RESULT, positions, sizes, records)
    return _typed(results, _frame(Failure, _FAILURE, positions, sizes, records))


def _frame(kind: type, schema: pl.Schema, positions: list[int], sizes: list[int], records: list[Any]) -> pl.DataFrame:
    """Those of the records that are of one kind."""
    places = [place for place, record in enumerate(records) if type(record) is kind]
    chosen = list(map(records.__getitem__, places))
    columns = [
        pl.Series(name, list(map(attrgetter(name), chosen)), dtype, strict=False) for name, dtype in schema.items()
    ]
    lines = pl.DataFrame([positions, sizes], {"position": pl.Int64, "size": pl.Int64}, orient="col")
    return pl.DataFrame([*columns, *lines[places]])


def _typed(results: pl.DataFrame, failures: pl.DataFrame) -> pl.DataFrame:
    """With the defaults that the log leaves out."""
    return pl.concat([results, failures], how="diagonal").with_columns(
        pl.col("request").str.decode("hex", strict=False),
        pl.col("repetition").cast(pl.Int32, strict=False),
        pl.col("written_off", "cached_tokens", "reasoning_tokens").fill_null(0),
        pl.col("served_model", "fingerprint", "reading").fill_null("").cast(pl.Categorical()),
        pl.col("batch").cast(pl.Categorical()),
        pl.col("finish").cast(FINISH),
    )
