"""The tables of a run whose replies are read against a list of labels."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from runner.analysis.labels import WITHOUT_LABEL, label_tables
from runner.answers.callers import unused_job_replies
from runner.answers.export import Format, check_destination, write_parts
from runner.answers.jobs import JobReplies, parts_of
from runner.errors import InputError
from runner.files.saving import Drafts
from runner.files.spreadsheet import write_csv
from runner.log.locks import RunLocks
from runner.log.manifest import JobsManifest
from runner.log.plans import Planned, read_plans
from runner.log.scan import scan_calls

Tables = dict[str, pl.DataFrame]


def has_labels(run: Path) -> bool:
    manifest = read_plans(run).manifest
    return isinstance(manifest, JobsManifest) and bool(manifest.labels)


def publish_labels(run: Path, notify: Callable[[str], None]) -> Tables:
    with RunLocks(run, notify).publishing():
        tables, warnings = tables_of(read_plans(run))
        write_tables(tables, run)
    for warning in warnings:
        notify(f"Warning: {warning}")
    return tables


def write_tables(tables: Tables, folder: Path) -> None:
    with Drafts() as drafts:
        for name, table in tables.items():
            with drafts.of(folder / "tables" / f"{name}.csv") as file:
                write_csv(table, file)


def export_by_row(
    run: Path, format: Format, out: Path | None, labels: Sequence[str] | None
) -> tuple[pl.DataFrame, list[str]]:
    """Write the table `labels`. Gives the table `agreement`, and warnings."""
    check_destination(run, format, out)
    tables, warnings = tables_of(read_plans(run), labels)
    write_parts(parts_of(tables["labels"]), format, out)
    return tables["agreement"], warnings


def tables_of(planned: Planned, labels: Sequence[str] | None = None) -> tuple[Tables, list[str]]:
    if not isinstance(planned.manifest, JobsManifest):
        raise InputError("--by-row is for the run of a job file or a table. A study has its figures in tables/.")
    if not (labels or planned.manifest.labels):
        raise InputError("--by-row needs the labels to read the replies against, as in --labels yes,no.")
    calls = scan_calls(planned.run, planned.damage)
    tables = label_tables(JobReplies(planned, planned.manifest, calls, labels=labels))
    return tables, planned.warnings() + unused_job_replies(planned.manifest, calls) + unlabelled(tables["agreement"])


def unlabelled(agreement: pl.DataFrame) -> list[str]:
    overall = agreement.row(0, named=True)
    counts = [f"{overall[outcome]:,} {outcome}" for outcome in WITHOUT_LABEL if overall[outcome]]
    return [f"The figures leave out the jobs that gave no label: {', '.join(counts)}."] if counts else []
