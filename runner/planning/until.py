"""A study with `until`, stage by stage: which repetitions are wanted now, by the replies in the log."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from runner.analysis.reply_scores import cell_scores
from runner.analysis.stopping import FIRST_STAGE, current_stage
from runner.answers.study import read_study, spelled
from runner.judge.reading import GAVE_UP
from runner.log.history import History
from runner.log.identity import digest, in_shard
from runner.log.locks import Shard
from runner.log.manifest import Stopping, StudyManifest
from runner.log.plans import Planned
from runner.log.records import Manifest
from runner.log.stages import CellStage, Levels, StageRecord, levels_of, narrowed, wanted
from runner.survey.design import CELL, EXACT_METHODS

# A job that a resume would send again. A verdict that was invalid twice is final.
_WAITING = (
    pl.col("record").is_null()
    | (pl.col("outcome") == "pending")
    | ((pl.col("outcome") == "judge_failed") & (pl.col("error") != GAVE_UP))
)


def with_stopping(manifest: StudyManifest, margin: float) -> StudyManifest:
    """Stages hold for as long as the questions, their judge and the keys stay the same."""
    asked = [(*levels_of(cell), cell.item, cell.request, cell.judge_requests) for cell in manifest.cells]
    keys = msgspec.to_builtins(manifest.survey.reference.items)
    name = digest(margin, manifest.repetitions, asked, keys)
    return msgspec.structs.replace(manifest, stopping=Stopping(name, margin, min(FIRST_STAGE, manifest.repetitions)))


class Stages:
    def __init__(self, manifest: StudyManifest, planned: Planned, models: Collection[str]) -> None:
        assert manifest.stopping
        self._manifest, self._stopping, self._planned = manifest, manifest.stopping, planned
        self._models = models
        self._stages = dict(planned.stages.get(manifest.stopping.id, {}))
        self._items: dict[Levels, set[str]] = defaultdict(set)
        for cell in manifest.cells:
            self._items[levels_of(cell)].add(cell.item)
        self.homes = _homes(manifest)
        self._home_of_cell = {levels_of(cell): self.homes[cell.request] for cell in manifest.cells}

    def unsettled(self, shard: Shard) -> list[Levels]:
        """Of the models that are being asked."""
        return [cell for cell in self._open(shard) if cell[CELL.index("model")] in self._models]

    def _open(self, shard: Shard) -> list[Levels]:
        """A shard takes whole cells, so that it never waits for another's replies."""
        own = (cell for cell in self._items if in_shard(self._home_of_cell[cell], 0, shard))
        return [cell for cell in own if not (cell in self._stages and self._stages[cell].last)]

    def limits(self, *, at_most: bool = False) -> dict[str, int]:
        """By request, how many repetitions are wanted now, or could come to be."""
        stages = {cell: stage for cell, stage in self._stages.items() if stage.last or not at_most}
        otherwise = self._manifest.repetitions if at_most else self._stopping.first
        limits: dict[str, int] = {}
        for cell in self._manifest.cells:
            limits[cell.request] = max(limits.get(cell.request, 0), wanted(cell, stages, otherwise))
        return limits

    def advance(self, history: History, shard: Shard) -> list[Manifest]:
        """Gives the record to log, if any cell has gone on. Of all models: the tables keep to what is logged."""
        if not (cells := set(self._open(shard))):
            return []
        moved = [stage for stage in self._decide(cells, history) if stage != self._stages.get(stage.cell)]
        self._stages |= {stage.cell: stage for stage in moved}
        record = StageRecord(self._stopping.id, moved)
        return [Manifest("stage", msgspec.Raw(msgspec.json.encode(record)))] if moved else []

    def _decide(self, cells: set[Levels], history: History) -> Iterator[CellStage]:
        manifest, most = self._manifest, self._manifest.repetitions
        # Equal closed replies share one verdict, which may have been bought for any cell with the same question.
        judged = {cell.judge_prompt for cell in manifest.cells if levels_of(cell) in cells} - {None}
        questions = [cell for cell in manifest.cells if levels_of(cell) in cells or cell.judge_prompt in judged]
        reached = min(most, max(1, *(history.done.get(cell.request, 0).bit_length() for cell in questions)))
        so_far = narrowed(msgspec.structs.replace(manifest, cells=questions), {}, reached)
        rows = spelled(read_study(replace(self._planned, manifest=so_far, damage=[])).rows)
        first_waiting = pl.col("repetition").filter(_WAITING).min().fill_null(reached)
        settled = {row[:-1]: row[-1] for row in rows.group_by(*CELL, "item").agg(first_waiting).iter_rows()}
        scored = {each.cell: each for each in cell_scores(rows, manifest.survey)}
        for cell in sorted(cells):
            items = sorted(self._items[cell])
            # With no human key there is no score to stop on, and with no sampling noise no call to save.
            if cell not in scored or cell[CELL.index("method")] in EXACT_METHODS:
                yield CellStage(cell, dict.fromkeys(items, most), last=True)
                continue
            keyed = scored[cell]
            stage = current_stage(
                keyed.scores,
                np.array([settled[*cell, item] for item in keyed.items]),
                self._stopping.margin,
                most,
                people=keyed.of_people,
            )
            counts = dict(zip(keyed.items, stage.repetitions.tolist(), strict=True))
            yield CellStage(cell, {item: counts.get(item, min(counts.values())) for item in items}, stage.last)


def _homes(manifest: StudyManifest) -> dict[str, str]:
    """For each request, the one whose shard it goes to. Cells that share calls, as the control's do, go together."""
    leader: dict[object, object] = {}

    def find(node: object) -> object:
        while leader.setdefault(node, node) != node:
            leader[node] = node = leader[leader[node]]
        return node

    for cell in manifest.cells:
        leader[find(cell.request)] = find(levels_of(cell))
    first: dict[object, str] = {}
    return {cell.request: first.setdefault(find(cell.request), cell.request) for cell in manifest.cells}
