"""Reading a file of answers that were collected elsewhere. Each distinct value is checked once."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from runner.answers.collected_distributions import IS_SECOND_ORDER, read_distributions
from runner.answers.first_tokens import average_orders
from runner.answers.replies import final_reason, read_replies
from runner.answers.schema import ANSWERS, DISTRIBUTION_COLUMNS, MODEL_OUTCOMES, OUR_OUTCOMES
from runner.answers.settings import SETTING_COLUMNS
from runner.answers.stamps import STAMP
from runner.answers.stated_shares import with_stated_shares
from runner.answers.study import REPLY
from runner.answers.typed_options import half_point, parse_answer, parse_numbers
from runner.errors import InputError
from runner.files.countries import find_country
from runner.files.messages import fault, folded, quoted, suggestion
from runner.files.numbers import parse_number
from runner.files.tables import read_frame
from runner.log.identity import ID_LENGTH
from runner.survey.builtin import builtin_countries
from runner.survey.custom.assemble import NATIVE
from runner.survey.custom.items import id_key, language_code
from runner.survey.design import FACTORS, METHODS, NO_PERSONA, OPEN_METHODS, SHUFFLED, Factor
from runner.survey.forms import Form, items_of
from runner.survey.model import PERSONA_FIELDS, Item, Survey

_OPTIONAL_FACTORS = {factor.column: factor for factor in FACTORS if factor.default is not None}
_REQUIRED = (*(factor.column for factor in FACTORS if factor.default is None), "item", "repetition")
_OPTIONAL = ("answer", "text", "outcome", *_OPTIONAL_FACTORS, "judge", "option_order", "cut", "id", *SETTING_COLUMNS)
_OPTIONAL += (*PERSONA_FIELDS, "read_by", "reason", *DISTRIBUTION_COLUMNS, STAMP)
_KEY = (*_REQUIRED, *_OPTIONAL_FACTORS)
_JOB_ID = rf"^[0-9a-f]{{{ID_LENGTH}}}-\d+(~\d+)*$"  # `~2` marks another run's call of the same job
_TRUTH = dict.fromkeys(("true", "yes", "1", "wahr", "vrai", "verdadero"), True) | dict.fromkeys(
    ("", "false", "no", "0", "falsch", "faux", "falso"), False
)
_IS_OPEN = pl.col("method").is_in(OPEN_METHODS)


class CollectedRows:
    """The file's rows, as one column after another is put into our form."""

    def __init__(self, path: Path) -> None:
        self.path = path
        frame = read_frame(path, _REQUIRED, _OPTIONAL)
        if {"answer", "text", "probabilities"}.isdisjoint(frame.columns):
            raise fault(path, None, "missing column 'answer' (option numbers) or 'text' (closed replies).")
        if frame.is_empty():
            raise fault(path, None, "there are no rows under the header.")
        self.is_export = {"id", "outcome", "option_order", "cut"} <= {*frame.columns}  # one of our own
        self.frame = frame.with_columns(pl.lit("").alias(name) for name in _OPTIONAL if name not in frame.columns)

    def convert(self, name: str, convert: Callable[..., Any], *sources: str, dtype: pl.DataType | None = None) -> None:
        """Set a column from others (by default, from itself). An error names the first line that it holds for."""
        keys = list(sources or (name,))
        distinct = self.frame.group_by(keys).agg(pl.col("line").min()).sort("line")
        values = []
        for *cells, line in distinct.iter_rows():
            try:
                values.append(convert(*cells))
            except InputError as error:
                raise fault(self.path, line, str(error)) from None
        numbered = distinct.select(keys).with_row_index("number")
        numbers = self.frame.select(keys).join(numbered, on=keys, maintain_order="left")["number"]
        self.frame = self.frame.with_columns(pl.Series(name, values, dtype or ANSWERS[name]).gather(numbers))

    def refuse(self, wrong: pl.Expr, cause: Callable[[dict[str, Any]], str]) -> None:
        if (rows := self.frame.filter(wrong)).height:
            first = rows.row(0, named=True)
            more = f" The same holds for {rows.height - 1:,} more." if rows.height > 1 else ""
            raise fault(self.path, first["line"], cause(first) + more)


