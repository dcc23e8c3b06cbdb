"""One pass over a run's calls, into frames. What the tables do not need stays on disk, and is read back by position."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runner.log.call_frames import COUNTS, FAILURE_COLUMNS, RESULT_COLUMNS, call_frames
from runner.log.derived import Derived
from runner.log.files import SEGMENT_SPAN, Damage
from runner.log.money import Costs
from runner.log.reader import records_at
from runner.log.records import Result
from runner.log.texts import ResultLines

JOB = ("request", "repetition")

_SLICE_ROWS = 500_000


@dataclass(frozen=True)
class Calls:
    """A run's results and failures, each with its `position`, in log order. A `request` is its id's 12 bytes.

    A result is known by its row, its *record*. Its counts have the narrowest types that hold them.
    """

    results: pl.DataFrame
    failures: pl.DataFrame
    costs: Costs
    lines: ResultLines

    def attach(self, jobs: pl.DataFrame) -> pl.DataFrame:
        """Add each job's first result (`record`) or, if it has none, its last final `error`.

        `error_reasoning` is any thinking that came with that error. Where `jobs` has a column `after`, a record, the
        calls up to that one do not count. A `request` may be in hex digits.
        """
        asked = jobs.select(*JOB, after="after" if "after" in jobs.columns else pl.lit(None, pl.UInt32))
        if asked["request"].dtype == pl.String:
            asked = asked.with_columns(pl.col("request").str.decode("hex"))
        slices = (asked.slice(start, _SLICE_ROWS) for start in range(0, max(asked.height, 1), _SLICE_ROWS))
        record = pl.concat(map(self._first_results, slices), rechunk=True)
        final = self.failures.filter("final").select(*JOB, "position", "message", pl.col("reasoning").replace("", None))
        errors = final.select(error="message", error_reasoning="reasoning").cast(pl.Categorical())
        if final.is_empty():
            return jobs.with_columns(*(pl.lit(None, pl.Categorical()).alias(name) for name in errors.columns), record)
        unanswered = asked.with_row_index("job").filter(record.is_null())
        last = (
            unanswered.with_columns(after=self.results["position"].gather(unanswered["after"]).fill_null(-1))
            .join(final.select(*JOB, "position").with_row_index("failure"), on=JOB)
            .filter(pl.col("position") > pl.col("after"))
            .group_by("job")
            .agg(pl.col("failure").max())
        )
        failure = pl.repeat(None, jobs.height, dtype=pl.UInt32, eager=True).scatter(last["job"], last["failure"])
        return jobs.with_columns(*errors[failure], record)

    def of(self, records: pl.Series, *columns: str) -> pl.DataFrame:
        return self.results.select(columns)[records]

    @cached_property
    def _index(self) -> NDArray[np.uint64]:
        """For each result, a hash of its job in the high bits and its record in the low ones; sorted.

        A join would take ten times the memory, and would have to be made anew for each try of each judge.
        """
        index = self._high_bits(self.results)
        index |= np.arange(len(index), dtype=np.uint64)
        index.sort()
        return index

    @property
    def _low_bits(self) -> np.uint64:
        return np.uint64((1 << self.results.height.bit_length()) - 1)

    def _high_bits(self, jobs: pl.DataFrame) -> NDArray[np.uint64]:
        numbers: NDArray[np.uint64] = jobs.select(job_number()).to_series().to_numpy()
        return numbers & ~self._low_bits

    def _first_results(self, jobs: pl.DataFrame) -> pl.Series:
        index, low = self._index, self._low_bits
        wanted = self._high_bits(jobs) | (jobs["after"] + 1).fill_null(0).to_numpy()
        left = wanted.argsort()  # so that the index is walked in order
        places = index.searchsorted(wanted[left])
        found = np.full(jobs.height, -1, np.int64)
        while left.size:  # again for those whose hash another job has too
            inside = places < len(index)
            left, places = left[inside], places[inside]
            alike = index[places] ^ wanted[left] <= low
            left, places = left[alike], places[alike]
            records = (index[places] & low).astype(np.uint32)
            ours, theirs = jobs.select(JOB)[left], self.results.select(JOB)[records]
            same = ours["request"].eq_missing(theirs["request"]) & (ours["repetition"] == theirs["repetition"])
            is_same = (same & ours["request"].is_not_null()).fill_null(False).to_numpy()
            found[left[is_same]] = records[is_same]
            left, places = left[~is_same], places[~is_same] + 1
        return pl.Series("record", found).cast(pl.UInt32, strict=False)


def job_number(repetition: pl.Expr | None = None) -> pl.Expr:
    """64 bits for a job, from `request` and `repetition`. They hold for one process."""
    sent = pl.col("repetition") if repetition is None else repetition
    return pl.col("request").hash() ^ sent.cast(pl.Int32).hash(1)


def scan_calls(run: Path, damage: list[Damage], derived: Derived | None = None) -> Calls:
    results: dict[str, list[pl.Series]] = {name: [] for name in RESULT_COLUMNS if name != "written_off"}
    failures, costs = [], Costs()
    for frame in call_frames(run, damage, derived or Derived()):
        _add_costs(frame, costs)
        is_result = frame["finish"].is_not_null()
        failures.append(frame.select(FAILURE_COLUMNS).filter(~is_result))
        for column in frame.select(*results).filter(is_result):
            results[column.name].append(column.shrink_dtype() if column.name in (*COUNTS, "size") else column)
    whole = pl.DataFrame([_joined(results.pop(name)) for name in list(results)])
    lines = ResultLines(run, whole["position"], whole["size"])
    return Calls(whole.drop("size"), pl.concat(failures, rechunk=True), costs, lines)


def _joined(parts: list[pl.Series]) -> pl.Series:
    return pl.concat([part.to_frame() for part in parts], how="vertical_relaxed", rechunk=True).to_series()


def _add_costs(calls: pl.DataFrame, costs: Costs) -> None:
    """As `read_calls` does. The calls are of one segment."""
    wide = calls.select("batch", pl.col("cost", "written_off").cast(pl.Int128))
    sums = wide.group_by("batch").agg(pl.col("cost").sum(), (pl.col("written_off") * pl.col("cost").is_null()).sum())
    for batch, known, unknown in sums.iter_rows():
        account = batch or calls["position"][0] // SEGMENT_SPAN
        costs.known.update({account: known} if known else {})
        costs.written_off.update({account: unknown} if unknown else {})


def results_at(run: Path, positions: Iterable[int | None]) -> dict[int, Result]:
    return records_at(run, "calls", Result, {at for at in positions if at is not None})
