"""A claim is one difference that a study could report, before it has a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import special

from runner.analysis.estimates import Estimate, few_people, t_test
from runner.analysis.groups import TOLERANCE

Obstacle = Literal["non_answers", "unfit_judge", "incomplete", "cut_replies", "confounded", "no_picks"]


@dataclass(frozen=True, kw_only=True)
class Measure:
    name: str
    subject: str  # of a sentence: "… is 5 points higher"
    unit: str
    small_counts: bool = False  # whether a sure difference is a finding even within the margin


SOFT = Measure(name="soft", subject="soft alignment", unit="points of soft alignment")
ANSWERING = Measure(name="answering", subject="the share of replies with an answer", unit="points of replies answered")
# The flip rate grows with the square of a shift, so three points of it can be a sixth of the answers.
FLIPS = Measure(
    name="flips", subject="the chance that two answers differ", unit="points of flip rate", small_counts=True
)


@dataclass(frozen=True, kw_only=True)
class Size:
    """One difference and its uncertainty: over seeds, and over items too if it has an `item_error`."""

    seeds: Estimate
    n_items: int
    item_error: float | None = None
    permutation_p: float | None = None  # already adjusted for the other claims of its comparison
    # Where a variance was estimated from few people: how many, and the factor by which that widens the one of `seeds`.
    people: float = math.inf
    widened: float = 1

    @property
    def value(self) -> float:
        return float(self.seeds.value)

    @property
    def p(self) -> float:
        """NaN where there is no test."""
        if self.permutation_p is not None:
            return self.permutation_p
        over_seeds = self.seeds.p_value()
        if self.item_error is None:
            return float(over_seeds)
        t = np.array(self.value / max(self.item_error, TOLERANCE))
        return float(np.maximum(over_seeds, t_test(t, np.array(self.n_items - 1))))

    def with_more_people(self, times: float) -> Estimate:
        """`seeds`, with just the allowance for few people that so many times as many would need."""
        if self.widened <= 1:
            return self.seeds
        now, then = few_people(np.array([self.people, self.people * times])) - 1
        return self.seeds.less_sure((1 + (self.widened - 1) * then / now) / self.widened)

    def interval(self, alpha: float) -> tuple[float, float]:
        """NaN where there is none."""
        low, high = self.seeds.bounds(float(special.ndtri(1 - alpha / 2)))
        if self.item_error is not None:
            reach = self.item_error * (
                special.stdtrit(self.n_items - 1, 1 - alpha / 2) if self.n_items > 1 else math.nan
            )
            low = np.maximum(np.minimum(low, self.value - reach), self.seeds.floor)
            high = np.minimum(np.maximum(high, self.value + reach), self.seeds.ceiling)
        return float(low), float(high)


@dataclass(frozen=True, kw_only=True)
class Side:
    name: str
    words: str  # completes "… is higher", or "… than"
    figure: str = ""  # follows those words, unless the claim's figures are withheld


@dataclass(frozen=True, kw_only=True)
class StudyClaim:
    """That `a` differs from `b`, in the whole study or in one part of it."""

    a: Side
    b: Side
    part: tuple[str, str | int] | None = None  # a factor and one of its levels
    size: Size
    answered: Size | None = None  # among answered replies, where that is another figure
    scope: dict[str, list[str | int]] = field(default_factory=dict)  # by factor, the levels that it rests on
    judge: str | None = None
    n_questions: int
    replies: float  # to a typical question
    shared: float = 100  # percent of the questions with replies on either side that have them on both
    cut_gap: float = 0  # points between the sides' shares of replies lost to the token limit
    plainly: str = ""  # a clause that says it better than the usual wording

    @property
    def sizes(self) -> list[Size]:
        return [self.size] if self.answered is None else [self.size, self.answered]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The claims that answer one question. One of them becomes its headline."""

    measure: Measure
    claims: list[StudyClaim]
    among: str = ""  # where it has several pooled claims, what they are: "the 10 pairs of models"
    asked_of: tuple[str, ...] = ("model",)  # the factors whose parts are shown even where they echo the whole
    rivals: int = 0  # where its claims are the pairs of some rivals, one of whom may lead: how many there are
    unanswerable: tuple[Obstacle, str] | None = None  # why the design cannot answer it, also in words
    leaves_out: Sequence[str] = ()  # methods of the study that it says nothing about
    caution_only: bool = False  # never a finding itself, and shown only where non-answers would mislead
