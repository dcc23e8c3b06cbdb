"""Questions ranked by how far apart two distributions of their answers are, each with its text and both of them."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from runner.analysis.words import count, listing, number
from runner.report.figures.canvas import LINE, MARGIN, MUTED, Canvas, Painter, fitted, wrapped
from runner.report.figures.slices import StudySlice
from runner.report.figures.style import BLUE, GREY, ONE_COLUMN, TALLEST, Figure, Layout, NothingToDrawError
from runner.report.study import StudyView, label_language, shown_question
from runner.survey.design import BASELINE, CELL, DISTRIBUTION_METHODS, METHODS, OPEN_METHODS, QUESTION, without

MOST_QUESTIONS = 12
MOST_OPTIONS = 12  # of one question; the rest are those with the smallest shares
_ITEM = ("instrument", "item")
_OPTION_HEIGHT = 8.2
_STUB = 0.5  # the part of a question's width that its options' labels take
_REORDERED = [name for name, method in METHODS.items() if method.contrast == "order"]


@dataclass(frozen=True, kw_only=True)
class RankedQuestion:
    heading: str
    text: str
    options: list[tuple[str, float | None, float]]  # a label, and its share on each side


def _from_people(part: StudySlice) -> Layout:
    rows = part.rows("distributions", "share")
    if rows.is_empty():
        raise NothingToDrawError("an answer to any item")
    shares = rows.with_columns(left=pl.col("human_share").fill_nan(None), right="share")
    if shares["left"].is_not_null().any():
        shares = shares.drop_nulls("left")
    return Layout(_ranked(part, shares, ("People", "Model")), part.describe(shares))


def _between_methods(others: list[str], part: StudySlice) -> Layout:
    """Only questions that were answered both ways count."""
    rows, keys = part.rows("distributions", "share"), [*without(QUESTION, "method"), "option"]
    answered = set(rows["method"])
    lacking = [" or ".join(names) for names in ([BASELINE.name], others) if answered.isdisjoint(names)]
    if lacking:
        raise NothingToDrawError(f"answers under the method {', and under '.join(lacking)}")
    left = rows.filter(method=BASELINE.name).select(*keys, left="share")
    right = rows.filter(pl.col("method").is_in(others)).select(*keys, "method", right="share")
    sides = (BASELINE.name, ", ".join(name for name in others if name in answered))
    shares = left.join(right, on=keys, maintain_order="left")
    both = pl.concat([shares, shares.head(1).with_columns(method=pl.lit(BASELINE.name))])
    return Layout(_ranked(part, shares, sides), part.describe(both))


def _between_wordings(part: StudySlice) -> Layout:
    if len(part.study.levels["paraphrase"]) < 2:
        raise NothingToDrawError("a second wording, which the spec’s field paraphrases asks for")
    shares = part.within(part.study.once(_shares_by_wording))
    return Layout(_ranked(part, shares, ("First wording", "Paraphrases")), part.describe(shares))


def _shares_by_wording(study: StudyView) -> pl.DataFrame:
    """No table splits by paraphrase, so the shares are counted from the answers, as `distributions` counts them."""
    first = pl.col("paraphrase") == 0
    counts = (
        study.results.answers.lazy()
        .filter(~pl.col("method").is_in(DISTRIBUTION_METHODS), outcome="answered")
        .group_by(*QUESTION, "answer")
        .agg(left=first.sum(), right=(~first).sum())
        .collect(engine="streaming")
        .cast({pl.Categorical: pl.String})
    )
    options = [(*key, n + 1, item.kind) for key, item in study.items.items() for n in range(item.n_options)]
    offered = pl.LazyFrame(options, schema=[*_ITEM, "option", "kind"], orient="row").with_row_index("place")
    answer, option = pl.col("answer"), pl.col("option").cast(pl.Int16)
    named = pl.when(kind="ranked").then(answer.list.first() == option).otherwise(answer.list.contains(option))
    sides = pl.col("left", "right")
    return (
        offered.join(counts.lazy(), on=_ITEM)
        .with_columns(named=named)
        .group_by(*QUESTION, "option", "place")
        .agg((sides * pl.col("named")).sum() / sides.sum() * 100)
        .drop_nans(["left", "right"])
        .sort("place", *CELL)
        .collect(engine="streaming")
    )


def _ranked(part: StudySlice, shares: pl.DataFrame, sides: tuple[str, str]) -> Painter:
    if shares.is_empty():
        raise NothingToDrawError(f"an item that has answers on both sides: {listing(sides)}")
    left, right = pl.col("left"), pl.col("right")
    pooled = shares.group_by(*_ITEM, "option", maintain_order=True).agg(left.mean(), right.mean())
    apart = (100 * (left - right).abs().sum() / (left + right).sum()).fill_nan(None)
    items = pooled.group_by(_ITEM, maintain_order=True).agg("option", left, right, apart=apart.round(6))
    top = items.sort("apart", descending=True, nulls_last=True, maintain_order=True).head(MOST_QUESTIONS)
    questions = []
    for rank, row in enumerate(top.iter_rows(named=True), 1):
        item = part.study.items[row["instrument"], row["item"]]
        text = item.text[label_language(item, part.levels["language"][0])]
        options = [
            (f"{option} {text.options[option - 1]}".strip(), a, b)
            for option, a, b in sorted(zip(row["option"], row["left"], row["right"], strict=True))
        ]
        heading = item.id if row["apart"] is None else f"{rank}. {item.id}: {number(row['apart'], 0)}% apart"
        questions.append(RankedQuestion(heading=heading, text=shown_question(text), options=options))
    return partial(_paint, questions, sides, items.height)


def _paint(questions: list[RankedQuestion], sides: tuple[str, str], total: int, canvas: Canvas) -> float:
    columns = 1 if canvas.width <= ONE_COLUMN else 2
    width = (canvas.width - 2 * MARGIN - 10 * (columns - 1)) / columns
    top, shown = float(MARGIN), 0
    while (row := questions[shown : shown + columns]) and top + max(_height(q, width) for q in row) < TALLEST - 30:
        lefts = (MARGIN + n * (width + 10) for n in range(columns))
        top = max([_question(canvas, each, sides, (x, top, width)) for each, x in zip(row, lefts, strict=False)])
        shown += len(row)
    ranked = questions[0].options[0][1] is not None
    which = f"{shown} furthest apart" if ranked else f"first {shown}; no human shares are known"
    return canvas.note(top, f"Percent of answers. Of {count(total, 'item')}, the {which}.")


def _height(question: RankedQuestion, width: float) -> float:
    lines = sum(len(_label(label, width)) for label, *_ in _shown_options(question))
    return 5 * LINE + _OPTION_HEIGHT * lines


def _label(option: str, width: float) -> tuple[str, ...]:
    return wrapped(option, _STUB * width - 3, 3)


def _shown_options(question: RankedQuestion) -> list[tuple[str, float | None, float]]:
    if len(question.options) <= MOST_OPTIONS:
        return question.options
    largest = sorted(question.options, key=lambda option: -max(option[1] or 0, option[2]))[:MOST_OPTIONS]
    return [option for option in question.options if option in largest]


def _question(
    canvas: Canvas, question: RankedQuestion, sides: tuple[str, str], place: tuple[float, float, float]
) -> float:
    left, top, width = place
    canvas.line(left, top, left + width, top, GREY)
    y = top + 2 + LINE / 2
    canvas.text(left, y, fitted(question.heading, width, bold=True), bold=True)
    for line in wrapped(question.text, width, 3):
        y += LINE
        canvas.text(left, y, line, tip=question.text)
    stub, lane = _STUB * width, (1 - _STUB) / 2 * width
    y += LINE
    for n, side in enumerate(sides):
        canvas.text(left + stub + n * lane, y, fitted(side, lane - 1), fill=MUTED, tip=side)
    options = _shown_options(question)
    for label, *shares in options:
        y += _OPTION_HEIGHT
        for n, (side, share, colour) in enumerate(zip(sides, shares, (GREY, BLUE), strict=True)):
            x, length = left + stub + n * lane, (lane - 17) * (share or 0) / 100
            canvas.box(x, y - 3, length, 6, colour, f"{side}, {label}: {number(share)}%")
            canvas.text(x + length + 2, y, number(share, 0) or "–", fill=MUTED)
        first, *rest = _label(label, width)
        canvas.text(left, y, first)
        for line in rest:
            y += _OPTION_HEIGHT
            canvas.text(left + 2, y, line)
    if more := len(question.options) - len(options):
        y += _OPTION_HEIGHT
        canvas.text(left, y, f"and {count(more, 'rarer option')}", fill=MUTED)
    return y + LINE


_APART = (
    "The shares are means over cells, and a ranking counts by its first choice. “Apart” is the part of the two "
    "distributions shown that does not overlap. With few answers, chance alone sets them apart."
)
FROM_PEOPLE = Figure(
    "Questions furthest from people",
    f"{_APART} Gaps in opposite directions cancel in a mean, so look at single countries and models too.",
    _from_people,
)
BY_ORDER = Figure(
    "Questions that order moves most",
    f"The options in their own order, and reordered. {_APART}",
    partial(_between_methods, _REORDERED),
    shows_each=("method",),
)
BY_OPENNESS = Figure(
    "Questions that open asking moves most",
    f"Closed answers, and open replies as the judge read them. {_APART}",
    partial(_between_methods, list(OPEN_METHODS)),
    shows_each=("method",),
)
BY_WORDING = Figure(
    "Questions that wording moves most",
    f"The first wording and its paraphrases, under the methods whose reply is one answer. {_APART}",
    _between_wordings,
    shows_each=("country",),
)
