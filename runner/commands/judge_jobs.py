"""Asking a spec's judge outside a study. The calls are a run of their own, with a log and a budget."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import orjson
import polars as pl

from providers.types import Body
from runner.answers.jobs import JobReplies
from runner.commands.execute import Outcome, execute
from runner.commands.progress import Progress
from runner.commands.session import JudgeJobs, Notify
from runner.log.manifest import JobsManifest
from runner.log.plans import read_plans
from runner.log.scan import scan_calls
from runner.planning.options import RunFlags
from runner.spec.load import LoadedSpec


def ask_judge(loaded: LoadedSpec, jobs: Iterable[tuple[str, Body]], flags: RunFlags, notify: Notify) -> Outcome:
    """A job is a name and a whole body. One that the folder's log has answered costs nothing."""
    assert loaded.spec.judge
    with tempfile.TemporaryDirectory() as scratch, Progress() as progress:
        path = Path(scratch, "judge.jsonl")
        with path.open("wb") as file:
            for name, body in jobs:
                line = {"id": name, "provider": loaded.spec.judge.provider, "body": body}
                file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
        return execute(JudgeJobs(path, loaded), flags, notify, on_tick=progress.update)


def replies_in(folder: Path) -> dict[str, str]:
    """By name, of the jobs last asked that have been answered."""
    planned = read_plans(folder)
    assert isinstance(planned.manifest, JobsManifest)
    rows = pl.concat(JobReplies(planned, planned.manifest, scan_calls(folder, planned.damage)).parts())
    return dict(rows.select("id", "text").drop_nulls().iter_rows())
