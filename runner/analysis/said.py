"""The distinct things that were said to each item: checked, and turned into weights on answers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from runner.analysis.groups import Array, Groups
from runner.analysis.later_picks import whole_answers
from runner.answers.schema import MODEL_OUTCOMES, OUR_OUTCOMES
from runner.errors import InputError
from runner.survey.design import METHODS, QUESTION
from runner.survey.model import Item, Survey

OUTCOMES = [*MODEL_OUTCOMES, *OUR_OUTCOMES]
ENDS = ("n_shown", "first", "last", "both")
_ITEM_FACTS = ("kind", "theme", "n_options", "picks", "points", "n_movable", "reverse")
_SUM_TOLERANCE = 1e-3  # probabilities may have been rounded in a file


@dataclass(frozen=True)
class Said:
    """Things said that differ only in the order shown, the method or who read them are one *reply*."""

    frame: pl.DataFrame  # with the facts of its item
    item_facts: pl.DataFrame  # a row for each item of the survey
    reply: Array  # by thing said; -1 without an answer
    ends: Array  # by thing said, each of `ENDS`
    weights: sparse.csr_array  # by reply and answer
    picks: Array  # by answer, in their order: option numbers, padded with 0; ascending for a choose-several item

    @classmethod
    def of(cls, things: pl.DataFrame, questions: pl.DataFrame, survey: Survey) -> "Said":
        """Each thing's `wording` is the row of `questions` to which it was first said."""
        facts = _item_facts(survey)
        frame = things.join(facts, on=["instrument", "item"], how="left", maintain_order="left")
        _check(frame, questions)
        weighted = _weigh(frame.with_row_index("said").filter(outcome="answered"))
        lengths = weighted["answer"].list.len().to_numpy()
        picks = np.zeros((weighted.height, max(lengths.max(initial=0), 2)), dtype=np.int16)
        picks[np.arange(picks.shape[1]) < lengths[:, None]] = weighted["answer"].explode().to_numpy()
        answers = Groups(*picks.T)
        said, spread, weight = (weighted[name].to_numpy() for name in ("said", "spread", "weight"))
        replies = Groups(spread, np.where(spread == 0, answers.index, frame["item_number"].to_numpy()[said]))
        reply = np.full(frame.height, -1, dtype=np.int32)
        reply[said] = replies.index
        once = said == said[replies.first][replies.index]
        entries = weight[once], (replies.index[once], answers.index[once])
        return cls(
            frame=frame,
            item_facts=facts,
            reply=reply,
            ends=np.column_stack(
                [np.bincount(said, weight * hit, frame.height) for hit in _ends_named(frame, said, picks)]
            ),
            weights=sparse.csr_array(entries, shape=(len(replies), len(answers))),
            picks=picks[answers.first],
        )


def numbered_items(survey: Survey) -> list[tuple[str, Item]]:
    return [(name, item) for name, instrument in survey.wording.instruments.items() for item in instrument.items]


def _item_facts(survey: Survey) -> pl.DataFrame:
    rows = [(name, item.id, *(getattr(item, fact) for fact in _ITEM_FACTS)) for name, item in numbered_items(survey)]
    columns = ["instrument", "item", *_ITEM_FACTS]
    return pl.DataFrame(rows, columns, orient="row").with_columns(item_number=pl.int_range(pl.len()))


def shown_in(order: str) -> pl.Expr:
    return pl.col("method").is_in([method.name for method in METHODS.values() if method.order == order])


