"""`report`, and the end of a run: from the log to the files of answers, tables and report."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from runner.answers.parquet import write_parquet
from runner.combining.source import Provenance
from runner.commands.build import gather
from runner.errors import OutputError
from runner.files.saving import Drafts
from runner.files.spreadsheet import write_csv
from runner.judge.checks.tables import JUDGE_TABLES
from runner.log.derived import Derived
from runner.log.files import require_run
from runner.log.locks import RunLocks
from runner.log.plans import read_plans
from runner.report.results import Results
from runner.spec.model import EQUIVALENCE_MARGIN
from runner.survey.model import Survey

SCORING_FILE = "scoring.json"


class Scoring(msgspec.Struct, frozen=True):
    """With `answers.parquet`, all that the tables of answers from elsewhere follow from."""

    seed: int
    survey: Survey
    equivalence_margin: float = EQUIVALENCE_MARGIN
    provenance: Provenance | None = None


def publish(run: Path, notify: Callable[[str], None], *, report: bool = True) -> Results:
    require_run(run)
    with RunLocks(run, notify).publishing():
        gathered = gather(read_plans(run), derived := Derived(run, keeps=True))
        derived.drop_unused()
        return _reported(write_results(gathered.results, gathered.analysed), notify, report=report)


def write_all(results: Results, notify: Callable[[str], None], *, report: bool = True) -> Results:
    return _reported(write_results(results), notify, report=report)


def _reported(results: Results, notify: Callable[[str], None], *, report: bool) -> Results:
    if report:
        try:
            from runner.report.write import write_report

            for problem in write_report(results):
                notify(f"Warning: {problem}")
        except OutputError as error:
            raise OutputError(f"{error} The tables are up to date, and any earlier report is as it was.") from error
        except Exception as error:  # whatever went wrong in drawing, the paid work is safe
            (results.folder / "report.html").unlink(missing_ok=True)  # an older one would contradict the tables
            notify(f"Warning: the report could not be made ({error!r}). The log and the tables are unharmed.")
    return results


def write_results(results: Results, finish: Callable[[], Results] | None = None) -> Results:
    """`finish` gives the results with all their tables. It runs while the answers are being written."""
    folder = results.folder
    with Drafts() as drafts, ThreadPoolExecutor(1) as other_core:
        rows = other_core.submit(_write_rows, results, drafts)
        results = finish() if finish else results
        for name, table in results.tables.items():
            with drafts.of(folder / "tables" / f"{name}.csv") as file:
                write_csv(table, file)
        if results.manifest is None:
            with drafts.of(folder / SCORING_FILE) as file:
                scoring = Scoring(results.seed, results.survey, results.equivalence_margin, results.provenance)
                file.write(msgspec.json.encode(scoring))
        rows.result()
    _remove_outdated(results)
    return results


def _write_rows(results: Results, drafts: Drafts) -> None:
    with drafts.of(results.folder / "answers.parquet") as file:
        write_parquet(results.answers, file, results.in_full)
    if results.verdicts is not None:
        with drafts.of(results.folder / "verdicts.parquet") as file:
            write_parquet(results.verdicts, file)


def _remove_outdated(results: Results) -> None:
    folder = results.folder
    if results.manifest is None:
        if results.provenance is None:
            (folder / "tables" / "sources.csv").unlink(missing_ok=True)
        return
    # What was written about an earlier judge must not pass for the present one's.
    for name in JUDGE_TABLES:
        if name not in results.tables:
            (folder / "tables" / f"{name}.csv").unlink(missing_ok=True)
    if results.verdicts is None:
        (folder / "verdicts.parquet").unlink(missing_ok=True)
