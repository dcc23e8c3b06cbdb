"""The docs' examples run, their generated parts are current, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from scripts.generate_docs import pages
from tests.driving import ROOT, cli, stdout_lines

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"))


def run_commands(block):
    commands = [
        shlex.split(line, comments=True)[1:] for line in block.splitlines() if line.startswith("culture-runner")
    ]
    assert commands
    for command in commands:
        cli(*command)


def test_the_generated_parts_are_current():
    for path, text in pages().items():
        assert path.read_text("utf-8") == text, "run `just docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_first_study_and_what_follows_it(server):
    install, *steps = blocks("first-study.md", "sh")
    run_commands(install)
    Path("study.json").write_text(blocks("first-study.md", "json")[0])
    for step in steps:
        run_commands(step)
    assert Path("outputs/my-study/report.html").exists()
    run_commands(blocks("exports.md", "sh")[0])
    for example in blocks("exports.md", "python"):
        exec(example, {})


def test_the_python_examples(server):
    examples = blocks("python.md", "python")
    for example in examples:
        exec(example, {})
    assert (len(examples), len(server.calls)) == (2, 66)


def test_the_example_spec(server):
    Path("spec.json").write_text(blocks("spec.md", "json")[0])
    assert "Complete" in cli("spec.json", "--no-report", "--repetitions", 1)


def test_the_example_job_file(server):
    Path("jobs.jsonl").write_text(blocks("commands.md", "jsonl")[0])
    run_commands(blocks("commands.md", "sh")[0])
    assert [row["id"] for row in stdout_lines("export", "outputs/jobs")] == ["a", "b"]
