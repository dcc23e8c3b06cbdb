"""Non-answers: who gives fewer answers than the rest, and whose score is below chance only because of them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from runner.analysis.estimates import Estimate
from runner.analysis.findings.claims import ANSWERING, SOFT, Comparison, Side, Size, StudyClaim
from runner.analysis.findings.differences import Differences, Values
from runner.analysis.findings.grounds import Grounds
from runner.analysis.findings.sentences import counted, level_words
from runner.analysis.groups import Groups
from runner.analysis.pairs import pairs_of
from runner.analysis.questions import ENGLISH
from runner.analysis.words import count
from runner.survey.design import CELL, FACTORS, NO_PERSONA, Factor, without

_REST = "(the rest)"


def coverage(grounds: Grounds) -> Iterator[Comparison]:
    questions, every = grounds.questions, grounds.trusted(grounds.frame).filter(pl.col("n_replies") > 0)
    rows = every.filter(questions.one_per_sample(every["question"].to_numpy(), np.zeros(every.height)))
    if (rows["n_answers"] == rows["n_replies"]).all():
        yield from _nothing_missing(grounds, rows)
        return
    answering = questions.mean(np.full(len(questions.tallies.count), 100.0), 0.0, 100.0, questions["n_replies"])
    for factor in FACTORS:
        if factor.column in grounds.varied:
            values = Values.of(grounds, answering, None, factor.column)
            # The control's replies serve every country, so it is set against each persona in all of them.
            if factor.control is not None and factor.control in every[factor.column]:
                yield _against_the_control(grounds, every, values, factor)
            else:
                yield _against_the_rest(grounds, rows, values, factor)
    yield _below_chance(grounds)


def _against_the_control(grounds: Grounds, rows: pl.DataFrame, answering: Values, factor: Factor) -> Comparison:
    column, scope = factor.column, without(CELL, factor.column)
    pairs = [pair for pair in pairs_of(rows[column], factor.control) if factor.control in pair]
    parts = (None, *scope) if len(pairs) == 1 else (None, "model")
    differences = Differences.between(rows, answering, column, pairs)
    claims = differences.claims(partial(level_words, grounds.survey, column), scope, parts)
    return Comparison(measure=ANSWERING, claims=claims, among=f"the {counted(column, len(pairs))}")


def _against_the_rest(grounds: Grounds, rows: pl.DataFrame, answering: Values, factor: Factor) -> Comparison:
    same = [*without(CELL, factor.column), "item_number"]
    column, last = ("tongue", ENGLISH) if factor.column == "language" else (factor.column, factor.control)
    rows = rows.filter(pl.len().over(same) > 1)
    levels, scope = rows[column].n_unique(), without(CELL, factor.column)
    if (rows["persona"] == NO_PERSONA).all():  # its replies are kept under one country, but were told none
        scope = without(scope, "country")
    words = partial(level_words, grounds.survey, factor.column)
    if levels <= 2:
        differences = Differences.between(rows, answering, column, pairs_of(rows[column], last))
        return Comparison(measure=ANSWERING, claims=differences.claims(words, scope, (None, *scope)))
    own = answering[rows["question"].to_numpy()]
    named = rows.with_columns(a=pl.col(column).cast(pl.String), b=pl.lit(_REST))
    claims = Differences(named, own, own.of_the_rest(Groups.of(rows, same))).claims(
        lambda level: words(level) if level != _REST else "for the rest", scope, (None, *{"model"} & {*scope})
    )
    return Comparison(measure=ANSWERING, claims=claims, among=f"the {counted(factor.column, levels)}")


def _nothing_missing(grounds: Grounds, rows: pl.DataFrame) -> Iterator[Comparison]:
    if replies := int(rows["n_replies"].sum()):
        none = Estimate.of_mean(np.array(0.0), np.array(0.0), np.array(replies), 0.0, 100.0)
        claim = StudyClaim(
            a=Side(name="all", words=""),
            b=Side(name="answered", words=""),
            size=Size(
                seeds=none.exact(np.array(grounds.exact[rows["question"].to_numpy()].all())),
                n_items=rows["item_number"].n_unique(),
            ),
            n_questions=rows.height,
            replies=float(np.median(rows["n_replies"])),
            plainly=f"of {count(replies, 'reply', 'replies')}, the share without an answer is 0%",
        )
        yield Comparison(measure=ANSWERING, claims=[claim])


def _below_chance(grounds: Grounds) -> Comparison:
    rows, soft = grounds.trusted(grounds.keyed), grounds.scores.metrics["soft"]
    asked = rows["question"].to_numpy()
    own = Values.of(grounds, soft.own, soft.answered)[asked]
    differences = Differences(rows, own, own.fixed_at(soft.chance[asked])).named("score", "chance")
    words = {"score": "for the replies", "chance": "for random picks"}
    claims = differences.claims(words.__getitem__, CELL, (None, "model"))
    return Comparison(measure=SOFT, claims=[claim for claim in claims if claim.size.value < 0], caution_only=True)
