"""What is left of a study, worked out request by request: on a resume, in a shard, or with `until`."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

from runner.engine.jobs import ListedQueue, Work
from runner.grid.index import Place, RequestIndex, repetitions_in
from runner.log.history import History
from runner.planning.plan import Scope
from runner.planning.request_book import RequestBook


def add_questions(
    work: Work,
    book: RequestBook,
    index: RequestIndex,
    models: Sequence[int],
    history: History,
    scope: Scope,
    limits: Sequence[int] | None,
) -> None:
    listed = lru_cache(4096)(repetitions_in)
    alone = scope.shard[1] == 1
    for model in models:
        queue, numbers = ListedQueue(book.models[model].target, book.of_cell), _numbers_of(model, book, index)
        work.queues.append(queue)
        answered, n_done, highest = history.answered[numbers.start : numbers.stop], 0, 0
        for number, done in zip(numbers, answered or repeat(0), strict=False):
            wanted = index.repetitions[number]
            if limits:
                wanted &= (1 << limits[number]) - 1
            # Only other shards need the claims of what is done.
            if (alone and done & wanted == wanted and not scope.batched) or not (wanted or scope.batched):
                n_done += wanted.bit_count()
                highest |= wanted
                continue
            cell = index.cells[number]
            request = book.of_cell(cell)
            claim, verdicts = request.worst + request.hold, request.sure_follow_ups
            scope.enqueue(work, queue, cell, request.id, listed(wanted), done, claim, request.hold, verdicts)
        work.done[queue.target.name] += n_done
        work.begun = max(work.begun, highest.bit_length() - 1)


def add_follow_ups(
    work: Work,
    book: RequestBook,
    index: RequestIndex,
    models: Sequence[int],
    history: History,
    scope: Scope,
    limits: Sequence[int] | None,
) -> None:
    sending = [_numbers_of(model, book, index) for model in models]
    for (judge, _), judged in history.judged.items():
        for numbers in sending:
            work.done[book.judges[judge].target.name] += (
                sum(map(int.bit_count, judged[numbers.start : numbers.stop]))
                if scope.shard[1] == 1
                else sum(scope.count_own(index.ids[number], judged[number]) for number in numbers if judged[number])
            )
    # Equal replies share one call: that of a job which is out already, in any shard, or else of our first.
    out = {job: due.topic for job, (due, _) in history.waiting.items() if due.topic and scope.withholds(*job)}
    work.topics = history.settled.union(out.values())
    for job, (due, reply_at) in history.waiting.items():
        parent, repetition = index.ids[due.parent], job[1]
        if not (any(due.parent in numbers for numbers in sending) and scope.owns(parent, repetition)):
            continue
        if scope.probing and limits and repetition >= limits[due.parent]:
            continue
        if due.topic and job not in out:
            if due.topic in work.topics:
                continue
            work.topics.add(due.topic)
        work.left += 1
        if not scope.withholds(*job):
            request = book.at(Place(index.cells[due.parent], due.judge, due.attempt, parent))
            work.follow_ups.append((request, repetition, reply_at))
    work.follow_ups.sort(key=lambda waiting: waiting[1:])


def _numbers_of(model: int, book: RequestBook, index: RequestIndex) -> range:
    """A model that is the twin of an earlier one has none."""
    cells = book.grid.cells_of(model)
    return range(bisect_left(index.cells, cells.start), bisect_left(index.cells, cells.stop))
