"""What the rules make of a column of replies."""

from collections.abc import Sequence

import polars as pl

from runner.engine.vetting import says_something
from runner.judge.chain import goes_to_judge
from runner.replies.columns import RowReading, read_rows
from runner.replies.notes import read_by_rules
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
        form = forms[index]
        reading = read_by_rules(form, text, finish)
        return None if goes_to_judge(form, reading) else reading.outcome, form.map_back(reading.options), reading.reason

    return read_rows(replies.select("form", "text", "finish"), read)


def final_reason() -> pl.Expr:
    """From the final `outcome`, the `text`, and the rules' `reason`, which stands if a judge finds no choice either."""
    outcome = pl.col("outcome")
    waiting = pl.when(pl.col("text").is_null()).then(pl.lit("no_reply_yet")).otherwise(pl.lit("no_verdict_yet"))
    usual = outcome.replace_strict(_REASONS, default=None, return_dtype=pl.String)
    return (
        pl.when(outcome == "pending")
        .then(waiting)
        .when(outcome == "judge_failed")
        .then(usual)
        .when(outcome != "answered")
        .then(pl.coalesce("reason", usual))
    )
