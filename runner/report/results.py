"""Everything that the report is made from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from runner.combining.source import Provenance
from runner.log.manifest import StudyManifest
from runner.log.money import Spend
from runner.spec.model import EQUIVALENCE_MARGIN
from runner.survey.model import Survey


@dataclass(frozen=True)
class Results:
    folder: Path
    name: str
    seed: int
    survey: Survey
    answers: pl.DataFrame  # of a run, as `Study.rows` has them: with no `text`, and with words as Categorical
    tables: dict[str, pl.DataFrame]  # by file name, without `.csv`
    warnings: list[str] = field(default_factory=list)  # just the log's; the table `warnings` has all
    equivalence_margin: float = EQUIVALENCE_MARGIN
    provenance: Provenance | None = None  # of several runs and files that are scored as one
    in_full: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: (
        rows
    )  # rows of `answers`, as `answers.parquet` has them
    # The rest is None for answers that were collected elsewhere.
    manifest: StudyManifest | None = None
    spend: Spend | None = None
    # Rows of `answers` in; the same in full, with `messages`, `judge_messages` (JSON text), `reasoning`, `verdict`.
    transcripts: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    verdicts: pl.DataFrame | None = None  # of every judge that the run has had
