"""Turning a reply into its record, the same way live and in a batch."""

import time

from providers.types import Reply
from runner.log.records import Result


def result_record(
    request: str,
    repetition: int,
    reply: Reply,
    cost: int | None,
    seed: int | None,
    judged: str | None,
    seconds: float | None = None,
    batch: str | None = None,
) -> Result:
    usage = reply.usage
    return Result(
        request,
        repetition,
        reply.text,
        reply.finish,
        round(time.time(), 3),
        cost,
        usage.input if usage else None,
        usage.output if usage else None,
        usage.cached if usage else 0,
        usage.reasoning if usage else 0,
        seconds,
        seed,
        reply.model,
        reply.fingerprint,
        "" if reply.finish_reason == reply.finish else reply.finish_reason,
        reply.reasoning,
        batch,
        judged,
    )


def excess_billed(reply: Reply, cost: int | None, worst: int, output_bound: int | None) -> str | None:
    """How the host went beyond what the call allowed, if it did."""
    if reply.usage is None or output_bound is None:
        return None
    if reply.usage.output > output_bound:
        return (
            f"the host ignored the token limit: it billed {reply.usage.output} output tokens against max_tokens "
            f"{output_bound} (`quirks` can name the field that it reads)"
        )
    if cost is not None and cost > worst:
        return f"a call with {reply.usage.input} input tokens cost more than its worst case (check `price`)"
    return None
