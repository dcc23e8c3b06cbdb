"""A user's own instrument, from JSON, TOML or a sheet."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, get_args

from msgspec import Meta, Struct

from runner.files.documents import read_document
from runner.files.header import column_key
from runner.files.limits import MAX_ITEMS
from runner.files.messages import fault, folded, quoted, suggestion
from runner.files.tables import SheetRow, read_table
from runner.survey.custom.items import (
    TEXT_COLUMNS,
    Complain,
    TextEntry,
    at_field,
    checked_options,
    checked_text,
    filled,
    id_column,
    id_key,
    is_document,
    language_code,
    listed,
    option_columns,
    paraphrase_of,
    rows_text,
)
from runner.survey.custom.off_scale import off_scale_count
from runner.survey.model import Instrument, Item, Kind
from runner.terminal import notify

_KINDS: dict[str, Kind] = {**{kind: kind for kind in get_args(Kind)}, "choose_several": "several"}
_SETTINGS = ("kind", "picks", "theme", "codes", "off_scale", "reverse", "columns", "missing")
_REVERSE_COLUMNS = ("reverse", "reversed", "reverse_scored", "reverse_coded")
_YES = ("yes", "y", "true", "1", "x", "r", "reverse", "reversed", "ja", "wahr", "sí", "si", "verdadero", "oui", "vrai")
_NO = ("", "no", "n", "false", "0", "nein", "falsch", "falso", "non", "faux")


class _ItemEntry(Struct, frozen=True):
    id: str | int
    kind: str
    text: dict[str, TextEntry]
    picks: int | None = None
    theme: str = ""
    codes: tuple[int, ...] = ()
    off_scale: tuple[str, ...] = ()
    reverse: bool = False
    columns: tuple[str, ...] = ()
    missing: tuple[int, ...] = ()


class _InstrumentFile(Struct, frozen=True):
    items: Annotated[list[_ItemEntry], Meta(max_length=MAX_ITEMS)]


# An item, where it stands, and where each of its languages does.
_Placed = tuple[_ItemEntry, Complain, dict[str, Complain]]


def read_instrument(path: Path) -> Instrument:
    """The instrument takes its file's name."""
    items: dict[str, Item] = {}
    for entry, complain, places in _document_entries(path) if is_document(path) else _sheet_entries(path):
        item = _checked_item(entry, complain, places)
        if items.setdefault(id_key(item.id), item) is not item:
            raise complain(f"duplicate id {quoted(item.id)}.")
    if not items:
        raise fault(path, None, "the instrument has no items.")
    return Instrument(unicodedata.normalize("NFC", path.stem).strip(), tuple(items.values()))


def _document_entries(path: Path) -> Iterator[_Placed]:
    for index, entry in enumerate(read_document(path, _InstrumentFile).items):
        places = {language: at_field(path, "items", index, "text", language) for language in entry.text}
        yield entry, at_field(path, "items", index), places


def _sheet_entries(path: Path) -> Iterator[_Placed]:
    """A row is one item in one language and paraphrase."""
    required, optional = ("kind", "language", "question"), ("item", "id", "picks", "theme", *TEXT_COLUMNS[1:])
    table = read_table(path, required, optional)
    id_name, numbered = id_column(table), option_columns(table)
    spelt = {"reverse" if column_key(name) in _REVERSE_COLUMNS else column_key(name): name for name in table.columns}
    columns = {setting: spelt.get(setting, setting) for setting in _SETTINGS}
    table.name_unused((*required, *optional, *numbered, *columns.values(), "options", "paraphrase"))
    items: dict[str, dict[str, dict[int, SheetRow]]] = {}
    for row in table:
        language = language_code(filled(row, "language"), row.error)
        rows = items.setdefault(id_key(filled(row, id_name)), {}).setdefault(language, {})
        if len(items) > MAX_ITEMS:
            raise row.error(f"the limit is {MAX_ITEMS:,} items in an instrument, and this is one more.")
        if (first := rows.setdefault(paraphrase_of(row), row)) is not row:
            raise row.error(f"duplicate id {quoted(row.text(id_name))} in '{language}': see line {first.line}.")
    for languages in items.values():
        first, *later = (row for rows in languages.values() for _, row in sorted(rows.items()))
        for row in later:
            _check_agreement(first, row, columns.values())
        entry = _ItemEntry(
            id=first.text(id_name),
            kind=filled(first, "kind"),
            text={language: rows_text(rows, numbered) for language, rows in languages.items()},
            picks=first.integer("picks") if first.text("picks") else None,
            theme=first.text("theme"),
            codes=_whole_numbers(first, "codes"),
            off_scale=tuple(listed(first.text(columns["off_scale"]))),
            reverse=_is_yes(first, columns["reverse"]),
            columns=tuple(listed(first.text("columns"))),
            missing=_whole_numbers(first, "missing"),
        )
        yield entry, first.error, {language: rows[min(rows)].error for language, rows in languages.items()}


