"""What the findings say, where a reader could be misled."""

import numpy as np
import pytest

from runner.analysis.findings import Circumstances, Grounds, findings
from runner.analysis.words import country_name
from tests.analysis.studies import BUILTIN, OWN, frame, noisy, one, said


def found(rows, topic, **circumstances):
    return findings(Grounds(frame(rows), OWN, 0, Circumstances(**circumstances))).filter(topic=topic)


def stated(**cell):
    return [row | {"probabilities": [0.6, 0.3, 0.1]} for row in said("pick", [1] * 4, "FD", **cell)]


def test_the_paraphrase_finding_says_that_it_leaves_out_distributions():
    picked, shares = noisy(paraphrase=[0, 1]), stated(paraphrase=0) + stated(paraphrase=1)
    assert "leaving out" not in one(found(picked, "paraphrase"))["text"]
    assert "under FC, leaving out FD" in one(found(picked + shares, "paraphrase"))["text"]
    alone = one(found(shares, "paraphrase"))
    assert (alone["verdict"], alone["reason"], alone["estimate"]) == ("withheld", "no_picks", None)
    assert "under FD a reply is a distribution" in alone["text"]


def test_one_repetition_gives_the_flips_and_what_a_test_takes():
    rows = said("pick", [1]) + said("pick", [2], "FR")
    assert one(found(rows, "order", spent_usd=1234.5), measure="flips")["text"] == (
        "The data cannot tell whether the chance that two answers differ is higher between the original and reversed "
        "orders (100.0%) than between seeds: no question was answered twice in the same form, so there is nothing to "
        "compare with. A test takes at least 2 repetitions, for about $1,300 more."
    )


def test_a_withheld_finding_gives_no_figure():
    rows = [row | {"read_by": "judge"} for row in noisy(method=["FC", "FR"])]
    flips = one(found(rows, "order", judge="j", judge_unfit=True), measure="flips")
    assert flips["reason"] == "unfit_judge" and "%" not in flips["text"]


def test_no_missing_answer_has_an_interval_whose_ends_differ():
    assert "(95% interval 0.00 to 0.04 over seeds" in one(found(said("pick", [1] * 10_000), "coverage"))["text"]
    assert "cannot tell whether it is truly under 3 points" in one(found(said("pick", [1] * 9), "coverage"))["text"]


def test_the_control_is_compared_in_every_country():
    control, told = ([1] * 100 + ["refused"] * 100), {"BGD": 100, "DEU": 20, "USA": 0}
    rows = [row for country in told for row in said("pick", control, country=country, persona="none")]
    for country, refusals in told.items():
        rows += said("pick", [1] * (200 - refusals) + ["refused"] * refusals, country=country)
    row = one(found(rows, "coverage"), b="none", level="study")
    assert row["estimate"] == pytest.approx(80 - 50) and "averaged over 3 countries" in row["text"]
    # The control's 200 replies are one sample, whose error three countries do not average away.
    assert row["high"] - row["estimate"] > 1.96 * 50 / np.sqrt(200)


@pytest.mark.parametrize(
    ("misses", "why"), [(84, "only among answered replies does the interval lie within"), (42, "")]
)
def test_non_answers_are_blamed_only_if_they_move_the_figure(misses, why):
    refusals = 95 - misses
    german = [1] * (4000 - 95) + [2] * misses + ["refused"] * refusals
    rows = said("pick", [1] * 4000) + said("pick", german, language="de")
    row = one(found(rows, "language", margin=2.8))
    assert row["reason"] == (None if why else "non_answers") and why in row["text"]


def test_a_population_is_asked_for_enough_people_and_no_more():
    def steering(people):
        rng = np.random.default_rng(0)
        rows = [
            row | {"sex": "male"}
            for country in ("DEU", "USA")
            for item in ("scale", "pick")
            for paraphrase in range(5)
            for row in said(item, rng.integers(1, 4, people).tolist(), country=country, paraphrase=paraphrase)
        ]
        return one(found(rows, "steering", margin=10), level="study")

    few = steering(2)
    assert few["verdict"] == "cannot_tell" and "over seeds and people" in few["text"]
    enough = steering(few["repetitions_needed"])
    assert enough["verdict"] == "equivalent" and enough["high"] - enough["estimate"] > 10 / 8


def test_countries_take_their_articles():
    names = [country_name(BUILTIN, code) for code in ("DEU", "USA", "NLD", "MHL", "DOM", "HMD")]
    assert names == [
        "Germany",
        "the United States",
        "the Netherlands",
        "the Marshall Islands",
        "the Dominican Republic",
        "Heard Island and McDonald Islands",
    ]


def test_of_very_many_personas_the_finding_says_that_not_all_pairs_were_compared():
    rows = [row for at in range(51) for row in said("pick", [1 + (at > 0)] * 30, persona=f"p{at}")]
    row = one(found(rows, "persona"))
    assert (row["a"], row["b"], row["verdict"]) == ("p0", "p9", "difference")
    assert row["text"].endswith("among the 50 personas, each set against just this one.")
