"""Tables for answers that were collected elsewhere."""

from pathlib import Path

import polars as pl
from msgspec.structs import replace

from runner.analysis.tables import analyse
from runner.errors import InputError
from runner.results.build import mark_partial
from runner.results.collected import read_answers
from runner.results.model import Results
from runner.results.scan import holds_a_log
from runner.spec.survey import build_survey
from runner.survey.builtin import BUILTIN_INSTRUMENTS, builtin_countries
from runner.survey.model import OPEN_METHODS, Survey


def score_file(path: Path, out: Path, survey: Survey | None = None, seed: int = 0) -> Results:
    """The results of a file of answers, for `write_results` to put in `out`. No survey means the built-in one."""
    _check_folder(path, out)
    known = survey or _builtin_survey(list(BUILTIN_INSTRUMENTS))
    answers = read_answers(path, known)
    used = [name for name in known.wording.instruments if (answers["instrument"] == name).any()]
    survey = _fitted(survey or _builtin_survey(used), used, set(answers["country"].unique()))
    tables = mark_partial(analyse(answers, survey, seed), answers)
    return Results(out, path.stem, seed, survey, answers, tables, _warnings(answers))


def _check_folder(path: Path, out: Path) -> None:
    if holds_a_log(out):
        raise InputError(
            f"{out} holds a run's log, and scoring would overwrite that run's tables. Choose another --out."
        )
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and --out names a folder.")
    if path.resolve() == (out / "answers.parquet").resolve():
        raise InputError(f"Scoring into {out} would overwrite {path} itself. Choose another --out.")


def _builtin_survey(instruments: list[str]) -> Survey:
    return build_survey(instruments=instruments, wording=(), reference=(), countries=(), key="mode", base=Path())[0]


def _fitted(survey: Survey, instruments: list[str], countries: set[str]) -> Survey:
    """With just the file's instruments, and all of its countries."""
    wording = replace(survey.wording, instruments={name: survey.wording.instruments[name] for name in instruments})
    known = builtin_countries() | survey.countries
    return Survey(wording, {code: known[code] for code in sorted({*countries, *survey.countries})}, survey.reference)


def _warnings(answers: pl.DataFrame) -> list[str]:
    unjudged = pl.col("method").is_in(OPEN_METHODS) & pl.col("text").is_not_null() & (pl.col("outcome") == "pending")
    if count := answers.select(unjudged.sum()).item():
        return [f"Open replies with text and no answer are pending, since `score` calls no judge: {count:,} in all."]
    return []
