"""Small studies for the analysis's tests."""

import math
import random
from itertools import product

import polars as pl
from msgspec.structs import replace

from runner.analysis.tables import StudyTables
from runner.answers.schema import ANSWERS
from runner.survey.builtin import builtin_countries, builtin_reference, builtin_wording
from runner.survey.model import Instrument, Item, ItemReference, Reference, Survey, Wording

BUILTIN = Survey(builtin_wording(), builtin_countries(), builtin_reference())
WVS = BUILTIN.wording.instruments["wvs"].items
HOFSTEDE = BUILTIN.wording.instruments["hofstede"].items

ITEMS = (
    Item("scale", "ordinal", 5, {}, theme="one"),
    Item("pick", "categorical", 3, {}, theme="one"),
    Item("some", "several", 4, {}, picks=2, theme="two"),
    Item("rank", "ranked", 4, {}, picks=2, theme="two"),
)
KEYS = {
    "DEU": {
        "scale": ItemReference((2,), (0.1, 0.4, 0.2, 0.2, 0.1), near_tie=True),
        "pick": ItemReference((1,), (0.5, 0.3, 0.2)),
        "some": ItemReference((1, 3), (0.8, 0.2, 0.6, 0.1)),
        "rank": ItemReference((2, 1), (0.2, 0.5, 0.3, 0.0), (0.4, 0.3, 0.2, 0.1)),
    },
    "USA": {
        "scale": ItemReference((5,)),
        "pick": ItemReference((1,)),
        "some": ItemReference((1, 2)),
        "rank": ItemReference((1, 2)),
    },
    "BGD": {"scale": ItemReference((1,)), "pick": ItemReference((3,))},
}
OWN = Survey(
    Wording({"own": Instrument("own", ITEMS)}, {}),
    BUILTIN.countries,
    Reference({code: {"own": keys} for code, keys in KEYS.items()}, {}, {}, ()),
)
UNKEYED = replace(OWN, reference=Reference({}, {}, {}, ()))


def said(item, replies, method="FC", **cell):
    """Rows for one question. A reply is an option, a tuple of options, or the name of an outcome."""
    base = {"model": "m", "country": "DEU", "language": "en", "persona": "default", "instrument": "own", "cut": False}
    base |= {"item": item, "method": method, "judge": "j" if method in ("FO", "FU") else None} | cell
    rows = []
    for repetition, reply in enumerate(replies):
        answer = [] if isinstance(reply, str) else [reply] if isinstance(reply, int) else list(reply)
        rows.append(base | {"repetition": repetition, "answer": answer, "outcome": "answered" if answer else reply})
    return rows


def frame(rows):
    return pl.DataFrame(rows, schema=ANSWERS)


def tables(rows, survey=OWN, seed=0):
    return StudyTables(frame(rows), survey, seed)


def one(table, **where):
    return table.filter(**where).row(named=True) if where else table.row(named=True)


def draw(item, rng):
    """Leans to low options, so that answers repeat."""
    options = sorted(range(1, item.n_options + 1), key=lambda option: rng.random() * math.sqrt(option))
    return tuple(options[: rng.choice((1, item.picks, item.picks, item.picks))])


def noisy(seed=0, items=ITEMS, repetitions=(6, 6), refusals=0.0, **grid):
    """Random replies for every combination of the values in `grid`."""
    rng = random.Random(seed)
    rows = []
    for *values, item in product(*grid.values(), items):
        replies = ["refused" if rng.random() < refusals else draw(item, rng) for _ in range(rng.randint(*repetitions))]
        rows += said(item.id, replies, **dict(zip(grid, values, strict=True)))
    return rows


def select(rows, **where):
    return [row for row in rows if all(row[name] == value for name, value in where.items())]


def credit(row, metric, country=None):
    """One reply's score on the `OWN` survey, straight from the paper's equations."""
    key, answer = KEYS[country or row["country"]][row["item"]].key, row["answer"]
    if not answer:
        return 0.0
    if metric == "hard":
        return 100.0 * (tuple(sorted(answer) if row["item"] == "some" else answer) == key)
    if row["item"] == "scale":
        return 100 * (1 - abs(answer[0] - key[0]) / 4)
    return 100 * len(set(answer) & set(key)) / len(key)


def item_scores(rows, metric, country=None, items=None):
    by_item = [select(rows, item=item) for item in items or [each.id for each in ITEMS]]
    return [sum(credit(row, metric, country) for row in replies) / len(replies) for replies in by_item]
