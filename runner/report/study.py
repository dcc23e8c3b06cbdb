"""What a set of results covers, in the order and with the names that the report uses."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any

import polars as pl

from runner.analysis.words import language_name, level_name
from runner.answers.schema import ANSWERS, MODEL_OUTCOMES
from runner.report.results import Results
from runner.survey.design import CELL, FACTOR_COLUMNS, FACTORS, METHODS
from runner.survey.model import Item, ItemText

Record = dict[str, Any]
ENGLISH = "en"
NATIVE = "native"
# Factors that a study may leave at their default. Each of their levels gets tables and figures of its own.
OPTIONAL = {factor.column: factor for factor in FACTORS if factor.default is not None}
MOST_CELLS = 3_000  # that are laid out as tables
# Tables that are not about cells, and whose rows keep their own order.
OF_THE_RUN = ("usage", "model_versions", "judge_fitness", "judge_audit", "judge_agreement", "judge_confusion")
_IS_REPLY = pl.col("outcome").is_in(MODEL_OUTCOMES)


class StudyView:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.survey = results.survey
        self._made: dict[object, pl.DataFrame] = {}
        self.census = _census(results.answers)
        self.cells = self.census.select(FACTOR_COLUMNS).unique(maintain_order=True)
        first = {
            "model": [model.name for model in results.manifest.models] if results.manifest else [],
            "language": [ENGLISH],
            "method": list(METHODS),
            "instrument": list(self.survey.wording.instruments),
        }
        factors = [column for column in ANSWERS if column in FACTOR_COLUMNS]
        self.levels = {column: self._ordered(column, first.get(column, [])) for column in factors}
        self.models, self.countries = self.levels["model"], self.levels["country"]
        self.methods, self.instruments = self.levels["method"], self.levels["instrument"]
        self.languages = self.levels["language"]
        self.has_open_methods = any(METHODS[method].is_open for method in self.methods)
        self.has_distributions = any(METHODS[method].is_distribution for method in self.methods)

    def _ordered(self, column: str, first: list[str]) -> list[Any]:
        present = self.cells[column].unique(maintain_order=True).to_list()
        found = set(present)
        levels = [level for level in dict.fromkeys([*first, *present]) if level in found]
        return sorted(
            levels, key=lambda level: column in OPTIONAL and level == OPTIONAL[column].control
        )  # the control comes last

    @cached_property
    def outcomes(self) -> dict[str, int]:
        """Rows of the answers."""
        return dict(self.census.group_by("outcome").agg(pl.col("n").sum()).iter_rows())

    @cached_property
    def replies(self) -> int:
        """Each once, however many cells it serves."""
        return self._calls(_IS_REPLY)

    @cached_property
    def missing_replies(self) -> int:
        return self._calls(~_IS_REPLY)

    @property
    def shares_replies(self) -> bool:
        return self.replies < sum(self.outcomes.get(outcome, 0) for outcome in MODEL_OUTCOMES)

    def _calls(self, where: pl.Expr) -> int:
        ids = self.results.answers.lazy().filter(where).select("id").collect(engine="streaming").to_series()
        return ids.drop_nulls().n_unique() + ids.null_count()

    @property
    def judge_verdict(self) -> str | None:
        """`fit`, `unfit` or `inconclusive`; None if the judge is unchecked."""
        return next((row["verdict"] for row in self.records("judge_fitness")), None)

    @cached_property
    def repetitions(self) -> int:
        """The most that any one question was asked."""
        return max(self.census.group_by(*FACTOR_COLUMNS, "item").agg(pl.col("n").sum())["n"].unique(), default=0)

    @cached_property
    def items(self) -> dict[tuple[str, str], Item]:
        instruments = self.survey.wording.instruments
        return {(name, item.id): item for name in self.instruments for item in instruments[name].items}

    def once(self, make: Callable[["StudyView"], pl.DataFrame]) -> pl.DataFrame:
        """What many slices are cut from."""
        if make not in self._made:
            self._made[make] = make(self)
        return self._made[make]

    @cached_property
    def beyond_tables(self) -> dict[str, list[str]]:
        """The last personas, and then the last countries, if with them there are too many cells to lay out."""
        cells, beyond = self.cells.select(CELL).unique(), {}
        for column in ("persona", "country"):
            sizes, levels = dict(cells[column].value_counts().iter_rows()), self.levels[column]
            fitting = max(1, sum(n <= MOST_CELLS for n in accumulate(sizes.get(level, 0) for level in levels)))
            if levels[fitting:]:
                beyond[column] = levels[fitting:]
                cells = cells.filter(pl.col(column).is_in(levels[:fitting]))
        return beyond

    def table(self, name: str) -> pl.DataFrame:
        return self.results.tables.get(name, pl.DataFrame())

    def records(self, name: str, **equal: object) -> list[Record]:
        """A table's rows, in the study's order as far as they name parts of it."""
        table = self.table(name)
        if table.is_empty():
            return []
        table = table.filter(**equal) if equal else table
        return table.to_dicts() if name in OF_THE_RUN else self.in_order(table)

    def in_order(self, table: pl.DataFrame) -> list[Record]:
        places = [
            pl.col(key).replace_strict(self.levels[key], range(len(self.levels[key])), default=len(self.levels[key]))
            for key in dict.fromkeys(("instrument", *CELL))
            if key in table.columns
        ]
        for column, levels in self.beyond_tables.items():
            if column in table.columns:
                table = table.remove(pl.col(column).is_in(levels))
        return table.sort(places, maintain_order=True).to_dicts()

    def country_name(self, code: str) -> str:
        return self.name("country", code)

    def native(self, code: str) -> str | None:
        country = self.survey.countries.get(code)
        return country.native if country else None

    def instrument_name(self, name: str) -> str:
        return self.name("instrument", name)

    def name(self, column: str, level: Any) -> str:
        """A level as a reader sees it. Empty for an optional factor that the study leaves at its default."""
        if level is None or (column in OPTIONAL and self.levels[column] == [OPTIONAL[column].default]):
            return ""
        return level_name(self.survey, column, level)

    def parts(self, records: Iterable[Record], *columns: str) -> Iterator[tuple[Record, list[Record]]]:
        """The records, split by these columns and by the optional factors. Each part comes with what it shares."""
        keys = [*columns, *(column for column in OPTIONAL if column in CELL)]
        for levels, part in group(records, *keys).items():
            yield dict(zip(keys, levels, strict=True)), part

    def title(self, shared: Record, *more: str) -> str:
        """Names one of `parts`. The instrument goes without saying where there is only one."""
        keys = [key for key in self.levels if key in shared and (key != "instrument" or len(self.instruments) > 1)]
        keys.sort(key=lambda key: (key != "instrument", key not in OPTIONAL))
        return joined(*(self.name(key, shared[key]) for key in keys), *more)

    @cached_property
    def sides(self) -> dict[str, dict[str, str]]:
        """The paper's halves of a table: for English, native and any other language, each country's language code.

        A country whose native language is English is asked once, and stands in both halves.
        """
        sides: dict[str, dict[str, str]] = {ENGLISH: {}, NATIVE: {}}
        for country, language in self.cells.select("country", "language").unique(maintain_order=True).iter_rows():
            native = language != ENGLISH and language == self.native(country)
            sides.setdefault(NATIVE if native else language, {})[country] = language
        if sides[NATIVE]:
            sides[NATIVE] |= {country: ENGLISH for country in sides[ENGLISH] if self.native(country) == ENGLISH}
        return {side: languages for side, languages in sides.items() if languages}


def _census(answers: pl.DataFrame) -> pl.DataFrame:
    """For each question and outcome, in the answers' order: their number `n`, and the first one's `row`."""
    keys = (*FACTOR_COLUMNS, "item", "outcome")
    counts = answers.lazy().select(keys).with_row_index("row").group_by(keys).agg(pl.col("row").min(), n=pl.len())
    return counts.collect(engine="streaming").sort("row").cast({pl.Categorical: pl.String})


def group(records: Iterable[Record], *keys: str) -> dict[tuple[Any, ...], list[Record]]:
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record[key] for key in keys), []).append(record)
    return groups


def label_language(item: Item, asked_in: str) -> str:
    """The report names options in English where it can, since the prompt shows them as they were asked."""
    return next(code for code in (ENGLISH, asked_in, *item.text) if code in item.text)


def shown_question(text: ItemText) -> str:
    return text.question.replace("{country}", "[country]")


def side_heading(side: str) -> str:
    return f"Prompted in {language_name(side)}"


def joined(*parts: str) -> str:
    return " · ".join(part for part in parts if part)
