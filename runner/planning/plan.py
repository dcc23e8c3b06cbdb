"""What a study, a job file and a judge check have in common."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Protocol

from runner.engine.jobs import EncodedRequest, Target
from runner.engine.work import ListedQueue, Work
from runner.errors import InputError
from runner.files.limits import MAX_JOBS
from runner.files.messages import quoted, suggestion
from runner.log.history import History
from runner.log.identity import in_shard, split_job_id
from runner.log.locks import Shard
from runner.log.records import Manifest
from runner.planning.roster import Roster
from runner.spec.model import MOST_REPETITIONS

if TYPE_CHECKING:
    from runner.grid.product import ProductGrid
    from runner.judge.chain import StudyLinks


class Plan(Protocol):
    is_study: bool
    has_tables: bool
    judge_id: str | None
    roster: Roster
    targets: list[Target]  # those that this invocation may call
    repetitions: int
    short_replies: bool  # whether a request with no follow-up asks for just a number

    @property
    def links(self) -> "StudyLinks[ProductGrid] | None": ...

    def widen_links(self, repetitions: int) -> bool:
        """Have `links` cover at least so many repetitions. Gives whether they changed."""

    def manifests(self) -> list[Manifest]:
        """Those that the log lacks."""

    def records(self) -> Iterator[bytes]:
        """The lines of the prompts and requests that the log lacks."""

    def work(self, history: History, scope: "Scope") -> Work: ...

    def requests(self, ids: Collection[str]) -> Iterator[EncodedRequest]:
        """Those of these requests that are in the plan."""


@dataclass
class Scope:
    """Which of a plan's jobs this invocation may send now."""

    shard: Shard
    skip: dict[str, set[int]] = field(default_factory=dict)  # by request: repetitions given up on
    batched: dict[str, set[int]] = field(default_factory=dict)
    sending: bool = False  # otherwise it is for an estimate of all that is left
    probing: bool = False  # just a study's first call of each kind
    home_of: Callable[[str], str | None] | None = None  # for a request that goes whole to the shard of another

    @property
    def reached(self) -> int:
        """The repetitions, from the first, in which it tells one job from another."""
        if self.shard[1] > 1:
            return MOST_REPETITIONS
        return max(map(max, chain(self.skip.values(), self.batched.values())), default=0 if self.probing else -1) + 1

    def owns(self, request: str, repetition: int) -> bool:
        home = self.home_of and self.home_of(request)
        return in_shard(home, 0, self.shard) if home else in_shard(request, repetition, self.shard)

    def withholds(self, request: str, repetition: int) -> bool:
        return repetition in self.skip.get(request, ()) or repetition in self.batched.get(request, ())

    def count_own(self, request: str, done: int) -> int:
        """How many of the repetitions that have a bit in `done` are this shard's."""
        if self.shard[1] == 1:
            return done.bit_count()
        return sum(bit == "1" and self.owns(request, at) for at, bit in enumerate(f"{done:b}"[::-1]))

    def enqueue(
        self,
        work: Work,
        queue: ListedQueue,
        key: int,
        request: str,
        repetitions: Sequence[int],
        done: int,
        claim: int,
        hold: int = 0,
        verdicts: int = 0,
    ) -> None:
        """Count a request's jobs, and queue those still to send. Each holds `hold`, and is sure to need `verdicts`."""
        left = not_done(repetitions, done)
        if done and repetitions:
            work.claims_done += claim * (len(repetitions) - len(left))
            work.begun = max(work.begun, min(done.bit_length() - 1, repetitions[-1]))
        if batched := self.batched.get(request):
            work.begun = max(work.begun, *batched)
            work.held += hold * len(batched.intersection(left))
        if self.shard[1] > 1:
            own = {repetition for repetition in repetitions if self.owns(request, repetition)}
            for repetition in set(left) - own - (batched or set()):
                work.elsewhere[repetition] += claim
            repetitions, left = list(own), [repetition for repetition in left if repetition in own]
        work.done[queue.target.name] += len(repetitions) - len(left)
        work.left += len(left) * (1 + verdicts)
        if batched or request in self.skip:
            left = [repetition for repetition in left if not self.withholds(request, repetition)]
        queue.add(key, claim, left)


def by_request(jobs: Iterable[str]) -> dict[str, set[int]]:
    grouped = defaultdict(set)
    for job in jobs:
        request, repetition = split_job_id(job)
        grouped[request].add(repetition)
    return dict(grouped)


def not_done(repetitions: Sequence[int], done: int) -> Sequence[int]:
    """`done` has a bit for each repetition with a result."""
    if not done:
        return repetitions
    bits = f"{done:b}"[::-1]
    return [repetition for repetition in repetitions if bits[repetition : repetition + 1] != "1"]


def check_job_count(count: int) -> None:
    if count > MAX_JOBS:
        raise InputError(f"That is {count:,} jobs, and the limit for one run is {MAX_JOBS:,}.")


def check_selection(chosen: Sequence[str] | None, names: Collection[str]) -> None:
    for name in chosen or ():
        if name not in names:
            raise InputError(f"--models: there is no model {quoted(name)}. {suggestion(name, names)}")
