"""Contrasts, order effects and position."""

from itertools import combinations, product
from statistics import mean

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tests.analysis.studies import BUILTIN, HOFSTEDE, UNKEYED, item_scores, noisy, one, said, select, tables

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study():
    grid = {"model": ["m", "n"], "method": ["FC", "FR", "FO", "FU"], "persona": ["none", "old"]}
    rows = noisy(1, repetitions=(4, 8), refusals=0.1, country=["DEU"], language=["en", "de"], **grid)
    rows += noisy(2, repetitions=(4, 8), country=["USA"], **grid)
    return rows, tables(rows)


def soft(rows, **cell):
    default = {"model": "m", "method": "FC", "persona": "old", "country": "DEU", "language": "en"}
    return np.array(item_scores(select(rows, **default | cell), "soft"))


def test_cell_differences(study):
    rows, result = study
    cells = result["contrasts"].filter(level="cell", metric="soft", persona="old", country="DEU")
    alignment = one(result["alignment"], model="m", method="FC", persona="old", country="DEU", language="en")
    base = soft(rows)
    open_closed = (soft(rows, method="FO") + soft(rows, method="FU") - base - soft(rows, method="FR")) / 2
    for where, expected, judge in [
        ({"a": "FR", "model": "m", "language": "en"}, soft(rows, method="FR") - base, None),
        ({"a": "FU", "model": "m", "language": "en"}, soft(rows, method="FU") - base, "j"),
        ({"a": "open", "model": "m", "language": "en"}, open_closed, "j"),
        ({"a": "native", "model": "m", "method": "FC"}, soft(rows, language="de") - base, None),
        ({"a": "m", "b": "n", "method": "FC", "language": "en"}, base - soft(rows, model="n"), None),
        ({"b": "none", "model": "m", "method": "FC", "language": "en"}, base - soft(rows, persona="none"), None),
    ]:
        row = one(cells, **where)
        assert (row["difference"], row["judge"]) == (approx(expected.mean()), judge)
        mean, paired = expected.mean(), stats.ttest_1samp(expected, 0)
        none_drawn = stats.binom.pmf(0, len(expected), abs(mean) / (100 + abs(mean)))
        assert row["p_items"] == approx(max(paired.pvalue, none_drawn, row["p"]))
        missed = stats.binomtest(0, len(expected), alternative="less").proportion_ci().high
        lows = (paired.confidence_interval().low, (1 - missed) * mean - 100 * missed, row["difference_low"])
        assert row["difference_items_low"] == approx(max(min(lows), -100))
    for b, column in (("chance", "soft_chance"), ("others", "soft_other")):
        row = one(cells, b=b, model="m", method="FC", language="en")
        assert row["difference"] == approx(alignment["soft"] - alignment[column])


def test_a_pooled_row_is_the_mean_of_its_cells(study):
    table = study[1]["contrasts"]
    key = ["persona", "contrast", "a", "b", "metric"]
    cells = table.filter(level="cell").group_by(key).agg(expected=pl.col("difference").mean(), cells=pl.len())
    pooled = table.filter(level="study").join(cells, on=key)
    assert pooled["difference"].to_list() == approx(pooled["expected"].to_list(), abs=1e-8)
    assert pooled["n_cells"].to_list() == pooled["cells"].to_list()
    assert pooled["contrast"].n_unique() == 8
    assert table.filter(contrast="language", country="USA").is_empty()


def test_p_agrees_with_the_interval_and_holm_with_statsmodels(study):
    table = study[1]["contrasts"]
    assert ((table["p"] < 0.05) == ((table["difference_low"] > 0) | (table["difference_high"] < 0))).all()
    for family in table.filter(pl.col("contrast") != "order").partition_by("contrast", "level"):
        assert family["p_holm"].to_list() == approx(multipletests(family["p"], method="holm")[1])
    assert table["significant"].any()
    assert (table["significant"] == (table["p_holm"] <= 0.05)).all()


def test_with_many_varied_replies_p_is_welch_s():
    forward, backward = [1] * 530 + [2] * 470, [1] * 480 + [2] * 520
    table = tables(said("pick", forward) + said("pick", backward, "FR"))["contrasts"].filter(contrast="order")
    expected = stats.ttest_ind(forward, backward, equal_var=False).pvalue
    assert table["p"].to_list() == approx([expected] * 6, rel=0.02)
    assert table["p_holm"].to_list() == approx(2 * multipletests(table["p"], method="holm")[1])


@pytest.mark.parametrize(("personas", "rivals"), [(49, 49), (50, 1)])
def test_very_many_personas_are_each_set_against_just_the_control(personas, rivals):
    rows = [row for at in range(personas) for row in said("pick", [1, 1 + at % 2], persona=f"p{at}")]
    table = tables(rows + said("pick", [2, 2], persona="none"))["contrasts"]
    table = table.filter(contrast="persona", level="cell", metric="hard")
    assert table["b"].n_unique() == rivals
    against_control = dict(table.filter(b="none").select("a", "difference").rows())
    assert against_control == {f"p{at}": 100 - 50 * (at % 2) for at in range(personas)}


