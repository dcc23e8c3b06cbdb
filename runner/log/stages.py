"""What `until` has decided. The manifest names every repetition that may be asked; stages say which are wanted."""

from collections.abc import Mapping
from itertools import product

from msgspec import Struct
from msgspec.structs import asdict

from runner.log.manifest import StudyManifest
from runner.survey.design import CELL

Levels = tuple[str, ...]  # in the order of `CELL`


class CellStage(Struct, frozen=True, array_like=True):
    cell: Levels
    repetitions: dict[str, int]  # by item
    last: bool


class StageRecord(Struct, frozen=True):
    """The cells that have gone on to another stage. Each outranks what was logged for it before."""

    stopping: str  # `Stopping.id`
    cells: list[CellStage]


class NarrowedStudy(StudyManifest, frozen=True, kw_only=True):
    """A study with just the repetitions that are wanted, which its grid keeps to. It is never logged."""

    stages: Mapping[Levels, CellStage]
    otherwise: int  # the repetitions of a cell that has no stage

    def wanted(self, cell: Levels, item: str) -> int:
        """How many repetitions of a question are wanted, from the first on."""
        stage = self.stages.get(cell)
        return stage.repetitions[item] if stage else self.otherwise


def narrowed(manifest: StudyManifest, stages: Mapping[Levels, CellStage], otherwise: int) -> NarrowedStudy:
    fields = {name: getattr(manifest, name) for name in StudyManifest.__struct_fields__}
    return NarrowedStudy(**fields, stages=stages, otherwise=otherwise)


def levels_of(**levels: object) -> Levels:
    return tuple(str(levels[column]) for column in CELL)


def all_levels(manifest: StudyManifest) -> list[Levels]:
    """Of each cell that a score is about."""
    if (design := manifest.design) is None:
        return list(dict.fromkeys(levels_of(**asdict(cell)) for cell in manifest.cells))
    return [
        levels_of(
            model=model.name, persona=persona.name, country=country, language=language, method=method, instrument=name
        )
        for model, persona, (country, language), method, name in product(
            manifest.models, design.personas, design.places, design.methods, manifest.survey.wording.instruments
        )
    ]
