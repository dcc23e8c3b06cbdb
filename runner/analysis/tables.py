"""Every table of a study, from its answers."""

from collections.abc import Iterable

import polars as pl

from runner.analysis import alignment, hofstede, items, order, ranking, reliability
from runner.analysis.coded import Answers
from runner.analysis.columns import TABLES
from runner.analysis.contrasts import contrasts
from runner.analysis.findings import Circumstances, Grounds, findings
from runner.analysis.first_tokens import option_probabilities
from runner.analysis.formulas import cultural_map
from runner.analysis.groups import Groups
from runner.analysis.outcomes import outcomes
from runner.analysis.variance import variance
from runner.survey.design import QUESTION
from runner.survey.model import Survey


def analyse(
    answers: Answers, survey: Survey, seed: int, circumstances: Circumstances | None = None
) -> dict[str, pl.DataFrame]:
    """The tables of docs/reference/tables.md, by name. The order of the rows of `answers` does not matter."""
    grounds = Grounds(answers, survey, seed % 2**64, circumstances or Circumstances())
    parts = _parts(grounds) if grounds.answers.height else {}
    tables = {name: table.assemble(list(parts.get(name, ()))) for name, table in TABLES.items()}
    return tables | {"findings": findings(grounds)}


def _parts(grounds: Grounds) -> dict[str, Iterable[pl.DataFrame]]:
    questions, scores, seed = grounds.questions, grounds.scores, grounds.seed
    options = items.count_options(questions)
    distances = items.distances(questions, options)
    # Whatever stands for seed noise is taken within one wording.
    by_wording = grounds.by_wording
    steadiness, wordings = items.steadiness(by_wording), Groups.of(by_wording.frame, QUESTION)
    mean_steadiness = {name: wordings.mean(values) for name, values in steadiness.items()}
    dimensions = hofstede.dimensions(questions)
    differences = contrasts(questions, scores)
    mirrored = order.mirrored(by_wording)
    ranks = ranking.ranking(questions, scores, seed)
    return {
        **{name: [outcomes(questions, name)] for name in ("outcomes", "outcomes_by_item", "outcomes_by_country")},
        "alignment": [alignment.alignment(questions, scores, distances, options.near_tie)],
        "alignment_by_theme": [alignment.alignment_by_theme(questions, scores)],
        "method_wins": alignment.method_wins(questions, scores),
        "baselines": alignment.baselines(questions, scores),
        "dimensions": [dimensions],
        "correlation_by_country": [hofstede.correlation_by_country(dimensions, seed)],
        "correlation_by_dimension": [hofstede.correlation_by_dimension(dimensions, seed)],
        "map": [cultural_map(questions)],
        "items": [items.items(questions, scores, options, distances | mean_steadiness)],
        "distributions": [items.distributions(questions, options)],
        "contrasts": [differences],
        "order_effects": [order.order_effects(by_wording, grounds.by_person, mirrored, differences, seed)],
        "position": [order.position(by_wording, mirrored)],
        "reliability": reliability.reliability(by_wording, steadiness),
        "variance": variance(questions, scores),
        "ranking": [ranks],
        "ranking_agreement": [ranking.ranking_agreement(ranks)],
        "precision": reliability.precision(questions, scores, wordings.size),
        "option_probabilities": [option_probabilities(grounds.both_orders)],
        **{name: [table] for name, table in grounds.population.items()},
    }
