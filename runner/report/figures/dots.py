"""A dot plot: labelled rows of marks and intervals, in panels that share one axis."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, islice

from runner.analysis.words import interval, known, number
from runner.report.figures.canvas import FAINT, LINE, MARGIN, MUTED, Canvas, Scale, Symbol, fitted, width_of, wrapped
from runner.report.figures.style import BLUE, ONE_COLUMN, TALLEST

_LANE = 4.5  # the height that each of a row's series takes
_FRAME = 2 * LINE + 7  # the height of a panel's title and ticks
_FOOT = 8 * LINE  # kept for the axis's title and the notes
MOST_ROWS = 50  # more never fit a page


@dataclass(frozen=True, kw_only=True)
class Dot:
    name: str  # for its tooltip
    value: float
    series: str = ""
    low: float | None = None
    high: float | None = None
    outer: tuple[float | None, float | None] = (None, None)  # a second interval, drawn thinner
    baseline: float | None = None  # a grey bar reaches from 0 to here


Rows = dict[str, list[Dot]]


@dataclass(frozen=True, kw_only=True)
class DotPlot:
    panels: dict[str, Rows]
    axis: str
    symbols: Mapping[str, Symbol]  # by series
    covers: tuple[float, float] = (0, 0)  # what the axis spans at least
    digits: int = 1
    note: str = ""
    rows_in_all: int = 0  # where a panel has been given only its first rows

    def __call__(self, canvas: Canvas) -> float:
        top = canvas.legend(MARGIN, self.symbols)
        columns = 2 if canvas.width > ONE_COLUMN and len(self.panels) > 1 else 1
        width = canvas.width / columns
        room = min(0.42 * width, max(width_of(label) for each in self.panels.values() for label in each) + 1)
        tallest = (TALLEST - top - _FOOT) / math.ceil(len(self.panels) / columns) - _FRAME
        total = max(self.rows_in_all, *map(len, self.panels.values()))
        shown = min(self._fitting(rows, room, tallest) for rows in self.panels.values())
        panels = [(title, dict(islice(rows.items(), shown))) for title, rows in self.panels.items()]
        for first in range(0, len(panels), columns):
            side_by_side = enumerate(panels[first : first + columns])
            top = max([self._panel(canvas, *panel, (n * width, top, width), room) for n, panel in side_by_side])
        canvas.text(canvas.width / 2, top + LINE / 2, self.axis, "middle")
        left_out = f" The first {shown} of {total:,} rows; the tables have all." if shown < total else ""
        return canvas.note(top + LINE + 2, (self.note + left_out).strip())

    def _fitting(self, rows: Rows, room: float, tallest: float) -> int:
        heights = accumulate(self._height(label, dots, room) for label, dots in rows.items())
        return next((max(1, n) for n, height in enumerate(heights) if height > tallest), MOST_ROWS)

    def _series(self, dots: list[Dot]) -> list[str]:
        return [name for name in self.symbols if any(dot.series == name for dot in dots)] or [""]

    def _height(self, label: str, dots: list[Dot], room: float) -> float:
        return max(LINE * len(wrapped(label, room, 2)), _LANE * len(self._series(dots))) + 3

    def _scale(self, start: float, end: float) -> Scale:
        dots = [dot for rows in self.panels.values() for row in rows.values() for dot in row]
        values = [*self.covers, *(v for dot in dots for v in (dot.value, dot.low, dot.high, *dot.outer) if known(v))]
        spare = 0.04 * (max(values) - min(values)) or 1
        return Scale(min(values) - spare, max(values) + spare, start, end)

    def _panel(self, canvas: Canvas, title: str, rows: Rows, place: tuple[float, float, float], room: float) -> float:
        left, top, width = place
        x = self._scale(left + MARGIN + room + 4, left + width - 9)
        ticks = x.ticks()
        if title:
            canvas.text(left + MARGIN, top + 7, fitted(title, width - 2 * MARGIN, bold=True), bold=True)
            top += LINE
        top += 4
        for label, dots in rows.items():
            lines, series, height = wrapped(label, room, 2), self._series(dots), self._height(label, dots, room)
            middle = top + height / 2
            if known(baseline := dots[0].baseline):
                canvas.box(x(0), top + 1, x(baseline) - x(0), height - 2, "#eceef1", f"Chance: {number(baseline)}")
            for tick in ticks:
                canvas.line(x(tick), top, x(tick), top + height, FAINT if tick else MUTED)
            canvas.line(x.start, top + height, x.end, top + height)
            for n, line in enumerate(lines):
                canvas.text(x.start - 4, middle + LINE * (n - (len(lines) - 1) / 2), line, "end", tip=label)
            for dot in dots:
                self._dot(canvas, dot, x, middle + _LANE * (series.index(dot.series) - (len(series) - 1) / 2))
            top += height
        for tick, label in ticks.items():
            canvas.text(x(tick), top + 6, label, "middle", fill=MUTED)
        return top + LINE + 3

    def _dot(self, canvas: Canvas, dot: Dot, x: Scale, y: float) -> None:
        symbol = self.symbols.get(dot.series, Symbol(BLUE))
        for (low, high), weight in ((dot.outer, 0.5), ((dot.low, dot.high), 1.4)):
            if known(low) and known(high):
                canvas.line(x(low), y, x(high), y, symbol.colour, weight)
        tip = f"{dot.name}: {number(dot.value, self.digits)} {interval(dot.low, dot.high, self.digits)}"
        canvas.mark(x(dot.value), y, symbol, tip.strip())
