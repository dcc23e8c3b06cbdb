"""Findings on populations: whether their answers vary as people's do, and whom they are nearest to."""

from collections.abc import Callable, Iterator
from dataclasses import fields

import numpy as np

from runner.analysis.coded import PEOPLE
from runner.analysis.estimates import Estimate
from runner.analysis.findings.claims import Comparison, Measure, Side, Size, StudyClaim
from runner.analysis.findings.grounds import Grounds, few_people
from runner.analysis.groups import Groups
from runner.survey.design import CELL

_SPREAD = Measure(name="spread", subject="the distance between two persons’ answers", unit="points of spread")
_DISTANCE = Measure(name="distance", subject="the distance from their real answers", unit="points of distance")


def spread(grounds: Grounds) -> Iterator[Comparison]:
    sides = Side(name="simulated", words="among simulated people"), Side(name="real", words="among real ones")
    yield Comparison(measure=_SPREAD, claims=list(_claims(grounds, "spread", [], lambda row: sides)))


def subgroups(grounds: Grounds) -> Iterator[Comparison]:
    def sides(row: dict[str, str]) -> tuple[Side, Side]:
        return (
            Side(
                name=f"{row['trait']}: {row['group']}",
                words=f"for simulated people whose {row['trait']} is {row['group']}",
            ),
            Side(name=f"{row['trait']}: others", words="for the others"),
        )

    claims = list(_claims(grounds, "subgroups", ["trait", "group"], sides))
    yield Comparison(measure=_DISTANCE, claims=claims, among="the groups of people")


def _claims(
    grounds: Grounds, table: str, key: list[str], sides: Callable[[dict[str, str]], tuple[Side, Side]]
) -> Iterator[StudyClaim]:
    """Means over the table's rows. Cells that were asked of the same people are taken to err together."""
    if grounds.population[table].is_empty():
        return
    rows = grounds.trusted(grounds.population[table]).with_columns(whole=0)
    if rows.is_empty():
        return
    tested = Estimate(**{field.name: rows[f"tested_{field.name}"].to_numpy() for field in fields(Estimate)})
    tested = tested.less_sure(few_people(rows["n_people"].to_numpy()))
    for part in (None, *(column for column in CELL if rows[column].n_unique() > 1)):
        groups = Groups.of(rows, [*key, part or "whole"])
        means = tested.mean(groups, Groups.of(rows, PEOPLE).index)
        for at in range(len(groups)):
            of_claim = rows.filter(groups.index == at)
            first = of_claim.row(0, named=True)
            a, b = sides(first)
            yield StudyClaim(
                a=a,
                b=b,
                part=(part, first[part]) if part else None,
                size=Size(seeds=means[np.array(at)], n_items=max(of_claim["n_items"])),
                scope={column: sorted(of_claim[column].unique()) for column in CELL},
                judge=max(of_claim["judge"].drop_nulls(), default=None),
                n_questions=sum(of_claim["n_items"]),
                replies=float(np.median(grounds.questions["n_replies"])),
            )
