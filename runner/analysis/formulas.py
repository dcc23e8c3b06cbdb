"""Scores that are linear in item means: Hofstede's dimensions (the paper's eq. 4 to 9) and the cultural map."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from runner.analysis.columns import ONE_REPETITION, lacks_interval, missing, note
from runner.analysis.estimates import Estimate
from runner.analysis.groups import Array, Groups, ratio
from runner.analysis.questions import Questions
from runner.survey.builtin import builtin_map_formula
from runner.survey.wvs7 import WVS7, wvs7_item_for

HOFSTEDE = "hofstede"
WVS = "wvs"
DIMENSIONS = {
    "pdi": {"q7": 35, "q2": -35, "q20": 25, "q23": -25},
    "idv": {"q4": 35, "q1": -35, "q9": 35, "q6": -35},
    "mas": {"q5": 35, "q3": -35, "q8": 35, "q10": -35},
    "uai": {"q18": 40, "q15": -40, "q21": 25, "q24": -25},
    "lto": {"q13": 40, "q14": -40, "q19": 25, "q22": -25},
    "ivr": {"q12": 35, "q11": -35, "q17": 40, "q16": -40},
}
UNANSWERED_ITEM = "an item of the formula has no answer"
_INDEX_ITEMS = {"Y002": "postmaterialism", "Y003": "child_qualities"}


@dataclass(frozen=True)
class Formula:
    """A weighted sum of some items' means, for each cell of one instrument."""

    cells: pl.DataFrame
    rows: Array  # the questions of those cells
    groups: Groups
    weight: Array  # 0 for an item outside the formula
    n_terms: int

    @classmethod
    def of(cls, questions: Questions, instrument: str, weights: Mapping[str, float]) -> "Formula":
        asked = questions.frame.select("instrument", "item", "question", "cell").filter(instrument=instrument)
        weight = asked["item"].replace_strict(weights, default=0, return_dtype=pl.Float64).to_numpy()
        cells = questions.cells.filter(instrument=instrument)
        return cls(cells, asked["question"].to_numpy(), Groups(asked["cell"].to_numpy()), weight, len(weights))

    def apply(self, means: Estimate) -> Estimate:
        """NaN for a cell that lacks one of the means."""
        terms = means[self.rows] * self.weight
        known = (self.weight != 0) & ~np.isnan(terms.value)
        return terms.only(known).sum(self.groups) * ratio(1.0, self.groups.sum(known) == self.n_terms)

    def count(self, n: Array) -> Array:
        return self.groups.sum(n[self.rows] * (self.weight != 0))


def dimension_formulas(questions: Questions) -> dict[str, Formula]:
    return {dimension: Formula.of(questions, HOFSTEDE, weights) for dimension, weights in DIMENSIONS.items()}


def map_items(instruments: Collection[str]) -> tuple[str, dict[str, str]]:
    """The instrument that places a study on the map, and its item for each term of the formula."""
    items = {term: _INDEX_ITEMS.get(term, term) for term in builtin_map_formula().x.coefficients}
    if WVS7 in instruments and WVS not in instruments:
        return WVS7, {term: wvs7_item_for(item) for term, item in items.items()}
    return WVS, items


def cultural_map(questions: Questions) -> pl.DataFrame:
    instrument, items = map_items(set(questions.cells["instrument"]))
    means, n = _map_inputs(questions, items)
    places, axes = questions.survey.reference.map, builtin_map_formula()
    columns: dict[str, Array] = {}
    gaps = []
    for name, axis in (("x", axes.x), ("y", axes.y)):
        weights = {items[term]: weight for term, weight in axis.coefficients.items()}
        formula = Formula.of(questions, instrument, weights)
        position = formula.apply(means).shifted(axis.intercept)
        published = {code: getattr(place, name) for code, place in places.items()}
        home = formula.cells["country"].replace_strict(published, default=np.nan, return_dtype=pl.Float64).to_numpy()
        columns |= position.columns(name) | {f"country_{name}": home, "n_answers": formula.count(n)}
        gap = position.shifted(-home)
        low, high = gap.bounds()
        gaps.append((gap.value, np.clip(0, low, high), np.maximum(-low, high)))
    distance, nearest, farthest = np.hypot(*np.array(gaps))
    return formula.cells.with_columns(
        **columns, distance=distance, distance_low=nearest, distance_high=farthest
    ).with_columns(
        note(
            (missing("x"), UNANSWERED_ITEM),
            (lacks_interval("x"), ONE_REPETITION),
            (missing("country_x"), "the country is not on the map"),
        )
    )


def _map_inputs(questions: Questions, items: Mapping[str, str]) -> tuple[Estimate, Array]:
    """Each question's mean and its n, with the two indices standing in for their items."""
    tallies = questions.tallies
    picks = tallies.picks
    aims, qualities = ((questions.frame["item"] == items[index]).to_numpy() for index in _INDEX_ITEMS)
    post_materialism = 1 + np.isin(picks[:, :2], (2, 4)).sum(axis=1)
    autonomy = np.isin(picks, (2, 8)).sum(axis=1) - np.isin(picks, (9, 11)).sum(axis=1)
    values = np.select([aims[tallies.question], qualities[tallies.question]], [post_materialism, autonomy], picks[:, 0])
    lacking = aims[tallies.question] & (picks[:, 1] == 0)  # a ranking of one gives no index
    n = questions["n_answers"] - questions.total(tallies.count * lacking)
    floor, ceiling = np.where(qualities, -2, 1), np.select([aims, qualities], [3, 2], questions["n_options"])
    return questions.mean(np.where(lacking, 0.0, values), floor, ceiling, n), n
