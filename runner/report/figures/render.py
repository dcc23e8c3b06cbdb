"""From a specification to SVG and PDF, with no network."""

import re

import vl_convert

from runner.report.figures.style import CONFIG, Spec

_UNSEEN = re.compile(
    r'<path class="(?:foreground"[^>]* display="none"|background" aria-hidden="true" d="M0,0h0v0h0Z")[^>]*/>'
)
_TAG = re.compile(r"<[^>]+>")
_EXCESS_DIGITS = re.compile(r"(?<=\d\.\d{2})\d+")
_ANNOTATION = re.compile(r' (?:class|role|aria-[a-z]+|pointer-events)="[^"]*"')


def to_svg(spec: Spec) -> str:
    config = {key: CONFIG.get(key, {}) | value for key, value in spec.get("config", {}).items()}
    svg = vl_convert.vegalite_to_svg(spec | {"config": CONFIG | config}, allowed_base_urls=[])
    # Only tags are slimmed: the text between them, which Vega has escaped, may hold anything.
    return _TAG.sub(lambda tag: _EXCESS_DIGITS.sub("", _ANNOTATION.sub("", tag[0])), _UNSEEN.sub("", svg))


def to_pdf(svg: str) -> bytes:
    return vl_convert.svg_to_pdf(svg)
