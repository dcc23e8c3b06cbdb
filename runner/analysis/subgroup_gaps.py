"""Sentences that say whom the table `subgroups` and its finding leave out, and why."""

from collections.abc import Iterator

import polars as pl

from runner.analysis.coded import PEOPLE, CodedAnswers
from runner.analysis.population import FEWEST_PEOPLE, survey_group
from runner.analysis.words import country_name, listing
from runner.survey.design import STATED
from runner.survey.forms import items_of
from runner.survey.model import PERSONA_FIELDS
from runner.survey.population import builtin_subgroups

_MOST_NAMED = 3


def subgroup_gaps(answers: CodedAnswers, subgroups: pl.DataFrame) -> Iterator[str]:
    survey, items = answers.survey, items_of(answers.survey.wording)
    asked = answers.wordings.filter(pl.col("method") != STATED.name)
    people = answers.people.filter("drawn").join(asked, on=PEOPLE, how="semi")
    if people.is_empty():
        return
    by_instrument = asked.group_by("instrument").agg(pl.col("item").unique()).rows()
    pick_one = {name: [items[name, at] for at in ids if items[name, at].picks == 1] for name, ids in by_instrument}
    compared, several = set(subgroups.select(PEOPLE).rows()), people["persona"].n_unique() > 1
    unknown, too_few, lacking = [], [], []
    for persona, country, *drawn in people.group_by(PEOPLE).agg(pl.col(PERSONA_FIELDS).unique()).sort(PEOPLE).rows():
        figures = [builtin_subgroups(country, name, chosen) for name, chosen in pick_one.items()]
        known = {(trait, group) for by_trait in figures for trait, groups in by_trait.items() for group in groups}
        name = country_name(survey, country)
        if not known:
            unknown.append(name)
        elif (persona, country) not in compared:
            too_few.append(name + f" ({persona})" * several)
        else:
            traits = dict(zip(PERSONA_FIELDS, drawn, strict=True))
            groups = {(trait, survey_group(trait, value)) for trait, _ in known for value in traits[trait]}
            lacking += [f"{trait} “{group}” in {name}" for trait, group in sorted(groups - known) if group]
    if named := listing(dict.fromkeys(unknown), _MOST_NAMED):
        yield (
            f"No subgroup is compared for {named}: there are no human figures by sex, age or "
            "education for these items there."
        )
    if too_few:
        yield (
            f"No subgroup is compared for {listing(too_few, _MOST_NAMED)}: that takes answers from {FEWEST_PEOPLE} "
            "people in each of two of the survey’s groups by sex, age or education."
        )
    if named := listing(dict.fromkeys(lacking), _MOST_NAMED):
        yield f"Some subgroups have no human figures, and are not compared: {named}."
