"""What is left of the repetitions that have begun, worked out request by request. So is all of a shard's work."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

from runner.engine.jobs import EncodedRequest
from runner.engine.work import ListedQueue, Work
from runner.grid.index import Place, repetitions_in
from runner.grid.product import ProductGrid
from runner.judge.chain import StudyLinks
from runner.log.history import History
from runner.planning.plan import Scope
from runner.planning.request_book import RequestBook


class Rest:
    """`limits` has, by a request's number, how many repetitions may be sent now, unless that is all."""

    def __init__(
        self,
        book: RequestBook,
        links: StudyLinks[ProductGrid],
        history: History,
        scope: Scope,
        limits: Sequence[int] | None,
    ) -> None:
        self._book, self._index, self._grid = book, links.index, links.grid
        self._history, self._scope, self._limits = history, scope, limits

    def add_to(self, work: Work, models: Sequence[int]) -> None:
        sending = list(map(self._numbers_of, models))
        for model, numbers in zip(models, sending, strict=True):
            self._add_questions(work, model, numbers)
            self._count_verdicts(work, numbers)
        self._add_follow_ups(work, sending)

    def _numbers_of(self, model: int) -> range:
        """Of its requests. A model that is the twin of an earlier one has none."""
        cells = self._grid.cells_of(model)
        return range(bisect_left(self._index.cells, cells.start), bisect_left(self._index.cells, cells.stop))

    def _add_questions(self, work: Work, model: int, numbers: range) -> None:
        book, grid, index, scope, limits = self._book, self._grid, self._index, self._scope, self._limits

        def load(cell: int) -> EncodedRequest:
            return book.request(*grid.parts(cell))

        queue, listed = ListedQueue(book.models[model].target, load), lru_cache(4096)(repetitions_in)
        work.queues.append(queue)
        n_done = all_done = 0
        for number, done in zip(
            numbers, self._history.answered[numbers.start : numbers.stop] or repeat(0), strict=False
        ):
            wanted = index.repetitions[number]
            if limits:
                wanted &= (1 << limits[number]) - 1
            # A request with nothing left need not be built, unless other shards are paced by its claim.
            if done & wanted == wanted and (scope.shard[1] == 1 or not wanted) and not self._is_batched(number):
                n_done += wanted.bit_count()
                all_done |= wanted
                continue
            request = load(cell := index.cells[number])
            claim, verdicts = request.worst + request.hold, request.sure_follow_ups
            scope.enqueue(work, queue, cell, request.id, listed(wanted), done, claim, request.hold, verdicts)
        work.done[queue.target.name] += n_done
        work.begun = max(work.begun, all_done.bit_length() - 1)

    def _is_batched(self, number: int) -> bool:
        return bool(self._scope.batched) and self._index.ids[number] in self._scope.batched

    def _count_verdicts(self, work: Work, numbers: range) -> None:
        scope, ids = self._scope, self._index.ids
        for (judge, _), judged in self._history.judged.items():
            work.done[self._book.judges[judge].target.name] += (
                sum(map(int.bit_count, judged[numbers.start : numbers.stop]))
                if scope.shard[1] == 1
                else sum(scope.count_own(ids[number], judged[number]) for number in numbers if judged[number])
            )

    def _add_follow_ups(self, work: Work, sending: list[range]) -> None:
        history, index, scope = self._history, self._index, self._scope
        # Equal replies share one call: that of a job which is out already, in any shard, or else of our first.
        out = {job: due.topic for job, (due, _) in history.waiting.items() if due.topic and scope.withholds(*job)}
        work.topics = history.settled.union(out.values())
        for job, (due, reply_at) in history.waiting.items():
            parent, repetition = index.ids[due.parent], job[1]
            if not (any(due.parent in numbers for numbers in sending) and scope.owns(parent, repetition)):
                continue
            if scope.probing and self._limits and repetition >= self._limits[due.parent]:
                continue
            if due.topic and job not in out:
                if due.topic in work.topics:
                    continue
                work.topics.add(due.topic)
            work.left += 1
            if not scope.withholds(*job):
                request = self._book.at(self._grid, Place(index.cells[due.parent], due.judge, due.attempt, parent))
                work.follow_ups.append((request, repetition, reply_at))
        work.follow_ups.sort(key=lambda waiting: waiting[1:])
