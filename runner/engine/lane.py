"""One target's jobs, in the order that they go."""

import heapq
from collections import deque
from collections.abc import Iterator
from itertools import count

from runner.engine.jobs import EncodedRequest, Job, Target
from runner.engine.ledger import Ledger
from runner.engine.work import Queue, Work
from runner.log.history import ReplyReader
from runner.log.records import Result

_REPLIES_KEPT = 256


class Lane:
    """Holds what the budget has admitted. `owed` is the money that those jobs may need."""

    judging = False

    def __init__(self, target: Target) -> None:
        self.target = target
        self.owed = 0
        self.size = 0
        self._head: Job | None = None
        self._retries: list[tuple[float, int, Job]] = []
        self._arrivals = count()

    def peek(self, now: float, *, fresh_first: bool = False) -> Job | None:
        """The job that goes next, if any may go now."""
        if self._head is None and self.size:
            due = bool(self._retries) and self._retries[0][0] <= now
            if fresh_first or not due:
                self._head = self._next_fresh()
            if self._head is None and due:
                self._head = heapq.heappop(self._retries)[2]
        return self._head

    def pop(self) -> None:
        """The job from `peek` has gone."""
        assert self._head is not None
        self._owe(-1, -self._head.claim)
        self._head = None

    def retry(self, job: Job, due: float) -> None:
        heapq.heappush(self._retries, (due, next(self._arrivals), job))
        self._owe(1, job.claim)

    def _owe(self, jobs: int, money: int) -> None:
        self.size += jobs
        self.owed += money

    def _next_fresh(self) -> Job | None:
        raise NotImplementedError


class QuestionLane(Lane):
    def __init__(self, queue: Queue) -> None:
        super().__init__(queue.target)
        self.queue = queue
        self._admitted: deque[tuple[int, int]] = deque()  # repetitions, with their claims
        self._repetition = self._jobs_left = self._claim_left = 0
        self._requests: Iterator[EncodedRequest] = iter(())

    def admit(self, repetition: int, claim: int) -> None:
        if size := self.queue.size_of(repetition):
            self._admitted.append((repetition, claim))
            self._owe(size, claim)

    def _next_fresh(self) -> Job | None:
        if not self._jobs_left:
            if not self._admitted:
                return None
            self._repetition, self._claim_left = self._admitted.popleft()
            self._jobs_left = self.queue.size_of(self._repetition)
            self._requests = self.queue.requests_in(self._repetition)
        job = Job(next(self._requests), self._repetition)
        self._jobs_left -= 1
        self._claim_left -= job.claim
        if not self._jobs_left:  # a repetition's claim need not be exact
            self._owe(0, -self._claim_left)
        return job


class JudgeLane(Lane):
    """Follow-ups need no admission: their money was held when the reply was asked for."""

    judging = True

    def __init__(self, target: Target, ledger: Ledger, replies: ReplyReader) -> None:
        super().__init__(target)
        self._ledger = ledger
        self._replies = replies
        self._waiting: deque[tuple[EncodedRequest, int, int, str | None]] = deque()

    def add(self, follow_up: EncodedRequest, repetition: int, reply_at: int, reply: str | None = None) -> None:
        """In a long line, a reply is read back from the log when its turn comes."""
        self._waiting.append((follow_up, repetition, reply_at, reply if self.size < _REPLIES_KEPT else None))
        self._owe(1, follow_up.worst)

    def _owe(self, jobs: int, money: int) -> None:
        super()._owe(jobs, money)
        self._ledger.held += money

    def _next_fresh(self) -> Job | None:
        if not self._waiting:
            return None
        follow_up, repetition, reply_at, reply = self._waiting.popleft()
        return Job.following(follow_up, repetition, reply or self._replies.text_at(reply_at), reply_at)


class FollowUps:
    """Hands each reply's follow-ups to their judges' lanes."""

    def __init__(self, work: Work, ledger: Ledger, replies: ReplyReader) -> None:
        self.lanes = {judge: JudgeLane(judge, ledger, replies) for judge in work.judges}
        self._topics = work.topics
        for request, repetition, reply_at in work.follow_ups:
            self.lanes[request.target].add(request, repetition, reply_at)
        work.follow_ups.clear()

    def add(self, job: Job, result: Result, position: int) -> int:
        """Gives how many jobs that makes beyond those counted on."""
        added, is_verdict = 0, job.reply_at is not None
        if job.request.wants_follow_up(result):
            for request in job.request.next_requests():
                if request.topic:
                    if (topic := request.topic(result.text)) in self._topics:
                        continue
                    self._topics.add(topic)
                reply = None if is_verdict else result.text
                self.lanes[request.target].add(request, job.repetition, job.reply_at or position, reply)
                added += 1
        return added - job.request.sure_follow_ups  # a second try is never counted on

    def batched(self) -> list[JudgeLane]:
        return [lane for lane in self.lanes.values() if lane.target.batch]
