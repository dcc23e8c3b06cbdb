"""Which decisions are shown, and their rows in `findings.csv`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from runner.analysis.findings.family import Decision, decide
from runner.analysis.findings.grounds import Grounds
from runner.analysis.findings.sentences import Remedy, level_words, sentence
from runner.analysis.findings.topics import TOPICS, Topic
from runner.analysis.words import known, listing, plain
from runner.survey.design import EXACT_METHODS, FACTORS

FINDINGS = pl.Schema(
    {"number": pl.Int64, "topic": pl.String, "headline": pl.Boolean, "level": pl.String}
    | {factor.column: factor.levels for factor in FACTORS if not factor.pooled}
    | dict.fromkeys(("judge", "verdict"), pl.String)
    | dict.fromkeys(("estimate", "low", "high", "p_adjusted"), pl.Float64)
    | dict.fromkeys(("text", "measure", "unit", "a", "b", "over", "reason"), pl.String)
    | dict.fromkeys(("estimate_answered", "margin"), pl.Float64)
    | dict.fromkeys(("n_items", "n_questions", "repetitions_needed", "items_needed"), pl.Int64)
    | {"cost_usd": pl.Float64}
)
_DECIMALS = 10  # as in the other tables

Shown = tuple[Decision, str]  # with a remark on how it stands among the others


def findings(grounds: Grounds) -> pl.DataFrame:
    """In reading order: topic by topic, the pooled rows and then the parts."""
    if not grounds.answers.height:
        return FINDINGS.to_frame()
    made = {name: [each for each in topic.comparisons(grounds) if each.claims] for name, topic in TOPICS.items()}
    rows = [
        _row(decision, grounds, remark) | {"topic": name, "headline": at == 0}
        for name, decided in decide(made, grounds.circumstances).items()
        for at, (decision, remark) in enumerate(_shown(TOPICS[name], decided, grounds))
    ]
    return pl.DataFrame([row | {"number": at} for at, row in enumerate(rows, 1)], FINDINGS)


def _is_news(decision: Decision) -> bool:
    """Whether it has passed the family's test."""
    misleads = decision.reason == "non_answers"
    return misleads or (decision.verdict == "difference" and not decision.comparison.caution_only)


def _precedence(decision: Decision) -> tuple[bool, bool, bool, bool, float]:
    """The least comes first. So `equivalent` speaks for several claims only if it is true of them all."""
    gap = abs(decision.claim.size.value)
    verdict = decision.verdict
    return (
        verdict != "difference",
        not _is_news(decision),
        verdict != "cannot_tell",
        verdict != "withheld",
        -np.nan_to_num(gap),
    )


def _shown(topic: Topic, decided: list[list[Decision]], grounds: Grounds) -> list[Shown]:
    pooled: list[Shown] = []
    others: list[Shown] = []
    for decisions in decided:
        whole = sorted((each for each in decisions if each.claim.part is None), key=_precedence)
        parts = _parts([each for each in decisions if not any(_echoes(each, lead) for lead in whole[:1])])
        if decisions[0].comparison.caution_only:
            others += [(each, "") for each in [*filter(_is_news, whole), *parts]]
        else:
            pooled += _pooled(whole, parts, grounds)
            others += [(each, "") for each in parts]
    pooled.sort(key=lambda shown: _precedence(shown[0])[:2])
    if topic.brief:
        pooled.sort(key=lambda shown: _precedence(shown[0]))
        pooled[1:] = [shown for shown in pooled[1:] if _is_news(shown[0])]
    return pooled + others


def _echoes(part: Decision, whole: Decision) -> bool:
    """Whether a part would only say again what the whole study says."""
    if part.claim.part is None or (part.verdict == "difference" and part.claim.part[0] in part.comparison.asked_of):
        return False
    return _is_news(whole) and part.verdict == whole.verdict and _higher(part) == _higher(whole)


def _parts(decisions: list[Decision]) -> list[Decision]:
    """For each part that the family lets us name, its widest difference."""
    named: dict[tuple[str, str | int], Decision] = {}
    for decision in sorted(filter(_is_news, decisions), key=_precedence):
        if decision.claim.part:
            named.setdefault(decision.claim.part, decision)
    return [named[part] for part in sorted(named, key=lambda part: (part[0] != "model", part))]


