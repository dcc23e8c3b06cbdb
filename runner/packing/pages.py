"""The files that a package has beside a run's own: its front page, spec, wording, versions and data terms."""

import platform
from collections.abc import Iterable, Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from runner.analysis.words import listing, plain
from runner.files.messages import folded
from runner.log.manifest import StudyManifest
from runner.packing.private import file_name
from runner.survey.builtin import BUILTIN_INSTRUMENTS
from runner.survey.population import BUILTIN_POPULATION
from runner.survey.wvs7 import WVS7
from runner.version import __version__

_TERMS = "DATA_TERMS.md"
_LIBRARIES = ("jinja2", "msgspec", "numpy", "orjson", "polars", "pycountry", "scipy", "vl-convert-python")  # of results
_OWN = {
    "instruments": "the items of {}",
    "wording": "the wording of {}",
    "reference": "the human figures of {}, as shares, means or scores",
    "population": "the kinds of people in {}, with their shares",
}


def own_material(specs: Iterable[dict[str, Any]]) -> list[str]:
    """What the log holds from the user's files, under any spec that the run has had."""
    files: dict[str, dict[str, None]] = {field: {} for field in _OWN}
    for spec in specs:
        people = [each.get("population") for each in spec.get("personas", ()) if isinstance(each, dict)]
        for field, names in files.items():
            for name in filter(None, people if field == "population" else spec.get(field, ())):
                if folded(name) not in (*BUILTIN_INSTRUMENTS, WVS7, BUILTIN_POPULATION):
                    names[plain(file_name(name))] = None
    return [_OWN[field].format(listing(names)) for field, names in files.items() if names]


def pages(
    manifest: StudyManifest,
    tables: dict[str, pl.DataFrame],
    *,
    releases: Iterable[str],
    own: Sequence[str],
    damage: Sequence[str],
    has_report: bool,
    has_format_1: bool,
) -> Iterator[tuple[str, bytes]]:
    """By file name."""
    templates = Environment(
        loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["text"] = _as_markdown
    front = templates.get_template("front_page.md.jinja").render(
        name=manifest.name,
        description=manifest.spec.get("description"),
        version=__version__,
        models=tables["model_versions"].to_dicts(),
        warnings=tables["warnings"]["text"].to_list(),
        credits=manifest.survey.reference.credits,
        own=own,
        damage=damage,
        has_report=has_report,
        has_format_1=has_format_1,
    )
    yield "README.md", front.encode()
    yield "spec.json", _json(manifest.spec)
    yield "wording.json", _json(manifest.survey.wording)
    yield "versions.txt", _versions(releases).encode()
    yield _TERMS, _data_terms().encode()


def _as_markdown(value: object) -> str:
    return "".join(f"\\{sign}" if sign in "\\`*_[]<>|&#~$" else sign for sign in plain(str(value or "")))


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def _versions(releases: Iterable[str]) -> str:
    return (
        f"# The log was written by culture-runner {plain(listing(sorted(releases)))}.\n"
        f"# The tables were made by culture-runner {__version__} on Python {platform.python_version()} "
        f"({platform.system()}, {platform.machine()}), with:\n"
    ) + "".join(f"{name}=={metadata.version(name)}\n" for name in _LIBRARIES)


def _data_terms() -> str:
    """A clone has them beside the package, and an installed wheel among its licences."""
    clone = Path(__file__).parents[2]
    if (clone / "pyproject.toml").is_file() and (clone / _TERMS).is_file():
        return (clone / _TERMS).read_text("utf-8")
    if terms := metadata.distribution("culture-runner").read_text(f"licenses/{_TERMS}"):
        return terms
    raise FileNotFoundError(f"This installation lacks {_TERMS}, which a package must hold. Install it again.")
