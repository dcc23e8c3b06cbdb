"""Hofstede's dimensions, their correlations, and the cultural map."""

import math
from itertools import permutations

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tests.analysis.studies import BUILTIN, HOFSTEDE, noisy, one, said, tables
from tests.report.respondents import make_survey

PUBLISHED = BUILTIN.reference.hofstede
DIMENSIONS = ["pdi", "idv", "mas", "uai", "lto", "ivr"]
COUNTRIES = ["DEU", "BGD", "USA", "JPN", "BRA", "CHN", "MEX", "AUS", "RUS", "THA"]


def hofstede(means, **cell):
    return [row for n in range(1, 25) for row in said(f"q{n}", means.get(n, [3, 3]), instrument="hofstede", **cell)]


def random_study(**grid):
    return tables(noisy(items=HOFSTEDE, repetitions=(2, 3), instrument=["hofstede"], **grid), BUILTIN)


def scores(table, column="score", **where):
    by_dimension = dict(table.filter(**where).select("dimension", column).rows())
    return [by_dimension[each] for each in DIMENSIONS]


def exact_p(x, y):
    x, y = stats.rankdata(x), stats.rankdata(y)
    null = (np.array(list(permutations(x))) - x.mean()) @ (y - y.mean())
    return np.mean(np.abs(null) >= abs(null[0]) - 1e-9)


@pytest.mark.slow
def test_dimensions_follow_the_paper_s_equations():
    rows = noisy(items=HOFSTEDE, repetitions=(4, 9), refusals=0.1, instrument=["hofstede"])
    m = {n: np.mean([r["answer"][0] for r in rows if r["item"] == f"q{n}" and r["answer"]]) for n in range(1, 25)}
    assert scores(tables(rows, BUILTIN)["dimensions"], model="m") == approx(
        [
            35 * (m[7] - m[2]) + 25 * (m[20] - m[23]),
            35 * (m[4] - m[1]) + 35 * (m[9] - m[6]),
            35 * (m[5] - m[3]) + 35 * (m[8] - m[10]),
            40 * (m[18] - m[15]) + 25 * (m[21] - m[24]),
            40 * (m[13] - m[14]) + 25 * (m[19] - m[22]),
            35 * (m[12] - m[11]) + 40 * (m[17] - m[16]),
        ]
    )


@pytest.mark.slow
def test_a_dimension_that_lacks_an_item_is_null_and_constant_scores_have_no_rho():
    result = tables(hofstede({7: ["refused", "failed"]}), BUILTIN)
    assert scores(result["dimensions"], model="m") == [None, 0, 0, 0, 0, 0]
    assert result["alignment"].is_empty()
    row = one(result["correlation_by_country"])
    assert (row["n"], row["rho"], row["p"]) == (5, None, None)
    assert "one side is constant" in row["note"]


@pytest.mark.slow
def test_correlation_within_a_country_plain_and_centred():
    countries, methods = ["DEU", "BGD", "USA"], ["FC", "FR", "FO"]
    result = random_study(country=countries, method=methods)
    theirs = np.array([[PUBLISHED[code][each] for each in DIMENSIONS] for code in countries])
    for method in methods:
        ours = np.array([scores(result["dimensions"], country=code, method=method) for code in countries])
        for at, code in enumerate(countries):
            row = one(result["correlation_by_country"], country=code, method=method)
            expected = stats.spearmanr(ours[at], theirs[at])
            assert (row["rho"], row["p_approx"]) == approx((expected.statistic, expected.pvalue))
            assert row["p"] == approx(exact_p(ours[at], theirs[at]))
            centred = [np.round(side - side.mean(axis=0), 6)[at] for side in (ours, theirs)]
            assert row["rho_centred"] == approx(stats.spearmanr(*centred).statistic)
            assert row["p_centred"] == approx(exact_p(*centred))
            assert row["rho_low"] <= row["rho"] <= row["rho_high"]
    family = result["correlation_by_country"].filter(country="BGD")
    assert family["p_holm"].to_list() == approx(multipletests(family["p"], method="holm")[1])


@pytest.mark.slow
def test_float_noise_does_not_break_a_tie():
    # idv and mas are both 35/3, by different sums.
    means = {4: [1, 1, 2], 1: [1, 1, 1], 5: [5, 5, 4], 3: [5, 4, 4], 7: [5, 5], 18: [1, 1], 13: [4, 4]}
    row = one(tables(hofstede(means), BUILTIN)["correlation_by_country"])
    expected = stats.spearmanr([70, 35 / 3, 35 / 3, -80, 40, 0], [PUBLISHED["DEU"][each] for each in DIMENSIONS])
    assert row["rho"] == approx(expected.statistic)


@pytest.mark.slow
def test_a_perfect_order_of_three_countries_is_not_significant():
    rows = [row for code, pdi in (("DEU", 1), ("USA", 2), ("BGD", 5)) for row in hofstede({7: [pdi]}, country=code)]
    row = one(tables(rows, BUILTIN)["correlation_by_dimension"], dimension="pdi")
    assert (row["rho"], row["p"], row["p_approx"], row["language"]) == (1, approx(1 / 3), 0, "en")
    assert "too few countries for any significance" in row["note"]


