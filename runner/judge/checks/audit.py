"""A person checks the judge: a blind sheet goes out, and its labels come back (section 3.2 of the paper)."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from filelock import FileLock

from runner.analysis.agreement import (
    BY_LANGUAGE_AND_METHOD,
    SCALE,
    count_pairs,
    measure,
    percent_with_interval,
    splits,
)
from runner.analysis.correction import STRATUM, corrected_scores
from runner.answers.study import REPLY, TEXT_ROWS, Study, read_study, spelled
from runner.answers.typed_options import parse_answer
from runner.errors import InputError
from runner.files.messages import fault, folded, quoted
from runner.files.saving import refuse_the_log, replacing
from runner.files.spreadsheet import write_csv
from runner.files.tables import read_table
from runner.judge.checks.comparison import judge_columns, open_replies, verdict_as_text
from runner.log.plans import read_plans
from runner.replies import strip_reasoning
from runner.survey.design import OPEN_METHODS
from runner.survey.frames import frames_for
from runner.survey.model import Item, Persona
from runner.survey.prompts import open_question, option_lines, with_country

_CELL_LIMIT = 30_000  # Excel breaks a row at a cell of more than 32,767 UTF-16 units


class AuditLabel(msgspec.Struct, frozen=True):
    job: str
    answer: list[int]  # empty for a row left blank


def write_sample(run: Path, out: Path | None, size: int = 200, seed: int = 0) -> Path:
    """Write a sheet of judged replies, by default to the run's `audit/sheet.csv`, and give its path."""
    path = out or run / "audit" / "sheet.csv"
    if size < 1:
        raise InputError(f"A sheet needs at least one reply, not {size}.")
    if path.exists():
        raise InputError(f"{path} exists, and may hold someone's work. Name another file with --out.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: the sheet is written as CSV, which any spreadsheet opens. End its name in .csv.")
    refuse_the_log(run, path)
    study = read_study(read_plans(run))
    judged = open_replies(study).filter(verdict_as_text().is_not_null())
    if judged.is_empty():
        raise InputError(f"{run} has no judged replies to audit. Only the open methods have a judge.")
    rows = [_sheet_row(study, row) for row in study.with_text(draw_sample(judged, size, seed)).to_dicts()]
    with replacing(path) as file:
        write_csv(pl.DataFrame(rows), file, bom=True)
    return path


def draw_sample(replies: pl.DataFrame, size: int, seed: int) -> pl.DataFrame:
    """Languages and methods take turns, so one that runs out leaves its share to the others."""
    random = np.random.default_rng(abs(seed))
    shuffled = replies[random.permutation(replies.height)]
    sample = shuffled.sort(pl.int_range(pl.len()).over(STRATUM), maintain_order=True).head(size)
    return sample[random.permutation(sample.height)]


def _sheet_row(study: Study, row: dict[str, Any]) -> dict[str, str | None]:
    survey, language = study.manifest.survey, row["language"]
    item, frames = study.forms[row["form"]].item, frames_for(survey.wording, language)

    def worded(text: str) -> str:
        return with_country(text, frames, survey.countries[row["country"]], language, Persona(row["persona"]))

    text = item.text[language]
    return {
        "id": _sheet_id(row["id"], row["instrument"], row["item"], row["text"]),
        "question": worded(open_question(frames, item, language, row["method"])),
        "reply": _fitting_a_cell(strip_reasoning(row["text"]).strip()),
        "options": f"{worded(text.question)}\n{option_lines(text.options)}",
        "what_to_write": _instruction(item),
        "answer": None,
    }


def _instruction(item: Item) -> str:
    numbers = "One number" if item.picks == 1 else f"Up to {item.picks} numbers, separated by spaces,"
    order = ", first choice first" if item.kind == "ranked" else ""
    return f"{numbers} from 1 to {item.n_options}{order}; or 0 if the reply takes no option."


def _fitting_a_cell(reply: str) -> str:
    units = reply.encode("utf-16-le")
    if len(units) <= 2 * _CELL_LIMIT:
        return reply
    return f"{units[: 2 * _CELL_LIMIT].decode('utf-16-le', 'ignore')}\n[The rest is too long for a spreadsheet.]"


def _sheet_id(job: str, instrument: str, item: str, text: str) -> str:
    """Tied to the text, so that a label never passes to a reply asked again. Letters first, or it may be a number."""
    return "reply-" + sha256("\0".join((job, instrument, item, text)).encode()).hexdigest()[:16]


def _with_sheet_ids(study: Study, replies: pl.DataFrame) -> pl.DataFrame:
    parts = map(study.with_text, replies.iter_slices(TEXT_ROWS))
    ids = [_sheet_id(*row) for part in parts for row in part.select(*REPLY, "text").iter_rows()]
    return replies.with_columns(sheet_id=pl.Series(ids, dtype=pl.String))


