"""Alignment with a country: by cell (the paper's Table 1), by theme, by method, and against other countries."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from runner.analysis.baselines import score_baselines
from runner.analysis.columns import NO_REPLIES, ONE_REPETITION, PER_STUDY, lacks_interval, missing, note
from runner.analysis.estimates import Estimate, t_quantile, widen
from runner.analysis.groups import TOLERANCE, Array, Groups, pool, ratio
from runner.analysis.questions import Questions
from runner.analysis.scoring import METRICS, Scores, keyed_items
from runner.survey.design import CELL, without


def alignment(questions: Questions, scores: Scores, distances: dict[str, Array], near_tie: Array) -> pl.DataFrame:
    cells = Groups(questions["cell"])
    scored = ~np.isnan(scores.metrics["hard"].own.value)
    replies = scored * questions["n_replies"]
    n_shared = questions.cells["instrument"].replace_strict(scores.n_shared, default=None, return_dtype=pl.Int64)
    has_all_shared = cells.sum(scores.shared) == n_shared.fill_null(0).to_numpy()
    columns = _summary(questions, scores, cells) | {
        "repetitions_min": np.minimum(cells.min(np.where(scored, replies, np.inf)), cells.max(replies)),
        "repetitions_max": cells.max(replies),
        "n_answers": cells.sum(scored * questions["n_answers"]),
        "n_near_ties": cells.sum(scored & near_tie),
    }
    for name, values in distances.items():
        columns[name] = cells.mean(np.where(scored, values, np.nan))
    for name, values in score_baselines(questions).items():  # on just the score's items, or not at all
        columns[name] = ratio(cells.sum(np.where(scored, values, 0)), cells.sum(scored))
    for name, metric in scores.metrics.items():
        columns[f"{name}_items_low"], columns[f"{name}_items_high"] = _over_items(metric.own, cells)
        columns |= metric.answered.mean(cells).columns(f"{name}_answered")
        columns[f"{name}_other"] = cells.mean(metric.own.value - metric.lead.value)
        on_shared = metric.own * ratio(1.0, scores.shared & has_all_shared[cells.index])
        columns |= on_shared.mean(cells).columns(f"{name}_shared")
    return (
        questions.cells.with_columns(**columns, n_shared_items=n_shared)
        .filter(pl.col("n_shared_items").is_not_null())
        .with_columns(
            note(
                *_gaps(),
                (pl.col("n_items") == 1, "one item: no interval over items"),
                (~missing("hard") & missing("hard_answered"), "no reply has an answer"),
                (~missing("hard") & missing("hard_human"), "no respondent's score: an item lacks the people's shares"),
                (~missing("hard") & missing("hard_shared"), "no score on the items that the countries share"),
            ),
            coverage=100 * pl.col("n_answers") / pl.col("n_replies"),
        )
    )


def alignment_by_theme(questions: Questions, scores: Scores) -> pl.DataFrame:
    themes = Groups(questions["cell"], questions.frame["theme"].rank("dense").to_numpy())
    return (
        questions.frame.select(*CELL, "judge", "theme")[themes.first]
        .with_columns(**_summary(questions, scores, themes))
        .filter(pl.col("theme") != "", pl.col("n_keys") > 0)
        .with_columns(note(*_gaps()))
    )


def _summary(questions: Questions, scores: Scores, groups: Groups) -> dict[str, Array]:
    scored = scores.keyed & (questions["n_replies"] > 0)
    columns = {
        "n_keys": groups.sum(scores.keyed),
        "n_items": groups.sum(scored),
        "n_replies": groups.sum(scored * questions["n_replies"]),
    }
    for name, metric in scores.metrics.items():
        columns |= metric.own.mean(groups).columns(name) | {f"{name}_chance": groups.mean(metric.chance)}
    return columns


def _gaps() -> list[tuple[pl.Expr, str]]:
    items, keys = pl.col("n_items"), pl.col("n_keys")
    return [
        (keys == 0, "the country has no key for these items"),
        ((keys > 0) & (items == 0), NO_REPLIES),
        ((items > 0) & (items < keys), "some items have no reply"),
        (lacks_interval("hard"), ONE_REPETITION),
    ]


def _over_items(items: Estimate, cells: Groups) -> tuple[Array, Array]:
    """A t interval over item scores. An imagined item at 0 and one at 100 keep it open when all items agree."""
    seeds, values = items.mean(cells), np.nan_to_num(items.value)
    real = cells.sum(~np.isnan(items.value))
    n, total, squares = real + 2, cells.sum(values) + 100, cells.sum(values**2) + 100**2
    margin = t_quantile(real - 1) * np.sqrt((squares - total**2 / n) / (n * (n - 1)))
    return widen(np.minimum(total / n - margin, seeds.value), np.maximum(total / n + margin, seeds.value), seeds)


def common_questions(questions: Questions, rows: Array, contest: Array) -> Array:
    """Those of `rows` whose item every cell of their contest has, where `contest` numbers the cells' contests."""
    cell = questions["cell"][rows]
    contests, items = Groups(contest[cell]), Groups(contest[cell], questions["item_number"][rows])
    rivals = contests.distinct(cell)[contests.index]
    common: Array = rows[(items.size[items.index] == rivals) & (rivals > 1)]
    return common


