"""The one pass over a study's answers. Each row becomes three numbers: who was asked what, and what they said."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from runner.analysis.groups import Array, Groups, stable_order
from runner.analysis.said import Said, shown_in
from runner.answers.schema import ANSWERS, DISTRIBUTION_COLUMNS
from runner.errors import InputError
from runner.survey.design import EXACT_METHODS, FACTORS, QUESTION
from runner.survey.model import PERSONA_FIELDS, ItemReference, Survey

POOLED = tuple(factor.column for factor in FACTORS if factor.pooled)
WORDING = (*QUESTION, *POOLED)
PEOPLE = ("persona", "country")  # cells that agree in these are asked of the same people
IS_DRAWN = pl.any_horizontal(pl.col(PERSONA_FIELDS).is_not_null())

_OPTIONAL = (*POOLED, *PERSONA_FIELDS, *DISTRIBUTION_COLUMNS, "read_by")
_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class CodedAnswers:
    """The arrays have an entry for each row of the answers, in the order of the wordings."""

    survey: Survey
    wordings: pl.DataFrame  # sorted: each question in each of its wordings. `unnamed`: some row of it has no `id`
    said: Said
    people: pl.DataFrame  # each repetition's traits, whether they were `drawn`, and its `place` among the same PEOPLE
    starts: Array  # each wording's first row, and then the number of rows
    said_of_row: Array
    person_of_row: Array
    same_job: Array  # two rows of wordings: each column is two that share a reply
    judge: str | None
    exact: pl.DataFrame  # the rows of the exact methods, with their distributions and a hash of their `id`

    @property
    def height(self) -> int:
        return len(self.said_of_row)

    @cached_property
    def counts(self) -> sparse.csr_array:
        """By wording and thing said, how often."""
        ones, shape = np.ones(self.height, dtype=np.int32), (self.wordings.height, self.said.frame.height)
        counts = sparse.csr_array((ones, self.said_of_row.copy(), self.starts.astype(np.int32)), shape=shape)
        counts.sum_duplicates()
        return counts.astype(float)

    def count(self, **conditions: pl.Expr) -> pl.DataFrame:
        """The wordings, with how many of their rows meet each condition on what was said."""
        totals = self.counts @ self.said.frame.select(**conditions).cast(pl.Float64).fill_null(0).to_numpy()
        return self.wordings.with_columns(**dict(zip(conditions, totals.T.astype(np.int64), strict=True)))

    @cached_property
    def drawn(self) -> Array:
        """By row, whether a person drawn from a population gave it."""
        drawn: Array = self.people["drawn"].to_numpy()[self.person_of_row]
        return drawn

    @cached_property
    def references(self) -> dict[tuple[str, str], dict[str, ItemReference]]:
        """By instrument and item, what each country's people answered."""
        by_item: dict[tuple[str, str], dict[str, ItemReference]] = {}
        for code, instruments in sorted(self.survey.reference.items.items()):
            for instrument, known in instruments.items():
                for item, reference in known.items():
                    by_item.setdefault((instrument, item), {})[code] = reference
        return by_item

    def wording_of_rows(self, first: int, end: int) -> tuple[slice, Array]:
        """The rows of the wordings from `first` up to `end`, and the wording of each."""
        sizes = np.diff(self.starts[first : end + 1])
        return slice(self.starts[first], self.starts[end]), np.repeat(np.arange(first, end, dtype=np.int32), sizes)


Answers = CodedAnswers | pl.DataFrame | Iterable[pl.DataFrame]  # rows may come in any order, and in any parts


