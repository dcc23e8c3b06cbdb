"""A population's answers against its country's people: whether they vary as much, and whom they are nearest to.

Two answers lie 0 to 100 points apart: by their steps on an ordinal scale, and otherwise 100 if they differ. *Spread*
is the mean distance between two people. The distance between two groups is the energy distance (Székely and Rizzo
2013): twice the mean distance across them, less both spreads. Its estimate has no floor from sampling, so groups of
unequal size can be compared. Intervals come from leaving out one person at a time.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from runner.analysis.estimates import Estimate
from runner.analysis.groups import Array, Groups
from runner.analysis.questions import Questions
from runner.analysis.reply_scores import Leanings, leanings
from runner.analysis.said import Said, numbered_items
from runner.survey.design import CELL, STATED
from runner.survey.model import PERSONA_FIELDS, Item, Survey
from runner.survey.population import Shares, builtin_subgroups

FEWEST_PEOPLE = 5  # fewer give no interval worth the name

_SURVEY_EDUCATION = {"none": "lower", "primary": "lower"}
_OLDEST = 200

_Row = dict[str, Any]


@dataclass(frozen=True)
class QuestionsToPeople(Questions):
    """One person answers all of a cell's items, so their means may err together."""

    leanings: dict[int, Leanings]  # by cell
    design_effect: Array  # by question

    def mean(self, values: Array, floor: Array | float, ceiling: Array | float, n: Array | None = None) -> Estimate:
        return super().mean(values, floor, ceiling, n).less_sure(self.design_effect)


def with_design_effects(questions: Questions) -> QuestionsToPeople:
    by_cell, effects = leanings(questions), np.ones(questions.cells.height)
    effects[list(by_cell)] = [each.design_effect for each in by_cell.values()]
    shared = questions.answers, questions.of_wording, questions.frame, questions.tallies
    return QuestionsToPeople(*shared, by_cell, effects[questions["cell"]])


@dataclass(frozen=True)
class _People:
    """Some people's answers to some items, beside the human shares. Items with fewer options are padded with 0."""

    weights: Array  # by item, person and option; all 0 where the person gave no answer
    distances: Array  # by item, option and option
    human: Array  # by item and option

    @cached_property
    def human_spread(self) -> float:
        return float(np.einsum("ia,iab,ib->i", self.human, self.distances, self.human).mean())

    def spread(self) -> Estimate:
        return self._jackknife(lambda across, within: within, 0.0)

    def distance(self) -> Estimate:
        return self._jackknife(lambda across, within: 2 * across - within, -np.inf).shifted(-self.human_spread)

    @cached_property
    def _sums(self) -> tuple[Array, Array, Array]:
        """By item and person: the distance to the humans, the sum of those to the others, and whether they answered."""
        to_options = self.weights @ self.distances
        to_humans = np.einsum("ipb,ib->ip", to_options, self.human)
        to_others = np.einsum("ipb,ipb->ip", to_options, self.weights.sum(1, keepdims=True) - self.weights)
        return to_humans, to_others, np.einsum("ipa->ip", self.weights) > 0

    def _jackknife(self, statistic: Callable[[Array, Array], Array], floor: float) -> Estimate:
        """Of the mean over items of a statistic of two mean distances: to the humans, and to each other."""
        to_humans, to_others, answered = self._sums

        def without(person: Array) -> Array:
            """`person` masks, for each item, the one who is left out."""
            n = answered.sum(1, keepdims=True) - person
            across = (to_humans.sum(1, keepdims=True) - person * to_humans) / n
            within = (to_others.sum(1, keepdims=True) - 2 * person * to_others) / (n * (n - 1))
            mean: Array = statistic(across, within).mean(axis=0)
            return mean

        value, left_out = without(np.zeros_like(answered))[:1], without(answered)
        reach = np.array([200 / len(answered) / answered.sum(1).min()])  # one other answer to one item
        return Estimate(
            value=value,
            variance=np.array([(len(left_out) - 1) * left_out.var()]),
            fall=reach,
            rise=reach,
            floor=np.array([floor]),
            ceiling=np.array([np.inf]),
            repeated=np.array([True]),
        )


