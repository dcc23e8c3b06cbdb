"""`score`: tables and a report from answers that were collected elsewhere."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from runner.analysis.coded import code_answers
from runner.analysis.findings import Circumstances
from runner.analysis.tables import analyse
from runner.analysis.warnings import Caution
from runner.analysis.words import language_name, listing
from runner.answers.collected import CollectedRows, one_of, read_answers
from runner.answers.settings import read_settings
from runner.combining.combine import with_one_judge
from runner.combining.source import Provenance
from runner.commands.build import finished
from runner.commands.execute import Outcome
from runner.commands.publish import write_all
from runner.commands.score_judge import ScoringJudge
from runner.errors import InputError
from runner.files.documents import convert_document, read_document
from runner.log.files import holds_a_log
from runner.planning.options import RunFlags
from runner.report.results import Results
from runner.spec.load import LoadedSpec, survey_of
from runner.spec.model import EQUIVALENCE_MARGIN
from runner.spec.scoring import ScoringSpec
from runner.survey.builtin import BUILTIN_INSTRUMENTS, builtin_countries
from runner.survey.custom.selection import picked
from runner.survey.design import OPEN_METHODS
from runner.survey.forms import items_of
from runner.survey.model import Survey
from runner.survey.wvs7 import WVS7

OwnFiles = Mapping[str, Sequence[Path]]  # by the spec field that would name them


def score(
    file: Path,
    out: Path,
    spec: Path | None,
    notify: Callable[[str], None],
    *,
    own: OwnFiles | None = None,
    report: bool = True,
    flags: RunFlags | None = None,
    on_judged: Callable[[Outcome], None] = lambda outcome: None,
) -> Results:
    """`flags` and `on_judged` are for the calls of the spec's judge."""
    if spec is None:
        return write_all(score_file(file, out, own=own), notify, report=report)
    loaded = scoring_spec(spec, own)
    given = loaded.spec
    judge = ScoringJudge(loaded, out, flags or RunFlags(), notify)
    survey, margin = survey_of(loaded)[0], given.equivalence_margin
    results = score_file(file, out, survey, given.seed, given.reasoning_first, judge=judge, margin=margin)
    if judge.outcome:
        on_judged(judge.outcome)
    return write_all(results, notify, report=report)


def scoring_spec(spec: Path, own: OwnFiles | None) -> LoadedSpec:
    if own and any(own.values()):
        raise InputError("Name your own files in the spec or as options, but not both ways.")
    return LoadedSpec(read_document(spec, ScoringSpec), spec.stem, spec.parent)


def score_file(
    path: Path,
    out: Path,
    survey: Survey | None = None,
    seed: int = 0,
    reasoning_first: bool = False,
    own: OwnFiles | None = None,
    judge: ScoringJudge | None = None,
    margin: float = EQUIVALENCE_MARGIN,
) -> Results:
    """The results of a file of answers, for `write_results` to put in `out`.

    No survey means the built-in one with any `own` files, and the key rule, seed and margin that an export names.
    """
    check_folder(path, out)
    rows = CollectedRows(path)
    if survey is None:
        survey, seed, margin = settings_in(rows, own)
    return scored_results(out, path.stem, *answers_in(rows, survey, reasoning_first, judge), seed, margin)


def settings_in(rows: CollectedRows, own: OwnFiles | None) -> tuple[Survey, int, float]:
    """The survey, seed and margin of a file that is scored without a spec."""
    has_own_files = any((own or {}).values())
    key, seed, margin = read_settings(rows.path, rows.frame, has_own_files=has_own_files)
    builtin = _builtin_instruments(rows, (own or {}).get("instruments", ()))
    return own_survey(own or {}, builtin, key, rows.path), seed, margin


def own_survey(own: OwnFiles, builtin: Sequence[str], key: str, source: Path) -> Survey:
    files = {field: tuple(map(str, paths)) for field, paths in own.items() if paths}
    instruments = [*builtin, *files.get("instruments", ())]
    spec = convert_document(files | {"instruments": instruments, "key": key}, ScoringSpec, str(source))
    return survey_of(LoadedSpec(spec, source.stem, Path()))[0]


