"""Sums and ranks within groups of rows. NumPy adds in a fixed order, so a rerun gives the same last digit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]

TOLERANCE = 1e-9  # values closer than this differ by float noise alone, and tie


class Groups:
    """Rows with equal integer keys, numbered in the keys' order."""

    def __init__(self, *keys: Array) -> None:
        self._order = np.lexsort(keys[::-1])
        opens = np.zeros(len(self._order), dtype=bool)
        opens[:1] = True
        for key in keys:
            ordered = key[self._order]
            opens[1:] |= ordered[1:] != ordered[:-1]
        self._starts = np.flatnonzero(opens)
        self.index: Array = np.empty(len(opens), dtype=np.int64)  # each row's group
        self.index[self._order] = np.cumsum(opens) - 1
        self.first: Array = self._order[self._starts]  # each group's first row
        self.size: Array = np.diff(self._starts, append=len(opens))

    @classmethod
    def of(cls, frame: pl.DataFrame, columns: Sequence[str]) -> "Groups":
        return cls(frame.select(pl.struct(columns).rank("dense")).to_series().to_numpy())

    def __len__(self) -> int:
        return len(self._starts)

    def _reduce(self, operation: np.ufunc, values: Array) -> Array:
        reduced: Array = operation.reduceat(values[self._order], self._starts)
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
