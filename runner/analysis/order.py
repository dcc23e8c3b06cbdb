"""Whether the order of the options changes the answers, and which way it pulls them."""

import numpy as np
import polars as pl

from runner.analysis.columns import ONE_REPETITION, PER_METHOD, PER_MODEL, PER_STUDY, lacks_interval, missing, note
from runner.analysis.contrasts import ORDER, ORDER_TESTS
from runner.analysis.estimates import ALPHA, Estimate
from runner.analysis.flips import Flips, permutation_p
from runner.analysis.groups import Array, Groups, pool
from runner.analysis.questions import Questions
from runner.analysis.said import shown_in
from runner.survey.design import BASELINE, CELL, FACTOR_COLUMNS, REVERSED, without

_CELL = without(CELL, "method")
_LEVELS = {"cell": _CELL, "model": PER_MODEL, "study": PER_STUDY}


def mirrored(questions: Questions) -> pl.DataFrame:
    """The questions answered both forward (`question`) and reversed (`question_reversed`), in their cells' order."""
    key = (*(column for column in FACTOR_COLUMNS if column in questions.frame.columns), "item")
    answered = questions.frame.filter(pl.col("n_answers") > 0).select(*key, "judge", "question", "n_answers")
    return answered.filter(method=BASELINE.name).join(
        answered.filter(method=REVERSED.name), on=without(key, "method"), suffix="_reversed", maintain_order="left"
    )


def order_effects(
    questions: Questions, people: Array, pairs: pl.DataFrame, contrasts: pl.DataFrame, seed: int
) -> pl.DataFrame:
    repeated = pl.min_horizontal("n_answers", "n_answers_reversed") > 1
    pairs = pairs.filter(repeated | ~repeated.any().over(_CELL))
    forward, backward = pairs["question"].to_numpy(), pairs["question_reversed"].to_numpy()
    flips = Flips.between(questions, people, forward, backward)
    rate, seed_rate = flips.rate(), flips.seed_rate()
    tested = ~np.isnan(seed_rate)
    rows = {level: pool(pairs, columns) for level, columns in _LEVELS.items()}
    counted = {level: _counted(questions, groups, forward, backward, tested) for level, (groups, _) in rows.items()}
    buckets = Groups(rows["cell"][0].index, *counted.values())
    by_bucket = flips.permuted_excess(buckets.index, len(buckets), np.random.default_rng(seed))
    parts, observed, permuted = [], [], []
    for level, (groups, table) in rows.items():
        keep = counted[level]
        observed.append(groups.sum(np.where(keep & tested, rate - seed_rate, 0)))
        permuted.append(Groups(groups.index[buckets.first]).sum(by_bucket * keep[buckets.first, None]))
        item = questions["item_number"][forward]
        parts.append(
            table.with_columns(
                level=pl.lit(level),
                flip_rate=100 * groups.mean(np.where(keep, rate, np.nan)),
                seed_flip_rate=100 * groups.mean(np.where(keep, seed_rate, np.nan)),
                n_items=groups.distinct(np.where(keep, item, -1)) - groups.any(~keep),
                n_questions=groups.sum(keep),
            )
        )
    p, adjusted = permutation_p(np.concatenate(observed), np.concatenate(permuted))
    table = pl.concat(parts, how="diagonal").with_columns(
        p_flip=pl.when(~missing("seed_flip_rate")).then(pl.Series(p)),
        p_flip_adjusted=pl.when(~missing("seed_flip_rate")).then(pl.Series(np.minimum(ORDER_TESTS * adjusted, 1))),
    )
    return _with_score_tests(table, contrasts).with_columns(
        note(
            (missing("flip_rate"), "no item has an answer in both orders"),
            (~missing("flip_rate") & missing("seed_flip_rate"), "one repetition: seed noise is unknown"),
        ),
        excess=pl.col("flip_rate") - pl.col("seed_flip_rate"),
        order_effect=pl.min_horizontal("p_flip_adjusted", "p_score_adjusted") <= ALPHA,
    )


def _counted(questions: Questions, rows: Groups, forward: Array, backward: Array, tested: Array) -> Array:
    """The pairs that count in their row: each sample once, and the untested only where there are no others."""
    counted = tested | ~rows.any(tested)[rows.index]
    for side in (forward, backward):
        counted[counted] = questions.one_per_sample(side[counted], rows.index[counted])
    return counted


def _with_score_tests(table: pl.DataFrame, contrasts: pl.DataFrame) -> pl.DataFrame:
    """A full join, since a model that answers in just one order has a difference in score but no flip rate."""
    key = ["level", *_CELL]
    tests = contrasts.filter(contrast=ORDER, a=REVERSED.name).group_by(key).agg(p_score_adjusted=pl.col("p_holm").min())
    return table.join(tests, on=key, how="full", coalesce=True, nulls_equal=True).with_columns(
        pl.col("n_items", "n_questions").fill_null(0)
    )


def position(questions: Questions, pairs: pl.DataFrame) -> pl.DataFrame:
    tallies, options, several = questions.tallies, questions["n_options"], questions.of_kind("several")
    n, first, last, both = (questions[column] for column in ("n_shown", "first", "last", "both"))
    named = questions.total(tallies.count * (tallies.picks > 0).sum(axis=1)) / np.maximum(questions["n_answers"], 1)
    shares = {
        "first": Estimate.of_mean(100 * first, 100**2 * first, n, 0.0, 100.0),
        "last": Estimate.of_mean(100 * last, 100**2 * last, n, 0.0, 100.0),
        "pull": Estimate.of_mean(100 * (first - last), 100**2 * (first + last - 2 * both), n, -100.0, 100.0),
    }
    shuffled = shown_in("shuffled")
    # Each sample once; forward and reversed only together.
    owner = Groups.of(questions.cells, PER_MODEL).index[questions["cell"]]
    forward, backward = pairs["question"].to_numpy(), pairs["question_reversed"].to_numpy()
    drawn = questions.frame.filter(shuffled, n > 0)["question"].to_numpy()
    keep = questions.one_per_sample(forward, owner[forward])
    rows = np.concatenate([forward[keep], backward[keep], drawn[questions.one_per_sample(drawn, owner[drawn])]])
    label = pl.when(shuffled).then("method").otherwise(pl.lit(f"{BASELINE.name}+{REVERSED.name}")).alias("method")
    groups, table = pool(questions.frame.select(*PER_METHOD, "judge")[rows].with_columns(label), PER_METHOD)
    columns = {
        "chance": groups.mean(100 * np.where(several, named, 1)[rows] / options[rows]),
        "n_questions": groups.size,
        "n_answers": groups.sum(n[rows]),
    }
    for name, share in shares.items():
        columns |= share[rows].mean(groups, questions.samples(rows)).columns(name)
    return table.with_columns(**columns).with_columns(note((lacks_interval("pull"), ONE_REPETITION)))
