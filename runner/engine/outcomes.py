"""Turning a reply or a fault into its record, the same way live and in a batch."""

import time
from collections.abc import Callable

from providers.types import Fault, Reply
from runner.log.records import Failure, Result

_END_TOKENS = 2  # a host that keeps to the limit may still bill the marks that end a reply


def _now() -> float:
    return time.time_ns() // 1_000_000 / 1000  # several times as quick as `round`


def result_record(
    request: str,
    repetition: int,
    reply: Reply,
    *,
    cost: int | None,
    worst: int,
    output_bound: int | None,
    seed: int | None,
    judged: str | None,
    seconds: float | None = None,
    batch: str | None = None,
    note: Callable[[str, str], str] | None = None,
) -> Result:
    usage, finish = reply.usage, "length" if reply.finish == "unknown" else reply.finish
    return Result(
        request=request,
        repetition=repetition,
        text=reply.text,
        finish=finish,
        at=_now(),
        cost=cost,
        input_tokens=usage.input if usage else None,
        output_tokens=usage.output if usage else None,
        cached_tokens=usage.cached if usage else 0,
        reasoning_tokens=usage.reasoning if usage else 0,
        seconds=seconds,
        seed=seed,
        served_model=reply.model,
        fingerprint=reply.fingerprint,
        finish_reason="" if reply.finish_reason == finish else reply.finish_reason,
        reasoning=reply.reasoning,
        batch=batch,
        judged=judged,
        written_off=worst if cost is None else 0,
        over_limit=bool(usage and output_bound and usage.output > output_bound + _END_TOKENS),
        logprobs=reply.logprobs,
        extra=reply.extra,
        reading=note(reply.text, finish) if note else "",
    )


def failure_record(
    request: str, repetition: int, fault: Fault, *, final: bool, cost: int | None, worst: int, batch: str | None = None
) -> Failure:
    return Failure(
        request=request,
        repetition=repetition,
        message=fault.message,
        final=final,
        at=_now(),
        status=fault.status,
        cost=cost,
        batch=batch,
        written_off=worst if cost is None and fault.maybe_billed else 0,
        reasoning=fault.reasoning,
    )


def excess_billed(result: Result, worst: int, output_bound: int | None) -> str | None:
    """How the host went beyond what the call allowed, if it did."""
    if result.over_limit:
        return (
            f"the host ignored the token limit: it billed {result.output_tokens} output tokens against max_tokens "
            f"{output_bound} (`quirks` can name the field that it reads)"
        )
    if output_bound is not None and result.cost is not None and result.cost > worst:
        return f"a call with {result.input_tokens} input tokens cost more than its worst case (check `price`)"
    return None
