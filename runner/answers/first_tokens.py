"""Option probabilities: read from the first token of a call in each order, mapped back, and averaged."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from runner.answers.schema import ANSWERS, MODEL_OUTCOMES, OUR_OUTCOMES, likeliest
from runner.engine.vetting import NO_FIRST_TOKEN, has_first_token
from runner.log.records import Result
from runner.log.scan import results_at
from runner.survey.design import EXACT_METHODS, FACTOR_COLUMNS
from runner.survey.distributions import position_of
from runner.survey.forms import Form

LEAST_MASS = 0.01  # below this the letters are an afterthought, and the reply is no answer
_NEGLIGIBLE = 1e-4  # a list that leaves out less has lost nothing that a table would show
_PART_ROWS = 2000  # results whose log-probabilities are in memory at once
_PAIR = (*FACTOR_COLUMNS, "item", "repetition")
_IS_EXACT = pl.col("method").is_in(EXACT_METHODS)
_WORST_FIRST = pl.Enum([*OUR_OUTCOMES, *reversed(MODEL_OUTCOMES)])


class FirstToken(NamedTuple):
    outcome: str
    probabilities: list[float] | None = None  # in the instrument's order, as shares of `option_mass`
    option_mass: float | None = None
    list_cut: bool | None = None
    error: str | None = None
    reason: str | None = None


_READ = pl.Schema({name: ANSWERS.get(name, pl.String()) for name in FirstToken._fields})


def read_first_token(result: Result, form: Form) -> FirstToken:
    if result.finish == "refusal":
        return FirstToken("refused")
    if not has_first_token(result.logprobs, result.text, result.reasoning):
        return FirstToken("failed", error=NO_FIRST_TOKEN)
    assert form.order is not None
    listed = [
        (each.token, math.exp(each.logprob)) for each in result.logprobs[0].top_logprobs if each.logprob is not None
    ]
    by_option: dict[int, float] = {}
    for token, probability in listed:
        if (position := position_of(token)) is not None and position < len(form.order):
            by_option[form.order[position]] = by_option.get(form.order[position], 0) + probability
    mass = sum(by_option.values())
    cut = len(by_option) < len(form.order) and 1 - sum(probability for _, probability in listed) > _NEGLIGIBLE
    if mass < LEAST_MASS:
        return FirstToken("unreadable", reason="no_option", option_mass=mass, list_cut=cut)
    shares = [by_option.get(option, 0) / mass for option in sorted(form.order)]
    return FirstToken("answered", probabilities=shares, option_mass=min(mass, 1), list_cut=cut)


def with_first_tokens(run: Path, rows: pl.DataFrame, forms: Sequence[Form]) -> pl.DataFrame:
    """A study's rows, with what the log-probabilities say in place of what the text does, where a method asks so."""
    asked = rows.select("position", "form", "method").with_row_index("row").filter(_IS_EXACT).drop_nulls("position")
    if asked.is_empty():
        return rows
    readings: list[FirstToken] = []
    for part in asked.iter_slices(_PART_ROWS):
        results = results_at(run, part["position"])
        readings += (read_first_token(results[at], forms[form]) for at, form in part.select("position", "form").rows())
    read = pl.DataFrame(readings, _READ, orient="row").with_columns(asked["row"], answer=likeliest(), cut=False)
    return rows.with_row_index("row").update(read, on="row", include_nulls=True).drop("row")


def average_orders(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for the two calls of a question, in the place of the first. It has an answer only if both do."""
    calls = rows.with_row_index("row").filter(_IS_EXACT & pl.col("option_order").is_not_null())
    is_reversed = pl.col("option_order").list.first() != 1
    pairs = calls.filter(~is_reversed).join(calls.filter(is_reversed), on=_PAIR, suffix="_back")
    if pairs.is_empty():
        return rows
    outcome = pl.min_horizontal(pl.col("outcome", "outcome_back").cast(pl.String).cast(_WORST_FIRST).to_physical())
    answered = pl.col("outcome") == "answered"
    merged = (
        pairs.with_columns(
            outcome=outcome.replace_strict(dict(enumerate(_WORST_FIRST.categories))).cast(rows["outcome"].dtype)
        )
        .select(
            "row",
            "outcome",
            probabilities=pl.when(answered).then((pl.col("probabilities") + pl.col("probabilities_back")) / 2),
            reversed_probabilities=pl.when(answered).then("probabilities_back"),
            option_mass=pl.min_horizontal("option_mass", "option_mass_back"),
            list_cut=pl.col("list_cut") | pl.col("list_cut_back"),
            reason=pl.when(pl.col("outcome") == pl.col("outcome_back")).then("reason_back").otherwise("reason"),
            option_order=pl.lit(None, ANSWERS["option_order"]),
        )
        .with_columns(answer=likeliest())
    )
    kept = rows.with_row_index("row").filter(~pl.col("row").is_in(pairs["row_back"].implode()))
    return kept.update(merged, on="row", include_nulls=True).drop("row")
