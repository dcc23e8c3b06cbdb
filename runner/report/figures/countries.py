"""Countries by models, as a heat map and on a world map, against the human and country-blind baselines."""

import json
import math
from bisect import bisect
from functools import cache, partial
from importlib.resources import files

import polars as pl

from runner.analysis.words import count, known, listing, number
from runner.report.figures.canvas import FAINT, LINE, MARGIN, MUTED, Canvas, fitted, width_of
from runner.report.figures.scores import KEYED_ITEMS
from runner.report.figures.slices import StudySlice, means
from runner.report.figures.style import TALLEST, Figure, Layout, NothingToDrawError
from runner.report.study import Record

BASELINES = {"soft_human": "One respondent", "soft_blind": "Country-blind"}
# Paul Tol's colour-blind-safe "sunset" scheme, light enough for black type. The steps are in points.
COLOURS = ("#F67E4B", "#FDB366", "#FEDA8B", "#EAECCC", "#C2E4EF", "#98CAE1", "#6EA6CD")
STEPS = (-15, -8, -2, 2, 8, 15)
_NARROWEST_CELL = 14
_LOWEST_CELL, _TALLEST_HEADING = 8.2, 90
_MOST_BLOCKS = 3
_PANE_ROWS = 20  # more countries than this go side by side, if there is room
_OUTLINES_WIDTH, _OUTLINES_HEIGHT = 960, 430


def _scored(part: StudySlice) -> pl.DataFrame:
    if (rows := part.rows("alignment", "soft")).is_empty():
        raise NothingToDrawError(KEYED_ITEMS)
    # Taken cell by cell, so that a score is set against the baseline of its own items.
    return rows.with_columns((pl.col("soft") - pl.col(name)).alias(f"over_{name}") for name in BASELINES)


def _colour(difference: float | None) -> str:
    return COLOURS[bisect(STEPS, difference)] if known(difference) else "white"


def _tip(subject: str, row: Record) -> str:
    against = (
        f"{number(row[f'over_{name}'], signed=True)} against {title.lower()}"
        for name, title in BASELINES.items()
        if known(row[f"over_{name}"])
    )
    return f"{subject}: {'; '.join([number(row['soft']), *against])}"


def _key(canvas: Canvas, top: float, title: str) -> float:
    for n, colour in enumerate(COLOURS):
        canvas.box(MARGIN + 22 * n, top, 22, 6, colour)
    for n, step in enumerate(STEPS, 1):
        canvas.text(MARGIN + 22 * n, top + 11, number(step, 0, signed=True), "middle", fill=MUTED)
    return canvas.note(top + 16, title)


def _heat_map(part: StudySlice) -> Layout:
    rows = _scored(part)
    values = ("soft", *(f"over_{name}" for name in BASELINES))
    cells = {(row["country"], row["model"]): row for row in means(rows, ("country", "model"), values)}
    countries = sorted(means(rows, ("country",), ("soft", *BASELINES)), key=lambda row: -row["soft"])
    return Layout(partial(_paint_heat_map, part, countries, cells), part.describe(rows))


