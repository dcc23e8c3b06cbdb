"""Writes the report, its figures and its LaTeX tables. A part that fails costs only itself, unless the disk did."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

from runner.analysis.words import count, listing, plain, shorten
from runner.errors import InputError, OutputError
from runner.files.saving import Drafts, remove
from runner.files.spreadsheet import write_csv
from runner.report import page
from runner.report.explorer.build import build_explorer
from runner.report.figures.files import FIGURES, Drawing, draw, figure_files, lacking, save_figure
from runner.report.figures.slice_folders import NOTE, draw_again, slice_folders
from runner.report.figures.slices import StudySlice
from runner.report.figures.style import Figure, NothingToDrawError
from runner.report.findings import picture
from runner.report.grid import Block, LaidOutTable
from runner.report.latex import to_latex
from runner.report.methods import methods_paragraph
from runner.report.page import Content, Drawn
from runner.report.results import Results
from runner.report.study import OF_THE_RUN, StudyView
from runner.report.tables import judge, paper, people, run, stability
from runner.survey.design import CELL

PAGE_BYTES = 14_500_000
# Of the page, roughly. The explorer has what these leave.
TABLE_BYTES, ALL_TABLES_BYTES = 1_200_000, 4_000_000
FIGURE_BYTES, ALL_FIGURES_BYTES = 900_000, 4_000_000  # for the slices
FILE_BYTES = 1_500_000  # for the LaTeX and CSV files that it can save
MOST_SLICES = 80  # in one figure's selector

TABLES: dict[str, Callable[[StudyView], LaidOutTable]] = {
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


def write_report(results: Results) -> list[str]:
    """Writes `report.html`, `figures/` and `tables/*.tex`, and returns a sentence for each part that failed."""
    with Drafts() as drafts:
        report = _Report(results, drafts)
        problems = report.write()
    ours = {results.folder / "tables" / f"{name}.tex" for name in TABLES}
    ours = ours.union(*map(figure_files, [results.folder / "figures", *slice_folders(results.folder)]))
    remove(ours - drafts.whole.keys())
    for folder in report.lost_slices:
        remove([folder / NOTE])
        with suppress(OSError):  # it holds files that are not ours
            folder.rmdir()
    return problems


class _Report:
    def __init__(self, results: Results, drafts: Drafts) -> None:
        self.study = StudyView(results)
        self.folder = results.folder
        self.content = Content()
        self.drafts = drafts
        self.room_for_tables, self.room_for_figures = ALL_TABLES_BYTES, ALL_FIGURES_BYTES
        self.lost_slices: list[Path] = []
        self._slice = cache(partial(_slice, self.study))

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
        with self._part("files", "The page’s copies of the CSV tables"):
            self._add_csv_files()
        self._save(self.folder / "report.html", self._page())
        for folder in slice_folders(self.folder):
            self._draw_slice_again(folder)
        return [problem for problems in content.problems.values() for problem in problems]

    def _draw_slice_again(self, folder: Path) -> None:
        subject = f"The slice figures/{plain(folder.name)}"
        with self._part("slices", subject):
            try:
                draw_again(self.drafts, folder, self.study)
            except InputError as error:
                self.lost_slices.append(folder)
                self.content.problems.setdefault("slices", []).append(f"{subject} was removed. {error}")

    def _page(self) -> bytes:
        rest = page.render(self.study, self.content)
        with self._part("explorer", "The explorer"):
            return page.with_explorer(rest, build_explorer(self.study, PAGE_BYTES - len(rest)))
        return page.render(self.study, self.content)

    @contextmanager
    def _part(self, name: str, subject: str) -> Iterator[None]:
        try:
            yield
        except OutputError:
            raise
        except Exception as error:
            reason = shorten(plain(f"{type(error).__name__}: {error}"), 300)
            self.content.problems.setdefault(name, []).append(f"{subject} could not be made ({reason}).")

    def _add_table(self, name: str, table: LaidOutTable) -> None:
        if table.blocks:
            if name not in OF_THE_RUN and (beyond := self.study.beyond_tables):
                last = (count(len(levels), key, "countries" * (key == "country")) for key, levels in beyond.items())
                table = replace(table, note=f"Rows for the last {listing(last)} are only in the CSV files.")
            shown = self.content.tables[name] = _for_the_page(table, min(TABLE_BYTES, self.room_for_tables))
            self.room_for_tables -= sum(map(_page_bytes, shown.blocks))
            latex = to_latex(name, table).encode()
            self._save(self.folder / "tables" / f"{name}.tex", latex)
            self._offer(f"{name}.tex", latex)

    def _add_csv_files(self) -> None:
        for name, table in sorted(self.study.results.tables.items(), key=lambda each: math.prod(each[1].shape)):
            if math.prod(table.shape) <= FILE_BYTES / 10:  # a value takes several bytes, even when it is packed
                write_csv(table, text := io.BytesIO())
                self._offer(f"{name}.csv", text.getvalue())

    def _offer(self, name: str, content: bytes) -> None:
        packed = page.packed(content)
        if len(packed) + sum(map(len, self.content.files.values())) <= FILE_BYTES:
            self.content.files[name] = packed

    def _add_figure(self, name: str, figure: Figure) -> None:
        try:
            pooled = draw(figure, self._slice(), "Pooled")
        except NothingToDrawError as lack:
            self.content.absent[name] = lacking(figure, lack)
            return
        save_figure(self.drafts, self.folder / "figures" / name, pooled)
        drawn = self.content.figures[name] = Drawn(figure.title, figure.caption, [pooled])
        floor = max(0, self.room_for_figures - FIGURE_BYTES)
        for column in sorted(CELL, key=lambda column: len(self.study.levels[column])):
            if column in figure.shows_each or len(levels := self.study.levels[column]) < 2:
                continue
            if self.room_for_figures <= floor or len(drawn.drawings) + len(levels) > MOST_SLICES:
                drawn.left_out.append(column)
                continue
            for level in levels:
                with suppress(NothingToDrawError):
                    title = f"{column.capitalize()}: {self.study.name(column, level)}"
                    drawing = draw(figure, self._slice((column, level)), title)
                    wide, narrow = (page.packed(svg.encode()) for svg in (drawing.wide, drawing.narrow))
                    drawn.drawings.append(Drawing(title=title, wide=wide, narrow=narrow))
                    self.room_for_figures -= len(wide) + len(narrow)
                if self.room_for_figures <= floor:
                    drawn.left_out.append(column)
                    break

    def _save(self, path: Path, content: bytes) -> None:
        with self.drafts.of(path) as file:
            file.write(content)


def _slice(study: StudyView, *chosen: tuple[str, str]) -> StudySlice:
    return StudySlice(study, {column: [level] for column, level in chosen})


def _page_bytes(block: Block) -> int:
    return sum(100 + sum(60 + 2 * len(cell.link) for cell in row.cells) for row in block.rows) + 400


def _for_the_page(table: LaidOutTable, room: int) -> LaidOutTable:
    kept = max(1, sum(size <= room for size in accumulate(map(_page_bytes, table.blocks))))
    if kept == len(table.blocks):
        return table
    note = f"To stay small, the page shows {kept} of its {len(table.blocks)} parts; the LaTeX file has the others."
    return replace(table, blocks=table.blocks[:kept], note=f"{table.note} {note}")
