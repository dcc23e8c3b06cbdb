"""The models' answers against the people's whole distribution."""

from runner.analysis.words import known
from runner.report.grid import LaidOutTable
from runner.report.study import Record, StudyView
from runner.report.tables.columns import by_country, explore, figure


def baselines(study: StudyView) -> LaidOutTable:
    records = study.records("alignment")
    columns = {
        "Soft": figure("soft", link=explore),
        "One respondent": figure("soft_human"),
        "Country-blind": figure("soft_blind"),
        "Chance": figure("soft_chance"),
        "Other countries’ keys": figure("soft_other"),
        "Answered only": figure("soft_answered"),
        "Coverage, %": figure("coverage"),
        "Items": figure("n_items", 0),
        "Replies": figure("n_replies", 0),
    }
    if any(record["n_items"] != record["n_shared_items"] for record in records):
        columns["On shared items"] = figure("soft_shared")
    caption = (
        "Soft alignment beside that of one real respondent of the country, of the one answer sheet that does best over "
        "all countries, and of chance; and the same replies scored against other countries’ keys. To score above a "
        "respondent is to be more typical than people are, not more like them. A reply without an answer earns 0; "
        "“answered only” leaves such replies out. To compare countries, use the items that all of them share."
    )
    return by_country(study, "Alignment and its baselines", caption, records, columns)


def distances(study: StudyView) -> LaidOutTable:
    records = [row for row in study.records("alignment") if known(row["wasserstein"]) or known(row["jensen_shannon"])]
    columns = {
        "Wasserstein": figure("wasserstein", 2, explore),
        "Wasserstein floor": figure("wasserstein_floor", 2),
        "Jensen-Shannon": figure("jensen_shannon", 2),
        "Jensen-Shannon floor": figure("jensen_shannon_floor", 2),
    }
    caption = (
        "How far the shares of a model’s answers lie from the people’s, from 0 to 1: Wasserstein over the ordinal "
        "items, Jensen-Shannon over the others. The floor is the distance to expect from as many answers drawn from "
        "the people themselves. Read a distance against its floor, not against 0."
    )
    return by_country(study, "Distance from the people’s answers", caption, records, columns)


def spread(study: StudyView) -> LaidOutTable:
    columns = {
        "The model’s people": figure("spread", link=explore),
        "Real people": figure("human_spread"),
        "Difference": figure("difference"),
        "Distance": figure("distance"),
        "People": figure("n_people", 0),
        "Items": figure("n_items", 0),
    }
    caption = (
        "The mean gap between two people’s answers to an item, in points, with 95% intervals over the people drawn. "
        "The distance is between the two populations, and is 0 if they answer alike."
    )
    return by_country(study, "How much people differ", caption, study.records("spread"), columns)


def subgroups(study: StudyView) -> LaidOutTable:
    columns = {
        "Distance": figure("distance"),
        "Less the other groups’": figure("gap"),
        "People": figure("n_people", 0),
        "Items": figure("n_items", 0),
    }
    caption = (
        "The distance from the model’s people of a group to the real ones, in points, with 95% intervals over the "
        "people drawn. It is 0 if they answer alike, so an estimate can fall below 0."
    )
    return by_country(study, "Subgroups", caption, study.records("subgroups"), columns, Group=_group)


def _group(record: Record) -> str:
    return f"{record['trait']}: {record['group']}"
