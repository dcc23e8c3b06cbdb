"""What the explorer holds when there is no room for everything."""

import json
import re
from collections import Counter

import pytest

from runner.report.explorer.build import build_explorer
from runner.report.study import StudyView
from tests.report.respondents import simulate, uniform

pytestmark = pytest.mark.slow


def held(explorer, part):
    data = json.loads(explorer.data)
    return [tuple(data["tags"][tag][0] for tag in data["parts"][part][n]["tags"]) for n in data["rows"][part]]


@pytest.fixture(scope="module")
def repetitive():
    """11,000 rows, of which 33 are refusals. All others have the same long reply."""
    serial = iter(range(11_000))

    def respond(question, rng):
        return "refused" if next(serial) % 333 == 332 else uniform(question, rng)

    return StudyView(simulate("unused", respond, repetitions=1000, text=lambda _, answer: "x" * 900 * bool(answer)))


def test_equal_replies_are_stored_once_so_all_rows_fit(repetitive):
    explorer = build_explorer(repetitive, 500_000)
    assert Counter(held(explorer, "reading")) == {("answered",): 10_967, ("refused",): 33}
    assert explorer.data.count(b"x" * 900) == 1
    assert "every reply" in explorer.note


def test_rare_outcomes_come_first_and_the_note_counts_what_is_left_out(repetitive):
    explorer = build_explorer(repetitive, 30_000)
    outcomes = Counter(held(explorer, "reading"))
    assert 25_000 < len(explorer.data) < 31_000
    assert outcomes["refused",] == 33
    assert f"all 33 refused and {outcomes['answered',]:,} of the 10,967 answered" in explorer.note


def test_a_tight_budget_clips_replies_before_it_leaves_a_cell_empty():
    grid = {"models": ["alpha", "beta"], "countries": ["DEU", "JPN", "USA"], "methods": ["FO", "FU"]}
    serial = iter(range(10**6))
    study = StudyView(simulate("unused", uniform, text=lambda *_: f"{next(serial)}" + "x" * 5000, **grid))
    explorer = build_explorer(study, 40_000)
    assert explorer == build_explorer(study, 40_000)
    assert len(set(held(explorer, "place"))) == 12
    assert re.search("of the 660 answered.* Every cell .* seed 0.* longer than 300 ", explorer.note)
    assert "Some cells have none" in build_explorer(study, 1_000).note
