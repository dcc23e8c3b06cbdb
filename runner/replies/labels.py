"""Finding the options' labels among a reply's words."""

from collections import Counter
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from typing import NamedTuple

from runner.replies.cues import Cues
from runner.replies.patterns import compiled
from runner.replies.words import LINE, UNSPACED, in_words, is_mark

Found = tuple[int, int]  # an option, and the position after its label

_MOST_INSERTED = 4
_FEWEST_LETTERS = 3  # of a label that is cut short
_STEM = 7  # letters that two forms of a word share
_TELLING = 5  # letters in the shortest word that can stand for a label


class Labels:
    """The labels of one question. An option is known by its number as shown."""

    def __init__(self, shown: tuple[str, ...], cues: Cues) -> None:
        self.count = len(shown)
        self._cues = cues
        own = {option: _label(label, option, len(shown), cues) for option, label in enumerate(shown, 1)}
        labelled = {option: label for option, label in own.items() if label.words}
        self.words = {option: label.words for option, label in labelled.items()}
        self.only_ends = len(self.words) < self.count
        self._needed = {option: label.needed for option, label in labelled.items()}
        self._in_any_order = {option: label.in_any_order for option, label in labelled.items()}
        self._stems = {option: label.stems for option, label in labelled.items()}
        self._begun_by: dict[str, list[int]] = {}  # the options whose whole label a word may begin
        for option, label in labelled.items():
            for word in {label.words[0], *label.needed}:
                self._begun_by.setdefault(word, []).append(option)
        # Every word that may begin a label, whole or cut short.
        self.openers = set(self._begun_by).union(*(label.beginnings for label in labelled.values()))

    @cached_property
    def _owners(self) -> dict[str, int | None]:
        """By stem, its option. None for one that several share."""
        owners: dict[str, int | None] = {}
        for option, stems in self._stems.items():
            owners |= {stem: None if stem in owners else option for stem in stems}
        return owners

    def has_stem_of(self, word: str) -> bool:
        return word[:_STEM] in self._owners

    def whole_at(self, words: list[str], start: int) -> Found | None:
        """The fullest label that begins at a word, unless two fit equally."""
        found = []
        for option in self._begun_by.get(words[start], ()):
            if end := self._end_of(option, words, start):
                found.append((len(self._in_any_order[option]), end, words[start:end] == self.words[option], option))
        found.sort()
        if not found or (len(found) > 1 and found[-1][:3] == found[-2][:3]):
            return None
        return found[-1][3], found[-1][1]

    def cut_short(self, words: list[str]) -> int | None:
        """The one option whose label begins with these words, if they are a fair part of it."""
        begun = self.beginning_with(words)
        letters = len("".join(words))
        if len(begun) != 1 or letters < _FEWEST_LETTERS:
            return None
        return begun[0] if 3 * letters >= len("".join(self.words[begun[0]])) else None

    def beginning_with(self, words: list[str]) -> list[int]:
        beginning = " ".join(words)
        return [option for option, own in self.words.items() if " ".join(own).startswith(beginning)]

    def part_at(self, words: list[str], start: int) -> Found | None:
        """A part of a label that has a word of its own, such as "thrift" or "more say"."""
        common = _common_stems(self._cues)
        for option, stems in self._stems.items():
            if words[start][:_STEM] not in stems:
                continue
            part = list(takewhile(lambda word: word[:_STEM] in stems, words[start : start + 20]))  # noqa: B023
            while part and is_mark(part[-1]):
                part.pop()
            own = [word for word in part if self._owners.get(word[:_STEM]) == option and not is_mark(word)]
            is_telling = any(len(word) >= _TELLING and word[:_STEM] not in common for word in own)
            content = [word for word in part if len(word) > 2 and word not in self._cues.words("glue")]
            if part[:1] == content[:1] and (is_telling or (own and len(content) > 1)):
                return option, start + len(part)
        return None

    def fits(self, number: int, label: int) -> bool:
        """Whether a number goes with a label. An end label also describes the unlabelled points near it."""
        return number == label or (number not in self.words and abs(number - label) <= (self.count - 1) / 3)

    def sharpens(self, strong: int, weak: int) -> bool:
        """Whether one label is another made stronger, as "Strongly agree" is of "Agree"."""
        at_end = strong in (1, self.count) and abs(strong - weak) == 1 and self.count > 3
        return at_end and weak in self._needed and self._needed[weak] < self._needed.get(strong, Counter())

    def opposed(self, one: int, other: int) -> bool:
        """Whether two options lie on different sides of the middle."""
        middle = (self.count + 1) / 2
        return (one - middle) * (other - middle) < 0

    def _end_of(self, option: int, words: list[str], start: int) -> int | None:
        """A label's words may come in any order ("agree strongly"), with a few small ones between them."""
        own = self.words[option]
        if words[start : start + len(own)] == own:
            return start + len(own)
        if not own[0].isascii() and compiled(UNSPACED).match(own[0]):
            return None
        missing = list(self._in_any_order[option])
        for end, word in enumerate(words[start : start + len(own) + _MOST_INSERTED], start + 1):
            if word in missing:
                missing.remove(word)
            elif not self._may_insert(option, word):
                return None
            if not missing:
                return end + (own[-1] == ")" and words[end : end + 1] == [")"])
        return None

    def _may_insert(self, option: int, word: str) -> bool:
        if word in self._cues.small_words or (word in self.words[option] and word not in self._needed[option]):
            return True
        return option in (1, self.count) and word in self._cues.words("emphasis")


labels_for = lru_cache(maxsize=1024)(Labels)


class _Label(NamedTuple):
    words: list[str]
    needed: Counter[str]  # those that a reply cannot leave out
    in_any_order: tuple[str, ...]  # the same, each as often as it is needed
    stems: set[str]
    beginnings: set[str]  # what may be left of its first word, where a reply is cut short


@lru_cache(1 << 13)  # shuffling gives many orders of the same labels
def _label(label: str, option: int, count: int, cues: Cues) -> _Label:
    words = _own_words(label, option, count, cues)
    if not words:
        return _Label([], Counter(), (), set(), set())
    said = words[2:] if words[0] in cues.words("particles") and words[1:2] == [","] else words
    needed = [word for word in said if not is_mark(word) and word not in cues.words("fillers")] or said
    return _Label(
        words=words,
        needed=Counter(needed),
        in_any_order=tuple(needed),
        stems={word[:_STEM] for word in words},
        beginnings={words[0][:length] for length in range(_FEWEST_LETTERS, len(words[0]))},
    )


@cache
def _common_stems(cues: Cues) -> set[str]:
    return {word[:_STEM] for word in cues.words("common") | cues.words("insertions")}


def _own_words(label: str, option: int, count: int, cues: Cues) -> list[str]:
    """A label's words without its own number. One that could be taken for an option's number is no label."""
    words = cues.respelled(in_words(label)).replace(LINE, "").split()
    if len(words) > 2 and words[0] == str(option) and words[1] in ".):=-" and not words[2].isdigit():
        words = words[2:]
    while words and words[-1] in ".!":
        words.pop()
    return [] if len(words) == 1 and words[0] in map(str, range(count + 1)) else words
