"""Simulated people, who answer from the survey's own shares for their sex."""

import csv
import random
from itertools import combinations

import pytest

from runner.analysis.groups import Groups
from runner.analysis.population import population_tables, survey_group, with_design_effects
from runner.analysis.questions import collapse
from runner.analysis.scoring import score_questions
from tests.analysis.studies import BUILTIN, OWN, frame, one, said, tables
from tests.driving import ROOT

QUESTIONS = {"god": "Q164", "abortion": "Q184", "pride": "Q254", "happiness": "Q46", "trust": "Q57", "petition": "Q209"}
with (ROOT / "runner/survey/data/wvs7_subgroups.csv").open() as file:
    SHARES = {
        (row["group"], row["question"]): [float(share) for share in row["shares"].split()]
        for row in csv.DictReader(file)
        if (row["country"], row["trait"]) == ("USA", "sex")
    }


def people(seed, n, answer):
    rng, rows = random.Random(seed), []
    sexes = ["female", "male"] * (n // 2)
    for item, question in QUESTIONS.items():
        replies = [answer(rng, sex, SHARES[sex, question]) for sex in sexes]
        asked = said(item, replies, country="USA", instrument="wvs", persona="people")
        rows += [row | {"sex": sex} for row, sex in zip(asked, sexes, strict=True)]
    return rows


def faithful(rng, sex, shares):
    return rng.choices(range(1, len(shares) + 1), shares)[0]


def modal(rng, sex, shares):
    return shares.index(max(shares)) + 1


@pytest.mark.slow
def test_a_faithful_population_shows_no_gap_and_the_spread_of_people():
    alarms = 0
    for seed in range(30):
        found = population_tables(collapse(frame(people(seed, 60, faithful)), BUILTIN))
        alarms += (found["spread"]["p"][0] < 0.05) + (found["subgroups"]["p"][0] < 0.05)
    assert alarms <= 5


@pytest.mark.slow
def test_a_planted_gap_is_found():
    rows = people(0, 100, lambda rng, sex, shares: (modal if sex == "female" else faithful)(rng, sex, shares))
    groups = tables(rows, BUILTIN)["subgroups"]
    women, men = one(groups, group="female"), one(groups, group="male")
    assert women["gap_low"] > 5 and men["gap_high"] < -5 and women["n_people"] == 50
    assert men["distance_low"] < 0 < men["distance_high"]


@pytest.mark.slow
def test_a_model_that_always_gives_the_mode_varies_less_than_people():
    row = one(tables(people(0, 20, lambda rng, sex, shares: 1), BUILTIN)["spread"])
    assert row["spread"] == 0 < row["spread_high"] and row["difference_high"] < -10


@pytest.mark.slow
def test_spread_and_distance_by_enumeration():
    replies, human = [1, 2, 2, 3, 5, 5], (0.1, 0.4, 0.2, 0.2, 0.1)
    row = one(tables(said("scale", replies, sex="male"), OWN)["spread"])
    within = sum(25 * abs(a - b) for a, b in combinations(replies, 2)) / 15
    among_humans = sum(25 * abs(a - b) * p * q for a, p in enumerate(human) for b, q in enumerate(human))
    across = sum(25 * abs(a - b) * q for a in replies for b, q in enumerate(human, 1)) / 6
    assert (row["spread"], row["human_spread"]) == pytest.approx((within, among_humans))
    assert row["distance"] == pytest.approx(2 * across - within - among_humans)


@pytest.mark.slow
def test_an_interval_allows_for_a_person_who_leans_one_way_on_every_item():
    """Half of all people give the key to everything, and half the far end, so the true score is 50."""
    keys = {"god": (10, 1), "pride": (1, 4), "homosexuality": (10, 1), "trust": (2, 1)}
    assert {item: BUILTIN.reference.items["USA"]["wvs"][item].key[0] for item in keys} == {
        k: v[0] for k, v in keys.items()
    }
    rng, rows = random.Random(0), []
    for cell in range(100):
        leanings = [rng.random() < 0.5 for _ in range(30)]
        for item, ends in keys.items():
            rows += said(
                item, [ends[far] for far in leanings], country="USA", instrument="wvs", model=f"m{cell}", sex="male"
            )
    answers = frame(rows)

    def coverage(questions):
        low, high = score_questions(questions).metrics["soft"].own.mean(Groups(questions["cell"])).bounds()
        return ((low <= 50) & (high >= 50)).mean()

    questions = collapse(answers, BUILTIN)
    assert coverage(questions) < 0.8 and coverage(with_design_effects(questions)) >= 0.9


@pytest.mark.parametrize(
    ("age", "band"),
    [
        ("29", "under 30"),
        ("under 30", "under 30"),
        ("35-44", "30-49"),
        ("over 49", "50+"),
        ("65+", "50+"),
        ("under 50", ""),
        ("25-34", ""),
        ("young", ""),
    ],
)
def test_an_age_is_in_a_band_only_if_all_of_it_is(age, band):
    assert survey_group("age", age) == band
