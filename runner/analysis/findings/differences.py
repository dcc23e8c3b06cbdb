"""Differences between two sides, question by question, and their means as claims."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from runner.analysis.coded import PEOPLE
from runner.analysis.estimates import Estimate, few_people
from runner.analysis.findings.claims import Side, Size, StudyClaim
from runner.analysis.findings.grounds import Grounds
from runner.analysis.groups import Array, Groups, ratio
from runner.analysis.pairs import Pairs
from runner.survey.design import CELL, EXACT_METHODS, without


@dataclass(frozen=True, kw_only=True)
class Values:
    """One measure, for each question or for one side of each difference."""

    total: Estimate
    answered: Estimate | None  # among answered replies, where that is another figure
    sample: Array
    replies: Array
    cut: Array  # percent of replies lost to the token limit
    people: Array  # how many its variance was estimated from, where it is widened for that; otherwise infinite

    @classmethod
    def of(cls, grounds: Grounds, total: Estimate, answered: Estimate | None, between: str = "") -> "Values":
        """`between` is the factor in which the sides will differ."""
        values = cls(
            total=total.exact(grounds.exact),
            answered=None if answered is None or grounds.all_answered else answered.exact(grounds.exact),
            sample=grounds.questions["sample"],
            replies=grounds.questions["n_replies"],
            cut=grounds.cut_share,
            people=np.full(len(total.value), np.inf),
        )
        return values.of_other_people(grounds) if between in PEOPLE else values

    def __getitem__(self, rows: Array) -> "Values":
        return Values(
            total=self.total[rows],
            answered=None if self.answered is None else self.answered[rows],
            sample=self.sample[rows],
            replies=self.replies[rows],
            cut=self.cut[rows],
            people=self.people[rows],
        )

    def of_other_people(self, grounds: Grounds, asked: Array | slice = slice(None)) -> "Values":
        """As unsure as they are where the other side's people are not the same."""
        times = grounds.same_people[asked]
        answered = None if self.answered is None else self.answered.less_sure(times)
        return replace(self, total=self.total.less_sure(times), answered=answered, people=grounds.n_people[asked])

    def fixed_at(self, value: Array) -> "Values":
        """A side that is known exactly."""
        exact = self.total.only(np.zeros(len(value), dtype=bool)).shifted(value)
        return replace(self, total=exact, answered=None if self.answered is None else exact)

    def of_the_rest(self, groups: Groups) -> "Values":
        """For each row, the mean of the other rows of its group."""
        answered = None if self.answered is None else self.answered.mean_of_others(groups)
        cut, known = np.nan_to_num(self.cut), ~np.isnan(self.cut)
        cuts, rows, replies = (groups.sum(each)[groups.index] - each for each in (cut, known * 1, self.replies))
        total = self.total.mean_of_others(groups)
        return replace(self, total=total, answered=answered, replies=replies, cut=ratio(cuts, rows))


