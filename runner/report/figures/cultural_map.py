"""The Inglehart-Welzel map (the paper's Figure 3)."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import cycle

from runner.analysis.formulas import map_items
from runner.analysis.words import count, known, listing, number
from runner.report.figures.canvas import INK, LINE, MARGIN, MUTED, SHAPES, Canvas, Scale, Symbol, width_of
from runner.report.figures.slices import StudySlice, means
from runner.report.figures.style import (
    GREY,
    GROUP_COLOURS,
    ONE_COLUMN,
    Figure,
    Layout,
    NothingToDrawError,
    require_instrument,
)
from runner.report.study import Record

FEW_ARROWS = 12  # with more, arrows are fainter, and names may cross them
NO_ZONE = "No zone"
_MODEL = Symbol(INK, "M0,-1.7L.4,-.55L1.6,-.5L.65,.2L1,1.4L0,.7L-1,1.4L-.65,.2L-1.6,-.5L-.4,-.55z")  # a star

Box = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class CountryLabel:
    x: float
    y: float
    text: str
    bold: bool


def _plan(part: StudySlice) -> Layout:
    instrument, items = map_items(part.study.instruments)
    require_instrument(part, instrument)
    placed = part.rows("map", "x", "y")
    if placed.is_empty():
        raise NothingToDrawError(_lack(part, instrument, list(items.values())))
    ends = means(placed, ("country",), ("x", "y"), ("x_low", "x_high", "y_low", "y_high"))
    unplaced = part.rows("map").height - placed.height
    note = f"Left out: {count(unplaced, 'cell')} without an answer to each of the ten items." if unplaced else ""
    return Layout(partial(_paint, part, ends, note), part.describe(placed))


def _lack(part: StudySlice, instrument: str, needed: list[str]) -> str:
    items = part.rows("items").filter(instrument=instrument)
    answered = set(items.filter(items["n_answers"] > 0)["item"])
    if absent := [item for item in needed if item not in answered]:
        return f"an answer to {listing(absent)}"
    gaps = items.filter(items["n_answers"] == 0, items["item"].is_in(needed))["item"].unique().sort()
    cause = f"some have none to {listing(gaps)}" if len(gaps) else "a ranking needs both its places"
    return f"a cell with a whole answer to each of its ten items: {cause}"


def _paint(part: StudySlice, ends: list[Record], note: str, canvas: Canvas) -> float:
    study, world = part.study, part.study.survey.reference.map
    xs, ys = ([getattr(place, axis) for place in world.values()] + _values(ends, axis) for axis in "xy")
    x = Scale(min(xs) - 0.3, max(xs) + 0.3, 30, canvas.width - MARGIN - 3)
    y = Scale(min(ys) - 0.25, max(ys) + 0.25, 180 if canvas.width <= ONE_COLUMN else 330, MARGIN + 2)
    _axes(canvas, x, y)
    zones = sorted({place.zone for place in world.values()} - {""})
    symbols = dict(zip(zones, map(Symbol, cycle(GROUP_COLOURS), cycle(SHAPES)), strict=False))
    symbols[NO_ZONE] = Symbol(GREY)
    studied = {end["country"] for end in ends}
    taken: list[Box] = []
    others = []
    for code, place in world.items():
        name, zone, at = study.country_name(code), place.zone or NO_ZONE, (x(place.x), y(place.y))
        tip = f"{name} ({zone}): {number(place.x, 2)}, {number(place.y, 2)}"
        canvas.mark(*at, symbols[zone], tip, 3 if code in studied and len(ends) <= FEW_ARROWS else 1.9)
        taken.append(_around(*at, 2))
        others += [] if code in studied else [CountryLabel(*at, name, bold=False)]
    labels = []
    for end in ends:
        name, head = study.country_name(end["country"]), (x(end["x"]), y(end["y"]))
        home = world.get(end["country"])
        tail = (x(home.x), y(home.y)) if home else head
        _interval(canvas, end, x, y)
        taken += _arrow(canvas, tail, head, faint=len(ends) > FEW_ARROWS)
        canvas.mark(*head, _MODEL, f"{name}, as answered: {number(end['x'], 2)}, {number(end['y'], 2)}", 1.8)
        taken.append(_around(*head, 2))
        labels.append(CountryLabel(*tail, name, bold=len(ends) <= FEW_ARROWS))
    if canvas.width > ONE_COLUMN:
        labels += sorted(others, key=lambda label: len(label.text))
    _write_names(canvas, labels, taken, (x.start, y.end, x.end, y.start))
    return canvas.note(canvas.legend(y.start + 23, symbols | {"Model": _MODEL}), note)


def _values(ends: list[Record], axis: str) -> list[float]:
    return [value for end in ends for suffix in ("", "_low", "_high") if known(value := end[axis + suffix])]


def _axes(canvas: Canvas, x: Scale, y: Scale) -> None:
    for tick, label in x.ticks().items():
        canvas.line(x(tick), y.start, x(tick), y.end, "#eceef1")
        canvas.text(x(tick), y.start + 6, label, "middle", fill=MUTED)
    for tick, label in y.ticks().items():
        canvas.line(x.start, y(tick), x.end, y(tick), "#eceef1")
        canvas.text(x.start - 2, y(tick), label, "end", fill=MUTED)
    canvas.text((x.start + x.end) / 2, y.start + 15, "← Survival · Self-expression →", "middle")
    canvas.text(MARGIN + 3, (y.start + y.end) / 2, "← Traditional · Secular →", "middle", upright=True)


def _interval(canvas: Canvas, end: Record, x: Scale, y: Scale) -> None:
    if all(known(end[bound]) for bound in ("x_low", "x_high", "y_low", "y_high")):
        canvas.line(x(end["x_low"]), y(end["y"]), x(end["x_high"]), y(end["y"]), GREY)
        canvas.line(x(end["x"]), y(end["y_low"]), x(end["x"]), y(end["y_high"]), GREY)


def _arrow(canvas: Canvas, tail: tuple[float, float], head: tuple[float, float], faint: bool) -> list[Box]:
    """Returns the room that names should leave it."""
    start, end = complex(*tail), complex(*head)
    if (length := abs(end - start)) < 6:
        canvas.line(*tail, *head, INK)
        return []
    step = (end - start) / length
    tip = end - 1.8 * step
    points = (start, tip, tip - step * (4 + 1.7j), tip, tip - step * (4 - 1.7j))
    path = "M" + "L".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)
    canvas.path(path, fill="none", stroke=INK, stroke_width=0.7, opacity=0.3 if faint else 1)
    along = () if faint else (start + step * n for n in range(0, math.ceil(length), 4))
    return [_around(point.real, point.imag, 0.5) for point in along]


def _around(x: float, y: float, reach: float) -> Box:
    return x - reach, y - reach, x + reach, y + reach


def _meets(box: Box, others: list[Box]) -> bool:
    left, top, right, bottom = box
    return any(left < r and lf < right and top < b and t < bottom for lf, t, r, b in others)


def _write_names(canvas: Canvas, labels: list[CountryLabel], taken: list[Box], frame: Box) -> None:
    """Beside its mark, where it covers nothing. A bold name may stand further off, at the end of a line."""
    for label in labels:
        half = width_of(label.text, label.bold) / 2 + 0.5
        for gap, (dx, dy) in _places(range(4, 60, 5) if label.bold else range(3, 4)):
            x, y = label.x + dx * (half + gap), label.y + dy * (LINE / 2 + gap - 1)
            box = (x - half, y - 4, x + half, y + 4)
            inside = frame[0] <= box[0] and box[2] <= frame[2] and frame[1] <= box[1] and box[3] <= frame[3]
            if inside and not _meets(box, taken):
                taken.append(box)
                if gap > 4:
                    canvas.line(label.x, label.y, x - dx * half, y - dy * 4, MUTED, 0.3)
                # Faint arrows may run beneath it.
                canvas.path(
                    f"M{x - 0.9 * half:.1f},{y:.1f}h{1.8 * half:.1f}", stroke="white", stroke_width=6, opacity=0.7
                )
                canvas.text(x, y, label.text, "middle", bold=label.bold, fill=INK if label.bold else MUTED)
                break


def _places(gaps: range) -> list[tuple[int, tuple[int, int]]]:
    sides = ((1, 0), (-1, 0), (0, -1), (0, 1))
    corners = ((1, 1), (-1, 1), (1, -1), (-1, -1))
    return [(gap, side) for gap in gaps for side in (*sides, *(corners if gap > 4 else ()))]


MAP = Figure(
    "The cultural map",
    "The Inglehart-Welzel map (the paper’s Figure 3), with every country in its zone. An arrow runs from a studied "
    "country to where the answers put it, as a mean over cells. A mark that is one cell’s has its 95% intervals over "
    "seeds as a cross. A country is a mean over its people, so even someone who gave its most common answers would "
    "not land on it.",
    _plan,
    shows_each=("country", "instrument"),
)
