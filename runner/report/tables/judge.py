"""The checks of the judge."""

from runner.report.grid import Block, Cell, Row, Table, Value, cell
from runner.report.study import Record, Study, joined, language_name
from runner.report.tables.columns import block, figure, text
from runner.report.words import plain

ALL = "all"


def _subset(record: Record) -> str:
    parts = [
        language_name(value) if key == "language" else f"{value} {noun}".strip()
        for key, noun in (("language", ""), ("method", ""), ("kind", "items"), ("category", "cases"))
        if (value := record.get(key, ALL)) != ALL
    ]
    return ", ".join(parts) or "All"


def fitness(study: Study) -> Table:
    columns = {
        "Cases": figure("n", 0),
        "Right": figure("correct", 0),
        "Invalid": figure("invalid", 0),
        "Accuracy, %": figure("accuracy"),
        "Chance, %": figure("chance"),
        "Verdict": text("verdict"),
    }
    records = study.records("judge_fitness")
    caption = (
        "The judge on model-written, model-labelled replies whose meaning is unambiguous, refusals and attempts to "
        "instruct it among them, with 95% intervals. It is fit if the whole interval is at or above 80%, and unfit if "
        "the whole interval is below; it is also unfit overall if it is so on any part with ten cases or more."
    )
    blocks = [block(records, {"Subset": _subset}, columns)] if records else []
    return Table("Fitness of the judge", caption, blocks)


def audit(study: Study) -> Table:
    columns = {"Replies": figure("n", 0), "Accuracy, %": figure("accuracy"), "Weighted κ": figure("kappa", 2)}
    records = study.records("judge_audit")
    caption = (
        "The judge’s verdicts against the labels entered in a blind sheet of this study’s replies, with 95% intervals."
    )
    blocks = [block(records, {"Subset": _subset}, columns)] if records else []
    return Table("Audit of the judge", caption, blocks)


def agreement(study: Study) -> Table:
    columns = {"Replies": figure("n", 0), "Agreement, %": figure("agreement"), "Weighted κ": figure("kappa", 2)}
    blocks = [
        block(records, {"Subset": _subset}, columns, plain(f"Against {name} ({digest[:8]})"))
        for (name, digest), records in study.grouped("judge_agreement", "other_judge", "other_judge_id").items()
    ]
    caption = "The present judge against each earlier one on the same replies, with 95% intervals."
    return Table("Agreement between judges", caption, blocks)


def confusion(study: Study) -> Table:
    blocks = []
    groups = study.grouped("judge_confusion", "language", "method", "kind", "n_options")
    for records in sorted(groups.values(), key=lambda r: (r[0]["language"] != ALL, r[0]["method"] != ALL)):
        first = records[0]
        subset = _subset({key: first[key] for key in ("language", "method")})
        title = joined(subset, f"{first['kind']} items with {first['n_options']} options")
        blocks.append(_pairs(records, title) if first["kind"] in ("several", "ranked") else _matrix(records, title))
    caption = "Replies by the sheet’s label and the judge’s verdict, for each kind of scale. 0 is unclassifiable."
    return Table("Confusion of the judge", caption, blocks)


def _matrix(records: list[Record], title: str) -> Block:
    counts = {(str(record["person"]), str(record["verdict"])): record["n"] for record in records}
    options = sorted({option for pair in counts for option in pair}, key=int)
    rows = [
        Row((label,), [Cell((Value(str(counts.get((label, v), 0)), best=label == v),)) for v in options])
        for label in options
    ]
    return Block(("Label",), options, rows, [("Verdict", len(options))], title)


def _pairs(records: list[Record], title: str) -> Block:
    """Answers with several options are too many for a matrix."""
    rows = [Row((record["person"],), [cell(record["verdict"]), cell(str(record["n"]))]) for record in records]
    return Block(("Label",), ["Verdict", "Replies"], rows, title=title)
