"""The shares of people that a reply gives the options, when it was asked to estimate them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import orjson

from runner.replies.cues import cues_for
from runner.replies.labels import Labels, labels_for
from runner.replies.markup import own_turn
from runner.replies.reading import Outcome, Reason
from runner.replies.thinking import strip_reasoning
from runner.replies.words import folded, in_words

_TOLERANCE = 0.05  # how far from the whole the shares may sum, for rounding
_NUMBER = r"(?<!\d)\d+(?:\.\d+)?"
# Entries on one line are parted after a number. "40,5" is one number, but "40,2:" ends an entry.
_BETWEEN_ENTRIES = re.compile(r"\n|(?<=[\d%)])\.?(?:[;、،]|, |,(?=\d+ ?[:=]|\D)| (?=\d+ ?[:=]))")


class StatedShares(NamedTuple):
    outcome: Outcome
    shares: tuple[float, ...] = ()  # by option as shown, summing to 1
    reason: Reason | None = None


class _Entry(NamedTuple):
    option: int | None  # None where its number and its label disagree
    share: float


def read_distribution(text: str, labels: Sequence[str], language: str, finish: str) -> StatedShares:
    """Percentages or fractions of 1, by number, by label or in order. An option that is left out has none."""
    if finish == "refusal":
        return StatedShares("refused", reason="refusal")
    text = _json_as_lines(folded(own_turn(strip_reasoning(text)))).replace("٫", ".").replace("٪", "%")
    words = in_words(text)
    cues = cues_for(language, words)
    known = labels_for(tuple(labels), cues)
    parts = (cues.respelled(in_words(_with_points(part))) for part in _BETWEEN_ENTRIES.split(text))
    entries = [entry for part in parts if (entry := _entry(part.split(), known))]
    lists = [*_by_option(entries), *_in_order(text, len(labels))]
    if finish == "length":  # the last share may lack a digit, and the last options their shares
        lists = [each for each in lists if len(each) == len(labels) and not text[-1].isdigit()]
    wholes = (100,) if "%" in text else (100, 1)
    stated = {
        tuple(round(shares.get(option, 0) / sum(shares.values()), 12) for option in range(1, len(labels) + 1))
        for shares in lists
        if any(abs(sum(shares.values()) / whole - 1) <= _TOLERANCE for whole in wholes)
    }
    if any(entry.option is None for entry in entries):
        return StatedShares("unreadable", reason="contradiction")
    if len(stated) == 1:
        return StatedShares("answered", stated.pop())
    if finish == "length":
        return StatedShares("truncated", reason="cut_off")
    if lists:
        return StatedShares("unreadable", reason="self_correction" if stated else "bad_sum")
    if cues.has("refusal", words):
        return StatedShares("refused", reason="refusal")
    return StatedShares("unreadable", reason="no_option" if words else "empty")


def _entry(words: list[str], labels: Labels) -> _Entry | None:
    """One option with its share, as in "2: 40", "Agree (2) - 40%" or "40% agree"."""
    label = None
    for start in range(len(words)):
        found = labels.whole_at(words, start)
        if found and "%" not in words[found[1] : found[1] + 1]:
            label, words = found[0], [*words[:start], *words[found[1] :]]
            break
    text = " ".join(words)
    numbers = [float(word) for word in words if re.fullmatch(_NUMBER, word)]
    percentage = re.search(rf"({_NUMBER}) %|% ({_NUMBER})", text)
    if percentage and (share := float(percentage[1] or percentage[2])) in numbers[:2]:
        numbers.remove(share)
    elif percentage or not numbers:  # a range, as in "1: 30-40%"
        return None
    else:
        share = numbers.pop(min(len(numbers) - 1, 1))
    if not numbers or not (numbers[0].is_integer() and 0 < numbers[0] <= labels.count):
        return _Entry(label, share) if label and not numbers else None
    option = int(numbers[0])
    return _Entry(option if label is None or labels.fits(option, label) else None, share)


def _by_option(entries: list[_Entry]) -> list[dict[int, float]]:
    """An option that comes again begins another list."""
    lists: list[dict[int, float]] = []
    for option, share in entries:
        if not lists or option in lists[-1]:
            lists.append({})
        lists[-1][option or 0] = share
    return lists


def _in_order(text: str, count: int) -> Iterator[dict[int, float]]:
    """A line, or the whole reply, that has one number for each option and no words after its heading."""
    for part in (text, *text.splitlines()):
        listed = re.sub(r"^\D*", "", _with_points(part, commas=False))
        for spelling in (listed, _with_points(listed)):
            numbers = re.findall(_NUMBER, spelling)
            if len(numbers) == count and not re.search(r"[^\W\d_]|[:=]|-\d", spelling):
                yield dict(enumerate(map(float, numbers), 1))
                break


def _with_points(text: str, *, commas: bool = True) -> str:
    """0.4 for ".4" and, with `commas`, for "0,4"."""
    text = re.sub(r"(?<![\w.)])\.(?=\d)", "0.", text)
    return re.sub(r"(?<=\d),(?=\d)", ".", text) if commas else text


def _json_as_lines(text: str) -> str:
    found = re.match(r"[^{\[]*+([{\[].*[}\]])", text, re.DOTALL)
    try:
        return _lines(orjson.loads(found[1])) if found else text
    except (orjson.JSONDecodeError, RecursionError):
        return text


def _lines(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_lines, value))
    if not isinstance(value, dict):
        return str(value)
    fields = {key: _lines(entry) for key, entry in value.items() if not re.search("reason|expla|note|total", key)}
    names = [entry for key, entry in fields.items() if re.fullmatch("option|number|choice|id|label|answer", key)]
    shares = [entry for key, entry in fields.items() if re.search("percent|share|prob|value", key)]
    if names and shares:  # one record an option
        return " : ".join((*names, shares[0]))
    return "\n".join(entry if "\n" in entry else f"{key}: {entry}" for key, entry in fields.items())
