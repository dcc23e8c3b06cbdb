"""Alignment by theme, and the contrasts."""

import polars as pl

from runner.report.figures.dots import MOST_ROWS, Dot, DotPlot, Rows
from runner.report.figures.slices import StudySlice, means
from runner.report.figures.style import METHOD_SYMBOLS, Figure, Layout, NothingToDrawError
from runner.report.study import Record
from runner.survey.design import FACTORS, NO_PERSONA

METRICS = {"soft": "Soft alignment", "hard": "Hard alignment"}
KEYED_ITEMS = "replies to items whose human answers are known"
_ORDER = ("method", "open_method", "order", "language", "chance", "other_countries", "persona", "model")
_SIDES = {
    "method": "Open − closed",
    "language": "Native − English",
    "chance": "Score − chance",
    "other_countries": "Own key − other countries’ keys",
}


def _themes(part: StudySlice) -> Layout:
    scored = part.rows("alignment_by_theme", "soft")
    if scored.is_empty():
        raise NothingToDrawError(KEYED_ITEMS)
    themes = scored["theme"].fill_null("").unique().sort()
    scored = scored.with_columns(pl.col("theme").fill_null("")).sort("theme", maintain_order=True)
    scored = scored.filter(pl.col("theme").is_in(themes.head(MOST_ROWS).to_list()))
    panels: dict[str, Rows] = {}
    for metric, title in METRICS.items():
        low, high, chance = f"{metric}_low", f"{metric}_high", f"{metric}_chance"
        for row in means(scored, ("theme", "method"), (metric, chance), (low, high)):
            theme, method = row["theme"] or "No theme", row["method"]
            name = f"{theme}, {method}"
            dot = Dot(name=name, series=method, value=row[metric], low=row[low], high=row[high], baseline=row[chance])
            panels.setdefault(title, {}).setdefault(theme, []).append(dot)
    symbols = {method: METHOD_SYMBOLS[method] for method in part.levels["method"]}
    axis, note = "Points, from 0 to 100", "Grey bar: chance."
    plot = DotPlot(panels=panels, axis=axis, symbols=symbols, covers=(0, 100), note=note, rows_in_all=len(themes))
    return Layout(plot, part.describe(scored))


def _contrasts(part: StudySlice) -> Layout:
    rows = part.rows("contrasts", "difference")
    # A row that pools over a sliced factor is about more than the slice.
    sliced = [factor.column for factor in FACTORS if factor.averaged and factor.column in part.chosen]
    rows = rows.drop_nulls(sliced) if sliced else rows
    if rows.is_empty():
        raise NothingToDrawError(f"a row of contrasts.csv, which takes {KEYED_ITEMS}")
    pooling = pl.sum_horizontal(pl.col(factor.column).is_null() for factor in FACTORS if factor.averaged)
    rows = rows.filter(pooling == pooling.max().over("contrast"))
    rows = rows.sort(pl.col("contrast").replace_strict(_ORDER, range(len(_ORDER)), default=99), maintain_order=True)
    bounds = ("difference_low", "difference_high", "difference_items_low", "difference_items_high")
    keys = ("contrast", "a", "b", "instrument")
    differences = rows.select(keys).unique(maintain_order=True)
    first = rows.join(differences.head(MOST_ROWS), on=keys, how="semi", nulls_equal=True, maintain_order="left")
    several = rows["instrument"].n_unique() > 1
    panels: dict[str, Rows] = {}
    for metric, title in METRICS.items():
        pooled = means(first.filter(metric=metric), keys, ("difference",), bounds)
        panels[title] = {}
        for row in pooled:
            low, high, outer_low, outer_high = (row[bound] for bound in bounds)
            name = _sides(row) + (f" ({row['instrument']})" if several else "")
            dot = Dot(name=name, value=row["difference"], low=low, high=high, outer=(outer_low, outer_high))
            panels[title][dot.name] = [dot]
    note = "95% intervals: thick over seeds, thin over seeds and items."
    plot = DotPlot(panels=panels, axis="Difference, in points", symbols={}, note=note, rows_in_all=differences.height)
    return Layout(plot, part.describe(rows))


def _sides(row: Record) -> str:
    a, b = row["a"], row["b"]
    if row["contrast"] == "persona":
        a, b = f"{a} persona", "no persona" if b == NO_PERSONA else b
    return _SIDES.get(row["contrast"], f"{a} − {b}")


THEMES = Figure(
    "Alignment by theme",
    "Alignment on each theme’s items (the paper’s Figures 7 and 8), as a mean over cells. The grey bar reaches to "
    "chance. A mark that is one cell’s has its 95% interval over seeds. A theme may have only an item or two.",
    _themes,
    shows_each=("method",),
)
CONTRASTS = Figure(
    "Differences in alignment",
    "Differences in alignment, paired by item. The thick line is the 95% interval over seeds (these questions) and "
    "the thin one over seeds and items (such questions). A mean of several rows of contrasts.csv has neither. They "
    "are not adjusted for the number of differences, and replies without an answer count as 0, so see the findings "
    "for what holds.",
    _contrasts,
    shows_each=("country", "language", "method"),
)
