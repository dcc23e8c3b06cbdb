"""What a reader must know before trusting a study's figures: `warnings.csv`, with a row a kind, the gravest first."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import polars as pl
from msgspec.structs import replace

from runner.analysis.agreement import FIT_ACCURACY
from runner.analysis.coded import Answers, CodedAnswers, code_answers
from runner.analysis.first_tokens import LOW_MASS
from runner.analysis.hofstede import RESPONSE_STYLE, STYLE_SHARE
from runner.analysis.losses import leaning_on_judge, unequal_loss
from runner.analysis.subgroup_gaps import subgroup_gaps
from runner.analysis.words import count, known, level_name, listing, number, percent, plain, subset_name
from runner.answers.schema import MODEL_OUTCOMES
from runner.survey.design import CELL, CLOSED_METHODS, EXACT_METHODS, OPEN_METHODS
from runner.survey.gaps import reference_gaps
from runner.survey.model import Survey

WarningKind = Literal[  # the gravest first
    "damaged_log",
    "unfit_judge",
    "model_changed",
    "sources_differ",
    "sources_combined",
    "partial",
    "non_answers",
    "cut_replies",
    "option_probabilities",
    "response_style",
    "ranking",
    "unchecked_judge",
    "settings",
    "margin_missed",
    "one_repetition",
    "reference",
    "unused_replies",
]
LOW_COVERAGE = 90
_MOST_NAMED = 3
_SCHEMA = pl.Schema(dict.fromkeys(("persona", "judge", "kind", "model", "text"), pl.String()))
_UNFINISHED = {"pending": "pending", "failed": "failed", "judge_failed": "without a valid verdict"}


@dataclass(frozen=True)
class Caution:
    """One or two sentences of a warning. Those of one kind are joined."""

    kind: WarningKind
    text: str
    model: str | None = None  # if it concerns one alone


@dataclass(frozen=True)
class Evidence:
    answers: Answers
    survey: Survey
    tables: Mapping[str, pl.DataFrame]
    margin: float | None = None  # of `until`

    def rows(self, table: str) -> list[dict[str, Any]]:
        return self.tables[table].to_dicts() if table in self.tables else []

    @cached_property
    def coded(self) -> CodedAnswers:
        return code_answers(self.answers, self.survey)

    @cached_property
    def usable(self) -> pl.Expr:
        """The rows worth a further warning: those of an unfit judge have had theirs."""
        unfit = any(row["verdict"] == "unfit" for row in self.rows("judge_fitness")[:1])
        return ~pl.col("method").is_in(OPEN_METHODS if unfit else [])

    @cached_property
    def cells(self) -> pl.DataFrame:
        return self.tables["outcomes"].filter(self.usable)

    def place(self, row: Mapping[str, Any]) -> str:
        """Such as ` (Germany, German)`, without what the whole study has in common."""
        varied = [column for column in CELL if self.tables["outcomes"][column].n_unique() > 1]
        return f" ({', '.join(level_name(self.survey, key, row[key]) for key in varied)})" if varied else ""


def warnings(evidence: Evidence, logged: Iterable[Caution] = ()) -> pl.DataFrame:
    """`logged` are those that the answers and tables do not show, such as damage to the log."""
    found = [*(caution for check in CHECKS for caution in check(evidence)), *logged]
    rows = []
    for kind in get_args(WarningKind):
        if cautions := [caution for caution in found if caution.kind == kind]:
            models = {caution.model for caution in cautions}
            text = plain(" ".join(dict.fromkeys(caution.text for caution in cautions)))
            rows.append({"kind": kind, "model": models.pop() if len(models) == 1 else None, "text": text})
    return pl.DataFrame(rows, _SCHEMA)


def _only_model(rows: pl.DataFrame) -> str | None:
    return str(rows["model"][0]) if rows["model"].n_unique() == 1 else None


def _partial(evidence: Evidence) -> Iterator[Caution]:
    cells = evidence.tables["outcomes"].filter(pl.sum_horizontal(*_UNFINISHED) > 0)
    if cells.height:
        missing = {words: n for outcome, words in _UNFINISHED.items() if (n := int(cells[outcome].sum()))}
        share = percent(sum(missing.values()), evidence.coded.height)
        total = count(evidence.coded.height, "planned reply", "planned replies")
        detail = listing(f"{n:,} {words}" for words, n in missing.items())
        text = f"The results are partial: {share} of {total} enter no score ({detail})."
        yield Caution("partial", text, _only_model(cells))


def _judge(evidence: Evidence) -> Iterator[Caution]:
    if "sources" in evidence.tables:  # each has a judge of its own, and its own warning
        return
    resting = ["the open methods’ results"] * evidence.coded.wordings["method"].is_in(OPEN_METHODS).any()
    if (closed := leaning_on_judge(evidence.coded)).height:
        read = f"where it read up to {percent(max(closed['share']))} of the replies"
        resting.append(f"the results of {count(closed.height, 'closed cell')} ({read})")
    if not (results := listing(resting)):
        return
    overall, *parts = evidence.rows("judge_fitness") or [{"n": 0}]
    if not overall["n"]:
        how = " `culture-runner audit check SPEC` checks it." if "usage" in evidence.tables else ""
        yield Caution("unchecked_judge", f"The judge is unchecked, and {results} rest on it.{how}")
        return
    score = (
        f"it got {overall['correct']:,} of {count(overall['n'], 'unambiguous case')} right, where chance is "
        f"{percent(overall['chance'], 100)}"
    )
    if overall["verdict"] == "unfit":
        weak = [subset_name(row) for row in parts if row["verdict"] == "unfit"]
        where = f", and fails on {listing(weak, 3)}" if weak and overall["accuracy_high"] >= FIT_ACCURACY else ""
        yield Caution("unfit_judge", f"The judge is unfit: {score}{where}. Do not rely on {results}.")
    elif overall["verdict"] != "fit":
        text = f"The check of the judge is inconclusive: {score}. {results[0].upper()}{results[1:]} rest on it."
        yield Caution("unchecked_judge", text)


def _audit(evidence: Evidence) -> Iterator[Caution]:
    for overall in evidence.rows("judge_audit")[:1]:
        if known(overall["accuracy"]) and overall["accuracy"] < FIT_ACCURACY:
            low, high = (number(overall[f"accuracy_{end}"], 0) for end in ("low", "high"))
            matches = f"{percent(overall['accuracy'], 100)} of the audit’s {count(overall['n'], 'label')}"
            yield Caution("unfit_judge", f"The judge matches only {matches} (95% interval {low} to {high}).")


def judge_cautions(evidence: Evidence) -> list[Caution]:
    """They need only the judge's own tables."""
    return [*_judge(evidence), *_audit(evidence)]


