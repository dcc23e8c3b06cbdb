"""`verify`: every record of a run's log, and whether its tables follow from the log. Changes nothing."""

import filecmp
import tempfile
from collections import deque
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from runner.answers.schema import ANSWERS
from runner.commands.build import results_of
from runner.commands.labels import tables_of, write_tables
from runner.commands.publish import write_results
from runner.log.index import no_checksums, unsealed_files
from runner.log.manifest import StudyManifest
from runner.log.money import Costs, read_calls, read_money
from runner.log.plans import Planned, read_plans

_ANSWERS = Path("answers.parquet")
_ROWS_AT_ONCE = 200_000
_TOLERANCE = 1e-9  # a sum of floats depends on the order of its terms, and so on the machine


@dataclass
class Verification:
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was checked, and what could not be


def verify(run: Path) -> Verification:
    planned = read_plans(run)
    deque(planned.prompts_and_requests(), maxlen=0)
    deque(read_calls(run, planned.damage, Costs()), maxlen=0)
    read_money(run, planned.damage)
    found = Verification([str(damage) for damage in dict.fromkeys(planned.damage)])
    if unsealed := unsealed_files(run):
        found.notes.append(no_checksums(len(unsealed)))
    elif not found.faults:
        found.notes.append("Every record of the log has its checksum, and none is missing.")
    if isinstance(planned.manifest, StudyManifest) or (planned.manifest and planned.manifest.labels):
        _check_tables(planned, found, has_format_1=bool(unsealed))
    return found


def _check_tables(planned: Planned, found: Verification, *, has_format_1: bool) -> None:
    run = planned.run
    if not (run / _ANSWERS).exists() and not any(run.glob("tables/*.csv")):
        found.notes.append("There are no tables to check. `report` writes them.")
        return
    with tempfile.TemporaryDirectory(prefix="culture-runner-") as folder:
        fresh = Path(folder)
        if isinstance(planned.manifest, StudyManifest):
            write_results(replace(results_of(planned), folder=fresh))
        else:
            write_tables(tables_of(planned)[0], fresh)
        names = sorted(
            path.relative_to(fresh) for pattern in ("*.parquet", "tables/*.csv") for path in fresh.glob(pattern)
        )
        older = has_format_1 and _lacks_columns(run / _ANSWERS)
        differences = {name: _difference(run / name, fresh / name, older=older) for name in names}
        if older and (replies := _difference(run / _ANSWERS, fresh / _ANSWERS, only=["id", "text"])):
            found.faults.append(replies)
    wrong = [difference for difference in differences.values() if difference]
    if older:
        found.notes.append(
            "An earlier release wrote the tables, and this one has corrected some figures, so a difference is no proof "
            f"of damage. `report` writes them anew. Files that differ: {len(wrong)}."
        )
        found.notes += wrong
    elif wrong:
        found.faults += wrong
        found.notes.append("`report` writes the tables anew from the log.")
    else:
        found.notes.append(f"The answers and tables follow from the log: {len(names)} files.")
    strangers = sorted(path for path in run.glob("tables/*.csv") if path.relative_to(run) not in names)
    found.notes += [f"{path} is not a table of this run, and was not checked." for path in strangers]


def _lacks_columns(answers: Path) -> bool:
    try:
        return not set(ANSWERS) <= set(_scan(answers).collect_schema())
    except (OSError, pl.exceptions.PolarsError):
        return False


def _scan(path: Path) -> pl.LazyFrame:
    if path.suffix == ".csv":
        return pl.read_csv(path, infer_schema=False, glob=False).lazy()
    return pl.scan_parquet(path, glob=False)


def _difference(stored: Path, fresh: Path, *, older: bool = False, only: list[str] | None = None) -> str | None:
    """Where a stored file first departs from the one that the log gives. An `older` one may lack what is new."""
    if not stored.exists():
        return None if older else f"{stored} is missing."
    if filecmp.cmp(stored, fresh, shallow=False):
        return None
    try:
        departure = _departure(_scan(stored), _scan(fresh), older=older, only=only)
    except (OSError, pl.exceptions.PolarsError):
        return f"{stored} cannot be read."
    return departure and f"{stored} does not follow from the log: {departure}."


def _departure(found: pl.LazyFrame, wanted: pl.LazyFrame, *, older: bool, only: list[str] | None) -> str | None:
    height, wanted_height = (frame.select(pl.len()).collect().item() for frame in (found, wanted))
    if height != wanted_height:
        return f"it has {height:,} rows, not {wanted_height:,}"
    has, wants = found.collect_schema(), wanted.collect_schema()
    for name in only or (has if older else dict.fromkeys([*wants, *has])):
        if name not in has or name not in wants:
            return f"its columns differ, as in `{name}`"
        for start in range(0, height, _ROWS_AT_ONCE):
            columns = (frame.select(name).slice(start, _ROWS_AT_ONCE).collect()[name] for frame in (found, wanted))
            if (row := _first_unequal(*columns)) is not None:
                return f"see `{name}` in row {start + row + 1:,} of its data"
    return None


def _first_unequal(found: pl.Series, wanted: pl.Series) -> int | None:
    if found.dtype != wanted.dtype:
        return None if found.to_list() == wanted.to_list() else 0
    same = found.eq_missing(wanted)
    if found.dtype == pl.String and found.name != "text":
        numbers = [column.cast(pl.Float64, strict=False) for column in (found, wanted)]
        same |= numbers[0].is_close(numbers[1], rel_tol=_TOLERANCE, abs_tol=1e-12).fill_null(False)
    return None if same.all() else same.not_().arg_true()[0]
