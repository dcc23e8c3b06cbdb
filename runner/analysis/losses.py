"""Replies that gave no answer or were cut short: how many, and whether some parts of the study lost more."""

import polars as pl
from scipy import special

from runner.analysis.coded import CodedAnswers
from runner.analysis.estimates import ALPHA
from runner.analysis.words import level_name, listing, percent
from runner.answers.schema import MODEL_OUTCOMES
from runner.survey.design import CELL, CLOSED_METHODS, without
from runner.survey.model import Survey

LEAST_GAP = 0.02  # between two shares of replies; less could move a score by under two points


def leaning_on_judge(answers: CodedAnswers) -> pl.DataFrame:
    """The closed cells in which the judge read enough of the replies to move a score."""
    closed = pl.col("method").is_in(CLOSED_METHODS) & pl.col("outcome").is_in(MODEL_OUTCOMES)
    counts = answers.count(replies=closed, read=closed & pl.col("by_judge")).filter(pl.col("replies") > 0)
    shares = counts.group_by(CELL).agg(share=pl.col("read").sum() / pl.col("replies").sum())
    return shares.filter(pl.col("share") >= LEAST_GAP)


def unequal_loss(cells: pl.DataFrame, survey: Survey, lost: pl.Expr, of: pl.Expr) -> str:
    """Words for the clearest gap in `lost` / `of` between two sides of a contrast; empty if it could be chance.

    Every two levels of each factor are compared, over all models and for each, as one Bonferroni family.
    """
    levels = pl.concat(
        _levels(cells.with_columns(lost=lost, of=of), column, within)
        for column in without(CELL, "instrument")
        for within in ([], ["model"])[: 1 if column == "model" or cells["model"].n_unique() == 1 else 2]
    )
    rivals = levels.group_by("factor", "model").len()["len"].cast(pl.Int64)
    tests = int((rivals * (rivals - 1)).sum())
    # Of levels with the same counts one will do, which spares thousands of personas millions of pairs.
    levels = levels.group_by("factor", "model", "lost", "of").agg(pl.col("level").max())
    pairs = levels.join(levels, on=["factor", "model"], suffix="_other").filter(
        pl.col("level") != pl.col("level_other")
    )
    if pairs.is_empty():
        return ""
    gap = pl.col("lost") / pl.col("of") - pl.col("lost_other") / pl.col("of_other")
    share = (pl.col("lost") + pl.col("lost_other")) / (pl.col("of") + pl.col("of_other"))
    size = 1 / pl.col("of") + 1 / pl.col("of_other")
    z = (gap - size / 2) / (share * (1 - share) * size).sqrt()  # with Yates's correction
    clear = pairs.with_columns(z=z).filter(gap >= LEAST_GAP, pl.col("z") >= -special.ndtri(ALPHA / tests))
    if clear.is_empty():
        return ""
    row = clear.sort("z", "factor", "model", "level", "level_other", descending=True).row(0, named=True)
    more, less = (
        f"{percent(row['lost' + side], row['of' + side])} for {level_name(survey, row['factor'], row['level' + side])}"
        for side in ("", "_other")
    )
    whose = f" (model {row['model']})" if row["model"] else ""
    others = sorted(set(clear["factor"]) - {row["factor"]})
    return f"{more}, against {less}{whose}" + (f", and unequal by {listing(others)} too" if others else "")


def _levels(cells: pl.DataFrame, column: str, within: list[str]) -> pl.DataFrame:
    model = pl.col("model") if within else pl.lit("")
    levels = cells.select("lost", "of", factor=pl.lit(column), model=model, level=pl.col(column).cast(pl.String))
    return levels.group_by("factor", "model", "level").sum().filter(pl.col("of") > 0)
