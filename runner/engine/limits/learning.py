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
BURST_SPEED = 8  # times the last count, a second: faster overshoots the wall, slower wastes the window
SLOWEST_BURST = 20.0
DRIP_SHARE = 0.02  # of calls; fewer refusals than this are not worth slowing down for
FIRST_RAISE = 1.25
TRIAL_WINDOWS = 5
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
        self._count: Count | None = None
        self._began, self._first, self._refused = now, 0, 0  # the stretch since the last silence
        self._wall: float | None = None
        self._silence = 1.0
        self._recent: deque[int] = deque(maxlen=32)
        self._drip: list[Refusal] = []
        self._changed = 0  # the first call sent under the present limit
        self._trimmed = False
        self._too_fast = inf
        self._before_trial: float | None = None
        self._raise = FIRST_RAISE
        self._trust = 0.0  # seconds between trials
        self._costly = False  # whether a refusal costs a whole second or more

    def refused(self, call: Refusal, hint: float | None, sent: int, now: float) -> float:
        """Take in a 429, when `sent` calls have gone in all. Gives the seconds of silence that it calls for."""
        if call.number < self._first:
            return 0.0
        self._refused += 1
        self._costly = hint is not None and hint >= 1
        if self._wall is not None or call.number < self._changed:
            return 0.0
        if self._before_trial is not None:
            self._trust = min(2 * self._trust, max(LONGEST_TRUST, self._trust))
            self._settle(self._before_trial, sent, now)
            return 0.0
        self._recent.append(call.number)
        nothing_through = self._refused == sent - self._first and self._count is not None
        if (hint or 0) >= LONG_HINT or self._is_dense() or (nothing_through and self._silence > 1):
            self._wall, self.review_at = call.sent, now
            self._silence = min(2 * self._silence, LONGEST_SILENCE) if nothing_through else 1.0
            return 1.0 if hint else self._silence
        self._follow_drip(call, sent, now)
        return 0.0

    def review(self, sent: int, now: float) -> None:
        if self._wall is not None:
            self._end_silence(Count(sent - self._first - self._refused, self._began, self._wall), sent, now)
        elif self.limit == inf:
            self.burst = self.review_at = inf
        else:
            self._try_faster(sent, now)

    def _is_dense(self) -> bool:
        """Two in three of the latest calls were refused. The more scattered refusals before, the more it takes."""
        needed = max(3, len(self._recent) // 2 + 1)
        latest = sorted(self._recent)[-needed:]
        return len(latest) == needed and latest[-1] - latest[0] + 1 <= 1.5 * needed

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
            self._trust = self._trust or TRIAL_WINDOWS * self._window
            self._settle((calls - refused) / seconds, sent, now)
            self._trimmed = True

    def _end_silence(self, count: Count, sent: int, now: float) -> None:
        self._wall, self._began, self._first, self._refused = None, now, sent, 0
        self._recent.clear()
        if not count.accepted:
            self._count = self._count or count
            self._settle(self.limit, sent, now)
            self._start_count(0, now)
        elif self.limit < inf:
            failed_soon = count.ended - count.began < 2.5 * self._window
            self._too_fast = self.limit if failed_soon else inf
            expected = self.limit * self._window
            self._settle(inf, sent, now)
            self._start_count(expected, now)
        else:
            self._settle(self._agreed_rate(count), sent, now)
            self._count = count
            self._start_count(count.rate(self._window) * self._window, now)

    def _start_count(self, expected: float, now: float) -> None:
        if self.limit == inf:
            self.burst, self.review_at = max(BURST_SPEED * expected, SLOWEST_BURST), now + 1

    def _agreed_rate(self, count: Count) -> float:
        earlier = self._count
        if earlier is None or not earlier.accepted:
            return inf
        period = count.began - earlier.began
        self._window = 1.0 if count.began - earlier.ended < 1.9 else period if period < 15 else 60.0
        # A burst that spans two windows counts up to double, so the lower count is the true one.
        low, high = sorted((earlier.rate(self._window), count.rate(self._window)))
        if high > 2 * low:
            return inf
        self._trust = max(self._trust, 60.0 if self._costly else 0, TRIAL_WINDOWS * self._window)
        achieved = count.accepted / (count.ended - earlier.ended)
        return min(low, max(0.9 * self._too_fast, achieved))

    def _try_faster(self, sent: int, now: float) -> None:
        held = self.limit
        step = FIRST_RAISE if self._before_trial is None else self._raise**2
        if step > 8:
            self._trust = 0.0
            self._settle(inf, sent, now)
            return
        self._settle(held * step, sent, now)
        self._before_trial, self._raise, self.review_at = held, step, now + TRIAL_WINDOWS * self._window

    def _settle(self, limit: float, sent: int, now: float) -> None:
        self.limit, self.burst, self._changed = limit, inf, sent
        self.review_at = inf if limit == inf else now + self._trust
        self._before_trial, self._trimmed = None, False
        self._drip.clear()
