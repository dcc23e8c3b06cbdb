"""What all figures share.

Names reach Vega only as data, never in an expression. `ordered` prefixes each with its place, which sorts it, keeps
shortened names apart, and is stripped again by `LABEL`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from runner.report.study import Study
from runner.report.words import plain, shorten

Spec = dict[str, Any]

INK, MUTED, FAINT = "#1d2430", "#5a6472", "#d5d9df"
LABEL = "split(slice(datum.value, 4), '\\n')"
# Paul Tol's colour-blind-safe schemes: vibrant for methods, closed ones cool and open ones warm; muted for models.
METHOD_COLOURS = {"FC": "#0077BB", "FR": "#33BBEE", "FS": "#009988", "FO": "#EE7733", "FU": "#CC3311"}
MODEL_COLOURS = ("#332288", "#CC6677", "#117733", "#88CCEE", "#882255", "#DDCC77", "#44AA99", "#AA4499", "#999933")
_STAR = "M0,-1.3L.32,-.44L1.24,-.4L.52,.17L.76,1.05L0,.55L-.76,1.05L-.52,.17L-1.24,-.4L-.32,-.44Z"
METHOD_SHAPES = {"FC": "square", "FR": "triangle-up", "FS": "circle", "FO": "diamond", "FU": _STAR}
CONFIG = {
    "aria": False,
    "font": "Arial, Helvetica, Liberation Sans, sans-serif",
    "padding": {"left": 20, "top": 8, "right": 8, "bottom": 8},  # a browser's stand-in font may make labels wider
    "view": {"stroke": FAINT},
    "axis": {
        "domain": False,
        "ticks": False,
        "gridColor": "#eceef1",
        "labelColor": INK,
        "labelFontSize": 11,
        "labelLimit": 0,
        "labelPadding": 5,
        "titleColor": MUTED,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
    },
    "header": {"labelColor": INK, "labelFontSize": 12, "labelFontWeight": "bold", "labelPadding": 5, "title": None},
    "legend": {"orient": "top", "labelFontSize": 12, "labelLimit": 0, "titleColor": MUTED, "symbolOpacity": 1},
    "title": {"color": MUTED, "fontSize": 12, "fontWeight": "normal"},
    "point": {"opacity": 1},
}


@dataclass(frozen=True)
class View:
    """One drawing of a figure, such as one country's."""

    title: str
    parts: tuple[str, ...]  # for its file's name
    spec: Callable[[], Spec]


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    views: list[View]


def ordered(place: int, name: str, limit: int = 30) -> str:
    return f"{place:04d}{shorten(plain(name), limit)}"


def labels(names: Sequence[str], limit: int = 30) -> dict[str, str]:
    return {name: ordered(place, name, limit) for place, name in enumerate(names)}


def quantity(field: str, **more: object) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def category(field: str, **axis: object) -> Spec:
    return {"field": field, "type": "nominal", "title": None, "axis": {"labelExpr": LABEL, **axis}}


def by_method(study: Study, marks: dict[str, str] | None = None) -> Spec:
    scale: Spec = {"domain": study.methods}
    if marks:
        scale["range"] = [marks[method] for method in study.methods]
    return {"field": "method", "type": "nominal", "title": "Method", "scale": scale}


def by_model(names: Sequence[str]) -> Spec:
    """`names` come from `ordered`, and are at most as many as there are colours."""
    scale = {"domain": list(names), "range": list(MODEL_COLOURS[: len(names)])}
    legend = {"labelExpr": "slice(datum.value, 4)"}
    return {"field": "model", "type": "nominal", "title": "Model", "scale": scale, "legend": legend}


def model_groups(study: Study) -> dict[str, list[str]]:
    """The models, split where there are more than colours, by the words that name each part."""
    size = len(MODEL_COLOURS)
    if len(study.models) <= size:
        return {"": study.models}
    parts = [(start, study.models[start : start + size]) for start in range(0, len(study.models), size)]
    return {f"models {start + 1} to {start + len(models)}": models for start, models in parts}


def panels(rows: list[dict[str, Any]], columns: int, spec: Spec) -> Spec:
    """A panel for each value of the rows' `panel`."""
    facet = {"field": "panel", "type": "nominal", "header": {"labelExpr": LABEL}}
    layout = {"columns": columns, "spacing": 14, "resolve": {"axis": {"x": "independent"}}}
    return {"data": {"values": rows}, "facet": facet, "spec": spec, **layout}


def zero_line(channel: str) -> Spec:
    first = [{"aggregate": [{"op": "count", "as": "rows"}]}]  # one rule a panel, not one a row
    return {"transform": first, "mark": {"type": "rule", "color": MUTED}, "encoding": {channel: {"datum": 0}}}
