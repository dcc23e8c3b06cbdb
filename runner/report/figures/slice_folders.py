"""A slice's figures in a folder of their own, with a note of the slice, by which each later report draws it again."""

import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from runner.errors import InputError
from runner.files.saving import Drafts, remove
from runner.report.figures.files import FIGURES, draw, figure_files, lacking, save_figure
from runner.report.figures.slices import StudySlice, named_slice
from runner.report.figures.style import NothingToDrawError
from runner.report.results import Results
from runner.report.study import StudyView
from runner.survey.design import CELL

NOTE = "slice.json"


def write_slice(results: Results, wanted: Iterable[tuple[str, Sequence[str]]]) -> tuple[Path, list[str]]:
    """Returns the folder, and a sentence for each figure that is not drawn."""
    part = named_slice(StudyView(results), wanted)
    folder = results.folder / "figures" / _folder_name(part)
    with Drafts() as drafts:
        absent = _draw_into(drafts, folder, part)
        with drafts.of(folder / NOTE) as file:
            file.write(msgspec.json.encode(part.chosen))
    remove(figure_files(folder) - drafts.whole.keys())
    return folder, absent


def slice_folders(run: Path) -> list[Path]:
    return sorted(note.parent for note in run.glob(f"figures/*/{NOTE}"))


def draw_again(drafts: Drafts, folder: Path, study: StudyView) -> None:
    chosen = msgspec.json.decode((folder / NOTE).read_bytes(), type=dict[str, list[str]])
    _draw_into(drafts, folder, named_slice(study, chosen.items()))


def _draw_into(drafts: Drafts, folder: Path, part: StudySlice) -> list[str]:
    absent = []
    for name, figure in FIGURES.items():
        try:
            save_figure(drafts, folder / name, draw(figure, part))
        except NothingToDrawError as lack:
            absent.append(lacking(figure, lack))
    if len(absent) == len(FIGURES):
        raise InputError(f"No figure can be drawn of that slice. {absent[0]}")
    return absent


def _folder_name(part: StudySlice) -> str:
    """Such as `country-deu`. Where that would lose part of a name, a digest keeps it apart from other slices."""
    name = "-".join(word for column in CELL if column in part.chosen for word in (column, *part.chosen[column])).lower()
    safe = "-".join(re.findall("[a-z0-9]+", name))[:80]
    return safe if safe == name else f"{safe}-{zlib.crc32(name.encode(errors='replace')):08x}"
