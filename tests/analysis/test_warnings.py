from collections import ChainMap

import numpy as np
import polars as pl
import pytest

from runner.analysis.losses import unequal_loss
from runner.analysis.tables import StudyTables
from runner.analysis.warnings import Caution, Evidence, warnings
from tests.analysis.studies import BUILTIN, HOFSTEDE, WVS, frame, noisy, said

ALL_BUT_GOD = [item for item in WVS if item.id != "god"]


def warned(rows, logged=(), **more):
    answers = frame(rows)
    table = warnings(Evidence(answers, BUILTIN, ChainMap(more, StudyTables(answers, BUILTIN, 0))), logged)
    return {row["kind"]: row for row in table.to_dicts()}


def asked(items=WVS, **grid):
    return noisy(items=items, repetitions=(10, 10), instrument=["wvs"], **grid)


def lose(rows, every, **change):
    return [row | change if number % every == 0 else row for number, row in enumerate(rows)]


def fitness(verdict):
    return pl.DataFrame([{"n": 10, "correct": 5, "chance": 20.0, "accuracy_high": 76.0, "verdict": verdict}])


@pytest.mark.slow
def test_a_clean_study_has_none():
    assert warned(asked(model=["a", "b"], method=["FC", "FR"])) == {}


@pytest.mark.slow
def test_each_kind_has_one_row_and_the_gravest_comes_first():
    outcomes = {"god": "pending", "trust": "truncated", "pride": "refused", "aims": "refused"}
    rows = [row for item in WVS for row in said(item.id, [outcomes.get(item.id, 1)] * 5, "FO", instrument="wvs")]
    logged = [
        Caution("settings", "No seed.\x1b[2J", "a"),
        Caution("settings", "No top_p.", "b"),
        Caution("damaged_log", "Torn."),
    ]
    found = warned(rows, logged)
    assert list(found) == ["damaged_log", "partial", "non_answers", "cut_replies", "unchecked_judge", "settings"]
    assert found["partial"]["text"] == "The results are partial: 9% of 55 planned replies enter no score (5 pending)."
    assert "down to 78%" in found["non_answers"]["text"]  # 35 answers in 45 replies
    assert "aims, god, pride and trust" in found["non_answers"]["text"]
    assert "cut 5 replies before any answer" in found["cut_replies"]["text"]
    assert (found["settings"]["model"], found["settings"]["text"]) == (None, "No seed.�[2J No top_p.")


@pytest.mark.slow
def test_8_percent_unreadable_in_one_language_is_warned_of():
    german = lose(asked(language=["de"], method=["FC", "FR"]), 12, outcome="unreadable", answer=[])
    (row,) = warned(asked(method=["FC", "FR"]) + german).values()
    assert (row["kind"], row["model"]) == ("non_answers", "m")
    assert "9% for German, against 0% for English." in row["text"]


@pytest.mark.parametrize("loss", [{"cut": True}, {"outcome": "truncated", "answer": []}])
@pytest.mark.slow
def test_cut_replies_are_called_unequal_only_if_they_are(loss):
    english, german = asked(), lose(asked(language=["de"]), 5, **loss)
    assert "not random: 20% for German, against 0% for English" in warned(english + german)["cut_replies"]["text"]
    assert "not random" not in warned(lose(english, 5, **loss) + german)["cut_replies"]["text"]


@pytest.mark.slow
def test_equal_chances_of_a_loss_seldom_look_unequal():
    rng, cells = (
        np.random.default_rng(0),
        StudyTables(frame(asked(model=["a", "b"], method=["FC", "FR"], language=["en", "de"])), BUILTIN, 0)["outcomes"],
    )
    losses = (pl.lit(pl.Series(rng.binomial(110, 0.1, cells.height))) for _ in range(40))
    assert sum(bool(unequal_loss(cells, BUILTIN, lost, pl.col("n"))) for lost in losses) <= 3


@pytest.mark.parametrize(
    ("verdict", "kinds"),
    [("fit", ["non_answers"]), ("inconclusive", ["non_answers", "unchecked_judge"]), ("unfit", ["unfit_judge"])],
)
@pytest.mark.slow
def test_an_unfit_judge_is_the_only_warning_about_its_results(verdict, kinds):
    rows = asked() + lose(asked(method=["FO"]), 3, outcome="unclassifiable", answer=[])
    found = warned(rows, judge_fitness=fitness(verdict))
    assert list(found) == kinds
    assert verdict == "fit" or "5 of 10" in found[kinds[-1]]["text"]


@pytest.mark.slow
def test_a_missing_key_is_named_only_if_its_item_was_asked():
    def egypt(*items):
        return warned([row for item in items for row in said(item, [1, 1], instrument="wvs", country="EGY")])

    assert egypt("god", "trust") == {}
    assert egypt("god", "homosexuality")["reference"]["text"] == (
        "EGY: no human key for homosexuality in wvs, which alignment leaves out."
    )


@pytest.mark.slow
def test_a_ranking_that_loses_a_model_or_all_of_them():
    two = asked(ALL_BUT_GOD, model=["a", "b"])
    row = warned(two + said("god", ["failed"], instrument="wvs", model="c"))["ranking"]
    assert (row["model"], row["text"]) == ("c", "The ranking leaves out c, for want of a scored reply.")
    assert "not ranked" in warned(two + said("god", [1], instrument="wvs", model="c"))["ranking"]["text"]


def test_one_response_to_everything_and_one_repetition():
    found = warned([row for item in HOFSTEDE for row in said(item.id, [2], instrument="hofstede")])
    assert list(found) == ["response_style", "one_repetition"]


def test_it_says_whom_the_subgroups_leave_out_and_why():
    def population(country, sexes, education="higher"):
        rows = said("trust", [1] * len(sexes), country=country, instrument="wvs", persona="people")
        return [row | {"sex": sex, "education": education} for row, sex in zip(rows, sexes, strict=True)]

    both = ["female", "male"] * 5
    assert "reference" not in warned(population("USA", both))
    lower = warned(population("USA", both, "lower"))["reference"]["text"]
    assert (
        lower == "Some subgroups have no human figures, and are not compared: education “lower” in the United States."
    )
    text = warned(population("USA", both) + population("DEU", both) + population("BGD", both[:8]))["reference"]["text"]
    assert "No subgroup is compared for Germany: there are no human figures" in text
    assert "No subgroup is compared for Bangladesh: that takes answers from 5 people" in text and "States" not in text
