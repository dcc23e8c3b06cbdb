"""A row for each job of a run, with its exact messages, written a part at a time."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Literal

import orjson
import polars as pl

from runner.answers.callers import unused_job_replies, unused_replies
from runner.answers.fields import JSON_COLUMNS
from runner.answers.jobs import PART_ROWS, JobReplies, Parts, job_rows, parts_of
from runner.answers.settings import setting_columns
from runner.answers.study import Study, read_study
from runner.answers.transcripts import transcripts_of
from runner.errors import InputError
from runner.files.messages import quoted, suggestion
from runner.files.saving import for_parquet, refuse_the_log, replacing, writing
from runner.files.spreadsheet import write_csv
from runner.grid.requests import RunRequests
from runner.log.derived import Derived
from runner.log.manifest import JobsManifest
from runner.log.plans import Planned, read_plans
from runner.log.scan import JOB, Calls, scan_calls

Format = Literal["jsonl", "csv", "parquet"]


def export(
    run: Path,
    format: Format,
    out: Path | None,
    *,
    every_reply: bool = False,
    labels: Sequence[str] | None = None,
    as_json: bool = False,
) -> list[str]:
    """Write to `out`, or to standard output. Gives warnings about damage in the log, and replies left out."""
    check_destination(run, format, out)
    planned, warnings, unused = read_plans(run), [], []
    if (labels or as_json) and (every_reply or not isinstance(planned.manifest, JobsManifest)):
        raise InputError("--labels and --json are for the run of a job file or a table, and do not go with --all.")
    if every_reply:
        parts = _reply_parts(planned, scan_calls(run, planned.damage))
    elif isinstance(planned.manifest, JobsManifest):
        calls = scan_calls(run, planned.damage)
        replies = JobReplies(planned, planned.manifest, calls, labels=labels, as_json=as_json)
        parts, warnings, unused = replies.parts(), replies.warnings, unused_job_replies(planned.manifest, calls)
    else:
        study = read_study(planned, Derived(run))
        parts, unused = _study_parts(study), unused_replies(study)
    write_parts(parts, format, out)
    return planned.warnings() + warnings + unused


def check_destination(run: Path, format: Format, out: Path | None) -> None:
    if format not in _WRITERS:
        raise InputError(f"Unknown format {quoted(format)}. {suggestion(format, _WRITERS)}")
    if out is None and format == "parquet" and sys.stdout.isatty():
        raise InputError("Parquet is not for a terminal. Name a file with --out.")
    if out is not None:
        refuse_the_log(run, out)
        if out.is_dir():
            raise InputError(f"{out} is a folder. Name a file with --out.")
        if not (nearest := next(folder for folder in out.resolve().parents if folder.exists())).is_dir():
            raise InputError(f"Cannot write {out}: {nearest} is not a folder.")


def write_parts(parts: Parts, format: Format, out: Path | None) -> None:
    with writing(out or "to standard output"), _opened(out) as file:
        _WRITERS[format](parts, file)
        file.flush()


def _opened(out: Path | None) -> AbstractContextManager[BinaryIO]:
    if out is None:
        return nullcontext(sys.stdout.buffer)
    # A pipe or a device must be written to, not replaced.
    return out.open("wb") if out.exists() and not out.is_file() else replacing(out.resolve())


def _study_parts(study: Study) -> Parts:
    settings, transcripts = setting_columns(study.manifest), transcripts_of(study)
    return (transcripts.exported(rows).with_columns(settings) for rows in parts_of(study.rows))


def _reply_parts(planned: Planned, calls: Calls) -> Parts:
    """Every reply in the log, whatever plan it was asked under. `judges` is the job that a verdict is about."""
    no_error = dict.fromkeys(("error", "error_reasoning"), pl.lit(None, pl.String))
    look_up = RunRequests(planned).look_up
    for part in parts_of(calls.results.select(*JOB).with_row_index("record")):
        rows = part.with_columns(pl.col("request").bin.encode("hex"), **no_error)
        requests = look_up(rows["request"])
        parents = pl.Series(
            [(request := requests.get(name)) and request.parent for name in rows["request"]], dtype=pl.String
        )
        job, judges = (pl.format("{}-{}", pl.lit(names), rows["repetition"]) for names in (rows["request"], parents))
        yield job_rows(calls.lines, rows, requests).with_columns(pl.col("id").fill_null(job), judges=judges)


def _write_jsonl(parts: Parts, file: BinaryIO) -> None:
    for part in parts:
        rows = part.to_dicts()
        for row in rows:
            for name in JSON_COLUMNS:
                if row.get(name):
                    row[name] = orjson.Fragment(row[name])
        lines = b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
        # JSON allows these three bare, but `str.splitlines` would cut a record at them.
        for separator in "\x85\u2028\u2029":
            lines = lines.replace(separator.encode(), b"\\u%04x" % ord(separator))
        file.write(lines)


def _write_csv(parts: Parts, file: BinaryIO) -> None:
    for number, part in enumerate(parts):
        text = BytesIO()
        write_csv(part, text)
        file.write(text.getvalue().partition(b"\n")[2] if number else text.getvalue())


def _write_parquet(parts: Parts, file: BinaryIO) -> None:
    with TemporaryDirectory() as folder:
        paths = []
        for number, part in enumerate(parts):
            paths.append(Path(folder, f"{number}.parquet"))
            with writing(paths[-1]), paths[-1].open("wb") as scratch, for_parquet(scratch) as sink:
                part.write_parquet(sink, compression="lz4")
        with for_parquet(file) as sink:
            pl.scan_parquet(paths, glob=False).sink_parquet(sink, row_group_size=2 * PART_ROWS)


_WRITERS: dict[str, Callable[[Parts, BinaryIO], None]] = {
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "parquet": _write_parquet,
}