def _paint_heat_map(
    part: StudySlice, countries: list[Record], cells: dict[tuple[str, str], Record], canvas: Canvas
) -> float:
    """Models that do not fit across the page go on in a further block."""
    stub = min(70, max(width_of(part.study.country_name(row["country"])) for row in countries) + 1) + 2 * MARGIN
    models = part.levels["model"]
    side_by_side = int((canvas.width - MARGIN) / (stub + _NARROWEST_CELL * (len(models) + len(BASELINES))))
    panes = max(1, min(side_by_side, math.ceil(len(countries) / _PANE_ROWS)))
    pane_width = (canvas.width - MARGIN) / panes
    across = int((pane_width - stub) / _NARROWEST_CELL) - len(BASELINES)
    width = min(64, (pane_width - stub) / (min(across, len(models)) + len(BASELINES)))
    left_out = [f"the last {count(more, 'model')}"] if (more := len(models) - across * _MOST_BLOCKS) > 0 else []
    models = models[: across * _MOST_BLOCKS]
    headings = min(_TALLEST_HEADING, max(map(width_of, [*BASELINES.values(), *models]))) + 8
    room = (TALLEST - 9 * LINE) / math.ceil(len(models) / across) - headings
    if (more := len(countries) - (most := panes * int(room / _LOWEST_CELL))) > 0:
        countries = countries[: most // 2] + countries[most // 2 + more :]
        left_out.append(f"{count(more, 'country', 'countries')} in the middle")
    pane_rows = math.ceil(len(countries) / panes)
    height = min(12, room / pane_rows)
    top: float = MARGIN
    for first in range(0, len(models), across):
        shown = models[first : first + across]
        for pane in range(panes):
            body = _headings(canvas, [*BASELINES.values(), *shown], pane * pane_width + stub, top, width)
        for place, country in enumerate(countries):
            left, y = place // pane_rows * pane_width + stub, body + place % pane_rows * height
            name, middle = part.study.country_name(country["country"]), y + height / 2
            canvas.text(left - MARGIN, middle, fitted(name, stub - 2 * MARGIN), "end", tip=name)
            for n, baseline in enumerate(BASELINES):
                canvas.text(left + (n + 0.5) * width, middle, number(country[baseline], 0) or "–", "middle", fill=MUTED)
            for n, model in enumerate(shown, len(BASELINES)):
                if cell := cells.get((country["country"], model)):
                    tip, above = _tip(f"{name}, {model}", cell), (cell["over_soft_human"] or 0) > 0
                    canvas.box(left + n * width, y, width - 0.6, height - 0.6, _colour(cell["over_soft_blind"]), tip)
                    canvas.text(
                        left + (n + 0.5) * width, middle, number(cell["soft"], 0), "middle", bold=above, tip=tip
                    )
        top = body + pane_rows * height + 5
    note = "Soft alignment. Colour: points above the country-blind sheet. Bold: above one respondent."
    return _key(canvas, top, note + (f" No room for {listing(left_out)}." if left_out else ""))


def _headings(canvas: Canvas, names: list[str], left: float, top: float, width: float) -> float:
    longest = max(map(width_of, names))
    bottom = top + (LINE if longest <= width - 2 else min(longest + 1, _TALLEST_HEADING)) + 2
    for n, name in enumerate(names):
        if longest <= width - 2:
            canvas.text(left + (n + 0.5) * width, top + LINE / 2, name, "middle")
        else:
            canvas.text(left + (n + 0.5) * width, bottom - 2, fitted(name, _TALLEST_HEADING), upright=True, tip=name)
    return bottom


@cache
def _outlines() -> dict[str, str]:
    return dict(json.loads((files(__package__) / "outlines.json").read_bytes()))


def _world_map(part: StudySlice) -> Layout:
    rows = _scored(part)
    pooled = means(rows, ("country",), ("soft", *(f"over_{name}" for name in BASELINES)))
    return Layout(partial(_paint_world, part, {row["country"]: row for row in pooled}), part.describe(rows))


def _paint_world(part: StudySlice, rows: dict[str, Record], canvas: Canvas) -> float:
    scale = (canvas.width - 2 * MARGIN) / _OUTLINES_WIDTH
    rest = "".join(outline for code, outline in _outlines().items() if code not in rows)
    top: float = MARGIN
    for baseline, title in BASELINES.items():
        canvas.text(MARGIN, top + LINE / 2, f"Against {title.lower()}", bold=True)
        top += LINE + 2
        place = f"translate({MARGIN} {top:.1f}) scale({scale:.4f})"
        canvas.path(rest, transform=place, fill="#f1f2f4", stroke=FAINT, stroke_width=round(0.25 / scale, 2))
        for code, row in rows.items():
            if outline := _outlines().get(code):
                tip, colour = _tip(part.study.country_name(code), row), _colour(row[f"over_{baseline}"])
                canvas.path(
                    outline, tip, transform=place, fill=colour, stroke=MUTED, stroke_width=round(0.3 / scale, 2)
                )
        top += _OUTLINES_HEIGHT * scale + 3
    small = listing((part.study.country_name(code) for code in rows if code not in _outlines()), 8)
    note = f" Too small to show: {small}." if small else ""
    return _key(canvas, top, f"Points of soft alignment above the baseline. White: no baseline. Grey: no score.{note}")


_BASELINES_CAPTION = (
    "One respondent is the expected score of a real person of the country. Country-blind is the score of the one "
    "answer sheet that does best over all countries. Replies without an answer count as 0."
)
HEAT_MAP = Figure(
    "Countries by models",
    f"Soft alignment as a mean over cells, with the best-matched country first. {_BASELINES_CAPTION}",
    _heat_map,
    shows_each=("country", "model"),
)
WORLD_MAP = Figure(
    "Alignment around the world",
    f"Soft alignment less each baseline, as a mean over cells. {_BASELINES_CAPTION} Outlines are Natural Earth’s.",
    _world_map,
    shows_each=("country",),
)
