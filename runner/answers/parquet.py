"""A Parquet file that is too large to hold, written a part at a time."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from runner.files.saving import for_parquet

ROW_GROUP = 50_000  # a group is held in memory while it is written, long replies and all


def write_parquet(
    rows: pl.DataFrame, file: BinaryIO, filled_out: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows
) -> None:
    """Each slice of the rows is `filled_out` as its turn comes."""
    faults: list[BaseException] = []

    def parts(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from map(filled_out, rows.iter_slices(ROW_GROUP))
        except Exception as fault:  # Polars would pass it on as one of its own
            faults.append(fault)

    source = register_io_source(parts, schema=filled_out(rows.clear()).schema)
    with for_parquet(file) as sink:
        source.sink_parquet(sink, row_group_size=ROW_GROUP, compression_level=1)
    if faults:
        raise faults[0]
