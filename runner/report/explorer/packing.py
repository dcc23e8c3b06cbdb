"""The explorer's data, as `explorer.js` reads it.

A row is a number for each of a few parts, such as its reply or its prompt. Each distinct value of a part is stored
once, and so is each distinct paragraph, since prompts share most of theirs.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl

from runner.analysis.words import count, number, plain, shorten
from runner.report.study import NATIVE, OPTIONAL, Record, StudyView, label_language, shown_question
from runner.survey.design import FACTOR_COLUMNS, FACTORS, METHODS
from runner.survey.frames import frames_for
from runner.survey.model import PERSONA_FIELDS, Persona
from runner.survey.prompts import open_question, with_country

PROMPT_CLIP = 20_000
_ITEM = ("instrument", "item")
_LISTS = ("answer", "probabilities", "reversed_probabilities")

Paragraphs = list[int]


class _Numbering(dict[Any, int]):
    """Numbers each new key, and stores what `describe` makes of it."""

    def __init__(self, describe: Callable[[Any], object], spend: Callable[[int], None]) -> None:
        self._describe, self._spend = describe, spend
        self.stored: list[msgspec.Raw] = []

    def __missing__(self, key: Any) -> int:
        encoded = _encode(self._describe(key))
        self._spend(len(encoded) + 1)
        self.stored.append(msgspec.Raw(encoded))
        return self.setdefault(key, len(self))


def _encode(value: object) -> bytes:
    return msgspec.json.encode(value).replace(b"<", b"\\u003c")


class Packer:
    def __init__(self, study: StudyView, clip: int, budget: int) -> None:
        self.study, self.clip, self.budget = study, clip, budget
        self.clipped = False
        self.rows: list[tuple[int, ...]] = []  # the repetition, the place in the answers, then a number for each part
        self.size = 0
        self._item_values = _item_values(study)
        self._filters = _filters(study, self._item_values)
        self._tags = _Numbering(lambda key: (str(key[1]), self._filters[key[0]][key[1]]), self._spend)
        self._paragraphs = _Numbering(str, self._spend)
        # Each part: the columns that it follows from, and how.
        parts: dict[str, tuple[Sequence[str], Callable[..., object]]] = {
            "place": (FACTOR_COLUMNS, self._place),
            "item": ((*_ITEM, "language"), self._item),
            "question": ((*_ITEM, "language", "method", "paraphrase", "named_country", "persona"), self._question),
            "person": (PERSONA_FIELDS, _person),
            "reply": (("text", "reasoning"), self._reply),
            "reading": (("outcome", "answer", "reordered", "read_by", "reason", "cut"), self._reading),
            "shares": (("probabilities", "reversed_probabilities", "option_mass"), _shares),
            "people": ((*_ITEM, "country"), self._people),
            "prompt": (("messages",), self._messages),
            "judge": (("judge_messages", "judged", "verdict"), self._judge),
        }
        self._columns = {name: columns for name, (columns, _) in parts.items()}
        self._parts = {name: self._numbering(describe) for name, (_, describe) in parts.items()}

    def _numbering(self, describe: Callable[..., object]) -> _Numbering:
        return _Numbering(lambda key: describe(*key), self._spend)

    def _spend(self, size: int) -> None:
        self.size += size

    @property
    def is_full(self) -> bool:
        return self.size >= self.budget

    def add(self, rows: pl.DataFrame) -> None:
        """Rows of the answers with their `row` numbers, as far as they fit."""
        rows = self._prepared(rows)
        values = {name: rows[name].to_list() for name in {"repetition", "row"}.union(*self._columns.values())}
        # Lazy, so that nothing is stored for a row that is not taken.
        numbers = (
            map(self._parts[part].__getitem__, zip(*map(values.__getitem__, columns), strict=True))
            for part, columns in self._columns.items()
        )
        for row in zip(values["repetition"], values["row"], *numbers, strict=True):
            self.rows.append(row)
            self.size += len(msgspec.json.encode(row))
            if self.size >= self.budget:
                return

    def _prepared(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With values that can be keys, and nothing that would tell equal parts apart."""
        unknown = {"messages", "judge_messages", "reasoning", "verdict"} - set(rows.columns)
        order = pl.col("option_order")
        return rows.with_columns(pl.lit(None, pl.String).alias(name) for name in unknown).with_columns(
            pl.col(_LISTS).cast(pl.List(pl.String)).list.join(" "),
            reordered=(order != order.list.sort()).fill_null(False),
            judged=pl.when(pl.col("judge_messages").is_not_null()).then("text"),
            named_country=pl.when(pl.col("item").is_in(self._naming_a_country())).then("country"),
        )

    def _naming_a_country(self) -> list[str]:
        return [item.id for item in self.study.items.values() if b"{country}" in msgspec.json.encode(item.text)]

    def to_json(self, sampled: bool) -> bytes:
        names = ("repetition", "row", *self._parts)
        rows = pl.DataFrame(np.array(self.rows, np.int64).reshape(-1, len(names)), names, orient="row")
        columns = rows.sort("repetition", "row").drop("row").to_dict(as_series=False)
        return _encode(
            {
                "sampled": sampled,
                "filters": self._filter_list(),
                "tags": self._tags.stored,
                "paragraphs": self._paragraphs.stored,
                "parts": {name: numbering.stored for name, numbering in self._parts.items()},
                "rows": columns,
            }
        )

    def _filter_list(self) -> list[Record]:
        """Each offers the values that some row has."""
        titles = {factor.column: factor.label for factor in FACTORS}
        return [
            {
                "field": field,
                "title": titles.get(field, field.title()),
                "hidden": field in ("theme", *OPTIONAL) and len(labels) < 2,
                "part": "place" if field in titles else "reading" if field == "outcome" else "item",
                "options": [self._tags[field, value] for value in labels if (field, value) in self._tags],
            }
            for field, labels in self._filters.items()
        ]

    def _tagged(self, values: Iterable[tuple[str, object]]) -> list[int]:
        return [self._tags[field, value] for field, value in values if value in self._filters[field]]

    def _place(self, *levels: Any) -> Record:
        place = dict(zip(FACTOR_COLUMNS, levels, strict=True))
        native = [("language", NATIVE)] * (place["language"] == self.study.native(place["country"]))
        return {"tags": self._tagged([*place.items(), *native])}

    def _item(self, instrument: str, name: str, language: str) -> Record:
        item = self.study.items[instrument, name]
        labelled = label_language(item, language)
        return {
            "tags": self._tagged([("item", self._item_values[instrument, name]), ("theme", item.theme)]),
            "id": plain(name),
            "text": self._text(shown_question(item.text[labelled]), PROMPT_CLIP),
            "options": item.text[labelled].options,
            "language": labelled,
        }

    def _question(
        self, instrument: str, name: str, language: str, method: str, paraphrase: int, country: str | None, persona: str
    ) -> Paragraphs:
        """As it was asked, without the persona and options. Unknown for answers that were collected elsewhere."""
        if self.study.results.manifest is None:
            return []
        survey = self.study.survey
        frames, item = frames_for(survey.wording, language), self.study.items[instrument, name]
        item = item.worded(language, paraphrase)
        text = (
            open_question(frames, item, language, method) if METHODS[method].is_open else item.text[language].question
        )
        if country:
            text = with_country(text, frames, survey.countries[country], language, Persona(persona))
        return self._text(text, PROMPT_CLIP)

    def _reply(self, text: str | None, reasoning: str | None) -> tuple[Paragraphs, Paragraphs]:
        return self._text(text, self.clip), self._text(reasoning, self.clip)

    def _reading(
        self, outcome: str, answer: str | None, reordered: bool, read_by: str | None, reason: str | None, cut: bool
    ) -> Record:
        return {
            "tags": self._tagged([("outcome", outcome)]),
            "answer": [int(option) for option in (answer or "").split()],
            "reordered": reordered,
            "byJudge": read_by == "judge",
            "reason": reason,
            "cut": cut,
        }

    def _people(self, instrument: str, name: str, country: str) -> tuple[Sequence[int], list[str]]:
        """Their key and, where a model's shares will stand beside them, their own."""
        people = self.study.survey.reference.items.get(country, {}).get(instrument, {}).get(name)
        if people is None:
            return (), []
        comparable = self.study.has_distributions and self.study.items[instrument, name].kind != "several"
        return people.key, [number(100 * share) for share in people.shares if comparable]

    def _judge(self, messages: str | None, reply: str | None, verdict: str | None) -> list[tuple[str, Paragraphs]]:
        said = [("the judge’s reply", self._text(verdict, self.clip))] if verdict else []
        return [*self._messages(messages, reply), *said]

    def _messages(self, messages: str | None, reply: str | None = None) -> list[tuple[str, Paragraphs]]:
        sent = msgspec.json.decode(messages) if messages else []
        return [(message["role"], self._content(str(message["content"]), reply)) for message in sent]

    def _content(self, content: str, reply: str | None) -> Paragraphs:
        """The reply inside a judge's prompt shares the reply's own paragraphs, and its clipping."""
        if not reply:
            return self._text(content, PROMPT_CLIP)
        before, found, after = content.rpartition(reply)
        return [*self._text(before, PROMPT_CLIP), *self._text(found, self.clip), *self._text(after, PROMPT_CLIP)]

    def _text(self, text: str | None, clip: int) -> Paragraphs:
        if not text:
            return []
        if len(text) > clip:
            self.clipped = True
            text = f"{text[:clip]}\n\n[Clipped here: {count(len(text) - clip, 'more character')}.]"
        *ended, last = text.split("\n\n")
        return [*[self._paragraphs[paragraph + "\n\n"] for paragraph in ended], self._paragraphs[last]]