def method_wins(questions: Questions, scores: Scores) -> Iterator[pl.DataFrame]:
    contest = Groups.of(questions.cells, without(CELL, "method")).index
    rows = common_questions(questions, scores.rows, contest)
    entries = Groups(questions["cell"][rows])
    cell = questions["cell"][rows][entries.first]
    contests = Groups(contest[cell])
    judged = pl.col("judge").max().over(without(CELL, "method"))
    cells = questions.cells[cell].with_columns(judged).with_columns(language="tongue")
    methods, table = pool(cells, [*PER_STUDY, "language", "method"])
    for name, metric in scores.metrics.items():
        value = entries.mean(metric.own.value[rows])
        best = value >= contests.max(value)[contests.index] - TOLERANCE
        winners = contests.sum(best)[contests.index]
        yield table.with_columns(
            metric=pl.lit(name),
            contests=methods.size,
            wins=methods.sum(best & (winners == 1)),
            ties=methods.sum(best & (winners > 1)),
            win_share=100 * methods.mean(best / winners),
        )


def baselines(questions: Questions, scores: Scores) -> Iterator[pl.DataFrame]:
    countries = sorted(questions.survey.reference.items)
    for instrument in scores.n_shared:
        cells = questions.cells.filter(instrument=instrument)
        shape = (cells.height, len(countries))
        totals: dict[str, Estimate] = {}
        own, n_items = {name: np.zeros(shape) for name in METRICS}, np.zeros(shape, dtype=np.int64)
        for asked, counted, estimates in _against_each_country(questions, scores, instrument, cells, countries):
            n_items += counted
            for name, estimate in estimates.items():
                totals[name] = totals[name] + estimate if name in totals else estimate
                own[name] += np.where(counted, scores.metrics[name].own.value[asked, None], 0)
        if not totals:
            continue
        columns = {"n_items": n_items.ravel()}
        for name, total in totals.items():
            columns |= (total * ratio(1.0, n_items)).columns(name) | {f"{name}_own": ratio(own[name], n_items).ravel()}
        yield (
            cells[np.repeat(np.arange(cells.height), len(countries))]
            .with_columns(**columns, against=pl.Series(countries).gather(np.tile(np.arange(shape[1]), shape[0])))
            .filter(pl.col("n_items") > 0, pl.col("against") != pl.col("country"))
        )


def _against_each_country(
    questions: Questions, scores: Scores, instrument: str, cells: pl.DataFrame, countries: list[str]
) -> Iterator[tuple[Array, Array, dict[str, Estimate]]]:
    """For each item: every cell's question, which pairs of cell and country it counts for, and their scores."""
    tallies, numbers = questions.tallies, cells["cell"].to_numpy()
    item_of_reply = questions["item_number"][tallies.reply_question]
    places = {code: place for place, code in enumerate(countries)}
    for each in keyed_items(questions, instrument):
        asked, key = each.asked, np.full(len(countries), -1)
        key[[places[code] for code in each.countries]] = each.key_of_country
        place = np.searchsorted(numbers, questions["cell"][asked])
        question, n = np.zeros((2, cells.height), dtype=np.int64)
        question[place], n[place] = asked, questions["n_replies"][asked] * scores.keyed[asked]
        counted = (n > 0)[:, None] & (key >= 0)
        replies = np.flatnonzero(item_of_reply == questions["item_number"][asked[0]])
        answered, weights = Groups(tallies.reply_question[replies]), tallies.weights[replies][:, each.tallies]
        place = np.searchsorted(numbers, questions["cell"][tallies.reply_question[replies][answered.first]])
        estimates = {}
        for name, by_answer in each.scores.items():
            values = weights @ by_answer
            weighted = values * tallies.reply_count[replies, None]
            total, squares = np.zeros((2, cells.height, len(each.keys)))
            total[place], squares[place] = answered.sum(weighted), answered.sum(weighted * values)
            estimates[name] = Estimate.of_mean(total[:, key], squares[:, key], n[:, None], 0.0, 100.0).only(counted)
        yield question, counted, estimates
