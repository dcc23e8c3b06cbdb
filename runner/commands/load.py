"""A run's answers and tables, for a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import polars as pl

from runner.analysis.labels import label_tables
from runner.answers.callers import unused_job_replies
from runner.answers.jobs import JobReplies
from runner.answers.schema import with_later_columns
from runner.commands.build import results_of
from runner.commands.labels import unlabelled
from runner.commands.publish import SCORING_FILE, Scoring
from runner.commands.score import scored_results
from runner.errors import InputError
from runner.log.derived import Derived
from runner.log.files import holds_a_log
from runner.log.manifest import JobsManifest
from runner.log.plans import read_plans
from runner.log.scan import scan_calls
from runner.report.results import Results


@dataclass(frozen=True)
class RunFrames:
    answers: pl.DataFrame
    tables: dict[str, pl.DataFrame]  # by file name, without `.csv`
    warnings: list[str] = field(default_factory=list)


def load(run_dir: str | Path, *, labels: Sequence[str] | None = None, json: bool = False) -> RunFrames:
    """The answers and tables of a run, worked out from its log, or of a folder that `score` wrote.

    For a job file or a table, `answers` holds the rows of `export`, whose options `labels` and `json` are. With labels,
    the tables are `labels` and `agreement`; otherwise there are none.
    """
    folder = Path(run_dir).expanduser()
    planned = None if (folder / SCORING_FILE).is_file() and not holds_a_log(folder) else read_plans(folder)
    if planned and isinstance(planned.manifest, JobsManifest):
        calls = scan_calls(folder, planned.damage)
        replies = JobReplies(planned, planned.manifest, calls, labels=labels, as_json=json)
        rows, tables = pl.concat(replies.parts()), label_tables(replies) if replies.reader else {}
        left_out = unused_job_replies(planned.manifest, calls) + (unlabelled(tables["agreement"]) if tables else [])
        return RunFrames(rows, tables, planned.warnings() + replies.warnings + left_out)
    if labels or json:
        raise InputError(f"`labels` and `json` are for the run of a job file or a table, which {folder} is not.")
    if planned is None:
        results = read_scored(folder)
        return RunFrames(results.answers, results.tables, results.warnings)
    results = results_of(planned, Derived(folder))
    return RunFrames(results.in_full(results.answers), results.tables, results.warnings)


def read_scoring(folder: Path) -> tuple[Scoring, pl.DataFrame]:
    """With its answers."""
    try:
        scoring = msgspec.json.decode((folder / SCORING_FILE).read_bytes(), type=Scoring)
        answers = with_later_columns(pl.read_parquet(folder / "answers.parquet", glob=False))
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{folder} is not as `score` left it, so score the answers again: {error}") from None
    return scoring, answers


def read_scored(folder: Path) -> Results:
    scoring, answers = read_scoring(folder)
    margin = scoring.equivalence_margin
    return scored_results(folder, folder.name, answers, scoring.survey, scoring.seed, margin, scoring.provenance)