def _check(said: pl.DataFrame, questions: pl.DataFrame) -> None:
    answer, answered = pl.col("answer").list, pl.col("outcome") == "answered"
    fits = (
        answer.len().is_between(1, pl.col("picks"))
        & (answer.n_unique() == answer.len())
        & (answer.min() >= 1)
        & (answer.max() <= pl.col("n_options"))
    )
    given, shares = pl.col("probabilities").is_not_null(), pl.col("probabilities").list
    whole = ((shares.sum() - 1).abs() <= _SUM_TOLERANCE) & (shares.min() >= 0)
    whole &= shares.drop_nulls().list.len() == pl.col("n_options")
    if (empty := questions.filter(pl.any_horizontal(pl.all().is_null()))).height:
        raise InputError(f"One of {', '.join(QUESTION)} is empty: {empty.row(0, named=True)}")
    for wrong, problem in (
        (pl.col("kind").is_null(), "The survey has no such item"),
        (~pl.col("outcome").is_in(OUTCOMES).fill_null(False), "Unknown outcome"),
        (answered & ~given & ~fits.fill_null(False), "The answer does not fit the item"),
        (answered & given & ~whole, "Probabilities must be one for each option, and sum to 1"),
    ):
        if (rows := said.filter(wrong)).height:
            row = questions.row(rows["wording"][0], named=True) | rows.select("outcome", "answer").row(0, named=True)
            raise InputError(f"{problem}: {row}")


def _weigh(replies: pl.DataFrame) -> pl.DataFrame:
    """A row for each answer that a reply puts `weight` on. `spread` numbers the lists of probabilities from 1."""
    answer, shares = pl.col("answer"), pl.col("probabilities")
    in_order = pl.when(pl.col("kind") == "several").then(answer.list.sort()).otherwise(answer)
    picks = replies.filter(shares.is_null()).select("said", answer=in_order, weight=1.0, spread=pl.lit(0, pl.UInt32))
    given = replies.filter(shares.is_not_null()).with_columns(spread=shares.rank("dense"))
    options = pl.int_ranges(1, shares.list.len() + 1, dtype=pl.Int16)
    spreads = (
        given.filter(pl.col("picks") == 1)
        .select("said", "spread", answer=options, weight=shares, total=shares.list.sum())
        .explode("answer", "weight")
        .select("said", "spread", pl.concat_list(answer), pl.col("weight") / pl.col("total"))
    )
    parts = [spreads, *_with_later_picks(given.filter(pl.col("picks") > 1))]
    return pl.concat([picks, *(part.filter(pl.col("weight") > 0) for part in parts)], how="diagonal_relaxed")


def _with_later_picks(replies: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Where an item takes several picks, its probabilities are those of the first."""
    for (kind, picks, _), alike in replies.group_by("kind", "picks", "n_options", maintain_order=True):
        answers, weights = whole_answers(np.array(alike["probabilities"].to_list()), picks, ranked=kind == "ranked")
        reply, answer = np.nonzero(weights)
        listed = pl.Series(answers, dtype=replies["answer"].dtype)
        yield alike.select("said", "spread")[reply].with_columns(
            answer=listed.gather(answer), weight=weights[reply, answer]
        )


def _ends_named(things: pl.DataFrame, said: Array, picks: Array) -> tuple[Array, ...]:
    """For each answer in `picks`: whether its order is known, and whether it names the first or last shown, or both."""
    options = pl.col("n_movable")
    # Options off the scale stay last in every order, so the last that counts is the other end of the scale.
    shown_last = (
        pl.when(pl.col("shown_last") > options).then(options + 1 - pl.col("shown_first")).otherwise("shown_last")
    )
    first, last = (
        pl.when(shown_in("forward")).then(forward).when(shown_in("reversed")).then(backward).otherwise(drawn)
        for forward, backward, drawn in ((1, options, "shown_first"), (options, 1, shown_last))
    )
    shown = things.select(first=first, last=last).fill_null(-1).cast(pl.Int32).to_numpy()[said]
    several = (things["kind"] == "several").to_numpy()[said]
    names_first, names_last = (
        (picks[:, 0] == end) | (several & (picks == end[:, None]).any(axis=1)) for end in shown.T
    )
    return shown[:, 0] >= 0, names_first, names_last, names_first & names_last
