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

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Some of `Study.rows` in full, with `messages`, `judge_messages`, `reasoning` and `verdict`."""
        results = self.lines.results(rows["record"])
        worded, messages = self._worded(rows, results)
        sent = {name: _json(messages[name]) for name in set(worded["request"].to_list()) & messages.keys()}
        return worded.select(
            *ANSWERS,
            pl.Series("messages", list(map(sent.get, worded["request"].to_list())), pl.String),
            "judge_messages",
            pl.Series("reasoning", [each and _thinking(each) for each in results], pl.String).fill_null(
                worded["error_reasoning"]
            ),
            "verdict",
        )

    def exported(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The same, with all that an export adds."""
        results = self.lines.results(rows["record"])
        worded, messages = self._worded(rows, results)
        stamps = pl.Series(STAMP, [result and stamp_of(result) for result in results], pl.String)
        return worded.select(*ANSWERS, *call_columns(worded, messages, results), stamps, "judge_messages", "verdict")

    def _worded(self, rows: pl.DataFrame, results: list[Result | None]) -> tuple[pl.DataFrame, dict[str, Messages]]:
        """`spelled`, with `text` and `judge_messages`; and the messages of their requests."""
        judged = rows["judge_cell"].filter(rows["judge_record"].is_not_null())
        messages = messages_of(self.requests.of_cells(self.grid, rows["cell"].to_list(), judged.to_list()))
        judge_messages = [
            _filled(messages[verdict.request], result.text, verdict)
            if result and verdict and verdict.request in messages
            else None
            for result, verdict in zip(results, self.lines.results(rows["judge_record"]), strict=True)
        ]
        return spelled(rows).with_columns(
            pl.Series("text", [result and result.text for result in results], pl.String),
            pl.Series("judge_messages", judge_messages, pl.String),
        ), messages


def transcripts_of(study: Study) -> Transcripts:
    return Transcripts(study.grid, RunRequests(study.planned), study.calls.lines)


def _thinking(result: Result) -> str | None:
    return result.reasoning or split_reasoning(result.text)[1] or None


def _details(result: Result) -> tuple[object, ...]:
    counted = result.input_tokens is not None
    return (
        _thinking(result),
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
