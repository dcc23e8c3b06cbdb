"""Claims that a change to the prompt flips more answers than a new seed does. They need no human figures."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from runner.analysis.estimates import Estimate
from runner.analysis.findings.claims import Side, Size, StudyClaim
from runner.analysis.findings.grounds import Grounds
from runner.analysis.flips import Flips, permutation_p
from runner.analysis.groups import Array, Groups
from runner.analysis.words import number
from runner.survey.design import CELL, FACTORS, without


def flip_claims(grounds: Grounds, rows: pl.DataFrame, column: str, variants: str) -> list[StudyClaim]:
    """For the study, and for each model. `rows` are of `grounds.by_wording`, and its variants differ in `column`."""
    questions = grounds.by_wording
    key = [f.column for f in FACTORS if f.column != column and f.column in rows.columns] + ["item_number"]
    rows = rows.select(*key, column, "question", "judge", "n_answers").filter(pl.col("n_answers") > 0)
    rows = rows.filter(questions.one_per_sample(rows["question"].to_numpy(), Groups.of(rows, ["model", column]).index))
    repeated = _with_rivals(rows.filter(pl.col("n_answers") > 1), key)
    rows = repeated if repeated.height else _with_rivals(rows, key)
    if rows.is_empty():
        return []
    earlier = rows.select(*key, earlier="question", earlier_judge="judge")
    pairs = rows.join(earlier, on=key, maintain_order="left_right").filter(pl.col("earlier") < pl.col("question"))
    flips = Flips.between(questions, grounds.by_person, pairs["question"].to_numpy(), pairs["earlier"].to_numpy())
    rates = 100 * np.stack([flips.rate(), flips.seed_rate()])
    excess, by_question = _excess(flips), Groups.of(pairs, key)
    # A question's pairs err together, and so do those of two models that share their replies.
    same_question = by_question.min(questions["sample"][pairs["earlier"].to_numpy()])[by_question.index]
    models = Groups.of(pairs, ["model"])
    chosen = [np.ones(pairs.height, dtype=bool), *(models.index == at for at in range(len(models)) if len(models) > 1)]
    p = _test(grounds, pairs, models) if repeated.height else np.full(len(chosen), np.nan)
    claims = []
    for at, mask in enumerate(chosen):
        part, (between, within) = pairs.filter(mask) if at else pairs, rates[:, mask].mean(axis=1)
        seeds = excess[mask].mean(Groups(np.zeros(part.height)), same_question[mask])[np.array(0)]
        claims.append(
            StudyClaim(
                a=Side(name=variants, words=f"between {variants}", figure=_aside(between)),
                b=Side(name="seeds", words=f"between {_repeats(grounds, part)}", figure=_aside(within)),
                part=("model", part["model"][0]) if at else None,
                size=Size(seeds=seeds, n_items=part["item_number"].n_unique(), permutation_p=float(p[at])),
                scope=_scope(part, without(CELL, column)),
                judge=part.select(pl.coalesce("judge", "earlier_judge").max()).item(),
                n_questions=part.select(key).n_unique(),
                replies=float(np.median(part["n_answers"])),
            )
        )
    return claims


def untested_flips(grounds: Grounds, rows: pl.DataFrame, variants: str) -> StudyClaim:
    """For saying why there is no such claim."""
    nothing = Estimate.of_mean(np.array(0.0), np.array(0.0), np.array(0), -100.0, 100.0)
    return StudyClaim(
        a=Side(name=variants, words=f"between {variants}"),
        b=Side(name="seeds", words=f"between {_repeats(grounds, rows)}"),
        size=Size(seeds=nothing, n_items=0, permutation_p=np.nan),
        n_questions=0,
        replies=0,
    )


def _with_rivals(rows: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    return rows.filter(pl.len().over(key) > 1)


def _repeats(grounds: Grounds, rows: pl.DataFrame) -> str:
    """What differs from one repetition to the next."""
    drawn = rows["persona"].is_in(grounds.populations)
    return "people who were asked in the same way" if drawn.all() else "seeds or people" if drawn.any() else "seeds"


def _aside(rate: float) -> str:
    return "" if np.isnan(rate) else f" ({number(rate)}%)"


def _scope(rows: pl.DataFrame, columns: Sequence[str]) -> dict[str, list[str | int]]:
    return {column: rows[column].unique().sort().to_list() for column in columns}


def _excess(flips: Flips) -> Estimate:
    """For each pair, in points. The variance follows from the gaps between the sides' shares, and errs high."""
    pair = flips.by_pair.index
    one, other = flips.on_one / flips.n[pair], flips.on_other / flips.m[pair]
    gap, variance = one - other, np.zeros(len(flips.n))
    for shares, n in ((one, flips.n), (other, flips.m)):
        spread = flips.by_pair.sum(shares * gap**2) - flips.by_pair.sum(shares * gap) ** 2
        variance += np.maximum(spread, 0) / np.maximum(n - 1, 1)
    fewer = np.minimum(flips.n, flips.m)
    step, end = 100 / fewer, np.full(len(fewer), 100.0)
    value = 100 * (flips.rate() - flips.seed_rate())
    return Estimate(
        value=value, variance=100**2 * variance, fall=step, rise=step, floor=-end, ceiling=end, repeated=fewer > 1
    )


def _test(grounds: Grounds, pairs: pl.DataFrame, models: Groups) -> Array:
    """The permutation p of the study, then of each model, adjusted for one another.

    Each variant is set against all the earlier ones together. Pairs that shared a side would err together.
    """
    tests = Groups(pairs["question"].to_numpy())
    later, earlier = pairs["question"].to_numpy()[tests.first], pairs["earlier"].to_numpy()
    flips = Flips.between(grounds.by_wording, grounds.by_person, later, earlier, tests.index)
    model, sample = models.index[tests.first], grounds.by_wording["sample"][later]
    # Replies that two models share count for each of them, but once for the study. They get a bucket of their own.
    samples = Groups(sample)
    bucket = 2 * model + (model != samples.min(model)[samples.index])
    observed = np.bincount(bucket, flips.rate() - flips.seed_rate(), 2 * len(models))
    permuted = flips.permuted_excess(bucket, 2 * len(models), np.random.default_rng(grounds.seed))
    first, shared = (np.column_stack([observed, permuted])[at::2] for at in range(2))
    every = np.vstack([first.sum(axis=0), first + shared])
    return permutation_p(every[:, 0], every[:, 1:])[1]
