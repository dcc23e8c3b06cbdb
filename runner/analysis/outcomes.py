"""What became of each question (the paper's Table 2)."""

import polars as pl

from runner.analysis.columns import TABLES
from runner.analysis.questions import OUTCOMES, Questions


def outcomes(questions: Questions, table: str) -> pl.DataFrame:
    replies = pl.col("n_replies")
    return (
        questions.frame.group_by(TABLES[table].key)
        .agg(pl.col(*OUTCOMES, "cut", "n_replies").sum())
        .with_columns(
            n=pl.sum_horizontal(OUTCOMES),
            coverage=100 * pl.col("answered") / replies,
            unclassifiable_rate=100 * pl.col("unclassifiable") / replies,
        )
    )
