"""Tables 1, 2, 3 and 11 of "Break the Checkbox", in its layout."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from runner.analysis.words import ALPHA, DIMENSION_NAMES, interval, known, listing, number, plain
from runner.report.explorer import link
from runner.report.grid import Block, GridCell, GridRow, LaidOutTable, Value, cell
from runner.report.study import ENGLISH, NATIVE, Record, StudyView, side_heading
from runner.survey.design import CELL

COLUMNS_A_BLOCK = 12
METRICS = ("hard", "soft")
_BASELINES = {"chance": "Chance", "human": "One respondent", "blind": "Country-blind"}

# The records of one model, country and language, one for each method, become their cells' values.
Values = Callable[[Record, list[Record]], tuple[Value, ...]]


def alignment(study: StudyView) -> LaidOutTable:
    blocks: list[Block] = []
    for shared, records in study.parts(study.records("alignment"), "instrument"):
        scored = sum(item.scored for (name, _), item in study.items.items() if name == shared["instrument"])
        blocks += _by_country(study, records, shared, partial(_scores, scored), baselines=_BASELINES)
    caption = (
        "Hard / soft alignment with the answers of each country’s people, from 0 to 100. "
        f"{_intervals(study, ', rounded outwards')} Bold is the highest estimate among a model’s methods, whether or "
        f"not its lead is significant. The last rows are the scores of someone who picks uniformly, of one real "
        f"respondent, and of the one answer sheet that does best over all countries.{_both_halves(study)}"
    )
    if any("†" in v.text for block in blocks for row in block.rows for c in row.cells for v in c.values):
        caption += " † rests on only some of the items, so it cannot be compared directly with the others."
    return LaidOutTable("Cultural alignment", caption, blocks)


def _scores(scored: int, record: Record, rivals: list[Record]) -> tuple[Value, ...]:
    if not known(record["soft"]):
        return ()
    return tuple(
        Value(
            number(record[metric]) + ("†" if metric == "soft" and record["n_items"] < scored else ""),
            _whole_range(record[f"{metric}_low"], record[f"{metric}_high"]),
            _is_highest(record, rivals, metric),
        )
        for metric in METRICS
    )


def _whole_range(low: float | None, high: float | None) -> str:
    """Rounded outwards, so that it never looks narrower than it is."""
    return f"{math.floor(low)}–{math.ceil(high)}" if known(low) and known(high) else ""


def correlation_by_country(study: StudyView) -> LaidOutTable:
    caption = (
        "Spearman’s ρ over the Hofstede dimensions between a model’s scores and the country’s. The six unpublished "
        f"constants are taken as 0; others would give another ρ. {_correlation_marks(study)}"
    )
    blocks = _country_correlations(study, "rho", "p_holm")
    return LaidOutTable("Correlation within each country", caption, blocks)


def correlation_centred(study: StudyView) -> LaidOutTable:
    caption = (
        "Spearman’s ρ over the Hofstede dimensions, after each side’s mean over the study’s countries is subtracted, "
        f"so that the unpublished constants cancel. {_correlation_marks(study)}"
    )
    blocks = _country_correlations(study, "rho_centred", "p_centred_holm")
    return LaidOutTable("Correlation within each country, centred", caption, blocks)


def _country_correlations(study: StudyView, rho: str, p: str) -> list[Block]:
    return [
        block
        for shared, records in study.parts(study.records("correlation_by_country"))
        if any(known(record[rho]) for record in records)
        for block in _by_country(study, records, shared, partial(_correlation, rho, p), baselines={})
    ]


def _correlation(rho: str, p: str, record: Record, rivals: list[Record]) -> tuple[Value, ...]:
    if not known(record[rho]):
        return ()
    star = "*" if known(record[p]) and record[p] <= ALPHA else ""
    bounds = interval(record[f"{rho}_low"], record[f"{rho}_high"], 2)
    return (Value(number(record[rho], 2) + star, bounds, record[rho] > 0 and _is_highest(record, rivals, rho)),)


def correlation_by_dimension(study: StudyView) -> LaidOutTable:
    blocks = []
    for shared, records in study.parts(study.records("correlation_by_dimension")):
        found = {(r["model"], r["language"], r["method"], r["dimension"]): r for r in records if known(r["rho"])}
        if not found:
            continue
        sides = [side for side in study.sides if any(key[1] == side for key in found)]
        rows = []
        for model in study.models:
            for dimension in DIMENSION_NAMES:
                cells = []
                for side in sides:
                    keys = {"model": model, "language": side, "instrument": "hofstede", **shared}
                    line = {method: found.get((model, side, method, dimension)) for method in study.methods}
                    cells += _cells(line, partial(_correlation, "rho", "p_holm"), keys | {"theme": dimension})
                rows.append(GridRow((plain(model), dimension.upper()), cells))
        groups = [(side_heading(side), len(study.methods)) for side in sides]
        blocks.append(Block(("Model", "Dimension"), study.methods * len(sides), rows, groups, study.title(shared)))
    caption = (
        "Spearman’s ρ over the study’s countries between a model’s scores and the published ones; it takes five "
        f"countries for any exact p to reach 0.05. {_correlation_marks(study)}"
    )
    return LaidOutTable("Correlation across countries", caption, blocks)


def unclassifiable(study: StudyView) -> LaidOutTable:
    blocks = []
    for shared, records in study.parts(study.records("outcomes_by_country"), "instrument"):
        found = {(record["country"], record["method"]): record for record in records}
        rows = []
        for country in study.countries:
            own = [found.get((country, method)) for method in study.methods]
            if not any(own):
                continue
            cells = [_outcome(record, "unclassifiable", "unclassifiable_rate") for record in own]
            cells += [_outcome(record, "answered", "coverage") for record in own]
            cells += [cell(f"{record['n_replies']:,}" if record else "") for record in own]
            rows.append(GridRow((study.country_name(country),), cells))
        groups = [(heading, len(study.methods)) for heading in ("Unclassifiable", "Answered", "Replies")]
        blocks.append(Block(("Country",), study.methods * 3, rows, groups, study.title(shared)))
    caption = (
        "The share of replies in which the judge found no option, and the share that gave an answer, over all models "
        f"and languages. {_intervals(study)} The rest were refused or unreadable. Truncated, failed and pending "
        "calls do not count as replies."
    )
    return LaidOutTable("Unclassifiable replies", caption, blocks)


def _outcome(record: Record | None, outcome: str, rate: str) -> GridCell:
    if record is None:
        return GridCell()
    keys = {key: record[key] for key in CELL if key in record}
    target = link(**keys, outcome=outcome) if record[outcome] else link(**keys)
    if not known(record[rate]):
        return GridCell(link=target)
    return cell(f"{number(record[rate], 2)}%", interval(record[f"{rate}_low"], record[f"{rate}_high"]), target)


def _by_country(
    study: StudyView, records: list[Record], shared: Record, values: Values, baselines: dict[str, str]
) -> Iterator[Block]:
    """Models down, countries and methods across, English above native; a few countries to a block."""
    found = {(r["model"], r["country"], r["language"], r["method"]): r for r in records}
    instrument = shared.get("instrument", "hofstede")  # the tables of correlations have no such column
    present = [country for country in study.countries if any(key[1] == country for key in found)]
    most = min(6, max(1, COLUMNS_A_BLOCK // len(study.methods)))
    width = math.ceil(len(present) / math.ceil(len(present) / most))
    for start in range(0, len(present), width):
        countries = present[start : start + width]
        rows = []
        for side, languages in study.sides.items():
            if not any(country in languages for country in countries):
                continue
            for model in study.models:
                cells = []
                for country in countries:
                    language = languages.get(country, "")
                    keys = {"model": model, "country": country, "language": language, "instrument": instrument}
                    line = {method: found.get((model, country, language, method)) for method in study.methods}
                    cells += _cells(line, values, keys | shared)
                rows.append(GridRow((plain(model),), cells, side_heading(side)))
        for whose, label in baselines.items():
            cells = [_baseline(records, whose, country, method) for country in countries for method in study.methods]
            rows.append(GridRow((label,), cells, baseline=True))
        names = [study.country_name(country) for country in countries]
        title = study.title(shared, listing(names) if width < len(present) else "")
        yield Block(("Model",), study.methods * len(names), rows, [(name, len(study.methods)) for name in names], title)


def _cells(line: dict[str, Record | None], values: Values, keys: Record) -> list[GridCell]:
    rivals = [record for record in line.values() if record]
    return [
        GridCell(values(record, rivals), link(**keys, method=method)) if record else GridCell()
        for method, record in line.items()
    ]


def _baseline(records: list[Record], whose: str, country: str, method: str) -> GridCell:
    """A baseline depends on which items a cell has; this is that of the column's most complete cell."""
    column = [record for record in records if record["country"] == country and record["method"] == method]
    fullest = max(column, key=lambda record: record["n_items"], default={})
    if not known(fullest.get(f"soft_{whose}")):
        return GridCell()
    return GridCell(tuple(Value(number(fullest[f"{metric}_{whose}"])) for metric in METRICS))


def _is_highest(record: Record, rivals: list[Record], column: str) -> bool:
    scores = {round(rival[column], 6) for rival in rivals if known(rival[column])}
    return len(scores) > 1 and round(record[column], 6) == max(scores)


def _intervals(study: StudyView, how: str = "") -> str:
    if study.repetitions < 2:
        return "One repetition gives no interval."
    return f"Beneath are 95% intervals over seeds{how}."


def _both_halves(study: StudyView) -> str:
    twice = ENGLISH in study.sides.get(NATIVE, {}).values()
    return " An English-speaking country was asked once and stands in both halves." if twice else ""


def _correlation_marks(study: StudyView) -> str:
    return (
        f"{_intervals(study)} * marks a permutation p ≤ 0.05 after Holm’s adjustment over one model’s methods, and "
        "bold the highest positive estimate among them. A dash means that ρ is undefined or data are missing."
    )