@dataclass(frozen=True)
class Differences:
    """`frame` has a row for each: the question on side `one`, and the names `a` and `b` of the claim that it is for."""

    frame: pl.DataFrame
    one: Values
    other: Values

    @classmethod
    def between(cls, rows: pl.DataFrame, values: Values, column: str, pairs: Pairs) -> "Differences":
        """Each question with the first level of a pair in `column`, less the same question with the second."""
        key = [*without(CELL, "language" if column == "tongue" else column), "item_number"]
        levels = pl.DataFrame(pairs, dict.fromkeys("ab", rows.schema[column]), orient="row")
        others = rows.select(*key, b=column, other="question", other_judge="judge")
        frame = (
            rows.select(*CELL, "item_number", "question", "judge", a=column)
            .join(levels, on="a", maintain_order="left_right")
            .join(others, on=[*key, "b"], maintain_order="left_right")
            .with_columns(pl.col("a", "b").cast(pl.String), judge=pl.coalesce("judge", "other_judge"))
        )
        return cls(frame, values[frame["question"].to_numpy()], values[frame["other"].to_numpy()])

    def named(self, a: str, b: str) -> "Differences":
        """All for one claim."""
        return replace(self, frame=self.frame.with_columns(a=pl.lit(a), b=pl.lit(b)))

    def __getitem__(self, rows: Array) -> "Differences":
        return Differences(self.frame[rows], self.one[rows], self.other[rows])

    def claims(
        self, words: Callable[[str], str], scope: Sequence[str], parts: Sequence[str | None], over_items: bool = False
    ) -> list[StudyClaim]:
        """For each pair of names, a claim for each level of each of `parts`; None stands for the whole study.

        Every question that both sides have weighs alike, so a cell that has barely begun barely counts.
        """
        begun = self[np.flatnonzero(self.one.replies + self.other.replies > 0)]
        useful = [part for part in parts if part is None or begun.frame[part].n_unique() > 1]
        return [
            claim for part in useful if begun.frame.height for claim in begun._claims(words, scope, part, over_items)
        ]

    def _claims(
        self, words: Callable[[str], str], scope: Sequence[str], part: str | None, over_items: bool
    ) -> Iterator[StudyClaim]:
        key = ["a", "b", *([part] if part else [])]
        groups = Groups.of(self.frame, key)
        shared = pl.col("replies") > 0
        facts = (
            self.frame.with_columns(
                group=groups.index,
                replies=np.minimum(self.one.replies, self.other.replies),
                sampled=~pl.col("method").is_in(EXACT_METHODS) | (pl.col("method").n_unique() == 1),
                cut_gap=self.one.cut - self.other.cut,
            )
            .group_by("group", *key)
            .agg(
                *(pl.col(column).filter(shared).unique().sort().alias(f"{column}_levels") for column in scope),
                judge=pl.col("judge").max(),
                n_questions=shared.sum(),
                replies=pl.col("replies").filter(shared, "sampled").median().fill_null(1),
                shared=100 * shared.mean(),
                cut_gap=pl.col("cut_gap").fill_nan(None).mean().fill_null(0),
            )
            .sort("group")
        )
        totals = self._sizes(self.one.total, self.other.total, groups, over_items)
        answered: Sequence[Size | None] = [None] * len(groups)
        if self.one.answered is not None and self.other.answered is not None:
            answered = self._sizes(self.one.answered, self.other.answered, groups, over_items)
        for row, size, among_answered in zip(facts.iter_rows(named=True), totals, answered, strict=True):
            yield StudyClaim(
                a=Side(name=row["a"], words=words(row["a"])),
                b=Side(name=row["b"], words=words(row["b"])),
                part=(part, row[part]) if part else None,
                size=size,
                answered=among_answered,
                scope={column: row[f"{column}_levels"] for column in scope},
                **{name: row[name] for name in ("judge", "n_questions", "replies", "shared", "cut_gap")},
            )

    def _sizes(self, one: Estimate, other: Estimate, groups: Groups, over_items: bool) -> list[Size]:
        gap = one.value - other.value
        known = ~np.isnan(gap)
        n = groups.sum(known)
        sides = (one.only(known), self.one), (other.only(known), self.other)
        ours, theirs = (estimate.sum(groups, side.sample) for estimate, side in sides)
        seeds = ours * ratio(1.0, n) + theirs * ratio(-1.0, n)
        people, widened = groups.min(np.minimum(self.one.people, self.other.people)), np.ones(len(groups))
        if np.isfinite(people).any():
            plain = [each.less_sure(1 / few_people(side.people)).sum(groups, side.sample) for each, side in sides]
            widened = np.fmax(ratio(ours.variance + theirs.variance, plain[0].variance + plain[1].variance), 1)
            widened[np.isinf(people)] = 1
        items = Groups(groups.index, self.frame["item_number"].to_numpy())
        claims = Groups(groups.index[items.first])
        n_items = claims.sum(items.any(known))
        # Each item's departure from the mean, as a part of the mean: the paired t test, with items of unequal weight.
        parts = items.sum(np.where(known, gap - seeds.value[groups.index], 0) / np.maximum(n, 1)[groups.index])
        error = np.sqrt(ratio(n_items * claims.sum(parts**2), n_items - 1.0))
        # A few items can differ alike by luck, so allow for one more that does not differ at all.
        error = np.maximum.reduce([error, np.sqrt(seeds.variance), ratio(np.abs(seeds.value), n_items)])
        return [
            Size(
                seeds=seeds[np.array(at)],
                n_items=int(n_items[at]),
                item_error=float(error[at]) if over_items else None,
                people=people[at],
                widened=widened[at],
            )
            for at in range(len(groups))
        ]
