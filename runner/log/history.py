"""One pass over a run's calls: what is done, what is owed a follow-up, and what it cost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from runner.log.files import SEGMENT_SPAN, Damage, decoder_for, log_path
from runner.log.identity import job_id
from runner.log.money import Costs, read_calls
from runner.log.records import Failure, LogHeader, Result

_MOST_REQUESTS_SAMPLED = 100_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    """A request's place in a chain: a reply, each judge's verdict, a second verdict if the first is invalid."""

    first: bool
    next: tuple[str, ...]
    wants_next: Callable[[Result], bool]
    note: Callable[[str, str], str] | None = None  # gives `Result.reading`, from a reply's text and finish
    repetitions: int  # results of later ones are not part of the plan
    topic: Callable[[str], str] | None = None  # from the reply that it follows. Follow-ups with one topic share a call


@dataclass(slots=True)
class Tokens:
    calls: int = 0
    input: int = 0
    output: int = 0
    cached: int = 0

    def add(self, other: "Tokens") -> None:
        self.calls += other.calls
        self.input += other.input
        self.output += other.output
        self.cached += other.cached


@dataclass
class History:
    done: dict[str, int] = field(default_factory=dict)  # by request: a bit for each repetition with a result
    # Follow-ups to make, by request and repetition: the position of the reply that they are about.
    waiting: dict[tuple[str, int], int] = field(default_factory=dict)
    topics: dict[tuple[str, int], str] = field(default_factory=dict)  # of those of them that have one
    settled: set[str] = field(default_factory=set)  # topics that have had their call
    follow_ups_done: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))  # as `done`
    failed: set[str] = field(default_factory=set)  # jobs that were once given up on
    costs: Costs = field(default_factory=Costs)
    tokens: defaultdict[str, Tokens] = field(default_factory=lambda: defaultdict(Tokens))
    over_limit: set[str] = field(default_factory=set)  # requests
    cut: Counter[str] = field(default_factory=Counter)  # by request: replies that did not come to their end
    blank: Counter[str] = field(default_factory=Counter)  # and those without text that are no refusals
    # By request: live, and in batches.
    unpriced: tuple[defaultdict[str, Tokens], defaultdict[str, Tokens]] = field(
        default_factory=lambda: (defaultdict(Tokens), defaultdict(Tokens))
    )

    @property
    def calls_waiting(self) -> int:
        return len(self.waiting) - len(self.topics) + len(set(self.topics.values()))


def replay(
    run: Path,
    links: Mapping[str, Link],
    damage: list[Damage],
    *,
    tokens: bool = False,
    unpriced_from: int | None = None,
) -> History:
    """The fields `tokens` and `unpriced` (from a segment on) cost memory, so they must be asked for."""
    history = History()
    for positions, records in read_calls(run, damage, history.costs):
        for at, record in zip(positions, records, strict=True):
            if type(record) is Result:
                _note_result(history, links, record, at)
                if tokens and (len(history.tokens) < _MOST_REQUESTS_SAMPLED or record.request in history.tokens):
                    _count_tokens(history.tokens, record)
                if record.cost is None and unpriced_from is not None and at // SEGMENT_SPAN >= unpriced_from:
                    _count_tokens(history.unpriced[record.batch is not None], record)
                if record.over_limit:
                    history.over_limit.add(record.request)
                if record.finish == "length":
                    history.cut[record.request] += 1
                if record.finish != "refusal" and not record.text.strip():
                    history.blank[record.request] += 1
            elif type(record) is Failure and record.final:
                history.failed.add(job_id(record.request, record.repetition))
    for job in [job for job, topic in history.topics.items() if topic in history.settled]:
        del history.waiting[job], history.topics[job]
    return history


def _note_result(history: History, links: Mapping[str, Link], result: Result, at: int) -> None:
    link = links.get(result.request)
    if link is None or link.first:
        done, bit = history.done.get(result.request, 0), 1 << result.repetition
        if done & bit:
            return
        history.done[result.request] = done | bit
    else:
        # A verdict that precedes its reply is about an earlier reply, since lost to damage.
        reply_at = history.waiting.pop((result.request, result.repetition), None)
        if reply_at is None:
            return
        at = reply_at
        if topic := history.topics.pop((result.request, result.repetition), None):
            history.settled.add(topic)
        history.follow_ups_done[result.request] |= 1 << result.repetition
    if link and link.next and result.repetition < link.repetitions and link.wants_next(result):
        for request in link.next:
            if topic_of := links[request].topic:
                if (topic := topic_of(result.text)) in history.settled:
                    continue
                history.topics[request, result.repetition] = topic
            history.waiting[request, result.repetition] = at


def _count_tokens(totals: defaultdict[str, Tokens], result: Result) -> None:
    if result.input_tokens is not None and result.output_tokens is not None:
        totals[result.request].add(Tokens(1, result.input_tokens, result.output_tokens, result.cached_tokens))


def records_of_batch(run: Path, token: str) -> Iterator[Result | Failure]:
    for _, records in read_calls(run, [], Costs()):
        yield from (record for record in records if type(record) is not LogHeader and record.batch == token)


def failed_in_batches(run: Path) -> Counter[str]:
    """By job: the batches in which it ran without a reply, since it was last given up on."""
    tries: Counter[str] = Counter()
    for _, records in read_calls(run, [], Costs()):
        for record in records:
            if type(record) is Failure and record.batch and (record.cost or record.written_off or record.status == 200):
                job = job_id(record.request, record.repetition)
                tries[job] = 0 if record.final else tries[job] + 1
    return tries


class ReplyReader:
    """Reads replies back by position, so that those waiting for a judge take no memory."""

    def __init__(self, run: Path) -> None:
        self._run = run
        self._open: tuple[int, BinaryIO] | None = None

    def text_at(self, at: int) -> str:
        segment, offset = divmod(at, SEGMENT_SPAN)
        if self._open is None or self._open[0] != segment:
            self.close()
            self._open = segment, log_path(self._run, segment, "calls").open("rb")
        file = self._open[1]
        file.seek(offset)
        result: Result = decoder_for(Result).decode(file.readline())
        return result.text

    def close(self) -> None:
        if self._open:
            self._open[1].close()
            self._open = None
