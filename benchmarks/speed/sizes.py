"""The wide study at a million jobs and at ten million, from the run to its report."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.harness import Measured, progress
from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.work import (
    JOB_FILE,
    WIDE,
    WIDE_JOBS_A_COUNTRY,
    WIDE_JOBS_A_REPETITION,
    WIDE_TERSE,
    Run,
    Work,
    prepared,
)

MILLION = 13 * WIDE_JOBS_A_REPETITION
TEN_MILLION = 10 * MILLION
_CALLS_A_JOB = 1.1  # about: a tenth of the replies go to the judge


@dataclass(frozen=True, kw_only=True)
class Stages:
    jobs: int
    calls: int
    run: Measured  # to 99% of the calls
    tables: Measured
    bare_scan: Measured
    rest: Measured  # a resume, which sends the last 1%
    later_calls: int
    tables_again: Measured
    report: Measured
    resume: Measured  # with nothing left to do
    log_bytes: int

    @property
    def timed(self) -> dict[str, float]:
        return {
            "run": self.run.seconds,
            "resume": self.resume.seconds,
            "tables": self.tables.seconds,
            "report": self.report_seconds,
        }

    @property
    def report_seconds(self) -> float:
        """The command works out the tables again first."""
        return self.report.seconds - self.tables_again.seconds


def _nearly_all(work: Work, jobs: int) -> Run:
    first = work.run(stop_at=round(0.99 * jobs * _CALLS_A_JOB))
    progress(f"{first.tally.calls:,} calls in {first.process.seconds:.0f} s")
    return first


def _stages(work: Work, jobs: int, first: Run) -> Stages:
    bare_scan, tables = work.bare_scan(), work.tables()
    rest = work.run()
    return Stages(
        jobs=jobs,
        calls=first.tally.calls + rest.tally.calls,
        run=first.process,
        tables=tables,
        bare_scan=bare_scan,
        rest=rest.process,
        later_calls=rest.tally.calls,
        tables_again=work.tables(),
        report=work.report(),
        resume=work.resume(),
        log_bytes=work.log_bytes(),
    )


def _rows(found: Stages, most_running: float, most_for_tables: float) -> Iterator[Row]:
    name, tables, bare = f"{found.jobs:,} jobs", found.tables.seconds, found.bare_scan.seconds
    seconds, cpu = found.run.seconds + found.rest.seconds, found.run.cpu_seconds / (found.calls - found.later_calls)
    yield Row(f"Run: {name}", f"{found.calls:,} calls in {seconds:,.0f} s; {1000 * cpu:.3f} ms of CPU each")
    peak = max(found.run.peak_bytes, found.rest.peak_bytes)
    figure = f"{found.run.peak_bytes / 1e6:.0f} MB; resumed at 99%, {found.rest.peak_bytes / 1e6:.0f} MB"
    yield Row(f"Memory while running: {name}", figure, f"under {most_running / 1e6:.0f} MB", peak < most_running)
    share = found.resume.seconds / found.run.seconds
    figure = f"{found.resume.seconds:.1f} s, {share:.1%} of the run"
    yield Row(f"Resuming when finished: {name}", figure, "at most 5%", share <= 0.05)
    figure = f"{tables:.1f} s, {tables / bare:.1f} × a bare scan's {bare:.1f} s"
    yield Row(f"Log to tables and findings: {name}", figure, "at most 8 ×", tables <= 8 * bare)
    peak = max(found.tables.peak_bytes, found.tables_again.peak_bytes, found.report.peak_bytes)
    target = f"under {most_for_tables / 1e9:.0f} GB"
    yield Row(f"Memory for tables and report: {name}", f"{peak / 1e9:.2f} GB", target, peak < most_for_tables)
    again, more = found.tables_again.seconds, found.later_calls / (found.calls - found.later_calls)
    figure = f"{again:.1f} s, {again / tables:.0%} of the first time"
    yield Row(f"Tables again after {more:.1%} more replies: {name}", figure, "at most 20%", again <= tables / 5)
    figure = f"{found.report_seconds:.1f} s"
    yield Row(f"The report: {name}", figure, "at most the tables' time", found.report_seconds <= tables)
    yield Row(f"The log, wordy replies: {name}", f"{found.log_bytes / found.jobs:.0f} bytes a job, verdicts included")


def _measured(bench: Bench, jobs: int) -> Stages:
    jobs = bench.scaled(jobs // WIDE_JOBS_A_REPETITION, 1) * WIDE_JOBS_A_REPETITION
    with prepared(bench.host, WIDE, jobs) as work:
        found = _stages(work, jobs, _nearly_all(work, jobs))
        if bench.keep:
            shutil.move(work.folder / "run", bench.keep / f"wide-{jobs}")
    return found


def million(bench: Bench) -> Iterator[Row]:
    found = _measured(bench, MILLION)
    bench.seconds_at_a_million = found.timed
    yield from _rows(found, 200e6, 1e9)


def ten_million(bench: Bench) -> Iterator[Row]:
    found = _measured(bench, TEN_MILLION)
    yield from _rows(found, 500e6, 4e9)
    if small := bench.seconds_at_a_million:
        ratios = {stage: seconds / small[stage] for stage, seconds in found.timed.items()}
        figure = ", ".join(f"{stage} {ratio:.1f} ×" for stage, ratio in ratios.items())
        yield Row("One million jobs to ten million", figure, "at most 12 ×", max(ratios.values()) <= 12)


def job_file(bench: Bench) -> Iterator[Row]:
    jobs = bench.scaled(10**6, 1000)
    with prepared(bench.host, JOB_FILE, jobs) as work:
        run, resume = work.run().process, work.resume()
    name, share = f"job file of {jobs:,} distinct prompts", resume.seconds / run.seconds
    yield Row(f"Memory while running: {name}", f"{run.peak_bytes / 1e6:.0f} MB", "under 200 MB", run.peak_bytes < 200e6)
    figure = f"{resume.seconds:.1f} s, {share:.1%} of the run"
    yield Row(f"Resuming when finished: {name}", figure, "at most 5%", share <= 0.05)


def log_size(bench: Bench) -> Iterator[Row]:
    """One repetition, over which the manifest weighs most."""
    jobs = bench.scaled(WIDE_JOBS_A_REPETITION // WIDE_JOBS_A_COUNTRY, 1) * WIDE_JOBS_A_COUNTRY
    with prepared(bench.host, WIDE_TERSE, jobs) as work:
        work.run()
        size = work.log_bytes() / jobs
    yield Row(f"The log, short closed replies: {jobs:,} jobs", f"{size:.0f} bytes a job", "under 400", size < 400)
