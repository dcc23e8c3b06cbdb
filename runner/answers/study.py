"""From a study's manifest and calls to a row for each question asked."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import msgspec
import polars as pl

from runner.answers.asked import SENT_AS, asked_rows, option_orders
from runner.answers.first_tokens import average_orders, with_first_tokens
from runner.answers.reading_process import PROCESSES, read_elsewhere
from runner.answers.replies import final_reason, read_notes, read_replies
from runner.answers.schema import ANSWERS, DISTRIBUTION_COLUMNS
from runner.answers.stated_shares import with_stated_shares
from runner.engine.vetting import EMPTY
from runner.grid import grid_of
from runner.grid.cells import Grid
from runner.grid.frames import judge_tries
from runner.judge.chain import TRIES, topic_of
from runner.judge.columns import placed
from runner.judge.reading import judge_replies
from runner.log.derived import Derived
from runner.log.manifest import StudyManifest
from runner.log.plans import Planned
from runner.log.scan import Calls, job_number, scan_calls
from runner.log.texts import ResultLines
from runner.survey.design import DISTRIBUTION_METHODS, OPEN_METHODS
from runner.survey.forms import Form

REPLY = ("id", "instrument", "item")  # one call can answer two items that are worded alike
TEXT_ROWS = 50_000  # whose replies are in memory at once

_IS_OPEN = pl.col("method").is_in(OPEN_METHODS)
_HAS_REPLY = pl.col("record").is_not_null()
_TRIES = pl.Schema(dict.fromkeys((*TRIES, "topic"), pl.Binary()))


@dataclass(frozen=True)
class Study:
    planned: Planned
    calls: Calls
    manifest: StudyManifest
    grid: Grid
    # The columns of `answers.parquet` but `text`, in a form that ten million rows can be held in: words are
    # Categorical, and `id` is a number. `spelled` undoes both. Then their sources: `cell`, `form`, `request`, `record`,
    # `to_judge` (whether the reply goes to the judge), `error`, and the `judge_record`, `judge_cell` and `verdict`
    # of its last answered call. A question that is asked in both orders has a row for each.
    rows: pl.DataFrame
    tries: pl.DataFrame  # for each row that is `to_judge`, in their order: the judge's requests, and the `topic`

    @property
    def forms(self) -> list[Form]:
        return self.grid.forms

    @property
    def slim_answers(self) -> pl.DataFrame:
        """Those of `rows` that `answers.parquet` has."""
        return average_orders(self.rows)

    @property
    def answers(self) -> pl.DataFrame:
        """All of `answers.parquet`."""
        return in_full(self.calls.lines, self.slim_answers)

    def with_text(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(self.calls.lines.texts(rows["record"]))


def spelled(rows: pl.DataFrame) -> pl.DataFrame:
    """Some of `Study.rows`, with words and ids as text."""
    request = pl.col("request").bin.encode("hex")
    worded = rows.with_columns(request, id=pl.concat_str(request, SENT_AS, separator="-"))
    return worded.cast({pl.Categorical: pl.String})


def in_full(lines: ResultLines, rows: pl.DataFrame) -> pl.DataFrame:
    """Some of `Study.rows`, as `answers.parquet` has them."""
    return spelled(rows).with_columns(lines.texts(rows["record"])).select(ANSWERS.names())


def read_study(planned: Planned, derived: Derived | None = None) -> Study:
    manifest, derived = planned.study(), derived or Derived()
    grid, plan = grid_of(manifest), sha256(msgspec.msgpack.encode(manifest)).hexdigest()
    # Ids are worked out in Python while Polars parses the log.
    with ThreadPoolExecutor(1) as other_core:
        asked = other_core.submit(derived.frame, partial(asked_rows, grid), "asked", plan)
        calls = scan_calls(planned.run, planned.damage, derived)
    rows, tries = _Reader(grid, calls, derived, plan).answered(asked.result())
    return Study(planned=planned, calls=calls, manifest=manifest, grid=grid, rows=rows, tries=tries)


class _Reader:
    def __init__(self, grid: Grid, calls: Calls, derived: Derived, plan: str) -> None:
        self._grid = grid
        self._calls = calls
        self._derived = derived
        self._plan = plan  # a digest of the manifest

    def answered(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """`Study.rows` and `Study.tries`, from `asked_rows`."""
        found = self._calls.attach(rows.select("request", repetition=SENT_AS))
        rows = rows.with_columns(*found.select("record", "error", "error_reasoning", id=job_number()))
        is_open = rows.select(_HAS_REPLY & _IS_OPEN).to_series()
        prose = self._judged(rows, is_open)
        # The judge is asked only about prose that says something, so the bulk of a log's text need not be searched.
        was_put = placed(rows.height, [(prose["row"], prose.select("judge_record"))])["judge_record"].is_not_null()
        by_rules = self._by_rules(rows.select("form", record=pl.when(~was_put).then("record")))
        to_judge = rows["record"].is_not_null() & by_rules["outcome"].is_null()
        judged = pl.concat([prose, self._judged(rows, to_judge & ~is_open)]).sort("row")
        judged = judged.filter(to_judge.gather(judged["row"]))
        verdicts = placed(rows.height, [(judged["row"], judged.drop("row", *_TRIES))])
        judge = self._grid.manifest.judge
        rows = _settled(rows.with_columns(to_judge=to_judge), by_rules, verdicts).with_columns(
            option_orders(self._grid).gather(rows["form"]),
            judge=pl.when(_IS_OPEN).then(_word(judge.name if judge else None)),
            cut=(self._calls.results["finish"] == "length").gather(rows["record"]).fill_null(False),
            **{name: pl.lit(None, ANSWERS[name]) for name in DISTRIBUTION_COLUMNS},
        )
        rows = self._with_distributions(rows)
        return rows.with_columns(reason=final_reason(_HAS_REPLY, pl.Categorical())), judged.select(*_TRIES)

    def _with_replies(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With `text` and `finish`."""
        return rows.with_columns(self._calls.lines.texts(rows["record"]), *self._calls.of(rows["record"], "finish"))

    def _by_rules(self, replies: pl.DataFrame) -> pl.DataFrame:
        """From `form` and `record`. A reply is read only where no reading of it has been noted."""
        forms, notes = self._grid.forms, self._calls.of(replies["record"], "reading")
        numbers, noted = read_notes(replies.select("form").hstack(notes), forms)
        unread = _in_log_order(replies.with_row_index("row").filter(_HAS_REPLY & numbers.is_null()))
        numbers.scatter(unread["row"], noted.height + pl.int_range(unread.height, dtype=pl.UInt32, eager=True))
        read = read_elsewhere if unread.height > TEXT_ROWS else read_replies

        def readings(part: pl.DataFrame) -> pl.DataFrame:
            said = self._with_replies(part).select("form", "text", "finish")
            return self._derived.frame(partial(read, said, forms), "read", self._plan, said)

        with ThreadPoolExecutor(PROCESSES) as waiting:
            return pl.concat([noted, *waiting.map(readings, unread.iter_slices(TEXT_ROWS))], rechunk=True)[numbers]

    def _judged(self, rows: pl.DataFrame, chosen: pl.Series) -> pl.DataFrame:
        """For the chosen rows: their `row`, `_TRIES`, and what the judge made of them."""
        replies = rows.select("cell", "request", "form", "repetition", "record", "method").with_row_index("row")
        replies = _in_log_order(replies.filter(chosen))
        tries = [self._tries(part) for part in replies.iter_slices(TEXT_ROWS)]
        replies = replies.hstack(pl.concat([_TRIES.to_frame(), *tries], rechunk=True)).sort("row")
        return replies.select("row", *_TRIES).hstack(judge_replies(self._calls, replies, self._grid.forms))

    def _tries(self, replies: pl.DataFrame) -> pl.DataFrame:
        closed = replies.select(pl.when(~_IS_OPEN).then("record")).to_series()
        said = replies.select("cell", "request", self._calls.lines.texts(closed))

        def make() -> pl.DataFrame:
            tries = judge_tries(self._grid, said)
            pairs = zip(tries["judge_prompt"].to_list(), said["text"].to_list(), strict=True)
            topics = pl.Series("topic", [prompt and topic_of(prompt, text) for prompt, text in pairs], pl.String)
            return tries.select(*TRIES, topics.str.decode("hex"))

        return self._derived.frame(make, "tries", self._plan, said)

    def _with_distributions(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With what is read as a distribution in place of what was read as a pick."""
        changed = ("outcome", "answer", "reason", "error", "cut", *DISTRIBUTION_COLUMNS)
        chosen = rows.select(_HAS_REPLY & pl.col("method").is_in(DISTRIBUTION_METHODS)).to_series()
        if not chosen.any():
            return rows
        old, forms = rows.select(changed), self._grid.forms
        parts = [(pl.int_range(rows.height, dtype=pl.UInt32, eager=True), old)]
        for part in map(self._with_replies, rows.with_row_index("place").filter(chosen).iter_slices(TEXT_ROWS)):
            part = part.hstack(self._calls.of(part["record"], "position")).cast({pl.Categorical: pl.String})
            read = with_first_tokens(self._calls.lines.run, with_stated_shares(part, forms), forms)
            parts.append((read["place"], read.select(changed).cast(old.schema)))
        return rows.with_columns(*placed(rows.height, parts))


def _in_log_order(rows: pl.DataFrame) -> pl.DataFrame:
    """So that its slices, but for the last, stay the same as the log grows."""
    return rows.sort("record", maintain_order=True)


def _word(word: str | None) -> pl.Expr:
    return pl.lit(word, pl.Categorical())


def _settled(rows: pl.DataFrame, by_rules: pl.DataFrame, verdicts: pl.DataFrame) -> pl.DataFrame:
    no_reply = pl.when(pl.col("error").is_null()).then(_word("pending")).otherwise(_word("failed"))
    by_judge = verdicts["outcome"].is_in(("answered", "unclassifiable"))
    return rows.with_columns(
        *verdicts.select("judge_record", "judge_cell", "verdict"),
        outcome=pl.coalesce(by_rules["outcome"], verdicts["outcome"], no_reply),
        answer=pl.coalesce(verdicts["answer"], by_rules["answer"], pl.lit([], ANSWERS["answer"])),
        read_by=pl.when(by_rules["outcome"] != "failed").then(_word("rules")).when(by_judge).then(_word("judge")),
        reason=by_rules["reason"],
        error=pl.coalesce("error", verdicts["error"], pl.when(by_rules["outcome"] == "failed").then(_word(EMPTY))),
    )
