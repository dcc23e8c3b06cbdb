"""The gate that every live call of one model passes."""

import asyncio
from collections.abc import Callable
from math import inf, log2

from providers.types import Limits
from runner.engine.limits.allowances import TICK, Pace, TokenAllowance
from runner.engine.limits.learning import Learner, SentCall

MARGIN = 0.99  # of a limit; the rest absorbs uneven delays on the way to the host
FIRST_CALL_LAG = 0.03  # it opens the connection and arrives late, so the pace counts from later
BRIEF_PAUSE = 0.005  # after a 429 with no hint
STRAY_GAP = 20  # calls; a 429 with no other among so many before it may be a stray
RAMP_START = 2  # calls in flight
RAMP_DOUBLING = 0.08  # seconds
RAMP_SECONDS = 16 * RAMP_DOUBLING
TOLD_RAMP_SECONDS = 4 * RAMP_DOUBLING  # with a told rate there is no limit to feel for, only a bad key to hear of


class Limiter:
    """Make and use it inside the running loop. `share` is this process's part of the told and stated limits."""

    def __init__(self, rpm: float | None, tpm: float | None, share: float, wake: Callable[[], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._told = Limits(rpm, tpm)
        self._stated = Limits()
        self._share = share
        self._ramp_seconds = TOLD_RAMP_SECONDS if rpm else RAMP_SECONDS
        self._wake = wake
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = inf
        self._learner: Learner | None = None
        self._pace: Pace | None = None
        self._tokens: TokenAllowance | None = None
        self._in_flight: dict[float, int] = {}  # each call's number, by its ticket
        self._sent = 0
        self._first_sent = self._last_sent = self._paused_until = -inf
        self._granted = False
        self._last_refused: int | None = None  # a call's number
        self._stray: tuple[SentCall, float] | None = None  # with its hint
        self._apply_limits()

    def is_open(self, tokens: int) -> bool:
        """Whether a call may go now. If not, `wake` is called once it is worth asking again.

        A call's size delays those after it and never itself, so a large one cannot starve.
        """
        now = self._loop.time()
        wait = self._wait(now)
        self._granted = wait <= 0
        if wait > 0:
            self._wake_in(max(wait, TICK), now)
        return self._granted

    async def take(self, tokens: int) -> float:
        """Count a call as sent, and give its ticket: the time. Never suspends right after `is_open` was true."""
        while not self._granted and (wait := self._wait(self._loop.time())) > 0:
            await asyncio.sleep(max(wait, TICK))
        self._granted = False
        if self._pace:
            await self._pace.bucket.acquire()
        if self._tokens:
            self._tokens.charge(tokens)
        now = self._loop.time()
        ticket = self._last_sent = now if now > self._last_sent else self._last_sent + 1e-7
        self._in_flight[ticket] = self._sent
        self._sent += 1
        if self._sent == 1:
            self._first_sent = now
            self._pay_for_opening(now)
        return ticket

    def finished(self, ticket: float, tokens: int, used: int | None, limits: Limits | None) -> None:
        """Any ending but a 429. `used` replaces the `tokens` that the call took, where it is known."""
        del self._in_flight[ticket]
        if self._tokens and used is not None:
            self._tokens.refund(tokens, used, self._loop.time())
        if limits is not None and limits != self._stated:
            self._note(limits)

    def refused(self, ticket: float, tokens: int, retry_after: float | None, limits: Limits | None) -> None:
        """A 429, which pauses every caller, unless it stands alone: a limit that is really reached refuses more."""
        now = self._loop.time()
        call = SentCall(self._in_flight[ticket], ticket)
        self.finished(ticket, tokens, 0, limits)
        is_alone = self._stands_alone(call)
        self._last_refused = max(call.number, self._last_refused or 0)
        earlier, self._stray = self._stray, None
        if is_alone and retry_after is not None:
            self._stray = call, retry_after
            return
        if earlier and not is_alone:
            self._slow_down(*earlier, now)
        self._slow_down(call, retry_after, now)

    def _stands_alone(self, call: SentCall) -> bool:
        if self._last_refused is not None:
            return call.number - self._last_refused >= STRAY_GAP
        is_paced = self._pace is not None  # so we know of a limit, and are within it
        return call.number >= STRAY_GAP or (is_paced and call.number > 0)

    def _slow_down(self, call: SentCall, retry_after: float | None, now: float) -> None:
        self._learner = self._learner or Learner(self._first_sent)
        silence = self._learner.refused(call, retry_after, SentCall(self._sent, now))
        self._pause(now + max(silence, BRIEF_PAUSE if retry_after is None else retry_after))
        self._apply_limits()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._timer_at = None, inf

    def _wait(self, now: float) -> float:
        """Seconds until a call may go, or until it is worth looking again."""
        if now < self._paused_until:
            return self._paused_until - now
        if self._learner and now >= self._learner.review_at:
            self._learner.review(SentCall(self._sent, now))
            self._apply_limits()
            return self._wait(now)
        if now - self._first_sent < self._ramp_seconds and len(self._in_flight) >= RAMP_START:
            wait = self._first_sent + RAMP_DOUBLING * log2((len(self._in_flight) + 1) / RAMP_START) - now
            if wait > 0:
                return wait
        if self._pace and not self._pace.bucket.has_capacity():
            return max(self._pace.next_chance(self._last_sent) - now, TICK)
        return self._tokens.wait(now) if self._tokens else 0.0

    def _pause(self, until: float) -> None:
        self._paused_until = max(self._paused_until, until)
        self._granted = False

    def _note(self, limits: Limits) -> None:
        known = self._stated
        self._stated = Limits(limits.rpm or known.rpm, limits.tpm or known.tpm)
        if self._stated == known:
            return
        self._apply_limits()
        if limits.rpm and not known.rpm:
            self._pay_for_opening(self._loop.time())

    def _pay_for_opening(self, now: float) -> None:
        """Hold back until the pace has caught up with the first calls, which may have gone before it was known."""
        if self._pace:
            self._pause(min(self._first_sent + FIRST_CALL_LAG + self._sent / self._pace.rate, now + 1))

    def _apply_limits(self) -> None:
        rate = min(self._told.rpm or inf, self._stated.rpm or inf) * self._share / 60
        if self._learner:
            rate = min(rate, self._learner.limit, self._learner.burst)
        rate *= MARGIN
        if rate == inf:
            self._pace = None
        elif self._pace is None or self._pace.rate != rate:
            self._pace = Pace(rate)
            self._pause(self._last_sent + 1 / rate)  # a new bucket knows nothing of the last call
        tpm = min(self._told.tpm or inf, self._stated.tpm or inf) * self._share * MARGIN
        if self._tokens:
            self._tokens.per_minute = tpm
        elif tpm < inf:
            self._tokens = TokenAllowance(tpm, self._loop.time())

    def _wake_in(self, seconds: float, now: float) -> None:
        if now + seconds < self._timer_at - TICK / 2:
            self.close()
            self._timer, self._timer_at = self._loop.call_later(seconds, self._ring), now + seconds

    def _ring(self) -> None:
        self._timer, self._timer_at = None, inf
        self._wake()
