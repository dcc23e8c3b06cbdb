"""A reply's words, made ready for finding the options among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import compress, count
from typing import NamedTuple

from runner.replies.codes import by_position
from runner.replies.cues import LABEL, NUMBER, Cues, cues_for
from runner.replies.labels import Labels, labels_for
from runner.replies.markup import as_prose, own_turn
from runner.replies.patterns import WordPattern, compiled
from runner.replies.words import LINE, emphasised, in_words, is_mark

_CONTEXT_WORDS = 30
_SENTENCE_ENDS = frozenset((".", "!", "?", LINE))
_END_CHARACTERS = 6_000  # an answer stands near one end of a reply, so the middle of a huge one is not read


@dataclass(slots=True, eq=False)
class Span:
    start: int
    end: int
    numbered: bool  # otherwise it is only a label

    @property
    def sign(self) -> str:
        return NUMBER if self.numbered else LABEL


class _Prose(NamedTuple):
    """As far as a reply can be made ready without its question's labels."""

    plain: str  # without markup
    text: str  # its words
    cues: Cues
    respelled: list[str]
    vocabulary: set[str]  # of `respelled`
    numbers: list[str]  # see `_numbers_in`


@lru_cache(1)  # a reply may be read twice, against the labels of two languages
def _prose_of(text: str, language: str) -> _Prose:
    if len(text) > 2 * _END_CHARACTERS:
        head, tail = text[:_END_CHARACTERS].rpartition(" ")[0], text[-_END_CHARACTERS:].partition(" ")[2]
        text = f"{head} omitted\nomitted {tail}"
    plain = as_prose(own_turn(text))
    joined = in_words(plain)
    vocabulary = set(words := joined.split())
    cues = cues_for(language, joined, vocabulary)
    if (respelled := cues.respelled(joined)) != joined:
        vocabulary = set(words := respelled.split())
    return _Prose(plain, joined, cues, words, vocabulary, _numbers_in(respelled))


def _numbers_in(text: str) -> list[str]:
    """Every word that is a number, and perhaps parts of other words."""
    return compiled(r"[0-9][0-9.]*").findall(text)


class ReplyText:
    def __init__(
        self, text: str, shown: tuple[str, ...], language: str, *, many: bool, codes: Sequence[int] = ()
    ) -> None:
        self._plain, self.text, self.cues, said, self.vocabulary, self.numbers = _prose_of(text, language)
        self.labels = labels_for(shown, self.cues)
        self.many = many  # whether it may pick several options
        self._ends_in_line = not text.endswith("\n")
        words = said
        if not self.cues.number_words.isdisjoint(self.vocabulary):
            words = _with_digits(words, self.cues, self.labels, codes)
        numbers = self.numbers if words == said else _numbers_in(" ".join(words))
        if len(numbers) > 1 or str(len(shown)) in numbers:  # each of `_scale_steps` needs its top, or two numbers
            words = _without_scale(" ".join(words), len(shown), self.cues, many).split()
        if words != said:
            self.vocabulary, self.numbers = set(words), _numbers_in(" ".join(words))
        self.words = [*words, LINE]
        self._sides: dict[tuple[int, int], tuple[str, str]] = {}

    @cached_property
    def emphasised(self) -> set[str]:
        return set(map(self.cues.respelled, emphasised(self._plain)))

    def between(self, start: int, end: int) -> str:
        return " ".join(self.words[start if start > 0 else 0 : end])

    def sentence_of(self, span: Span) -> tuple[int, int]:
        """Its start and end. A line that ends in a colon runs on."""
        start, end = span.start, span.end
        words = self.words
        earliest, latest = max(start - _CONTEXT_WORDS, 0), min(end + _CONTEXT_WORDS, len(words))
        while start > earliest and (words[start - 1] not in _SENTENCE_ENDS or words[start - 2 : start] == [":", LINE]):
            start -= 1
        while end < latest and words[end] not in _SENTENCE_ENDS:
            end += 1
        return start, end + 1

    def sides(self, span: Span) -> tuple[str, str]:
        """What its sentence has before it, and after it."""
        if (found := self._sides.get(place := (span.start, span.end))) is None:
            start, end = self.sentence_of(span)
            before = self.between(start, span.start).replace(f" {LINE}", "")
            found = self._sides[place] = before, self.between(span.end, end)
        return found

    def before(self, span: Span) -> str:
        return self.sides(span)[0]

    def after(self, span: Span) -> str:
        return self.sides(span)[1]

    def around(self, span: Span) -> str:
        """Its sentence, with a sign in its place, as the cues are written."""
        before, after = self.sides(span)
        return f"{before} {span.sign} {after.removeprefix(') ')}".lstrip()

    def leads_line(self, span: Span) -> bool:
        """Whether only a bullet, a letter or a word such as "option" stands before it on its line."""
        ahead = self.between(span.start - 7, span.start).rpartition(LINE)[2]
        if not ahead:
            return True
        ahead = compiled(r"^ ?[a-h] \)").sub("", self.cues.without("option", ahead))
        return all(is_mark(word) and word not in ".,:?" for word in ahead.split())

    def ends_line(self, span: Span) -> bool:
        rest = self.between(span.end, span.end + 7).partition(LINE)[0]
        return all(is_mark(word) and word != "?" for word in rest.split())

    def ends_reply(self, span: Span) -> bool:
        return all(map(is_mark, self.words[span.end :]))

    def stops_at(self, span: Span) -> bool:
        return span.end == len(self.words) - 1 and self._ends_in_line