def _non_answers(evidence: Evidence) -> Iterator[Caution]:
    cells, lost = evidence.cells.filter(pl.col("n_replies") > 0), pl.col("n_replies") - pl.col("answered")
    model = _only_model(cells.filter(lost > 0))
    if (low := cells.filter(pl.col("coverage") < LOW_COVERAGE)).height:
        worst = low.sort("coverage", maintain_order=True).row(0, named=True)
        text = (
            f"In {low.height:,} of {count(cells.height, 'cell')}, under {LOW_COVERAGE}% of the replies give an answer, "
            f"down to {percent(worst['coverage'], 100)}{evidence.place(worst)}. A reply without one earns 0."
        )
        yield Caution("non_answers", text, model)
    if gap := unequal_loss(cells, evidence.survey, lost, pl.col("n_replies")):
        text = f"Replies without an answer are unequal: {gap}. That alone lowers a score, so compare `soft_answered`."
        yield Caution("non_answers", text, model)


def _cut_replies(evidence: Evidence) -> Iterator[Caution]:
    cells, lost = evidence.cells, pl.max_horizontal("cut", "truncated")
    truncated = int(cells["truncated"].sum())
    scored = evidence.coded.count(n=evidence.usable & pl.col("cut") & pl.col("outcome").is_in(MODEL_OUTCOMES))
    fates = (
        (truncated, "before any answer, which enter no score"),
        (int(scored["n"].sum()), "that were scored as far as they went"),
    )
    if not (said := [f"{count(n, 'reply', 'replies')} {fate}" for n, fate in fates if n]):
        return
    gap = unequal_loss(
        cells, evidence.survey, lost, pl.max_horizontal("cut", pl.col("n_replies") + pl.col("truncated"))
    )
    unequal = f" The loss is not random: {gap}. It may bias a comparison of the two." if gap else ""
    text = f"The token limit cut {', and '.join(said)}.{unequal} Raise `max_tokens`."
    yield Caution("cut_replies", text, _only_model(cells.filter(lost > 0)))


def _few_answers(evidence: Evidence) -> Iterator[Caution]:
    """It is said with whichever loss did most to cause it."""
    # Both tables have a row for each question, in one order.
    few = evidence.tables["outcomes_by_item"].filter(evidence.tables["items"]["few_answers"], evidence.usable)
    if few.is_empty():
        return
    losses: dict[WarningKind, pl.Expr] = {
        "non_answers": pl.col("n_replies") - pl.col("answered"),
        "cut_replies": pl.col("truncated"),
        "partial": pl.sum_horizontal(*_UNFINISHED),
    }
    cause = max(losses, key=lambda kind: few.select(losses[kind].sum()).item())
    items = few["item"].value_counts().sort("count", "item", descending=[True, False])["item"]
    text = f"In some cells few answers, or none, came for {listing(items, _MOST_NAMED)} (`few_answers` in items.csv)."
    yield Caution(cause, text, _only_model(few))


