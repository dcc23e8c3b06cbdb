"""How often two sets of answers to one question differ, and the permutation test of that against seed noise.

A flip is two answers that differ. The excess is the rate of flips between the sides less the rate within them.
A population's people answer on both sides, but only once on each. Two answers of one person therefore count in neither
rate, or the sides would seem to agree with each other more than with themselves.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from runner.analysis.groups import TOLERANCE, Array, Groups, ratio, stable_order
from runner.analysis.questions import Questions

PERMUTATIONS = 999
_FRESH_DEALS = 32  # for each pair: see `_deal`
_MOST_DEALT = 2**26  # answers in one stock of shuffles, which bounds its memory
_ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class Flips:
    """Pairs of questions, with `n` answers on one side and `m` on the other."""

    n: Array
    m: Array
    by_pair: Groups  # of the entries below, which are one for each distinct answer of each pair
    on_one: Array  # how often that answer was given on the side of `n`
    on_other: Array
    # By pair: the twos of answers that are one person's, and those that agree too; across the sides, then within `m`.
    own: Array
    own_alike: Array

    @classmethod
    def between(
        cls, questions: Questions, people: Array, one: Array, other: Array, pair_of_other: Array | None = None
    ) -> "Flips":
        """The questions `one` and `other`, place by place. `pair_of_other` can put several on one side together.

        `people` is `answers_by_person` of the questions.
        """
        tallies, n, places = questions.tallies, questions["n_answers"], np.arange(len(one))
        pair_of_other = places if pair_of_other is None else pair_of_other
        starts = np.searchsorted(tallies.question, np.arange(len(n) + 1))
        asked = np.r_[one, other]
        sizes = starts[asked + 1] - starts[asked]
        at = np.repeat(np.arange(len(asked)), sizes)
        tally = np.arange(len(at)) + (starts[asked] - np.cumsum(sizes) + sizes)[at]
        pair, count = np.r_[places, pair_of_other][at], tallies.count[tally].round().astype(np.int64)
        same, others = Groups(pair, tallies.answer[tally]), Groups(pair_of_other)
        m = others.sum(n[other])
        repeated = np.minimum(n[one], m) > 1  # a lone answer has only the same person's to be compared with
        own, own_alike = _own_twos(people, one, other, others) * repeated
        return cls(
            n=n[one],
            m=m,
            own=own,
            own_alike=own_alike,
            by_pair=Groups(pair[same.first]),
            on_one=same.sum(count * (at < len(one))),
            on_other=same.sum(count * (at >= len(one))),
        )

    def rate(self) -> Array:
        """The chance that an answer from one side differs from an answer from the other."""
        alike = self.by_pair.sum(self.on_one * self.on_other)
        return 1 - ratio(alike - self.own_alike[0], self.n * self.m - self.own[0])

    def seed_rate(self) -> Array:
        """The chance that two answers from the same side differ."""
        on_one, on_other = (self.by_pair.sum(count * (count - 1)) for count in (self.on_one, self.on_other))
        one = ratio(on_one, self.n * (self.n - 1))
        other = ratio(on_other - self.own_alike[1], self.m * (self.m - 1) - self.own[1])
        rate: Array = 1 - (one + other) / 2
        return rate

    def permuted_excess(self, buckets: Array, n_buckets: int, rng: np.random.Generator) -> Array:
        """By bucket and permutation, the excess summed over the bucket's pairs, when their answers are dealt anew."""
        excess = np.zeros((n_buckets, PERMUTATIONS))
        pair, given = self.by_pair.index, self.on_one + self.on_other
        # Lay a pair's answers in a row, equal ones together. Each entry is then the stretch from `start` to `end`.
        end = np.cumsum(given) - (np.cumsum(self.n + self.m) - self.n - self.m)[pair]
        start = end - given
        for n, m, entries in self._of_one_size(stable_order(buckets[pair])):
            pairs, bucket_of = Groups(pair[entries]), buckets[pair[entries]]
            dealt, offsets = _deal(n, m, len(pairs), rng)
            edges = np.union1d(np.flatnonzero(np.diff(bucket_of)) + 1, np.arange(0, len(entries), _ROWS_AT_ONCE))
            for first, last in pairwise([*edges.tolist(), len(entries)]):
                rows, offset = entries[first:last], offsets[pairs.index[first:last]]
                on_one = dealt[end[rows], offset] - dealt[start[rows], offset]
                excess[bucket_of[first]] += _excess(on_one, given[rows], n, m)
        return excess

    def _of_one_size(self, entries: Array) -> Iterator[tuple[int, int, Array]]:
        """The entries of pairs that have the same `n` and `m`; no more at once than there is room to deal."""
        pair, given = self.by_pair.index, self.on_one + self.on_other
        # An answer given once agrees with no other, however it is dealt.
        entries = entries[((given > 1) & (np.minimum(self.n, self.m) > 1)[pair])[entries]]
        sizes = Groups(self.n[pair[entries]], self.m[pair[entries]])
        for alike in np.split(entries[stable_order(sizes.index)], np.cumsum(sizes.size))[:-1]:
            n, m = int(self.n[pair[alike[0]]]), int(self.m[pair[alike[0]]])
            opens = np.flatnonzero(np.diff(pair[alike], prepend=-1))
            most = max(_MOST_DEALT // (_FRESH_DEALS * (n + m)), 1)
            yield from ((n, m, part) for part in np.split(alike, opens[most::most]))


def answers_by_person(questions: Questions) -> Array:
    """By question and person of a population, a number for the answer given, or 0. A question has one wording."""
    coded, cells = questions.answers, questions.drawn_cells
    if not cells:
        return np.zeros((questions.frame.height, 0), dtype=np.uint8)
    answer, places = pl.col("answer"), coded.people["place"].to_numpy()
    in_order = pl.when(pl.col("kind") == "several").then(answer.list.sort()).otherwise(answer)
    numbers = coded.said.frame.select((in_order.hash().rank("dense") * (pl.col("outcome") == "answered")).alias("n"))
    of_said = numbers["n"].to_numpy()
    given = np.zeros((questions.frame.height, places.max() + 1), dtype=np.min_scalar_type(of_said.max()))
    for rows, wording in questions.rows_by_cell(cells):
        where = questions.of_wording[wording], places[coded.person_of_row[rows]]
        given[where] = of_said[coded.said_of_row[rows]] * coded.drawn[rows]
    return given


def _own_twos(people: Array, one: Array, other: Array, others: Groups) -> Array:
    """`Flips.own` and `Flips.own_alike`. `others` groups `other` by pair."""

    def twos(first: Array, second: Array) -> Array:
        ours, theirs = people[first], people[second]
        both = (ours > 0) & (theirs > 0)
        return np.stack([both.sum(axis=1), (both & (ours == theirs)).sum(axis=1)])

    found = np.zeros((2, 2, len(one)))
    for size in np.unique(others.size).tolist() if people.size else ():
        pairs, members = others.members(size)
        found[:, 0, pairs] = sum(twos(one[pairs], other[member]) for member in members.T)
        found[:, 1, pairs] = sum(2 * twos(other[a], other[b]) for a, b in combinations(members.T, 2))
    return found


def _excess(on_one: Array, given: Array, n: int, m: int) -> Array:
    """By permutation, over some answers: their share of the agreements within the sides, less that between them.

    With x of an answer's g on the side of n, that is x(x-1)/2n(n-1) + (g-x)(g-x-1)/2m(m-1) - x(g-x)/nm. The sums that
    vary are of integers, so they are exact and quick. They do not use `@`: BLAS threads spin on a busy machine.
    """
    ours, theirs, across = 1 / (2 * n * (n - 1)), 1 / (2 * m * (m - 1)), 1 / (n * m)
    exact = np.min_scalar_type(n * int(given.sum()))  # no sum below is larger
    x = on_one.astype(exact)
    squares, products = np.einsum("ij,ij->j", x, x), np.einsum("ij,i->j", x, given.astype(exact))
    varying = (ours + theirs + across) * squares - (2 * theirs + across) * products
    if n != m:
        varying += (theirs - ours) * x.sum(axis=0, dtype=exact)
    total: Array = varying + theirs * (given * (given - 1)).sum()
    return total


def _deal(n: int, m: int, pairs: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """`dealt[i, offset, k]` is how many of a pair's first i answers go to the side of `n` in its k-th permutation.

    Shuffling for every pair would cost most of the analysis. Pairs read one stock of shuffles from different offsets
    instead, so that within any one permutation no two of them have the same shuffle.
    """
    width = _FRESH_DEALS * pairs
    dealt = np.zeros((n + m + 1, width + PERMUTATIONS), dtype=np.min_scalar_type(n))
    draws = np.empty(dealt.shape[1], dtype=np.float32)
    # An answer goes to the side of `n` with probability (places left there) / (answers left).
    for left, (before, after) in zip(range(n + m, 0, -1), pairwise(dealt), strict=True):
        rng.random(dtype=np.float32, out=draws)
        draws *= -left
        draws += n
        np.add(before, draws > before, out=after)
    return sliding_window_view(dealt, PERMUTATIONS, axis=1), rng.choice(width, pairs, replace=False)


def permutation_p(observed: Array, permuted: Array) -> tuple[Array, Array]:
    """Each row's one-sided p, and that p adjusted for all rows by the largest standardised excess of a permutation."""
    every = np.column_stack([observed, permuted])
    spread = np.sqrt((every**2).mean(axis=1, keepdims=True))  # the mean under the null is exactly 0
    spread[spread <= TOLERANCE] = np.inf  # every permutation is the same, but for float noise
    standard, threshold = every / spread, (observed[:, None] - TOLERANCE) / spread
    largest = standard.max(axis=0, initial=0)
    return (standard >= threshold).mean(axis=1), (largest >= threshold).mean(axis=1)
