"""The ways in which a host enforces a rate limit. Each takes the time as an argument, so any clock can drive it."""

import random
from collections import deque
from dataclasses import dataclass, field
from math import floor
from typing import Protocol


class Enforcer(Protocol):
    def check(self, now: float, size: float = 1) -> float | None:
        """None if the call is accepted; otherwise the seconds until one would be."""


@dataclass
class FixedWindow:
    limit: float
    window: float = 1.0
    counts_refused: bool = False
    _index: int = 0
    _used: float = 0.0

    def check(self, now: float, size: float = 1) -> float | None:
        index = floor(now / self.window)
        if index != self._index:
            self._index, self._used = index, 0.0
        accepted = self._used + size <= self.limit
        if accepted or self.counts_refused:
            self._used += size
        return None if accepted else (index + 1) * self.window - now


@dataclass
class SlidingWindow:
    limit: float
    window: float = 1.0
    counts_refused: bool = False
    _calls: deque[tuple[float, float]] = field(default_factory=deque)
    _used: float = 0.0

    def check(self, now: float, size: float = 1) -> float | None:
        while self._calls and self._calls[0][0] <= now - self.window:
            self._used -= self._calls.popleft()[1]
        accepted = self._used + size <= self.limit
        if accepted or self.counts_refused:
            self._calls.append((now, size))
            self._used += size
        if accepted:
            return None
        excess = self._used + size - self.limit
        for at, held in self._calls:
            excess -= held
            if excess <= 0:
                return at + self.window - now
        return self.window


@dataclass
class TokenBucket:
    """Holds `limit`, and refills in `window` seconds. A refused call that counts takes what little is left."""

    limit: float
    window: float = 1.0
    counts_refused: bool = False
    _used: float = 0.0
    _at: float = 0.0

    def check(self, now: float, size: float = 1) -> float | None:
        rate = self.limit / self.window
        self._used, self._at = max(0.0, self._used - (now - self._at) * rate), now
        if self._used + size <= self.limit:
            self._used += size
            return None
        if self.counts_refused:
            self._used = self.limit
        return (self._used + size - self.limit) / rate


@dataclass
class AtRandom:
    """Refuses a share of calls, whatever their rate."""

    share: float
    seed: int = 0

    def __post_init__(self) -> None:
        self._random = random.Random(self.seed)

    def check(self, now: float, size: float = 1) -> float | None:
        return 0.01 if self._random.random() < self.share else None


WINDOWS = {"fixed": FixedWindow, "sliding": SlidingWindow, "bucket": TokenBucket}
