"""A row for each repetition of each cell of a study, before anything is known of its reply."""

from collections.abc import Sequence

import polars as pl

from runner.answers.schema import ANSWERS
from runner.grid.cells import Grid
from runner.grid.frames import cell_frames
from runner.survey.design import EXACT_METHODS

# Where one call serves all repetitions, it is that of the first.
SENT_AS = pl.when(pl.col("method").is_in(EXACT_METHODS)).then(pl.lit(0, pl.Int32)).otherwise("repetition")


def asked_rows(grid: Grid) -> pl.DataFrame:
    """The columns of `cell_frames`, with `repetition`. A question's rows stay together, though shuffling splits it."""
    columns: dict[str, list[pl.Series]] = {}
    for cells in cell_frames(grid):
        rows = cells.rename({"repetitions": "repetition"}).explode("repetition").drop_nulls("repetition")
        place = pl.col("question").cast(pl.Int64) * grid.manifest.repetitions + pl.col("repetition")
        for column in rows.with_columns(question=place):
            columns.setdefault(column.name, []).append(column)
    order = pl.concat(columns.pop("question"), rechunk=True).to_numpy().argsort(kind="stable")
    places = pl.Series(order, dtype=pl.UInt32)
    # A column at a time, so that there are never two copies of them all.
    return pl.DataFrame([pl.concat(columns.pop(name), rechunk=True).gather(places) for name in list(columns)])


def option_orders(grid: Grid) -> pl.Series:
    """By form."""
    return _lists([key.option_order for key in grid.form_keys]).alias("option_order")


def _lists(values: Sequence[Sequence[int] | None]) -> pl.Series:
    """By way of JSON, since Polars would make a Series of every Python list."""
    texts = [None if numbers is None else str(list(numbers)) for numbers in values]
    return pl.Series(texts, dtype=pl.String).str.json_decode(pl.List(pl.Int32)).cast(ANSWERS["option_order"])
