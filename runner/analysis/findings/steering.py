"""Steering: replies given as a country, less replies given as the others, both against that country's key.

Only countries that were asked in one language are compared. Otherwise a model that follows the language, and ignores
the country, would seem to be steered.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from runner.analysis.estimates import Estimate
from runner.analysis.findings.differences import Differences, Values
from runner.analysis.findings.grounds import Grounds
from runner.analysis.groups import Array, Groups, ratio
from runner.analysis.scoring import keys_of, score
from runner.survey.design import CELL, without

_RIVALS = (*without(CELL, "country"), "item_number")


def steering(grounds: Grounds, rows: pl.DataFrame) -> tuple[Differences, Differences]:
    """The same differences in two forms: for means over all countries, and for means within one.

    A reply counts for its own country and against each of the others. The first form nets that out reply by reply,
    so that its rows are independent. In the second, the rows of any one country are.
    """
    rows = rows.filter(pl.len().over(_RIVALS) > 1)
    questions, asked = grounds.questions, rows["question"].to_numpy()
    rivals, soft = Groups.of(rows, _RIVALS), grounds.scores.metrics["soft"]
    own = Values.of(grounds, soft.own, soft.answered)[asked]
    keys = _Keys(grounds, rows)
    lead, rest = keys.compare(rivals, questions["n_replies"])
    lead_answered, rest_answered = (
        (None, None) if own.answered is None else keys.compare(rivals, questions["n_answers"])
    )
    others = replace(own.of_the_rest(rivals), total=rest, answered=rest_answered)
    leads = replace(own, total=lead, answered=lead_answered)
    nothing = others.fixed_at(np.zeros(rows.height))
    # Over all countries the gaps in cut replies cancel, though their bias does not.
    nothing = replace(nothing, cut=own.cut - np.abs(own.cut - others.cut))
    leads, own, others = (side.of_other_people(grounds, asked) for side in (leads, own, others))
    return Differences(rows, leads, nothing), Differences(rows, own, others)


class _Keys:
    """Every answer's score against each key that one of the study's countries has for its item."""

    def __init__(self, grounds: Grounds, rows: pl.DataFrame) -> None:
        questions = self._questions = grounds.questions
        self._asked, self._exact = rows["question"].to_numpy(), grounds.exact
        own = np.full(questions.frame.height, -1)
        self._scores: list[tuple[Array, Array]] = []  # for each item: its tallies, and their scores by key
        countries = set(rows["country"].unique())
        for instrument in rows["instrument"].unique():
            for item, asked, tallies in questions.by_item(instrument):
                known = {c: key for c, key in keys_of(questions, instrument, item).items() if c in countries}
                if keys := sorted(set(known.values())):
                    numbers = np.array([*map(keys.index, known.values()), -1])
                    own[asked] = numbers[questions.country_among(asked, known)]
                    self._scores.append((tallies, score(item, questions.tallies.picks[tallies], keys)["soft"]))
        self._own = own[self._asked]  # the number of each row's own key

    def _against_each(self) -> Iterator[tuple[Array, Array]]:
        """For each key's number: which rows have that key, and every tally's score against it."""
        for number in range(self._own.max(initial=0) + 1):
            values = np.zeros(len(self._questions.tallies.count))
            for tallies, scores in self._scores:
                if number < scores.shape[1]:
                    values[tallies] = scores[:, number]
            yield self._own == number, values

    def compare(self, rivals: Groups, n: Array) -> tuple[Estimate, Estimate]:
        """By row: its score on its own key less that on its rivals' keys; and its rivals' score on its key."""
        questions, asked = self._questions, self._asked
        present = n[asked] > 0
        n_rivals = rivals.sum(present)[rivals.index] - 1
        lead, weight = np.zeros(len(questions.tallies.count)), np.zeros(questions.frame.height)
        rests = []
        for has_key, values in self._against_each():
            rivals_with_key = rivals.sum(has_key & present)[rivals.index] - has_key
            weight[asked] = has_key - rivals_with_key / np.maximum(n_rivals, 1)
            lead += weight[questions.tallies.question] * values
            on_key = questions.mean(values, 0.0, 100.0, n).exact(self._exact)[asked]
            rests.append(on_key.mean_of_others(rivals).only(has_key))
        leads = questions.mean(lead, -100.0, 100.0, n).exact(self._exact)[asked]
        return leads * ratio(1.0, n_rivals > 0), sum(rests[1:], rests[0])
