"""The exact words and the details of calls, read back from the log for a few rows at a time."""

from dataclasses import dataclass
from typing import Any

import msgspec
import polars as pl

from runner.answers.schema import ANSWERS
from runner.answers.stamps import STAMP, stamp_of
from runner.answers.study import Study, spelled
from runner.grid.cells import Grid
from runner.grid.requests import RunRequests
from runner.log.records import NANO, REPLY_SLOT, Request, Result
from runner.log.texts import ResultLines
from runner.replies.thinking import split_reasoning, strip_reasoning

Messages = list[dict[str, Any]]

_DETAILS = pl.Schema(
    dict.fromkeys(("reasoning", "finish"), pl.String())
    | dict.fromkeys(("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"), pl.Int64())
    | dict.fromkeys(("cost_usd", "seconds"), pl.Float64())
    | {"seed": pl.Int64(), "served_model": pl.String(), "fingerprint": pl.String(), "batch": pl.Boolean()}
    | dict.fromkeys(("logprobs", "extra"), pl.String())
)


def messages_of(requests: dict[str, Request]) -> dict[str, Messages]:
    return {name: _own_messages(request.body) for name, request in requests.items()}


def _own_messages(body: dict[str, Any]) -> Messages:
    """With a system prompt that was given in a field of its own."""
    system = body.get("instructions") or body.get("system")
    return [*([{"role": "system", "content": system}] if system else []), *body["messages"]]


def call_columns(rows: pl.DataFrame, messages: dict[str, Messages], results: list[Result | None]) -> pl.DataFrame:
    """`messages`, the details of the result and `error`, from each row's `request` and `error`, and its result."""
    encoded = {name: _json(sent) for name, sent in messages.items()}
    unanswered = (None,) * len(_DETAILS)
    details = [unanswered if result is None else _details(result) for result in results]
    return pl.DataFrame(
        [
            pl.Series("messages", [encoded.get(name) for name in rows["request"]], pl.String),
            *pl.DataFrame(details, _DETAILS, orient="row", strict=False),
            rows["error"].cast(pl.String),
        ]
    ).with_columns(pl.col("reasoning").fill_null(rows["error_reasoning"].cast(pl.String)))


@dataclass(frozen=True)
class Transcripts:
    """Of a study."""

    grid: Grid
    requests: RunRequests
    lines: ResultLines

    def exported(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Some of `Study.rows`, as `answers.parquet` has them, with what an export adds."""
        results, verdicts = self.lines.results(rows["record"]), self.lines.results(rows["judge_record"])
        texts = [result and result.text for result in results]
        rows = spelled(rows).with_columns(text=pl.Series(texts, dtype=pl.String))
        cells = pl.concat([rows["cell"], rows["judge_cell"].drop_nulls()])
        messages = messages_of(self.requests.of_cells(self.grid, cells))
        judge_messages = [
            _filled(messages[verdict.request], text, verdict)
            if text is not None and verdict and verdict.request in messages
            else None
            for text, verdict in zip(texts, verdicts, strict=True)
        ]
        stamps = pl.Series(STAMP, [result and stamp_of(result) for result in results], pl.String)
        details = call_columns(rows, messages, results).with_columns(stamps)
        return (
            rows.select(ANSWERS.names())
            .hstack(details)
            .with_columns(judge_messages=pl.Series(judge_messages, dtype=pl.String), verdict=rows["verdict"])
        )

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The same, with only `messages`, `judge_messages`, `reasoning` and `verdict` added."""
        return self.exported(rows).select(*ANSWERS, "messages", "judge_messages", "reasoning", "verdict")


def transcripts_of(study: Study) -> Transcripts:
    return Transcripts(study.grid, RunRequests(study.planned), study.calls.lines)


def _details(result: Result) -> tuple[object, ...]:
    counted = result.input_tokens is not None
    return (
        result.reasoning or split_reasoning(result.text)[1] or None,
        result.finish,
        result.input_tokens,
        result.cached_tokens if counted else None,
        result.output_tokens,
        result.reasoning_tokens if counted else None,
        None if result.cost is None else result.cost / NANO,
        result.seconds,
        result.seed,
        result.served_model or None,
        result.fingerprint or None,
        result.batch is not None,
        msgspec.json.encode(result.logprobs).decode() if result.logprobs else None,
        result.extra or None,
    )


def _filled(prompt: Messages, reply: str, verdict: Result) -> str:
    # A verdict may be that of an equal reply, which had no thinking to leave out.
    shown = strip_reasoning(reply) if verdict.judged is None else verdict.judged
    return _json([message | {"content": message["content"].replace(REPLY_SLOT, shown)} for message in prompt])


def _json(messages: Messages) -> str:
    return msgspec.json.encode(messages).decode()