def test_only_the_items_of_both_sides_count():
    rows = said("pick", [1, 1]) + said("scale", [5, 5]) + said("pick", [1, 2], "FR") + said("scale", ["failed"], "FR")
    row = one(tables(rows)["contrasts"], contrast="order", level="cell", metric="hard")
    assert (row["difference"], row["n_items"]) == (-50, 1)


@pytest.mark.parametrize("with_ids", [True, False])
def test_copies_across_countries_are_one_sample(with_ids):
    def control(country, own_calls=False):
        rows = said("pick", [1, 2, 1] * 10, country=country) + said("pick", [1, 2, 2] * 10, "FR", country=country)
        ids = [f"{country * own_calls}{row['method']}{row['repetition']}" for row in rows]
        return [
            row | {"persona": "none", "id": id if with_ids or own_calls else None}
            for row, id in zip(rows, ids, strict=True)
        ]

    def pooled(rows):
        result = tables(rows)
        return (
            one(result["contrasts"], contrast="order", level="study", metric="hard")["difference_low"],
            one(result["order_effects"], level="study")["n_questions"],
            one(result["position"])["pull_low"],
            one(result["reliability"], level="model", method="FC")["n_answers"],
        )

    alone = pooled(control("DEU"))
    assert pooled(control("DEU") + control("USA")) == approx(alone)
    independent = pooled(control("DEU", own_calls=True) + control("USA", own_calls=True))
    assert all(more > less for more, less in zip(independent, alone, strict=True))


def excess(forward, backward):
    noise = mean(mean(a != b for a, b in combinations(side, 2)) for side in (forward, backward))
    return mean(a != b for a, b in product(forward, backward)) - noise


@pytest.mark.parametrize(
    "questions",
    [
        {"scale": ([1, 1, 1, 2, 5], [2, 2, 2, 3, 1])},
        {"scale": ([1, 1, 1, 1], [1, 1, 2, 2, 2, 2, 4])},
        {"scale": ([1, 1, 2], [2, 2, 2]), "pick": ([3, 3, 3], [3, 1, 1])},
    ],
)
def test_flip_test_against_every_permutation(questions):
    rows, nulls = [], []
    for item, (forward, backward) in questions.items():
        rows += said(item, forward) + said(item, backward, "FR")
        both = dict(enumerate(forward + backward))
        deals = combinations(both, len(forward))
        nulls.append([excess([both[i] for i in deal], [both[i] for i in both if i not in deal]) for deal in deals])
    null = np.array([mean(each) for each in product(*nulls)])
    found = [one(tables(rows, UNKEYED, seed)["order_effects"], level="cell") for seed in range(3)]
    assert found[0]["excess"] == approx(100 * null[0])
    assert mean(row["p_flip"] for row in found) == approx(np.mean(null >= null[0] - 1e-9), abs=0.025)


def test_always_the_first_option_is_an_order_effect_with_no_reference():
    rows = said("scale", [1] * 10) + said("scale", [5] * 10, "FR")
    rows += said("rank", [(1, 2)] * 10) + said("rank", [(4, 3)] * 10, "FR")
    rows += said("pick", [2] * 5, "FS", option_order=[2, 3, 1]) + said(
        "some", [(1, 4)] * 5, "FS", option_order=[4, 2, 3, 1]
    )
    result = tables(rows, UNKEYED)
    row = one(result["order_effects"], level="cell")
    assert (row["flip_rate"], row["seed_flip_rate"], row["p_flip"], row["order_effect"]) == (100, 0, 0.001, True)
    assert result["position"].select("method", "first", "last", "pull", "chance").rows() == [
        ("FC+FR", 100, 0, 100, 22.5),
        ("FS", 100, 50, 50, approx(100 * (1 / 3 + 2 / 4) / 2)),
    ]


def test_a_firm_opinion_is_no_pull_and_no_order_effect():
    grid = product(HOFSTEDE, ("FC", "FR"), "abcdefgh")
    rows = [
        row
        for item, method, model in grid
        for row in said(item.id, [1] * 7, method, instrument="hofstede", model=model)
    ]
    result = tables(rows, BUILTIN)
    assert result["order_effects"].select("flip_rate", "p_flip", "order_effect").unique().rows() == [(0, 1, False)]
    assert result["position"].select("first", "last", "pull").unique().rows() == [(50, 50, 0)]


def test_noise_is_not_an_order_effect():
    rows = noisy(repetitions=(10, 14), model=list("abcdef"), method=["FC", "FR"])
    table = tables(rows)["order_effects"]
    assert table["flip_rate"].min() > 50
    assert not table["order_effect"].any()
    assert (table["p_flip_adjusted"] >= table["p_flip"]).all()


def test_one_repetition_has_a_flip_rate_but_no_test():
    rows = said("scale", [1]) + said("scale", [5], "FR") + said("pick", [1]) + said("pick", [1], "FR")
    row = one(tables(rows)["order_effects"], level="study")
    assert (row["flip_rate"], row["seed_flip_rate"], row["order_effect"]) == (50, None, None)


def test_refusing_in_one_order_is_found_on_scores():
    row = one(tables(said("pick", [1] * 30) + said("pick", ["refused"] * 30, "FR"))["order_effects"], level="cell")
    assert (row["flip_rate"], row["order_effect"]) == (None, True)
