"""The chain of attempts: a reply that the rules leave goes to each judge, and an invalid verdict to the next try.

The engine walks the chain call by call (`StudyLinks`), and the tables a column at a time (`reading.py`).
"""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from hashlib import sha256
from typing import Generic, TypeVar

from runner.grid.cells import Grid
from runner.grid.index import RequestIndex
from runner.judge.prompt import TRIES as TRIES
from runner.judge.verdicts import read_verdict
from runner.log.history import FollowUp
from runner.log.identity import ID_LENGTH
from runner.log.records import Result
from runner.replies import strip_reasoning
from runner.replies.notes import read_by_rules
from runner.replies.reading import Reading
from runner.survey.forms import Form

_Grid = TypeVar("_Grid", bound=Grid, covariant=True)


def goes_to_judge(form: Form, reading: Reading) -> bool:
    if form.item.asks_codes and not form.method.is_open:  # a verdict counts from 1, so it could be taken for a code
        return False
    return form.has_judge and reading.outcome == "unreadable" and reading.reason != "empty"


def topic_of(prompt: str, text: str) -> str:
    """Closed replies with one topic say the same to the same question, so one verdict serves them all."""
    return sha256(f"{prompt} {strip_reasoning(text).strip()}".encode(errors="surrogatepass")).hexdigest()[:ID_LENGTH]


def wants_verdict(form: Form, reply: Result) -> bool:
    return form.has_judge and goes_to_judge(form, read_by_rules(form, reply.text, reply.finish, reply.reading))


def is_invalid(form: Form, verdict: Result) -> bool:
    return read_verdict(verdict.text, form.item) is None


class StudyLinks(Generic[_Grid]):
    """What a replay of the log asks of a study. A run that has no reply yet never needs its index."""

    def __init__(self, grid: _Grid, unnumbered: Collection[str] = ()) -> None:
        self.grid = grid
        self.unnumbered = unnumbered
        self._judges = list(grid.manifest.judges)

    @cached_property
    def index(self) -> RequestIndex:
        return RequestIndex(self.grid)

    @cached_property
    def repetitions(self) -> list[int]:
        return self.index.repetitions

    @cached_property
    def number_of(self) -> Callable[[str], int | None]:
        return self.index.ids.find

    def form_of(self, number: int) -> Form:
        return self.grid.forms[self.index.forms[number]]

    def after_reply(self, number: int, reply: Result) -> Sequence[FollowUp]:
        if not self.repetitions[number] >> reply.repetition & 1 or not wants_verdict(self.form_of(number), reply):
            return ()
        shared, chains = self.grid.verdicts(self.index.cells[number], reply.request)
        return [
            FollowUp(tries[0], number, judge, 0, topic_of(self._judges[judge] + shared, reply.text) if shared else None)
            for judge, tries in enumerate(chains)
        ]

    def after_verdict(self, follow_up: FollowUp, verdict: Result) -> Sequence[FollowUp]:
        _, number, judge, attempt, _ = follow_up
        if attempt + 1 == len(TRIES) or not is_invalid(self.form_of(number), verdict):
            return ()
        tries = self.grid.verdicts(self.index.cells[number], self.index.ids[number]).chains[judge]
        return [FollowUp(tries[attempt + 1], number, judge, attempt + 1, None)]