def read_answers(rows: CollectedRows, survey: Survey, reasoning_first: bool = False) -> pl.DataFrame:
    """The file's rows, with the columns of `answers.parquet`."""
    items = items_of(survey.wording)
    _read_keys(rows, survey)
    _refuse_repeated_keys(rows)
    _read_answer_cells(rows, items)
    rows.convert("outcome", lambda cell: one_of(cell, (*MODEL_OUTCOMES, *OUR_OUTCOMES), "outcome") if cell else None)
    rows.convert("cut", _truth)
    rows.convert("read_by", lambda cell: one_of(cell, ("rules", "judge"), "read_by") if cell else None)
    rows.convert("list_cut", lambda cell: _truth(cell, "list_cut") if cell else None)
    read_distributions(rows, items)
    _read_orders_and_texts(rows, items, reasoning_first)
    _settle_outcomes(rows)
    _read_judge(rows)
    _read_ids(rows)
    for trait in PERSONA_FIELDS:
        rows.convert(trait, lambda cell: id_key(cell) or None)
    frame = rows.frame.with_columns(pl.col("text").replace("", None))
    return average_orders(frame.with_columns(reason=final_reason()).select(ANSWERS.names()))


def _read_answer_cells(rows: CollectedRows, items: Mapping[tuple[str, str], Item]) -> None:
    """A half point, such as 2.5, becomes `probabilities` that are halves on its two neighbours."""
    in_codes = not rows.is_export

    def weights(given: str, cell: str, instrument: str, name: str) -> str:
        item = items[instrument, name]
        if given or (lower := half_point(cell, item, in_codes=in_codes)) is None:
            return given
        return " ".join("0.5" if option - lower in (0, 1) else "0" for option in range(1, item.n_options + 1))

    def answer(cell: str, instrument: str, name: str) -> list[int]:
        lower = half_point(cell, items[instrument, name], in_codes=in_codes)
        return [lower] if lower else parse_answer(cell, items[instrument, name], in_codes=in_codes)

    rows.convert("probabilities", weights, "probabilities", "answer", "instrument", "item", dtype=pl.String())
    rows.convert("answer", answer, "answer", "instrument", "item")


def _read_keys(rows: CollectedRows, survey: Survey) -> None:
    for name in _REQUIRED:
        if (empty := rows.frame["line"].filter(rows.frame[name] == "")).len():
            raise fault(rows.path, empty[0], f"column {name!r} is empty. Fill it in on every row.")
    instruments = survey.wording.instruments
    natives = {code: country.native for code, country in (builtin_countries() | survey.countries).items()}
    worded = {language for item in items_of(survey.wording).values() for language in item.text}

    def item_id(instrument: str, cell: str) -> str:
        return one_of(cell, [item.id for item in instruments[instrument].items], f"{instrument} item")

    def language(cell: str, country: str) -> str:
        if folded(cell) != NATIVE:
            return _language(cell, worded)
        if (native := natives[country]) is None:
            raise InputError(f"{country} has no native language on record. Name the language by its code.")
        return native

    rows.convert("model", _one_spelling("model"))
    rows.convert("country", find_country)
    rows.convert("language", language, "language", "country")
    rows.convert("method", lambda cell: one_of(cell, METHODS, "method"))
    rows.convert("instrument", lambda cell: one_of(cell, instruments, "instrument"))
    rows.convert("item", item_id, "instrument", "item")
    rows.convert("repetition", partial(_whole_number, "repetition"))
    for column, factor in _OPTIONAL_FACTORS.items():
        rows.convert(column, _level_reader(factor))


def _level_reader(factor: Factor) -> Callable[[str], object]:
    """An empty cell is the factor's default."""
    if factor.levels is int:
        return lambda cell: _whole_number(factor.column, cell) if cell else factor.default
    built_in = {"": factor.default, factor.default: factor.default, NO_PERSONA: NO_PERSONA}
    own = _one_spelling(factor.column)
    return lambda cell: built_in.get(folded(cell)) or own(cell)