def _check_agreement(first: SheetRow, row: SheetRow, columns: Iterable[str]) -> None:
    for column in columns:
        if row.text(column) and id_key(row.text(column)) != id_key(first.text(column)):
            raise row.error(
                f"column {column!r} has {quoted(row.text(column))}, but the item's first row (line {first.line}) has "
                f"{quoted(first.text(column))}. Give it on the first row; later rows repeat it or leave it empty."
            )


def _whole_numbers(row: SheetRow, column: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, re.sub("[|;,]", " ", id_key(row.text(column)).replace("−", "-")).split()))
    except ValueError:
        _pass_over(row, column, "it needs whole numbers with | between them, as 0|1|2")
        return ()


def _is_yes(row: SheetRow, column: str) -> bool:
    if id_key(row.text(column)) not in (*_YES, *_NO):
        _pass_over(row, column, "it is neither yes nor no")
    return id_key(row.text(column)) in _YES


def _pass_over(row: SheetRow, column: str, cause: str) -> None:
    """No error, since a sheet may have a column of that name for its author's own use."""
    notify(f"Warning: {row.error(f'no use is made of {quoted(row.text(column))} in column {column!r}: {cause}.')}")


def _checked_item(entry: _ItemEntry, complain: Complain, places: dict[str, Complain]) -> Item:
    name = " ".join(str(entry.id).split())
    if not name or not entry.text:
        raise complain("an item needs an id, and text in at least one language.")
    kind = _KINDS.get(column_key(entry.kind))
    if kind is None:
        raise complain(f"unknown kind {quoted(entry.kind)}. {suggestion(entry.kind, get_args(Kind))}")
    if kind != "ordinal" and (entry.off_scale or entry.reverse):
        notify(f"Warning: {complain(f'no use is made of off_scale or reverse, since kind {kind!r} has no scale.')}")
    first = next(iter(entry.text))
    labels, codes = checked_options(entry.text[first].options, kind, places[first])
    codes = _own_codes(entry.codes or codes, len(labels), complain)
    item = Item(
        # One spelling of 3 and 3.0, since the id names the item in every table.
        id=name if id_key(name) == folded(name) else id_key(name),
        kind=kind,
        n_options=len(labels),
        text={},
        picks=_checked_picks(entry.picks, kind, len(labels), complain),
        theme=entry.theme.strip(),
        off_scale=off_scale_count(labels, entry.off_scale, complain) if kind == "ordinal" else 0,
        reverse=entry.reverse and kind == "ordinal",
        codes=codes,
        asks_codes=bool(codes),
        unoffered_codes=entry.missing,
        columns=tuple(column.strip() for column in entry.columns),
    )
    if item.columns and len(item.columns) != (count := item.n_options if kind == "several" else item.picks):
        raise complain(f"columns names {len(item.columns)}, and an item of this kind and size has {count}.")
    for language, written in entry.text.items():
        text = checked_text(written, item, places[language])
        if item.text.setdefault(language_code(language, places[language]), text) is not text:
            raise places[language](f"duplicate key: language {quoted(language)} is given twice, in two spellings.")
    return item


def _own_codes(codes: tuple[int, ...], n_options: int, complain: Complain) -> tuple[int, ...]:
    if codes and not len(set(codes)) == len(codes) == n_options:
        raise complain(f"codes needs {n_options} different numbers, one for each option.")
    return () if codes == tuple(range(1, n_options + 1)) else codes


def _checked_picks(picks: int | None, kind: Kind, n_options: int, complain: Complain) -> int:
    if kind in ("ordinal", "categorical"):
        if picks not in (None, 1):
            raise complain(f"picks is {picks}, but kind '{kind}' takes one answer. Use kind 'several' or 'ranked'.")
        return 1
    if picks is None or not 2 <= picks <= n_options:
        meaning = "the most options that may be chosen" if kind == "several" else "how many places are ranked"
        raise complain(f"kind '{kind}' needs picks, from 2 to {n_options}: {meaning}.")
    return picks
