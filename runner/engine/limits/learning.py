"""Finding a host's request rate from its 429s alone. Takes the time as an argument, and never waits.

Calls are numbered as they are sent, and count as accepted unless refused, since a refusal comes long before a reply.

- A *wall* is a long wait hint or a dense run of refusals. We fall silent for a second or more, so that the host's
  window empties, then count what a quick burst gets through. Two like counts set the rate.
- A *drip* is scattered refusals. We try the rate that got through. If the drip goes on, the rate was not its cause,
  and we stop pacing.
- A learnt rate is raised on trial now and then, more rarely after each trial that fails.
"""

from collections import deque
from math import inf
from typing import NamedTuple

LONG_HINT = 0.5  # seconds
LONGEST_SILENCE = 8.0
BURST_SPEED = 6  # times the last count, a second: faster overshoots the wall, slower wastes the window
QUICK_BURST = 1.5 / BURST_SPEED  # seconds
SLOWEST_BURST = 20.0
DRIP_SHARE = 0.02  # of calls; fewer refusals than this are not worth slowing down for
DEEPEST_TRIM = 0.75
FIRST_RAISE = 1.25
FIRST_TRUST = 60.0
LONGEST_TRUST = 600.0


class Refusal(NamedTuple):
    number: int
    sent: float


class Count(NamedTuple):
    """The calls accepted from the end of a silence to the next wall."""

    accepted: int
    began: float
    ended: float

    def rate(self, window: float) -> float:
        return self.accepted / max(window, self.ended - self.began)


