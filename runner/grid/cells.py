"""What every study's grid can tell, and the grid of a manifest that lists its cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from runner.log.manifest import Cell, StudyManifest
from runner.survey.design import FACTOR_COLUMNS, METHODS
from runner.survey.forms import Form, items_of


class FormKey(NamedTuple):
    """What sets a form apart from the study's others."""

    language: str
    method: str
    instrument: str
    item: str
    paraphrase: int
    option_order: tuple[int, ...] | None


@dataclass(frozen=True, kw_only=True)
class CellBlock:
    """Cells that differ only in their form. The sequences have an entry for each."""

    model: str
    persona: str
    country: str
    person: dict[str, str] | None
    numbers: Sequence[int]
    questions: Sequence[int]  # shared by the cells of one question, and rising in the order of the tables
    forms: Sequence[int]
    requests: Sequence[str]
    repetitions: Sequence[tuple[int, ...] | None]  # None: all of them


class Verdicts(NamedTuple):
    """The requests about the replies in a cell."""

    judge_prompt: str | None  # as `Cell` has them
    chains: tuple[tuple[str, ...], ...]


class Grid(ABC):
    """A cell is known by its number. Numbers need not follow each other, and hold for one manifest only."""

    def __init__(self, manifest: StudyManifest) -> None:
        self.manifest = manifest
        self._items = items_of(manifest.survey.wording)

    @property
    @abstractmethod
    def form_keys(self) -> list[FormKey]: ...

    @abstractmethod
    def blocks(self) -> Iterator[CellBlock]:
        """Every cell."""

    @abstractmethod
    def cell(self, number: int) -> Cell: ...

    @abstractmethod
    def form_of(self, number: int) -> int:
        """A cell's place in `forms`."""

    @abstractmethod
    def verdicts(self, number: int, request: str | None = None) -> Verdicts:
        """It is quicker with the cell's `request`."""

    @property
    def whole(self) -> "Grid":
        """With all that `until` could come to want."""
        return self

    @cached_property
    def forms(self) -> list[Form]:
        return list(map(self.form, self.form_keys))

    def form(self, key: FormKey) -> Form:
        return Form(
            item=self._items[key.instrument, key.item].worded(key.language, key.paraphrase),
            language=key.language,
            method=METHODS[key.method],
            order=key.option_order,
            reasoning_first=self.manifest.spec.get("reasoning_first", False),
            has_judge=METHODS[key.method].has_judge(self.manifest.judge_unreadable),
        )

    def cells(self) -> Iterator[Cell]:
        """With their verdicts' requests, which makes this several times as slow as `blocks`."""
        return (self.cell(number) for block in self.blocks() for number in block.numbers)


class ListedGrid(Grid):
    @cached_property
    def _form_numbers(self) -> dict[FormKey, int]:
        return {key: number for number, key in enumerate(dict.fromkeys(map(_form_key, self.manifest.cells)))}

    @cached_property
    def form_keys(self) -> list[FormKey]:
        return list(self._form_numbers)

    def blocks(self) -> Iterator[CellBlock]:
        cells, question_of = self.manifest.cells, attrgetter(*FACTOR_COLUMNS, "item")
        questions: dict[Any, int] = {}
        who = attrgetter("model", "persona", "country", "person")
        for (model, persona, country, person), alike in groupby(range(len(cells)), lambda number: who(cells[number])):
            numbers = list(alike)
            yield CellBlock(
                model=model,
                persona=persona,
                country=country,
                person=person,
                numbers=numbers,
                questions=[questions.setdefault(question_of(cells[number]), number) for number in numbers],
                forms=list(map(self.form_of, numbers)),
                requests=[cells[number].request for number in numbers],
                repetitions=[cells[number].repetitions for number in numbers],
            )

    def cell(self, number: int) -> Cell:
        return self.manifest.cells[number]

    def form_of(self, number: int) -> int:
        return self._form_numbers[_form_key(self.manifest.cells[number])]

    def verdicts(self, number: int, request: str | None = None) -> Verdicts:
        cell = self.manifest.cells[number]
        return Verdicts(cell.judge_prompt, cell.chains)


def _form_key(cell: Cell) -> FormKey:
    return FormKey(cell.language, cell.method, cell.instrument, cell.item, cell.paraphrase, cell.option_order)
