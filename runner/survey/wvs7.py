"""`wvs7`, the wide World Values Survey. Its files are large, so they are read only for a study that names it."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from runner.survey.builtin import LANGUAGE_FOLDERS, builtin_languages
from runner.survey.keys import from_shares
from runner.survey.model import Instrument, Item, ItemReference, ItemText, Kind, Paraphrase, Wording
from runner.survey.wvs_columns import WVS_COLUMNS

WVS7 = "wvs7"

_DATA = Path(__file__).parent / "data"
SHARES_FILE = _DATA / WVS7 / "shares.csv"


class _Questions(Struct, frozen=True, forbid_unknown_fields=True):
    """A line of items.toml, which explains the fields."""

    first: int
    options: int
    last: int | None = None
    kind: Kind = "ordinal"
    picks: int = 1
    codes: tuple[int, ...] = ()
    unoffered_codes: tuple[int, ...] = ()
    proposition: Literal["first", "last"] | None = None

    def items(self, theme: str) -> list[Item]:
        names = tuple(f"Q{number}" for number in range(self.first, (self.last or self.first) + 1))
        columns = {f"{names[0]}-{names[-1]}": names} if self.picks > 1 else dict.fromkeys(names, ())
        return [
            Item(
                id=name,
                kind=self.kind,
                n_options=self.options,
                text={},
                picks=self.picks,
                theme=theme,
                codes=self.codes,
                unoffered_codes=self.unoffered_codes,
                columns=columns[name],
            )
            for name in columns
        ]


class _Stem(Struct, frozen=True, forbid_unknown_fields=True):
    """The words that its subjects share, or with no subjects, one item's."""

    question: str
    proposition: str = ""
    open_question: str = ""
    subjects: dict[str, str] = {}

    def about(self, subject: str) -> tuple[str, str, str]:
        def filled(words: str) -> str:
            words = words.replace("{}", subject)
            return words[:1].upper() + words[1:]

        return filled(self.question), filled(self.proposition), filled(self.open_question)


class _Battery(_Stem, frozen=True, kw_only=True):
    """A table of a wording file."""

    options: tuple[str, ...]

    def text(self, subject: str, n_options: int) -> ItemText:
        question, proposition, open_question = self.about(subject)
        unlabelled = [""] * (n_options - len(self.options))
        options = (self.options[0], *unlabelled, *self.options[1:])
        return ItemText(question, options, proposition, open_question)


@cache
def wvs7_items() -> tuple[Item, ...]:
    """Without their words."""
    sections = msgspec.toml.decode((_DATA / WVS7 / "items.toml").read_bytes(), type=dict[str, list[_Questions]])
    return tuple(item for theme, lines in sections.items() for line in lines for item in line.items(theme))


def wvs7_item_for(wvs_item: str) -> str:
    """The item that stands for the same question of the survey, with its options in the same order."""
    return next(item.id for item in wvs7_items() if (item.columns or (item.id,)) == WVS_COLUMNS[wvs_item])


@cache
def wvs7_instrument(languages: frozenset[str] | None = None) -> Instrument:
    """In those of `languages` that it has; by default, in all."""
    codes = sorted(code for code in builtin_languages(WVS7) if languages is None or code in languages)
    texts = {code: dict(_texts(LANGUAGE_FOLDERS / code / f"{WVS7}.toml")) for code in codes}
    items = (replace(item, text={code: by_id[item.id] for code, by_id in texts.items()}) for item in wvs7_items())
    return Instrument(WVS7, tuple(items))


def _texts(path: Path) -> Iterator[tuple[str, ItemText]]:
    n_options = {item.id: item.n_options for item in wvs7_items()}
    for name, battery in _batteries(path).items():
        for item, subject in (battery.subjects or {name: ""}).items():
            yield item, battery.text(subject, n_options[item])


@cache
def _batteries(path: Path) -> dict[str, _Battery]:
    return msgspec.toml.decode(path.read_bytes(), type=dict[str, _Battery])


@cache
def wvs7_paraphrases(language: str) -> dict[str, tuple[Paraphrase, ...]]:
    """By item."""
    path = LANGUAGE_FOLDERS / language / f"{WVS7}_paraphrases.toml"
    if not path.is_file():
        return {}
    stems = msgspec.toml.decode(path.read_bytes(), type=dict[str, list[_Stem]])
    return {
        item: tuple(Paraphrase(*stem.about(stem.subjects.get(item, subject))) for stem in stems[name])
        for name, battery in _batteries(path.with_stem(WVS7)).items()
        for item, subject in (battery.subjects or {name: ""}).items()
    }


def with_wvs7(builtin: Wording) -> Wording:
    """With all of `wvs7` in its languages. What it has of that already is what a run began with, and stays."""
    items = {item.id: item for item in wvs7_instrument(frozenset(builtin.frames)).items}
    for kept in builtin.instruments.get(WVS7, Instrument(WVS7, ())).items:
        items[kept.id] = replace(kept, text=items.get(kept.id, kept).text | kept.text)
    return replace(builtin, instruments=builtin.instruments | {WVS7: Instrument(WVS7, tuple(items.values()))})


@cache
def wvs7_figures() -> dict[str, dict[str, ItemReference]]:
    """By country, then by item."""
    with SHARES_FILE.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        next(rows)
        by_country = groupby(rows, itemgetter(0))
        return {country: item_references(row[1:] for row in its_rows) for country, its_rows in by_country}


def item_references(rows: Iterable[Sequence[str]]) -> dict[str, ItemReference]:
    """One group's figures by item, for the items whose questions it was all asked.

    A row has the question, its shares with spaces between them in the order of the survey's codes, `n` or "", and
    anything if it was asked otherwise.
    """
    tables = {row[0]: row for row in rows}
    found = {}
    for item in wvs7_items():
        if not item.columns and (row := tables.get(item.id)):
            found[item.id] = _figures(item, [list(map(float, row[1].split()))], int(row[2] or 0), bool(row[3]))
        elif item.columns and tables.keys() >= set(item.columns):
            _, shares, sizes, otherwise = zip(*map(tables.__getitem__, item.columns), strict=True)
            places = [list(map(float, each.split())) for each in shares]
            found[item.id] = _figures(item, places, min(int(n or 0) for n in sizes), any(otherwise))
    return found


def _figures(item: Item, places: list[list[float]], n: int, asked_otherwise: bool) -> ItemReference:
    if item.kind == "several":
        places = [[named for named, _ in places]]
    elif item.codes or len(places[0]) > item.n_options:
        by_code = dict(zip(sorted(item.survey_codes + item.unoffered_codes), places[0], strict=True))
        offered = 1 - sum(by_code[code] for code in item.unoffered_codes)
        places = [[round(by_code[code] / offered, 4) for code in item.survey_codes]]
        n = round(n * offered)
    figures = from_shares(item, places, n or None)
    return replace(figures, asked_otherwise=True) if asked_otherwise else figures
