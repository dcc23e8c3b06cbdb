"""What the rules make of a column of replies."""

from collections.abc import Sequence
from functools import cache

import polars as pl

from runner.engine.vetting import says_something
from runner.judge.chain import goes_to_judge
from runner.judge.columns import RowReading, read_rows, reading_frame
from runner.replies.notes import key_of, read_by_rules, reading_in
from runner.replies.reading import Reading
from runner.survey.forms import Form

# Why there is no answer, where that is not for the rules to say.
_REASONS = {
    "unclassifiable": "no_stance",
    "failed": "call_failed",
    "judge_failed": "no_verdict",
    "truncated": "cut_off",
    "refused": "refusal",
    "unreadable": "unclear",
}


def read_replies(replies: pl.DataFrame, forms: Sequence[Form]) -> pl.DataFrame:
    """`outcome`, `answer` and `reason` from `form` (an index), `text` and `finish`.

    The outcome is null where there is no text, and for a reply that goes to the judge.
    """

    def read(index: int, text: str | None, finish: str) -> RowReading:
        if text is None:
            return None, (), None
        if forms[index].method.is_distribution:
            return "unreadable", (), None  # as a pick; `stated_shares` and `first_tokens` read it
        if finish == "stop" and not says_something(text):
            return "failed", (), "empty"  # the host's fault, which the first release logged as a reply
        return _settled(forms[index], read_by_rules(forms[index], text, finish))

    return read_rows(replies.select("form", "text", "finish"), read)


def read_notes(notes: pl.DataFrame, forms: Sequence[Form]) -> tuple[pl.Series, pl.DataFrame]:
    """From `form` and `reading`: each row's place among some readings, which are as `read_replies` gives them.

    The place is null where there is no note, or it is by other rules.
    """
    pair = pl.col("form").cast(pl.UInt64) * 2**32 + pl.col("reading").to_physical()
    pairs = notes.select(pair=pair)
    distinct = notes[pairs["pair"].arg_unique()].filter(pl.col("reading") != "")
    key = cache(lambda index: key_of(forms[index]))
    readings: dict[RowReading, int] = {}
    places = [
        None
        if (reading := reading_in(note, key(index))) is None
        else readings.setdefault(_settled(forms[index], reading), len(readings))
        for index, note in distinct.iter_rows()
    ]
    place_of = distinct.select(pair=pair, place=pl.Series(places, dtype=pl.UInt32))
    found = pairs.lazy().join(place_of.lazy(), on="pair", how="left", maintain_order="left").select("place")
    return found.collect().to_series().rechunk(), reading_frame(readings)


def _settled(form: Form, reading: Reading) -> RowReading:
    return None if goes_to_judge(form, reading) else reading.outcome, form.map_back(reading.options), reading.reason


def final_reason(has_reply: pl.Expr | None = None, dtype: pl.DataType | None = None) -> pl.Expr:
    """From the final `outcome`, and the rules' `reason`, which stands if a judge finds no choice either.

    By default, a row has a reply if it has `text`.
    """
    outcome, dtype = pl.col("outcome"), dtype or pl.String()
    has_reply = pl.col("text").is_not_null() if has_reply is None else has_reply
    waiting = pl.when(has_reply).then(pl.lit("no_verdict_yet", dtype)).otherwise(pl.lit("no_reply_yet", dtype))
    usual = pl.coalesce(pl.when(outcome == name).then(pl.lit(reason, dtype)) for name, reason in _REASONS.items())
    return (
        pl.when(outcome == "pending")
        .then(waiting)
        .when(outcome == "judge_failed")
        .then(usual)
        .when(outcome != "answered")
        .then(pl.coalesce("reason", usual))
    )
