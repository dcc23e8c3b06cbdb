"""From a run's log to its answers and tables."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from runner.analysis.agreement import FIT_ACCURACY
from runner.analysis.coded import Answers, CodedAnswers, code_answers
from runner.analysis.findings import Circumstances
from runner.analysis.tables import analyse
from runner.analysis.usage import summarise_usage
from runner.analysis.warnings import Caution, Evidence, ignored_schema, warnings
from runner.answers.callers import unused_replies
from runner.answers.study import TEXT_ROWS, in_full, read_study
from runner.answers.transcripts import transcripts_of
from runner.judge.checks.tables import judge_tables
from runner.log.derived import Derived
from runner.log.manifest import ModelRecord
from runner.log.money import read_money
from runner.log.plans import Planned, read_plans
from runner.report.results import Results
from runner.spec.model import EQUIVALENCE_MARGIN
from runner.survey.model import Survey


def build_results(run: Path) -> Results:
    return results_of(read_plans(run), Derived(run))


def results_of(planned: Planned, derived: Derived | None = None) -> Results:
    """Without `derived`, from the log alone."""
    return gather(planned, derived).analysed()


@dataclass(frozen=True)
class Gathered:
    """All that the log has to say. It does not hold the calls, so their memory is free for the analysis."""

    results: Results  # with only the tables about calls and judges
    coded: CodedAnswers
    logged: list[Caution]

    def analysed(self) -> Results:
        results, manifest = self.results, self.results.manifest
        assert manifest
        circumstances = _circumstances(results.tables, results.equivalence_margin, manifest.judge)
        tables = analyse(self.coded, results.survey, results.seed, circumstances) | results.tables
        margin = manifest.stopping.margin if manifest.stopping else None
        return replace(results, tables=finished(tables, self.coded, results.survey, self.logged, margin))


def gather(planned: Planned, derived: Derived | None) -> Gathered:
    study = read_study(planned, derived)
    manifest = study.manifest
    spend = read_money(planned.run, planned.damage).spend(study.calls.costs.known)
    usage = summarise_usage(study)
    about_judges, verdicts = judge_tables(study)
    answers, margin = study.slim_answers, manifest.spec.get("equivalence_margin", EQUIVALENCE_MARGIN)
    logged = [*(Caution("damaged_log", text) for text in planned.warnings()), *usage.warnings]
    logged += [Caution("unused_replies", text) for text in unused_replies(study)]
    if planned.may_be_outdated:
        logged.append(Caution("partial", "The results may be partial, since the newest plan may have been lost."))
    if manifest.spec.get("answer_format") == "constrained":
        logged += ignored_schema(map(study.with_text, answers.iter_slices(TEXT_ROWS)))
    results = Results(
        folder=planned.run,
        name=manifest.name,
        seed=manifest.seed,
        survey=manifest.survey,
        answers=answers,
        tables=usage.tables | about_judges,
        warnings=[caution.text for caution in logged],
        equivalence_margin=margin,
        manifest=manifest,
        spend=spend,
        transcripts=transcripts_of(study),
        in_full=partial(in_full, study.calls.lines),
        verdicts=verdicts,
    )
    return Gathered(results, code_answers(answers, manifest.survey), logged)


def _circumstances(tables: dict[str, pl.DataFrame], margin: float, judge: ModelRecord | None) -> Circumstances:
    usage = tables["usage"]
    return Circumstances(
        margin=margin,
        judge=judge.name if judge else "",
        judge_unfit=has_unfit_judge(tables),
        spent_usd=None if usage["unknown_cost_calls"].sum() else float(usage["cost_usd"].sum()),
    )


def has_unfit_judge(tables: dict[str, pl.DataFrame]) -> bool:
    fails_check = "judge_fitness" in tables and tables["judge_fitness"]["verdict"].first() == "unfit"
    fails_audit = "judge_audit" in tables and (tables["judge_audit"]["accuracy_high"].head(1) < FIT_ACCURACY).any()
    return fails_check or fails_audit


def finished(
    tables: dict[str, pl.DataFrame],
    answers: Answers,
    survey: Survey,
    logged: Iterable[Caution] = (),
    margin: float | None = None,
) -> dict[str, pl.DataFrame]:
    """With the warnings that they and the log give, and each marked if the study is unfinished."""
    tables = tables | {"warnings": warnings(Evidence(answers, survey, tables, margin), logged)}
    unfinished = "partial" in tables["warnings"]["kind"]
    return {name: table.with_columns(partial=pl.lit(unfinished)) for name, table in tables.items()}
