"""Writes the report, its figures and its LaTeX tables. A part that fails costs only itself, unless the disk did."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from runner.analysis.words import plain, shorten
from runner.errors import InputError, OutputError
from runner.files.saving import Drafts, writing
from runner.report import page
from runner.report.explorer import build_explorer
from runner.report.figures import countries, cultural_map, hofstede, pdf, questions, scores
from runner.report.figures.slices import StudySlice, named_slice
from runner.report.figures.style import ONE_COLUMN, TWO_COLUMNS, Figure, NothingToDrawError
from runner.report.findings import picture
from runner.report.grid import Grid
from runner.report.latex import to_latex
from runner.report.methods import methods_paragraph
from runner.report.page import Content, Drawing, Drawn
from runner.report.results import Results
from runner.report.study import StudyView
from runner.report.tables import judge, paper, people, run, stability
from runner.survey.design import CELL

PAGE_BYTES = 14_500_000
TABLE_BYTES = 1_200_000  # of the page, roughly, for one table
FIGURE_BYTES = 900_000  # of the page, roughly, for the slices of one figure
MOST_SLICES = 80  # in one figure's selector

TABLES: dict[str, Callable[[StudyView], Grid]] = {
    "alignment": paper.alignment,
    "baselines": people.baselines,
    "distances": people.distances,
    "spread": people.spread,
    "subgroups": people.subgroups,
    "ranking": stability.ranking,
    "unclassifiable": paper.unclassifiable,
    "correlation_by_country": paper.correlation_by_country,
    "correlation_centred": paper.correlation_centred,
    "correlation_by_dimension": paper.correlation_by_dimension,
    "reliability": stability.reliability,
    "order_effects": stability.order_effects,
    "option_probabilities": stability.option_probabilities,
    "judge_fitness": judge.fitness,
    "judge_audit": judge.audit,
    "judge_confusion": judge.confusion,
    "judge_agreement": judge.agreement,
    "judge_scores": judge.scores,
    "judge_corrected": judge.corrected,
    "usage": run.usage,
    "model_versions": run.model_versions,
    "sources": run.sources,
}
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


def write_report(results: Results) -> list[str]:
    """Writes `report.html`, `figures/` and `tables/*.tex`, and returns a sentence for each part that failed."""
    with Drafts() as drafts:
        problems = _Report(results, drafts).write()
    ours = _figure_files(results.folder / "figures") | {results.folder / "tables" / f"{name}.tex" for name in TABLES}
    _remove(ours - drafts.whole.keys())
    return problems


def write_slice(results: Results, wanted: Iterable[tuple[str, Sequence[str]]]) -> tuple[Path, list[str]]:
    """Writes one slice's figures to a folder of their own. Returns it, and a sentence for each that is not drawn."""
    part = named_slice(StudyView(results), wanted)
    folder, absent = results.folder / "figures" / _folder_name(part), []
    with Drafts() as drafts:
        for name, figure in FIGURES.items():
            try:
                _save_figure(drafts, folder / name, _drawing(figure, part, ""))
            except NothingToDrawError as lack:
                absent.append(_lacking(figure, lack))
    if not drafts.whole:
        raise InputError(f"No figure can be drawn of that slice. {absent[0]}")
    _remove(_figure_files(folder) - drafts.whole.keys())
    return folder, absent


def _folder_name(part: StudySlice) -> str:
    """Such as `country-deu`. Where that would lose part of a name, a digest keeps it apart from other slices."""
    name = "-".join(word for column in CELL if column in part.chosen for word in (column, *part.chosen[column])).lower()
    safe = "-".join(re.findall("[a-z0-9]+", name))[:80]
    return safe if safe == name else f"{safe}-{zlib.crc32(name.encode(errors='replace')):08x}"


def _drawing(figure: Figure, part: StudySlice, title: str) -> Drawing:
    layout = figure.plan(part)
    return Drawing(title=title, wide=layout.svg(TWO_COLUMNS), narrow=layout.svg(ONE_COLUMN))


def _lacking(figure: Figure, lack: NothingToDrawError) -> str:
    return f"“{figure.title}” is not drawn: it lacks {lack}."


