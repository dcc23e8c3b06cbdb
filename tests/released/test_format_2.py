"""Every release must open `format_2.tar.xz`, whose prompts are made anew from its manifest. Never write it again.

The control and a population, in three places, under FC, FS and FO: four items in two wordings, twice over. A reply is
"1", or prose that goes to the judge, whose verdict is 2.
"""

import tarfile
from pathlib import Path

import pytest

import runner
from runner.survey.population import draw
from tests.driving import cli, status, stdout_lines

ROWS = 2 * 3 * 3 * 4 * 2 * 2
RESUME = ("study.json", "--out", "study", "--allow-endpoint-change", "--no-report")


@pytest.fixture(autouse=True)
def _old_run(server):
    with tarfile.open(Path(__file__).parent / "format_2.tar.xz") as archive:
        archive.extractall(filter="data")


def test_it_opens_whole_and_resumes_with_no_call(server):
    found = status("study")
    # The control is asked in English once for both countries.
    assert [found[name] for name in ("complete", "done", "verdicts_done", "damage")] == [True, ROWS * 5 // 6, 108, []]
    rows = stdout_lines("export", "study")
    assert len(rows) == ROWS and all(row["outcome"] == "answered" and row["messages"] for row in rows)
    assert all((row["read_by"] == "rules") == (row["text"] == "1" and row["method"] != "FO") for row in rows)
    assert "348 of 348 jobs done, 0 just now" in cli(*RESUME) and not server.calls


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("runner.grid.pieces.draw", lambda *arguments: draw(*arguments)[::-1]),
        ("runner.grid.product.option_order", lambda instrument, item, *rest: item.reversed_order),
        ("runner.survey.prompts._instruction", lambda *arguments: "Pick one."),
        ("runner.judge.prompt.option_lines", " ".join),
    ],
)
def test_a_version_that_would_make_other_prompts_refuses_it(server, monkeypatch, name, changed):
    monkeypatch.setattr(name, changed)
    assert "does not make the prompts" in cli(*RESUME, expect=2) and not server.calls
    with pytest.raises(runner.InputError, match="does not make the prompts"):
        runner.load("study")
