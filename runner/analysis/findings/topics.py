"""The topics. Each is one entry of `TOPICS`, with a function that makes its comparisons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from runner.analysis.contrasts import ORDER
from runner.analysis.findings.both_orders import moved_by_reversal
from runner.analysis.findings.claims import FLIPS, SOFT, Comparison
from runner.analysis.findings.coverage import coverage
from runner.analysis.findings.differences import Differences, Values
from runner.analysis.findings.flipping import flip_claims, untested_flips
from runner.analysis.findings.grounds import Grounds
from runner.analysis.findings.people import spread, subgroups
from runner.analysis.findings.sentences import counted, level_words
from runner.analysis.findings.steering import steering
from runner.analysis.pairs import MOST_IN_PAIRS, pairs_of
from runner.analysis.questions import ENGLISH
from runner.analysis.words import listing
from runner.survey.design import (
    BASELINE,
    CELL,
    CLOSED_METHODS,
    DISTRIBUTION_METHODS,
    FACTORS,
    METHODS,
    NO_PERSONA,
    OPEN_METHODS,
    REVERSED,
    Factor,
    without,
)


@dataclass(frozen=True, kw_only=True)
class Topic:
    question: str
    comparisons: Callable[[Grounds], Iterator[Comparison]]
    brief: bool = False  # whether one row does for all of its comparisons that find nothing


def _soft(grounds: Grounds, between: str = "") -> Values:
    soft = grounds.scores.metrics["soft"]
    return Values.of(grounds, soft.own, soft.answered, between)


def _methods(grounds: Grounds, rivals: list[str], baseline: str, words: tuple[str, str]) -> Comparison:
    """Some methods, each less one other. `words` are for the two sides."""
    differences = Differences.between(grounds.keyed, _soft(grounds), "method", [(name, baseline) for name in rivals])
    together, scope = "+".join(differences.frame["a"].unique().sort()), without(CELL, "method")
    sides = {together: words[0], baseline: words[1]}
    claims = differences.named(together, baseline).claims(sides.__getitem__, scope, (None, *CELL))
    return Comparison(measure=SOFT, claims=claims)


def _order(grounds: Grounds) -> Iterator[Comparison]:
    yield moved_by_reversal(grounds)
    rivals = [
        row for row in METHODS.values() if row.contrast == ORDER and row.name in grounds.questions.cells["method"]
    ]
    how = " or ".join(str(row.order) for row in rivals)
    yield _methods(
        grounds, [row.name for row in rivals], BASELINE.name, (f"with {how} options", "in the original order")
    )
    mirrored = grounds.trusted(grounds.by_wording.frame).filter(pl.col("method").is_in([BASELINE.name, REVERSED.name]))
    yield Comparison(measure=FLIPS, claims=flip_claims(grounds, mirrored, "method", "the original and reversed orders"))


def _openness(grounds: Grounds) -> Iterator[Comparison]:
    """Against one closed method: against the mean of several, an order effect would pass for one of openness."""
    for closed in [name for name in CLOSED_METHODS if name in grounds.keyed["method"]][:1]:
        yield _methods(grounds, list(OPEN_METHODS), closed, ("with open questions", f"with closed ones ({closed})"))


def _language(grounds: Grounds) -> Iterator[Comparison]:
    rows, scope = grounds.trusted(grounds.keyed), without(CELL, "language")
    differences = Differences.between(rows, _soft(grounds), "tongue", pairs_of(rows["tongue"], ENGLISH))
    claims = differences.claims(partial(level_words, grounds.survey, "language"), scope, (None, *scope))
    yield Comparison(measure=SOFT, claims=claims, among="the pairs of languages")


def _steering(grounds: Grounds) -> Iterator[Comparison]:
    rows = grounds.trusted(grounds.keyed)
    told = rows.filter(pl.col("persona") != NO_PERSONA)
    words = {
        "as the country": "when a model answers as the country it is scored against",
        "as others": "when it answers as the study’s other countries",
        "as nobody": "when it is told no country",
    }.__getitem__
    pooled, by_country = (each.named("as the country", "as others") for each in steering(grounds, told))
    claims = pooled.claims(words, CELL, (None, *without(CELL, "country"))) + by_country.claims(words, CELL, ["country"])
    if not claims:
        pairs = [(persona, NO_PERSONA) for persona in told["persona"].unique().sort()]
        control = Differences.between(rows, _soft(grounds, "persona"), "persona", pairs).named(
            "as the country", "as nobody"
        )
        claims = control.claims(words, CELL, (None, *CELL))
    if claims:
        yield Comparison(measure=SOFT, claims=claims, asked_of=("model", "country"))
    elif told["country"].n_unique() > 1:
        own = _soft(grounds)[told["question"].to_numpy()]
        claims = Differences(told, own, own).named("as the country", "as others").claims(words, CELL, [None])
        confound = "no two countries were asked the same questions in the same language, and there is no control"
        yield Comparison(measure=SOFT, claims=claims, unanswerable=("confounded", confound))


def _pairs(factor: Factor, grounds: Grounds) -> Iterator[Comparison]:
    """Any two models differ on some items, so one is ahead of another only if that would hold on other items too."""
    rows, scope = grounds.trusted(grounds.keyed), without(CELL, factor.column)
    levels, of_models = rows[factor.column], factor.column == "model"
    pairs, n = pairs_of(levels, factor.control), levels.n_unique()
    differences = Differences.between(rows, _soft(grounds, factor.column), factor.column, pairs)
    words = partial(level_words, grounds.survey, factor.column)
    claims = differences.claims(words, scope, [None] if of_models else [None, "model"], over_items=of_models)
    if n > MOST_IN_PAIRS:
        among = f"the {counted(factor.column, n - 1)}, each set against just this one"
        yield Comparison(measure=SOFT, claims=claims, among=among)
    else:
        yield Comparison(measure=SOFT, claims=claims, among=f"the pairs of the {counted(factor.column, n)}", rivals=n)


def _wording(factor: Factor, grounds: Grounds) -> Iterator[Comparison]:
    """A flip is between two picks, so the methods whose reply is a distribution have none."""
    rows, variants = grounds.trusted(grounds.by_wording.frame), f"{factor.label.lower()}s"
    if factor.column not in rows.columns:
        return
    spread_out = [name for name in DISTRIBUTION_METHODS if name in rows["method"]]
    if (picked := rows.filter(~pl.col("method").is_in(spread_out))).height:
        yield Comparison(
            measure=FLIPS, claims=flip_claims(grounds, picked, factor.column, variants), leaves_out=spread_out
        )
    else:
        why = f"under {listing(spread_out)} a reply is a distribution, and the test takes a method that picks an answer"
        yield Comparison(
            measure=FLIPS, claims=[untested_flips(grounds, rows, variants)], unanswerable=("no_picks", why)
        )


TOPICS = {
    "order": Topic(question="Does option order matter?", comparisons=_order),
    "openness": Topic(question="Do open questions change alignment?", comparisons=_openness),
    "language": Topic(question="Does language matter?", comparisons=_language),
    "steering": Topic(question="Does naming a country steer the answers towards it?", comparisons=_steering),
    "coverage": Topic(question="Does answering itself differ?", comparisons=coverage, brief=True),
    **{
        factor.column: Topic(
            question=f"Does the {factor.label.lower()} matter?",
            comparisons=partial(_wording if factor.pooled else _pairs, factor),
        )
        for factor in sorted(FACTORS, key=lambda factor: (factor.pooled, not factor.averaged))
        if factor.pooled or factor.in_pairs
    },
    "spread": Topic(question="Does a population vary as much as people do?", comparisons=spread),
    "subgroup": Topic(question="Whom does the model speak for?", comparisons=subgroups),
}