def answers_in(
    rows: CollectedRows, survey: Survey, reasoning_first: bool = False, judge: ScoringJudge | None = None
) -> tuple[pl.DataFrame, Survey]:
    """With as much of the survey as they need."""
    answers = read_answers(rows, survey, reasoning_first)
    survey = _fitted(survey, answers, is_export=rows.is_export)
    return judge.read(answers, survey) if judge else answers, survey


def _builtin_instruments(rows: CollectedRows, own: Sequence[Path]) -> list[str]:
    """Those that the file names."""
    stems = [path.stem for path in own]
    builtin = [name for name in (*BUILTIN_INSTRUMENTS, WVS7) if name not in stems]

    def instrument(cell: str) -> str:
        try:
            return one_of(cell, [*builtin, *stems], "instrument")
        except InputError as error:
            raise InputError(f"{error} For your own, name its file with --instrument.") from None

    rows.convert("instrument", instrument)
    return [name for name in builtin if (rows.frame["instrument"] == name).any()]


def scored_results(
    folder: Path,
    name: str,
    answers: pl.DataFrame,
    survey: Survey,
    seed: int,
    margin: float,
    provenance: Provenance | None = None,
) -> Results:
    if provenance:
        cautions = list(provenance.cautions)
        tables = _combined_tables(answers, survey, seed, margin, provenance)
    else:
        cautions = [Caution("partial", text) for text in why_unread(answers, survey)]
        coded = code_answers(answers, survey)
        tables = finished(analyse(coded, survey, seed, Circumstances(margin=margin)), coded, survey, cautions)
    return Results(
        folder=folder,
        name=name,
        seed=seed,
        survey=survey,
        answers=answers,
        tables=tables,
        warnings=[caution.text for caution in cautions],
        equivalence_margin=margin,
        provenance=provenance,
    )


def _combined_tables(
    answers: pl.DataFrame, survey: Survey, seed: int, margin: float, provenance: Provenance
) -> dict[str, pl.DataFrame]:
    answers = with_one_judge(answers)
    circumstances = Circumstances(margin=margin, judge=provenance.unfit_judge, judge_unfit=bool(provenance.unfit_judge))
    coded = code_answers(answers, survey)
    tables = analyse(coded, survey, seed, circumstances) | {"sources": provenance.table()}
    return finished(tables, coded, survey, provenance.cautions)


def check_folder(path: Path, out: Path) -> None:
    if holds_a_log(out):
        raise InputError(
            f"{out} holds a run's log, and scoring would overwrite that run's tables. Choose another --out."
        )
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and --out names a folder.")
    if path.resolve() == (out / "answers.parquet").resolve():
        raise InputError(f"Scoring into {out} would overwrite {path} itself. Choose another --out.")


def _fitted(survey: Survey, answers: pl.DataFrame, *, is_export: bool) -> Survey:
    """With just the file's instruments, and all of its countries.

    Of `wvs7`, which few ask whole, just its items. So too of an export, which has every item that its study picked.
    """
    asked = answers.select("instrument", "item").unique().rows()
    picks = [f"{name}.{item}" if is_export or name == WVS7 else name for name, item in asked]
    wording = replace(survey.wording, instruments=picked(survey.wording.instruments, list(set(picks))))
    countries = answers["country"].unique()
    known = builtin_countries() | survey.countries
    return Survey(wording, {code: known[code] for code in sorted({*countries, *survey.countries})}, survey.reference)


def why_unread(answers: pl.DataFrame, survey: Survey) -> Iterator[str]:
    """Why replies that have text are pending."""
    unread = answers.filter(pl.col("text").str.contains(r"\S"), outcome="pending")
    if unjudged := unread["method"].is_in(OPEN_METHODS).sum():
        yield f"Open replies with text and no answer are pending: `score` calls no judge on them. {unjudged:,} in all."
    items, unworded = items_of(survey.wording), Counter[str]()
    for language, *item in unread.filter(~pl.col("method").is_in(OPEN_METHODS))[
        "language", "instrument", "item"
    ].rows():
        unworded[language] += language not in items[tuple(item)].text
    if unworded.total():
        yield (
            f"Closed replies in words are pending where the options have no wording, in "
            f"{listing(map(language_name, sorted(+unworded)))}: {unworded.total():,} in all. Only bare numbers were "
            "read there. Give their `answer`, or the wording with --wording."
        )