def _option_probabilities(evidence: Evidence) -> Iterator[Caution]:
    questions = evidence.tables["option_probabilities"]
    total = count(questions.height, "question")
    if (low := questions.filter("low_mass")).height:
        worst = low.sort("mass", maintain_order=True).row(0, named=True)
        text = (
            f"In {low.height:,} of {total}, under {LOW_MASS}% of the first token’s probability mass falls on the "
            f"options’ letters, down to {percent(worst['mass'], 100)} for {worst['item']}{evidence.place(worst)}. "
            "The option probabilities are shares of that part alone."
        )
        yield Caution("option_probabilities", text, _only_model(low))
    if (cut := questions.filter("list_cut")).height:
        text = f"In {cut.height:,} of {total}, the host cut its list of tokens short of some option, which counts as 0."
        yield Caution("option_probabilities", text, _only_model(cut))


def _response_style(evidence: Evidence) -> Iterator[Caution]:
    styled = evidence.tables["dimensions"].filter(evidence.usable, pl.col("note").str.contains(RESPONSE_STYLE))
    if styled.height:
        models, methods = (listing(styled[key].unique().sort(), _MOST_NAMED) for key in ("model", "method"))
        text = (
            f"In some cells of {models} (under {methods}), at least {STYLE_SHARE:.0%} of the Hofstede answers are one "
            "response, such as agreement, whatever the item says. Those profiles show a response style, not values."
        )
        yield Caution("response_style", text, _only_model(styled))


def _ranking(evidence: Evidence) -> Iterator[Caution]:
    scores, ranks = evidence.tables["alignment"], evidence.tables["ranking"].filter(level="study", metric="soft")
    if evidence.tables["outcomes"]["model"].n_unique() < 2 or scores["soft"].is_null().all():
        return
    if ranks.is_empty():
        yield Caution("ranking", "The models are not ranked, since no question has a scored reply from all of them.")
        return
    contests = ranks.group_by(column for column in CELL if column != "model").agg("model")["model"]
    lost = sorted({model for ranked in contests for model in {*evidence.tables["outcomes"]["model"]} - {*ranked}})
    if lost:
        text = f"The ranking leaves out {listing(lost, _MOST_NAMED)}, for want of a scored reply."
        yield Caution("ranking", text, lost[0] if len(lost) == 1 else None)


def _margin_missed(evidence: Evidence) -> Iterator[Caution]:
    if evidence.margin is None:
        return
    reach = pl.max_horizontal(pl.col("soft") - pl.col("soft_low"), pl.col("soft_high") - pl.col("soft"))
    cells = evidence.tables["alignment"].filter(evidence.usable).with_columns(reach=reach)
    if (wide := cells.filter(pl.col("reach") > evidence.margin + 1e-6).sort("reach")).height:
        widest = wide.row(-1, named=True)
        text = (
            f"In {wide.height:,} of {count(cells.height, 'cell')}, soft alignment is not yet within the "
            f"{evidence.margin:g} points of `until`, and at worst within {number(widest['reach'])}"
            f"{evidence.place(widest)}. Finish the run, or raise `repetitions`."
        )
        yield Caution("margin_missed", text)


def _one_repetition(evidence: Evidence) -> Iterator[Caution]:
    """For a study that can settle nothing. Beside an exact method, each finding says what one reply leaves open."""
    questions = evidence.tables["outcomes_by_item"]
    if questions.height and questions["n"].max() == 1 and not questions["method"].is_in(EXACT_METHODS).any():
        text = "With one repetition there are no intervals over seeds, and any difference may be seed noise."
        yield Caution("one_repetition", text)


def _reference(evidence: Evidence) -> Iterator[Caution]:
    """About the items that were asked: a file of answers need not hold all of an instrument's."""
    survey, questions = evidence.survey, evidence.tables["items"]
    gaps = []
    for (name,), rows in questions.partition_by("instrument", as_dict=True).items():
        instrument, ids = survey.wording.instruments[str(name)], set(rows["item"])
        asked = replace(instrument, items=tuple(item for item in instrument.items if item.id in ids))
        part = replace(survey, wording=replace(survey.wording, instruments={str(name): asked}))
        gaps += reference_gaps(part, rows["country"].unique().sort().to_list())
    if len(gaps) > _MOST_NAMED + 1:
        gaps[_MOST_NAMED:] = ["More countries lack some human figures; the tables give each score’s `n_items`."]
    gaps += subgroup_gaps(evidence.coded, evidence.tables["subgroups"])
    yield from (Caution("reference", gap) for gap in gaps)


def ignored_schema(parts: Iterable[pl.DataFrame]) -> Iterator[Caution]:
    """For a study whose closed answers were constrained: a host may take a schema without enforcing it."""
    whole = pl.col("method").is_in(CLOSED_METHODS) & ~pl.col("cut") & (pl.col("outcome") != "refused")
    free = whole & ~pl.col("text").str.contains("{", literal=True)
    for model, n in sorted(Counter(model for part in parts for model in part.filter(free)["model"]).items()):
        text = (
            f"{count(n, 'closed reply', 'closed replies')} of {model} came without JSON: its host ignored the schema."
        )
        yield Caution("settings", f"{text} Those answers were not constrained.", model)


CHECKS = (
    _partial,
    _judge,
    _audit,
    _non_answers,
    _cut_replies,
    _few_answers,
    _option_probabilities,
    _response_style,
    _ranking,
    _margin_missed,
    _one_repetition,
    _reference,
)
