"""The live loop: pick a job that its limiter and the ledger allow, and send it."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field

import anyio

from providers.types import Fault, Limits, Reply
from runner.engine.admission import Admission
from runner.engine.endings import Call, Caller, Endings
from runner.engine.health import Health
from runner.engine.jobs import Job, Target
from runner.engine.lane import FollowUps, Lane
from runner.engine.ledger import Ledger
from runner.engine.limits import Limiter
from runner.engine.risk import IN_FLIGHT_SHARE, Exposure, HoldBack, probe_for
from runner.engine.state import RunState
from runner.engine.transport import LiveTransport
from runner.log.files import LogWriteError
from runner.log.writer import Segment

_LONG_WAIT_SECONDS = 10


@dataclass(eq=False)
class _Provider:
    exposure: Exposure
    judges: list[Caller] = field(default_factory=list)
    callers: deque[Caller] = field(default_factory=deque)


class LiveLoop:
    """Lasts for an invocation, so that what it learns about limits does too."""

    def __init__(
        self, segment: Segment, ledger: Ledger, state: RunState, concurrency: int, retry_seconds: float
    ) -> None:
        self._segment = segment
        self._ledger = ledger
        self._state = state
        self._concurrency = concurrency
        self._retry_seconds = retry_seconds
        self._loop = asyncio.get_running_loop()  # looking it up is a system call in Python 3.11
        self._transport = LiveTransport()
        self._limiters: dict[tuple[str, str], Limiter] = {}
        self._changed = asyncio.Event()
        self._in_flight: dict[Call, asyncio.Task[None]] = {}
        self._ended: list[tuple[Call, Reply | Fault, Limits | None]] = []
        self._last_sent = time.monotonic()
        self._crash: Exception | None = None
        self._follow_ups: FollowUps | None = None
        self._endings: Endings

    def wake(self) -> None:
        self._changed.set()

    def tick(self) -> None:
        self._transport.tick()
        self.wake()

    async def close(self) -> None:
        for limiter in self._limiters.values():
            limiter.close()
        await self._transport.close()

    async def run(
        self, lanes: list[Lane], follow_ups: FollowUps, failed_before: set[str], admission: Admission
    ) -> None:
        """Send until nothing is left that may go."""
        self._follow_ups = follow_ups
        self._endings = Endings(self._segment, self._ledger, self._state, follow_ups, failed_before)
        providers, callers = self._arrange(lanes)
        try:
            while True:
                self._changed.clear()
                self._take_in()
                if self._state.sending and self._crash is None:
                    admission.admit_what_fits()
                    await self._fill(providers)
                if not self._in_flight and not self._more_to_come(callers, admission):
                    break
                await self._changed.wait()
        finally:
            for task in self._in_flight.values():
                task.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.gather(*self._in_flight.values(), return_exceptions=True)
            self._take_in()
            self._in_flight.clear()
        if self._crash:
            raise self._crash

    def _arrange(self, lanes: list[Lane]) -> tuple[list[_Provider], list[Caller]]:
        providers: dict[str, _Provider] = {}
        callers = []
        paid = {lane.target.host.name for lane in lanes if lane.target.worst(1, 1)}
        share = 1 / max(len(paid), 1) / self._segment.shard[1]
        for lane in lanes:
            target = lane.target
            slots = min(self._concurrency, target.most_in_flight or self._concurrency)
            provider = providers.setdefault(target.host.name, _Provider(Exposure(slots, share)))
            hold_back = HoldBack(provider.exposure, self._ledger.cap, self._retry_seconds)
            caller = Caller(
                lane, self._limiter(target, lanes), Health(self._retry_seconds), provider.exposure, hold_back
            )
            callers.append(caller)
            if lane.judging:
                provider.judges.append(caller)
            else:
                provider.callers.append(caller)
        return list(providers.values()), callers

    def _limiter(self, target: Target, lanes: list[Lane]) -> Limiter:
        """One for each provider and model, at the lowest limit that any of its users states."""
        key = (target.host.name, target.model)
        if key not in self._limiters:
            users = [lane.target for lane in lanes if (lane.target.host.name, lane.target.model) == key]
            rpm = min((user.rpm for user in users if user.rpm), default=None)
            tpm = min((user.tpm for user in users if user.tpm), default=None)
            self._limiters[key] = Limiter(rpm, tpm, 1 / self._segment.shard[1], self.wake)
        return self._limiters[key]

    def _more_to_come(self, callers: list[Caller], admission: Admission) -> bool:
        """With nothing in flight."""
        if not self._state.sending or self._crash:
            return False
        waiting = [caller for caller in callers if caller.lane.size and not self._state.is_stopped(caller.lane.target)]
        if not waiting:
            if admission.exhausted or self._verdicts_await_a_batch():
                return False
            if admission.admit_one_more():
                self.wake()
                return True
        if not all(caller.short_of_money for caller in waiting):
            return True
        before = self._ledger.free
        self._ledger.release()
        if self._ledger.others_may_give_back():
            self._note_wait_for_money()
            return True
        if self._ledger.free > before:
            return True
        self._state.out_of_money = True
        return False

    def _note_wait_for_money(self) -> None:
        if time.monotonic() - self._last_sent > _LONG_WAIT_SECONDS:
            self._state.say_once(
                "money elsewhere",
                "Waiting for money that another shard has set aside. If that shard is suspended, resume it or end it.",
            )

    def _verdicts_await_a_batch(self) -> bool:
        """They go before more questions do: what they do not spend decides how many more fit."""
        lanes = self._follow_ups.batched() if self._follow_ups else []
        return any(lane.size and not self._state.is_stopped(lane.target) for lane in lanes)

    async def _fill(self, providers: list[_Provider]) -> None:
        now = time.monotonic()
        try:
            for provider in providers:
                # Judges go first, or replies would pile up unjudged.
                for judge in provider.judges:
                    while provider.exposure.has_slot and await self._start(judge, now):
                        pass
                passed_over = 0
                while provider.exposure.has_slot and passed_over < len(provider.callers):
                    started = await self._start(provider.callers[0], now)
                    passed_over = 0 if started else passed_over + 1
                    provider.callers.rotate(-1)
        except LogWriteError as error:
            self._state.disk_error = str(error)

    async def _start(self, caller: Caller, now: float) -> bool:
        lane, health = caller.lane, caller.health
        caller.short_of_money = False
        if not lane.size or self._state.is_stopped(lane.target):
            return False
        outage, held_back = health.in_outage, caller.hold_back.applies()
        if outage and (caller.in_flight or now < health.probe_at):
            return False
        if held_back and not caller.hold_back.may_test(now):
            return False
        job = lane.peek(now, fresh_first=outage or held_back)
        if job is None or not self._may_risk(caller.exposure, job):
            return False
        tokens = _tokens_counted(job)
        if not caller.limiter.is_open(tokens):
            return False
        hold = 0 if lane.judging else job.claim - job.worst
        if not self._ledger.reserve(job.worst, hold, from_held=lane.judging):
            caller.short_of_money = True
            return False
        lane.pop()
        caller.exposure.calls += 1
        caller.exposure.in_flight += job.worst
        caller.in_flight += 1
        self._last_sent = now
        call = Call(caller, job, hold, tokens, await caller.limiter.take(tokens), held_back)
        if held_back:
            caller.hold_back.begin_test()
            call.probe = probe_for(job) if caller.hold_back.wants_probe else None
        self._in_flight[call] = self._loop.create_task(self._send(call))
        return True

    def _may_risk(self, exposure: Exposure, job: Job) -> bool:
        if exposure.has_room(job.worst, self._ledger.left):
            return True
        host = job.request.target.host.name
        self._state.say_once(
            f"pace {host}",
            f"The budget limits the pace: {exposure.calls} calls to {host} are in flight, since a crash would write "
            f"off their worst case, and that is kept to about {IN_FLIGHT_SHARE:.0%} of the money left. "
            "A lower `max_tokens` or a higher budget allows more.",
        )
        return False

    async def _send(self, call: Call) -> None:
        request = call.job.request
        seconds = request.flex_seconds or request.target.host.timeout_seconds
        call.started = time.monotonic()
        try:
            outcome, limits = await self._transport.send(request.target, (call.probe or call.job).payload, seconds)
        except Exception as error:
            self._note(error)
            self._free_slot(call)
        else:
            call.ended = time.monotonic()
            self._ended.append((call, outcome, limits))
        self._changed.set()

    def _take_in(self) -> None:
        """All calls that have ended, together, which costs less. They are in the log before any other is sent."""
        for call, outcome, limits in self._ended:
            try:
                self._endings.ended(call, outcome, limits)
            except Exception as error:
                self._note(error)
            self._free_slot(call)
        self._ended.clear()
        self._endings.flush()

    def _note(self, error: Exception) -> None:
        if isinstance(error, LogWriteError):
            self._state.disk_error = str(error)
        else:  # a bug: let the other paid calls land before it is raised
            self._crash = error

    def _free_slot(self, call: Call) -> None:
        caller = call.caller
        caller.exposure.calls -= 1
        caller.exposure.in_flight -= call.job.worst
        caller.in_flight -= 1
        del self._in_flight[call]


def _tokens_counted(job: Job) -> int:
    """What a host will count against its tokens a minute: a guess, put right from the usage."""
    request = job.request
    output = request.output_bound or 0 if request.target.wire.counts_output_limit else 0
    return min(len(job.payload), job.input_bound) // (4 if job.payload.isascii() else 2) + output
