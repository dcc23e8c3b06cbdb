"""What a judge made of a column of replies, by the log."""

from collections.abc import Sequence

import polars as pl

from runner.judge.chain import TRIES
from runner.judge.columns import RowReading, read_rows
from runner.judge.verdicts import read_verdict
from runner.log.scan import Calls
from runner.survey.forms import Form

GAVE_UP = "The judge gave no valid verdict in two tries."

_TEXT_ROWS = 200_000


def judge_replies(calls: Calls, replies: pl.DataFrame, forms: Sequence[Form]) -> pl.DataFrame:
    """`outcome`, `answer`, `error`, `verdict`, `judge_record`, and `judge_cell`: the cell that the call was made for.

    From each reply's `cell`, `record`, `repetition`, `form`, `topic` (null if it is open) and request for each try.
    A call counts only if it follows what it is about. One that does not was about a reply since lost to damage.
    """
    unsettled, attempts = replies.with_row_index("reply"), []
    for attempt in TRIES:
        made = calls.attach(unsettled.select("reply", "form", "repetition", *TRIES, request=attempt, after="record"))
        texts = (calls.lines.texts(part["record"]).cast(pl.Categorical()) for part in made.iter_slices(_TEXT_ROWS))
        made = made.with_columns(pl.concat([pl.Series("text", [], pl.Categorical()), *texts], rechunk=True))
        made = made.hstack(read_verdicts(made, forms))
        unsettled = made.filter(pl.col("text").is_not_null() & pl.col("outcome").is_null())
        attempts.append(made.select("reply", "outcome", "answer", "error", verdict="text", judge_record="record"))
    judged = attempts[0]
    for later in (*attempts[1:], unsettled.select("reply", error=pl.lit(GAVE_UP, pl.Categorical()))):
        judged = judged.update(later, on="reply") if later.height else judged
    no_verdict = pl.when(pl.col("error").is_null()).then(pl.lit("pending")).otherwise(pl.lit("judge_failed"))
    judged = judged.drop("reply").with_columns(pl.col("outcome").fill_null(no_verdict.cast(pl.Categorical())))
    return _shared_among_equals(judged.with_columns(judge_cell=replies["cell"]), replies, forms)


def _shared_among_equals(judged: pl.DataFrame, replies: pl.DataFrame, forms: Sequence[Form]) -> pl.DataFrame:
    """Closed replies with one topic all get its first valid verdict: shards that run at once may each buy one."""
    alike = (replies["topic"].is_not_null() & replies["topic"].is_duplicated()).arg_true()
    if alike.is_empty():
        return judged
    outcome = pl.col("outcome")
    sources = (
        judged[alike]
        .with_columns(reply=alike, topic=replies["topic"].gather(alike))
        .sort(outcome == "pending", outcome == "judge_failed", "judge_record", "reply")
        .select("reply", source=pl.col("reply").first().over("topic"))
    )
    own = pl.int_range(judged.height, dtype=pl.UInt32, eager=True)
    shared = judged[own.scatter(sources["reply"], sources["source"])]
    # Two items that look alike as shown may have their options in different orders.
    return shared.with_columns(read_verdicts(shared.select(form=replies["form"], text="verdict"), forms)["answer"])


def read_verdicts(verdicts: pl.DataFrame, forms: Sequence[Form]) -> pl.DataFrame:
    """From `form` and the judge's `text`."""
    said = verdicts.select("form", "text")
    distinct = said.unique()
    readings = read_rows(distinct, lambda form, text: verdict_reading(forms[form], text))
    numbered = said.join(distinct.with_row_index(), on=said.columns, nulls_equal=True, maintain_order="left")
    return readings[numbered["index"]]


def verdict_reading(form: Form, text: str | None) -> RowReading:
    """It has no outcome without a valid verdict."""
    options = None if text is None else read_verdict(text, form.item)
    if options is None:
        return None, (), None
    return ("unclassifiable", (), None) if options == (0,) else ("answered", form.map_back(options), None)
