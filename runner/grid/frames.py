"""A study's cells as Polars frames. A request's id is the 12 bytes that its hex digits spell."""

from collections.abc import Iterator, Sequence
from itertools import chain, starmap
from operator import attrgetter

import polars as pl

from runner.grid import grid_of
from runner.grid.cells import CellBlock, FormKey, Grid
from runner.judge.prompt import TRIES
from runner.log.plans import Planned
from runner.survey.model import PERSONA_FIELDS

_CELLS_A_FRAME = 200_000
_TRIES = pl.Schema(dict.fromkeys(("judge_prompt", *TRIES), pl.String()))
_ASKED = ("request", "instrument", "item")


def cell_frames(grid: Grid) -> Iterator[pl.DataFrame]:
    """At least one frame. A row has the cell's number (`cell`), each factor, `item`, the person's traits, `form` (its
    place in `grid.forms`), `request` and `repetitions`. The tables have their rows by `question`, then repetition.
    """
    forms = pl.DataFrame(
        [key[:-1] for key in grid.form_keys],
        dict.fromkeys(FormKey._fields[:-1], pl.Categorical()) | {"paraphrase": pl.Int32()},
        orient="row",
    )
    gathered: list[CellBlock] = []
    size = 0
    for block in grid.blocks():
        if size >= _CELLS_A_FRAME:
            yield _frame(gathered, forms, grid.manifest.repetitions)
            gathered, size = [], 0
        gathered.append(block)
        size += len(block.numbers)
    yield _frame(gathered, forms, grid.manifest.repetitions)


def _frame(blocks: list[CellBlock], forms: pl.DataFrame, repetitions: int) -> pl.DataFrame:
    def joined(field: str) -> list[object]:
        return list(chain.from_iterable(map(attrgetter(field), blocks)))

    who = pl.DataFrame(
        [(each.model, each.persona, each.country, *map((each.person or {}).get, PERSONA_FIELDS)) for each in blocks],
        dict.fromkeys(("model", "persona", "country", *PERSONA_FIELDS), pl.Categorical()),
        orient="row",
    )
    sizes = pl.Series([len(block.numbers) for block in blocks], dtype=pl.UInt32)
    block_of_cell = pl.int_range(len(blocks), eager=True).repeat_by(sizes).explode().drop_nulls()
    form = pl.Series("form", joined("forms"), pl.UInt32)
    return pl.DataFrame(
        [
            pl.Series("cell", joined("numbers"), pl.UInt64),
            pl.Series("question", joined("questions"), pl.UInt32),
            *who[block_of_cell],
            *forms[form],
            form,
            pl.Series("request", joined("requests"), pl.String).str.decode("hex"),
            _lists(joined("repetitions"), range(repetitions)).alias("repetitions"),
        ]
    )


def _lists(values: Sequence[object], otherwise: range) -> pl.Series:
    """By way of JSON, since Polars would make a Series of every Python list."""
    places = {numbers: place for place, numbers in enumerate(dict.fromkeys(values))}
    texts = [str(list(numbers if isinstance(numbers, tuple) else otherwise)) for numbers in places]
    distinct = pl.Series(texts, dtype=pl.String).str.json_decode(pl.List(pl.Int32))
    return distinct.gather(pl.Series(list(map(places.__getitem__, values)), dtype=pl.UInt32))


def judge_tries(grid: Grid, cells: pl.DataFrame, judge: int = 0) -> pl.DataFrame:
    """For each `cell` and `request`, which must have a judge: `judge_prompt`, and that judge's request for each try."""
    distinct = cells.select("cell", pl.col("request").bin.encode("hex")).unique("cell").sort("cell")
    rows = [(prompt, *chains[judge]) for prompt, chains in starmap(grid.verdicts, distinct.iter_rows())]
    tries = pl.DataFrame(rows, _TRIES, orient="row").with_columns(pl.col(*TRIES).str.decode("hex"))
    return tries[distinct["cell"].search_sorted(cells["cell"])]


def logged_tries(planned: Planned, judge_id: str, replies: pl.DataFrame) -> pl.DataFrame:
    """The tries of a judge of any manifest, for each `request`, `instrument` and `item`. Null if it never had them."""
    asked = replies.select("request", pl.col("instrument", "item").cast(pl.String).cast(pl.Categorical()))
    found = []
    for manifest in planned.judges[judge_id].manifests:
        grid = grid_of(manifest)
        judged = [number for number, form in enumerate(grid.forms) if form.has_judge]
        for frame in cell_frames(grid):
            cells = frame.filter(pl.col("form").is_in(judged)).join(asked, on=_ASKED, how="semi")
            tries = judge_tries(grid, cells, list(manifest.judges).index(judge_id))
            found.append(cells.select(_ASKED).hstack(tries.select(*TRIES)))
    newest = pl.concat(found).unique(_ASKED, keep="last")
    return asked.join(newest, on=_ASKED, how="left", maintain_order="left").select(*TRIES)
