"""Verdicts. All the claims of a study are one family, which shares out one 5% chance of a false difference.

The shares follow the study's shape (weighted Bonferroni, which holds however the claims depend on each other):
equally among topics, and among a topic's comparisons; then half to the pooled claims and half to the parts, factor by
factor. So more models, countries or personas take nothing from a pooled claim.
"""

import math
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from runner.analysis.estimates import ALPHA
from runner.analysis.findings.claims import Comparison, Obstacle, StudyClaim
from runner.analysis.findings.grounds import Circumstances

Verdict = Literal["difference", "equivalent", "cannot_tell", "withheld"]

LEAST_SHARED = 50  # percent of the questions
MOST_CUT_GAP = 20  # points
_LEAST_SHIFT = 1  # point
_POWER = 0.8


@dataclass(frozen=True, kw_only=True)
class Decision:
    comparison: Comparison
    claim: StudyClaim
    verdict: Verdict
    reason: Obstacle | None  # why it is withheld
    share: float  # of the family's alpha
    alpha: float  # of its interval, which holds together with those of its peers
    p_adjusted: float

    @property
    def has_figures(self) -> bool:
        return self.reason in (None, "non_answers")

    def repetitions_needed(self, margin: float, now: float) -> int | None:
        """Enough that any estimate would be sure to differ from 0, or to lie within the margin."""
        if self.claim.size.item_error is not None:
            return None
        z = (_z(ALPHA * self.share) + _z(self.alpha)) / 2

        def needed_among(more_people: float) -> float:
            seeds = (replace(size.with_more_people(more_people), repeated=np.array(True)) for size in self.claim.sizes)
            return float(np.max([each.for_one_reply(np.array(now)).repetitions_for(margin / 2, z) for each in seeds]))

        if math.isnan(most := needed_among(1)):
            return None
        tried = range(math.floor(now) + 1, int(most))
        return tried.start + bisect_left(tried, True, key=lambda n: needed_among(n / now) <= n)

    def items_needed(self, margin: float) -> int | None:
        """Enough to settle it four times in five, if further items are like these."""
        size = self.claim.size
        if size.item_error is None or math.isnan(size.item_error):
            return None
        gap, sure, near, power = abs(size.value), _z(ALPHA * self.share), _z(self.alpha), float(special.ndtri(_POWER))
        error = max(gap / (sure + power), (margin - gap) / (near + power), margin / (sure + near))
        needed = size.n_items * (size.item_error / error) ** 2 + sure**2 / 2  # the last term turns z into t
        return max(math.ceil(needed), size.n_items + 1)


def _z(alpha: float) -> float:
    return float(special.ndtri(1 - alpha / 2))


def decide(topics: dict[str, list[Comparison]], circumstances: Circumstances) -> dict[str, list[list[Decision]]]:
    """By topic and comparison, a decision on each claim."""
    tested = {name: sum(not (each.caution_only or each.unanswerable) for each in all_) for name, all_ in topics.items()}
    n_topics = sum(n > 0 for n in tested.values())
    return {
        name: [_decide_all(each, 1 / max(n_topics * tested[name], 1), circumstances) for each in comparisons]
        for name, comparisons in topics.items()
    }


def _decide_all(comparison: Comparison, share: float, circumstances: Circumstances) -> list[Decision]:
    tiers = [claim.part[0] if claim.part else None for claim in comparison.claims]
    peers = Counter(tiers)
    n_factors = len(peers.keys() - {None})
    decisions = []
    for claim, tier in zip(comparison.claims, tiers, strict=True):
        of_tier = 1 / (2 * n_factors) if tier else 1 / 2 if n_factors else 1
        own = share if claim.size.permutation_p is not None else share * of_tier / peers[tier]
        decisions.append(_decide(comparison, claim, own, ALPHA / peers[tier], circumstances))
    return decisions


def _decide(
    comparison: Comparison, claim: StudyClaim, share: float, alpha: float, circumstances: Circumstances
) -> Decision:
    """The score and the score among answered replies must agree, for a difference and for none."""
    adjusted = [float(np.minimum(size.p / share, 1)) for size in claim.sizes]
    sure = [p <= ALPHA for p in adjusted]
    within = [all(abs(end) < circumstances.margin for end in size.interval(alpha)) for size in claim.sizes]
    differs = [s and (not w or comparison.measure.small_counts) for s, w in zip(sure, within, strict=True)]
    same_way = claim.size.value * claim.sizes[-1].value > 0
    # Two figures that are all but equal can fall either side of a threshold, and non-answers are not to blame.
    alike = abs(claim.size.value - claim.sizes[-1].value) < _LEAST_SHIFT
    verdict: Verdict
    if reason := _obstacle(comparison, claim, circumstances):
        verdict = "withheld"
    elif all(differs) and same_way:
        verdict = "difference"
    elif all(within):
        verdict = "equivalent"
    elif (differs[0] or (differs[-1] and within[0])) and not alike:
        verdict, reason = "withheld", "non_answers"
    else:
        verdict = "cannot_tell"
    p_adjusted = adjusted[0] if math.isnan(adjusted[0]) else float(np.max(adjusted)) if same_way else 1.0
    return Decision(
        comparison=comparison,
        claim=claim,
        verdict=verdict,
        reason=reason,
        share=share,
        alpha=alpha,
        p_adjusted=p_adjusted,
    )


def _obstacle(comparison: Comparison, claim: StudyClaim, circumstances: Circumstances) -> Obstacle | None:
    if comparison.unanswerable:
        return comparison.unanswerable[0]
    if claim.judge is not None and circumstances.judge_unfit:
        return "unfit_judge"
    if abs(claim.cut_gap) > MOST_CUT_GAP:
        return "cut_replies"
    return "incomplete" if claim.shared < LEAST_SHARED else None
