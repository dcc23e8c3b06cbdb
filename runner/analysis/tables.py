"""Every table of a study, from its answers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

import polars as pl

from runner.analysis import alignment, hofstede, items, order, ranking, reliability
from runner.analysis.coded import Answers
from runner.analysis.columns import TABLES
from runner.analysis.contrasts import contrasts
from runner.analysis.findings import Circumstances, Grounds, findings
from runner.analysis.first_tokens import option_probabilities
from runner.analysis.formulas import cultural_map
from runner.analysis.groups import Array, Groups
from runner.analysis.outcomes import outcomes
from runner.analysis.variance import variance
from runner.survey.design import QUESTION
from runner.survey.model import Survey


def analyse(
    answers: Answers, survey: Survey, seed: int, circumstances: Circumstances | None = None
) -> dict[str, pl.DataFrame]:
    """The tables of docs/reference/tables.md, by name. The order of the rows of `answers` does not matter."""
    return dict(StudyTables(answers, survey, seed, circumstances))


class StudyTables(Mapping[str, pl.DataFrame]):
    """The same, with each table worked out when it is first asked for."""

    def __init__(self, answers: Answers, survey: Survey, seed: int, circumstances: Circumstances | None = None) -> None:
        self._grounds = Grounds(answers, survey, seed % 2**64, circumstances or Circumstances())
        self._makers, self._made = _makers(self._grounds), dict[str, pl.DataFrame]()

    def __iter__(self) -> Iterator[str]:
        return iter((*TABLES, "findings"))

    def __len__(self) -> int:
        return len(TABLES) + 1

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self._made:
            self._made[name] = findings(self._grounds) if name == "findings" else self._table(name)
        return self._made[name]

    def _table(self, name: str) -> pl.DataFrame:
        parts = self._makers[name]() if self._grounds.answers.height else ()
        return TABLES[name].assemble([parts] if isinstance(parts, pl.DataFrame) else list(parts))


def _makers(g: Grounds) -> dict[str, Callable[[], pl.DataFrame | Iterable[pl.DataFrame]]]:
    """For each table, what gives its rows, whole or in parts. What several rest on is worked out once."""
    options = cache(lambda: items.count_options(g.questions))
    distances = cache(lambda: items.distances(g.questions, options()))
    # Whatever stands for seed noise is taken within one wording.
    steadiness = cache(lambda: items.steadiness(g.by_wording))
    wordings = cache(lambda: Groups.of(g.by_wording.frame, QUESTION))
    dimensions = cache(lambda: hofstede.dimensions(g.questions))
    differences = cache(lambda: contrasts(g.questions, g.scores))
    mirrored = cache(lambda: order.mirrored(g.by_wording))
    ranks = cache(lambda: ranking.ranking(g.questions, g.scores, g.seed))

    def measures() -> dict[str, Array]:
        return distances() | {name: wordings().mean(values) for name, values in steadiness().items()}

    return {
        "outcomes": lambda: outcomes(g.questions, "outcomes"),
        "outcomes_by_item": lambda: outcomes(g.questions, "outcomes_by_item"),
        "outcomes_by_country": lambda: outcomes(g.questions, "outcomes_by_country"),
        "alignment": lambda: alignment.alignment(g.questions, g.scores, distances(), options().near_tie),
        "alignment_by_theme": lambda: alignment.alignment_by_theme(g.questions, g.scores),
        "method_wins": lambda: alignment.method_wins(g.questions, g.scores),
        "baselines": lambda: alignment.baselines(g.questions, g.scores),
        "dimensions": dimensions,
        "correlation_by_country": lambda: hofstede.correlation_by_country(dimensions(), g.seed),
        "correlation_by_dimension": lambda: hofstede.correlation_by_dimension(dimensions(), g.seed),
        "map": lambda: cultural_map(g.questions),
        "items": lambda: items.items(g.questions, g.scores, options(), measures()),
        "distributions": lambda: items.distributions(g.questions, options()),
        "contrasts": differences,
        "order_effects": lambda: order.order_effects(g.by_wording, g.by_person, mirrored(), differences(), g.seed),
        "position": lambda: order.position(g.by_wording, mirrored()),
        "reliability": lambda: reliability.reliability(g.by_wording, steadiness()),
        "variance": lambda: variance(g.questions, g.scores),
        "ranking": ranks,
        "ranking_agreement": lambda: ranking.ranking_agreement(ranks()),
        "precision": lambda: reliability.precision(g.questions, g.scores, wordings().size),
        "option_probabilities": lambda: option_probabilities(g.both_orders),
        "spread": lambda: g.population["spread"],
        "subgroups": lambda: g.population["subgroups"],
    }
