"""How often two sets of answers to one question differ, and the permutation test of that against seed noise."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from runner.analysis.groups import TOLERANCE, Array, Groups, ratio
from runner.analysis.questions import Questions

PERMUTATIONS = 999
_FRESH_DEALS = 32  # for each pair: see `_deal`
_ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class Flips:
    """Pairs of questions with `n` and `m` answers. `x` and `y` count each distinct answer of each pair."""

    n: Array
    m: Array
    answers: Groups  # of `x` and `y`, by pair
    x: Array
    y: Array

    @classmethod
    def between(cls, questions: Questions, one: Array, other: Array) -> "Flips":
        tallies = questions.tallies
        pair_of, is_one = np.full(questions.frame.height, -1), np.zeros(questions.frame.height, dtype=bool)
        pair_of[one] = pair_of[other] = np.arange(len(one))
        is_one[one] = True
        rows = np.flatnonzero(pair_of[tallies.question] >= 0)
        question, count = tallies.question[rows], tallies.count[rows]
        same = Groups(pair_of[question], tallies.answer[rows])
        x, y = same.sum(count * is_one[question]), same.sum(count * ~is_one[question])
        n = questions["n_answers"]
        return cls(n[one], n[other], Groups(pair_of[question][same.first]), x, y)

    def rate(self) -> Array:
        return 1 - ratio(self.answers.sum(self.x * self.y), self.n * self.m)

    def seed_rate(self) -> Array:
        sides = ((self.x, self.n), (self.y, self.m))
        one, other = (ratio(self.answers.sum(count * (count - 1)), n * (n - 1)) for count, n in sides)
        rate: Array = 1 - (one + other) / 2
        return rate

    def permuted_excess(self, buckets: Array, n_buckets: int, rng: np.random.Generator) -> Array:
        """For each bucket, `rate - seed_rate` summed over its pairs, when each pair's answers are dealt anew."""
        excess = np.zeros((n_buckets, PERMUTATIONS))
        pair, both = self.answers.index, self.x + self.y
        ends = np.cumsum(both) - (np.cumsum(self.n + self.m) - self.n - self.m)[pair]
        # An answer given once is in no agreeing pair, however it is dealt.
        matters = np.flatnonzero((both > 1) & (np.minimum(self.n, self.m) > 1)[pair])
        matters = matters[np.argsort(buckets[pair[matters]], kind="stable")]
        sizes = Groups(self.n[pair[matters]], self.m[pair[matters]])
        for size, first in enumerate(pair[matters[sizes.first]]):
            n, m, alike = int(self.n[first]), int(self.m[first]), matters[sizes.index == size]
            pairs = Groups(pair[alike])
            dealt, offsets = _deal(n, m, len(pairs), rng)
            for start in range(0, len(alike), _ROWS_AT_ONCE):
                chunk = slice(start, start + _ROWS_AT_ONCE)
                rows, offset = alike[chunk], offsets[pairs.index[chunk]]
                x = (dealt[ends[rows], offset] - dealt[ends[rows] - both[rows], offset]).astype(float)
                hit, starts = np.unique(buckets[pair[rows]], return_index=True)
                parts = np.split(_excess(x, both[rows, None], n, m), starts[1:])
                for bucket, part in zip(hit, parts, strict=True):  # not `@`: BLAS threads spin on a busy machine
                    excess[bucket] += part.sum(axis=0)
        return excess


def _excess(x: Array, both: Array, n: int, m: int) -> Array:
    """One answer's part of the excess, a x(x-1) + b y(y-1) - c xy with y = both - x, as a polynomial in x."""
    a, b, c = 1 / (2 * n * (n - 1)), 1 / (2 * m * (m - 1)), 1 / (n * m)
    part: Array = (a + b + c) * x
    part += b - a - (2 * b + c) * both
    part *= x
    part += b * both * (both - 1)
    return part


def _deal(n: int, m: int, pairs: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """`dealt[i, offset, k]` is how many of a pair's first i answers go to the side of `n` in its k-th permutation.

    Shuffling for every pair would cost most of the analysis. Pairs read one stock of shuffles from different offsets
    instead, so that within any one permutation no two of them have the same shuffle.
    """
    width = _FRESH_DEALS * pairs
    dealt = np.zeros((n + m + 1, width + PERMUTATIONS), dtype=np.float32)
    rng.random(dtype=np.float32, out=dealt[1:])
    # An answer goes to the side of `n` with probability (places left there) / (answers left).
    dealt[1:] *= np.arange(-n - m, 0, dtype=np.float32)[:, None]
    dealt[1:] += n
    for before, after in pairwise(dealt):
        np.add(before, after > before, out=after)
    return sliding_window_view(dealt, PERMUTATIONS, axis=1), rng.choice(width, pairs, replace=False)


def permutation_p(observed: Array, permuted: Array) -> tuple[Array, Array]:
    """Each row's one-sided p, and that p adjusted for all rows by the largest standardised excess of a permutation."""
    every = np.column_stack([observed, permuted])
    spread = np.sqrt((every**2).mean(axis=1, keepdims=True))  # the mean under the null is exactly 0
    spread[spread <= TOLERANCE] = np.inf  # every permutation is the same, but for float noise
    standard, threshold = every / spread, (observed[:, None] - TOLERANCE) / spread
    largest = standard.max(axis=0, initial=0)
    return (standard >= threshold).mean(axis=1), (largest >= threshold).mean(axis=1)
