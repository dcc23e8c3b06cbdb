"""Answers collapsed to counts. Only what follows a person through the items looks at single rows after this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from runner.analysis.coded import Answers, CodedAnswers, code_answers
from runner.analysis.concord import AnswerCounts
from runner.analysis.estimates import Estimate
from runner.analysis.groups import Array, Groups, ratio, stable_order
from runner.analysis.said import ENDS, OUTCOMES, numbered_items
from runner.answers.schema import MODEL_OUTCOMES
from runner.survey.design import CELL, NO_PERSONA, OPEN_METHODS, QUESTION, without
from runner.survey.model import Item, Survey

ENGLISH = "en"
NATIVE = "native"


@dataclass(frozen=True)
class Tallies:
    """Each distinct answer to each question, in the order of the questions, and the weights that replies put on them.

    A pick is weight 1 on one answer. A reply that gives probabilities spreads its weight over several.
    """

    question: Array
    picks: Array  # option numbers, padded with 0; ascending for a choose-several item
    answer: Array  # numbers the distinct rows of `picks`, in their order
    count: Array  # the weight that all replies together put on it
    weights: sparse.csr_array  # a row for each distinct reply, a column for each tally
    reply: Array  # each distinct reply's number in `Said`
    reply_question: Array
    reply_count: Array  # how often each distinct reply was given

    @property
    def counts(self) -> AnswerCounts:
        with_itself = (self.weights**2).T @ self.reply_count
        return AnswerCounts(unit=self.question, answer=self.answer, count=self.count, with_itself=with_itself)


@dataclass(frozen=True)
class Questions:
    """`frame` has a row for each item of each cell, sorted; a question's number is its row."""

    answers: CodedAnswers
    of_wording: Array  # the question that each of the answers' wordings belongs to
    frame: pl.DataFrame
    tallies: Tallies

    @property
    def survey(self) -> Survey:
        return self.answers.survey

    def __getitem__(self, column: str) -> Array:
        return self.frame[column].to_numpy()

    @cached_property
    def cells(self) -> pl.DataFrame:
        """A row for each cell, with `tongue`: `en`, `native`, or the code of any other language."""
        natives = {code: country.native for code, country in self.survey.countries.items()}
        language, native = pl.col("language"), pl.col("country").replace_strict(natives, default=None)
        return (
            self.frame.filter(pl.col("cell").is_first_distinct())
            .select(*CELL, "judge", "cell", native=native.cast(pl.String))
            .with_columns(
                tongue=pl.when(language != ENGLISH, language == pl.col("native"))
                .then(pl.lit(NATIVE))
                .otherwise(language)
            )
        )

    def samples(self, questions: Array) -> Array | None:
        """For `Estimate.sum`: None where no two questions of the study are one sample."""
        return self["sample"][questions] if (self["sample"] != self["question"]).any() else None

    def one_per_sample(self, questions: Array, within: Array) -> Array:
        """A mask that keeps, of questions with the same `within` that are one sample, the one with most answers."""
        fullest = np.argsort(-self["n_answers"][questions], kind="stable")
        keep = np.zeros(len(questions), dtype=bool)
        keep[fullest[Groups(within[fullest], self["sample"][questions][fullest]).first]] = True
        return keep

    def by_item(self, instrument: str) -> Iterator[tuple[Item, Array, Array]]:
        """Each of an instrument's items that was asked, with the numbers of its questions and of their tallies."""
        return (each for name, each in self._asked if name == instrument)

    @cached_property
    def _asked(self) -> list[tuple[str, tuple[Item, Array, Array]]]:
        items, numbers = numbered_items(self.survey), self["item_number"]
        asked, tallies = (_split(each, len(items)) for each in (numbers, numbers[self.tallies.question]))
        return [(name, (item, asked[at], tallies[at])) for at, (name, item) in enumerate(items) if len(asked[at])]

    def country_among(self, questions: Array, codes: Iterable[str]) -> Array:
        """The position of each one's country among `codes`, or -1."""
        places, (countries, of_question) = {code: at for at, code in enumerate(codes)}, self._countries
        found: Array = np.array([places.get(code, -1) for code in countries])[of_question[questions]]
        return found

    @cached_property
    def _countries(self) -> tuple[list[str], Array]:
        countries = Groups.of(self.cells, ["country"])
        return self.cells["country"].gather(countries.first).to_list(), countries.index[self["cell"]]

    def rows_by_cell(self, cells: Iterable[int]) -> Iterator[tuple[slice, Array]]:
        """For each of these cells, its rows of the answers and their wordings."""
        starts = np.searchsorted(self["cell"][self.of_wording], np.arange(self.cells.height + 1))
        return (self.answers.wording_of_rows(starts[cell], starts[cell + 1]) for cell in cells)

    @cached_property
    def drawn_cells(self) -> list[int]:
        """Those that people drawn from a population answered."""
        drawn = np.logical_or.reduceat(self.answers.drawn, self.answers.starts[:-1])
        cells: list[int] = np.unique(self["cell"][self.of_wording[drawn]]).tolist()
        return cells

    def total(self, values: Array) -> Array:
        """For each question, the sum of a value of each of its tallies."""
        return np.bincount(self.tallies.question, values, minlength=self.frame.height).astype(float)

    def mean(self, values: Array, floor: Array | float, ceiling: Array | float, n: Array | None = None) -> Estimate:
        """For each question, the mean of a value of its tallies. Where `n` counts more replies, those are worth 0."""
        tallies = self.tallies
        expected = tallies.weights @ values  # of each reply, so that the variance is that between replies
        summed = expected * tallies.reply_count
        total, squares = (
            np.bincount(tallies.reply_question, x, self.frame.height) for x in (summed, summed * expected)
        )
        return Estimate.of_mean(total, squares, self["n_answers"] if n is None else n, floor, ceiling)

    @cached_property
    def option_means(self) -> Estimate:
        """The mean option number of each ordinal question; from the other end, if it is reverse-scored."""
        option, of_tally = self.tallies.picks[:, 0].astype(float), self.tallies.question
        values = np.where(self["reverse"][of_tally], self["points"][of_tally] + 1 - option, option)
        return self.on_scale.mean(values, 1.0, self["points"]) * np.where(self.of_kind("ordinal"), 1.0, np.nan)

    @cached_property
    def scale_means(self) -> Estimate:
        """The same, from 0 for the lowest point to 100 for the highest."""
        return self.option_means.shifted(-1.0) * ratio(100.0, self["points"] - 1)

    @cached_property
    def on_scale(self) -> "Questions":
        """Without answers such as "Don't know". A reply that spreads its weight keeps the rest, in proportion."""
        tallies = self.tallies
        is_point = tallies.picks[:, 0] <= self["points"][tallies.question]
        if is_point.all():
            return self
        kept = tallies.weights @ is_point
        weights = sparse.csr_array(tallies.weights * is_point * (1 / np.where(kept > 0, kept, 1))[:, None])
        replies = tallies.reply_count * (kept > 0)
        n = np.bincount(tallies.reply_question, replies, self.frame.height).astype(np.int64)
        tallies = replace(tallies, weights=weights, reply_count=replies, count=weights.T @ replies)
        return replace(self, frame=self.frame.with_columns(n_answers=n), tallies=tallies)

    def of_kind(self, kind: str) -> Array:
        return (self.frame["kind"] == kind).to_numpy()