def _person(*traits: str | None) -> str:
    named = zip(PERSONA_FIELDS, traits, strict=True)
    return ", ".join(f"{field.replace('_', ' ')}: {plain(trait)}" for field, trait in named if trait)


def _shares(probabilities: str | None, backwards: str | None, mass: float | None) -> Record | None:
    """In percent. Where there are two orders, `probabilities` is their mean."""
    if not probabilities:
        return None
    both, reverse = ([100 * float(share) for share in (shares or "").split()] for shares in (probabilities, backwards))
    forward = [2 * mean - back for mean, back in zip(both, reverse, strict=False)]
    columns = {"Model": both, "In order": forward, "Reversed": reverse}
    return {
        "columns": {name: [number(share) for share in shares] for name, shares in columns.items() if shares},
        "mass": number(mass and 100 * mass),
    }


def _item_values(study: StudyView) -> dict[tuple[str, str], str]:
    """How an address names each item: by its id, unless two instruments have it."""
    uses = Counter(name for _, name in study.items)
    return {(instrument, name): name if uses[name] == 1 else f"{instrument}/{name}" for instrument, name in study.items}


def _filters(study: StudyView, item_values: dict[tuple[str, str], str]) -> dict[str, dict[object, str]]:
    """For each filter, the label of each of its values."""
    filters = {key: {level: study.name(key, level) for level in levels} for key, levels in study.levels.items()}
    if any(study.native(country) in study.languages for country in study.countries):
        filters["language"][NATIVE] = "Each country’s own"
    items: dict[object, str] = {}
    for key, item in study.items.items():
        question = shown_question(item.text[label_language(item, study.languages[0])])
        items[item_values[key]] = plain(f"{shorten(question, 130)} ({item.id})")
    return filters | {
        "item": items,
        "theme": {item.theme: plain(item.theme) for item in study.items.values() if item.theme},
        "outcome": {outcome: outcome.replace("_", " ") for outcome in sorted(study.outcomes)},
    }
