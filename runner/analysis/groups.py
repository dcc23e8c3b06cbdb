"""Sums and ranks within groups of rows. NumPy adds in a fixed order, so a rerun gives the same last digit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]

TOLERANCE = 1e-9  # values closer than this differ by float noise alone, and tie
_FEW_ROWS = 2000
_INTEGERS = 2**63


def stable_order(key: Array) -> Array:
    """`argsort` of integers from 0. With its row packed into each key, NumPy's far quicker plain sort will do."""
    bits = len(key).bit_length()
    if int(key.max(initial=0)) + 1 << bits > _INTEGERS:
        return np.argsort(key, kind="stable")
    packed = key.astype(np.int64)
    packed <<= bits
    packed |= np.arange(len(key))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def _one_key(keys: Sequence[Array]) -> Array:
    """Integers from 0 that order the rows as the keys do, one after another."""
    joined, size = np.zeros(len(keys[0]), dtype=np.int64), 1
    for key in keys if len(joined) else ():
        if key.dtype.kind not in "iu" or (int(key.max()) - int(key.min()) + 1) * len(key) >= _INTEGERS:
            key = np.unique(key, return_inverse=True)[1]
        span = int(key.max()) - int(key.min()) + 1
        if size * span >= _INTEGERS:
            joined, size = np.unique(joined, return_inverse=True)[1], len(joined)
        joined, size = joined * span + (key.astype(np.int64) - key.min().astype(np.int64)), size * span
    return joined


class Groups:
    """Rows with equal keys, numbered in the keys' order."""

    def __init__(self, *keys: Array) -> None:
        key = _one_key(keys)
        self._in_order = bool((key[1:] >= key[:-1]).all())
        self._order = np.arange(len(key)) if self._in_order else stable_order(key)
        ordered = key if self._in_order else key[self._order]
        opens = np.ones(len(key), dtype=bool)
        opens[1:] = ordered[1:] != ordered[:-1]
        self._starts = np.flatnonzero(opens)
        self.index: Array = np.empty(len(opens), dtype=np.int64)  # each row's group
        self.index[self._order] = np.cumsum(opens) - 1
        self.first: Array = self._order[self._starts]  # each group's first row
        self.size: Array = np.diff(self._starts, append=len(opens))

    @classmethod
    def of(cls, frame: pl.DataFrame, columns: Sequence[str]) -> "Groups":
        """Only the distinct rows are sorted: comparing text is slow."""
        if frame.height < _FEW_ROWS:
            return cls(frame.select(pl.struct(columns).rank("dense")).to_series().to_numpy())
        hashes = frame.select(columns).hash_rows()
        first = hashes.arg_unique()
        ranks = frame.select(columns)[first].select(pl.struct(columns).rank("dense")).to_series()
        return cls(hashes.replace_strict(hashes[first], ranks).to_numpy())

    def __len__(self) -> int:
        return len(self._starts)

    def _reduce(self, operation: np.ufunc, values: Array) -> Array:
        reduced: Array = operation.reduceat(values if self._in_order else values[self._order], self._starts)
        return reduced

    def sum(self, values: Array) -> Array:
        return self._reduce(np.add, values)

    def max(self, values: Array) -> Array:
        return self._reduce(np.maximum, values)

    def min(self, values: Array) -> Array:
        return self._reduce(np.minimum, values)

    def any(self, values: Array) -> Array:
        return self._reduce(np.logical_or, values)

    def mean(self, values: Array) -> Array:
        """Over the values that are not NaN."""
        known = ~np.isnan(values)
        return ratio(self.sum(np.where(known, values, 0.0)), self.sum(known))

    def distinct(self, values: Array) -> Array:
        """How many different integers each group holds."""
        return np.bincount(self.index[Groups(self.index, values).first], minlength=len(self))

    def ranks(self, values: Array) -> Array:
        """Each row's place in its group, from 1 for the least; ties share the mean of their places."""
        order = np.lexsort((values, self.index))
        group = self.index[order]
        runs = Groups(group, np.cumsum(np.diff(values[order], prepend=-np.inf) > TOLERANCE))
        places = np.arange(len(order)) - self._starts[group] + 1.0
        ranks = np.empty(len(order))
        ranks[order] = runs.mean(places)[runs.index]
        return ranks

    def members(self, size: int) -> tuple[Array, Array]:
        """The groups that have `size` rows, and those rows as a matrix."""
        chosen = np.flatnonzero(self.size == size)
        return chosen, self._order[self._starts[chosen, None] + np.arange(size)]


def pool(frame: pl.DataFrame, columns: Sequence[str]) -> tuple[Groups, pl.DataFrame]:
    """Groups by `columns`, and a row for each with those columns and the judge, if any of its rows has one."""
    groups = Groups.of(frame, columns)
    judged = groups.max(np.where(frame["judge"].is_null().to_numpy(), -1, np.arange(frame.height)))
    judge = frame["judge"].gather(np.where(judged < 0, groups.first, judged))
    return groups, frame.select(columns)[groups.first].with_columns(judge)


def ratio(top: Array | float, bottom: Array) -> Array:
    """NaN where `bottom` is 0."""
    quotient: Array = top / np.where(bottom == 0, np.nan, bottom)
    return quotient