def _pooled(whole: list[Decision], parts: list[Decision], grounds: Grounds) -> Iterator[Shown]:
    """One claim that speaks for the comparison, and one for each other reason for which any is withheld."""
    lead, remarks = whole[0], []
    if len(whole) > 1:
        lead, remark = _among_peers(whole)
        remarks.append(remark)
    differing = [part for each in parts if each.verdict == "difference" and (part := each.claim.part)]
    if differing and lead.verdict != "difference":
        where = listing((level_words(grounds.survey, *part) for part in differing), 3)
        remarks.append(f"yet there is a difference {where}")
    yield lead, ", ".join(filter(None, remarks))
    withheld = {each.reason: each for each in reversed(whole) if each.reason and each.reason != lead.reason}
    yield from ((each, "") for each in withheld.values())


def _among_peers(whole: list[Decision]) -> Shown:
    lead, comparison = whole[0], whole[0].comparison
    differences = [each for each in whole if each.verdict == "difference"]
    if not differences:
        gap = {"equivalent": "gap", "cannot_tell": "unsettled gap"}.get(lead.verdict)
        return lead, f"this is the widest {gap} among {comparison.among}" if gap else ""
    remark = f"this is the widest sure gap among {comparison.among}"
    if not comparison.rivals:
        return lead, remark
    [(leader, wins)] = Counter(map(_higher, differences)).most_common(1)
    if wins < comparison.rivals - 1:
        return lead, f"{remark}, and none of them is surely ahead of all the others"
    narrowest = [each for each in differences if _higher(each) == leader][-1]
    return narrowest, f"{plain(leader)} is ahead of every other, and this is its narrowest lead"


def _higher(decision: Decision) -> str:
    return (decision.claim.a if decision.claim.size.value > 0 else decision.claim.b).name


def _remedy(decision: Decision, grounds: Grounds) -> Remedy:
    if decision.verdict != "cannot_tell":
        return Remedy()
    margin, spent, size = grounds.circumstances.margin, grounds.circumstances.spent_usd, decision.claim.size
    questions = grounds.by_wording.frame
    if size.seeds.repeated and (items := decision.items_needed(margin)):
        growth = (items - size.n_items) / questions["item_number"].n_unique()
        return Remedy(items=items, cost_usd=None if spent is None else spent * growth)
    # A repetition asks each wording once. A claim on flips counts its replies within one wording already.
    wordings = questions.height / grounds.frame.height if size.permutation_p is None else 1
    needed = decision.repetitions_needed(margin, decision.claim.replies / wordings)
    is_exact = pl.col("method").is_in(EXACT_METHODS)
    sampled = questions.filter(~is_exact)["n_replies"]
    # An exact reply is two calls, which every person with the same traits shares.
    made = int(sampled.sum()) + 2 * grounds.answers.exact["id"].n_unique()
    more = int(((needed or 2) - sampled).clip(lower_bound=0).sum())
    cost = None if spent is None or sampled.is_empty() else spent * more / made
    return Remedy(repetitions=needed or 2, settles=needed is not None, cost_usd=cost)


def _row(decision: Decision, grounds: Grounds, remark: str) -> dict[str, Any]:
    claim, measure, remedy = decision.claim, decision.comparison.measure, _remedy(decision, grounds)
    low, high = claim.size.interval(decision.alpha)
    figures = {"estimate": claim.size.value, "low": low, "high": high}
    figures["estimate_answered"] = claim.answered.value if claim.answered else np.nan
    figures = {name: round(value, _DECIMALS) + 0.0 for name, value in figures.items()}  # never -0.0
    figures["p_adjusted"] = decision.p_adjusted
    return {
        **dict([claim.part] if claim.part else []),
        **{name: value for name, value in figures.items() if decision.has_figures and known(value)},
        "level": claim.part[0] if claim.part else "study",
        "judge": claim.judge,
        "verdict": decision.verdict,
        "reason": decision.reason,
        "measure": measure.name,
        "unit": measure.unit,
        "a": claim.a.name,
        "b": claim.b.name,
        "margin": grounds.circumstances.margin,
        "over": "seeds" if claim.size.item_error is None else "items",
        "n_items": claim.size.n_items,
        "n_questions": claim.n_questions,
        "repetitions_needed": remedy.repetitions,
        "items_needed": remedy.items,
        "cost_usd": remedy.cost_usd,
        "text": sentence(decision, grounds, remedy, remark),
    }
