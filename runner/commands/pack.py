"""`pack`: a study's replication package, as one zip file."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from providers.headers import is_token
from runner.analysis.words import listing
from runner.commands.build import build_results
from runner.commands.publish import SCORING_FILE, write_all
from runner.errors import InputError, OutputError
from runner.files.saving import refuse_the_log, replacing, writing
from runner.log.files import Damage, holds_a_log
from runner.log.index import unsealed_files
from runner.log.locks import RunLocks
from runner.log.manifest import JobsManifest
from runner.log.plans import Planned, read_plans
from runner.packing.archive import found_in, write_zip
from runner.packing.log_copy import copy_log, logged_manifests
from runner.packing.pages import own_material, pages
from runner.packing.private import header_values
from runner.packing.withholding import Withholder
from runner.spec.keys import read_keys

_AUDIT = Path("audit", "labels.json")
_RESULTS = ("log/*.jsonl", "answers.parquet", "verdicts.parquet", "tables/*.*", "figures/*.*", "report.html")
_MOST_NAMED = 5


def pack(run: Path, out: Path, notify: Callable[[str], None], *, report: bool, allow_damage: bool) -> None:
    """The tables and the report are made anew from the packed log, so nothing that it withholds can reach them."""
    planned = _study_at_rest(run)
    _check_destination(run, out)
    keys = read_keys(notify)
    manifests = list(logged_manifests(run))[::-1]
    withholder = Withholder(manifests, [*keys.values(), *header_values(os.environ)])
    own = own_material(manifest["spec"] for manifest in manifests if "spec" in manifest)
    with writing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".pack-", dir=out.parent)  # the system's may be too small for a log
    with scratch as name:
        folder = Path(name)
        releases = copy_log(run, folder, withholder, planned.damage)
        damage = _damage_named(planned, allow_damage)
        if (run / _AUDIT).exists():
            _save(folder / _AUDIT, (run / _AUDIT).read_bytes())
        results = write_all(build_results(folder), notify, report=report)
        if report and not (folder / "report.html").exists():
            raise OutputError("Nothing was packed, for want of the report. --tables-only does without it.")
        assert results.manifest
        about = {"has_report": report, "has_format_1": bool(unsealed_files(run))}
        added = dict(pages(results.manifest, results.tables, releases=releases, own=own, damage=damage, **about))
        for page, content in added.items():
            _save(folder / page, content)
        members = [path for pattern in (*added, *_RESULTS, str(_AUDIT)) for path in sorted(folder.glob(pattern))]
        warnings = [*damage, *_left_in(folder, members, keys, withholder.telltales), *_other_figures(run, folder)]
        warnings += results.tables["warnings"].filter(kind="partial")["text"].to_list()
        with replacing(out) as file:
            write_zip(folder, members, out.stem, file)
    for warning in warnings:
        notify(f"Warning: {warning}")
    if own:
        notify(f"The package holds {'; '.join(own)}. Check that you may pass that on.")
    if results.survey.reference.credits:
        notify("It holds no respondent’s record. Its README.md and DATA_TERMS.md give the terms of the human figures.")


def _study_at_rest(run: Path) -> Planned:
    if (run / SCORING_FILE).is_file() and not holds_a_log(run):
        raise InputError(
            f"{run} was written by `score`, and has no log. Pack each run that went into it: `score` gives the same "
            "tables from the unpacked folders."
        )
    planned = read_plans(run)
    if isinstance(planned.manifest, JobsManifest):
        raise InputError(f"{run} is the run of a job file or a table, and `pack` is for studies. Use `export`.")
    planned.study()
    with suppress(OSError):  # nothing of ours can be running in a folder that we may only read
        if RunLocks(run).running():
            raise InputError(f"{run} is still running. Pack it once it has ended.")
    return planned


def _check_destination(run: Path, out: Path) -> None:
    refuse_the_log(run, out)
    if out.is_dir() or out.suffix.lower() != ".zip" or not out.stem.strip(". "):
        raise InputError(f"A package is a zip file, and {out} cannot be one. Give --out a name such as study.zip.")


def _damage_named(planned: Planned, is_allowed: bool) -> list[str]:
    if planned.damage and not is_allowed:
        first = " ".join(map(str, list(dict.fromkeys(planned.damage))[:_MOST_NAMED]))
        raise InputError(
            f"The log is damaged, so nothing was packed. {first} `verify` lists all damage. Restore a backup of log/, "
            "or add --allow-damage to pack the sound records, with the damage named on the package’s front page."
        )
    return replace(planned, damage=[_within(planned.run, each) for each in planned.damage]).warnings()


def _within(run: Path, damage: Damage) -> Damage:
    return replace(damage, path=damage.path.relative_to(run))


def _save(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def _left_in(folder: Path, members: Sequence[Path], keys: dict[str, str], telltales: dict[str, str]) -> Iterator[str]:
    """Prompts and replies are never changed, so they may still hold what was withheld elsewhere."""
    places: dict[str, list[str]] = {}
    for path in members:
        for text in found_in(path, telltales):
            places.setdefault(text, []).append(path.relative_to(folder).as_posix())
    for variable, key in keys.items():
        if is_token(key) and key in places:
            raise InputError(
                f"Nothing was packed: the key in {variable} stands in a prompt, a reply or a name ({places[key][0]}), "
                "which `pack` does not change. Revoke that key, take it out of the environment or .env, and pack again."
            )
    for text, files in places.items():
        yield (
            f"{telltales[text]} is withheld from the settings, but also stands in a prompt, a reply or a name, which "
            f"`pack` does not change: see {listing(files, _MOST_NAMED)}."
        )


def _other_figures(run: Path, folder: Path) -> Iterator[str]:
    """A paper may have been written from the tables that the run's folder has."""
    pairs = {path.name: (run / "tables" / path.name, path) for path in sorted(folder.glob("tables/*.csv"))}
    if other := [name for name, (old, new) in pairs.items() if old.exists() and not _same_numbers(old, new)]:
        yield (
            f"The package’s tables follow from the log as it is now, and have other figures than those in {run}: "
            f"{listing(other, _MOST_NAMED)}. `report` brings that folder up to date."
        )


def _same_numbers(old: Path, new: Path) -> bool:
    """Names may have been shortened, and rows be in another order for it."""
    try:
        before, after = (pl.read_csv(path, infer_schema=False, glob=False) for path in (old, new))
    except (OSError, pl.exceptions.PolarsError):
        return False
    numbers = pl.col([name for name in before.columns if name in after]).cast(pl.Float64, strict=False).sort()
    return before.height == after.height and all(
        ((one.is_null() & other.is_null()) | one.is_close(other, abs_tol=1e-9, nans_equal=True)).all(ignore_nulls=False)
        for one, other in zip(before.select(numbers), after.select(numbers), strict=True)
    )
