import re
import resource
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest

import runner
from runner.answers.export import export
from runner.cli.main import main
from runner.commands.publish import publish
from runner.errors import OutputError
from runner.report import write
from tests.driving import cli, study, write_jobs


@contextmanager
def disk_that_takes(size):
    """No file can grow past `size` bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with patch("sys.dont_write_bytecode", True):  # or an import would leave half of its cache file
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def outputs(pattern):
    return {path: path.read_bytes() for path in Path("run").glob(pattern) if path.is_file()}


@pytest.fixture
def outdated(server, monkeypatch):
    """A run with tables and a report, and with more replies since."""
    monkeypatch.setattr(write, "FIGURES", {})
    runner.run(study(), out="run")
    runner.run(study(repetitions=2), out="run", report=False)


@pytest.mark.slow
def test_tables_that_do_not_fit_leave_every_old_file_and_exit_3(outdated, capsys):
    before = outputs("*") | outputs("tables/*")
    capsys.readouterr()
    with patch("sys.argv", ["culture-runner", "report", "run"]), patch("signal.signal"), disk_that_takes(2000):
        assert main() == 3
    out, err = capsys.readouterr()
    assert out == ""
    assert re.fullmatch(r"Error: Cannot write run/(answers\.parquet|tables/\w+\.csv): File too large.*\.\n", err)
    assert outputs("*") | outputs("tables/*") == before


@pytest.mark.slow
def test_a_report_that_does_not_fit_leaves_the_earlier_one_whole(outdated):
    before = outputs("report.html") | outputs("tables/*.tex")
    with disk_that_takes(30_000), pytest.raises(OutputError, match=r"report\.html: File too large\. The tables are up"):
        publish(Path("run"), print)
    assert outputs("report.html") | outputs("tables/*.tex") == before
    assert pl.read_parquet("run/answers.parquet").height == 22
    assert outputs("**/.*.tmp") == {}


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl"])
def test_an_export_that_does_not_fit_leaves_the_earlier_one(log, tmp_path, format):
    log.study([{}])
    (out := tmp_path / "out").write_text("earlier")
    with disk_that_takes(100), pytest.raises(OutputError, match="File too large"):
        export(log.run, format, out)
    assert out.read_text() == "earlier"


@pytest.mark.slow
def test_replies_beyond_the_present_repetitions_are_named_and_can_be_had(server):
    server.respond = lambda call: '{"answer": [1]}' if call.model == "judge" else "Yes, gladly."
    runner.run(study(methods=["FO"]), out="run", repetitions=3, report=False)
    runner.run(study(methods=["FO"]), out="run", report=False)
    (warning,) = export(Path("run"), "csv", Path("study.csv"))
    assert "1 of the 3 repetitions" in warning and "--repetitions 3" in warning
    assert runner.load("run").tables["warnings"].filter(kind="unused_replies")["text"].item() == warning

    cli("export", "run", "--all", "--out", "all.parquet")
    every = pl.read_parquet("all.parquet")
    assert every["id"].n_unique() == every.height == len(server.calls) == 66
    assert sorted(every["judges"].drop_nulls()) == sorted(every.filter(text="Yes, gladly.")["id"])


@pytest.mark.slow
def test_the_same_for_a_job_file(server):
    for repetitions in (2, 1):
        cli(write_jobs(2), "--provider", "lab", "--price", "1,2", "--out", "run", "--repetitions", repetitions)
    assert "--repetitions 2" in runner.load("run").warnings[0]
    assert export(Path("run"), "csv", Path("all.csv"), every_reply=True) == []
    assert sorted(pl.read_csv("all.csv")["id", "repetition"].rows()) == [("j0", 0), ("j0", 1), ("j1", 0), ("j1", 1)]
