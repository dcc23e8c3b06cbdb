"""A grid with just the repetitions that `until` wants."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import msgspec

from runner.grid.cells import CellBlock, FormKey, Grid, Verdicts
from runner.log.manifest import Cell
from runner.log.stages import Levels, NarrowedStudy, levels_of
from runner.survey.forms import Form


def levels_in(grid: Grid, block: CellBlock) -> list[Levels]:
    """For each of its cells."""
    keys = [grid.form_keys[form][:3] for form in block.forms]
    who = {"model": block.model, "persona": block.persona, "country": block.country}
    levels = {key: levels_of(**who, **dict(zip(FormKey._fields, key, strict=False))) for key in set(keys)}
    return list(map(levels.__getitem__, keys))


class NarrowedGrid(Grid):
    def __init__(self, manifest: NarrowedStudy, whole: Grid) -> None:
        super().__init__(manifest)
        self._study = manifest
        self._whole = whole

    @property
    def whole(self) -> Grid:
        return self._whole

    @property
    def form_keys(self) -> list[FormKey]:
        return self._whole.form_keys

    @cached_property
    def forms(self) -> list[Form]:
        return self._whole.forms

    def blocks(self) -> Iterator[CellBlock]:
        for block in self._whole.blocks():
            items = (self.form_keys[form].item for form in block.forms)
            wanted = list(map(self._below, block.repetitions, map(self._study.wanted, levels_in(self, block), items)))
            if kept := [at for at, repetitions in enumerate(wanted) if repetitions]:
                yield replace(
                    block,
                    numbers=[block.numbers[at] for at in kept],
                    questions=[block.questions[at] for at in kept],
                    forms=[block.forms[at] for at in kept],
                    requests=[block.requests[at] for at in kept],
                    repetitions=[wanted[at] for at in kept],
                )

    def cell(self, number: int) -> Cell:
        cell = self._whole.cell(number)
        limit = self._study.wanted(levels_of(**msgspec.structs.asdict(cell)), cell.item)
        return msgspec.structs.replace(cell, repetitions=self._below(cell.repetitions, limit))

    def form_of(self, number: int) -> int:
        return self._whole.form_of(number)

    def verdicts(self, number: int, request: str | None = None) -> Verdicts:
        return self._whole.verdicts(number, request)

    def _below(self, repetitions: tuple[int, ...] | None, limit: int) -> tuple[int, ...]:
        possible = repetitions or range(self.manifest.repetitions)
        return tuple(possible[: bisect_left(possible, limit)])
