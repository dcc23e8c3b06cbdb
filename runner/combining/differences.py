"""Sentences on where sources differ: in wording, settings and judge, and in what they cover."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import get_args

import polars as pl

from runner.analysis.words import listing
from runner.combining.facts import NO_OTHER_WAY, UNSHOWN
from runner.combining.repeats import JOB
from runner.combining.source import Facts, Source, Subject, Topic
from runner.survey.design import FACTORS, QUESTION

_MOST_NAMED = 6
_OPENINGS: dict[Topic, str] = {
    "wording": "The wording differs",
    "settings": "The settings differ",
    "judge": "The judge differs",
}


def asked_alike(one: Source, other: Source, model: str) -> bool:
    """As far as both record it."""
    ours, theirs = (source.facts | source.model_facts.get(model, {}) for source in (one, other))
    return all(ours[subject] == theirs[subject] for subject in ours.keys() & theirs.keys() - {*NO_OTHER_WAY})


def differences(sources: Sequence[Source]) -> Iterator[str]:
    found = _unequal({source.label: source.facts for source in sources})
    for model in dict.fromkeys(model for source in sources for model in source.model_facts):
        own = _unequal({source.label: source.model_facts.get(model, {}) for source in sources})
        found |= {
            (topic, f"{subject} of {model}"): values
            for (topic, subject), values in own.items()
            if found.get((topic, subject)) != values
        }
    for topic in get_args(Topic):
        yield from _sentences(topic, {subject: values for (about, subject), values in found.items() if about == topic})
    yield from _other_jobs(sources)


def _unequal(facts: Mapping[str, Facts]) -> dict[Subject, dict[str, str]]:
    """Each fact on which two sources disagree, with its value by source."""
    values: dict[Subject, dict[str, str]] = {}
    for label, own in facts.items():
        for subject, value in own.items():
            values.setdefault(subject, {})[label] = value
    return {subject: each for subject, each in values.items() if len(set(each.values())) > 1}


def _sentences(topic: Topic, found: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    by_sides: dict[str, list[str]] = {}
    for subject, values in found.items():
        sides: dict[str, list[str]] = {}
        for label, value in values.items():
            sides.setdefault(value, []).append(label)
        shown = "; ".join(f"{value} in {listing(labels)}" for value, labels in sides.items())
        between = listing(" or ".join(labels) for labels in sides.values())
        by_sides.setdefault(between, []).append(subject if UNSHOWN in shown else f"{subject} ({shown})")
    for between, subjects in by_sides.items():
        most = _MOST_NAMED if topic == "wording" else None
        yield f"{_OPENINGS[topic]} between {between}: {listing(subjects, most)}."


def _other_jobs(sources: Sequence[Source]) -> Iterator[str]:
    """A file records no wording or settings, but an export's job ids follow from them."""
    for one, other in combinations(sources, 2):
        if one.kind == other.kind == "run":
            continue
        ours, theirs = (
            source.answers.filter(pl.col("id").is_not_null()).select(*QUESTION, "paraphrase", "repetition", id=JOB)
            for source in (one, other)
        )
        both = ours.join(theirs, on=ours.columns[:-1])
        if unlike := (both["id"] != both["id_right"]).sum():
            yield (
                f"The wording, the settings or the seed differ between {one.label} and {other.label}: of the "
                f"{both.height:,} questions that both have, {unlike:,} have other job ids."
            )


def coverage(answers: pl.DataFrame) -> Iterator[str]:
    """What each model of the combined answers was not asked."""
    levels = {factor.label.lower(): pl.col(factor.column).cast(pl.String) for factor in FACTORS}
    levels["item"] = pl.format("{}.{}", "instrument", "item")
    del levels["model"], levels["instrument"]
    by_model = answers.group_by("model", maintain_order=True).agg(**{k: level.unique() for k, level in levels.items()})
    gaps = []
    for row in by_model.iter_rows(named=True):
        absent = {noun: sorted({*by_model[noun].explode()} - {*row[noun]}) for noun in levels}
        if lacks := [f"{noun} {listing(names, _MOST_NAMED)}" for noun, names in absent.items() if names]:
            gaps.append(f"{row['model']} lacks {'; '.join(lacks)}.")
    if gaps:
        yield f"The models were asked different questions, so compare like with like: {' '.join(gaps)}"
