"""Open scores, corrected by a person's labels: prediction-powered inference (Angelopoulos et al. 2023).

A score is the one from all verdicts, plus the judge's mean error on the labelled replies. The sheet is drawn at random
within each language and method, so each of those strata stands for all its replies.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from runner.analysis.columns import PER_METHOD, note
from runner.analysis.estimates import Estimate
from runner.analysis.formulas import dimension_formulas
from runner.analysis.groups import Array, Groups, ratio
from runner.analysis.population import with_design_effects
from runner.analysis.questions import Questions, collapse
from runner.analysis.scoring import keys_of, score, score_questions
from runner.survey.design import CELL, QUESTION, without
from runner.survey.forms import items_of
from runner.survey.model import Survey

STRATUM = ("language", "method")
_LEVELS = {"study": without(PER_METHOD, "model"), "model": PER_METHOD, "cell": CELL}


@dataclass(frozen=True, kw_only=True)
class _Sum:
    """A kind of score, as a weighted sum of the means of a cell's questions. Arrays are by question."""

    metric: str
    means: Estimate
    weight: Array  # 0 for a question that is no part of a score
    n: Array  # the replies in each mean
    worth: Callable[[int, list[int]], float]  # of an answer to a question; an empty one is unclassifiable


def corrected_scores(answers: pl.DataFrame, survey: Survey) -> pl.DataFrame:
    """`answers` are open ones, with two more columns.

    `reply` is the same for rows that rest on one verdict, and null without one. `label` is the person's answer: empty
    for unclassifiable, and null for a reply that has none.
    """
    questions = with_design_effects(collapse(answers, survey))
    numbers = questions.frame.select(*QUESTION, "question")
    judged = (
        answers.drop_nulls("reply").join(numbers, on=QUESTION).select(*CELL, "question", "reply", "answer", "label")
    )
    labelled = judged.drop_nulls("label")
    # A model or country that joined the study after the sheet was drawn is not in the sample.
    sampled = pl.all_horizontal(pl.col(name).is_in(labelled[name].implode()) for name in CELL)
    judged = judged.with_columns(sampled=sampled)
    parts = []
    for kind in (*_alignment(questions), *_dimensions(questions)):
        if kind.weight.any():
            errors = _with_errors(judged, kind)
            parts += [_corrected(questions, kind, errors, level) for level in _LEVELS]
    if not parts:
        return pl.DataFrame()
    key = ("level", *CELL, "metric")
    table = pl.concat(parts, how="diagonal_relaxed").select(*key, pl.exclude(key))
    return table.with_columns(pl.col(pl.Float64).fill_nan(None).round(10)).sort(key)


def _alignment(questions: Questions) -> Iterator[_Sum]:
    items = items_of(questions.survey.wording)

    def worth(metric: str, question: int, answer: list[int]) -> float:
        country, instrument, name = questions.frame.select("country", "instrument", "item").row(question)
        item = items[instrument, name]
        key = keys_of(questions, instrument, item)[country]
        return float(score(item, np.array([answer]), [key])[metric][0, 0]) if answer else 0.0

    cells = Groups(questions["cell"])
    for metric, scores in score_questions(questions).metrics.items():
        scored = ~np.isnan(scores.own.value)
        weight = np.nan_to_num(ratio(scored, cells.sum(scored)[cells.index]))
        yield _Sum(
            metric=metric, means=scores.own, weight=weight, n=questions["n_replies"], worth=partial(worth, metric)
        )


def _dimensions(questions: Questions) -> Iterator[_Sum]:
    means = questions.option_means

    def worth(question: int, answer: list[int]) -> float:
        """A mean leaves out the unclassifiable, which is as if they were at the mean."""
        return float(answer[0] if answer else means.value[question])

    for dimension, formula in dimension_formulas(questions).items():
        weight = np.zeros(questions.frame.height)
        weight[formula.rows] = formula.weight * ~np.isnan(formula.apply(means).value)[formula.groups.index]
        yield _Sum(metric=dimension, means=means, weight=weight, n=questions["n_answers"], worth=worth)


