"""What tells one call from another. A job's id cannot: the same spec gives the same ids in March and in June."""

from pathlib import Path

import polars as pl

from runner.log.identity import job_id
from runner.log.money import Costs, read_calls
from runner.log.records import Result

STAMP = "call_stamp"  # an export's column
_FORM = r"^(at|batch)-\w+$"  # letters first, so that a spreadsheet does not round it


def stamp_of(result: Result) -> str:
    """Two copies of a folder may fetch one batch at different times."""
    return f"batch-{result.batch}" if result.batch else f"at-{result.at * 1e6:.0f}"


def logged_stamps(run: Path) -> pl.DataFrame:
    """`id` and `STAMP` of each job's first result."""
    schema = {"id": pl.String, STAMP: pl.String}
    chunks = [pl.DataFrame(schema=schema)]
    for _, records in read_calls(run, [], Costs()):
        results = [record for record in records if type(record) is Result]
        ids = [job_id(result.request, result.repetition) for result in results]
        chunks.append(pl.DataFrame({"id": ids, STAMP: list(map(stamp_of, results))}, schema))
    return pl.concat(chunks).unique("id", keep="first")


def exported_stamps(rows: pl.DataFrame) -> pl.DataFrame:
    """The same from a file's rows, as far as they have them."""
    return rows.select("id", STAMP).drop_nulls().filter(pl.col(STAMP).str.contains(_FORM)).unique("id", keep="first")
