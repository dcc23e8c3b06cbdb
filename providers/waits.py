"""How long a host asks us to wait, in any of the forms that hosts use."""

import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_UNITS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hou": 3600, "d": 86400}
_PART = r"([0-9]{1,12}(?:\.[0-9]+)?) ?(ms|milliseconds?|seconds?|secs?|minutes?|mins?|hours?|[smhd])(?![a-z]) ?"
_DURATION = re.compile(rf"(?:{_PART})+")
_IN_WORDS = re.compile(rf"(?:try again|retry) (?:in|after) ((?:{_PART})+)")
_ALLOWANCES = (
    *((f"x-ratelimit-remaining-{what}", f"x-ratelimit-reset-{what}") for what in ("requests", "tokens")),
    *(
        (f"anthropic-ratelimit-{what}-remaining", f"anthropic-ratelimit-{what}-reset")
        for what in ("requests", "tokens", "input-tokens", "output-tokens")
    ),
)
_LONGEST = 366 * 86400


def wait_hint(headers: Mapping[str, str], retry_delay: str, message: str, limited: bool) -> float | None:
    """Seconds. Reset times count only where a limit was hit, since hosts send them with every response."""
    hints = _hints(headers, retry_delay, message, limited)
    return next((hint for hint in hints if hint is not None), None)


def _hints(headers: Mapping[str, str], retry_delay: str, message: str, limited: bool) -> Iterator[float | None]:
    # The host's own clock, so that ours being wrong does not matter.
    now = _moment(headers.get("date", "")) or time.time()
    yield _seconds(headers.get("retry-after-ms", "") + "ms", now)
    yield _seconds(headers.get("retry-after", ""), now)
    yield _seconds(retry_delay, now)
    if said := _IN_WORDS.search(message.lower()):
        yield _seconds(said[1], now)
    if limited:
        resets = [_seconds(headers.get(reset, ""), now) for left, reset in _ALLOWANCES if headers.get(left) == "0"]
        yield max((reset for reset in resets if reset is not None), default=None)
        yield _seconds(headers.get("x-ratelimit-reset", ""), now)


def _seconds(text: str, now: float) -> float | None:
    """From `1.5`, `6m0s`, a date, or a time since the epoch in seconds or milliseconds."""
    text = text.strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", text):
        number = float(text)
        seconds = number / 1000 - now if number > 1e12 else number - now if number > 1e9 else number
    elif _DURATION.fullmatch(text):
        seconds = sum(float(amount) * _UNITS[unit[:3]] for amount, unit in re.findall(_PART, text))
    elif (moment := _moment(text)) is not None:
        seconds = moment - now
    else:
        return None
    return max(seconds, 0.0) if seconds <= _LONGEST else None


def _moment(text: str) -> float | None:
    for parse in (parsedate_to_datetime, datetime.fromisoformat):
        try:
            moment = parse(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            continue
    return None
