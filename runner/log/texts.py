"""Replies read back from the log, for the rows that need them."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from runner.log.files import SEGMENT_SPAN, decoder_for, log_path
from runner.log.reader import records_at
from runner.log.records import Result

_BYTES_AT_ONCE = 1 << 20
_NEAR_BYTES = 1 << 14  # to copy so many costs about as much as another call to the system


class _Said(msgspec.Struct, gc=False):
    text: str


@dataclass(frozen=True)
class ResultLines:
    """Where each of a run's results is, by its record. A scan has checked them."""

    run: Path
    positions: pl.Series
    sizes: pl.Series

    def results(self, records: pl.Series) -> list[Result | None]:
        positions = self.positions.gather(records).to_list()
        found = records_at(self.run, "calls", Result, set(positions) - {None})
        return list(map(found.get, positions))

    def texts(self, records: pl.Series) -> pl.Series:
        """Null where the record is."""
        distinct, places = np.unique(records.drop_nulls().to_numpy(), return_inverse=True)
        positions = self.positions.gather(distinct).to_numpy()
        sizes = self.sizes.gather(distinct).cast(pl.Int64).to_numpy()
        ends = np.flatnonzero(np.diff(positions // SEGMENT_SPAN) | np.diff(sizes.cumsum() // _BYTES_AT_ONCE)) + 1
        texts = [pl.Series("text", [], pl.String)]
        if distinct.size:
            texts += map(self._read, np.split(positions, ends), np.split(sizes, ends))
        nowhere = pl.repeat(None, len(records), dtype=pl.UInt32, eager=True)
        return pl.concat(texts, rechunk=True).gather(nowhere.scatter(records.is_not_null().arg_true(), places))

    def _read(self, positions: NDArray[np.int64], sizes: NDArray[np.int64]) -> pl.Series:
        """Of one file."""
        with log_path(self.run, int(positions[0]) // SEGMENT_SPAN, "calls").open("rb") as file:
            lines = _stretches(file, positions % SEGMENT_SPAN, positions % SEGMENT_SPAN + sizes)
        return pl.Series("text", [said.text for said in decoder_for(_Said).decode_lines(lines)], pl.String)


def _stretches(file: BinaryIO, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> bytes:
    """Joined. Those that lie near each other are read together, with what is between them."""
    has_gap = starts[1:] != ends[:-1]
    starts, ends = starts[np.r_[True, has_gap]], ends[np.r_[has_gap, True]]
    is_far = (starts[1:] - ends[:-1] > _NEAR_BYTES) | (np.diff(starts // _BYTES_AT_ONCE) > 0)
    bounds = np.flatnonzero(np.r_[True, is_far, True])
    origins = starts[bounds[:-1]]
    origin_of_each = np.repeat(origins, np.diff(bounds))
    places = list(map(slice, (starts - origin_of_each).tolist(), (ends - origin_of_each).tolist()))
    parts: list[bytes] = []
    for origin, (first, end) in zip(origins.tolist(), pairwise(bounds.tolist()), strict=True):
        file.seek(origin)
        parts += map(file.read(places[end - 1].stop).__getitem__, places[first:end])
    return b"".join(parts)
