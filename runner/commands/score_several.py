"""`score` on several runs and files, as one study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import polars as pl

from runner.analysis.warnings import Caution, Evidence, judge_cautions
from runner.analysis.words import listing
from runner.answers.collected import CollectedRows
from runner.answers.settings import read_settings
from runner.answers.stamps import exported_stamps, logged_stamps
from runner.combining.combine import combine
from runner.combining.facts import judge_named_in, model_facts, study_facts
from runner.combining.source import Source, SourceKind, labels_of
from runner.combining.surveys import merged_survey
from runner.commands.build import gather, has_unfit_judge
from runner.commands.execute import Outcome
from runner.commands.load import read_scoring
from runner.commands.publish import SCORING_FILE, Scoring, write_all
from runner.commands.score import (
    OwnFiles,
    answers_in,
    check_folder,
    own_survey,
    scored_results,
    scoring_spec,
    settings_in,
    why_unread,
)
from runner.commands.score_judge import ScoringJudge
from runner.errors import InputError
from runner.files.messages import folded
from runner.log.derived import Derived
from runner.log.files import holds_a_log
from runner.log.plans import read_plans
from runner.planning.options import RunFlags
from runner.report.results import Results
from runner.spec.load import LoadedSpec, survey_of
from runner.survey.builtin import BUILTIN_INSTRUMENTS
from runner.survey.model import Survey
from runner.survey.wvs7 import WVS7

_BUILTIN = (*BUILTIN_INSTRUMENTS, WVS7)


def score_several(
    paths: Sequence[Path],
    out: Path,
    spec: Path | None,
    notify: Callable[[str], None],
    *,
    own: OwnFiles,
    report: bool,
    flags: RunFlags,
    on_judged: Callable[[Outcome], None],
) -> Results:
    """The seed and the margin are the spec's, or else those of the first source."""
    distinct = _distinct(paths, out)
    labels = dict(zip(distinct, labels_of(distinct), strict=True))
    loaded = scoring_spec(spec, own) if spec else None
    read = {path: _folder_source(path, label) for path, label in labels.items() if path.is_dir()}
    files = _FileReader(own=own, folders=list(read.values()), loaded=loaded)
    if loaded:
        files.chosen, files.judge = survey_of(loaded)[0], ScoringJudge(loaded, out, flags, notify)
    opened = {path: CollectedRows(path) for path in labels if path not in read}
    for path in list(opened):
        read[path] = files.source(opened.pop(path), labels[path])
        if files.judge and (outcome := files.judge.outcome):
            on_judged(outcome)
            files.judge.outcome = None
            if outcome.interrupted:
                raise KeyboardInterrupt
    sources = [read[path] for path in labels]
    chosen = files.chosen or _with_own_files(own, sources, out)
    seed, margin = (
        (loaded.spec.seed, loaded.spec.equivalence_margin) if loaded else (sources[0].seed, sources[0].margin)
    )
    notes = ["A source that is named twice counts once."] * (len(distinct) < len(paths)) + files.notes
    if not loaded and len({source.margin for source in sources}) > 1:
        notes.append(f"The findings use the margin of {sources[0].label}, {margin:g} points.")
    whole = combine(sources, chosen, notes)
    results = scored_results(out, out.resolve().name, whole.answers, whole.survey, seed, margin, whole.provenance)
    return write_all(results, notify, report=report)


def _distinct(paths: Sequence[Path], out: Path) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        check_folder(path, out)
        if path.resolve() == out.resolve():
            raise InputError(f"Scoring into {out} would overwrite one of the sources. Choose another --out.")
        found.setdefault(path.resolve(), path)
    return list(found.values())


def _with_own_files(own: OwnFiles, sources: Sequence[Source], out: Path) -> Survey | None:
    if not any(own.values()):
        return None
    asked = {name for source in sources for name in source.survey.wording.instruments}
    asked -= {path.stem for path in own.get("instruments", ())}
    keys = {source.key for source in sources} - {None}
    key = "mean" if keys == {"mean"} else "mode"
    return own_survey(own, [name for name in _BUILTIN if name in asked], key, out)


