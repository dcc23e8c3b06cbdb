"""Fills the page's template. Everything is escaped but the SVG, the explorer's JSON and our own style and script."""

import base64
import gzip
import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import accumulate

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from runner.analysis.words import DIMENSION_NAMES, count, interval, language_name, listing, number, plain
from runner.log.money import dollars
from runner.report.explorer.build import Explorer
from runner.report.figures.files import Drawing
from runner.report.findings import FindingsPicture
from runner.report.grid import LaidOutTable
from runner.report.study import StudyView
from runner.survey.design import METHODS
from runner.version import __version__

_OPENING = 220  # characters
_RIGHT_TO_LEFT = re.compile("{0}+(?:[ \u200c-]+{0}+)*".format("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"))


@dataclass(frozen=True)
class Drawn:
    title: str
    caption: str
    drawings: list[Drawing]  # the pooled one, then the slices, which are packed
    left_out: list[str] = field(default_factory=list)  # the factors whose slices are not all among them


@dataclass
class Content:
    findings: FindingsPicture | None = None
    tables: dict[str, LaidOutTable] = field(default_factory=dict)
    figures: dict[str, Drawn] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # by figure: what it lacks
    files: dict[str, str] = field(default_factory=dict)  # those that the page can save, packed, by name
    methods: str = ""
    problems: dict[str, list[str]] = field(default_factory=dict)  # by the name of the part that has them


def packed(content: bytes) -> str:
    """Compressed, for the page's script to unpack when it is wanted."""
    return base64.b64encode(gzip.compress(content, 3, mtime=0)).decode()


def _prose(text: str) -> Markup:
    """Sets `code` as such, and keeps a right-to-left name from turning the words and numbers around it."""
    page = str(escape(text))
    if text.count("`") % 2 == 0:
        page = re.sub("`([^`]*)`", r"<code>\1</code>", page)
    return Markup(_RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", page))


def _opening(text: str) -> str:
    """As many whole sentences as leave a phone's first screen room for the rest, and at least one."""
    starts = list(accumulate(re.split(r"(?<=\.)(?= [A-Z])", text)))
    return max((start for start in starts if len(start) <= _OPENING), key=len, default=starts[0])


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _facts(study: StudyView) -> list[str]:
    def few(names: list[str], noun: str, plural: str = "") -> str:
        return listing(map(plain, names)) if len(names) <= 3 else count(len(names), noun, plural)

    facts = [
        few(study.models, "model"),
        few([study.country_name(code) for code in study.countries], "country", "countries"),
        few([language_name(code) for code in study.languages], "language"),
        ", ".join(study.methods),
        count(study.repetitions, "repetition"),
        f"{study.replies:,} of {study.replies + study.missing_replies:,} replies scored"
        if study.missing_replies
        else count(study.replies, "reply", "replies"),
    ]
    return [fact for fact in facts if fact]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("runner.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "prose": _prose, "dollars": dollars, "plain": plain, "opening": _opening}
    return environment


def render(study: StudyView, content: Content) -> bytes:
    """Without the explorer, which takes the room that this leaves."""
    style, *scripts = (
        (files(__package__) / "templates" / name).read_text("utf-8") for name in ("page.css", "page.js", "explorer.js")
    )
    script = "\n".join(['"use strict";', *scripts])
    manifest = study.results.manifest
    page = (
        _environment()
        .get_template("page.html")
        .render(
            study=study,
            content=content,
            facts=_facts(study),
            methods=METHODS,
            interval=interval,
            dimension_names=DIMENSION_NAMES,
            spec=json.dumps(manifest.spec, indent=2, ensure_ascii=False, default=str) if manifest else "",
            version=__version__,
            style=style,
            script=script,
            policy=f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
            "img-src data:; base-uri 'none'; form-action 'none'",
        )
    )
    return page.encode(errors="replace")


def with_explorer(page: bytes, explorer: Explorer) -> bytes:
    """Escaped text cannot hold the slots, since they are comments."""
    page = page.replace(b"<!--explorer-note-->", escape(explorer.note).encode(errors="replace"))
    return page.replace(b"<!--explorer-data-->", explorer.data)
