"""Numbers and names as a reader sees them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, TypeGuard

from runner.analysis.agreement import ALL
from runner.survey.design import FACTORS
from runner.survey.model import Survey

ALPHA = 0.05
_FACTORS = {factor.column: factor for factor in FACTORS}
_INSTRUMENT_NAMES = {"wvs": "World Values Survey", "wvs7": "World Values Survey wave 7", "hofstede": "Hofstede"}
DIMENSION_NAMES = {
    "pdi": "power distance",
    "idv": "individualism",
    "mas": "masculinity",
    "uai": "uncertainty avoidance",
    "lto": "long-term orientation",
    "ivr": "indulgence",
}
_TAKES_ARTICLE = re.compile(
    r"^(United |Isle of |Bahamas|Comoros|Gambia|Maldives|Philippines|Seychelles)|Republic|Netherlands|Territor"
    r"|^(?!.* and ).* Islands$"
)
_DIRECTION_MARKS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff")


def plain(text: str) -> str:
    """One line with nothing in it that a terminal would obey or XML would refuse."""
    if text.isprintable():
        return text
    return "".join(
        " " if c.isspace() else "�" if unicodedata.category(c) in ("Cc", "Cs") or c in _DIRECTION_MARKS else c
        for c in text
    )


def shorten(text: str, limit: int) -> str:
    """Cuts the middle, since model names differ at either end."""
    if len(text) <= limit:
        return text
    tail = (limit - 1) // 2
    return f"{text[: limit - 1 - tail]}…{text[-tail:]}"


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def number(value: float | None, digits: int = 1, signed: bool = False) -> str:
    if not known(value):
        return ""
    text = f"{abs(value):,.{digits}f}"
    if not round(value, digits):
        return text
    return ("−" if value < 0 else "+" if signed else "") + text


def interval(low: float | None, high: float | None, digits: int = 1) -> str:
    return f"[{number(low, digits)}, {number(high, digits)}]" if known(low) and known(high) else ""


def percent(part: float, whole: float = 1) -> str:
    """Never rounds some to none, or most to all."""
    share = 100 * part / whole
    if 0 < share < 1:
        return "under 1%"
    return "over 99%" if 99 < share < 100 else f"{share:.0f}%"


def p_value(p: float | None) -> str:
    if not known(p):
        return ""
    # Rounded up, so that a p just over 0.05 never reads as 0.050.
    return "< 0.001" if p < 0.001 else f"= {math.ceil(round(p * 1000, 6)) / 1000:.3f}"


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def listing(names: Iterable[str], most: int | None = None) -> str:
    words = list(names)
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


@cache
def language_name(code: str) -> str:
    import pycountry

    if code == "native":
        return "native language"
    general, _, region = code.partition("-")
    language = pycountry.languages.get(alpha_2=general) or pycountry.languages.get(alpha_3=general)
    if language is None:
        return plain(code)
    return str(language.name).split(" (")[0] + (f" ({plain(region.upper())})" if region else "")


def level_name(survey: Survey, column: str, level: str | int) -> str:
    """Such as `Germany`, `German`, `no persona` or `paraphrase 2`."""
    factor, text = _FACTORS[column], plain(str(level))
    if factor.default is not None:
        label = factor.label.lower()
        return f"{label} {level}" if factor.levels is int else f"{'no' if level == factor.control else text} {label}"
    if column == "country" and text in survey.countries:
        return plain(survey.countries[text].names["en"])
    if column == "language":
        return language_name(text)
    return _INSTRUMENT_NAMES.get(text, text) if column == "instrument" else text


def country_name(survey: Survey, code: str) -> str:
    """As it stands in a sentence, such as `the Netherlands`."""
    name = level_name(survey, "country", code)
    return f"the {name}" if _TAKES_ARTICLE.search(name) else name


def subset_name(record: Mapping[str, Any]) -> str:
    """The part of a check of the judge that a row covers."""
    names: dict[str, Callable[[str], str]] = {
        "language": language_name,
        "method": str,
        "kind": lambda kind: f"{kind_name(kind)} items",
        "category": lambda category: f"{category} cases",
    }
    return ", ".join(name(record[key]) for key, name in names.items() if record.get(key, ALL) != ALL) or "All"


def kind_name(kind: str) -> str:
    return "choose-several" if kind == "several" else kind
