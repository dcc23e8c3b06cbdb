"""What follows from a live call once it has ended: its record, its charge, and any further try."""

import time
from dataclasses import dataclass

from providers.types import Fault, Limits, Reply
from runner.engine.health import MOST_REFUSALS, MOST_TRIES, Health, backoff
from runner.engine.jobs import Job, cost_of
from runner.engine.lane import FollowUps, Lane
from runner.engine.ledger import Ledger
from runner.engine.limits import Limiter
from runner.engine.outcomes import excess_billed, failure_record, result_record
from runner.engine.risk import Exposure, HoldBack, Probe, is_passing
from runner.engine.state import RunState
from runner.engine.vetting import MOST_EMPTY_TRIES, vetted
from runner.log.files import LogWriteError
from runner.log.writer import Segment


@dataclass(eq=False)
class Caller:
    """One model's side of the live loop."""

    lane: Lane
    limiter: Limiter
    health: Health
    exposure: Exposure  # its provider's
    hold_back: HoldBack
    in_flight: int = 0
    short_of_money: bool = False


@dataclass(slots=True, eq=False)
class Call:
    caller: Caller
    job: Job
    hold: int  # the money kept back for its follow-ups
    tokens: int  # as the limiter counted them
    ticket: float
    held_back: bool
    probe: Probe | None = None  # sent in the job's place
    started: float = 0.0
    ended: float = 0.0


