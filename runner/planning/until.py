"""A study with `until`, stage by stage: which repetitions are wanted now, by the replies in the log."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np
import polars as pl

from runner.analysis.reply_scores import cell_scores
from runner.analysis.stopping import FIRST_STAGE, current_stage
from runner.answers.study import read_study
from runner.grid.narrowed import levels_in
from runner.grid.product import ProductGrid
from runner.judge.chain import StudyLinks
from runner.judge.reading import GAVE_UP
from runner.log.history import History
from runner.log.identity import digest, in_shard
from runner.log.locks import Shard
from runner.log.manifest import Stopping, StudyManifest
from runner.log.plans import Planned
from runner.log.records import Manifest
from runner.log.stages import CellStage, Levels, StageRecord, all_levels, narrowed
from runner.survey.design import CELL, EXACT_METHODS

# A job that a resume would send again. A verdict that was invalid twice is final.
_WAITING = (
    pl.col("record").is_null()
    | (pl.col("outcome") == "pending")
    | ((pl.col("outcome") == "judge_failed") & (pl.col("error") != GAVE_UP))
)


def with_stopping(manifest: StudyManifest, margin: float) -> StudyManifest:
    """Stages hold for as long as the questions, their judge and the keys stay the same."""
    survey, models = manifest.survey, [model.name for model in manifest.models]
    countries = [survey.countries[code] for code in sorted(manifest.countries)]
    asked = (manifest.design, models, manifest.seed, manifest.spec["reasoning_first"], manifest.judge_unreadable)
    words = (survey.wording, countries, survey.populations)
    name = digest(margin, manifest.repetitions, msgspec.to_builtins((asked, words, survey.reference.items)))
    return msgspec.structs.replace(manifest, stopping=Stopping(name, margin, min(FIRST_STAGE, manifest.repetitions)))


class Stages:
    def __init__(self, links: StudyLinks[ProductGrid], planned: Planned, models: Collection[str]) -> None:
        manifest = links.grid.manifest
        assert manifest.stopping
        self._manifest, self._stopping, self._planned = manifest, manifest.stopping, planned
        self._links = links
        self._models = models
        self._stages = dict(planned.stages.get(manifest.stopping.id, {}))
        self._cells = all_levels(manifest)

    def unsettled(self, shard: Shard) -> list[Levels]:
        """Of the models that are being asked."""
        return [cell for cell in self._open(shard) if cell[CELL.index("model")] in self._models]

    def _open(self, shard: Shard) -> list[Levels]:
        """A shard takes whole cells, so that it never waits for another's replies."""
        own = (cell for cell in self._cells if shard[1] == 1 or in_shard(self._homes[cell], 0, shard))
        return [cell for cell in own if not (cell in self._stages and self._stages[cell].last)]

    def home_of(self, request: str) -> str | None:
        """The request whose shard it goes to."""
        number = self._links.number_of(request)
        return None if number is None else self._homes[self._cells[self._asked[0][number]]]

    def limits(self, *, at_most: bool = False) -> list[int]:
        """By a request's number, how many repetitions are wanted now, or could come to be."""
        stages = {cell: stage for cell, stage in self._stages.items() if stage.last or not at_most}
        study = narrowed(self._manifest, stages, self._manifest.repetitions if at_most else self._stopping.first)
        keys, (firsts, others) = self._links.grid.form_keys, self._asked
        forms = self._links.index.forms
        limits = [study.wanted(self._cells[cell], keys[form].item) for cell, form in zip(firsts, forms, strict=True)]
        for number, cell, form in others:
            limits[number] = max(limits[number], study.wanted(self._cells[cell], keys[form].item))
        return limits

    @cached_property
    def _asked(self) -> tuple[list[int], set[tuple[int, int, int]]]:
        """Places in `_cells`: where each request is first asked; then a request, a place and a form for the rest."""
        grid, index = self._links.grid, self._links.index
        places = {cell: place for place, cell in enumerate(self._cells)}
        firsts, others = [], set()
        shared = dict(zip(index.shared[::2], index.shared[1::2], strict=True))
        for block in grid.blocks():
            for cell, form, levels in zip(block.numbers, block.forms, levels_in(grid, block), strict=True):
                if cell in shared:
                    others.add((shared[cell], places[levels], form))
                else:
                    firsts.append(places[levels])
        return firsts, others

    @cached_property
    def _homes(self) -> dict[Levels, str]:
        """For each cell, the request whose shard it goes to. Cells that share calls go together."""
        leader, (firsts, others) = list(range(len(self._cells))), self._asked

        def find(place: int) -> int:
            while leader[place] != place:
                leader[place] = place = leader[leader[place]]
            return place

        for number, place, _ in others:
            leader[find(place)] = find(firsts[number])
        first: dict[int, int] = {}
        for number, place in enumerate(firsts):
            first.setdefault(find(place), number)
        return {cell: self._links.index.ids[first[find(place)]] for place, cell in enumerate(self._cells)}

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
        reached = min(most, max(1, max(history.answered, default=0).bit_length()))
        # The others are read too: equal closed replies share one verdict, which may have been bought for any of them.
        others = {cell: stage for cell, stage in self._stages.items() if cell not in cells}
        so_far = narrowed(manifest, others, reached)
        rows = read_study(replace(self._planned, manifest=so_far, damage=[])).rows
        first_waiting = pl.col("repetition").filter(_WAITING).min().fill_null(reached)
        settled = {row[:-1]: row[-1] for row in rows.group_by(*CELL, "item").agg(first_waiting).iter_rows()}
        scored = {each.cell: each for each in cell_scores(rows, manifest.survey)}
        for cell in sorted(cells):
            instrument = manifest.survey.wording.instruments[cell[CELL.index("instrument")]]
            items = sorted(item.id for item in instrument.items)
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
