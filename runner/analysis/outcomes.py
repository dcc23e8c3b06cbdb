"""What became of each question (the paper's Table 2)."""

import numpy as np
import polars as pl

from runner.analysis.columns import TABLES
from runner.analysis.estimates import Estimate
from runner.analysis.groups import pool, ratio
from runner.analysis.questions import Questions
from runner.analysis.said import OUTCOMES
from runner.survey.design import without

_RATES = {"coverage": "answered", "unclassifiable_rate": "unclassifiable"}


def outcomes(questions: Questions, table: str) -> pl.DataFrame:
    groups, keys = pool(questions.frame, without(TABLES[table].key, "judge"))
    columns = {name: groups.sum(questions[name]) for name in (*OUTCOMES, "cut", "n_replies")}
    replies, samples = questions["n_replies"], questions.samples(np.arange(questions.frame.height))
    for rate, outcome in _RATES.items():
        percent = 100.0 * questions[outcome]
        counts = (Estimate.of_mean(percent, 100 * percent, replies, 0.0, 100.0) * replies).only(replies > 0)
        columns |= (counts.sum(groups, samples) * ratio(1.0, columns["n_replies"])).columns(rate)
    return keys.with_columns(**columns).with_columns(n=pl.sum_horizontal(OUTCOMES))
