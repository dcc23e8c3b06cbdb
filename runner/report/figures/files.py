"""The set of figures, and their files."""

import re
from dataclasses import dataclass
from pathlib import Path

from runner.files.saving import Drafts
from runner.report.figures import countries, cultural_map, hofstede, pdf, questions, scores
from runner.report.figures.slices import StudySlice
from runner.report.figures.style import ONE_COLUMN, TWO_COLUMNS, Figure, NothingToDrawError

FIGURES: dict[str, Figure] = {
    "map": cultural_map.MAP,
    "countries": countries.HEAT_MAP,
    "world": countries.WORLD_MAP,
    "contrasts": scores.CONTRASTS,
    "themes": scores.THEMES,
    "correlations": hofstede.CORRELATIONS,
    "dimensions": hofstede.DIMENSION_SCORES,
    "distributions": questions.FROM_PEOPLE,
    "order": questions.BY_ORDER,
    "openness": questions.BY_OPENNESS,
    "wording": questions.BY_WORDING,
}
_OUR_FIGURE = re.compile(rf"({'|'.join(FIGURES)})(--[a-z0-9-]+)?\.(svg|pdf)")


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """One slice of a figure, as SVG at both widths."""

    title: str
    wide: str
    narrow: str


def draw(figure: Figure, part: StudySlice, title: str = "") -> Drawing:
    layout = figure.plan(part)
    return Drawing(title=title, wide=layout.svg(TWO_COLUMNS), narrow=layout.svg(ONE_COLUMN))


def lacking(figure: Figure, lack: NothingToDrawError) -> str:
    return f"“{figure.title}” is not drawn: it lacks {lack}."


def save_figure(drafts: Drafts, stem: Path, drawing: Drawing) -> None:
    for name, svg in ((stem.name, drawing.wide), (f"{stem.name}--column", drawing.narrow)):
        for ending, content in (("pdf", pdf.to_pdf(svg)), ("svg", svg.encode())):
            with drafts.of(stem.with_name(f"{name}.{ending}")) as file:
                file.write(content)


def figure_files(folder: Path) -> set[Path]:
    return {path for path in folder.glob("*") if _OUR_FIGURE.fullmatch(path.name)}
