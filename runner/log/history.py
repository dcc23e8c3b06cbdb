"""One pass over a run's calls: what is done, what is owed a follow-up, and what it cost."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from runner.log.files import SEGMENT_SPAN, Damage, decoder_for, log_files, log_path
from runner.log.identity import job_id
from runner.log.money import Costs, read_calls
from runner.log.records import Failure, LogHeader, Result

_MOST_REQUESTS_SAMPLED = 100_000
_TAIL_BYTES = 1 << 17


class FollowUp(NamedTuple):
    """A link in a chain: a reply, each judge's verdict, a second verdict if the first is invalid."""

    request: str
    parent: int  # the number of the reply's request
    judge: int
    attempt: int
    topic: str | None  # follow-ups with one topic share a call


class Links(Protocol):
    """A study's requests, known by number, and what follows from their results."""

    unnumbered: Collection[str]  # its other requests, from which nothing follows

    @property
    def repetitions(self) -> Sequence[int]:
        """By number: a bit for each that is planned."""

    @property
    def number_of(self) -> Callable[[str], int | None]: ...

    def after_reply(self, number: int, reply: Result) -> Sequence[FollowUp]: ...

    def after_verdict(self, follow_up: FollowUp, verdict: Result) -> Sequence[FollowUp]: ...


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
    # The same by number, for the requests that `Links` numbers. Empty if none of them has a result.
    answered: list[int] = field(default_factory=list)
    judged: dict[tuple[int, int], list[int]] = field(default_factory=dict)  # likewise, by judge and try
    # Follow-ups to make, by request and repetition, with the position of the reply that they are about.
    waiting: dict[tuple[str, int], tuple[FollowUp, int]] = field(default_factory=dict)
    settled: set[str] = field(default_factory=set)  # topics that have had their call
    reached: int = 0  # one more than the highest repetition of any result
    failed: set[str] = field(default_factory=set)  # jobs that were once given up on
    costs: Costs = field(default_factory=Costs)
    tokens: defaultdict[str, Tokens] = field(default_factory=lambda: defaultdict(Tokens))
    over_limit: set[str] = field(default_factory=set)  # requests
    cut: Counter[str] = field(default_factory=Counter)  # by request of `done`: replies that did not come to their end
    blank: Counter[str] = field(default_factory=Counter)  # and those without text that are no refusals
    # By request: live, and in batches.
    unpriced: tuple[defaultdict[str, Tokens], defaultdict[str, Tokens]] = field(
        default_factory=lambda: (defaultdict(Tokens), defaultdict(Tokens))
    )

    @property
    def topics_waiting(self) -> set[str]:
        return {follow_up.topic for follow_up, _ in self.waiting.values() if follow_up.topic}

    @property
    def calls_waiting(self) -> int:
        return sum(not follow_up.topic for follow_up, _ in self.waiting.values()) + len(self.topics_waiting)


def replay(
    run: Path,
    links: Links | None,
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
                if record.repetition >= history.reached:
                    history.reached = record.repetition + 1
                if links is None or record.request in links.unnumbered:
                    _note_by_id(history, record)
                else:
                    _note_by_number(history, links, record, at)
                if tokens and (len(history.tokens) < _MOST_REQUESTS_SAMPLED or record.request in history.tokens):
                    _count_tokens(history.tokens, record)
                if record.cost is None and unpriced_from is not None and at // SEGMENT_SPAN >= unpriced_from:
                    _count_tokens(history.unpriced[record.batch is not None], record)
                if record.over_limit:
                    history.over_limit.add(record.request)
            elif type(record) is Failure and record.final:
                history.failed.add(job_id(record.request, record.repetition))
    history.waiting = {job: due for job, due in history.waiting.items() if due[0].topic not in history.settled}
    return history


def lately_reached(run: Path) -> int:
    """A quick guess at `History.reached`, from the last records of each segment."""
    found = [-1]
    for path in log_files(run, "calls"):
        with suppress(OSError), path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
            found += map(int, re.findall(rb',"repetition":(\d{1,9}),', file.read(_TAIL_BYTES)))
    return max(found) + 1


def _note_by_id(history: History, result: Result) -> None:
    history.done[result.request] = history.done.get(result.request, 0) | 1 << result.repetition
    if result.finish == "length":
        history.cut[result.request] += 1
    if result.finish != "refusal" and not result.text.strip():
        history.blank[result.request] += 1


def _note_by_number(history: History, links: Links, result: Result, at: int) -> None:
    repetition = result.repetition
    if (number := links.number_of(result.request)) is not None:
        if not history.answered:
            history.answered = [0] * len(links.repetitions)
        before, planned = history.answered[number], links.repetitions[number]
        if (done := before | 1 << repetition) == before:
            return
        history.answered[number] = planned if done == planned else done  # which saves the memory of a copy
        following = links.after_reply(number, result)
    # A verdict that precedes its reply is about an earlier reply, since lost to damage.
    elif due := history.waiting.pop((result.request, repetition), None):
        made, at = due
        if made.topic:
            history.settled.add(made.topic)
        if (made.judge, made.attempt) not in history.judged:
            history.judged[made.judge, made.attempt] = [0] * len(history.answered)
        history.judged[made.judge, made.attempt][made.parent] |= 1 << repetition
        following = links.after_verdict(made, result)
    else:
        return
    for follow_up in following:
        if follow_up.topic not in history.settled:
            history.waiting[follow_up.request, repetition] = follow_up, at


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