def one_of(cell: str, valid: Iterable[str], what: str) -> str:
    names = {id_key(name).replace(" ", "_"): name for name in valid}
    if found := names.get(id_key(cell).replace(" ", "_")):
        return found
    raise InputError(f"unknown {what} {quoted(cell)}. {suggestion(cell, names.values())}")


def _one_spelling(what: str) -> Callable[[str], str]:
    """Names are the user's own, so two spellings might be two models or one."""
    spellings: dict[str, str] = {}

    def check(cell: str) -> str:
        if (first := spellings.setdefault(folded(cell), cell)) != cell:
            raise InputError(
                f"{what} {quoted(cell)} differs from {quoted(first)} only in letter case or spaces. "
                "Spell them alike, or give them names that differ more."
            )
        return cell

    return check


def _language(cell: str, worded: set[str]) -> str:
    """A language that the survey has words in, or any of ISO 639 by code or name."""
    if (code := folded(cell).replace("_", "-")) in worded:
        return code
    import pycountry

    known = pycountry.languages
    general, dash, region = code.partition("-")
    found = known.get(alpha_2=general) or known.get(alpha_3=general) or known.get(name=general)
    if found is None:
        raise InputError(f"unknown language {quoted(cell)}. Write a code such as en or de, or native.")
    return language_code(f"{getattr(found, 'alpha_2', found.alpha_3)}{dash}{region}")


def _whole_number(what: str, cell: str) -> int:
    try:
        value = parse_number(cell, lambda: None)
    except ValueError as error:
        raise InputError(f"{what} {error}") from None
    if not (value.is_integer() and 0 <= value < 2**31):
        raise InputError(f"{what} {quoted(cell)} is not a whole number from 0 to {2**31 - 1:,}.")
    return int(value)


def _truth(cell: str, column: str = "cut") -> bool:
    if id_key(cell) not in _TRUTH:
        raise InputError(f"{column} {quoted(cell)} is neither true nor false.")
    return _TRUTH[id_key(cell)]


def _refuse_repeated_keys(rows: CollectedRows) -> None:
    def cause(row: dict[str, Any]) -> str:
        first = rows.frame.filter(**{name: row[name] for name in _KEY})["line"][0]
        twice = row["language"] == "en" == builtin_countries()[row["country"]].native
        hint = f" For {row['country']}, native is en: keep one of the two." if twice else ""
        return f"duplicate key: line {first} is also {', '.join(str(row[name]) for name in _KEY)}.{hint}"

    rows.refuse(~pl.struct(*_KEY, second=IS_SECOND_ORDER).is_first_distinct(), cause)


def _order(cell: str, method: str, item: Item) -> list[int] | None:
    if (shown := METHODS[method].order) is None:
        return None
    forward = list(range(1, item.n_options + 1))
    usual = {"forward": forward, "reversed": list(item.reversed_order)}.get(shown)
    order = parse_numbers(cell, "option_order", item)
    if order and sorted(order) != forward:
        raise InputError(f"option_order {quoted(cell)} must hold each of 1 to {item.n_options} once for {item.id}.")
    allowed = [forward, list(item.reversed_order)] if shown == "both" else [usual or order]
    if order and order not in allowed:
        raise InputError(
            f"option_order {quoted(cell)} is not the order of {method}. Any other order is method {SHUFFLED.name}."
        )
    return order or usual


