"""The one reader of what a run planned: its manifests, prompts and requests. A damaged one is named and left out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from runner.errors import InputError
from runner.log.files import SEGMENT_SPAN, UNREADABLE, Damage, check_formats, require_run
from runner.log.manifest import CheckManifest, JobsManifest, ModelRecord, StudyManifest
from runner.log.reader import read_log, records_at
from runner.log.records import LogHeader, Manifest, PlanRecord, Prompt, Request
from runner.log.stages import CellStage, Levels, StageRecord, all_levels, narrowed

OUTDATED = (
    "The newest plan may have been lost, so this may be an earlier, smaller one. "
    "Run the same command as last time: it restores the plan, and reuses every reply in the log."
)
_MOST_DAMAGE_NAMED = 20
_CONTENTS = {"study": StudyManifest, "jobs": JobsManifest, "check": CheckManifest}


class _UnreadPrompt(msgspec.Struct, tag="prompt", gc=False): ...


class _UnreadRequest(msgspec.Struct, tag="request", gc=False): ...


@dataclass
class LoggedJudge:
    name: str
    manifests: list[StudyManifest] = field(default_factory=list)  # those that have it


@dataclass
class Planned:
    """What a run's plan files hold. Lists are oldest first."""

    run: Path
    damage: list[Damage]
    manifest: StudyManifest | JobsManifest | None = None  # the newest
    manifest_segment: int = 0
    studies: list[StudyManifest] = field(default_factory=list)
    checks: list[CheckManifest] = field(default_factory=list)
    encoded: list[Manifest] = field(default_factory=list)  # studies and checks as logged, to tell if one has changed
    models: list[ModelRecord] = field(default_factory=list)  # of every manifest, judges too
    providers: dict[str, dict[str, Any]] = field(default_factory=dict)  # the newest settings of each
    judges: dict[str, LoggedJudge] = field(default_factory=dict)  # of every study manifest, by `judge_id`
    judge_frames: dict[str, list[dict[str, dict[str, str]]]] = field(default_factory=dict)  # logged with each judge id
    endpoints: dict[str, dict[int, str]] = field(default_factory=dict)  # by provider, then from which position on
    stages: dict[str, dict[Levels, CellStage]] = field(default_factory=dict)  # the newest, by `Stopping.id`
    unsettled: bool = False  # whether `until` may yet want more than `manifest` names

    def study(self) -> StudyManifest:
        if isinstance(self.manifest, StudyManifest):
            return self.manifest
        if self.manifest is not None:
            raise InputError(f"{self.run} is the run of a job file, not of a study. `export` gives its replies.")
        lost = "".join(f" {damage}" for damage in self.damage[:3])
        raise InputError(f"The log in {self.run} holds no study. Run a spec with this folder as --out.{lost}")

    @property
    def may_be_outdated(self) -> bool:
        """Whether a later plan file is damaged, so that a newer manifest may have been lost."""
        plans = (damage for damage in self.damage if damage.path.name.endswith(".plan.jsonl"))
        return any((damage.segment or 0) > self.manifest_segment for damage in plans)

    def newest(self, kind: str) -> Manifest | None:
        """None if that is in doubt, so that a resume logs its manifest again."""
        if self.may_be_outdated:
            return None
        return next((manifest for manifest in reversed(self.encoded) if manifest.kind == kind), None)

    def warnings(self) -> list[str]:
        distinct = dict.fromkeys(self.damage)
        named = [str(damage) for damage in distinct][:_MOST_DAMAGE_NAMED]
        more = len(distinct) - len(named)
        if more:
            named.append(f"The log is damaged in {more:,} more places. `verify` lists them.")
        if self.manifest and self.may_be_outdated:
            named.append(OUTDATED)
        return named

    def prompts_and_requests(self) -> Iterator[tuple[int, Prompt | Request]]:
        """With their positions, as the files stand now. There can be millions, so they are read only when wanted."""
        for positions, records in read_log(self.run, "plan", PlanRecord, self.damage):
            yield from (pair for pair in zip(positions, records, strict=True) if type(pair[1]) in (Prompt, Request))

    def logged_ids(self) -> set[str]:
        return {record.id for _, record in self.prompts_and_requests()}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {record.id: at for at, record in self.prompts_and_requests()}

    def look_up(self, ids: Iterable[str | None]) -> dict[str, Any]:
        """Prompts or requests by id. One that damage has lost is left out."""
        wanted = {self._positions[name] for name in ids if name in self._positions}
        return {record.id: record for record in records_at(self.run, "plan", PlanRecord, wanted).values()}

    def _add(self, record: Manifest, at: int) -> None:
        if record.kind == "stage":
            moved = msgspec.json.decode(record.content, type=StageRecord)
            self.stages.setdefault(moved.stopping, {}).update((stage.cell, stage) for stage in moved.cells)
            return
        manifest = msgspec.json.decode(record.content, type=_CONTENTS[record.kind])
        judges = (getattr(manifest, "judge", None), *getattr(manifest, "other_judges", {}).values())
        for model in filter(None, (*getattr(manifest, "models", ()), *judges)):
            self.models.append(model)
            self.endpoints.setdefault(model.provider, {})[at - at % SEGMENT_SPAN] = model.endpoint
        self.providers.update(manifest.providers)
        if not isinstance(manifest, JobsManifest):
            self.encoded.append(record)
        if isinstance(manifest, CheckManifest):
            self.checks.append(manifest)
            self.judge_frames.setdefault(manifest.judge_id, []).append(manifest.wording.frames)
        else:
            self.manifest, self.manifest_segment = manifest, at // SEGMENT_SPAN
        if isinstance(manifest, StudyManifest):
            self.studies.append(manifest)
            self._add_judges(manifest)

    def _add_judges(self, manifest: StudyManifest) -> None:
        for judge_id, record in manifest.judges.items():
            self.judge_frames.setdefault(judge_id, []).append(manifest.survey.wording.frames)
            judge = self.judges.setdefault(judge_id, LoggedJudge(""))
            judge.name = record.name
            judge.manifests.append(manifest)


def read_plans(run: Path, *, may_be_new: bool = False) -> Planned:
    (check_formats if may_be_new else require_run)(run)
    planned = Planned(run, [])
    outline = LogHeader | Manifest | _UnreadPrompt | _UnreadRequest
    for positions, records in read_log(run, "plan", outline, planned.damage):
        for at, record in zip(positions, records, strict=True):
            if type(record) is Manifest:
                try:
                    planned._add(record, at)
                except UNREADABLE as error:
                    planned.damage.append(Damage.at(run, "plan", at, str(error)))
    if isinstance(study := planned.manifest, StudyManifest) and study.stopping:
        stages = planned.stages.get(study.stopping.id, {})
        planned.manifest = narrowed(study, stages, study.stopping.first)
        planned.unsettled = not {cell for cell in stages if stages[cell].last} >= set(all_levels(study))
    return planned
