"""Differences in alignment, paired by item: for each cell, and pooled over cells.

Cells are linked to the sides of pairs; each pair becomes a weighted sum of question scores; each level averages pairs.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from runner.analysis.columns import ONE_REPETITION, PER_MODEL, PER_STUDY, lacks_interval, missing, note
from runner.analysis.estimates import ALPHA, Estimate, holm, t_quantile, t_test, widen
from runner.analysis.groups import TOLERANCE, Array, Groups, pool, ratio
from runner.analysis.pairs import pairs_of
from runner.analysis.questions import ENGLISH, NATIVE, Questions
from runner.analysis.scoring import Scores
from runner.survey.design import BASELINE, CELL, CLOSED_METHODS, FACTORS, METHODS, OPEN_METHODS, Factor

ORDER = "order"
ORDER_TESTS = 2  # on scores here, and on answers in order.py: each gets half of alpha
_NAMES = ("contrast", "a", "b")
_LEVELS = {"cell": (*_NAMES, *CELL), "model": (*_NAMES, *PER_MODEL), "study": (*_NAMES, *PER_STUDY)}


@dataclass(frozen=True)
class _Terms:
    """Each pair's difference is the sum of its terms: a weight times a question's score."""

    pairs: pl.DataFrame
    completeness: Array  # by pair: the share of its country's scored items that both sides have
    pair: Array
    question: Array
    weight: Array


def contrasts(questions: Questions, scores: Scores) -> pl.DataFrame:
    cells = questions.cells
    with_rivals = np.flatnonzero(~np.isnan(scores.metrics["hard"].lead.value))
    n_keyed = pl.col("item").filter("keyed").n_unique().over("country", "instrument")
    planned = questions.frame.with_columns(keyed=scores.keyed).select(n_keyed).to_series().to_numpy()
    between_cells = _terms(questions, pl.concat(_links(cells)), scores.rows, planned, sides=2)
    against_chance = _terms(questions, _link(cells, ("chance", "score", "chance")), scores.rows, planned, sides=1)
    against_others = _terms(
        questions, _link(cells, ("other_countries", "own", "others")), with_rivals, planned, sides=1
    )
    parts = [
        *_estimate(questions, between_cells, {name: m.own for name, m in scores.metrics.items()}),
        *_estimate(questions, against_chance, {name: m.own.shifted(-m.chance) for name, m in scores.metrics.items()}),
        *_estimate(questions, against_others, {name: m.lead for name, m in scores.metrics.items()}),
    ]
    table = pl.concat(parts, how="diagonal").filter((pl.col("contrast") != "model") | (pl.col("level") != "model"))
    # A family is one contrast at one level. The test of order effects is one family over all levels.
    is_order = pl.col("contrast") == ORDER
    adjusted = holm("p", ["contrast", "family"]) * pl.when(is_order).then(ORDER_TESTS).otherwise(1)
    return table.with_columns(family=pl.when(~is_order).then("level")).with_columns(
        note(
            (lacks_interval("difference"), ONE_REPETITION),
            (missing("p_items"), "no interval over items: one item, or all differ alike"),
        ),
        p_holm=adjusted.clip(upper_bound=1.0),
        significant=adjusted <= ALPHA,
    )


def _link(cells: pl.DataFrame, names: tuple[str, str, str], side: int = 1) -> pl.DataFrame:
    """Puts cells on side 1 (`a`) or -1 (`b`). Links with the same names and the same key are one pair."""
    named = {column: pl.lit(name) for column, name in zip(_NAMES, names, strict=True)}
    return cells.select(*CELL, "judge", "cell", **named, side=pl.lit(side))


def _links(cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
    def between(names: tuple[str, str, str], a: pl.Expr, b: pl.Expr, column: str) -> pl.DataFrame:
        """The column that the sides differ in is emptied, so that they share a key."""
        sides = pl.concat([_link(cells.filter(a), names, 1), _link(cells.filter(b), names, -1)])
        return sides.with_columns(pl.lit(None, cells.schema[column]).alias(column))

    method, tongue = pl.col("method"), pl.col("tongue")
    for row in METHODS.values():
        if row.contrast:
            yield between(
                (row.contrast, row.name, BASELINE.name), method == row.name, method == BASELINE.name, "method"
            )
    yield between(("method", "open", "closed"), method.is_in(OPEN_METHODS), method.is_in(CLOSED_METHODS), "method")
    yield between(("language", NATIVE, ENGLISH), tongue == NATIVE, tongue == ENGLISH, "language")
    for factor in FACTORS:
        if factor.in_pairs and not factor.pooled:
            yield from _in_pairs(cells, factor)


def _in_pairs(cells: pl.DataFrame, factor: Factor) -> Iterator[pl.DataFrame]:
    name, level = factor.column, cells.schema[factor.column]
    pairs = pl.DataFrame(pairs_of(cells[name], factor.control), dict.fromkeys("ab", level), orient="row")
    shown = pl.lit(None, level) if factor.averaged else pl.col("a")
    for side, own in ((1, "a"), (-1, "b")):
        links = cells.join(pairs.with_columns(pl.col(own).alias(name)), on=name).with_columns(shown.alias(name))
        names = pl.lit(name).alias("contrast"), pl.col("a", "b").cast(pl.String)
        yield links.select(*CELL, "judge", "cell", *names, side=pl.lit(side))


def _terms(questions: Questions, links: pl.DataFrame, usable: Array, planned: Array, sides: int) -> _Terms:
    """Of each pair, the items that all its `sides` have. Items weigh alike, and so do the cells of one side."""
    asked = pl.DataFrame(
        {"cell": questions["cell"], "question": questions["question"], "item": questions["item_number"]}
    )
    pair, item, side = _LEVELS["cell"], pl.col("item"), pl.col("side")
    terms = (
        links.sort("cell", *_NAMES)
        .with_columns(pair=pl.struct(pair).rank("dense"))
        .join(asked[usable], on="cell", maintain_order="left_right")
        .filter(side.n_unique().over("pair", item) == sides)
        .with_columns(weight=side / pl.len().over("pair", item, side) / item.n_unique().over("pair"))
    )
    _, pairs = pool(terms.unique(["pair", "cell"], maintain_order=True), pair)
    number, question, weight = (terms[column].to_numpy() for column in ("pair", "question", "weight"))
    by_pair = Groups(number)
    completeness = by_pair.distinct(terms["item"].to_numpy()) / planned[question[by_pair.first]]
    return _Terms(pairs=pairs, completeness=completeness, pair=by_pair.index, question=question, weight=weight)


def _estimate(questions: Questions, terms: _Terms, values: dict[str, Estimate]) -> Iterator[pl.DataFrame]:
    """For each level and metric, the mean of each row's pairs. A pair that lacks items counts for that much less."""
    for level, columns in _LEVELS.items():
        pooled, table = pool(terms.pairs, columns)
        row = pooled.index[terms.pair]
        rows, items = Groups(row), Groups(row, questions["item_number"][terms.question])
        weight = terms.weight * terms.completeness[terms.pair] / pooled.sum(terms.completeness)[row]
        item_weight = items.sum(np.maximum(weight, 0))
        for name, estimate in values.items():
            weighted = estimate[terms.question] * weight
            difference = weighted.sum(rows, questions.samples(terms.question))
            yield table.with_columns(
                **difference.columns("difference"),
                **over_items(difference, items.sum(weighted.value), item_weight, row[items.first]),
                level=pl.lit(level),
                metric=pl.lit(name),
                p=difference.p_value(),
                n_cells=pooled.size,
            )


def over_items(difference: Estimate, part: Array, weight: Array, row: Array) -> dict[str, Array]:
    """The paired t test, from each item's part of a row's difference and its weight there.

    Often a few items carry a difference, and a short questionnaire may hold none of them. So the interval also
    allows for the largest share of items, differing as much as they can, that `n` draws could all have missed.
    """
    rows = Groups(row)
    n = rows.size
    error = np.sqrt(ratio(n * rows.sum((part - weight * difference.value[row]) ** 2), n - 1))
    error[error <= TOLERANCE] = np.nan
    margin = t_quantile(n - 1) * error
    missed, value = 1 - ALPHA ** (1 / n), difference.value
    room_below, room_above = value - difference.floor, difference.ceiling - value
    low, high = value - np.maximum(margin, missed * room_below), value + np.maximum(margin, missed * room_above)
    low, high = widen(low, high, difference)
    p_missed = (1 - np.nan_to_num(ratio(np.abs(value), np.where(value > 0, room_below, room_above)))) ** n
    p = np.max([t_test(value / error, n - 1), p_missed, np.nan_to_num(difference.p_value())], axis=0)
    return {"difference_items_low": low, "difference_items_high": high, "p_items": p, "n_items": n}