class Endings:
    def __init__(
        self, segment: Segment, ledger: Ledger, state: RunState, follow_ups: FollowUps, failed_before: set[str]
    ) -> None:
        self._segment = segment
        self._ledger = ledger
        self._state = state
        self._follow_ups = follow_ups
        self._failed_before = failed_before
        self._unflushed: list[int] = []  # the replies' positions

    def ended(self, call: Call, outcome: Reply | Fault, limits: Limits | None) -> None:
        """A reply is only in the log after `flush`."""
        caller, job = call.caller, call.job
        if isinstance(outcome, Reply):
            caller.limiter.finished(call.ticket, call.tokens, _tokens_used(job, outcome), limits)
        elif outcome.action == "slow_down":
            caller.limiter.refused(call.ticket, call.tokens, outcome.retry_after, limits)
        else:
            caller.limiter.finished(call.ticket, call.tokens, None, limits)
        if call.held_back:
            caller.hold_back.end_test(outcome, call.ended, was_probe=call.probe is not None)
        if call.probe:
            self._probed(caller, job, call.hold, call.probe, outcome)
        else:
            self._answered(call, outcome)

    def flush(self) -> None:
        try:
            self._segment.flush_calls()
        except LogWriteError as error:
            self._state.disk_error = str(error)
            self._state.uncount_replies(sum(not self._segment.has_written(position) for position in self._unflushed))
        self._unflushed.clear()

    def _answered(self, call: Call, outcome: Reply | Fault) -> None:
        caller, job, hold = call.caller, call.job, call.hold
        if isinstance(outcome, Reply):
            caller.hold_back.replied(call.started)
            outcome = vetted(outcome, job.request.output_bound, needs_first_token=job.request.needs_first_token)
        cost = cost_of(job.request.target.price, outcome.usage, False)
        if isinstance(outcome, Reply):
            self._replied(caller, job, hold, outcome, cost, call.ended - call.started)
            return
        if outcome.maybe_billed and not outcome.usage:
            caller.exposure.lose(job.worst, time.monotonic())
        self._ledger.settle(job.worst, hold, cost if outcome.usage or outcome.maybe_billed else 0)
        (self._came_empty if outcome.empty else self._faulted)(caller, job, outcome, cost)

    def _probed(self, caller: Caller, job: Job, hold: int, probe: Probe, outcome: Reply | Fault) -> None:
        """What a probe says is no answer to its job, which goes back in line."""
        target, now = job.request.target, time.monotonic()
        self._state.say_once(
            f"probe {target.name}",
            f"Calls to {target.name} failed and may have been billed, so it gets only cheap probes until it answers.",
        )
        cost = cost_of(target.price, outcome.usage, False)
        unknown = probe.worst if isinstance(outcome, Reply) or outcome.maybe_billed else 0
        caller.lane.retry(job, 0)
        self._ledger.settle(job.worst, hold, unknown if cost is None else cost)
        if cost:
            note = Fault("retry", "A probe, to see whether the host answers again.")
            self._segment.write_call(
                failure_record(job.request.id, job.repetition, note, final=False, cost=cost, worst=0)
            )
        if is_passing(outcome) and (
            reason := caller.health.reason_to_stop(outcome, now, False, job.request.flex_seconds)
        ):
            self._state.stop_model(target.name, reason)

    def _replied(self, caller: Caller, job: Job, hold: int, reply: Reply, cost: int | None, seconds: float) -> None:
        request, state = job.request, self._state
        limit, seconds = request.output_bound, int(seconds * 10_000) / 10_000
        record = result_record(
            request.id,
            job.repetition,
            reply,
            cost=cost,
            worst=job.worst,
            output_bound=limit,
            seed=job.seed,
            judged=job.judged,
            seconds=seconds,
            note=request.note,
        )
        try:
            position = self._segment.add_call(record)
        finally:
            self._ledger.settle(job.worst, hold, cost)
        self._unflushed.append(position)
        caller.health.replied()
        state.count_reply(request.target.name, reply)
        if excess := excess_billed(record, job.worst, limit):
            state.check_bill(request.target.name, excess, self._ledger.cap is not None)
        if request.follow_ups:
            state.total += self._follow_ups.add(job, record, position)

    def _came_empty(self, caller: Caller, job: Job, fault: Fault, cost: int | None) -> None:
        """The host is up, so the job goes again at once."""
        request, state, name = job.request, self._state, job.request.target.name
        job.empties += 1
        final = job.empties >= MOST_EMPTY_TRIES
        record = failure_record(request.id, job.repetition, fault, final=final, cost=cost, worst=job.worst)
        self._segment.write_call(record)
        caller.health.replied()
        if request.output_bound and cost and cost > job.worst:
            state.check_bill(name, "an empty reply cost more than its worst case", self._ledger.cap is not None)
        if job.id not in self._failed_before:
            state.count_empty(name, fault)
        if final:
            state.give_up(job.id, name, fault.message)
        else:
            caller.lane.retry(job, 0)

    def _faulted(self, caller: Caller, job: Job, fault: Fault, cost: int | None) -> None:
        target, state, now = job.request.target, self._state, time.monotonic()
        flex_seconds = job.request.flex_seconds  # that tier refuses calls for as long as it has no room
        job.refusals += fault.action == "slow_down" and not flex_seconds
        job.faults += fault.action == "retry"
        final = fault.action not in ("retry", "slow_down") or job.faults >= MOST_TRIES or job.refusals >= MOST_REFUSALS
        if not state.stop_for(fault, target.name, target.host.name):
            if reason := caller.health.reason_to_stop(fault, now, job.id in self._failed_before, flex_seconds):
                state.stop_model(target.name, reason)
                final = True
            elif final:
                state.give_up(job.id, target.name, fault.message)
            else:
                wait = backoff(job.faults) if fault.action == "retry" else 0
                caller.lane.retry(job, now + max(wait, fault.retry_after or 0))
        # No credit is no fault of the job's: it stays pending.
        final = final and fault.action != "stop_provider"
        if final or cost:
            record = failure_record(job.request.id, job.repetition, fault, final=final, cost=cost, worst=job.worst)
            self._segment.write_call(record)


def _tokens_used(job: Job, reply: Reply) -> int | None:
    if reply.usage is None:
        return None
    limit = job.request.output_bound if job.request.target.wire.counts_output_limit else None
    return reply.usage.input + (limit or reply.usage.output)
