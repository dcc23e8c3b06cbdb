"""The checks of the judge."""

from functools import partial

from runner.analysis.agreement import ALL
from runner.analysis.scoring import METRICS
from runner.analysis.words import kind_name, plain, subset_name
from runner.report.grid import Block, GridCell, GridRow, LaidOutTable, Value
from runner.report.study import Record, StudyView, group, joined
from runner.report.tables.columns import Label, block, field, figure, text
from runner.survey.design import CELL

SEVERAL_PICKS = ("several", "ranked")


def fitness(study: StudyView) -> LaidOutTable:
    columns = {
        "Cases": figure("n", 0),
        "Right": figure("correct", 0),
        "Invalid": figure("invalid", 0),
        "Accuracy, %": figure("accuracy"),
        "Chance, %": figure("chance"),
        "Signed error": figure("signed_error"),
        "Too extreme": figure("extremity_error"),
        "Verdict": text("verdict"),
    }
    records = study.records("judge_fitness")
    caption = (
        "The judge on model-written, model-labelled replies whose meaning is unambiguous, refusals and attempts to "
        "instruct it among them, with 95% intervals. It is fit if the whole interval is at or above 80%, and unfit if "
        "the whole interval is below; it is also unfit overall if it is so on any part with ten cases or more, or "
        "gets all of five or more wrong. The mean errors are in percent of the scale: towards its last option, and "
        "away from its middle."
    )
    blocks = [block(records, {"Subset": subset_name}, columns)] if records else []
    return LaidOutTable("Fitness of the judge", caption, blocks)


def audit(study: StudyView) -> LaidOutTable:
    columns = {"Replies": figure("n", 0), "Accuracy, %": figure("accuracy"), "Weighted κ": figure("kappa", 2)}
    records = study.records("judge_audit")
    caption = (
        "The judge’s verdicts against the labels entered in a blind sheet of this study’s replies, with 95% intervals."
    )
    blocks = [block(records, {"Subset": subset_name}, columns)] if records else []
    return LaidOutTable("Audit of the judge", caption, blocks)


def agreement(study: StudyView) -> LaidOutTable:
    columns = {"Replies": figure("n", 0), "Agreement, %": figure("agreement"), "Weighted κ": figure("kappa", 2)}
    blocks = [
        block(records, {"Subset": subset_name}, columns, plain(f"Against {name} ({digest[:8]})"))
        for (name, digest), records in group(study.records("judge_agreement"), "other_judge", "other_judge_id").items()
    ]
    caption = "The present judge against each other one on the same replies, with 95% intervals."
    return LaidOutTable("Agreement between judges", caption, blocks)


def scores(study: StudyView) -> LaidOutTable:
    columns = {"Score": figure("score"), "Difference": figure("difference")}
    records = [record for record in study.records("judge_scores") if record["metric"] in METRICS]
    stubs: dict[str, Label] = {"Cell": partial(_cell, study), "Alignment": field("metric"), "Judge": field("judge")}
    caption = (
        "Alignment under each judge, with 95% intervals, and its difference from that under the judge that scores."
    )
    return LaidOutTable("Scores under each judge", caption, [block(records, stubs, columns)] if records else [])


def corrected(study: StudyView) -> LaidOutTable:
    columns = {"Labels": figure("n_labels", 0), "By the judge": figure("score"), "Corrected": figure("corrected")}
    stubs: dict[str, Label] = {"Mean over countries and languages": partial(_cell, study), "Score": field("metric")}
    records = study.records("judge_corrected", level="model")
    caption = (
        "Open scores from all verdicts, and the same plus the judge’s mean error on the labelled replies "
        "(prediction-powered inference), with 95% intervals. The other tables are not corrected."
    )
    return LaidOutTable("Scores corrected by the audit", caption, [block(records, stubs, columns)] if records else [])


def _cell(study: StudyView, record: Record) -> str:
    return ", ".join(study.name(column, record[column]) for column in CELL if record[column] is not None)


def confusion(study: StudyView) -> LaidOutTable:
    blocks = []
    groups = group(study.records("judge_confusion"), "language", "method")
    for language, method in sorted(groups, key=lambda key: (key[0] != ALL, key[1] != ALL)):
        title = subset_name({"language": language, "method": method})
        records = sorted(groups[language, method], key=lambda record: (record["kind"], record["n_options"]))
        if single := [record for record in records if record["kind"] not in SEVERAL_PICKS]:
            blocks.append(_matrices(single, joined(title, "one-option items")))
        if several := [record for record in records if record["kind"] in SEVERAL_PICKS]:
            stubs = {"Scale": _scale, "Label": field("person")}
            columns = {"Verdict": text("verdict"), "Replies": figure("n", 0)}
            blocks.append(block(several, stubs, columns, joined(title, "ranked and choose-several items")))
    caption = "Replies by the sheet’s label and the judge’s verdict, for each kind of scale. 0 is unclassifiable."
    return LaidOutTable("Confusion of the judge", caption, blocks)


def _scale(record: Record) -> str:
    return f"{kind_name(record['kind'])}, {record['n_options']} options"


def _matrices(records: list[Record], title: str) -> Block:
    """One scale's matrix above the next, with a row for each label that was given."""
    verdicts = sorted({int(record[side]) for record in records for side in ("person", "verdict")})
    rows = []
    for (_, size), scale in group(records, "kind", "n_options").items():
        counts = {(int(record["person"]), int(record["verdict"])): record["n"] for record in scale}
        for label in sorted({label for label, _ in counts}):
            values = [Value(str(counts.get((label, v), 0)), best=label == v) for v in verdicts if v <= size]
            cells = [GridCell((value,)) for value in values] + [GridCell()] * (len(verdicts) - len(values))
            rows.append(GridRow((_scale(scale[0]), str(label)), cells))
    return Block(("Scale", "Label"), list(map(str, verdicts)), rows, [("Verdict", len(verdicts))], title)
