"""One of the runs or files that are scored together, and what is kept about them all."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import polars as pl
from msgspec import Struct
from msgspec.structs import astuple, fields

from runner.analysis.warnings import Caution
from runner.survey.model import Survey

SourceKind = Literal["run", "scored", "file"]
Topic = Literal["wording", "settings", "judge"]
Subject = tuple[Topic, str]
Facts = dict[Subject, str]  # what a source does not record is absent


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    label: str
    kind: SourceKind
    answers: pl.DataFrame  # as in `answers.parquet`
    survey: Survey
    seed: int
    margin: float
    cautions: Sequence[Caution]  # those of its own warnings that the answers alone do not show
    key: str | None = None  # the rule for the human answer, if it is known
    judge_unfit: bool = False
    stamps: Callable[[], pl.DataFrame] | None = None  # as in `runner.answers.stamps`. It may take a pass over a log
    versions: pl.DataFrame | None = None  # a run's table `model_versions`
    facts: Facts = field(default_factory=dict)
    model_facts: dict[str, Facts] = field(default_factory=dict)


class SourceRow(Struct, frozen=True, kw_only=True):
    """A row of `tables/sources.csv`: one model of one source."""

    source: str
    kind: str
    source_model: str
    model: str | None  # None if it adds nothing to the other sources
    judge: str | None
    served_model: str | None
    first_at: str | None
    last_at: str | None
    replies: int
    counted: int
    repeated: int


class Provenance(Struct, frozen=True, kw_only=True):
    """What the tables need to know of the sources, once the answers are one frame."""

    rows: tuple[SourceRow, ...]
    cautions: tuple[Caution, ...]
    unfit_judge: str  # the name of any that failed its check in a source

    def table(self) -> pl.DataFrame:
        schema = {each.name: pl.Int64 if each.type is int else pl.String for each in fields(SourceRow)}
        return pl.DataFrame(list(map(astuple, self.rows)), schema, orient="row")


def labels_of(paths: Sequence[Path]) -> list[str]:
    """Each one's name, with its ending or its folder's name where that tells two apart, or else with a number."""
    whole = [path.absolute() if path.name not in ("", "..") else path.resolve() for path in paths]
    choices = [
        (path.name if path.is_dir() else path.stem, path.name, f"{path.parent.name}/{path.name}") for path in whole
    ]
    uses = [Counter(column) for column in zip(*choices, strict=True)]
    return [
        next((name for name, used in zip(names, uses, strict=True) if used[name] == 1), f"{names[0]} #{number}")
        for number, names in enumerate(choices, 1)
    ]