def _read_orders_and_texts(rows: CollectedRows, items: Mapping[tuple[str, str], Item], reasoning_first: bool) -> None:
    """Adds `read_outcome` and `read_answer`, for the closed replies that the file leaves to us."""
    forms: list[Form] = []

    def form(to_read: bool, cell: str, method: str, language: str, instrument: str, name: str) -> int | None:
        item = items[instrument, name]
        if not to_read:
            return None
        if (order := _order(cell, method, item)) is None:
            raise InputError(f"{method} text cannot be read without option_order. Add that column, or give the answer.")
        language = language if language in item.text else next(iter(item.text))  # any serves for bare numbers
        forms.append(
            Form(item=item, language=language, method=METHODS[method], order=order, reasoning_first=reasoning_first)
        )
        return len(forms) - 1

    undecided = (pl.col("answer").list.len() == 0) & (pl.col("outcome").fill_null("answered") == "answered")
    left_to_us = undecided & ~_IS_OPEN & pl.col("text").str.contains(r"\S")
    # Words in a language that we have no options in stay pending: to call them unreadable would blame the model.
    rows.convert(
        "worded", lambda code, *item: code in items[item].text, "language", "instrument", "item", dtype=pl.Boolean()
    )
    legible = pl.col("worded") | pl.col("text").str.contains(r"^[\d\s,;.]+$")
    rows.frame = rows.frame.with_columns(
        to_read=left_to_us & legible, outcome=pl.when(legible | ~left_to_us).then("outcome")
    )
    shown = ("option_order", "method")
    rows.convert("form", form, "to_read", *shown, "language", "instrument", "item", dtype=pl.UInt32())
    rows.convert(
        "option_order", lambda cell, method, *item: _order(cell, method, items[item]), *shown, "instrument", "item"
    )
    replies = rows.frame.select(
        "form",
        "method",
        "probabilities",
        text=pl.when("to_read").then("text"),
        finish=pl.when("cut").then(pl.lit("length")).otherwise(pl.lit("stop")),
    )
    read = with_stated_shares(replies.hstack(read_replies(replies, forms).cast({pl.Categorical: pl.String})), forms)
    readings = read.select(pl.col("outcome", "answer", "reason").name.prefix("read_"))
    rows.frame = rows.frame.hstack(readings).with_columns(read["probabilities"])


def _settle_outcomes(rows: CollectedRows) -> None:
    stated, first = pl.col("outcome"), pl.col("answer").list.first()
    implied = (
        pl.when(first > 0)
        .then(pl.lit("answered"))
        .when(first == 0)
        .then(pl.lit("unclassifiable"))
        .otherwise(pl.col("read_outcome").fill_null("pending"))
    )
    rows.refuse(
        (stated == "answered") != (implied == "answered"),
        lambda row: (
            f"outcome {row['outcome']!r} contradicts the answer {' '.join(map(str, row['answer']))}."
            if row["answer"]
            else "the outcome is 'answered', but there is no answer, nor a closed reply that gives one."
        ),
    )
    rows.frame = rows.frame.with_columns(
        outcome=stated.fill_null(implied),
        answer=pl.when(first > 0).then("answer").otherwise("read_answer"),
        read_by=pl.when(pl.col("read_outcome") != "failed").then(pl.lit("rules")).otherwise("read_by"),
        reason=pl.coalesce("read_reason", pl.col("reason").replace("", None)),
    )


def _read_judge(rows: CollectedRows) -> None:
    named = _IS_OPEN & (pl.col("judge") != "")
    judge = rows.frame.select(pl.col("judge").filter(named).first()).item()
    rows.refuse(
        named & (pl.col("judge") != pl.lit(judge, pl.String)),
        lambda row: f"judge {quoted(row['judge'])} is a second one, after {quoted(judge)}. Score each judge apart.",
    )
    rows.frame = rows.frame.with_columns(judge=pl.when(_IS_OPEN).then(pl.lit(judge, pl.String)))


def _read_ids(rows: CollectedRows) -> None:
    """Only our own job ids say which rows are one call. A column of respondents or row numbers does not."""
    job = pl.col("id").str.to_lowercase()
    rows.frame = rows.frame.with_columns(id=pl.when(job.str.contains(_JOB_ID)).then(job))
    said = pl.struct("outcome", pl.col("answer").hash()).hash()
    rows.refuse(
        pl.col("id").is_not_null() & (said != said.first().over(REPLY)),
        lambda row: f"id {row['id']} stands for one call, but an earlier row gives it another answer or outcome.",
    )
