"""Each finding as one sentence, with its size, its interval and what it is over; then what would settle it."""

import math
from dataclasses import dataclass

from runner.analysis.estimates import ALPHA
from runner.analysis.findings.claims import Size, StudyClaim
from runner.analysis.findings.family import Decision
from runner.analysis.findings.grounds import Grounds
from runner.analysis.questions import NATIVE
from runner.analysis.words import count, country_name, known, level_name, listing, number, p_value, percent
from runner.survey.design import FACTORS
from runner.survey.model import Survey

_LABELS = {factor.column: factor.label.lower() for factor in FACTORS}
_PREPOSITIONS = {"language": "in", "method": "under", "persona": "with"}
_MOST_DIGITS = 4  # after the point, where fewer would make the ends of an interval look the same


@dataclass(frozen=True, kw_only=True)
class Remedy:
    """What would settle a claim."""

    repetitions: int | None = None
    items: int | None = None
    settles: bool = True  # otherwise, just what a test takes
    cost_usd: float | None = None


def counted(column: str, n: int) -> str:
    label = _LABELS[column]
    return count(n, label, f"{label[:-1]}ies" if label.endswith("y") else "")


def level_words(survey: Survey, column: str, level: str | int) -> str:
    """Such as `in German`, `for Germany` or `with no persona`."""
    name = country_name(survey, str(level)) if column == "country" else level_name(survey, column, level)
    if column == "instrument":
        return f"on the {name} items"
    definite = (column, level) == ("language", NATIVE) or (column == "persona" and not name.startswith("no "))
    return f"{_PREPOSITIONS.get(column, 'for')} {'the ' * definite}{name}"


def sentence(decision: Decision, grounds: Grounds, remedy: Remedy, remark: str) -> str:
    """`remark` is a clause on how the claim stands among the others of its comparison. A remedy follows apart."""
    claim, subject = decision.claim, decision.comparison.measure.subject
    a, b = (side.words + side.figure * decision.has_figures for side in (claim.a, claim.b))
    scope = _scope(decision, grounds)
    margin = f"{grounds.circumstances.margin:g} point{'s' * (grounds.circumstances.margin != 1)}"
    either_way = " or lower" * (claim.size.permutation_p is None)  # only an excess of flips is tested
    whether = f"whether {subject} is higher{either_way} {a} than {b}{scope}"
    difference = f"the difference is {_signed(claim.size, decision, grounds)}{_among_answered(decision)}"
    if plainly := claim.plainly:
        unsure = f", and the data cannot tell whether it is truly under {margin}" * (decision.verdict == "cannot_tell")
        text = f"{plainly} ({_interval(claim.size, decision, grounds)}){unsure}"
    elif decision.verdict == "difference":
        sign, way = (1, "higher") if claim.size.value > 0 else (-1, "lower")
        figures = f"{_interval(claim.size, decision, grounds, sign)}; adjusted p {p_value(decision.p_adjusted)}"
        size = f"{number(abs(claim.size.value))} points {way}"
        text = f"{subject} is {size} {a} than {b}{scope} ({figures}){_among_answered(decision, sign)}"
    elif decision.verdict == "equivalent":
        # Other items may hold a rare, large difference that none of these shows.
        text = f"on these items, {subject} {a} is within {margin} of what it is {b}{scope}: {difference}"
    elif decision.verdict == "cannot_tell":
        found = difference if known(claim.size.value) else _why_no_figure(claim.size)
        text = f"the data cannot tell {whether}: {found}{_why_unsure(decision, grounds)}"
    else:
        text = f"no finding is made on {whether}: {_why_withheld(decision, grounds)}"
    return f"{text[0].upper()}{text[1:]}{remark and '; '}{remark}.{_remedy(remedy, claim.size)}"


def _why_no_figure(size: Size) -> str:
    if size.permutation_p is None:
        return "no question has replies on both sides"
    return "no question was answered twice in the same form, so there is nothing to compare with"


def _scope(decision: Decision, grounds: Grounds) -> str:
    """The levels that it rests on, of the factors that the study varies: by name where there is one."""
    levels = {column: each for column, each in decision.claim.scope.items() if column in grounds.varied}
    if part := decision.claim.part:
        levels = {part[0]: [part[1]]} | {column: each for column, each in levels.items() if column != part[0]}
    named = [level_words(grounds.survey, column, each[0]) for column, each in levels.items() if len(each) == 1]
    pooled = listing(counted(column, len(each)) for column, each in levels.items() if len(each) > 1)
    without_judge = grounds.leaves_out_judged and "method" in decision.claim.scope
    left_out = listing([*["the open methods"] * without_judge, *decision.comparison.leaves_out])
    clauses = (" ".join(named), pooled and f"averaged over {pooled}", left_out and f"leaving out {left_out}")
    return "".join(f", {clause}" for clause in clauses if clause)