def _split(numbers: Array, n: int) -> list[Array]:
    """For each number below `n`, where it stands."""
    return np.split(stable_order(numbers), np.cumsum(np.bincount(numbers, minlength=n))[:-1])


def collapse(answers: Answers, survey: Survey, apart: Sequence[str] = ()) -> Questions:
    """`apart` names pooled factors whose levels are to be questions of their own."""
    coded, key = code_answers(answers, survey), (*QUESTION, *apart)
    wordings = coded.count(**{name: pl.col("outcome") == name for name in OUTCOMES}, cut=pl.col("cut"))
    question_of = wordings.select(pl.struct(key).rle_id()).to_series().to_numpy().astype(np.int64)
    questions = Groups(question_of)
    totals = {name: questions.sum(wordings[name].to_numpy()) for name in (*OUTCOMES, "cut")}
    totals |= dict(zip(ENDS, questions.sum(coded.counts @ coded.said.ends).T, strict=True))
    frame = (
        wordings.select(key)[questions.first]
        .join(coded.said.item_facts, on=["instrument", "item"], how="left", maintain_order="left")
        .with_columns(**totals, question=np.arange(len(questions)))
    )
    frame = frame.with_columns(
        judge=pl.when(pl.col("method").is_in(OPEN_METHODS)).then(pl.lit(coded.judge, pl.String)),
        cell=pl.struct(CELL).rle_id().cast(pl.Int64),
        sample=_samples(coded, key, question_of),
        n_replies=pl.sum_horizontal(MODEL_OUTCOMES),
        n_answers=pl.col("answered"),
    )
    return Questions(coded, question_of, frame, _tally(coded, question_of))


def _samples(coded: CodedAnswers, key: tuple[str, ...], question_of: Array) -> Array:
    """For each question, the lowest-numbered one that it shares a reply with, directly or through others."""
    # The control is never told a country, so without ids its rows are taken to be copies across countries.
    control = coded.wordings.with_columns(question=question_of).filter("unnamed", persona=NO_PERSONA)
    copies = control.select("question", lowest=pl.col("question").min().over(without(key, "country")))
    one, other = np.hstack([question_of[coded.same_job], copies.to_numpy().T])
    sample = np.arange(question_of.max(initial=-1) + 1)
    while (sample[one] != sample[other]).any():
        np.minimum.at(sample, one, sample[other])
        np.minimum.at(sample, other, sample[one])
    return sample


def _tally(coded: CodedAnswers, question_of: Array) -> Tallies:
    said, n = coded.said, int(question_of.max(initial=-1)) + 1
    answered, wordings = np.flatnonzero(said.reply >= 0), np.arange(len(question_of))
    as_replies = _ones(answered, said.reply[answered], (len(said.reply), said.weights.shape[0]))
    replies = sparse.csr_array(_ones(question_of, wordings, (n, len(wordings))) @ (coded.counts @ as_replies))
    replies.sort_indices()
    reply_question, entries = np.repeat(np.arange(n), np.diff(replies.indptr)), said.weights[replies.indices]
    question = np.repeat(reply_question, np.diff(entries.indptr))
    tallies = Groups(question, entries.indices)
    weights = sparse.csr_array((entries.data, tallies.index, entries.indptr), shape=(replies.nnz, len(tallies)))
    answer = entries.indices[tallies.first].astype(np.int64)
    return Tallies(
        question=question[tallies.first],
        picks=said.picks[answer],
        answer=answer,
        count=weights.T @ replies.data,
        weights=weights,
        reply=replies.indices,
        reply_question=reply_question,
        reply_count=replies.data.astype(np.int64),
    )


def _ones(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
