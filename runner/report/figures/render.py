"""From a specification to SVG and PDF, with no network."""

import html
import re
import unicodedata

import vl_convert

from runner.report.figures.style import CONFIG, Spec

VOWEL_SIGN_WIDTH = 0.31  # in ems, roughly

_UNSEEN = re.compile(
    r'<path class="(?:foreground"[^>]* display="none"|background" aria-hidden="true" d="M0,0h0v0h0Z")[^>]*/>'
)
_TEXT = re.compile(r"(?P<tag><text[^>]*|<tspan)>(?P<text>[^<]*[^\x00-\u08ff<][^<]*)")
_TAG = re.compile(r"<[^>]+>")
_EXCESS_DIGITS = re.compile(r"(?<=\d\.\d{2})\d+")
_ANNOTATION = re.compile(r' (?:class|role|aria-[a-z]+|pointer-events)="[^"]*"')


def to_svg(spec: Spec) -> str:
    config = {key: CONFIG.get(key, {}) | value for key, value in spec.get("config", {}).items()}
    svg = vl_convert.vegalite_to_svg(spec | {"config": CONFIG | config}, allowed_base_urls=[])
    # Only tags are slimmed: the text between them, which Vega has escaped, may hold anything.
    return _TAG.sub(lambda tag: _EXCESS_DIGITS.sub("", _ANNOTATION.sub("", tag[0])), _UNSEEN.sub("", svg))


def to_pdf(svg: str) -> bytes:
    return vl_convert.svg_to_pdf(_TEXT.sub(_with_room_for_vowels, svg))


def _with_room_for_vowels(element: re.Match[str]) -> str:
    """The PDF renderer gives a syllable the width of its widest glyph, so Bengali and its kin would overprint."""
    shifts, owed = [], 0.0
    for character in html.unescape(element["text"]):
        if unicodedata.category(character).startswith("M"):
            parts = unicodedata.normalize("NFD", character)
            owed += VOWEL_SIGN_WIDTH * sum(unicodedata.category(part) == "Mc" for part in parts)
            shifts.append(0.0)
        else:
            shifts.append(owed)
            owed = 0.0
    if not any(shifts):
        return element[0]
    return f'{element["tag"]} dx="{" ".join(f"{shift:.2f}em" for shift in shifts)}">{element["text"]}'