def code_answers(answers: Answers, survey: Survey) -> CodedAnswers:
    """Text columns may be categorical, and `id` of any type."""
    if isinstance(answers, CodedAnswers):
        return answers
    wordings, said, people = _Distinct(), _Distinct(), _Distinct()
    jobs, named, judges, exact = [], [], set[str](), []
    for part in _parts(answers):
        wording = wordings.add(part.select(WORDING))
        said.add(_what_was_said(part), carried=pl.Series("wording", wording))
        people.add(part.select(*PEOPLE, "repetition", *PERSONA_FIELDS))
        named.append(part["id"].is_not_null().to_numpy())
        jobs.append(part.select("id", "instrument", "item").hash_rows().to_numpy()[named[-1]])
        judges.update(part["judge"].drop_nulls().unique())
        is_exact = pl.col("method").is_in(EXACT_METHODS)
        exact.append(_plain(part.select(*QUESTION, *DISTRIBUTION_COLUMNS, pl.col("id").hash()).filter(is_exact)))
    as_found, wording = wordings.finish()
    things, said_of_row = said.finish()
    checked = Said.of(things, as_found.select(QUESTION), survey)
    if len(judges) > 1:
        raise InputError(f"Answers from several judges cannot be scored together: {', '.join(sorted(judges))}")
    in_order = Groups.of(as_found, WORDING)
    wording, has_id = in_order.index.astype(np.int32)[wording], np.concatenate(named)
    same_job = _same_job(np.concatenate(jobs), wording[has_id])
    persons, person_of_row = people.finish()
    order = stable_order(wording)
    return CodedAnswers(
        survey=survey,
        wordings=as_found[in_order.first].with_columns(unnamed=np.bincount(wording[~has_id], None, len(in_order)) > 0),
        said=checked,
        people=persons.with_columns(drawn=IS_DRAWN, place=pl.col("repetition").rank("dense").over(PEOPLE) - 1),
        starts=np.r_[0, np.cumsum(np.bincount(wording, minlength=len(in_order)))],
        said_of_row=said_of_row[order],
        person_of_row=person_of_row[order],
        same_job=same_job,
        judge=min(judges, default=None),
        exact=pl.concat(exact, how="vertical_relaxed"),
    )


def _parts(answers: pl.DataFrame | Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """At least one, so that a study without rows has its columns."""
    empty = True
    for frame in [answers] if isinstance(answers, pl.DataFrame) else answers:
        absent = [pl.lit(None, ANSWERS[name]).alias(name) for name in _OPTIONAL if name not in frame.columns]
        for part in frame.iter_slices(_ROWS_AT_ONCE):
            empty = False
            yield part.with_columns(absent)
    if empty:
        yield ANSWERS.to_frame()


def _what_was_said(rows: pl.DataFrame) -> pl.DataFrame:
    order, shuffled = pl.col("option_order"), shown_in("shuffled")
    return rows.select(
        *("method", "instrument", "item", "outcome", "answer", "probabilities", "cut"),
        by_judge=pl.col("read_by").eq_missing("judge"),
        shown_first=pl.when(shuffled).then(order.list.first()),
        shown_last=pl.when(shuffled).then(order.list.last()),
    )


def _plain(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))


class _Distinct:
    """Numbers the distinct rows of a frame that comes in parts, as they first appear."""

    def __init__(self) -> None:
        self._hashes, self._numbers = np.empty(0, dtype=np.uint64), np.empty(0, dtype=np.int32)  # sorted by hash
        self._rows: list[pl.DataFrame] = []
        self._coded: list[Array] = []

    def add(self, rows: pl.DataFrame, carried: pl.Series | None = None) -> Array:
        """Each row's number. A distinct row keeps the value that `carried` has where it first appears."""
        hashes = rows.hash_rows()
        first = hashes.arg_unique().to_numpy()
        distinct, known = hashes.to_numpy()[first], len(self._hashes)
        at = np.searchsorted(self._hashes, distinct)
        seen = at < known
        seen[seen] = self._hashes[at[seen]] == distinct[seen]
        numbers = (known - 1 + np.cumsum(~seen)).astype(np.int32)
        numbers[seen] = self._numbers[at[seen]]
        new = np.flatnonzero(~seen)
        self._rows.append(_plain((rows if carried is None else rows.with_columns(carried))[first[new]]))
        new = new[np.argsort(distinct[new])]
        self._hashes = np.insert(self._hashes, at[new], distinct[new])
        self._numbers = np.insert(self._numbers, at[new], numbers[new])
        self._coded.append(hashes.replace_strict(pl.Series(distinct), pl.Series(numbers)).cast(pl.Int32).to_numpy())
        return self._coded[-1]

    def finish(self) -> tuple[pl.DataFrame, Array]:
        """The distinct rows, and the number of each row that was added."""
        coded, self._coded = np.concatenate(self._coded), []
        return pl.concat(self._rows, how="vertical_relaxed", rechunk=True), coded


def _same_job(jobs: Array, wording: Array) -> Array:
    ordered = np.sort(jobs)
    opens = np.r_[True, ordered[1:] != ordered[:-1]]
    if opens.all():
        return np.empty((2, 0), dtype=np.int64)
    wording, starts = wording[np.argsort(jobs)], np.flatnonzero(opens)
    lowest = np.repeat(np.minimum.reduceat(wording, starts), np.diff(starts, append=len(wording)))
    links = pl.DataFrame({"one": wording, "other": lowest}).filter(pl.col("one") != pl.col("other"))
    return links.unique().to_numpy().T
