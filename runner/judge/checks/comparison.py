"""Every judge's verdicts on a study's replies, and the present judge against the others."""

import polars as pl

from runner.analysis.agreement import (
    BY_LANGUAGE_AND_METHOD,
    comparable,
    count_pairs,
    measure,
    percent_with_interval,
    splits,
)
from runner.answers.study import Study, spelled
from runner.grid.frames import logged_tries
from runner.judge.reading import judge_replies
from runner.survey.design import OPEN_METHODS
from runner.survey.forms import items_of


def to_judge(study: Study) -> pl.DataFrame:
    """The rows that go to the judge, with their `topic`."""
    return study.rows.filter("to_judge").with_columns(study.tries["topic"])


def judged_replies(study: Study) -> pl.DataFrame:
    """Each reply that goes to the judge, once, with its item's `kind` and `n_options` (a scale's points)."""
    items = items_of(study.manifest.survey.wording)
    scales = pl.DataFrame(
        [(*key, item.kind, item.points) for key, item in items.items()],
        {"instrument": pl.Categorical(), "item": pl.Categorical(), "kind": pl.String, "n_options": pl.Int64},
        orient="row",
    )
    replies = to_judge(study).filter(pl.struct("record", "form").is_first_distinct())
    return replies.join(scales, on=("instrument", "item"), maintain_order="left")


def open_replies(study: Study) -> pl.DataFrame:
    return spelled(judged_replies(study).filter(pl.col("method").is_in(OPEN_METHODS)))


def verdict_as_text() -> pl.Expr:
    """From `outcome`, `answer` and `kind`: the options, "0" for unclassifiable, null without a valid verdict."""
    outcome = pl.col("outcome")
    return (
        pl.when(outcome == "answered")
        .then(comparable(pl.col("answer")))
        .when(outcome == "unclassifiable")
        .then(pl.lit("0"))
    )


def judge_columns(study: Study) -> list[pl.Expr]:
    """The columns that a table about the present judge begins with."""
    judge = study.manifest.judge
    values = {"persona": None, "judge": judge.name if judge else None, "judge_id": study.manifest.judge_id}
    return [pl.lit(value, pl.String).alias(name) for name, value in values.items()]


def read_as(study: Study, rows: pl.DataFrame, judge_id: str) -> pl.DataFrame:
    """Some of `to_judge`, with that judge's verdicts. Those never put to it are pending."""
    asked = rows.with_columns(*logged_tries(study.planned, judge_id, rows))
    return asked.with_columns(judge_replies(study.calls, asked, study.forms))


def compare_judges(study: Study) -> tuple[pl.DataFrame | None, pl.DataFrame | None]:
    """The rows of `verdicts.parquet`, and the table `judge_agreement`. Either is None where it would say nothing."""
    present = study.manifest.judge_id
    if present is None:
        return None, None
    replies = judged_replies(study)
    kept = [_kept(study, replies, present)]
    rows = []
    for judge_id, judge in study.planned.judges.items():
        if judge_id == present:
            continue
        theirs = read_as(study, replies.with_columns(a=verdict_as_text(), our_call="judge_record"), judge_id)
        kept.append(_kept(study, theirs, judge_id))
        # Two judges whose prompts are alike in a language share their calls there, and so have nothing to compare.
        apart = theirs.filter(pl.col("judge_record") != pl.col("our_call"))
        apart = apart.filter(pl.struct("judge_record", "form").is_first_distinct())  # equal replies count once
        pairs = count_pairs(spelled(apart).with_columns(b=verdict_as_text())).drop_nulls()
        if pairs.height:
            other = {"other_judge": judge.name, "other_judge_id": judge_id}
            rows += [other | labels | measure(part) for labels, part in splits(pairs, BY_LANGUAGE_AND_METHOD)]
    return pl.concat(kept), _agreement(study, rows) if rows else None


def _kept(study: Study, judged: pl.DataFrame, judge_id: str) -> pl.DataFrame:
    asked = pl.col("judge_record").is_not_null() | (pl.col("outcome") == "judge_failed")
    shown = ("request", "repetition", "language", "method", "instrument", "item", "answer", "outcome", "verdict")
    return spelled(judged.filter(asked).select(shown)).select(
        "id",
        "language",
        "method",
        "instrument",
        "item",
        judge=pl.lit(study.planned.judges[judge_id].name),
        judge_id=pl.lit(judge_id),
        answer="answer",
        outcome="outcome",
        verdict="verdict",
    )


def _agreement(study: Study, rows: list[dict[str, str | float | None]]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema_overrides={"kappa": pl.Float64}).select(
        *judge_columns(study), pl.exclude("correct", "kappa"), *percent_with_interval("correct", "agreement"), "kappa"
    )
