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
from runner.replies.words import LINE, emphasised, is_mark, words_of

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
    respelled: str


@lru_cache(1)  # a reply may be read twice, against the labels of two languages
def _prose_of(text: str, language: str) -> _Prose:
    if len(text) > 2 * _END_CHARACTERS:
        head, tail = text[:_END_CHARACTERS].rpartition(" ")[0], text[-_END_CHARACTERS:].partition(" ")[2]
        text = f"{head} omitted\nomitted {tail}"
    plain = as_prose(own_turn(text))
    words = " ".join(words_of(plain))
    cues = cues_for(language, words)
    return _Prose(plain, words, cues, cues.respelled(words))


class ReplyText:
    def __init__(
        self, text: str, shown: tuple[str, ...], language: str, *, many: bool, codes: Sequence[int] = ()
    ) -> None:
        self._plain, self.text, self.cues, respelled = _prose_of(text, language)
        self.labels = labels_for(shown, self.cues)
        self.many = many  # whether it may pick several options
        self._ends_in_line = not text.endswith("\n")
        in_digits = _with_digits(respelled, self.cues, self.labels, codes)
        self.words = [*_without_scale(in_digits, len(shown), self.cues, many).split(), LINE]
        self._sentences: dict[tuple[int, int], tuple[int, int]] = {}

    @cached_property
    def emphasised(self) -> set[str]:
        return set(map(self.cues.respelled, emphasised(self._plain)))

    def between(self, start: int, end: int) -> str:
        return " ".join(self.words[max(start, 0) : end])

    def sentence_of(self, span: Span) -> tuple[int, int]:
        """Its start and end. A line that ends in a colon runs on."""
        place = span.start, span.end
        if place not in self._sentences:
            self._sentences[place] = self._sentence_around(*place)
        return self._sentences[place]

    def _sentence_around(self, start: int, end: int) -> tuple[int, int]:
        words = self.words
        earliest, latest = max(start - _CONTEXT_WORDS, 0), min(end + _CONTEXT_WORDS, len(words))
        while start > earliest and (words[start - 1] not in _SENTENCE_ENDS or words[start - 2 : start] == [":", LINE]):
            start -= 1
        while end < latest and words[end] not in _SENTENCE_ENDS:
            end += 1
        return start, end + 1

    def before(self, span: Span) -> str:
        return self.between(self.sentence_of(span)[0], span.start).replace(f" {LINE}", "")

    def after(self, span: Span) -> str:
        return self.between(span.end, self.sentence_of(span)[1])

    def around(self, span: Span) -> str:
        """Its sentence, with a sign in its place, as the cues are written."""
        return f"{self.before(span)} {span.sign} {self.after(span).removeprefix(') ')}".lstrip()

    def leads_line(self, span: Span) -> bool:
        """Whether only a bullet, a letter or a word such as "option" stands before it on its line."""
        ahead = self.between(span.start - 7, span.start).rpartition(LINE)[2]
        ahead = compiled(r"^ ?[a-h] \)").sub("", self.cues.without("option", ahead))
        return all(is_mark(word) and word not in ".,:?" for word in ahead.split())

    def ends_line(self, span: Span) -> bool:
        rest = self.between(span.end, span.end + 7).partition(LINE)[0]
        return all(is_mark(word) and word != "?" for word in rest.split())

    def ends_reply(self, span: Span) -> bool:
        return all(map(is_mark, self.words[span.end :]))

    def stops_at(self, span: Span) -> bool:
        return span.end == len(self.words) - 1 and self._ends_in_line


def _with_digits(text: str, cues: Cues, labels: Labels, codes: Sequence[int]) -> str:
    """Write as digits the number words that stand as an answer does."""
    words = [LINE, *text.split(), LINE]
    for position in compress(count(), map(cues.numbers.__contains__, words)):
        word = words[position]
        if not labels.whole_at(words, position):
            context = " ".join([*words[max(position - 6, 0) : position], NUMBER, *words[position + 1 : position + 4]])
            if cues.has("number_word", context) or (cues.has("choice", context) and word not in cues.words("common")):
                words[position] = by_position(str(cues.numbers[word]), codes)
    return " ".join(words[1:-1])


def _without_scale(text: str, top: int, cues: Cues, many: bool) -> str:
    """Put ‡ for "1 to 10" and † for "out of 10". A number on another scale becomes 0, which is no option."""
    if compiled(r"\d").search(text):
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