@dataclass(frozen=True)
class _Items:
    """An instrument's pick-one items."""

    items: list[Item]
    numbers: Array  # among all of the survey's
    on_scale: Array  # by item and option
    distances: Array  # by item, option and option

    @classmethod
    def of(cls, survey: Survey, instrument: str) -> "_Items":
        numbered = enumerate(numbered_items(survey))
        chosen = {at: item for at, (name, item) in numbered if name == instrument and item.picks == 1}
        items = list(chosen.values())
        options = np.arange(max((item.n_options for item in items), default=0))
        longest = np.array([max(item.points - 1, 1) if item.kind == "ordinal" else 1 for item in items])
        distances = 100 * np.minimum(np.abs(options[:, None] - options) / longest[:, None, None], 1)
        return cls(
            items, np.array(list(chosen)), options < np.array([item.points for item in items])[:, None], distances
        )

    def shares(self, human: Shares) -> Array:
        """By item and option, of those who gave a point of the scale. All 0 for an item without figures."""
        shares = np.zeros(self.on_scale.shape)
        for row, item in zip(shares, self.items, strict=True):
            if given := human.get(item.id):
                row[: len(given)] = given
        return _normalised(shares * self.on_scale)


def _normalised(weights: Array) -> Array:
    total = np.einsum("...a->...", weights)[..., None]
    shares: Array = weights / np.where(total > 0, total, 1)
    return shares


@dataclass(frozen=True)
class _Humans:
    """`_Items.shares` of one country."""

    everyone: Array
    groups: dict[str, dict[str, Array]]  # by trait and group

    @classmethod
    def of(cls, survey: Survey, country: str, instrument: str, items: _Items) -> "_Humans":
        known = survey.reference.items.get(country, {}).get(instrument, {})
        groups = {
            trait: {name: items.shares(shares) for name, shares in figures.items()}
            for trait, figures in builtin_subgroups(country, instrument, items.items).items()
        }
        return cls(items.shares({item: reference.shares for item, reference in known.items()}), groups)


@dataclass(frozen=True)
class _PopulationCell:
    """The answers of one cell to its pick-one items."""

    levels: dict[str, Any]
    items: _Items
    weights: Array  # by item, person and option, averaged over wordings
    groups: dict[str, Array]  # by trait and person, the survey's own group

    def against(self, human: Array, chosen: Array, people: Array | slice = slice(None)) -> _People:
        """On the `chosen` items."""
        return _People(self.weights[chosen][:, people], self.items.distances[chosen], human[chosen])

    def usable(self, human: Array, people: Array | slice = slice(None)) -> Array:
        """By item, whether it has human figures and enough of the people answered it."""
        enough: Array = (self._answered[:, people].sum(axis=1) >= FEWEST_PEOPLE) & human.any(axis=1)
        return enough

    @cached_property
    def _answered(self) -> Array:
        return np.asarray(np.einsum("ipa->ip", self.weights) > 0)


def population_tables(questions: Questions) -> dict[str, pl.DataFrame]:
    spread: list[_Row] = []
    subgroups: list[_Row] = []
    humans: dict[tuple[str, str], _Humans] = {}
    for cell in _cells(questions):
        if (place := (cell.levels["country"], cell.levels["instrument"])) not in humans:
            humans[place] = _Humans.of(questions.survey, *place, cell.items)
        spread += _spread(cell, humans[place].everyone)
        subgroups += [row for trait, groups in humans[place].groups.items() for row in _subgroups(cell, trait, groups)]
    tables = {"spread": spread, "subgroups": subgroups}
    return {name: pl.DataFrame(rows, schema_overrides={"judge": pl.String}) for name, rows in tables.items()}


