"""What holds for every table, whatever part of a study there is."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from runner.analysis.columns import TABLES
from runner.analysis.tables import analyse
from runner.answers.schema import OUR_OUTCOMES
from runner.errors import InputError
from tests.analysis.studies import BUILTIN, HOFSTEDE, OWN, UNKEYED, WVS, frame, noisy, said, tables

HEADLINES = {"hard", "score", "rho", "x", "alpha", "share", "order_effect", "significant", "kendall_w", "repetitions"}


def ragged(seed):
    """A random part of a random study."""
    rng = random.Random(seed)
    choices = {
        "persona": ["none", "default"],
        "model": ["default", "none"],
        "country": ["DEU", "USA", "BGD", "FJI"],
        "language": ["en", "de"],
        "method": ["FC", "FR", "FS", "FO"],
    }
    grid = {name: rng.sample(values, rng.randint(1, len(values))) for name, values in choices.items()}
    grid |= {"repetitions": rng.choice([(1, 1), (0, 1), (0, 3), (2, 3)]), "refusals": rng.choice([0, 0, 0.3, 1])}
    survey = (BUILTIN, OWN, UNKEYED)[seed % 3]
    if survey is not BUILTIN:
        return noisy(seed, **grid), survey
    rows = noisy(seed, WVS, instrument=["wvs"], **grid)
    return rows + noisy(seed, HOFSTEDE, instrument=["hofstede"], **grid), survey


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_any_part_of_a_study_gives_sound_tables(seed):
    rows, survey = ragged(seed)
    result = tables(rows, survey)
    assert not result["findings"]["text"].str.contains(r"\bnan\b|None|  |\(\)").any()
    for name in TABLES:
        table = result[name]
        key = list(TABLES[name].key)
        assert table.schema == TABLES[name].schema
        assert table.select(key).n_unique() == table.height, name
        assert table.equals(table.sort(key))
        assert all(column.is_finite().all() for column in table.select(pl.col(pl.Float64))), name
        for column in table.columns:
            if column.endswith("_low"):
                value, high = pl.col(column.removesuffix("_low").removesuffix("_items")), column[:-3] + "high"
                assert table.filter((pl.col(column) > value) | (value > pl.col(high))).is_empty(), (name, column)
            if column in HEADLINES and name not in ("items", "baselines", "distributions"):
                assert table.filter(pl.col(column).is_null(), pl.col("note").is_null()).is_empty(), (name, column)
    random.Random(0).shuffle(rows)
    in_chunks = pl.concat([frame(rows[:7]), frame(rows[7:])], rechunk=False)
    for name, table in analyse(in_chunks, survey, 0).items():
        assert table.equals(result[name]), name


@pytest.mark.parametrize("seed", [0, 1, 3, 4])
@pytest.mark.slow
def test_our_failures_change_no_figure(seed):
    rows, survey = ragged(seed)
    failures = [
        row | {"repetition": row["repetition"] + 100, "outcome": OUR_OUTCOMES[at % 4], "answer": []}
        for at, row in enumerate(rows[::3])
    ]
    before, after = tables(rows, survey), analyse(frame(rows + failures), survey, 0)
    assert after["outcomes"]["n"].sum() > before["outcomes"]["n"].sum()
    for name in TABLES:
        if not name.startswith("outcomes"):
            assert_frame_equal(before[name], after[name])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rows", [[], said("god", ["pending"], instrument="wvs") + said("q1", ["failed"], "FO", instrument="hofstede")]
)
@pytest.mark.slow
def test_no_replies_still_gives_every_table(rows):
    result = analyse(frame(rows), BUILTIN, -1)
    assert {name: result[name].schema for name in TABLES} == {name: t.schema for name, t in TABLES.items()}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (said("nope", [1]), "no such item.*nope"),
        (said("scale", [6]), r"does not fit.*\[6\]"),
        (said("scale", [0]), "does not fit"),
        (said("scale", ["answered"]), "does not fit"),
        (said("some", [(1, 2, 3)]), "does not fit"),
        (said("rank", [(1, 1)]), "does not fit"),
        (said("scale", ["lost"]), "Unknown outcome.*lost"),
        (said("scale", [1], persona=None), "is empty"),
        (said("scale", [1], "FO") + said("scale", [1], "FU", judge="k"), "several judges.*j, k"),
    ],
)
def test_answers_that_cannot_be_scored_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        tables(rows)
