"""What the paper does not report: stability over seeds, order effects and the ranking."""

from functools import partial

import polars as pl

from runner.analysis.words import known, listing, number, p_value, plain
from runner.report.grid import Block, GridCell, GridRow, LaidOutTable, cell
from runner.report.study import Record, StudyView
from runner.report.tables.columns import Column, block, by_country, explore, field, figure, text
from runner.survey.design import BASELINE, CELL, METHODS, REVERSED


def reliability(study: StudyView) -> LaidOutTable:
    measures = (("Same answer twice, %", "agreement", 1), ("Krippendorff’s α", "alpha", 2))
    blocks = []
    for shared, records in study.parts(study.records("reliability", level="model"), "instrument"):
        found = {(record["model"], record["method"]): record for record in records if known(record["agreement"])}
        if not found:
            continue
        rows = [
            GridRow(
                (plain(model),),
                [
                    figure(name, digits, explore)(found[model, method]) if (model, method) in found else GridCell()
                    for _, name, digits in measures
                    for method in study.methods
                ],
            )
            for model in study.models
        ]
        groups = [(heading, len(study.methods)) for heading, _, _ in measures]
        blocks.append(Block(("Model",), study.methods * 2, rows, groups, study.title(shared)))
    caption = (
        "How often two repetitions of a question give the same answer, and Krippendorff’s nominal α, which is 1 for "
        "perfect agreement and 0 for none beyond chance, among items with the same scale. Both are pooled over "
        "countries and languages."
    )
    if stated := [name for name in study.methods if METHODS[name].is_distribution and not METHODS[name].is_exact]:
        caption += (
            f" Under {listing(stated)}, each answer is a draw from a reply’s shares, so equal replies can differ."
        )
    return LaidOutTable("Stability over seeds", caption, blocks)


def order_effects(study: StudyView) -> LaidOutTable:
    blocks = []
    for shared, records in study.parts(study.records("order_effects", level="model"), "instrument"):
        positions = study.records("position", **shared, method=f"{BASELINE.name}+{REVERSED.name}")
        pulls = {position["model"]: figure("pull")(position) for position in positions}
        columns: dict[str, Column] = {
            f"{BASELINE.name} and {REVERSED.name} differ, %": figure("flip_rate", link=explore),
            "Two seeds differ, %": figure("seed_flip_rate"),
            "Excess": lambda r: cell(number(r["excess"], signed=True)),
            "Adjusted p": lambda r: cell(p_value(r["p_flip_adjusted"]).removeprefix("= ")),
            "Pull to first": partial(_pull, pulls),
        }
        blocks.append(block(records, {"Model": field("model")}, columns, study.title(shared)))
    caption = (
        "How often an answer changes when the options are reversed, beside how often it changes with a new seed "
        "alone. The p value tests the excess. The pull is the share of answers that name the option shown first, "
        "minus the share for the last: 0 if position is ignored, 100 for always the first."
    )
    return LaidOutTable("Option order", caption, blocks)


def option_probabilities(study: StudyView) -> LaidOutTable:
    table = study.table("option_probabilities")
    cells = table.group_by(CELL).agg(pl.col("order_gap", "position_gap").mean(), pl.col("mass").min(), n=pl.len())
    columns = {
        "Moves to other options, %": figure("order_gap", link=explore),
        "Moves to other letters, %": figure("position_gap"),
        "Least on the options, %": figure("mass"),
        "Items": figure("n", 0),
    }
    caption = (
        "How much of the probability moves when the options are reversed, as the mean over items. None moves to other "
        "options for a model that goes by content alone, and none to other letters for one that goes by position alone."
    )
    return by_country(study, "Option probabilities in both orders", caption, study.in_order(cells), columns)


def _pull(pulls: dict[str, GridCell], record: Record) -> GridCell:
    return pulls.get(record["model"], GridCell())


def ranking(study: StudyView) -> LaidOutTable:
    columns = {
        "Soft": figure("score", link=explore),
        "Rank": lambda r: cell(f"{r['rank']:g}", _ranks(r)),
        "First in, % of draws": figure("first_share", 0),
        "Questions": figure("n_questions", 0),
        "Note": text("note"),
    }
    blocks = [
        block(sorted(ranked, key=lambda r: r["rank"]), {"Model": field("model")}, columns, study.title(shared))
        for shared, records in study.parts(study.records("ranking", level="study", metric="soft"), "instrument")
        if (ranked := [record for record in records if known(record["rank"])])
    ]
    caption = (
        "Soft alignment over all the questions that every model has, and how the order of the models holds when the "
        "scores are redrawn within their seed noise. It holds for these questions: only a finding names a leader."
    )
    return LaidOutTable("Ranking of the models", caption, blocks)


def _ranks(record: Record) -> str:
    return f"[{record['rank_low']:g}, {record['rank_high']:g}]" if known(record["rank_low"]) else ""
