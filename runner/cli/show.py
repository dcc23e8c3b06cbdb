"""Printing how a run went."""

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec

from runner.log.index import no_checksums
from runner.log.money import dollars
from runner.log.records import NANO
from runner.terminal import notify, say, say_table

if TYPE_CHECKING:
    import polars as pl

    from runner.commands.execute import Outcome
    from runner.commands.status import Status
    from runner.report.results import Results

_MOST_ROWS = 40
_MOST_FINDINGS = 12


def show_outcome(outcome: "Outcome") -> None:
    for problem in outcome.problems:
        notify(problem)
    state = "Incomplete" if outcome.problems else "Complete"
    index, shards = outcome.shard
    if shards > 1:
        state += f" (shard {index}/{shards})"
    say(f"{state}: {outcome.done:,} of {outcome.total:,} jobs done, {outcome.answered:,} just now, in {outcome.folder}")
    say(f"Spend: {outcome.spend}")
    if shards > 1:
        say("That is the whole run's spend. What a running shard has set aside counts as uncertain until it ends.")
    if outcome.unpriced:
        say(f"Not in that sum, for want of a price: {', '.join(outcome.unpriced)}.")
    if not outcome.is_study:
        if outcome.cut or outcome.blank:
            advice = " A higher `max_tokens` leaves room for thinking and for the reply." if outcome.cut else ""
            notify(f"Warning: of the replies, {outcome.cut:,} were cut short and {outcome.blank:,} are empty.{advice}")
        say(f"The replies: culture-runner export {outcome.folder} --format jsonl")


def agreement_lines(agreement: "pl.DataFrame") -> list[str]:
    lines = []
    for row in agreement.iter_rows(named=True):
        if row["agreement"] is None:
            figures = "no row has two labels to compare"
        else:
            alpha = "not defined" if row["alpha"] is None else f"{row['alpha']:.3f}"
            figures = (
                f"Krippendorff's alpha {alpha}, agreement {row['agreement']:.1f}%, "
                f"over {row['n_rows']:,} rows with two labels or more"
            )
        lines.append(f"{row['model'] or 'Overall'}: {figures}.")
    return lines


def show_status(status: "Status", *, as_json: bool) -> None:
    if as_json:
        return say(json.dumps(msgspec.to_builtins(status), indent=2))
    state = "running" if status.running else "complete" if status.complete else "incomplete"
    say(f"{status.name}: {state}")
    say(f"Jobs: {status.done:,} of {status.jobs:,} done, {status.failed:,} failed, {status.pending:,} pending.")
    if status.verdicts_done or status.verdicts_waiting:
        say(f"Verdicts: {status.verdicts_done:,} done, {status.verdicts_waiting:,} waiting.")
    say(f"Spend: {status.spend()}")
    if status.files_without_checksums:
        say(no_checksums(status.files_without_checksums))
    if status.open_batches:
        rows = [
            (
                batch.id or "(not confirmed yet)",
                batch.provider,
                batch.model,
                f"{datetime.fromtimestamp(batch.sent_at, UTC):%Y-%m-%d %H:%M} UTC",
                f"{batch.jobs:,}",
                dollars(batch.reserved_usd * NANO),
            )
            for batch in status.open_batches
        ]
        say_table(("open batch", "provider", "model", "sent", "jobs", "reserved"), rows, text_columns=4)
    for damage in status.damage:
        notify(f"Warning: {damage}")
    return None


def show_frame(frame: "pl.DataFrame") -> None:
    """Without the columns that are empty throughout."""
    frame = frame.select(column for column in frame if column.null_count() < frame.height)
    if frame.is_empty():
        return
    rows = [[_cell(value) for value in row] for row in frame.head(_MOST_ROWS).iter_rows()]
    text_columns = next((index for index, kind in enumerate(frame.dtypes) if kind.is_numeric()), frame.width)
    say_table(frame.columns, rows, text_columns)
    if frame.height > _MOST_ROWS:
        say(f"... and {frame.height - _MOST_ROWS:,} more rows.")


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def show_results(results: "Results", *, report: bool = True) -> None:
    """A row for each model and method, then the findings and the warnings."""
    if "sources" in results.tables:
        show_frame(results.tables["sources"].select("source", "source_model", "model", "counted", "repeated"))
        say("")
    _show_scores(results)
    findings = results.tables["findings"]
    shown = findings if findings.height <= _MOST_FINDINGS else findings.filter(level="study")
    for text in shown["text"]:
        say(f"\n{text}")
    if left := findings.height - shown.height:
        say(f"\nfindings.csv has {left:,} more, about parts of the study.")
    for warning in results.tables["warnings"]["text"]:
        notify(f"Warning: {warning}")
    page = results.folder / "report.html"
    say(f"\nTables: {results.folder / 'tables'}" + (f"\nReport: {page}" if report and page.exists() else ""))


def _show_scores(results: "Results") -> None:
    import polars as pl

    from runner.analysis.columns import PER_STUDY

    answers, alignment = results.answers, results.tables["alignment"]
    keys = ["model", *(column for column in PER_STUDY if answers[column].n_unique() > 1), "method"]
    outcomes = answers["outcome"].unique().sort()
    sizes = answers.lazy().group_by(*keys, "outcome", maintain_order=True).len().collect(engine="streaming")
    counts = (
        sizes.cast({pl.Categorical: pl.String})
        .group_by(keys, maintain_order=True)
        .agg(pl.col("len").filter(pl.col("outcome") == outcome).sum().alias(outcome) for outcome in outcomes)
    )
    scores = ("hard", "soft", "soft_human", "soft_blind")
    # A baseline is over the same cells as the score, or is left out.
    means = (pl.when(pl.col(name).count() == pl.col("soft").count()).then(pl.col(name).mean()) for name in scores)
    table = alignment.group_by(keys).agg(means).join(counts, keys, how="right", maintain_order="right")
    show_frame(table.select(*keys, *scores, *outcomes))
    if alignment["soft"].count():
        say("hard, soft: alignment from 0 to 100, as the mean over countries and languages.")
        say("soft_human: that of one real respondent. soft_blind: that of the best sheet that ignores the country.")
        if alignment["partial"].any():
            say("The study is unfinished, so these rows may rest on different questions.")
