"""What the work that is left would cost, and how long it would take."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from providers.types import Usage
from runner.engine.batch_send import SMALLEST_WAVE_SHARE
from runner.engine.jobs import EncodedRequest, Target
from runner.engine.work import Lot, Work
from runner.log.history import History, Tokens
from runner.planning.plan import Plan

# Guesses for a run with no replies yet.
_BYTES_A_TOKEN = 4
_SHORT_REPLY_TOKENS = 12
_LONG_REPLY_SHARE = 0.7
_UNLIMITED_REPLY_TOKENS = 512
_UNREAD_SHARE = 0.1  # of closed replies, which then go to the judge
_MOST_WAVES = 1000


@dataclass
class ModelEstimate:
    """One model's jobs still to do. Money is in nanodollars."""

    target: Target
    done: int
    left: int = 0
    possible: int = 0  # for a judge: closed replies to come, of which it gets those that the rules cannot read
    tokens: float = 0
    expected: float = 0  # live, or in a batch if that is how it will run
    expected_in_batch: float = 0
    ceiling: int = 0
    guessed: int = 0  # jobs for which the log has nothing like them
    unlimited: bool = False  # some job has no token limit, so there is no ceiling

    @property
    def minutes(self) -> float | None:
        """At the stated rate limits."""
        limits = ((self.left, self.target.rpm), (self.tokens, self.target.tpm))
        return max((amount / limit for amount, limit in limits if limit), default=None)


@dataclass
class CostEstimate:
    rows: list[ModelEstimate]
    repetitions: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))  # expected cost of each
    sample: EncodedRequest | None = None
    unread_share: float = 0  # the calls that a judge is expected to get for each closed reply
    unreserved: int = 0  # the part of the ceiling that no wave sets aside

    @property
    def expected(self) -> float:
        return sum(row.expected for row in self.rows)

    @property
    def ceiling(self) -> int:
        return sum(row.ceiling for row in self.rows)

    @property
    def reserved(self) -> int:
        """What one wave with all the work would set aside."""
        return self.ceiling - self.unreserved

    @property
    def priced(self) -> bool:
        return all(row.target.price for row in self.rows if row.left or row.possible)

    def repetitions_bought(self, money: float, planned: int) -> int:
        """Whole repetitions, those already done included, at the expected cost."""
        for repetition, expected in sorted(self.repetitions.items()):
            money -= expected
            if money < 0:
                return repetition
        last = self.repetitions.get(planned - 1, 0)
        return planned + (int(money // last) if last else 0)

    def waves(self, money: float, cap: int) -> tuple[int, float]:
        """How many waves of batches the budget implies, and the share of the work that they get done."""
        left, waves = 1.0, 0
        while left > 1e-9 and waves < _MOST_WAVES:
            fits = money / self.reserved if self.reserved else math.inf
            if fits < left and (money <= 0 or money < cap / SMALLEST_WAVE_SHARE):
                break
            sent = min(fits, left)
            left, money, waves = left - sent, money - sent * self.expected, waves + 1
        return waves, 1 - left


class Usages:
    """A request's expected tokens: its own mean in the log, else that of requests like it, else a guess."""

    def __init__(self, plan: Plan, history: History, judges: list[Target]) -> None:
        self._own = history.tokens
        self._short = plan.short_replies
        self._judges = judges
        self._alike: defaultdict[tuple[object, ...], Tokens] = defaultdict(Tokens)
        self._bytes: Counter[tuple[object, ...]] = Counter()
        for request in plan.requests(history.tokens):
            for kind in _kinds(request):
                self._alike[kind].add(self._own[request.id])
                self._bytes[kind] += request.prompt_size * self._own[request.id].calls

    def of(self, request: EncodedRequest, reply_tokens: int = 0, size: int | None = None) -> tuple[Usage, bool]:
        """With whether it is a guess. With a prompt's `size`, the request only stands for others like it."""
        seen, size = None if size else self._own.get(request.id), size or request.prompt_size
        if seen:
            prompt, output, cached = (round(count / seen.calls) for count in (seen.input, seen.output, seen.cached))
            return Usage(prompt, output, cached), False
        for kind in _kinds(request):
            if seen := self._alike.get(kind):
                scale = size / self._bytes[kind]
                return Usage(
                    round(seen.input * scale), round(seen.output / seen.calls), round(seen.cached * scale)
                ), False
        limit = request.output_bound or _UNLIMITED_REPLY_TOKENS
        short = request.target in self._judges or (self._short and not request.sure_follow_ups)
        output = min(limit, _SHORT_REPLY_TOKENS) if short else round(limit * _LONG_REPLY_SHARE)
        output = min(limit, request.usual_output or output)
        return Usage(size // _BYTES_A_TOKEN + reply_tokens, output), True


def _kinds(request: EncodedRequest) -> list[tuple[object, ...]]:
    """Closest first."""
    latin = request.messages.isascii() or len(request.messages) < 1.2 * len(request.messages.decode())
    kind = (request.target.name, not request.sure_follow_ups, request.usual_output)
    return [(*kind, latin), kind]


def estimate(plan: Plan, work: Work, history: History) -> CostEstimate:
    """`history` must have its `tokens`."""
    rows = {target.name: ModelEstimate(target, work.done[target.name]) for target in plan.targets}
    result, usages = CostEstimate(list(rows.values())), Usages(plan, history, work.judges)

    result.unread_share = _unread_share(plan, history)

    def count(lot: Lot, repetitions: Sequence[int], reply_tokens: int = 0, *, sure: bool = True) -> Usage:
        request = lot.sample
        usage, guessed = usages.of(
            request, reply_tokens, round(lot.prompt_size / lot.number) if lot.number > 1 else None
        )
        row, price, jobs = rows[request.target.name], request.target.price, lot.number * len(repetitions)
        share = 1 if sure else result.unread_share
        cost = share * price.cost(usage, request.target.batch or bool(request.flex_seconds)) if price else 0
        row.left += jobs * sure
        row.possible += jobs * (not sure)
        row.guessed += jobs * (guessed and sure)
        row.tokens += jobs * share * (usage.input + usage.output)
        row.expected += jobs * cost
        row.expected_in_batch += jobs * share * (price.cost(usage, True) if price else 0)
        row.ceiling += len(repetitions) * lot.worst
        row.unlimited |= request.output_bound is None
        for repetition in repetitions:
            result.repetitions[repetition] += lot.number * cost
        return usage

    for lot, repetitions in chain.from_iterable(queue.lots() for queue in work.queues):
        result.sample = result.sample or lot.sample
        usage = count(lot, repetitions)
        for follow_up in lot.follow_ups:
            count(follow_up, repetitions, usage.output, sure=follow_up.sample.topic is None)
        result.unreserved += len(repetitions) * (sum(each.worst for each in lot.follow_ups) - lot.hold)
    for request, repetition, _ in work.follow_ups:
        count(Lot(request, 1, request.prompt_size, request.worst), [repetition], _UNLIMITED_REPLY_TOKENS)
    return result


def _unread_share(plan: Plan, history: History) -> float:
    """As in the log so far, else a guess."""
    if not (links := plan.links):
        return _UNREAD_SHARE
    replies = ((links.form_of(number), done) for number, done in enumerate(history.answered) if done)
    closed = sum(done.bit_count() for form, done in replies if form.has_judge and not form.method.is_open)
    chances = closed * len(links.grid.manifest.judges)
    return len(history.settled | history.topics_waiting) / chances if chances else _UNREAD_SHARE