def _folder_source(folder: Path, label: str) -> Source:
    if holds_a_log(folder) or not (folder / SCORING_FILE).is_file():
        return _run_source(folder, label)
    scoring, answers = read_scoring(folder)
    if scoring.provenance:
        names = listing(dict.fromkeys(row.source for row in scoring.provenance.rows))
        raise InputError(f"{folder} holds several sources as one already ({names}). Name those instead.")
    return _collected_source(label, "scored", answers, scoring)


def _run_source(run: Path, label: str) -> Source:
    gathered = gather(read_plans(run), Derived(run))
    results, manifest = gathered.results, gathered.results.manifest
    assert manifest
    answers, versions = results.in_full(results.answers), results.tables["model_versions"]
    cautions = [*gathered.logged, *judge_cautions(Evidence(gathered.coded, results.survey, results.tables))]
    if manifest.stopping:  # only the run's own analysis can tell
        missed = gathered.analysed().tables["warnings"].filter(kind="margin_missed")
        cautions += (Caution("margin_missed", text) for text in missed["text"])
    return Source(
        label=label,
        kind="run",
        answers=answers,
        survey=results.survey,
        seed=results.seed,
        margin=results.equivalence_margin,
        key=manifest.spec.get("key", "mode"),
        cautions=cautions,
        judge_unfit=has_unfit_judge(results.tables),
        stamps=cache(partial(logged_stamps, run)),
        versions=versions,
        facts=study_facts(manifest, answers),
        model_facts={record.name: model_facts(record, versions) for record in manifest.models},
    )


def _collected_source(label: str, kind: SourceKind, answers: pl.DataFrame, scoring: Scoring) -> Source:
    unread = (Caution("partial", why) for why in why_unread(answers, scoring.survey))
    return Source(
        label=label,
        kind=kind,
        answers=answers,
        survey=scoring.survey,
        seed=scoring.seed,
        margin=scoring.equivalence_margin,
        cautions=[*unread, *judge_cautions(Evidence(answers, scoring.survey, {}))],
        facts=judge_named_in(answers),
    )


@dataclass(kw_only=True)
class _FileReader:
    own: OwnFiles
    folders: list[Source]
    loaded: LoadedSpec | None
    chosen: Survey | None = None  # the spec's
    judge: ScoringJudge | None = None
    notes: list[str] = field(default_factory=list)

    def source(self, rows: CollectedRows, label: str) -> Source:
        key = None
        if self.loaded and self.chosen:
            spec = self.loaded.spec
            seed, margin = spec.seed, spec.equivalence_margin
            answers, survey = answers_in(rows, self.chosen, spec.reasoning_first, self.judge)
        else:
            key, seed, margin = read_settings(rows.path, rows.frame, has_own_files=True)
            answers, survey = answers_in(rows, self._borrowed_survey(rows, label) or settings_in(rows, self.own)[0])
        source = _collected_source(label, "file", answers, Scoring(seed, survey, margin))
        stamps = exported_stamps(rows.frame)
        return replace(source, key=key, stamps=lambda: stamps)

    def _borrowed_survey(self, rows: CollectedRows, label: str) -> Survey | None:
        """A file that needs files of the user's own can take what they held from the runs beside it."""
        named = set(map(folded, rows.frame["instrument"].unique()))
        needs_files = (rows.frame["study_files"] != "").any() or not named <= {*_BUILTIN}
        lenders = [each for each in self.folders if named <= {*map(folded, each.survey.wording.instruments)}]
        if any(self.own.values()) or not needs_files or not lenders:
            return None
        labels = listing(each.label for each in lenders)
        self.notes.append(f"{label} is read with the items and human figures of {labels}.")
        return merged_survey(lenders)
