"""The cue words of each language, as patterns. The English file of cues says what each one is for."""

import re
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from typing import Any

from runner.replies.patterns import WordPattern, compiled
from runner.replies.words import REMEMBERED_WORDS, UNSPACED, folded
from runner.survey.builtin import LANGUAGE_FOLDERS

NUMBER, LABEL = "#", "§"  # stand for the option in the text that a cue is matched against
# The later ones come first, since "second most important" holds "most important".
PLACES = {"fifth": 5, "fourth": 4, "third": 3, "second": 2, "first": 1, "next": 0}
_SHORTHAND = {"¤": f"[{NUMBER}{LABEL}]", " ***": r"(?: \S+)*?", " ...": r"(?: [^\s.?!;]+){0,4}", "~": r"\S*"}
_SHORT_CHARACTERS = 60


class Cues:
    """The cues of some languages together."""

    def __init__(self, languages: tuple[str, ...], *, covers_question: bool) -> None:
        self.covers_question = covers_question  # if not, a negation or a hedge may go unseen
        self._files = [_files()[language] for language in languages]
        self.expression = cache(self._expression)
        self.pattern = cache(lambda cue: _pattern(self.expression(cue)))
        self.words = cache(lambda cue: frozenset(word for words in self._entries(cue) for word in words.split("|")))
        self.numbers = {word: n for file in self._files for n, word in enumerate(file.get("numbers", ()), 1)}
        self.number_words = frozenset(self.numbers)
        self._rewrites = [(_pattern(_spelt_out(old)), new) for old, new in self._entries("rewrites")]
        # Without look-behinds, `re` can turn most alternatives down by their first letter.
        olds = (re.sub(r"^\(\?<![^()]*\)", "", old) for old, _ in self._entries("rewrites"))
        self._any_rewrite = _pattern(_spelt_out("|".join(olds)))
        self.small_words = self.words("insertions") | self.words("fillers")  # that may be put into a label
        # With a sign in the option's place, the short sentences that hold answers are much alike.
        self._short_has = lru_cache(1 << 12)(lambda cue, text: self.pattern(cue).is_in(text))
        self.split = lru_cache(1 << 10)(self._split)

    @cached_property
    def places(self) -> re.Pattern[str]:
        return _pattern("|".join(f"(?P<{cue}>{self.expression(cue)})" for cue in PLACES)).regex

    def has(self, cue: str, text: str) -> bool:
        return self._short_has(cue, text) if len(text) <= _SHORT_CHARACTERS else self.pattern(cue).is_in(text)

    def is_all(self, cue: str, text: str) -> bool:
        return self.pattern(cue).regex.fullmatch(text) is not None

    def _split(self, cue: str, text: str) -> tuple[str, ...]:
        return tuple(map(str.strip, self.pattern(cue).regex.split(text)))

    def without(self, cue: str, text: str) -> str:
        return self.pattern(cue).regex.sub("", text)

    def respelled(self, text: str) -> str:
        if self._any_rewrite.is_in(text):
            for old, new in self._rewrites:
                text = old.sub(new, text)
        return text

    def _entries(self, cue: str) -> list[Any]:
        return [entry for file in self._files for entry in file.get(cue, ())]

    def _expression(self, cue: str) -> str:
        return f"(?:{_spelt_out('|'.join(self._entries(cue))) or '(?!)'})"


def cues_for(language: str, text: str, words: set[str] | None = None) -> Cues:
    """The cues of the question's language, of English, and of any other language that the reply is in."""
    used: set[str] = set()
    for word in (set(text.split()) if words is None else words) - _SILENT_WORDS:
        if _any_foreign_telltale().is_in(word):
            used.update(_languages_of_word(word))
        elif len(_SILENT_WORDS) < REMEMBERED_WORDS:
            _SILENT_WORDS.add(word)
    if not text.isascii() and compiled(UNSPACED).search(text):
        used.update(_languages_of(text, _unspaced_languages()))
    return _cues_with(language, frozenset(used))


@cache
def _cues_with(language: str, others: frozenset[str]) -> Cues:
    asked = re.split("[-_]", language.strip().lower())[0]
    used = (code for code in _files() if code in ("en", asked, *others))
    return _cues(tuple(used), covers_question=asked in _files())


_cues = cache(Cues)
_pattern = cache(WordPattern)
_SILENT_WORDS: set[str] = set()  # known to point to no language but English


@lru_cache(REMEMBERED_WORDS)
def _languages_of_word(word: str) -> tuple[str, ...]:
    return _languages_of(word, _files())


def _languages_of(text: str, among: Iterable[str]) -> tuple[str, ...]:
    return tuple(code for code in among if _telltale(code).is_in(text))


@cache
def _unspaced_languages() -> list[str]:
    """Their telltales may be several characters, and so several words."""
    return [code for code, file in _files().items() if compiled(UNSPACED).search("".join(file["telltale"]))]


@cache
def _any_foreign_telltale() -> WordPattern:
    telltales = (entry for code, file in _files().items() if code != "en" for entry in file["telltale"])
    return WordPattern(_spelt_out("|".join(telltales)))


@cache
def _telltale(language: str) -> WordPattern:
    return WordPattern(_spelt_out("|".join(_files()[language]["telltale"])))


def _spelt_out(expression: str) -> str:
    for short, long in _SHORTHAND.items():
        expression = expression.replace(short, long)
    # Where a character is a word, a cue is still written without spaces.
    return re.sub(rf"\[[^\]]*\]|({UNSPACED})", lambda found: f"(?: ?{found[1]})" if found[1] else found[0], expression)


@cache
def _files() -> dict[str, dict[str, Any]]:
    import tomllib

    paths = sorted(LANGUAGE_FOLDERS.glob("*/cues.toml"))
    return {path.parent.name: tomllib.loads(folded(path.read_text("utf-8"))) for path in paths}
