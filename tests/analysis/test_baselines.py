from itertools import combinations, permutations

import numpy as np
import pytest
from pytest import approx
from scipy import spatial, stats

from tests.analysis.studies import BUILTIN, HOFSTEDE, ITEMS, KEYS, WVS, credit, noisy, one, said, tables


def test_one_respondents_score_is_that_of_the_shares():
    row = one(tables(noisy(country=["DEU"]))["alignment"])
    soft = [0.4 + 0.75 * 0.3 + 0.5 * 0.2 + 0.25 * 0.1, 0.5, (0.8 + 0.6) / 2, (0.2 + 0.5 + 0.4 + 0.3) / 2]
    sets = {
        named: np.where(named, (0.8, 0.2, 0.6, 0.1), (0.2, 0.8, 0.4, 0.9)).prod() for named in np.ndindex(2, 2, 2, 2)
    }
    hard = [
        0.4,
        0.5,
        sets[1, 0, 1, 0] / sum(chance for named, chance in sets.items() if sum(named) <= 2),
        0.5 * 0.4 / 0.7,
    ]
    assert (row["hard_human"], row["soft_human"]) == approx((100 * np.mean(hard), 100 * np.mean(soft)))


def test_baselines_cover_just_the_items_of_the_score():
    table = tables(said("pick", [1]) + said("scale", ["pending"]) + said("pick", [1], country="USA"))["alignment"]
    assert one(table, country="DEU")["soft_human"] == 50
    assert one(table, country="USA")["soft_human"] is None
    assert "lacks the people's shares" in one(table, country="USA")["note"]


@pytest.mark.parametrize("metric", ["hard", "soft"])
@pytest.mark.parametrize("item", ITEMS, ids=lambda item: item.id)
@pytest.mark.slow
def test_no_answer_does_better_over_all_countries_than_the_blind_one(item, metric):
    countries = [code for code in KEYS if item.id in KEYS[code]]
    choose = combinations if item.kind == "several" else permutations
    best = max(
        np.mean([credit({"item": item.id, "answer": list(answer)}, metric, code) for code in countries])
        for answer in choose(range(1, item.n_options + 1), item.picks)
    )
    assert tables(noisy(items=[item], country=countries))["alignment"][f"{metric}_blind"].mean() == approx(best)


@pytest.mark.parametrize("n", [1, 2, 5])
@pytest.mark.slow
def test_a_floor_is_the_mean_distance_of_every_possible_sample(n):
    def mean_over_samples(shares, distance):
        samples = [c for c in np.ndindex(*[n + 1] * len(shares)) if sum(c) == n]
        return stats.multinomial.pmf(samples, n, shares) @ [distance(counts, shares) for counts in samples]

    def wasserstein(counts, shares):
        return stats.wasserstein_distance(range(5), range(5), counts, shares) / 4

    result = tables(said("scale", [1] * n + ["refused"]) + said("pick", [1] * n))
    row = one(result["alignment"])
    assert row["wasserstein_floor"] == approx(mean_over_samples(KEYS["DEU"]["scale"].shares, wasserstein))
    exact = mean_over_samples(KEYS["DEU"]["pick"].shares, lambda *both: spatial.distance.jensenshannon(*both, base=2))
    assert row["jensen_shannon_floor"] == approx(exact, abs=0.015)
    assert result["items"]["wasserstein_floor"].to_list() == [None, row["wasserstein_floor"]]


@pytest.mark.slow
def test_an_item_that_mostly_went_unanswered_is_flagged():
    rows = said("scale", [1, 1] + ["refused"] * 8) + said("pick", [1] * 5 + ["pending"] * 5)
    assert tables(rows)["items"].select("item", "few_answers").rows() == [("pick", False), ("scale", True)]


@pytest.mark.slow
def test_a_ranking_names_the_model_that_it_lacks():
    rows = noisy(items=WVS, instrument=["wvs"], model=["a", "b"], country=["DEU", "USA"])
    rows += said("god", ["failed"], instrument="wvs", model="c") + said(
        "god", [1, 2], instrument="wvs", model="c", country="USA"
    )
    table = tables(rows, BUILTIN)["ranking"]
    assert set(table.filter(country="DEU")["note"]) == {"not ranked, for want of a scored reply: c"}
    assert set(table.filter(country="USA")["note"]) == {None}


@pytest.mark.slow
def test_two_countries_have_no_centred_correlation():
    for countries, given in ((["DEU", "USA"], False), (["DEU", "USA", "BGD"], True)):
        rows = noisy(items=HOFSTEDE, instrument=["hofstede"], country=countries)
        table = tables(rows, BUILTIN)["correlation_by_country"]
        assert table["rho_centred"].is_not_null().to_list() == [given] * len(countries)
        assert not any("response style" in (note or "") for note in table["note"])


def test_agreeing_with_every_proposition_is_marked_as_a_response_style():
    def agree(item):
        return 5 if any(words in item.text["en"].proposition for words in ("very little", "I never see")) else 1

    rows = [row for item in HOFSTEDE for row in said(item.id, [agree(item)] * 2, "FO", instrument="hofstede")]
    result = tables(rows, BUILTIN)
    assert result["dimensions"]["score"].abs().max() > 100
    assert all(
        "response style" in note for name in ("dimensions", "correlation_by_country") for note in result[name]["note"]
    )
