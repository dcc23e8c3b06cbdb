"""The page and the terminal show findings.csv and warnings.csv, and claim nothing of their own."""

import html
import re
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

from runner.cli.show import show_results
from runner.report import write
from tests.report.respondents import knowing, simulate


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    def respond(question, rng):
        if question.method == "FU" and rng.random() < 0.3:
            return "unclassifiable"
        return knowing(0.9 if question.language == "de" else 0.3)(question, rng)

    grid = {"models": ("alpha", "beta"), "languages": ("en", "native"), "methods": ("FC", "FR", "FU")}
    return simulate(tmp_path_factory.mktemp("report"), respond, **grid)


@pytest.mark.slow
def test_the_page_has_every_finding_and_warning_and_no_other_claim(results, monkeypatch):
    monkeypatch.setattr(write, "FIGURES", {})
    assert write.write_report(results) == []
    markup = (results.folder / "report.html").read_text("utf-8").partition("<script")[0]
    page = html.unescape(re.sub("<[^>]+>", "", re.sub("</?code>", "`", markup)))
    texts = [*results.tables["findings"]["text"], *results.tables["warnings"]["text"]]
    assert {"difference", "cannot_tell"} <= set(results.tables["findings"]["verdict"])
    for text in texts:
        assert text in page
        page = page.replace(text, "")
    assert not re.search(r"points (higher|lower)|data cannot tell|is significant for|ahead of", page)


@pytest.mark.slow
def test_a_long_warning_opens_with_its_first_sentences_and_is_whole_in_the_fold(results, monkeypatch):
    monkeypatch.setattr(write, "FIGURES", {})
    text = f"It is grave. It is 2.5 times as grave. Here is {'why and ' * 30}how."
    write.write_report(replace(results, tables=results.tables | {"warnings": pl.DataFrame({"text": [text]})}))
    shown, _, folded = (results.folder / "report.html").read_text("utf-8").partition("<summary>In full")
    assert "</b> It is grave. It is 2.5 times as grave.</p>" in shown
    assert text in folded


@pytest.mark.slow
def test_the_terminal_has_the_pooled_findings_and_every_warning(results, capsys):
    show_results(results)
    out, err = capsys.readouterr()
    assert all(text in out for text in results.tables["findings"].filter(level="study")["text"])
    assert err.splitlines() == [f"Warning: {text}" for text in results.tables["warnings"]["text"]] != []
    assert re.search(r"hard +soft +soft_human +soft_blind", out)


@pytest.mark.slow
def test_the_tables_alone_do_not_load_the_drawing_libraries():
    code = (
        "import sys, runner.cli.show, runner.commands.publish;"
        "sys.exit(bool({'altair', 'vl_convert', 'jinja2'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