def _save_figure(drafts: Drafts, stem: Path, drawing: Drawing) -> None:
    for name, svg in ((stem.name, drawing.wide), (f"{stem.name}--column", drawing.narrow)):
        for ending, content in (("pdf", pdf.to_pdf(svg)), ("svg", svg.encode())):
            with drafts.of(stem.with_name(f"{name}.{ending}")) as file:
                file.write(content)


def _figure_files(folder: Path) -> set[Path]:
    return {path for path in folder.glob("*") if _OUR_FIGURE.fullmatch(path.name)}


def _remove(paths: Set[Path]) -> None:
    for path in paths:
        with writing(path):
            path.unlink(missing_ok=True)


class _Report:
    def __init__(self, results: Results, drafts: Drafts) -> None:
        self.study = StudyView(results)
        self.folder = results.folder
        self.content = Content()
        self.drafts = drafts

    def write(self) -> list[str]:
        study, content = self.study, self.content
        with self._part("findings", "The findings"):
            content.findings = picture(study)
        with self._part("methods", "The methods paragraph"):
            content.methods = methods_paragraph(study)
        for name, lay_out in TABLES.items():
            with self._part(name, f"The table “{name}”"):
                self._add_table(name, lay_out(study))
        for name, figure in FIGURES.items():
            with self._part(name, f"The figure “{name}”"):
                self._add_figure(name, figure)
        with self._part("explorer", "The explorer"):
            content.explorer = build_explorer(study, PAGE_BYTES - len(page.render(study, content)))
        self._save(self.folder / "report.html", page.render(study, content))
        return [problem for problems in content.problems.values() for problem in problems]

    @contextmanager
    def _part(self, name: str, subject: str) -> Iterator[None]:
        try:
            yield
        except OutputError:
            raise
        except Exception as error:
            reason = shorten(plain(f"{type(error).__name__}: {error}"), 300)
            self.content.problems.setdefault(name, []).append(f"{subject} could not be made ({reason}).")

    def _add_table(self, name: str, table: Grid) -> None:
        if table.blocks:
            self.content.tables[name] = _for_the_page(table)
            self._save(self.folder / "tables" / f"{name}.tex", to_latex(name, table).encode())

    def _add_figure(self, name: str, figure: Figure) -> None:
        try:
            pooled = _drawing(figure, self.whole, "Pooled")
        except NothingToDrawError as lack:
            self.content.absent[name] = _lacking(figure, lack)
            return
        _save_figure(self.drafts, self.folder / "figures" / name, pooled)
        drawn = self.content.figures[name] = Drawn(figure.title, figure.caption, [pooled])
        room = FIGURE_BYTES
        for column, parts in self.slices.items():
            if column in figure.shows_each:
                continue
            if room <= 0 or len(drawn.drawings) + len(parts) > MOST_SLICES:
                drawn.left_out.append(column)
                continue
            for level, part in parts.items():
                with suppress(NothingToDrawError):
                    drawing = _drawing(figure, part, f"{column.capitalize()}: {self.study.name(column, level)}")
                    drawn.drawings.append(page.packed(drawing))
                    room -= len(drawn.drawings[-1].wide) + len(drawn.drawings[-1].narrow)
                if room <= 0:
                    drawn.left_out.append(column)
                    break

    @cached_property
    def whole(self) -> StudySlice:
        return StudySlice(self.study)

    @cached_property
    def slices(self) -> dict[str, dict[str, StudySlice]]:
        """Each level of each factor that the study varies, the factors with fewest levels first."""
        levels = self.study.levels
        return {
            column: {level: StudySlice(self.study, {column: [level]}) for level in levels[column]}
            for column in sorted(CELL, key=lambda column: len(levels[column]))
            if len(levels[column]) > 1
        }

    def _save(self, path: Path, content: bytes) -> None:
        with self.drafts.of(path) as file:
            file.write(content)


def _for_the_page(table: Grid) -> Grid:
    sizes = accumulate(
        sum(60 + 2 * len(cell.link) for row in block.rows for cell in row.cells) for block in table.blocks
    )
    kept = max(1, sum(size <= TABLE_BYTES for size in sizes))
    if kept == len(table.blocks):
        return table
    note = f" To stay small, the page shows {kept} of its {len(table.blocks)} parts; the LaTeX and CSV files have all."
    return Grid(table.title, table.caption + note, table.blocks[:kept])
