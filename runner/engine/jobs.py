"""A request as the engine sends it, and one call of it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import orjson

from providers.bounds import input_bound, output_bound, text_bound
from providers.catalogue import Host
from providers.prices import Price
from providers.types import Body, Usage, Wire, asks_for_flex
from runner.log.identity import job_id, seed_of
from runner.log.records import REPLY_SLOT, Result

_SLOT = REPLY_SLOT.encode()
_EMPTY_BOUND = input_bound(b"")  # what a host adds once a call


@dataclass(eq=False)
class Target:
    """A model at a provider, with its settings."""

    name: str
    host: Host
    model: str
    wire: Wire = field(repr=False)
    key: str | None = field(repr=False)
    price: Price | None
    rpm: float | None = None
    tpm: float | None = None
    batch: bool = False
    most_in_flight: int | None = None  # where the server takes fewer than `--concurrency`

    def worst(self, input_tokens: int, output_tokens: int | None) -> int:
        return self.price.worst(input_tokens, output_tokens or 0, self.batch) if self.price else 0


def cost_of(price: Price | None, usage: Usage | None, batch: bool) -> int | None:
    return price.cost(usage, batch) if price and usage else None


@dataclass(slots=True, eq=False)
class EncodedRequest:
    """What is sent for all repetitions of a job, encoded once."""

    id: str
    target: Target
    head: bytes  # the body up to the value of `messages`
    messages: bytes
    tail: bytes  # closes the body; has a place for the seed if one is sent
    input_bound: int
    output_bound: int | None
    worst: int  # for a follow-up, with room for the reply that it will hold
    follow_ups: "Callable[[str], tuple[EncodedRequest, ...]] | None" = None  # from `chain`; made when they are wanted
    chain: str = ""  # the id of the first request in its chain
    hold: int = 0  # money kept back for the follow-ups, so that a stopped run is still judged
    sure_follow_ups: int = 0  # how many are counted on before the reply has come
    wants_follow_up: Callable[[Result], bool] = lambda result: False
    note: Callable[[str, str], str] | None = None  # gives `Result.reading`, from a reply's text and finish
    excerpt: Callable[[str], str] = str  # for a follow-up: the part of the chain's first reply that fills REPLY_SLOT
    topic: Callable[[str], str] | None = None  # for a follow-up that few replies need: see `FollowUp.topic`
    usual_output: int | None = None  # tokens, for an estimate, where a reply is neither a number nor prose
    needs_first_token: bool = False  # whether a reply is of no use without its first token's log-probabilities
    flex_seconds: float | None = None  # for a call to the flex tier: how long to wait for a reply, or for room

    @property
    def prompt_size(self) -> int:
        """In bytes, to guess its tokens by. An image's bytes say nothing of those, so its bound stands for them."""
        return min(len(self.messages), self.input_bound)

    def next_requests(self) -> "tuple[EncodedRequest, ...]":
        return self.follow_ups(self.chain) if self.follow_ups else ()

    def holds_for(self, follow_up: "EncodedRequest") -> bool:
        """A batch keeps no money for those that few replies need: that would cut it into waves of up to a day each."""
        return not (follow_up.topic and self.target.batch)


@dataclass(frozen=True, slots=True)
class Template:
    """All of a body but its messages, encoded and measured once for the requests that share it."""

    target: Target
    head: bytes
    tail: bytes
    head_bound: int
    output_bound: int | None
    flex_seconds: float | None

    def request(self, request_id: str, messages: bytes, messages_bound: int, reply_room: int = 0) -> EncodedRequest:
        bound = self.head_bound + messages_bound
        worst = self.target.worst(bound + reply_room, self.output_bound)
        return EncodedRequest(
            request_id,
            self.target,
            self.head,
            messages,
            self.tail,
            bound,
            self.output_bound,
            worst,
            flex_seconds=self.flex_seconds,
        )


def encode(target: Target, body: Body, *, seeded: bool) -> tuple[Template, bytes]:
    """A logical body as its host wants it: the template, and the messages."""
    sent = dict(target.wire.translate(body))
    messages = orjson.dumps(sent.pop("messages"))
    settings = orjson.dumps(sent)
    seed_field = target.wire.seed_field if seeded else None
    tail = b",%b:%%d}" % orjson.dumps(seed_field) if seed_field else b"}"
    head_bound = input_bound(settings) - _EMPTY_BOUND
    flex_seconds = target.host.flex_seconds if asks_for_flex(sent) else None
    head = b'%b,"%b":' % (settings[:-1], target.wire.messages_field.encode())
    return Template(target, head, tail, head_bound, output_bound(body), flex_seconds), messages


class Job:
    """One call, ready to send."""

    __slots__ = (
        "claim", "empties", "faults", "input_bound", "judged", "payload", "refusals", "repetition", "reply_at",
        "request", "seed", "worst",
    )  # fmt: skip

    def __init__(self, request: EncodedRequest, repetition: int, messages: bytes | None = None) -> None:
        self.request = request
        self.repetition = repetition
        self.seed = None if request.tail == b"}" else seed_of(request.id, repetition)
        tail = request.tail if self.seed is None else request.tail % self.seed
        self.payload = request.head + (messages or request.messages) + tail
        self.input_bound = request.input_bound
        self.worst = request.worst
        self.claim = request.worst + request.hold  # what the budget sets aside while the job waits
        self.reply_at: int | None = None  # for a follow-up, where the reply that it is about lies in the log
        self.judged: str | None = None
        self.faults = 0
        self.empties = 0
        self.refusals = 0

    @classmethod
    def following(cls, request: EncodedRequest, repetition: int, reply: str, reply_at: int) -> "Job":
        excerpt = request.excerpt(reply)
        encoded = orjson.dumps(excerpt)
        job = cls(request, repetition, request.messages.replace(_SLOT, encoded[1:-1], 1))
        job.input_bound += text_bound(encoded) - _EMPTY_BOUND
        job.worst = request.target.worst(job.input_bound, request.output_bound)
        job.claim = request.worst
        job.reply_at = reply_at
        job.judged = None if excerpt == reply else excerpt
        return job

    @property
    def id(self) -> str:
        return job_id(self.request.id, self.repetition)
