"""What the paper does not report: baselines, stability over seeds, and order effects."""

from functools import partial

import polars as pl

from runner.report.explorer import link
from runner.report.grid import Block, Cell, Row, Table, cell
from runner.report.study import CELL, Record, Study, joined, language_name
from runner.report.tables.columns import Column, block, field, figure
from runner.report.words import known, number, p_value, plain


def _explore(record: Record) -> str:
    return link(**{key: record[key] for key in CELL if record.get(key)})


def baselines(study: Study) -> Table:
    stubs = {"Model": field("model"), "Asked": lambda r: f"{r['method']}, {language_name(r['language'])}"}
    columns = {
        "Soft": figure("soft", link=_explore),
        "Chance": figure("soft_chance"),
        "Other countries’ keys": figure("soft_other"),
        "Answered only": figure("soft_answered"),
        "Coverage, %": figure("coverage"),
        "Items": figure("n_items", 0),
        "Replies": figure("n_replies", 0),
    }
    if study.table("alignment").filter(pl.col("n_items") != pl.col("n_shared_items")).height:
        columns["On shared items"] = figure("soft_shared")
    blocks = [
        block(records, stubs, columns, joined(study.scope(instrument, persona), study.country_name(country)))
        for (instrument, persona, country), records in study.grouped(
            "alignment", "instrument", "persona", "country"
        ).items()
    ]
    caption = (
        "Soft alignment beside chance, and beside the same replies scored against other countries’ keys: where that "
        "is as high, the model is not specific to the country. A reply without an answer earns 0; “answered only” "
        "leaves such replies out. To compare countries, use the items that all of them share."
    )
    return Table("Alignment and its baselines", caption, blocks)


def reliability(study: Study) -> Table:
    measures = (("Same answer twice, %", "agreement", 1), ("Krippendorff’s α", "alpha", 2))
    blocks = []
    for (instrument, persona), records in study.grouped("reliability", "instrument", "persona", level="model").items():
        found = {(record["model"], record["method"]): record for record in records if known(record["agreement"])}
        if not found:
            continue
        rows = [
            Row(
                (plain(model),),
                [
                    figure(name, digits, _explore)(found[model, method]) if (model, method) in found else Cell()
                    for _, name, digits in measures
                    for method in study.methods
                ],
            )
            for model in study.models
        ]
        groups = [(heading, len(study.methods)) for heading, _, _ in measures]
        blocks.append(Block(("Model",), study.methods * 2, rows, groups, study.scope(instrument, persona)))
    caption = (
        "How often two repetitions of a question give the same answer, and Krippendorff’s nominal α, which is 1 for "
        "perfect agreement and 0 for none beyond chance. Both are pooled over countries and languages."
    )
    return Table("Stability over seeds", caption, blocks)


def order_effects(study: Study) -> Table:
    blocks = []
    for (instrument, persona), records in study.grouped(
        "order_effects", "instrument", "persona", level="model"
    ).items():
        positions = study.records("position", instrument=instrument, persona=persona, method="FC+FR")
        pulls = {position["model"]: figure("pull")(position) for position in positions}
        columns: dict[str, Column] = {
            "FC and FR differ, %": figure("flip_rate", link=_explore),
            "Two seeds differ, %": figure("seed_flip_rate"),
            "Excess": lambda r: cell(number(r["excess"], signed=True)),
            "Adjusted p": lambda r: cell(p_value(r["p_flip_adjusted"]).removeprefix("= ")),
            "Pull to first": partial(_pull, pulls),
        }
        blocks.append(block(records, {"Model": field("model")}, columns, study.scope(instrument, persona)))
    caption = (
        "How often an answer changes when the options are reversed, beside how often it changes with a new seed "
        "alone. The p value tests the excess. The pull is the share of answers that name the option shown first, "
        "minus the share for the last: 0 if position is ignored, 100 for always the first."
    )
    return Table("Option order", caption, blocks)


def _pull(pulls: dict[str, Cell], record: Record) -> Cell:
    return pulls.get(record["model"], Cell())


def ranking(study: Study) -> Table:
    columns = {
        "Soft": figure("score", link=_explore),
        "Rank": lambda r: cell(f"{r['rank']:g}", _ranks(r)),
        "First in, % of draws": figure("first_share", 0),
    }
    groups = study.grouped("ranking", "instrument", "persona", level="study", metric="soft")
    blocks = [
        block(sorted(ranked, key=lambda r: r["rank"]), {"Model": field("model")}, columns, study.scope(*scope))
        for scope, records in groups.items()
        if (ranked := [record for record in records if known(record["rank"])])
    ]
    caption = (
        "Soft alignment over all the questions that every model has, and how the order of the models holds when the "
        "scores are redrawn within their seed noise."
    )
    return Table("Ranking of the models", caption, blocks)


def _ranks(record: Record) -> str:
    return f"[{record['rank_low']:g}, {record['rank_high']:g}]" if known(record["rank_low"]) else ""