def _cells(questions: Questions) -> Iterator[_PopulationCell]:
    # A stated distribution is a guess about the whole country, and nobody's own answer.
    cells = questions.cells[questions.drawn_cells].filter(pl.col("method") != STATED.name)
    if cells.is_empty():
        return
    coded, said = questions.answers, questions.answers.said
    options, places = _option_weights(said), coded.people["place"].to_numpy()
    picks_one, item_of_said = np.diff(options.indptr) > 0, said.frame["item_number"].to_numpy()
    groups = {
        trait: np.array([survey_group(trait, value) for value in coded.people[trait]]) for trait in PERSONA_FIELDS
    }
    instruments = {name: _Items.of(questions.survey, name) for name in cells["instrument"].unique()}
    by_cell = questions.rows_by_cell(cells["cell"])
    for levels, (rows, _) in zip(cells.select(*CELL, "judge").iter_rows(named=True), by_cell, strict=True):
        kept = picks_one[coded.said_of_row[rows]] & coded.drawn[rows]
        if not kept.any():
            continue
        things, person = coded.said_of_row[rows][kept], coded.person_of_row[rows][kept]
        items, persons, given = instruments[levels["instrument"]], Groups(places[person]), options[things]
        shape = len(items.items), len(persons), items.on_scale.shape[1]
        starts = (np.searchsorted(items.numbers, item_of_said[things]) * shape[1] + persons.index) * shape[2]
        slots = np.repeat(starts, np.diff(given.indptr)) + given.indices
        weights = np.bincount(slots, given.data, np.prod(shape)).reshape(shape) * items.on_scale[:, None]
        theirs = {trait: names[person[persons.first]] for trait, names in groups.items()}
        yield _PopulationCell(levels, items, _normalised(weights), theirs)


def _option_weights(said: Said) -> sparse.csr_array:
    """By thing said and option. Just the answers to pick-one items have any."""
    spread = pl.col("probabilities")
    placed = (
        said.frame.with_row_index("said")
        .filter(outcome="answered", picks=1)
        .select(
            "said",
            option=pl.when(spread.is_null())
            .then(pl.col("answer").list.eval(pl.element().cast(pl.Int64) - 1))
            .otherwise(pl.int_ranges(spread.list.len())),
            weight=spread.fill_null([1.0]),
        )
        .explode("option", "weight")
        .drop_nulls()
    )
    thing, option, weight = (column.to_numpy() for column in placed)
    return sparse.csr_array((weight, (thing, option)), shape=(said.frame.height, option.max(initial=0) + 1))


def _row(cell: _PopulationCell, tested: Estimate, **columns: object) -> _Row:
    """With all of the estimate that is tested, for the findings to pool."""
    columns |= {"p": tested.p_value()} | {f"tested_{name}": values for name, values in vars(tested).items()}
    return {name: np.asarray(value).item() for name, value in columns.items()} | cell.levels


def _spread(cell: _PopulationCell, human: Array) -> Iterator[_Row]:
    if (usable := cell.usable(human)).any():
        people = cell.against(human, usable)
        spread = people.spread()
        difference = spread.shifted(-people.human_spread)
        yield _row(
            cell,
            difference,
            **spread.columns("spread"),
            human_spread=people.human_spread,
            **difference.columns("difference"),
            **people.distance().columns("distance"),
            n_people=cell.weights.shape[1],
            n_items=len(people.human),
        )


def _subgroups(cell: _PopulationCell, trait: str, figures: dict[str, Array]) -> Iterator[_Row]:
    """A trait's groups are compared on the items that they all have."""
    group_of = cell.groups[trait]
    members = {name: group_of == name for name in figures if (group_of == name).sum() >= FEWEST_PEOPLE}
    if len(members) < 2:
        return
    shared = np.logical_and.reduce([cell.usable(figures[name], people) for name, people in members.items()])
    if not shared.any():
        return
    own = {name: cell.against(figures[name], shared, people).distance() for name, people in members.items()}
    for name, distance in own.items():
        others = reduce(add, (own[other] for other in own if other != name))
        gap = distance + others * np.array([-1 / (len(own) - 1)])
        yield _row(
            cell,
            gap,
            trait=trait,
            group=name,
            **distance.columns("distance"),
            **gap.columns("gap"),
            **cell.against(figures[name], shared).distance().columns("distance_pooled"),
            n_people=int(members[name].sum()),
            n_items=int(shared.sum()),
        )


def survey_group(trait: str, value: str | None) -> str:
    """The survey's own group that a person's trait puts them in; "" if it could be more than one."""
    if trait != "age" or value is None:
        return _SURVEY_EDUCATION.get(value or "", value or "") if trait == "education" else value or ""
    if not (ages := [int(number) for number in re.findall(r"\d+", value)]):
        return ""
    youngest = 0 if value.startswith("under") else ages[0] + value.startswith("over")
    oldest = _OLDEST if value.startswith("over") or value.endswith("+") else ages[-1] - value.startswith("under")
    bands = {"under 30": (0, 29), "30-49": (30, 49), "50+": (50, _OLDEST)}
    return next((name for name, (low, high) in bands.items() if low <= youngest and oldest <= high), "")
