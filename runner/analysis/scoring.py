"""Hard and soft alignment of single answers and of questions (the paper's eq. 1 and 2)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from runner.analysis.estimates import Estimate
from runner.analysis.groups import Array, ratio
from runner.analysis.questions import Questions
from runner.survey.model import Item, ItemReference

METRICS = ("hard", "soft")
Key = tuple[int, ...]


def references(questions: Questions, instrument: str, item: Item) -> dict[str, ItemReference]:
    """What each country's people answered, for the countries where that is known."""
    return questions.answers.references.get((instrument, item.id), {})


def keys_of(questions: Questions, instrument: str, item: Item) -> dict[str, Key]:
    """By country; none for an item that is not scored."""
    known = references(questions, instrument, item) if item.scored else {}
    return {code: reference.key for code, reference in known.items() if reference.key}


def score(item: Item, picks: Array, keys: Sequence[Key]) -> dict[str, Array]:
    """By metric, a matrix of each answer's score against each key."""
    if item.kind == "ordinal":
        gap = np.abs(picks[:, :1] - np.array([key[0] for key in keys]))
        soft = 100 - 100 * gap / max(item.points - 1, 1)
        return {"hard": 100.0 * (gap == 0), "soft": np.where(picks[:, :1] > item.points, 0.0, soft)}  # keys are points
    in_key = np.zeros((item.n_options + 1, len(keys)), dtype=np.int16)
    for column, key in enumerate(keys):
        in_key[key, column] = 1
    named, sizes = in_key[picks].sum(axis=1), in_key.sum(axis=0)
    if item.kind == "ranked":
        padded = np.pad(picks, ((0, 0), (0, item.picks)))
        hard = np.column_stack([(padded[:, : len(key)] == key).all(axis=1) for key in keys])
    else:
        hard = (named == sizes) & ((picks > 0).sum(axis=1, keepdims=True) == sizes)
    return {"hard": 100.0 * hard, "soft": 100 * named / sizes}


def chance(item: Item, keys: Sequence[Key]) -> dict[str, Array]:
    """By metric and key, the expected score of someone who picks uniformly."""
    options, sizes = item.n_options, np.array([len(key) for key in keys])
    if item.kind in ("several", "ranked"):
        ways, named = (math.comb, sizes) if item.kind == "several" else (math.perm, np.full(len(keys), item.picks))
        return {"hard": np.array([100 / ways(options, len(key)) for key in keys]), "soft": 100 * named / options}
    every_answer = np.arange(1, options + 1)[:, None]
    return {metric: scores.mean(axis=0) for metric, scores in score(item, every_answer, keys).items()}


@dataclass(frozen=True)
class Metric:
    """One metric for every question; NaN where there is no key or no reply."""

    own: Estimate
    answered: Estimate
    lead: Estimate  # `own`, less the mean score against the other countries' keys
    chance: Array


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Metric]
    keyed: Array  # by question: whether its country has a key for it
    shared: Array  # by question: whether every country of the study has
    n_shared: dict[str, int]  # such items, for each instrument that any country has a key for
    rows: Array  # the questions with a key and a reply


@dataclass(frozen=True)
class KeyedItem:
    """An item that was asked, and that some country has a key for."""

    item: Item
    asked: Array  # its questions
    tallies: Array
    countries: list[str]  # those with a key
    keys: list[Key]  # the distinct ones
    key_of_country: Array
    country: Array  # by question asked: its place in `countries`, or -1
    scores: dict[str, Array]  # by metric, tally and key
    own: dict[str, Array]  # by metric and tally, against its country's key; meaningless where that has none


def keyed_items(questions: Questions, instrument: str) -> Iterator[KeyedItem]:
    for item, asked, rows in questions.by_item(instrument):
        if not (by_country := keys_of(questions, instrument, item)):
            continue
        keys = sorted(set(by_country.values()))
        key_of_country = np.array([keys.index(key) for key in by_country.values()])
        country = questions.country_among(asked, by_country)
        scores = score(item, questions.tallies.picks[rows], keys)
        key_of_row = key_of_country[country][np.searchsorted(asked, questions.tallies.question[rows])]
        own = {metric: by_key[np.arange(len(rows)), key_of_row] for metric, by_key in scores.items()}
        yield KeyedItem(item, asked, rows, list(by_country), keys, key_of_country, country, scores, own)


def score_questions(questions: Questions) -> Scores:
    frame, tallies = questions.frame, questions.tallies
    own, lead = ({metric: np.zeros(len(tallies.count)) for metric in METRICS} for _ in range(2))
    luck = {metric: np.full(frame.height, np.nan) for metric in METRICS}
    keyed, rivalled, shared = np.zeros((3, frame.height), dtype=bool)
    n_shared = {}
    for name, instrument in questions.survey.wording.instruments.items():
        keys_by_item = {item.id: keys_of(questions, name, item) for item in instrument.items}
        covered = set().union(*keys_by_item.values())
        if not covered:
            continue
        studied = covered.intersection(questions.cells.filter(instrument=name)["country"])
        common = {item for item, keys in keys_by_item.items() if studied and studied <= keys.keys()}
        n_shared[name] = len(common)
        for each in keyed_items(questions, name):
            asked, rivals = each.asked, len(each.countries) - 1
            keyed[asked], rivalled[asked], shared[asked] = each.country >= 0, rivals > 0, each.item.id in common
            for metric, by_key in chance(each.item, each.keys).items():
                mine = own[metric][each.tallies] = each.own[metric]
                others = (each.scores[metric] * np.bincount(each.key_of_country)).sum(axis=1) - mine
                lead[metric][each.tallies] = mine - others / max(rivals, 1)
                luck[metric][asked] = by_key[each.key_of_country[each.country]]
    scored = keyed & (questions["n_replies"] > 0)
    known = ratio(1.0, scored)  # 1 or NaN
    metrics = {
        metric: Metric(
            own=questions.mean(own[metric], 0.0, 100.0, questions["n_replies"]) * known,
            answered=questions.mean(own[metric], 0.0, 100.0) * known,
            lead=questions.mean(lead[metric], -100.0, 100.0, questions["n_replies"]) * ratio(known, rivalled),
            chance=luck[metric] * known,
        )
        for metric in METRICS
    }
    return Scores(metrics, keyed, shared & scored, n_shared, np.flatnonzero(scored))
