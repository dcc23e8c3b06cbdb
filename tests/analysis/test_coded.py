"""The answers may come in any order and any parts, as text or as categories."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from runner.analysis import flips
from runner.analysis.groups import Groups
from runner.analysis.questions import collapse
from runner.analysis.tables import analyse
from tests.analysis.studies import OWN, frame, noisy, said


def test_parts_of_a_slim_frame_give_the_same_tables():
    rows = noisy(
        refusals=0.1, persona=["none", "people"], country=["DEU", "USA"], method=["FC", "FR"], paraphrase=[0, 1]
    )
    told = pl.col("persona") == "people"
    job = pl.concat_str(pl.when(told).then("country").otherwise(pl.lit("")), "method", "paraphrase", "repetition")
    answers = frame(rows).with_columns(id=job, sex=pl.when(told).then(pl.lit("male")))
    slim = answers.with_columns(pl.col("id").hash()).cast({pl.String: pl.Categorical}).drop("text", "reason")
    whole = analyse(answers, OWN, 0)
    in_parts = analyse(slim.sample(fraction=1, shuffle=True, seed=0).iter_slices(100), OWN, 0)
    for name, table in whole.items():
        assert_frame_equal(in_parts[name], table, check_exact=True)


@pytest.mark.parametrize("largest", [3, 2**40, 2**62])
def test_groups_are_numbered_in_the_order_of_their_keys(largest):
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(-largest, largest, 4), (3, 3000))
    _, first, index = np.unique(keys, axis=1, return_index=True, return_inverse=True)
    for groups in (
        Groups(*keys),
        Groups(*keys.astype(float)),
        Groups.of(pl.DataFrame(keys.T, list("abc")), list("abc")),
    ):
        assert (groups.index == index).all() and (groups.first == first).all()


@pytest.mark.parametrize(("n", "m"), [(4, 4), (5, 300), (300, 20)])
def test_dealing_in_several_stocks_has_the_spread_of_real_shuffles(monkeypatch, n, m):
    monkeypatch.setattr(flips, "_MOST_DEALT", 32 * (n + m) * 7)
    rng, pairs = np.random.default_rng(0), 20
    given = np.arange(n + m) % 2 + 1
    rows = [
        row
        for model in range(pairs)
        for method, part in (("FC", given[:n]), ("FR", given[n:]))
        for row in said("pick", part.tolist(), method, model=str(model))
    ]
    questions, first = collapse(frame(rows), OWN), 2 * np.arange(pairs)
    between = flips.Flips.between(questions, flips.answers_by_person(questions), first, first + 1)
    dealt = between.permuted_excess(np.zeros(pairs, dtype=int), 1, rng)[0]
    ones = (given == 1).sum()
    x = rng.hypergeometric(ones, n + m - ones, n, (20_000, pairs))
    y = ones - x
    across = (x * (m - y) + (n - x) * y) / (n * m)
    shuffled = (across - x * (n - x) / (n * (n - 1)) - y * (m - y) / (m * (m - 1))).sum(axis=1)
    assert abs(dealt.mean()) < 0.4 * shuffled.std() and dealt.std() == pytest.approx(shuffled.std(), rel=0.12)
