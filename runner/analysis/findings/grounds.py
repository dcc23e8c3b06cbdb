"""What the findings of one study are drawn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from runner.analysis.coded import PEOPLE, POOLED, Answers, code_answers
from runner.analysis.estimates import few_people
from runner.analysis.first_tokens import with_gaps
from runner.analysis.flips import answers_by_person
from runner.analysis.groups import Array, Groups, ratio
from runner.analysis.losses import leaning_on_judge
from runner.analysis.population import QuestionsToPeople, population_tables, with_design_effects
from runner.analysis.questions import Questions, collapse
from runner.analysis.reply_scores import NO_SPREAD
from runner.analysis.scoring import Scores, score_questions
from runner.spec.model import EQUIVALENCE_MARGIN
from runner.survey.design import CELL, EXACT_METHODS, OPEN_METHODS
from runner.survey.model import Survey


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    """What bears on the findings and is not in the answers."""

    margin: float = EQUIVALENCE_MARGIN
    judge: str = ""  # its name, for the closed replies that it read
    judge_unfit: bool = False
    spent_usd: float | None = None  # on the replies so far and their verdicts


class Grounds:
    def __init__(self, answers: Answers, survey: Survey, seed: int, circumstances: Circumstances) -> None:
        self.answers = code_answers(answers, survey)
        self.survey, self.seed, self.circumstances = survey, seed, circumstances

    @cached_property
    def questions(self) -> QuestionsToPeople:
        return with_design_effects(collapse(self.answers, self.survey))

    @cached_property
    def by_wording(self) -> Questions:
        """Split by the pooled factors too, so that just the seed differs between the replies to one question."""
        varied = [column for column in POOLED if self.answers.wordings[column].n_unique() > 1]
        return collapse(self.answers, self.survey, varied) if varied else self.questions

    @cached_property
    def scores(self) -> Scores:
        return score_questions(self.questions)

    @cached_property
    def exact(self) -> Array:
        """By question, whether asking again would change nothing: probabilities, unless the people were drawn."""
        return (self.frame["method"].is_in(EXACT_METHODS) & ~self.frame["persona"].is_in(self.populations)).to_numpy()

    @cached_property
    def populations(self) -> list[str]:
        """The personas whose repetitions are different people."""
        return self.answers.people.filter("drawn")["persona"].unique().to_list()

    @cached_property
    def by_person(self) -> Array:
        return answers_by_person(self.by_wording)

    @cached_property
    def population(self) -> dict[str, pl.DataFrame]:
        return population_tables(self.questions)

    @cached_property
    def both_orders(self) -> pl.DataFrame:
        return with_gaps(self.answers.exact, self.survey)

    @cached_property
    def same_people(self) -> Array:
        """By question, how many times its variance counts where the two sides are different people.

        A population's people answer for every model and method, and a country's populations share one draw, so those
        cells can all err the same way.
        """
        cells, by_cell = self.questions.cells, self.questions.leanings
        if not by_cell:
            return np.ones(self.frame.height)
        drawn = list(by_cell)
        people = Groups.of(cells.with_columns(drawn=pl.int_range(pl.len()).is_in(drawn)), ["country", "drawn"])
        leanings, theirs = np.array([each.by_person for each in by_cell.values()]), Groups(people.index[drawn])
        together, apart = (theirs.sum(leanings) ** 2).sum(axis=1), theirs.sum((leanings**2).sum(axis=1))
        effects = np.ones(len(people))
        effects[people.index[drawn][theirs.first]] = np.fmax(ratio(together, apart * (apart > NO_SPREAD)), 1)
        times: Array = effects[people.index[self.questions["cell"]]] * few_people(self.n_people)
        return times

    @cached_property
    def n_people(self) -> Array:
        """By question, how many people were drawn for it; infinite where none were."""
        drawn = self.answers.people.filter("drawn").group_by(PEOPLE).agg(n=pl.col("repetition").n_unique())
        cells = self.questions.cells.join(drawn, on=PEOPLE, how="left", maintain_order="left")
        return np.asarray(cells["n"].cast(pl.Float64).fill_null(np.inf).to_numpy()[self.questions["cell"]])

    @cached_property
    def frame(self) -> pl.DataFrame:
        """A row for each question, with its cell's `tongue`."""
        tongues = self.questions.cells["tongue"].gather(self.questions["cell"])
        return self.with_judge(self.questions.frame.with_columns(tongues))

    @cached_property
    def leaves_out_judged(self) -> bool:
        """An unfit judge spoils the open methods, and need not spoil what the other methods show."""
        return self.circumstances.judge_unfit and self.frame["method"].is_in(OPEN_METHODS).n_unique() > 1

    @cached_property
    def _misjudged(self) -> pl.DataFrame:
        return leaning_on_judge(self.answers).select(*CELL, judge=pl.lit(self.circumstances.judge))

    def with_judge(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Names an unfit judge in the closed cells that lean on it too, so that claims on them are withheld."""
        return frame.update(self._misjudged, on=CELL) if self.circumstances.judge_unfit else frame

    def trusted(self, frame: pl.DataFrame) -> pl.DataFrame:
        kept = frame.filter(~pl.col("method").is_in(OPEN_METHODS)) if self.leaves_out_judged else frame
        return self.with_judge(kept)

    @cached_property
    def keyed(self) -> pl.DataFrame:
        """The questions that can be scored."""
        return self.frame.filter(self.scores.keyed)

    @cached_property
    def varied(self) -> tuple[str, ...]:
        """The split factors that have more than one level."""
        return tuple(column for column in CELL if self.questions.cells[column].n_unique() > 1)

    @cached_property
    def all_answered(self) -> bool:
        return bool((self.questions["n_answers"] == self.questions["n_replies"]).all())

    @cached_property
    def cut_share(self) -> Array:
        """By question, the percentage of its replies that were lost to the token limit."""
        return self.frame.select(100 * pl.col("truncated") / (pl.col("truncated") + pl.col("n_replies"))).to_numpy()[
            :, 0
        ]
