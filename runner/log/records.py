"""The log's records (`docs/reference/log-format.md`). A field can be added, with a default, but never changed.

Money is in whole nanodollars, so that sums are exact. Times are seconds since the epoch.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct

from providers.types import Token

NANO = 1_000_000_000
REPLY_SLOT = "{{reply}}"  # in a follow-up's prompt, where the reply that it follows goes

Whole = Annotated[int, Meta(ge=0)]  # format 1 has no checksums, but a negative cost is damage all the same


class LogHeader(Struct, tag="header", frozen=True):
    """The first line of every file."""

    format: int
    version: str
    started: float
    shard: tuple[int, int] = (0, 1)
    cap: int | None = None


# NNNNNN.plan.jsonl


class Prompt(Struct, tag="prompt", frozen=True):
    id: str
    messages: list[dict[str, Any]]


class Request(Struct, tag="request", frozen=True, omit_defaults=True, gc=False):
    """What a job asks, in all its repetitions. The job's id is `<request id>-<repetition>`."""

    id: str
    provider: str
    body: dict[str, Any]  # the logical body; has `messages` unless `prompt` names them
    prompt: str | None = None
    name: str | None = None  # a job file's own id for the line
    parent: str | None = None  # for a judge's request, the request whose reply fills REPLY_SLOT


class Manifest(Struct, tag="manifest", frozen=True):
    """A resolved study, job file or judge check; `runner.log.manifest` has the contents."""

    kind: Literal["study", "jobs", "check", "stage"]
    content: Raw


# NNNNNN.calls.jsonl


class Result(Struct, tag="result", frozen=True, omit_defaults=True, gc=False):
    request: str
    repetition: Whole
    text: str
    finish: Literal["stop", "length", "refusal"]
    at: float
    cost: Whole | None = None  # None: the host gave no usage, or the model had no price
    input_tokens: Whole | None = None
    output_tokens: Whole | None = None
    cached_tokens: Whole = 0
    reasoning_tokens: Whole = 0
    seconds: float | None = None
    seed: int | None = None
    served_model: str = ""
    fingerprint: str = ""
    finish_reason: str = ""  # the host's own word, where it differs from `finish`
    reasoning: str = ""
    batch: str | None = None  # the token of the batch that it came in
    judged: str | None = None  # what filled REPLY_SLOT, where that is not the parent's whole text
    written_off: Whole = 0  # where `cost` is unknown, the worst case that stays charged
    over_limit: bool = False  # more output was billed than the token limit allows
    logprobs: tuple[Token, ...] = ()
    extra: str = ""  # a JSON object of what came beside the text and the thinking
    reading: str = ""  # what the rules made of the text, if they read it as it came (`runner.replies.notes`)


class Failure(Struct, tag="failure", frozen=True, omit_defaults=True, gc=False):
    """An attempt that was given up on (`final`), or that was billed. A result for the job outranks it."""

    request: str
    repetition: Whole
    message: str
    final: bool
    at: float
    status: int = 0
    cost: Whole | None = None
    batch: str | None = None
    written_off: Whole = 0  # where it may have been billed and `cost` is unknown, its worst case
    reasoning: str = ""  # thinking that came without a reply


# NNNNNN.money.jsonl


class Lease(Struct, tag="lease", frozen=True):
    """The most that this segment's live calls can have cost, until its next lease."""

    total: Whole
    settled: int = 0  # the part that is spent or written off; the rest may come back


class BatchIntent(Struct, tag="batch_intent", frozen=True):
    """Written before a batch is created. `reserved` stays charged until the batch is closed."""

    token: str
    provider: str
    model: str
    reserved: Whole
    input_bound: int  # tokens
    at: float
    file_id: str | None
    jobs: list[str]
    worst: list[int]  # each job's share of `reserved`
    price: Raw  # as it stood when the batch was sent
    shard: tuple[int, int]
    seeded: bool = False  # whether each job was sent with the seed that follows from its id
    judged: dict[str, str] = {}  # `Result.judged`, by job
    output_bound: int | None = None  # the highest token limit of any job
    name: str = ""  # the model's name in the spec


class BatchCreated(Struct, tag="batch_created", frozen=True):
    token: str
    batch_id: str
    reserved: Whole = 0  # repeated, should the intent be damaged


class BatchClosed(Struct, tag="batch_closed", frozen=True):
    """Everything that the batch gave is in the log, and `charged` replaces its reservation."""

    token: str
    charged: Whole
    status: str
    queue_limit: int | None = None  # after a refusal for a full queue: the most input tokens to queue from now on


PlanRecord = LogHeader | Prompt | Request | Manifest
CallRecord = LogHeader | Result | Failure
MoneyRecord = LogHeader | Lease | BatchIntent | BatchCreated | BatchClosed
