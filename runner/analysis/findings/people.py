"""Findings on populations: whether their answers vary as people's do, and whom they are nearest to."""

from collections.abc import Callable, Iterator
from dataclasses import fields

import numpy as np
import polars as pl

from runner.analysis.estimates import Estimate, few_people
from runner.analysis.findings.claims import Comparison, Measure, Side, Size, StudyClaim
from runner.analysis.findings.grounds import Grounds
from runner.analysis.groups import Groups, ratio
from runner.survey.design import CELL

_SPREAD = Measure(name="spread", subject="the distance between two persons’ answers", unit="points of spread")
_DISTANCE = Measure(name="distance", subject="the distance from their real counterparts", unit="points of distance")
_BY_TRAIT = {"sex": "who are {}", "age": "aged {}", "education": "with {} education"}


def spread(grounds: Grounds) -> Iterator[Comparison]:
    sides = Side(name="simulated", words="among simulated people"), Side(name="real", words="among real ones")
    yield Comparison(measure=_SPREAD, claims=list(_claims(grounds, "spread", [], lambda row: sides)))


def subgroups(grounds: Grounds) -> Iterator[Comparison]:
    def sides(row: dict[str, str]) -> tuple[Side, Side]:
        return (
            Side(
                name=f"{row['trait']}: {row['group']}",
                words=f"for simulated people {_BY_TRAIT[row['trait']].format(row['group'])}",
            ),
            Side(name=f"{row['trait']}: others", words="for the other simulated people"),
        )

    claims = list(_claims(grounds, "subgroups", ["trait", "group"], sides))
    yield Comparison(measure=_DISTANCE, claims=claims, among="the groups of people")


def _claims(
    grounds: Grounds, table: str, key: list[str], sides: Callable[[dict[str, str]], tuple[Side, Side]]
) -> Iterator[StudyClaim]:
    """Means over the table's rows. A country's cells are taken to err together: all its populations share one draw."""
    if grounds.population[table].is_empty():
        return
    rows = grounds.trusted(grounds.population[table]).with_columns(whole=0)
    if rows.is_empty():
        return
    tested = Estimate(**{field.name: rows[f"tested_{field.name}"].to_numpy() for field in fields(Estimate)})
    people = rows["n_people"].to_numpy()
    replies = float(np.median(grounds.frame.filter(pl.col("n_replies") > 0)["n_replies"]))
    for part in (None, *(column for column in CELL if rows[column].n_unique() > 1)):
        groups = Groups.of(rows, [*key, part or "whole"])
        same = Groups.of(rows, ["country"]).index
        means, fewest = tested.less_sure(few_people(people)).mean(groups, same), groups.min(people)
        widened = np.fmax(ratio(means.variance, tested.mean(groups, same).variance), 1)
        facts = (
            rows.with_columns(claim=groups.index)
            .group_by("claim", *key)
            .agg(
                pl.col(CELL).unique().sort(),
                pl.col("n_items", "judge").max(),
                n_questions=pl.col("n_items").sum(),
            )
            .sort("claim")
        )
        for at, row in enumerate(facts.iter_rows(named=True)):
            a, b = sides(row)
            yield StudyClaim(
                a=a,
                b=b,
                part=(part, row[part][0]) if part else None,
                size=Size(seeds=means[np.array(at)], n_items=row["n_items"], people=fewest[at], widened=widened[at]),
                scope={column: row[column] for column in CELL},
                judge=row["judge"],
                n_questions=row["n_questions"],
                replies=replies,
            )
