"""What only option probabilities show: how much of the first token fell on the options, and what their order does."""

import polars as pl

from runner.survey.design import QUESTION
from runner.survey.forms import items_of
from runner.survey.model import Survey

LOW_MASS = 80  # percent
_KEPT = ("option_mass", "list_cut")


def with_gaps(rows: pl.DataFrame, survey: Survey) -> pl.DataFrame:
    """For rows that were asked in both orders, how far apart the two are: by option, and by position shown."""
    backward, given = pl.col("reversed_probabilities"), pl.col("probabilities").is_not_null()
    forward = pl.col("probabilities") * 2 - backward  # `probabilities` is the mean of the two
    as_shown = backward.list.gather(pl.col("shown") - 1)
    orders = [(*name, list(item.reversed_order)) for name, item in items_of(survey.wording).items()]
    shown = pl.DataFrame(orders, ["instrument", "item", "shown"], orient="row")
    gaps = {"order_gap": _gap(forward, backward), "position_gap": _gap(forward, as_shown)}
    return (
        rows.join(shown, on=["instrument", "item"]).with_columns(**gaps).select(*QUESTION, *_KEPT, *gaps, given=given)
    )


def _gap(one: pl.Expr, other: pl.Expr) -> pl.Expr:
    """The total variation distance: the percentage that would have to move to turn one into the other."""
    return 50 * (one - other).list.eval(pl.element().abs()).list.sum()


def option_probabilities(gaps: pl.DataFrame) -> pl.DataFrame:
    """A row for each question; its wordings and people are averaged, but for the mass, which is the lowest."""
    return (
        gaps.group_by(QUESTION)
        .agg(
            pl.col("order_gap", "position_gap").mean(),
            pl.col("list_cut").any(),
            mass=100 * pl.col("option_mass").min(),
            n_answers=pl.col("given").sum(),
        )
        .with_columns(low_mass=pl.col("mass") < LOW_MASS)
    )
