"""The order in which answers get into the explorer."""

import polars as pl

from runner.report.study import ENGLISH, StudyView
from runner.survey.design import CELL, without

RARE = 1_000  # an outcome with no more rows than this goes before all others
# A row is required from each group of each of these, so that every cell of every table leads to one.
_STRATA = (
    CELL,
    (*without(CELL, "model", "language"), "outcome"),
    (*without(CELL, "country", "language", "instrument"), "outcome"),
    (*without(CELL, "country", "language"), "english", "item"),
)
_IS_PENDING = pl.col("outcome") == "pending"


def draw(study: StudyView, most: int) -> tuple[pl.Series, int]:
    """Up to `most` row numbers of the answers, the most needed first, and how many it takes to reach every cell.

    First come the rare outcomes, then a row for each cell. Then the outcomes take turns, each in random order.
    """
    luck = pl.col("row").hash(study.results.seed % 2**64) / 2**64
    required = _required(study, luck)
    is_required = pl.col("row").is_in(required.implode())
    size = pl.col("outcome").replace_strict(study.outcomes, default=0, return_dtype=pl.Int64)
    order = (
        study.results.answers.lazy()
        .select(pl.col("outcome").cast(pl.String))
        .with_row_index("row")
        .filter((luck * size < 2 * most) | is_required)  # so that only these are sorted, whatever the study's size
        .collect(engine="streaming")
        .with_columns(required=is_required, rare=size <= RARE, turn=luck.rank().over("outcome"))
        .sort(~pl.col("rare"), ~pl.col("required"), _IS_PENDING, "turn", "row")
    )
    return order["row"].head(most), max(order["required"].arg_true(), default=-1) + 1


def _required(study: StudyView, luck: pl.Expr) -> pl.Series:
    shuffled = study.census.with_columns(english=pl.col("language") == ENGLISH).sort(_IS_PENDING, luck)
    chosen = shuffled.clear()
    for keys in _STRATA:
        uncovered = shuffled.unique(keys, keep="first", maintain_order=True).join(
            chosen, on=keys, how="anti", maintain_order="left"
        )
        chosen = pl.concat([chosen, uncovered])
    return chosen["row"]
