"""The exact words and the details of calls, read back from the log for a few rows at a time."""

from typing import Any

import msgspec
import polars as pl

from runner.answers.stamps import STAMP, stamp_of
from runner.answers.study import REPLY
from runner.log.plans import Planned
from runner.log.records import NANO, REPLY_SLOT, Request, Result
from runner.log.scan import results_at
from runner.replies.thinking import split_reasoning, strip_reasoning

Messages = list[dict[str, Any]]

_DETAILS = pl.Schema(
    dict.fromkeys(("reasoning", "finish"), pl.String())
    | dict.fromkeys(("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"), pl.Int64())
    | dict.fromkeys(("cost_usd", "seconds"), pl.Float64())
    | {"seed": pl.Int64(), "served_model": pl.String(), "fingerprint": pl.String(), "batch": pl.Boolean()}
    | dict.fromkeys(("logprobs", "extra"), pl.String())
)


def messages_of(planned: Planned, requests: dict[str, Request]) -> dict[str, Messages]:
    """By request. One whose prompt damage has lost is left out."""
    prompts = planned.look_up({request.prompt for request in requests.values()})
    return {
        name: prompts[request.prompt].messages if request.prompt else _own_messages(request.body)
        for name, request in requests.items()
        if request.prompt in prompts or "messages" in request.body
    }


def _own_messages(body: dict[str, Any]) -> Messages:
    """With a system prompt that was given in a field of its own."""
    system = body.get("instructions") or body.get("system")
    return [*([{"role": "system", "content": system}] if system else []), *body["messages"]]


def call_columns(rows: pl.DataFrame, messages: dict[str, Messages], results: dict[int, Result]) -> pl.DataFrame:
    """`messages`, the details of the result and `error`, from each row's `request`, `position` and `error`."""
    encoded = {name: _json(sent) for name, sent in messages.items()}
    unanswered = (None,) * len(_DETAILS)
    details = [unanswered if at is None else _details(results[at]) for at in rows["position"]]
    return pl.DataFrame(
        [
            pl.Series("messages", [encoded.get(name) for name in rows["request"]], pl.String),
            *pl.DataFrame(details, _DETAILS, orient="row", strict=False),
            rows["error"],
        ]
    ).with_columns(pl.col("reasoning").fill_null(rows["error_reasoning"]))


def study_details(planned: Planned, rows: pl.DataFrame) -> pl.DataFrame:
    """What an export adds to the answers, for some of `Study.rows`."""
    messages = messages_of(planned, planned.look_up({*rows["request"], *rows["judge_request"]}))
    results = results_at(planned.run, [*rows["position"], *rows["judge_position"]])
    judge_messages = [
        _filled(messages[request], text, results[at]) if at is not None and request in messages else None
        for request, at, text in rows.select("judge_request", "judge_position", "text").iter_rows()
    ]
    stamps = pl.Series(STAMP, [None if at is None else stamp_of(results[at]) for at in rows["position"]], pl.String)
    return call_columns(rows, messages, results).with_columns(
        stamps, judge_messages=pl.Series(judge_messages, dtype=pl.String), verdict=rows["verdict"]
    )


def with_transcripts(planned: Planned, study_rows: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Rows of the study's answers, with `messages`, `judge_messages`, `reasoning` and `verdict`."""
    sources = study_rows.filter(pl.col("id").is_in(answers["id"].implode())).unique(REPLY)
    rows = answers.select(REPLY).join(sources, on=REPLY, how="left", maintain_order="left")
    return answers.hstack(study_details(planned, rows).select("messages", "judge_messages", "reasoning", "verdict"))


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