class Learner:
    def __init__(self, now: float) -> None:
        self.limit = inf  # the host's rate as we believe it, in calls a second
        self.burst = inf  # the pace while a count is under way
        self.review_at = inf  # `review` is due before any call from this time on
        self._window = 1.0
        self._count: Count | None = None  # the latest made unpaced
        self._stretch: Count | None = None  # the latest in which anything got through
        self._began, self._first, self._refused = now, 0, 0  # the stretch since the last silence
        self._wall: float | None = None
        self._silence = 1.0
        self._recent: deque[int] = deque(maxlen=32)
        self._drip: list[Refusal] = []
        self._changed = 0  # the first call sent under the present limit
        self._trimmed = False
        self._too_fast = inf
        self._fallback: float | None = None  # while the limit is on trial, where a refusal takes it
        self._raise = FIRST_RAISE
        self._trust = 0.0  # seconds between trials

    def refused(self, call: Refusal, hint: float | None, sent: int, now: float) -> float:
        """Take in a 429, when `sent` calls have gone in all. Gives the seconds of silence that it calls for."""
        if call.number < self._first:
            return 0.0
        self._refused += 1
        if self._wall is not None or call.number < self._changed:
            return 0.0
        if self._fallback is not None:
            was_rising = self._raise > FIRST_RAISE**2
            self._trust = self._trial_seconds() if was_rising else min(2 * self._trust, LONGEST_TRUST)
            self._settle(self._fallback, sent, now)
            return 1.0
        nothing_through = self._first > 0 and self._refused == call.number + 1 - self._first
        if (hint or 0) >= LONG_HINT or (nothing_through and self._silence > 1) or self._ends_dense_run(call):
            self._wall, self.review_at = call.sent, now
            self._silence = min(2 * self._silence, LONGEST_SILENCE) if nothing_through else 1.0
            return self._hinted_silence(hint, call.sent - self._began) if hint else self._silence
        self._follow_drip(call, sent, now)
        return 0.0

    def review(self, sent: int, now: float) -> None:
        if self._wall is not None:
            self._end_silence(Count(sent - self._first - self._refused, self._began, self._wall), sent, now)
        elif self.limit == inf:
            self.burst = self.review_at = inf
        else:
            self._try_faster(sent, now)

    @staticmethod
    def _hinted_silence(hint: float, burst_seconds: float) -> float:
        """A hint says when the first call of a burst leaves a sliding window. A count needs the last one gone too."""
        return hint + burst_seconds if hint > 5 * max(1.0, burst_seconds) else 1.0

    def _ends_dense_run(self, call: Refusal) -> bool:
        """Whether two in three of the latest calls were refused. The more scattered refusals, the longer the run."""
        self._recent.append(call.number)
        needed = (len(self._recent) + 3) // 2
        run = sorted(self._recent)[-needed:]
        if len(run) < needed or run[-1] - run[0] + 1 > 1.5 * needed:
            return False
        for number in run:
            self._recent.remove(number)
        return True

    def _follow_drip(self, call: Refusal, sent: int, now: float) -> None:
        self._drip.append(call)
        if len(self._drip) < 4:
            return
        first, last, refused = min(self._drip), max(self._drip), len(self._drip) - 1
        calls, seconds = last.number - first.number, last.sent - first.sent
        if refused < DRIP_SHARE * calls:
            self._drip.clear()
        elif self._trimmed:
            self._settle(inf, sent, now)
        elif seconds >= self._window and calls > refused:
            # Where refused calls count against the limit, far less gets through than could.
            self._adopt(max(calls - refused, DEEPEST_TRIM * calls) / seconds, sent, now)
            self._trimmed = True

    def _end_silence(self, count: Count, sent: int, now: float) -> None:
        self._wall, self._began, self._first, self._refused = None, now, sent, 0
        expected = 0.0
        if not count.accepted:
            self._settle(self.limit, sent, now)
        elif self.limit < inf:
            failed_soon = count.ended - count.began < 2.5 * self._window
            self._too_fast = self.limit if failed_soon else inf
            expected, self._stretch = self.limit * self._window, count
            self._settle(inf, sent, now)
        else:
            self._adopt(self._agreed_rate(count), sent, now)
            self._fallback = self._bucket_rate(count)
            expected, self._stretch, self._count = count.rate(self._window) * self._window, count, count
        if self.limit == inf:
            self.burst, self.review_at = max(BURST_SPEED * expected, SLOWEST_BURST), now + 1

    def _agreed_rate(self, count: Count) -> float:
        if self._count is None or self._stretch is None:
            return inf
        silence, period = count.began - self._stretch.ended, count.began - self._stretch.began
        self._window = 1.0 if silence < 1.9 else period if period < 40 else 60.0
        # A burst that spans two windows counts up to double, so the lower count is the true one.
        low, high = sorted((self._count.rate(self._window), count.rate(self._window)))
        if high > 2 * low:
            return inf
        achieved = count.accepted / (count.ended - self._stretch.ended)
        return min(low, max(0.9 * self._too_fast, achieved))

    def _bucket_rate(self, count: Count) -> float | None:
        """Unequal counts suggest a bucket, which refilled during a quick burst. Only a refusal will confirm it."""
        seconds = count.ended - count.began
        if self.limit == inf or self._count is None or self._count.accepted == count.accepted or seconds > QUICK_BURST:
            return None
        return min(self.limit, count.accepted / (self._window + seconds))

    def _adopt(self, limit: float, sent: int, now: float) -> None:
        if limit < inf:
            # A few calls a second may be only a small burst allowance or a cap on calls in flight: doubt it sooner.
            self._trust = max(self._trust, min(FIRST_TRUST, 3.5 * limit), self._trial_seconds())
        self._settle(limit, sent, now)

    def _try_faster(self, sent: int, now: float) -> None:
        held, step = self.limit, self._raise
        if step > 8:
            self._trust = 0.0
            self._settle(inf, sent, now)
            return
        self._settle(held * step, sent, now)
        self._fallback, self._raise, self.review_at = held, step**2, now + self._trial_seconds()

    def _trial_seconds(self) -> float:
        return max(5.0, 2 * self._window)

    def _settle(self, limit: float, sent: int, now: float) -> None:
        self.limit, self.burst, self._changed = limit, inf, sent
        self.review_at = inf if limit == inf else now + self._trust
        self._fallback, self._raise, self._trimmed = None, FIRST_RAISE, False
        self._drip.clear()
