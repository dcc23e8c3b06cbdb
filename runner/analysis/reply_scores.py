"""The soft score of single replies, for the few statistics that need to know which repetition each came in."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from runner.analysis.coded import Answers
from runner.analysis.groups import TOLERANCE, Array, ratio
from runner.analysis.questions import Questions, collapse
from runner.analysis.scoring import keyed_items
from runner.answers.schema import MODEL_OUTCOMES
from runner.survey.design import CELL
from runner.survey.model import Survey

NO_SPREAD = TOLERANCE**2  # replies that all score alike differ from their mean by float noise


@dataclass(frozen=True)
class CellScores:
    cell: tuple[str, ...]  # its levels, in the order of `CELL`
    items: list[str]  # those with a human key
    scores: Array  # by item, repetition and wording; NaN where no reply enters a score
    of_people: bool  # whether each repetition is a person drawn from a population


def cell_scores(answers: Answers, survey: Survey) -> Iterator[CellScores]:
    """Of each cell that has an item with a human key."""
    questions = collapse(answers, survey)
    coded, soft = questions.answers, _SoftScores(questions)
    repetitions, paraphrases = coded.people["repetition"].to_numpy(), coded.wordings["paraphrase"].fill_null(0)
    cells = questions.rows_by_cell(range(questions.cells.height))
    for levels, (rows, wording) in zip(questions.cells.select(CELL).iter_rows(), cells, strict=True):
        question = questions.of_wording[wording]
        if not (keyed := soft.keyed[question]).any():
            continue
        asked, item = np.unique(question[keyed], return_inverse=True)
        paraphrase = np.unique(paraphrases.gather(wording[keyed]).to_numpy(), return_inverse=True)[1]
        where = item, repetitions[coded.person_of_row[rows][keyed]], paraphrase
        scores = np.full([numbers.max() + 1 for numbers in where], np.nan)
        scores[where] = soft.of(question[keyed], coded.said_of_row[rows][keyed])
        items = questions.frame["item"].gather(asked).to_list()
        yield CellScores(levels, items, scores, bool(coded.drawn[rows][keyed].any()))


class _SoftScores:
    """The tables' own scores, for single replies."""

    def __init__(self, questions: Questions) -> None:
        tallies, self._said = questions.tallies, questions.answers.said
        by_tally, self.keyed = np.zeros(len(tallies.count)), np.zeros(questions.frame.height, dtype=bool)
        for instrument in questions.survey.wording.instruments:
            for each in keyed_items(questions, instrument):
                by_tally[each.tallies], self.keyed[each.asked] = each.own["soft"], each.country >= 0
        self._by_reply, self._n_replies = tallies.weights @ by_tally, self._said.weights.shape[0]
        self._replies = tallies.reply_question * self._n_replies + tallies.reply  # ascending
        self._unanswered = np.where(self._said.frame["outcome"].is_in(MODEL_OUTCOMES).to_numpy(), 0.0, np.nan)

    def of(self, question: Array, said: Array) -> Array:
        """For questions with a key. NaN where a reply enters no score."""
        scores, reply = self._unanswered[said], self._said.reply[said]
        answered = reply >= 0
        wanted = question[answered] * self._n_replies + reply[answered]
        scores[answered] = self._by_reply[np.searchsorted(self._replies, wanted)]
        return np.asarray(scores)


@dataclass(frozen=True)
class Leanings:
    """How far replies move their cell's score from where the items' means would leave it."""

    by_person: Array
    apart: float  # the sum of the squares for single replies

    @property
    def design_effect(self) -> float:
        """How many times the variance of a cell's score is that of independent replies, and at least 1.

        In a population a repetition is one person, whose replies to all items may lean the same way.
        """
        return max(1.0, float((self.by_person**2).sum() / self.apart)) if self.apart > NO_SPREAD else 1.0

    @classmethod
    def of(cls, scores: Array, item: Array, person: Array, n_people: int) -> "Leanings":
        """From the replies that enter a score."""
        n = np.bincount(item)
        parts = (scores - ratio(np.bincount(item, scores), n)[item]) / n[item]
        return cls(np.bincount(person, parts, n_people), float((parts**2).sum()))


def leanings(questions: Questions) -> dict[int, Leanings]:
    """By the number of each cell that a population answered. A person has one place in all cells of the same people."""
    if not (cells := questions.drawn_cells):
        return {}
    coded, soft, found = questions.answers, _SoftScores(questions), {}
    places = coded.people["place"].to_numpy()
    for cell, (rows, wording) in zip(cells, questions.rows_by_cell(cells), strict=True):
        question = questions.of_wording[wording]
        kept = soft.keyed[question] & coded.drawn[rows]
        scores, person = soft.of(question[kept], coded.said_of_row[rows][kept]), coded.person_of_row[rows][kept]
        known = ~np.isnan(scores)
        item = (question - question[0])[kept][known]
        found[cell] = Leanings.of(scores[known], item, places[person[known]], int(places.max()) + 1)
    return found


def design_effect(scores: Array) -> float:
    """Of one cell's `scores`."""
    item, person, _ = where = np.nonzero(~np.isnan(scores))
    return Leanings.of(scores[where], item, person, scores.shape[1]).design_effect
