"""Which replies of one source are those of another.

Logs and exports say so by each call's stamp. Without stamps, two sources hold the same replies only if they agree
wherever they overlap.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from runner.analysis.words import count
from runner.answers.schema import MODEL_OUTCOMES
from runner.answers.stamps import STAMP
from runner.combining.source import Source
from runner.survey.design import FACTOR_COLUMNS, without

PLACE = (*without(FACTOR_COLUMNS, "model"), "item", "repetition")  # a model has one row for each
IS_SETTLED = pl.col("outcome").is_in((*MODEL_OUTCOMES, "truncated"))
HAS_REPLY = IS_SETTLED | pl.col("text").str.contains(r"\S").fill_null(False)
JOB = pl.col("id").str.extract(r"^([^~]+)")  # without what sets another call of the same job apart

_CALL = ("job", "instrument", "item")
_READING = pl.struct(
    "outcome", pl.col("answer").hash(), pl.col("probabilities").list.eval(pl.element().round(6)).hash()
)
_AGREE = (pl.col("words") == pl.col("words_other")).fill_null(pl.col("reading") == pl.col("reading_other"))
_NEARLY_ALL = 0.9


@dataclass(eq=False)
class ModelRows:
    """One model's rows in one source."""

    source: Source
    model: str
    rows: pl.DataFrame  # with `row`, its number in the source
    repeated: set[int] = field(default_factory=set)  # the rows whose replies count in another source

    @property
    def own(self) -> pl.DataFrame:
        return self.rows.filter(~pl.col("row").is_in(self.repeated))

    @cached_property
    def compared(self) -> pl.DataFrame:
        # A spreadsheet may change a reply's spaces and signs.
        words = pl.col("text").str.replace_all(r"[\W_]+", "").replace("", None)
        return self.rows.filter(HAS_REPLY).select(
            "row", *PLACE, job=JOB, words=pl.when(words.is_not_null()).then(words.hash()), reading=_READING.hash()
        )


def mark_repeats(part: ModelRows, earlier: list[ModelRows], mark: str) -> Iterator[str]:
    """Fills `part.repeated`, and says what it found.

    Afterwards equal ids mean one call, as the statistics assume: another call of an earlier job gets `mark` added.
    """
    ids = part.rows["id"].drop_nulls()
    renamed: dict[str, str] = {}
    known_as: dict[str, str] = {}
    for other in earlier:
        renamed |= {job: job + mark for job in ids.filter(ids.is_in(other.rows["id"].implode()))}
        by_job = not (part.rows["id"].has_nulls() or other.rows["id"].has_nulls())
        if not by_job and part.model != other.model:
            continue
        on = _CALL if by_job else PLACE
        ours, theirs = (each.compared.unique(on, keep="first") for each in (part, other))
        if (pairs := ours.join(theirs, on=on, suffix="_other")).is_empty():
            continue
        stamped, unstamped = _by_stamp(pairs, part.source, other.source) if by_job else (pairs.clear(), pairs)
        yield from _same_seeds(part, other, pairs.join(pl.concat([stamped, unstamped]), on="row", how="anti"))
        agreeing = unstamped.filter(_AGREE)
        guessed = agreeing if agreeing.height == unstamped.height else agreeing.clear()
        same = pl.concat([stamped, guessed])
        if by_job:
            known_as = dict(zip(_ids(part, same["row"]), _ids(other, same["row_other"]), strict=True)) | known_as
        repeated = part.compared.join(same, on=on, how="semi").filter(~pl.col("row").is_in(part.repeated))
        repeated = repeated.join(other.compared, on=list({*on, *PLACE}), suffix="_other")
        part.repeated.update(repeated["row"])
        if repeated.height:
            yield _counted_once(part, other, repeated, is_sure=guessed.is_empty())
        elif _NEARLY_ALL * unstamped.height < agreeing.height < unstamped.height:
            yield (
                f"{part.source.label} and {other.source.label} agree on {agreeing.height:,} of the "
                f"{unstamped.height:,} replies of {part.model} that both have. As not all agree, they count as "
                "separate calls. If one is an edited copy of the other, leave it out."
            )
    if renamed or known_as:
        part.rows = part.rows.with_columns(pl.col("id").replace(renamed | known_as))


def _same_seeds(part: ModelRows, other: ModelRows, separate: pl.DataFrame) -> Iterator[str]:
    """Separate calls of one job have one seed, so a host that honours it gives no new evidence."""
    if (agreeing := separate.filter(_AGREE).height) > _NEARLY_ALL * separate.height:
        yield (
            f"{part.source.label} and {other.source.label} asked {part.model} the same with the same seeds, and agree "
            f"on {agreeing:,} of those {count(separate.height, 'reply', 'replies')}. They count as separate calls, so "
            "if the host repeats itself for a seed, an interval over both is too narrow. Give each run its own `seed`."
        )


def _ids(part: ModelRows, rows: pl.Series) -> pl.Series:
    return rows.to_frame("row").join(part.rows.select("row", "id"), on="row", maintain_order="left")["id"]


def _by_stamp(pairs: pl.DataFrame, one: Source, other: Source) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The pairs that their stamps show to be one call, and those that lack a stamp."""
    if not (one.stamps and other.stamps):
        return pairs.clear(), pairs
    ours, theirs = (
        pairs.select(id="job").join(stamps(), on="id", how="left", maintain_order="left")[STAMP]
        for stamps in (one.stamps, other.stamps)
    )
    return pairs.filter(ours == theirs), pairs.filter(ours.is_null() | theirs.is_null())


def _counted_once(part: ModelRows, other: ModelRows, repeated: pl.DataFrame, *, is_sure: bool) -> str:
    here, there = part.source.label, other.source.label
    replies = count(repeated.height, "reply", "replies")
    named = f" (as {other.model})" if other.model != part.model else ""
    text = f"{here} repeats {replies} of {part.model} from {there}{named}, counted once."
    if not is_sure:
        text += (
            " That rests only on their agreeing wherever they overlap. If they are separate calls, score the runs’ "
            "folders or exports instead, or give the model two names in files without `id`."
        )
    if unlike := (repeated["reading"] != repeated["reading_other"]).sum():
        text += f" The outcome or answer differs for {unlike:,} of them, and that in {there} is used."
    return text
