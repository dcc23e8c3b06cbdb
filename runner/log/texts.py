"""Replies read back from the log, for the rows that need them."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from runner.log.files import SEGMENT_SPAN, decoder_for, log_path
from runner.log.reader import records_at
from runner.log.records import Result

_BYTES_AT_ONCE = 1 << 24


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
        """Of one file. Lines that follow each other are read together."""
        firsts = np.flatnonzero(np.r_[True, positions[1:] != (positions + sizes)[:-1]])
        stretches = zip(
            (positions[firsts] % SEGMENT_SPAN).tolist(), np.add.reduceat(sizes, firsts).tolist(), strict=True
        )
        parts = []
        with log_path(self.run, int(positions[0]) // SEGMENT_SPAN, "calls").open("rb") as file:
            for offset, size in stretches:
                file.seek(offset)
                parts.append(file.read(size))
        return pl.Series("text", [said.text for said in decoder_for(_Said).decode_lines(b"".join(parts))], pl.String)
