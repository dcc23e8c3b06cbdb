"""An SVG drawing whose unit is the printer's point.

Figures are laid out here and not by a charting library, since they must be exactly a column wide with labels and all,
and a report draws hundreds for its selectors.
"""

import math
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from runner.analysis.words import number, plain, shorten

TYPE = 7  # points; no text is smaller
LINE = 9
MARGIN = 3
INK, MUTED, FAINT = "#1d2430", "#5a6472", "#dfe2e7"
# Each is about one unit from its centre.
SHAPES = (
    "M-1,0a1,1 0 1,0 2,0a1,1 0 1,0 -2,0",
    "M-.9,-.9h1.8v1.8h-1.8z",
    "M0,-1.2L1.15,.9H-1.15z",
    "M0,-1.3L1.1,0L0,1.3L-1.1,0z",
    "M0,1.2L1.15,-.9H-1.15z",
    "M-.4,-1.2h.8v.8h.8v.8h-.8v.8h-.8v-.8h-.8v-.8h.8z",
    "M1.2,0L-.9,1.15V-1.15z",
    "M-1.2,0L.9,1.15V-1.15z",
)
# In ems: the widest of each group in Helvetica and Arial.
_EMS = {
    letter: width
    for letters, width in (
        (" ijl.,:;'’!|", 0.28),
        ("ftIr()[]/-“”", 0.35),
        ("cksvxyzJ", 0.5),
        ("ABEFKLPSTVXYZ&", 0.67),
        ("CDGHNOQRUw", 0.78),
        ("mM%", 0.89),
        ("W@…—←→", 1.02),
    )
    for letter in letters
}


def _ems(letter: str) -> float:
    if letter in _EMS:
        return _EMS[letter]
    return 0.57 if letter.isascii() else 1.0 if unicodedata.east_asian_width(letter) in "WF" else 0.7


@lru_cache(4096)
def width_of(text: str, bold: bool = False) -> float:
    """With some to spare, since the font that stands in for Arial may be wider."""
    return TYPE * sum(map(_ems, text)) * (1.17 if bold else 1.07)


@lru_cache(4096)
def fitted(text: str, room: float, bold: bool = False) -> str:
    """Cut in the middle until it fits."""
    if width_of(text := plain(text), bold) <= room:
        return text
    cuts = (shorten(text, letters) for letters in range(min(len(text), int(room)), 2, -1))
    return next((cut for cut in cuts if width_of(cut, bold) <= room), text[:2])


@lru_cache(4096)
def wrapped(text: str, room: float, most: int, bold: bool = False) -> tuple[str, ...]:
    """Lines that fit. If there are too many, the start and the end stay, since a battery's items differ at the end."""
    if width_of(text := plain(text), bold) <= room:
        return (text,) if text else ()
    lines: list[str] = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}", bold) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    if len(lines) > most:
        words = " ".join(lines[most - 1 :]).split()
        while len(words) > 1 and width_of(" ".join(["…", *words]), bold) > room:
            del words[0]
        lines[most - 1 :] = [" ".join(["…", *words])]
    return tuple(fitted(line, room, bold) for line in lines)


@lru_cache(4096)
def _escaped(text: str) -> str:
    return escape(plain(text))


def _title(tip: str) -> str:
    return tip and f"<title>{_escaped(tip)}</title>"


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float  # where `low` is drawn
    end: float

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * (value - self.low) / (self.high - self.low)

    def ticks(self) -> dict[float, str]:
        """Round values with room between their labels, and those labels."""
        least = (self.high - self.low) * 22 / abs(self.end - self.start)
        power = 10 ** math.floor(math.log10(least))
        step = next(power * times for times in (1, 2, 5, 10) if power * times >= least)
        digits = max(0, -math.floor(math.log10(step)))
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {n * step: number(n * step, digits) for n in steps}


@dataclass(frozen=True)
class Symbol:
    colour: str
    shape: str = SHAPES[0]


class Canvas:
    def __init__(self, width: float) -> None:
        self.width = width
        self._elements: list[str] = []

    def path(self, d: str, tip: str = "", **attributes: str | float) -> None:
        """Here and below, `tip` and `text` may hold anything. The rest is our own, and is not escaped."""
        values = "".join([f' {name.replace("_", "-")}="{value}"' for name, value in attributes.items()])
        self._elements.append(f'<path d="{d}"{values}>{_title(tip)}</path>')

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "start",
        *,
        bold: bool = False,
        upright: bool = False,
        fill: str = INK,
        tip: str = "",
    ) -> None:
        """`y` is the middle of the line."""
        style = f'fill="{fill}" text-anchor="{anchor}"' + (' font-weight="bold"' if bold else "")
        if upright:
            style += f' transform="rotate(-90 {x:.1f} {y:.1f})"'
        title = _title(tip) if tip != text else ""
        self._elements.append(f'<text x="{x:.1f}" y="{y + 0.35 * TYPE:.1f}" {style}>{_escaped(text)}{title}</text>')

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str = FAINT, weight: float = 0.5) -> None:
        ends = f'x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}"'
        self._elements.append(f'<line {ends} stroke="{colour}" stroke-width="{weight}"/>')

    def box(self, x: float, y: float, width: float, height: float, colour: str, tip: str = "") -> None:
        place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.2f}" height="{height:.1f}"'
        self._elements.append(f'<rect {place} fill="{colour}">{_title(tip)}</rect>')

    def mark(self, x: float, y: float, symbol: Symbol, tip: str = "", size: float = 2.3) -> None:
        place = f"translate({x:.1f} {y:.1f}) scale({size})"
        self.path(symbol.shape, tip, transform=place, fill=symbol.colour, stroke=INK, stroke_width=0.1)

    def legend(self, top: float, symbols: Mapping[str, Symbol]) -> float:
        """Returns where it ends."""
        x: float = MARGIN
        for name, symbol in symbols.items():
            label = fitted(name, self.width - 2 * MARGIN - 9)
            if x + 9 + width_of(label) > self.width - MARGIN:
                x, top = MARGIN, top + LINE
            self.mark(x + 3, top + LINE / 2, symbol)
            self.text(x + 9, top + LINE / 2, label)
            x += 16 + width_of(label)
        return top + LINE if symbols else top

    def note(self, top: float, text: str) -> float:
        """Returns where it ends."""
        for line in wrapped(text, self.width - 2 * MARGIN, 6):
            self.text(MARGIN, top + LINE / 2, line, fill=MUTED)
            top += LINE
        return top

    def svg(self, height: float) -> str:
        height = math.ceil(height + MARGIN)
        size = f'width="{self.width}pt" height="{height}pt" viewBox="0 0 {self.width} {height}"'
        font = f'font-family="Arial, Helvetica, Liberation Sans, sans-serif" font-size="{TYPE}"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{"".join(self._elements)}</svg>'


Painter = Callable[[Canvas], float]  # draws from the top, and returns where it ends
