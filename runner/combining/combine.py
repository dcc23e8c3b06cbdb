"""Several sources as one frame of answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from runner.analysis.warnings import Caution
from runner.analysis.words import count, listing
from runner.answers.schema import ANSWERS
from runner.combining.differences import asked_alike, coverage, differences
from runner.combining.facts import JUDGE_NAME
from runner.combining.repeats import HAS_REPLY, IS_SETTLED, PLACE, ModelRows, mark_repeats
from runner.combining.source import Provenance, Source, SourceRow
from runner.combining.surveys import changed_figures, merged_survey
from runner.survey.design import OPEN_METHODS
from runner.survey.model import Survey

Group = list[ModelRows]  # what the tables show as one model


@dataclass(frozen=True, kw_only=True)
class Combined:
    answers: pl.DataFrame
    survey: Survey
    provenance: Provenance


def combine(sources: Sequence[Source], chosen: Survey | None, notes: Sequence[str]) -> Combined:
    """The human figures of a `chosen` survey outrank the sources' own. `notes` join the warning on how it was done."""
    survey = merged_survey(sources, chosen)
    parts = [
        ModelRows(source, str(model), rows)
        for source in sources
        for (model,), rows in source.answers.with_row_index("row").group_by("model", maintain_order=True)
    ]
    notes = [*notes, *_mark_all_repeats(parts, sources)]
    names = _names(_groups([part for part in parts if _adds_something(part, parts)]))
    notes += _about_groups(names)
    answers = pl.concat(_rows_of(name, group) for name, group in names.items()).select(ANSWERS.names())
    counting = {part.source for group in names.values() for part in group}
    counted = [source for source in sources if source in counting]
    if len(counted) > 1 and (unrecorded := [source.label for source in counted if source.kind != "run"]):
        notes.append(f"Wording and settings are not on record for {listing(unrecorded)}, and were not compared.")
    unfit = dict.fromkeys(source.facts[JUDGE_NAME] for source in counted if source.judge_unfit)
    if unfit and any(JUDGE_NAME in source.facts and not source.judge_unfit for source in counted):
        notes.append("As one source’s judge is unfit, every finding that rests on any judge is set aside.")
    unlike = [*differences(sources), *changed_figures(counted, survey.reference)]
    if len(counted) > 1:
        unlike += coverage(answers)
    cautions = [
        *(Caution(each.kind, f"In {source.label}: {each.text}") for source in counted for each in source.cautions),
        *(Caution("sources_differ", text) for text in unlike),
        *(Caution("sources_combined", text) for text in notes),
    ]
    rows = tuple(_source_row(part, names) for part in parts)
    provenance = Provenance(rows=rows, cautions=tuple(cautions), unfit_judge=listing(unfit))
    return Combined(answers=answers, survey=survey, provenance=provenance)


def _mark_all_repeats(parts: list[ModelRows], sources: Sequence[Source]) -> Iterator[str]:
    """A reply counts in the source that has most of that model, so an extended copy stays whole. Runs go first."""
    ordered = sorted(parts, key=lambda part: (-part.rows.select(IS_SETTLED.sum()).item(), part.source.kind != "run"))
    for place, part in enumerate(ordered):
        earlier = [other for other in ordered[:place] if other.source is not part.source]
        yield from mark_repeats(part, earlier, f"~{sources.index(part.source) + 1}")


def _replies(part: ModelRows) -> pl.DataFrame:
    return part.own.filter(HAS_REPLY)


def _adds_something(part: ModelRows, parts: list[ModelRows]) -> bool:
    """A mere copy does not, unless it plans questions that no other source has."""
    if not part.repeated or _replies(part).height:
        return True
    others = [other.rows for other in parts if other.model == part.model and _replies(other).height]
    return bool(others) and part.own.join(pl.concat(others), on=PLACE, how="anti").height > 0


def _groups(parts: list[ModelRows]) -> list[Group]:
    groups: list[Group] = []
    for part in parts:
        if home := next((group for group in groups if all(_fit_together(part, other) for other in group)), None):
            home.append(part)
        else:
            groups.append([part])
    return groups


def _fit_together(one: ModelRows, other: ModelRows) -> bool:
    """Whether they are parts of one study of one model: asked alike, and never both about the same question."""
    if one.model != other.model:
        return False
    if any(part.repeated and _replies(part).is_empty() for part in (one, other)):
        return True
    overlap = _replies(one).join(_replies(other), on=PLACE, how="semi")
    return overlap.is_empty() and asked_alike(one.source, other.source, one.model)


def _names(groups: list[Group]) -> dict[str, Group]:
    models = [group[0].model for group in groups]
    names: dict[str, Group] = {}
    for model, group in zip(models, groups, strict=True):
        name = model
        while name in names or (name in models and (name != model or models.count(model) > 1)):
            name = f"{name} ({' + '.join(part.source.label for part in group)})"
        names[name] = group
    return names


def _about_groups(names: dict[str, Group]) -> Iterator[str]:
    apart: dict[str, list[str]] = {}
    for name, group in names.items():
        if name != group[0].model:
            apart.setdefault(group[0].model, []).append(name)
        if len(group) > 1:
            labels = listing(part.source.label for part in group)
            yield (
                f"{labels} are pooled as {name}: they hold other questions or repetitions, and no wording, sampling "
                "or judge is known to differ."
            )
    for model, shown in apart.items():
        yield f"{model} was asked anew, or in another way, so it stands as {listing(shown)}."
    for name, (part, *others) in names.items():
        if part.repeated and not others:
            yield f"{name} rests only on the {count(_replies(part).height, 'reply', 'replies')} that no other has."


def _rows_of(name: str, group: Group) -> pl.DataFrame:
    """A question that waits in one source gives way to its reply in another, or else to its failure."""
    rows = pl.concat(part.own for part in group)
    if len(group) > 1:
        progress = pl.when(HAS_REPLY).then(2).otherwise(pl.col("outcome") != "pending")
        furthest = pl.int_range(pl.len()).over(PLACE) == progress.arg_max().over(PLACE)
        rows = rows.filter(HAS_REPLY | furthest)
    return rows.with_columns(model=pl.lit(name))


def with_one_judge(answers: pl.DataFrame) -> pl.DataFrame:
    """The tables name one judge, so several are named together. The table `sources` says whose each is."""
    is_open = pl.col("method").is_in(OPEN_METHODS)
    judges = answers.select(pl.col("judge").filter(is_open).unique(maintain_order=True)).to_series()
    if judges.len() < 2:
        return answers
    return answers.with_columns(judge=pl.when(is_open).then(pl.lit(" / ".join(judges.fill_null("unnamed")))))


def _source_row(part: ModelRows, names: dict[str, Group]) -> SourceRow:
    counted, versions = _replies(part).height, part.source.versions
    served = [] if versions is None else versions.filter(model=part.model, role="model").to_dicts()

    def values(column: str) -> list[str]:
        return sorted({row[column] for row in served} - {None})

    return SourceRow(
        source=part.source.label,
        kind=part.source.kind,
        source_model=part.model,
        model=next((name for name, group in names.items() if part in group), None),
        judge=part.source.facts.get(JUDGE_NAME),
        served_model=", ".join(values("served_model")) or None,
        first_at=min(values("first_at"), default=None),
        last_at=max(values("last_at"), default=None),
        replies=counted + len(part.repeated),
        counted=counted,
        repeated=len(part.repeated),
    )