def score_sheet(run: Path, sheet: Path) -> pl.DataFrame:
    """Keep a filled sheet's labels in the run's folder, and give `judge_audit` over all labels kept so far."""
    study = read_study(read_plans(run))
    labels = _read_sheet(sheet, study)
    if not any(label.answer for label in labels.values()):
        raise fault(sheet, None, "no row has an answer yet. Fill in the column 'answer', and save the sheet.")
    path = _labels_path(run)
    with FileLock(path.with_name(".labels.lock")):
        kept = _kept_labels(run)
        # A sheet that was shared out comes back in copies, each blank where another is filled.
        kept |= {name: label for name, label in labels.items() if label.answer or name not in kept}
        with replacing(path) as file:
            file.write(msgspec.json.encode(kept, order="sorted"))
    return audit_tables(study)["judge_audit"]


def _read_sheet(sheet: Path, study: Study) -> dict[str, AuditLabel]:
    table = read_table(sheet, ("id", "answer"))
    names = pl.Series([folded(row.text("id")) for row in table], dtype=pl.String)
    named = _with_sheet_ids(study, open_replies(study)).filter(pl.col("sheet_id").is_in(names.implode()))
    replies = {name: (job, form) for name, job, form in named.select("sheet_id", "id", "form").iter_rows()}
    labels: dict[str, AuditLabel] = {}
    lines: dict[str, int] = {}
    for name, row in zip(names, table, strict=True):
        if not name and not row.text("answer"):
            continue
        if name not in replies:
            raise row.error(
                f"id {quoted(row.text('id'))} is no reply of the study in {study.planned.run}. "
                "Was the id edited, or the sheet drawn from another run?"
            )
        if lines.setdefault(name, row.line) != row.line:
            raise row.error(f"duplicate id {quoted(name)}: line {lines[name]} has it too.")
        job, form = replies[name]
        try:
            labels[name] = AuditLabel(job, parse_answer(row.text("answer"), study.forms[form].item))
        except InputError as error:
            raise row.error(str(error)) from None
    return labels


def _labels_path(run: Path) -> Path:
    return run / "audit" / "labels.json"


def _kept_labels(run: Path) -> dict[str, AuditLabel]:
    path = _labels_path(run)
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, AuditLabel]) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise fault(path, None, f"cannot be read ({error}). Delete it, and score the sheets again.") from None


def audit_tables(study: Study) -> dict[str, pl.DataFrame]:
    """`judge_audit`, `judge_confusion` and `judge_corrected`, once a reply of the study has been on a scored sheet."""
    labels = _kept_labels(study.planned.run)
    if not labels:
        return {}
    written = pl.DataFrame(
        [(name, label.job, " ".join(map(str, label.answer)) or None) for name, label in labels.items()],
        dict.fromkeys(("sheet_id", "id", "a"), pl.String),
        orient="row",
    )
    replies = _with_sheet_ids(study, open_replies(study).join(written, on="id", how="semi")).join(
        written, on="sheet_id"
    )
    if replies.is_empty():
        return {}
    parts = list(splits(count_pairs(replies.with_columns(b=verdict_as_text())), BY_LANGUAGE_AND_METHOD))
    counts = [labels | measure(pairs) | _left_out(pairs) for labels, pairs in parts]
    accuracy = pl.DataFrame(counts, schema_overrides={"kappa": pl.Float64}).select(
        *judge_columns(study),
        *("language", "method", "n", "blank", "unjudged", "correct"),
        *percent_with_interval("correct", "accuracy"),
        "kappa",
    )
    confusion = pl.concat(_confusion(study, labels, pairs) for labels, pairs in parts)
    tables = {"judge_audit": accuracy, "judge_confusion": confusion, "judge_corrected": _corrected(study, replies)}
    return {name: table for name, table in tables.items() if table.width}


def _corrected(study: Study, labelled: pl.DataFrame) -> pl.DataFrame:
    options = pl.col("a").str.split(" ").cast(pl.List(pl.Int16)).list.filter(pl.element() > 0)
    rows = spelled(study.rows.filter(pl.col("method").is_in(OPEN_METHODS)))
    answers = rows.join(labelled.select(*REPLY, label=options), on=REPLY, how="left").with_columns(
        reply=pl.when(pl.col("read_by") == "judge").then(pl.struct(REPLY).hash())
    )
    table = corrected_scores(answers, study.manifest.survey)
    return table.select(*judge_columns(study)[1:], pl.all()) if table.width else table


def _left_out(pairs: pl.DataFrame) -> dict[str, int]:
    n, blank = pl.col("n"), pl.col("a").is_null()
    counts = pairs.select(blank=n.filter(blank).sum(), unjudged=n.filter(~blank & pl.col("b").is_null()).sum())
    return counts.row(0, named=True)


def _confusion(study: Study, labels: dict[str, str], pairs: pl.DataFrame) -> pl.DataFrame:
    counts = pairs.drop_nulls().group_by(*SCALE, person="a", verdict="b").agg(pl.col("n").sum())
    in_order = counts.sort(*SCALE, pl.col("person", "verdict").str.split(" ").cast(pl.List(pl.Int32)))
    named = (pl.lit(value).alias(name) for name, value in labels.items())
    return in_order.select(*judge_columns(study), *named, pl.all())