def _with_digits(said: list[str], cues: Cues, labels: Labels, codes: Sequence[int]) -> list[str]:
    """Write as digits the number words that stand as an answer does."""
    words = [LINE, *said, LINE]
    for position in compress(count(), map(cues.numbers.__contains__, words)):
        word = words[position]
        if not labels.whole_at(words, position):
            context = " ".join([*words[max(position - 6, 0) : position], NUMBER, *words[position + 1 : position + 4]])
            if cues.has("number_word", context) or (cues.has("choice", context) and word not in cues.words("common")):
                words[position] = by_position(str(cues.numbers[word]), codes)
    return " ".join(words[1:-1]).split()


def _without_scale(text: str, top: int, cues: Cues, many: bool) -> str:
    """Put ‡ for "1 to 10" and † for "out of 10". A number on another scale becomes 0, which is no option."""
    any_step, steps = _scale_steps(top, cues, many)
    for pattern, replacement in steps if any_step.is_in(text) else ():
        text = pattern.sub(replacement, text)
    return text


@cache
def _scale_steps(top: int, cues: Cues, many: bool) -> tuple[WordPattern, list[tuple[WordPattern, str]]]:
    """A pattern that finds what any step would, and each step with its replacement."""
    between, also, to, out_of, within = map(cues.expression, ("between", "and", "to", "out_of", "within"))
    aside = r"(?: \( [^()¶]{1,60} \))?"
    steps = []
    if top > 2:
        up_to = rf"(?!- ){to}" if many and top < 6 else to  # "1-4" may be a ranking
        upwards, downwards = rf"[01]{aside} {up_to} {top}{aside}", rf"{top}{aside} (?!- ){to} 1{aside}"
        steps += [(rf"{between} [01] {also} {top}|(?:{upwards}|{downwards})(?: {within})?", "‡")]
    if not many:
        steps += [
            (rf"(?<=\d ){out_of} {top}", "†"),
            (rf"{top} {within} (\d+(?:\.\d+)?)", r"\1 †"),
            (rf"{top} {within}|(?!/){out_of} {top}", "‡"),
            (rf"\d+ (?:{out_of}|{within}) \d+", "0"),
        ]
    any_step = WordPattern("|".join(pattern for pattern, _ in steps) or "(?!)")
    return any_step, [(WordPattern(pattern), replacement) for pattern, replacement in steps]
