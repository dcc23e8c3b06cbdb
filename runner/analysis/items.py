"""Each question on its own: what was answered, how steadily, and how far that is from the people's answers."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from runner.analysis.baselines import divergence, expected_gap, expected_jensen_shannon
from runner.analysis.columns import NO_REPLIES, note
from runner.analysis.groups import Array, Groups, ratio
from runner.analysis.questions import Questions
from runner.analysis.said import OUTCOMES
from runner.analysis.scoring import Scores, references
from runner.survey.design import METHODS, QUESTION

ENOUGH_ANSWERS = 10


@dataclass(frozen=True)
class OptionCounts:
    """A row for each option of each question. Shares are fractions, and NaN where unknown."""

    question: Array
    option: Array
    count: Array
    second_count: Array
    human_share: Array
    human_second_share: Array
    key: pl.Series  # by question
    near_tie: Array  # by question


def count_options(questions: Questions) -> OptionCounts:
    sizes, tallies = questions["n_options"], questions.tallies
    starts, length = np.cumsum(sizes) - sizes, int(sizes.sum())
    question = np.repeat(np.arange(len(sizes)), sizes)
    slots = starts[tallies.question, None] + tallies.picks - 1
    weights = np.broadcast_to(tallies.count[:, None], slots.shape)
    ranked, place = questions.of_kind("ranked")[tallies.question, None], np.arange(slots.shape[1])
    first, second = (tallies.picks > 0) & (~ranked | (place == 0)), (tallies.picks > 0) & ranked & (place == 1)
    human = np.full((2, length), np.nan)
    key, near_tie = np.full(len(sizes), "", dtype=object), np.zeros(len(sizes), dtype=bool)
    for instrument in questions.survey.wording.instruments:
        for item, asked, _ in questions.by_item(instrument):
            if not (known := references(questions, instrument, item)):
                continue
            country = questions.country_among(asked, known)
            asked, country, unknown = asked[country >= 0], country[country >= 0], (np.nan,) * item.n_options
            shares = np.array([(each.shares or unknown, each.second_shares or unknown) for each in known.values()])
            human[:, starts[asked, None] + np.arange(item.n_options)] = shares[country].swapaxes(0, 1)
            key[asked] = np.array([" ".join(map(str, each.key)) for each in known.values()], dtype=object)[country]
            near_tie[asked] = np.array([each.near_tie for each in known.values()])[country]
    return OptionCounts(
        question=question,
        option=np.arange(length) - starts[question] + 1,
        count=np.bincount(slots[first], weights[first], minlength=length),
        second_count=np.bincount(slots[second], weights[second], minlength=length),
        human_share=human[0],
        human_second_share=human[1],
        key=pl.Series(key.tolist(), dtype=pl.String).replace("", None),
        near_tie=near_tie,
    )


def distributions(questions: Questions, options: OptionCounts) -> pl.DataFrame:
    seconds = np.bincount(options.question, options.second_count)[options.question]
    answers = questions["n_answers"][options.question]
    return (
        questions.frame.select(*QUESTION, "judge")[options.question]
        .with_columns(
            option=options.option,
            count=options.count.round(),
            share=ratio(100 * options.count, answers),
            human_share=100 * options.human_share,
            second_share=ratio(100 * options.second_count, seconds),
            human_second_share=100 * options.human_second_share,
        )
        .filter(answers > 0)
    )


def distances(questions: Questions, options: OptionCounts) -> dict[str, Array]:
    """Each beside its floor: the distance that as many answers drawn from the people themselves would have."""
    groups = Groups(options.question)
    is_point = options.option <= questions["points"][options.question]
    counts, human = options.count * is_point, options.human_share * is_point
    model, people = (ratio(each, groups.sum(each)[groups.index]) for each in (counts, human))
    steps = np.maximum(questions["points"] - 1, 1)
    # Each question's gaps sum to 0, so one running sum serves them all.
    moved = groups.sum(np.abs(np.cumsum(np.nan_to_num(model - people)))) / steps
    divergent = groups.sum(divergence(model, people))
    known, ordinal = ~np.isnan(divergent), questions.of_kind("ordinal")

    # A reply that states the shares outright is no sample of them.
    one_answer = [name for name, method in METHODS.items() if method.reply in ("pick", "prose")]
    sampled, n = questions.frame["method"].is_in(one_answer).to_numpy(), questions.on_scale["n_answers"]
    up_to_option = pl.DataFrame({"share": people}).select(pl.col("share").cum_sum().over(pl.Series(options.question)))
    floor = sampled * groups.sum(expected_gap(up_to_option["share"].to_numpy(), n[options.question])) / steps
    several = questions.of_kind("several")
    for question in np.flatnonzero(known & sampled & ~ordinal):
        shares = options.human_share[groups.first[question] :][: groups.size[question]]
        floor[question] = expected_jensen_shannon(tuple(shares), int(n[question]), bool(several[question]))
    return {
        "wasserstein": np.where(known & ordinal, moved, np.nan),
        "wasserstein_floor": np.where(known & ordinal, floor, np.nan),
        "jensen_shannon": np.where(ordinal, np.nan, np.sqrt(np.maximum(divergent, 0))),
        "jensen_shannon_floor": np.where(known & ~ordinal, floor, np.nan),
    }


def steadiness(questions: Questions) -> dict[str, Array]:
    return questions.tallies.counts.steadiness(questions["n_answers"])


def items(questions: Questions, scores: Scores, options: OptionCounts, measures: dict[str, Array]) -> pl.DataFrame:
    columns = measures | questions.option_means.columns("mean")
    for name, metric in scores.metrics.items():
        columns |= metric.own.columns(name)
    replies, answers = pl.col("n_replies"), pl.col("n_answers")
    return (
        questions.frame.with_columns(**columns, key=options.key, near_tie=options.near_tie)
        .join(_modes(questions), on="question", how="left", maintain_order="left")
        .with_columns(
            note(
                (replies == 0, NO_REPLIES),
                ((replies > 0) & (answers == 0), "no reply has an answer"),
                (answers == 1, "one answer: nothing to compare it with"),
                (answers > pl.lit(questions.on_scale.frame["n_answers"]), "mean leaves out answers off the scale"),
                (pl.col("reverse"), "mean is reverse-scored"),
            ),
            near_tie=pl.when(pl.col("key").is_not_null()).then("near_tie"),
            few_answers=answers < pl.min_horizontal(ENOUGH_ANSWERS, pl.sum_horizontal(OUTCOMES) / 2),
            mode_share=100 * pl.col("mode_count") / answers,
        )
    )


def _modes(questions: Questions) -> pl.DataFrame:
    tallies = questions.tallies
    commonest = np.argsort(-tallies.count, kind="stable")
    rows = commonest[Groups(tallies.question[commonest]).first]
    picks = pl.DataFrame(tallies.picks[rows], orient="row")
    return picks.select(
        mode=pl.concat_str(pl.all().replace(0, None), separator=" ", ignore_nulls=True),
        question=tallies.question[rows],
        mode_count=tallies.count[rows],
    )
