"""A study's scores under each of its judges."""

from collections.abc import Iterator

import polars as pl

from runner.analysis.formulas import cultural_map, dimension_formulas
from runner.analysis.groups import Groups
from runner.analysis.population import with_design_effects
from runner.analysis.questions import Questions, collapse
from runner.analysis.scoring import score_questions
from runner.answers.study import Study
from runner.judge.checks.comparison import read_as, to_judge
from runner.survey.design import CELL, METHODS

_VALUES = ("score", "score_low", "score_high")


def scores_by_judge(study: Study) -> pl.DataFrame:
    """Of the methods that have a judge. `difference` is from the score under the judge that scores."""
    manifest = study.manifest
    methods = [name for name, method in METHODS.items() if method.has_judge(manifest.judge_unreadable)]
    by_rules = study.rows.filter(pl.col("method").is_in(methods), ~pl.col("to_judge"))
    tables = []
    for judge_id, judge in manifest.judges.items():
        answers = pl.concat([by_rules, read_as(study, to_judge(study), judge_id).select(by_rules.columns)])
        questions = with_design_effects(collapse(answers, manifest.survey))
        scores = pl.concat(_scores(questions)).drop_nulls("score")
        tables.append(scores.with_columns(judge=pl.lit(judge.name), judge_id=pl.lit(judge_id)))
    key = (*CELL, "metric")
    scoring = pl.col("score").filter(pl.col("judge_id") == manifest.judge_id).first().over(key)
    return (
        pl.concat(tables)
        .select(*key, "judge", "judge_id", *_VALUES, "n_replies", difference=pl.col("score") - scoring)
        .with_columns(pl.col(pl.Float64).round(10))
        .sort(key, maintain_order=True)
    )


def _scores(questions: Questions) -> Iterator[pl.DataFrame]:
    cells = Groups(questions["cell"])
    replies = cells.sum(questions["n_replies"])

    def rows(scores: pl.DataFrame, metric: str) -> pl.DataFrame:
        counts = pl.Series(replies[scores["cell"].to_numpy()]).cast(pl.Int64)
        return scores.select(*CELL, pl.col(_VALUES).fill_nan(None), metric=pl.lit(metric), n_replies=counts)

    for metric, scores in score_questions(questions).metrics.items():
        yield rows(questions.cells.with_columns(**scores.own.mean(cells).columns("score")), metric)
    for dimension, formula in dimension_formulas(questions).items():
        yield rows(formula.cells.with_columns(**formula.apply(questions.option_means).columns("score")), dimension)
    places = cultural_map(questions)
    for axis in ("x", "y"):
        yield rows(places.rename({name.replace("score", axis): name for name in _VALUES}), f"map_{axis}")
