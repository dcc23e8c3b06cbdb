"""Fills the room that the page has left with prompts, replies and verdicts, and says what is left out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from runner.analysis.words import listing
from runner.report.explorer.packing import Packer
from runner.report.explorer.sample import draw
from runner.report.study import StudyView

CLIPS = (20_000, 4_000, 1_000, 300, 100)  # characters of a reply; the first that lets every cell have rows is used
MOST_ROWS = 150_000  # each is read from the log, and the browser filters all of them at each key
_LEAST_FETCH = 2_000  # rows, from which to tell how many more will fit


@dataclass(frozen=True)
class Explorer:
    data: bytes  # JSON that is safe inside a script element
    note: str


def build_explorer(study: StudyView, budget: int) -> Explorer:
    """`budget` is in bytes, and may be passed by one row."""
    order, needed = draw(study, MOST_ROWS)
    fetched: list[pl.DataFrame] = []
    for clip in CLIPS:
        packer = Packer(study, clip, budget)
        for rows in _parts(study, order, fetched, packer):
            packer.add(rows)
            if packer.is_full:
                break
        if len(packer.rows) >= needed:
            break
    held = Counter(study.results.answers["outcome"].gather(order.head(len(packer.rows))))
    note = _coverage(study, held, reaches_all=len(packer.rows) >= needed)
    if study.shares_replies:
        note += " A reply that serves several cells or repetitions is listed and counted under each."
    if packer.clipped:
        note += f" Replies longer than {clip:,} characters are clipped, and marked so."
    if study.results.manifest is None:
        note += " The answers were collected elsewhere, so their prompts are not known."
    return Explorer(packer.to_json(sampled=held != study.outcomes), note)


def _parts(study: StudyView, order: pl.Series, fetched: list[pl.DataFrame], packer: Packer) -> Iterator[pl.DataFrame]:
    """Rows with their words. The log is read only for about as many as the packer has room for."""
    results = study.results
    yield from fetched
    size, row_bytes = packer.size, packer.size / len(packer.rows) if packer.rows else packer.budget
    while (start := len(packer.rows)) < len(order):
        numbers = order.slice(start, max(_LEAST_FETCH, int((packer.budget - size) / row_bytes)))
        rows = results.answers[numbers]
        fetched.append((results.transcripts(rows) if results.transcripts else rows).with_columns(numbers))
        yield fetched[-1]
        size, row_bytes = packer.size, (packer.size - size) / len(numbers)  # later rows take less, as words recur


def _coverage(study: StudyView, held: Counter[str], reaches_all: bool) -> str:
    if held == study.outcomes:
        return "The explorer holds every reply of the study."
    parts = (
        f"{'all' if held[outcome] == n else f'{held[outcome]:,} of the'} {n:,} {outcome.replace('_', ' ')}"
        for outcome, n in sorted(study.outcomes.items(), key=lambda each: (each[1], each[0]))
    )
    reach = "Every cell of the tables has some" if reaches_all else "Some cells have none"
    return (
        f"The page cannot hold every reply, so the explorer holds a sample: {listing(parts)}. Rare outcomes were "
        f"taken first, so do not count from it. {reach}; the rest were drawn with seed {study.results.seed}. "
        "answers.parquet has all."
    )
