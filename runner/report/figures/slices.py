"""The part of a study that a figure is of, and the means over it."""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from runner.analysis.words import count, listing
from runner.errors import InputError
from runner.files.messages import suggestion
from runner.report.study import Record, StudyView, joined
from runner.survey.design import CELL, FACTORS, METHODS

_CONTROLS = {factor.column: factor.control for factor in FACTORS if factor.control}


class StudySlice:
    """The chosen levels of some factors, and all of the others. A control is never pooled with what it controls for."""

    def __init__(self, study: StudyView, chosen: Mapping[str, Sequence[str]] | None = None) -> None:
        self.study = study
        self.chosen = dict(chosen or {})
        cells = study.cells.filter(True, *(pl.col(column).is_in(levels) for column, levels in self.chosen.items()))
        for column, control in _CONTROLS.items():
            if column not in self.chosen and (cells[column] != control).any():
                cells = cells.filter(pl.col(column) != control)
        present = {column: set(cells[column].unique()) for column in CELL}
        self.levels = {column: [level for level in study.levels[column] if level in present[column]] for column in CELL}
        self._tests = {c: pl.col(c).is_in([*self.levels[c], None], nulls_equal=True) for c in CELL}

    def describe(self, rows: pl.DataFrame) -> str:
        """What some of the slice's rows cover, such as `3 models · Germany · English`."""
        covered = {column: self._covered(rows[column]) for column in CELL if column in rows.columns}
        unfit = self.study.judge_verdict == "unfit" and any(METHODS[name].is_open for name in covered["method"])
        names = (self._name(column, levels) for column, levels in covered.items())
        return joined(*names, "open replies were read by an unfit judge" if unfit else "")

    def _covered(self, column: pl.Series) -> list[str]:
        present = set(column.unique())
        return [level for level in self.levels[column.name] if level in present or None in present]

    def _name(self, column: str, levels: list[str]) -> str:
        names = [self.study.name(column, level) for level in levels]
        if len(names) <= 2 or column in self.chosen or len("".join(names)) < 16:
            return listing(names, 7)
        return count(len(names), column, "countries" if column == "country" else "")

    def rows(self, name: str, *needed: str) -> pl.DataFrame:
        """The slice's rows of a table that have a value in the needed columns."""
        rows = self.within(self.study.table(name))
        return rows.filter(pl.col(column).is_not_nan() for column in needed) if needed else rows

    def within(self, table: pl.DataFrame, *ignored: str) -> pl.DataFrame:
        """A row that pools over a factor is in every slice of it."""
        tests = {column: test for column, test in self._tests.items() if column in table and column not in ignored}
        for column in self.chosen.keys() & tests.keys():  # first, since they leave few rows
            table = table.filter(tests.pop(column))
        return table.filter(tests.values()) if tests else table


def means(rows: pl.DataFrame, keys: Sequence[str], values: Sequence[str], bounds: Sequence[str] = ()) -> list[Record]:
    """Intervals cannot be averaged, so `bounds` are kept only where a mean is of one row."""
    return (
        rows.group_by(keys, maintain_order=True)
        .agg(
            *(pl.col(value).fill_nan(None).mean() for value in values),
            *(pl.when(pl.len() == 1).then(pl.col(bound).first()).alias(bound) for bound in bounds),
        )
        .to_dicts()
    )


def named_slice(study: StudyView, wanted: Iterable[tuple[str, Sequence[str]]]) -> StudySlice:
    """From a user's words: a factor, and its levels by code or by name, in any letter case."""
    chosen: dict[str, list[str]] = {}
    for factor, words in wanted:
        if (column := factor.lower()) not in CELL:
            raise InputError(f"Figures cannot be sliced by {factor!r}. {suggestion(factor, CELL)}")
        levels = study.levels[column]
        spellings = {name.casefold(): level for level in levels for name in (study.name(column, level), level)}
        for word in words:
            if (level := word if word in levels else spellings.get(word.casefold())) is None:
                raise InputError(f"The study has no {column} {word!r}. {suggestion(word, levels)}")
            chosen[column] = list(dict.fromkeys([*chosen.get(column, []), level]))
    part = StudySlice(study, chosen)
    if not all(part.levels.values()):
        raise InputError(f"The study never combines those levels of {listing(chosen)}.")
    return part
