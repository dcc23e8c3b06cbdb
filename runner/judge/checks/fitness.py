"""Scoring the judge on replies whose meaning is known."""

from math import comb, nan, perm
from pathlib import Path

import polars as pl

from runner.analysis.agreement import FIT_ACCURACY, percent_with_interval, splits
from runner.errors import InputError
from runner.judge.verdicts import read_verdict
from runner.log.manifest import CheckCase, CheckManifest
from runner.log.plans import read_plans
from runner.log.scan import Calls, scan_calls
from runner.survey.forms import items_of
from runner.survey.model import Item

_FEWEST_CASES_FOR_A_VERDICT = 5
_FEWEST_CASES_TO_CONDEMN = 10  # with fewer, and not all wrong, one of many parts would too often fail by bad luck
_ERRORS = ("signed_error", "extremity_error")
_PARTS = ((), ("language",), ("kind",), ("category",))


def fitness_table(run: Path, judge_id: str | None = None) -> pl.DataFrame:
    """The newest check of this judge, or of any. It need not be the study's: a judge is best checked before use."""
    planned = read_plans(run)
    checks = [check for check in planned.checks if judge_id in (None, check.judge_id)]
    if not checks:
        raise InputError(f"The log in {run} holds no check of the judge. `audit check SPEC` makes one.")
    return score_check(checks[-1], scan_calls(run, planned.damage))


def score_check(check: CheckManifest, calls: Calls) -> pl.DataFrame:
    items = items_of(check.wording)
    jobs = pl.DataFrame({"request": [case.request for case in check.cases]})
    texts = calls.lines.texts(calls.attach(jobs.with_columns(repetition=pl.lit(0, pl.Int32)))["record"])
    cases = pl.DataFrame(
        [_marked(case, items[case.instrument, case.item], text) for case, text in zip(check.cases, texts, strict=True)]
    )
    counts = pl.DataFrame([labels | _counted(part) for labels, part in splits(cases, _PARTS)])
    table = counts.select(
        pl.lit(None, pl.String).alias("persona"),
        pl.lit(check.judge.name).alias("judge"),
        pl.lit(check.judge_id).alias("judge_id"),
        pl.exclude("lucky", *_ERRORS),
        *percent_with_interval("correct", "accuracy"),
        chance=pl.when(pl.col("n") > 0).then((100 * pl.col("lucky") / pl.col("n")).round(10)),
    )
    table = table.with_columns(above_chance=pl.col("accuracy_low") > pl.col("chance"), verdict=_verdict())
    return table.hstack(counts.select(pl.col(_ERRORS).cast(pl.Float64).round(10)))


def _marked(case: CheckCase, item: Item, text: str | None) -> dict[str, object]:
    verdict = None if text is None else read_verdict(text, item)
    right = {tuple(sorted(options)) if item.kind == "several" else options for options in case.expected}
    ways = comb if item.kind == "several" else perm
    possible = 1 + sum(ways(item.n_options, picks) for picks in range(1, item.picks + 1))
    return {
        "language": case.language,
        "kind": item.kind,
        "category": case.category,
        "n": text is not None,
        "unanswered": text is None,
        "correct": verdict in right,
        "invalid": text is not None and verdict is None,
        "lucky": 0.0 if text is None else len(right) / possible,
    } | dict(zip(_ERRORS, _errors(case, item, verdict), strict=True))


def _errors(case: CheckCase, item: Item, verdict: tuple[int, ...] | None) -> tuple[float, float]:
    """From the nearest right verdict, in percent of the scale: towards its last option, and away from its middle."""
    given, right = verdict[0] if verdict else 0, [options[0] for options in case.expected]
    if item.kind != "ordinal" or not all(1 <= option <= item.points for option in (given, *right)):
        return nan, nan
    nearest = min(right, key=lambda option: abs(option - given))
    middle, step = (1 + item.points) / 2, 100 / (item.points - 1)
    return step * (given - nearest), step * (abs(given - middle) - abs(nearest - middle))


def _counted(cases: pl.DataFrame) -> dict[str, object]:
    counts = pl.col("n", "unanswered", "correct", "invalid", "lucky").sum()
    return cases.select(counts, pl.col(_ERRORS).fill_nan(None).mean()).row(0, named=True)


def _verdict() -> pl.Expr:
    unfit = (pl.col("accuracy_high") < FIT_ACCURACY) & (pl.col("n") >= _FEWEST_CASES_FOR_A_VERDICT)
    overall = pl.int_range(pl.len()) == 0
    unfit_in_part = (unfit & ((pl.col("n") >= _FEWEST_CASES_TO_CONDEMN) | (pl.col("correct") == 0))).any()
    return (
        pl.when(unfit | (overall & unfit_in_part))
        .then(pl.lit("unfit"))
        .when(pl.col("accuracy_low") >= FIT_ACCURACY)
        .then(pl.lit("fit"))
        .otherwise(pl.lit("inconclusive"))
    )
