"""What the engine is given to do."""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import orjson

from providers.bounds import input_bound, output_bound, text_bound
from providers.catalogue import Host
from providers.prices import Price
from providers.types import Body, Usage, Wire, asks_for_flex
from runner.log.identity import job_id, seed_of
from runner.log.records import REPLY_SLOT, Manifest, Result

_SLOT = REPLY_SLOT.encode()
_EMPTY_BOUND = input_bound(b"")  # what a host adds once a call
_LOTS_AT_ONCE = 100_000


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


class Lot(NamedTuple):
    """Requests that are alike but for their length, summed up."""

    sample: EncodedRequest
    number: int
    prompt_size: int
    worst: int
    follow_ups: "tuple[Lot, ...]" = ()

    @classmethod
    def of(cls, request: EncodedRequest) -> "Lot":
        follow_ups = tuple(cls(each, 1, each.prompt_size, each.worst) for each in request.next_requests())
        return cls(request, 1, request.prompt_size, request.worst, follow_ups)

    @property
    def hold(self) -> int:
        return sum(lot.worst for lot in self.follow_ups if self.sample.holds_for(lot.sample))


class Queue(ABC):
    """A target's jobs still to do. A job is only built when it is about to go."""

    target: Target

    @property
    @abstractmethod
    def repetitions(self) -> Collection[int]:
        """Those that have any."""

    @abstractmethod
    def size_of(self, repetition: int) -> int: ...

    @abstractmethod
    def claim_of(self, repetition: int) -> int:
        """The sum of its jobs' worst cases and holds. It may be out by a few tokens a job."""

    @abstractmethod
    def requests_in(self, repetition: int) -> Iterator[EncodedRequest]: ...

    @abstractmethod
    def lots(self) -> Iterator[tuple[Lot, Sequence[int]]]:
        """All of it, with the repetitions of each lot."""


class ListedQueue(Queue):
    """It keeps an index for each job."""

    def __init__(self, target: Target, load: Callable[[int], EncodedRequest]) -> None:
        self.target = target
        self._load = load
        self._keys = array("q")
        self._claims = array("q")
        self._pending: defaultdict[int, array[int]] = defaultdict(partial(array, "I"))

    def add(self, key: int, claim: int, repetitions: Sequence[int]) -> None:
        """Add the request that `load` gives for this key."""
        if repetitions:
            index = len(self._keys)
            self._keys.append(key)
            self._claims.append(claim)
            for repetition in repetitions:
                self._pending[repetition].append(index)

    @property
    def repetitions(self) -> Collection[int]:
        return self._pending.keys()

    def size_of(self, repetition: int) -> int:
        return len(self._pending.get(repetition, ()))

    def claim_of(self, repetition: int) -> int:
        return sum(map(self._claims.__getitem__, self._pending.get(repetition, ())))

    def requests_in(self, repetition: int) -> Iterator[EncodedRequest]:
        return map(self._load, map(self._keys.__getitem__, self._pending.get(repetition, ())))

    def lots(self) -> Iterator[tuple[Lot, Sequence[int]]]:
        for first in range(0, len(self._keys), _LOTS_AT_ONCE):
            by_index = defaultdict(list)
            for repetition, indices in self._pending.items():
                for index in indices[bisect_left(indices, first) : bisect_left(indices, first + _LOTS_AT_ONCE)]:
                    by_index[index].append(repetition)
            for index, repetitions in by_index.items():
                yield Lot.of(self._load(self._keys[index])), repetitions


@dataclass
class Work:
    """What the log says is left, apart from the jobs in open batches."""

    queues: list[Queue]
    follow_ups: list[tuple[EncodedRequest, int, int]] = field(default_factory=list)  # repetition, reply's position
    judges: list[Target] = field(default_factory=list)  # the targets of the follow-ups
    topics: set[str] = field(default_factory=set)  # those whose call is made, out, or among `follow_ups`
    done: Counter[str] = field(default_factory=Counter)  # by target name
    cut: int = 0  # of a job file's replies, as `History` has them
    blank: int = 0
    left: int = 0  # wherever they are; counts the follow-ups that are sure to come
    held: int = 0  # for the follow-ups of jobs in open batches
    begun: int = -1  # the highest repetition with a job that is done or in a batch
    elsewhere: Counter[int] = field(default_factory=Counter)  # by repetition: the claims of other shards' jobs
    claims_done: int = 0  # the claims of all shards' jobs that are done,
    known: int = 0  # and what they cost
    unsettled: int = 0  # parts of the plan that may grow with this work's replies
    manifests: list[Manifest] = field(default_factory=list)  # how it has grown; logged before anything is sent

    @property
    def uses_batches(self) -> bool:
        return any(queue.target.batch for queue in self.queues) or any(judge.batch for judge in self.judges)

    @property
    def targets(self) -> list[Target]:
        """Those that may be called."""
        busy = [queue.target for queue in self.queues if queue.repetitions]
        return [*busy, *self.judges] if busy or self.follow_ups else busy