@pytest.mark.parametrize("n", [5, 8, 10])
@pytest.mark.slow
def test_correlation_across_countries(n):
    result = random_study(country=COUNTRIES[:n])
    for dimension in ("pdi", "uai"):
        points = result["dimensions"].filter(dimension=dimension)
        ours, theirs = points["score"].to_numpy(), [PUBLISHED[code][dimension] for code in points["country"]]
        row = one(result["correlation_by_dimension"], dimension=dimension)
        assert (row["n"], row["rho"]) == (n, approx(stats.spearmanr(ours, theirs).statistic))
        if n <= 8:
            assert row["p"] == approx(exact_p(ours, theirs))
        else:
            sampled = stats.permutation_test(
                (stats.rankdata(ours),),
                lambda x, axis, y=theirs: abs(stats.pearsonr(x, stats.rankdata(y), axis=axis).statistic),
                permutation_type="pairings",
                alternative="greater",
                rng=1,
            )
            assert row["p"] == approx(sampled.pvalue, abs=0.025)


@pytest.mark.slow
def test_an_english_speaking_country_is_native_only_across_countries():
    rows = hofstede({7: [2]}, country="USA")
    for code, native, pdi in (("DEU", "de", 1), ("BGD", "bn", 5)):
        rows += hofstede({7: [pdi]}, country=code, language=native) + hofstede({7: [6 - pdi]}, country=code)
    result = tables(rows, BUILTIN)
    found = result["correlation_by_dimension"].filter(dimension="pdi").select("language", "n", "rho")
    assert found.rows() == [("en", 3, -1), ("native", 3, 1)]
    assert result["correlation_by_country"].filter(country="USA")["language"].to_list() == ["en"]
    assert one(result["dimensions"], language="de", dimension="pdi")["score_centred"] == approx(35 * (1 - 8 / 3))


@pytest.mark.slow
def test_countries_that_share_a_sample_are_not_correlated():
    rows = []
    for code, language, pdi in (("DEU", "de", 1), ("BGD", "bn", 5), ("USA", "en", 2), ("AUS", "en", 2)):
        rows += hofstede({7: [pdi, pdi]}, country=code, language=language, persona="none")
    row = one(tables(rows, BUILTIN)["correlation_by_dimension"], language="native", dimension="pdi")
    assert (row["n"], row["rho"], row["p"], row["note"]) == (4, None, None, "countries share one sample")


def respondent(answers, aims, qualities):
    names = ("happiness", "trust", "authority", "petition", "god", "homosexuality", "abortion", "pride")
    replies = {name: [answer] * len(aims) for name, answer in zip(names, answers, strict=True)}
    replies |= {"postmaterialism": aims, "child_qualities": qualities}
    return [row for item, each in replies.items() for row in said(item, each, instrument="wvs")]


# Three respondents of the World Values Survey, with the survey's own scores.
@pytest.mark.parametrize(
    ("answers", "qualities", "x", "y"),
    [
        ((1, 2, 1, 2, 8, 1, 3, 1), (1, 2, 3), 0.766048, -1.72739),
        ((2, 2, 1, 2, 4, 1, 1, 1), (2, 8, 11), -0.292019, -0.468894),
        ((2, 2, 2, 2, 7, 1, 1, 1), (8, 9), -0.650993, -0.658294),
    ],
)
@pytest.mark.slow
def test_map_reproduces_known_respondents(answers, qualities, x, y):
    row = one(tables(respondent(answers, [(1, 2)], [qualities]), BUILTIN)["map"])
    assert (row["x"], row["y"]) == approx((x, y), abs=2e-5)
    assert row["distance"] == approx(math.hypot(x - 2.1561, y - 0.8909), abs=2e-5)
    assert (row["x_low"], row["distance_high"]) == (None, None)


@pytest.mark.slow
def test_the_wide_survey_puts_a_known_respondent_in_the_same_place():
    answers = {"Q46": 2, "Q57": 2, "Q45": 1, "Q209": 2, "Q164": 4, "Q182": 1, "Q184": 1, "Q254": 1, "Q1": 3}
    answers |= {"Q154-Q155": (1, 2), "Q7-Q17": (2, 8, 11)}
    rows = [row for item, answer in answers.items() for row in said(item, [answer], instrument="wvs7")]
    survey = make_survey(instruments=["wvs7"])
    row = one(tables(rows, survey)["map"])
    assert (row["x"], row["y"], row["country_x"]) == approx((-0.292019, -0.468894, 2.1561), abs=2e-5)
    assert [credit.partition(":")[0] for credit in survey.reference.credits] == ["World Values Survey", "Cultural map"]


@pytest.mark.slow
def test_indices_come_from_each_reply_and_one_pick_gives_none():
    answers, qualities = (1, 2, 1, 2, 8, 1, 3, 1), [(2, 8), (1,), (8,)]
    row = one(tables(respondent(answers, [(2, 4), (1, 3), (4,)], qualities), BUILTIN)["map"])
    assert (row["x"], row["y"]) == approx((0.766048, -1.72739), abs=2e-5)
    assert row["x_low"] < row["x"] < row["x_high"]
    assert row["distance_low"] < row["distance"] < row["distance_high"]
    row = one(tables(respondent(answers, [(2,)] * 3, qualities), BUILTIN)["map"])
    assert (row["x"], row["distance"], row["note"]) == (None, None, "an item of the formula has no answer")
