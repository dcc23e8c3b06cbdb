"""What is left to do: each target's queue of jobs, and the follow-ups that wait."""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

from runner.engine.jobs import EncodedRequest, Target
from runner.log.records import Manifest

_LOTS_AT_ONCE = 100_000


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


class JoinedQueue(Queue):
    """Two of one target, which have no repetition in common."""

    def __init__(self, first: Queue, second: Queue) -> None:
        self.target = first.target
        self._parts = first, second

    @property
    def repetitions(self) -> Collection[int]:
        return [repetition for part in self._parts for repetition in part.repetitions]

    def size_of(self, repetition: int) -> int:
        return self._with(repetition).size_of(repetition)

    def claim_of(self, repetition: int) -> int:
        return self._with(repetition).claim_of(repetition)

    def requests_in(self, repetition: int) -> Iterator[EncodedRequest]:
        return self._with(repetition).requests_in(repetition)

    def lots(self) -> Iterator[tuple[Lot, Sequence[int]]]:
        return chain.from_iterable(part.lots() for part in self._parts)

    def _with(self, repetition: int) -> Queue:
        first, second = self._parts
        return first if repetition in first.repetitions else second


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