def _with_errors(judged: pl.DataFrame, kind: _Sum) -> pl.DataFrame:
    """The judged rows behind a kind of score, with `error`: the label's worth less the verdict's."""
    rows = judged.filter(kind.weight[judged["question"].to_numpy()] != 0)
    labelled = rows["label"].is_not_null().arg_true()
    errors = [
        kind.worth(question, label) - kind.worth(question, verdict)
        for question, label, verdict in rows.select("question", "label", "answer")[labelled].iter_rows()
    ]
    unknown = pl.repeat(None, rows.height, dtype=pl.Float64, eager=True)
    return rows.with_columns(error=unknown.scatter(labelled, pl.Series(errors, dtype=pl.Float64)))


def _corrected(questions: Questions, kind: _Sum, errors: pl.DataFrame, level: str) -> pl.DataFrame:
    """Above the level of cells, a score is the mean of its cells' scores."""
    rows = np.flatnonzero(kind.weight)
    keys = questions.frame.select(_LEVELS[level])[rows]
    groups = Groups.of(keys, _LEVELS[level])
    weight = kind.weight[rows] / groups.distinct(questions["cell"][rows])[groups.index]
    plain = (kind.means[rows] * weight).sum(groups, questions.samples(rows))
    share = weight / kind.n[rows]  # of one reply in the score
    span = (kind.means.ceiling - kind.means.floor)[rows]
    terms = pl.DataFrame({"question": rows, "group": groups.index, "share": share, "reach": np.abs(share) * span})
    strata = _strata(errors.join(terms, on="question"), len(groups))
    by_group = Groups(strata["group"].to_numpy())
    size, n, total, squares, reach = strata.select("size", "n", "total", "squares", "reach").to_numpy().T
    error = (Estimate.of_mean(total, squares, np.where(size > 0, n, 1), -reach, reach) * size).sum(by_group)
    n_judged, n_labels = by_group.sum(size), by_group.sum(n)
    covered = ~by_group.any(~strata["sampled"].to_numpy() | ((size > 0) & (n == 0)))
    both = plain + error
    # The labelled replies are among all, so the two terms may err together: by this much at the most.
    overlap = 2 * np.sqrt(plain.variance * error.variance * n_labels / np.maximum(n_judged, 1))
    corrected = replace(
        both,
        value=np.where(covered, np.clip(both.value, plain.floor, plain.ceiling), np.nan),
        variance=both.variance + overlap,
        floor=plain.floor,
        ceiling=plain.ceiling,
        repeated=covered,
    )
    return (
        keys[groups.first]
        .with_columns(
            level=pl.lit(level),
            metric=pl.lit(kind.metric),
            **plain.columns("score"),
            **corrected.columns("corrected"),
            n_judged=n_judged.astype(np.int64),
            n_labels=n_labels.astype(np.int64),
        )
        .with_columns(note((pl.lit(pl.Series(~covered)), "the labels leave out all or part of its replies")))
    )


def _strata(rows: pl.DataFrame, n_groups: int) -> pl.DataFrame:
    """By score and stratum: how many replies there are, and the sums of what the labelled ones add to the score."""
    error = pl.col("error")
    replies = rows.group_by("group", *STRATUM, "reply").agg(
        pl.col("reach").sum(),
        pl.col("sampled").all(),
        error=pl.when(error.count() > 0).then((error * pl.col("share")).sum()),
    )
    strata = replies.group_by("group", *STRATUM).agg(
        pl.col("reach").max(),
        pl.col("sampled").all(),
        size=pl.len(),
        n=error.count(),
        total=error.sum(),
        squares=(error**2).sum(),
    )
    every = pl.DataFrame({"group": np.arange(n_groups)}).join(strata, on="group", how="left")
    return every.with_columns(pl.col("sampled").fill_null(True)).fill_null(0).sort("group", *STRATUM)
