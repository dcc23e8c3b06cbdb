"""The order effect in option probabilities, where each question is asked in both orders without sampling noise."""

import numpy as np
import polars as pl

from runner.analysis.estimates import Estimate, few_people
from runner.analysis.findings.claims import Comparison, Measure, Side, Size, StudyClaim
from runner.analysis.findings.grounds import Grounds
from runner.analysis.groups import Groups, ratio
from runner.analysis.words import listing, number, plain
from runner.survey.design import QUESTION

MOVED = Measure(name="moved", subject="the probability that moves", unit="points of probability moved")


def moved_by_reversal(grounds: Grounds) -> Comparison:
    gap = pl.col("order_gap")
    by_question = (
        grounds.both_orders.drop_nulls("order_gap")
        .filter(~pl.col("list_cut").fill_null(False))  # an option may have made just one of the two lists
        .group_by(QUESTION)
        .agg(pl.col("position_gap").mean(), total=gap.sum(), squares=(gap**2).sum(), n=pl.len())
    )
    rows = grounds.frame.select(*QUESTION, "question", "item_number").join(by_question, on=QUESTION).sort("question")
    rows = rows.filter(grounds.questions.one_per_sample(rows["question"].to_numpy(), np.zeros(rows.height)))
    models = rows["model"].unique().sort().to_list()
    claims = [_claim(grounds, rows, None)] if models else []
    if len(models) > 1:
        claims += [_claim(grounds, rows.filter(model=model), model) for model in models]
    return Comparison(measure=MOVED, claims=claims)


def _claim(grounds: Grounds, rows: pl.DataFrame, model: str | None) -> StudyClaim:
    asked, together = rows["question"].to_numpy(), Groups(np.zeros(rows.height))
    total, squares, n = rows.select("total", "squares", "n").cast(pl.Float64).to_numpy().T
    gaps = Estimate.of_mean(total, squares, n, 0.0, 100.0)
    gaps, people = gaps.less_sure(grounds.same_people[asked]).exact(grounds.exact[asked]), grounds.n_people[asked]
    moved, plain_gaps = (each.mean(together)[np.array(0)] for each in (gaps, gaps.less_sure(1 / few_people(people))))
    widened = float(np.fmax(ratio(moved.variance, plain_gaps.variance), 1))
    by_content, by_position = float(moved.value), float(rows["position_gap"].to_numpy().mean())
    models = rows["model"].unique().to_list()
    who = plain(models[0]) if len(models) == 1 else f"the average of {len(models)} models"
    words = (
        f"for {who} under {listing(rows['method'].unique())}, reversing the options moves {number(by_content)}% of "
        "the probability to other options"
    )
    if grounds.exact[asked].all() and by_content - by_position > grounds.circumstances.margin:
        words += f", but only {number(by_position)}% to other positions: it follows position more than content"
    return StudyClaim(
        a=Side(name="reversed", words="with reversed options"),
        b=Side(name="original", words="in the original order"),
        part=("model", model) if model else None,
        size=Size(seeds=moved, n_items=rows["item_number"].n_unique(), people=people.min(), widened=widened),
        n_questions=rows.height,
        replies=float(np.median(rows["n"])),
        plainly=words,
    )
