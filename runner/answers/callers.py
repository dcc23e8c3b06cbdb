"""Whose each of a run's calls is, and which paid replies the newest plan leaves out."""

from collections.abc import Iterator

import polars as pl

from runner.answers.asked import SENT_AS
from runner.answers.study import Study
from runner.grid.frames import cell_frames, judge_tries
from runner.judge.chain import TRIES
from runner.log.manifest import JobsManifest
from runner.log.scan import Calls

_OWNERS = pl.Schema({"request": pl.Binary(), "who": pl.UInt32()})


def calls_by_caller(study: Study) -> Iterator[tuple[pl.LazyFrame, pl.LazyFrame]]:
    """The results and the failures of each of the manifest's models, then of each of its judges."""
    manifest, results = study.manifest, study.calls.results
    in_plan = pl.col("repetition") < manifest.repetitions
    others, failures = _beside_the_rows(study).filter(in_plan), study.calls.failures.filter(in_plan)
    owners = _owners(study, pl.concat([others["request"], failures["request"]]).unique())
    for who in range(len(manifest.models) + len(manifest.judges)):
        theirs = pl.col("request").is_in(owners.filter(who=who)["request"].implode())
        records = others.filter(theirs)["record"]
        if who < len(manifest.models):
            records.append(study.rows["record"].filter(study.rows["model"] == manifest.models[who].name))
        yield results.lazy().filter(_marked(results.height, records)), failures.lazy().filter(theirs)


def _marked(height: int, places: pl.Series) -> pl.Series:
    return pl.repeat(False, height, eager=True).scatter(places.drop_nulls(), True)


def _beside_the_rows(study: Study) -> pl.DataFrame:
    """The results that are no row's reply: verdicts, for the most part."""
    results = study.calls.results.select("request", "repetition").with_row_index("record")
    return results.filter(~_marked(results.height, study.rows["record"]))


def _owners(study: Study, requests: pl.Series) -> pl.DataFrame:
    """Of those of these requests that the study has. To work out every judge's request is slow, so that comes last."""
    checks = [case.request for check in study.planned.checks for case in check.cases]
    left = requests.filter(~requests.is_in(pl.Series(checks, dtype=pl.String).str.decode("hex").implode()))
    found = [_OWNERS.to_frame()]
    for kind in (_scoring_judge, _models, _other_judges, _judges_of_any_cell):
        if left.is_empty():
            break
        wanted = pl.col("request").is_in(left.implode())
        found += (owners.filter(wanted).unique().cast(_OWNERS) for owners in kind(study))
        left = left.filter(~left.is_in(pl.concat(found)["request"].implode()))
    return pl.concat(found)


def _models(study: Study) -> Iterator[pl.DataFrame]:
    numbers = {model.name: who for who, model in enumerate(study.manifest.models)}
    yield study.rows.select("request", who=pl.col("model").replace_strict(numbers, return_dtype=pl.UInt32))


def _of_tries(study: Study, tries: pl.DataFrame, judge: int) -> Iterator[pl.DataFrame]:
    return (tries.select(request=attempt, who=pl.lit(len(study.manifest.models) + judge)) for attempt in TRIES)


def _scoring_judge(study: Study) -> Iterator[pl.DataFrame]:
    return _of_tries(study, study.tries, 0)


def _other_judges(study: Study) -> Iterator[pl.DataFrame]:
    cells = study.rows.select("cell", "request").filter(study.rows["to_judge"]).unique("cell")
    for judge in range(1, len(study.manifest.judges)):
        yield from _of_tries(study, judge_tries(study.grid, cells, judge), judge)


def _judges_of_any_cell(study: Study) -> Iterator[pl.DataFrame]:
    """A judge may have been paid for a reply that the rules have since learnt to read, or that damage has lost."""
    judged = [number for number, form in enumerate(study.forms) if form.has_judge]
    for cells in cell_frames(study.grid) if judged else ():
        for judge in range(len(study.manifest.judges)):
            theirs = cells.filter(pl.col("form").is_in(judged))
            yield from _of_tries(study, judge_tries(study.grid, theirs, judge), judge)


def unused_replies(study: Study) -> list[str]:
    """A warning, if the run once had more repetitions than its newest plan."""
    manifest, unused = study.manifest, _beside_the_rows(study)
    if not manifest.stopping:
        unused = unused.filter(pl.col("repetition") >= manifest.repetitions)
    if unused.is_empty():
        return []
    rows = study.rows.select("request", last=SENT_AS).filter(pl.col("request").is_in(unused["request"].implode()))
    beyond = unused.join(rows.group_by("request").max(), on="request").filter(pl.col("repetition") > pl.col("last"))
    if manifest.stopping and beyond.height:
        return [
            "Paid replies are left out: the log has more than `until` now wants. Run it as before to use them again, "
            "or get every stored reply with `export --all`."
        ]
    return _fewer_repetitions(beyond, manifest.repetitions)


def unused_job_replies(manifest: JobsManifest, calls: Calls) -> list[str]:
    """The same, for the run of a job file or a table."""
    beyond = calls.results.select("request", "repetition").filter(pl.col("repetition") >= manifest.repetitions)
    if beyond.height:
        beyond = beyond.filter(pl.col("request").bin.encode("hex").is_in(manifest.requests.split()))
    return _fewer_repetitions(beyond, manifest.repetitions)


def _fewer_repetitions(beyond: pl.DataFrame, repetitions: int) -> list[str]:
    if beyond.is_empty():
        return []
    most = beyond.select(pl.col("repetition").max()).item() + 1
    return [
        f"Paid replies are left out: the run now has {repetitions:,} of the {most:,} repetitions that it once "
        f"had. Run it with `--repetitions {most}` to use them again, or get every stored reply with `export --all`."
    ]
