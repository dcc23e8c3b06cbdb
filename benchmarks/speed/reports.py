"""The reports of the shipped specs, whose models are replaced by the pretend provider's."""

import json
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from benchmarks.harness import ROOT
from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.work import prepared_study

_DESIGN = ("instruments", "countries", "languages", "personas", "repetitions")


class _Times(NamedTuple):
    tables: float
    report: float  # beyond the tables
    page_bytes: int


def _times(bench: Bench, name: str) -> _Times:
    spec = json.loads((ROOT / "specs" / f"{name}.json").read_bytes())
    design = {field: spec[field] for field in _DESIGN if field in spec}
    design["methods"] = [method for method in spec["methods"] if method != "FP"]  # the host has no probabilities
    with prepared_study(bench.host, len(spec["models"]), design) as work:
        work.run()
        first = work.tables().seconds
        pairs = [(work.tables().seconds, work.report().seconds) for _ in range(bench.repeats)]
        size = (work.folder / "run" / "report.html").stat().st_size
    return _Times(first, median(both - tables for tables, both in pairs), size)


def shipped_specs(bench: Bench) -> Iterator[Row]:
    found = {name: _times(bench, name) for name in ("quickstart", "full_sweep", "world")}
    for name, (tables, report, size) in found.items():
        row = Row(
            f"The report: `{name}.json`", f"{report:.1f} s, its tables {tables:.1f} s; a page of {size / 1e6:.1f} MB"
        )
        is_quick = report <= max(tables, found["quickstart"].report)
        yield row if name == "quickstart" else row._replace(target="at most the tables' time", met=is_quick)
