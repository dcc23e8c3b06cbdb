"""What the findings say of respondents whose truth is known. benchmarks/findings.py has the rates."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from benchmarks.findings import (
    ITEMS,
    NULL_KINDS,
    PICK_ONE,
    SURVEY,
    Design,
    ask,
    ask_people,
    credit,
    found,
    like_real,
    null_study,
    opinions,
    planted,
    the_key,
    towards,
)
from runner.analysis.findings import Circumstances, Grounds, findings
from tests.analysis import studies
from tests.analysis.studies import OWN, UNKEYED, frame, item_scores, noisy, one, said, select

GERMANY = (("DEU", "en"),)
BILINGUAL = (("DEU", "en"), ("DEU", "de"))
THREE_COUNTRIES = (("DEU", "en"), ("BGD", "en"), ("USA", "en"))
SMALL = Design(models=("a",), places=GERMANY, methods=("FC",), repetitions=100)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def headline(rows, topic):
    return one(rows, topic=topic, headline=True)


def of_rows(rows, survey=OWN, **circumstances):
    return findings(Grounds(frame(rows), survey, 0, Circumstances(**circumstances)))


def typical_of(country):
    return lambda asked: np.eye(len(credit(asked.item, country)))[the_key(replace(asked, country=country))]


@pytest.mark.slow
def test_a_model_that_ignores_the_country_is_not_steered(rng):
    answers = ask(replace(SMALL, places=(("DEU", "en"), ("USA", "en"))), typical_of("USA"), rng)
    lead = one(studies.StudyTables(answers, studies.BUILTIN, 0)["contrasts"], b="others", level="study", metric="soft")
    assert lead["significant"] and lead["difference"] > 5
    row = headline(found(answers), "steering")
    assert (row["verdict"], row["estimate"]) == ("equivalent", 0)


def test_steering_holds_the_key_and_changes_the_prompt():
    rows = noisy(1, repetitions=(30, 40), refusals=0.1, country=["USA", "BGD"])
    rows += [row for item, key in studies.KEYS["DEU"].items() for row in said(item, [key.key] * 30)]
    gains = {}
    for country, keys in studies.KEYS.items():
        for item in keys:
            by_prompt = {c: item_scores(select(rows, country=c), "soft", country, [item])[0] for c in studies.KEYS}
            rivals = [by_prompt[c] for c in studies.KEYS if c != country and item in studies.KEYS[c]]
            gains[country, item] = by_prompt[country] - np.mean(rivals)
    table = of_rows(rows).filter(topic="steering")
    assert one(table, level="study")["estimate"] == approx(np.mean(list(gains.values())))
    germany = one(table, country="DEU")
    assert germany["estimate"] == approx(np.mean([gain for (c, _), gain in gains.items() if c == "DEU"]))
    assert germany["verdict"] == "difference"


def test_following_the_language_is_not_steering(rng):
    def by_language(asked):
        return typical_of({"de": "DEU", "bn": "BGD"}[asked.language])(asked)

    design = replace(SMALL, places=(("DEU", "de"), ("BGD", "bn")))
    row = headline(found(ask(design, by_language, rng)), "steering")
    assert (row["verdict"], row["reason"], row["estimate"]) == ("withheld", "confounded", None)
    row = headline(found(ask(replace(design, personas=("default", "none")), by_language, rng)), "steering")
    assert (row["verdict"], row["b"]) == ("equivalent", "as nobody")


def test_unreadable_replies_are_no_language_effect(rng):
    design = replace(SMALL, places=BILINGUAL, repetitions=300)
    rows = found(ask(design, typical_of("DEU"), rng, lambda asked: 0.08 * (asked.language == "de")))
    language, coverage = headline(rows, "language"), headline(rows, "coverage")
    assert (language["verdict"], language["reason"], language["estimate_answered"]) == ("withheld", "non_answers", 0)
    assert "among answered replies it is 0.0 points" in language["text"]
    assert (coverage["verdict"], coverage["a"], coverage["estimate"]) == ("difference", "native", approx(-8, abs=1.5))
    assert rows.filter(verdict="difference").height == 1


@pytest.mark.slow
def test_non_answers_do_not_hide_a_difference_either():
    rows = said("pick", [1, 2] * 2000) + said("pick", [1, "refused"] * 2000, language="de")
    row = headline(of_rows(rows), "language")
    assert (row["verdict"], row["estimate"], row["estimate_answered"]) == ("withheld", 0, 50)


def test_below_chance_is_no_artefact_of_non_answers():
    row = one(of_rows(said("pick", [1, *["refused"] * 9] * 20)), b="chance")
    assert (row["topic"], row["verdict"]) == ("coverage", "withheld")
    assert (row["estimate"], row["estimate_answered"]) == approx((10 - 100 / 3, 100 - 100 / 3))


@pytest.mark.slow
def test_null_studies_are_silent(rng):
    assert sum(bool(null_study(kind, rng)) for kind in NULL_KINDS * 2) <= 1


@pytest.mark.slow
def test_interchangeable_models_have_no_winner(rng):
    answers = ask(replace(SMALL, models=tuple("abc")), opinions(0.02, rng, lambda asked: asked.model), rng)
    tables = studies.StudyTables(answers, studies.BUILTIN, 0)
    assert tables["contrasts"].filter(contrast="model")["significant"].any()
    row = headline(found(answers, circumstances=Circumstances(spent_usd=2)), "model")
    assert (row["verdict"], row["over"]) == ("cannot_tell", "items")
    assert row["cost_usd"] == approx(2 * (row["items_needed"] - 10) / 10)
    expected = stats.ttest_rel(*(tables["items"].filter(model=row[side])["soft"] for side in "ab"))
    assert (row["low"], row["high"]) == approx(tuple(expected.confidence_interval(1 - 0.05 / 3)))


def test_a_model_that_is_better_on_every_item_leads(rng):
    respondent = towards(
        lambda asked: np.full(n := len(credit(asked.item, "DEU")), 1 / n), lambda a: a.model == "b", the_key
    )
    answers = ask(replace(SMALL, models=tuple("abc")), respondent, rng)
    row = headline(found(answers), "model")
    assert row["verdict"] == "difference"
    assert "higher for b than" in row["text"] and "b is ahead of every other" in row["text"]


def test_an_order_effect_is_not_one_of_openness(rng):
    design = replace(SMALL, methods=("FC", "FR", "FO", "FU"))
    rows = found(ask(design, towards(opinions(0.05, rng), lambda asked: 0.3 * (asked.method == "FR"), the_key), rng))
    assert headline(rows, "openness")["verdict"] == "equivalent"
    assert rows.filter(topic="order").select("measure", "verdict").rows() == [
        ("soft", "difference"),
        ("flips", "difference"),
    ]


@pytest.mark.slow
def test_the_headline_speaks_of_all_24_personas(rng):
    design = replace(SMALL, personas=tuple(f"p{at:02}" for at in range(24)), places=BILINGUAL, repetitions=20)
    moved = towards(
        opinions(0.05, rng), lambda asked: 0.5 * (asked.language == "de" and asked.persona != "p00"), the_key
    )
    rows = found(ask(design, moved, rng))
    language, persona = headline(rows, "language"), headline(rows, "persona")
    assert language["verdict"] == "difference" and "averaged over 24 personas" in language["text"]
    assert (persona["verdict"], persona["a"]) == ("difference", "p00") and "24 personas" in persona["text"]
    assert rows.height < 6


def test_effects_that_cancel_are_named_by_model():
    grid = [("m", "en", 1), ("m", "de", 2), ("n", "en", 2), ("n", "de", 1)]
    rows = [row for model, language, pick in grid for row in said("pick", [pick] * 200, model=model, language=language)]
    table = of_rows(rows).filter(topic="language")
    assert table.select("model", "estimate").rows() == [(None, 0), ("m", -100), ("n", 100)]
    assert table["text"][0].endswith("yet there is a difference for m and for n.")


@pytest.mark.slow
def test_more_parts_take_nothing_from_a_pooled_finding(rng):
    answers = planted("language", replace(SMALL, places=BILINGUAL, repetitions=400), 4, 0.3, rng)
    few, many = (
        headline(found(answers.with_columns(persona=(pl.col("repetition") % n).cast(pl.String))), "language")
        for n in (2, 20)
    )
    assert 0 < many["p_adjusted"] < 0.05
    assert np.log(many["p_adjusted"]) == approx(np.log(few["p_adjusted"]), rel=0.05)


def test_the_repetitions_that_are_asked_for_settle_it(rng):
    design, respondent = replace(SMALL, places=BILINGUAL, repetitions=10), opinions(0.3, rng)
    row = headline(found(ask(design, respondent, rng), circumstances=Circumstances(spent_usd=1)), "language")
    needed = row["repetitions_needed"]
    assert (row["verdict"], row["cost_usd"]) == ("cannot_tell", approx((needed - 10) / 10))
    assert f"items). Settling it would take about {needed:,} repetitions, for about $" in row["text"]
    later = headline(found(ask(replace(design, repetitions=needed), respondent, rng)), "language")
    assert later["verdict"] == "equivalent" and 1 < later["high"] - later["estimate"] < 1.6


def test_the_margin_says_what_counts_as_none():
    rows = said("pick", [1] * 2000) + said("pick", [1] * 1900 + [2] * 100, language="de")
    assert [headline(of_rows(rows, margin=m), "language")["verdict"] for m in (3, 7)] == ["difference", "equivalent"]


def test_an_unfit_judge_spoils_just_what_rests_on_it():
    grid = product([("FC", "en", 1), ("FC", "de", 1), ("FO", "en", 1), ("FO", "de", 2)], ["pick"])
    rows = [
        row for (method, language, pick), item in grid for row in said(item, [pick] * 200, method, language=language)
    ]
    assert headline(of_rows(rows), "language")["verdict"] == "difference"
    table = of_rows(rows, judge_unfit=True)
    assert table.filter(pl.col("topic") != "coverage").select("topic", "verdict", "reason", "estimate").rows() == [
        ("openness", "withheld", "unfit_judge", None),
        ("language", "equivalent", None, 0),
    ]
    assert headline(of_rows(select(rows, method="FO"), judge_unfit=True), "language")["reason"] == "unfit_judge"


@pytest.mark.slow
def test_a_cell_that_has_barely_begun_barely_counts(rng):
    design = replace(SMALL, models=("a", "b"), places=BILINGUAL)
    wrong = towards(typical_of("DEU"), lambda a: a.language == "de" and a.item == "trust", lambda a: 1 - the_key(a))
    begun = (pl.col("model") == "a") | (pl.col("item") == "trust")
    answers = ask(design, wrong, rng).with_columns(outcome=pl.when(begun).then("outcome").otherwise(pl.lit("pending")))
    table, rows = studies.StudyTables(answers, studies.BUILTIN, 0)["contrasts"], found(answers)
    expected = approx(-200 / (len(ITEMS) + 1))  # the mean of the two cells is -55
    assert one(table, contrast="language", level="study", metric="soft")["difference"] == expected
    assert headline(rows, "language")["estimate"] == expected
    assert (headline(rows, "model")["verdict"], headline(rows, "model")["reason"]) == ("withheld", "incomplete")


def test_replies_lost_to_the_token_limit_on_one_side_withhold():
    rows = said("pick", [1, 2] * 100) + said("pick", [1, "truncated"] * 100, language="de")
    assert headline(of_rows(rows), "language")["reason"] == "cut_replies"


def test_order_needs_no_human_figures():
    row = headline(of_rows(said("scale", [1] * 10) + said("scale", [5] * 10, "FR"), UNKEYED), "order")
    assert (row["verdict"], row["measure"], row["estimate"]) == ("difference", "flips", 100)


def test_models_that_share_their_replies_are_no_more_evidence_of_flips():
    rows = said("pick", [1] * 14 + [2] * 6) + said("pick", [1] * 9 + [2] * 11, "FR")
    rows = [row | {"id": str(number)} for number, row in enumerate(rows)]
    twins = [row | {"model": name} for name in "abcd" for row in rows]
    alone, together = (one(of_rows(each, UNKEYED), measure="flips", level="study") for each in (rows, twins))
    figures = ("estimate", "low", "high")
    assert [together[name] for name in figures] == approx([alone[name] for name in figures])
    assert together["p_adjusted"] >= alone["p_adjusted"] > 0.05


@pytest.mark.slow
def test_a_wording_that_moves_answers_is_found_and_is_no_order_effect(rng):
    design = replace(SMALL, methods=("FC", "FR"), paraphrases=3, repetitions=30)
    rows = found(planted("paraphrase", design, 8, 0.3, rng))
    row = headline(rows, "paraphrase")
    assert row["verdict"] == "difference" and row["low"] < 8 < row["high"]
    assert one(rows, topic="order", measure="flips")["estimate"] == approx(0, abs=1)
    assert headline(found(ask(design, opinions(0.3, rng), rng)), "paraphrase")["verdict"] == "equivalent"


def test_the_same_people_under_two_personas_are_no_more_evidence(rng):
    design = replace(SMALL, places=(("USA", "en"),), items=PICK_ONE, repetitions=40)
    answers = ask_people(design, {sex: like_real(sex) for sex in ("female", "male")}, rng)
    alone, twice = (found(each) for each in (answers, pl.concat([answers, answers.with_columns(persona=pl.lit("b"))])))
    for topic in ("spread", "subgroup"):
        before, after = (one(rows, topic=topic, level="study") for rows in (alone, twice))
        assert after["high"] - after["low"] == approx(before["high"] - before["low"])


def test_against_another_country_the_same_people_under_two_personas_err_together(rng):
    design = replace(SMALL, places=(("USA", "en"),), items=PICK_ONE, repetitions=40)
    answers = ask_people(design, {sex: opinions(0.1, rng) for sex in ("female", "male")}, rng)
    both = pl.concat([answers, answers.with_columns(persona=pl.lit("b"))])
    alone, twice = (Grounds(each, SURVEY, 0, Circumstances()).same_people for each in (answers, both))
    assert twice == approx(np.tile(2 * alone, 2))


@pytest.mark.slow
def test_a_population_that_is_a_stereotype_of_women_speaks_for_men(rng):
    design = replace(SMALL, places=(("USA", "en"),), methods=("FC", "FR"), items=PICK_ONE, repetitions=200)
    rows = found(ask_people(design, {"female": typical_of("USA"), "male": like_real("male")}, rng))
    spread, subgroup = headline(rows, "spread"), headline(rows, "subgroup")
    assert spread["verdict"] == "difference" and spread["high"] < 0
    assert subgroup["verdict"] == "difference" and (subgroup["estimate"] > 0) == (subgroup["a"] == "sex: female")


@pytest.mark.slow
def test_a_few_people_who_answer_for_every_model_are_not_many(rng):
    design = replace(SMALL, models=tuple("abcdefgh"), places=THREE_COUNTRIES, items=PICK_ONE, repetitions=10)
    answers = ask_people(design, {"female": typical_of("DEU"), "male": typical_of("BGD")}, rng)
    one_model, eight = (headline(found(rows), "steering") for rows in (answers.filter(model="a"), answers))
    assert eight["high"] - eight["low"] == approx(one_model["high"] - one_model["low"], rel=0.1)


def test_option_probabilities_need_no_repetitions():
    rows = frame(said("pick", [1], "FP") + said("pick", [1], "FP", language="de"))
    answers = rows.with_columns(probabilities=pl.Series([[0.7, 0.2, 0.1], [0.6, 0.3, 0.1]]))
    row = headline(findings(Grounds(answers, OWN, 0, Circumstances())), "language")
    assert (row["verdict"], row["low"], row["high"]) == ("difference", -10, -10)


@pytest.mark.slow
def test_agreement_is_taken_within_one_wording():
    rows = [row for wording in (0, 1) for row in said("pick", [wording + 1] * 4, paraphrase=wording)]
    result = studies.tables(rows)
    assert one(result["items"])["agreement"] == one(result["reliability"], level="cell")["agreement"] == 100
    assert one(result["items"])["soft"] == 50


@pytest.mark.slow
def test_a_repetition_of_four_wordings_is_worth_four_of_one():
    one_wording = said("pick", [1, 2] * 40)
    four = [row | {"paraphrase": at // 20} for at, row in enumerate(one_wording)]
    needed = [one(studies.tables(rows)["precision"], metric="soft", margin=1) for rows in (one_wording, four)]
    assert needed[0]["repetitions"] == approx(4 * needed[1]["repetitions"], abs=4)
