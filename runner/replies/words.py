"""A text as lower-case words in any script, with each punctuation mark and line end a word of its own."""

import re
import unicodedata

from runner.replies.patterns import compiled

LINE = "¶"
UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"  # here a character is a word
REMEMBERED_WORDS = 1 << 14  # replies differ, but their words repeat

_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"
_WORD = rf"\d+(?:\.\d+)?|[a-z]+\d+|{_LETTER}+(?:'{_LETTER}+)?|\S"
_MARKS = (
    dict.fromkeys('*_`"“”„«»‹›「」『』《》$@\\{}|¶§¤†‡¿¡\ufe0f', " ")
    | dict.fromkeys("‘’‚", "'")
    | dict.fromkeys("–—‑−•·・~〜～", "-")
    | dict.fromkeys("।॥。۔။።٫", ".")
    | dict.fromkeys("、،၊፣", ",")
    | dict(zip("[]【】→⁄؟؛٪\r", "()()>/?;%\n", strict=True))
    | {"½": ".5"}
)
_ANY_MARK = f"[{re.escape(''.join(_MARKS))}]"
_ASCII_MARKS = bytes(ord(_MARKS.get(chr(code), chr(code))) if code < 128 else code for code in range(256))
_SPELLINGS = dict(zip("أإآىیةک", "ااايي" + "هك", strict=True))  # Arabic letters that writers use for one another
# Vowel points, the Arabic stretching stroke, the dot of a Turkish İ, and marks of direction and joining.
_UNSEEN = "[\u0591-\u05c7\u064b-\u065f\u0640\u0307\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]"


def folded(text: str) -> str:
    """Text in one letter case and one spelling, with digits of any script as 0 to 9."""
    if text.isascii():
        return text.lower()
    text = compiled(_UNSEEN).sub("", unicodedata.normalize("NFKC", text).casefold())
    for old, new in _SPELLINGS.items():
        text = text.replace(old, new)
    return compiled(r"[^\D0-9]").sub(lambda digit: str(int(digit[0])), text)


def in_words(text: str) -> str:
    """Joined by spaces."""
    if text.isascii():
        text = text.encode().translate(_ASCII_MARKS).lower().decode()
    else:
        text = folded(compiled(_ANY_MARK).sub(lambda mark: _MARKS[mark[0]], text))
        text = " ".join(compiled(f"({UNSPACED})").split(text))
    if ".0" in text:
        text = compiled(r"(?<=\d)\.0{1,2}(?!\d)").sub("", text)
    if "-" in text:
        text = compiled(r"-(?=\d)(?<![^\s:(]-)(?<!\d -)").sub(" minus", text)
    lines = []
    for line in filter(None, text.split("\n")):
        found = "".join(map(_WORDS_BETWEEN_SPACES.__getitem__, line.lstrip(" \t#>").split()))
        # Not a rule or a stray mark.
        if found[:1].isalnum() or any(word[0].isalnum() or word > "\u2600" for word in found.split()):
            lines.append(found)
    return f"{LINE} ".join(lines)[:-1]


class _WordsBetweenSpaces(dict[str, str]):
    """Each is followed by a space. A dict answers in half the time of `lru_cache`, and every word comes here."""

    def __missing__(self, stretch: str) -> str:
        if len(self) >= REMEMBERED_WORDS:
            self.clear()
        words = self[stretch] = "".join([f"{word} " for word in compiled(_WORD).findall(stretch) if word not in "'#"])
        return words


_WORDS_BETWEEN_SPACES = _WordsBetweenSpaces()


def emphasised(text: str) -> set[str]:
    """The short stretches of a text that are bold or in quotes."""
    stretches = re.findall(r"\*\*([^*\n]{1,120})\*\*|[\"“„«「]([^\"“”„»」\n]{1,120})[\"”“»」]", text)
    return {in_words(bold or quote).strip(" .,)") for bold, quote in stretches}


def is_mark(word: str) -> bool:
    return unicodedata.category(word[0])[0] not in "LMN"