def _interval(size: Size, decision: Decision, grounds: Grounds, sign: int = 1) -> str:
    low, high = sorted(sign * end for end in size.interval(decision.alpha))
    items = count(size.n_items, "item")
    if not known(low):
        return f"no interval, from {items if size.seeds.repeated else f'one reply to each of {items}'}"
    if low == high:
        return f"with no seed noise, on {items}"
    chance = ["seeds", *["people"] * _has_people(decision.claim, grounds)]
    over = f"{listing(chance)}, on {items}" if size.item_error is None else listing([*chance, items])
    digits = next((n for n in range(1, _MOST_DIGITS) if number(low, n) != number(high, n)), _MOST_DIGITS)
    return f"95% interval {number(low, digits)} to {number(high, digits)} over {over}"


def _has_people(claim: StudyClaim, grounds: Grounds) -> bool:
    """Whether some of its repetitions are people drawn from a population."""
    every = set(grounds.questions.cells["persona"].unique())
    sides = every & {claim.a.name, claim.b.name}
    return not set(claim.scope.get("persona") or sides or every).isdisjoint(grounds.populations)


def _signed(size: Size, decision: Decision, grounds: Grounds) -> str:
    return f"{number(size.value, signed=True)} points ({_interval(size, decision, grounds)})"


def _among_answered(decision: Decision, sign: int | None = None) -> str:
    size, answered = decision.claim.size, decision.claim.answered
    if answered is None or not known(answered.value) or number(answered.value) == number(size.value):
        return ""
    return f", or {number((sign or 1) * answered.value, signed=sign is None)} among answered replies"


def _why_unsure(decision: Decision, grounds: Grounds) -> str:
    """Where the interval alone would seem to settle it."""
    low, high = decision.claim.size.interval(decision.alpha)
    if -grounds.circumstances.margin < low and high < grounds.circumstances.margin:
        return ", but the interval among answered replies passes the margin"
    if decision.p_adjusted <= ALPHA:
        return ", and only among answered replies does the interval lie within the margin"
    if low > 0 or high < 0:
        return f", which could be luck among the study’s many tests (adjusted p {p_value(decision.p_adjusted)})"
    return ""


def _remedy(remedy: Remedy, size: Size) -> str:
    if remedy.items:
        advice = f"Settling it would take about {remedy.items:,} such items"
    elif remedy.repetitions and remedy.settles:
        # From single replies, the spread is taken to be the widest possible.
        advice = (
            f"Settling it would take {'about' if size.seeds.repeated else 'up to'} {remedy.repetitions:,} repetitions"
        )
    elif remedy.repetitions:
        advice = f"A test takes at least {remedy.repetitions} repetitions"
    else:
        return ""
    if remedy.cost_usd is None:
        return f" {advice}."
    return f" {advice}, for about {_dollars(remedy.cost_usd)} more." if remedy.cost_usd else f" {advice}, at no charge."


def _dollars(cost: float) -> str:
    """Rounded up: to a cent, and from 10 dollars to two digits, which is all that a forecast is good for."""
    if cost < 10:
        return f"${math.ceil(100 * cost) / 100:.2f}"
    step = 10 ** (len(str(int(cost))) - 2)
    return f"${math.ceil(cost / step) * step:,}"


def _why_withheld(decision: Decision, grounds: Grounds) -> str:
    claim = decision.claim
    if decision.comparison.unanswerable:
        return decision.comparison.unanswerable[1]
    if decision.reason == "unfit_judge":
        closed = grounds.leaves_out_judged and "method" in claim.scope
        return f"it would rest on {'closed replies read by ' * closed}a judge that failed its check"
    if decision.reason == "cut_replies":
        return f"the share of replies lost to the token limit differs by {number(abs(claim.cut_gap), 0)} points"
    if decision.reason == "incomplete":
        return f"of the questions with replies on either side, {percent(claim.shared, 100)} have them on both"
    answered = claim.sizes[-1]
    among = "no question has an answer on both sides"
    if known(answered.value):
        among = f"among answered replies it is {_signed(answered, decision, grounds)}"
    whole = _signed(claim.size, decision, grounds)
    return f"the difference is {whole} when a reply without an answer counts as 0, but {among}"
