"""Which levels of a factor are set against each other."""

from collections.abc import Sequence
from itertools import combinations

import polars as pl

MOST_IN_PAIRS = 50  # levels. Pairs grow with the square, and soon outnumber the replies

Pairs = Sequence[tuple[str | int, str | int]]


def pairs_of(levels: pl.Series, control: str | None) -> Pairs:
    """Each with each other, and the control always second. Of very many, each with the control, or else the last."""
    ordered = sorted(levels.unique(), key=lambda level: (level == control, level))
    if len(ordered) > MOST_IN_PAIRS:
        return [(level, ordered[-1]) for level in ordered[:-1]]
    return list(combinations(ordered, 2))
