"""The measurements, each beside its target."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from benchmarks.speed import cpu, reports, sizes, surveys, width
from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.host import CALLS_A_MARK
from benchmarks.speed.work import CALLS_A_REPETITION, FLOOR, JOB_FILE, STUDY, WIDE, prepared, run_once

SLOW_ROUNDS = 30  # of replies that take a second


def _shares_of_ideal(bench: Bench, client: str, concurrency: int) -> tuple[float, float]:
    """Steady: over the middle half of the rounds. Whole: from the first request to the last reply."""
    rounds = bench.scaled(SLOW_ROUNDS, 4)
    first, last = rounds // 4, rounds - rounds // 4
    tally = run_once(bench.host, client, concurrency * rounds, concurrency, delay=1).tally
    began = tally.arrivals[:: concurrency // CALLS_A_MARK]  # each round
    return (last - first) / (began[last] - began[first]), rounds / (tally.last_reply - tally.first_call)


def slow_replies(bench: Bench) -> Iterator[Row]:
    for concurrency in (64, 1024):
        steady, whole = _shares_of_ideal(bench, JOB_FILE, concurrency)
        figure = f"{whole:.1%} of the ideal rate; {steady:.1%} once steady"
        yield Row(f"1 s replies, {concurrency:,} at once, start included", figure, "at least 95%", whole >= 0.95)
    runs = [[_shares_of_ideal(bench, client, 4096) for client in (JOB_FILE, FLOOR)] for _ in range(bench.repeats)]
    (steady, whole), (floor_steady, floor) = (map(median, zip(*each, strict=True)) for each in zip(*runs, strict=True))
    figure = f"{whole:.1%}, the floor {floor:.1%}; once steady, {steady:.1%} and {floor_steady:.1%}"
    yield Row("1 s replies, 4,096 at once, start included", figure, "within 2 points", whole >= floor - 0.02)


def start(bench: Bench) -> Iterator[Row]:
    """Each run is stopped once its first request has come."""
    plans = [(JOB_FILE, CALLS_A_REPETITION), (STUDY, CALLS_A_REPETITION), (WIDE, sizes.MILLION)]
    plans.append((WIDE, sizes.TEN_MILLION))
    floor_plan, waits, dry_runs = (FLOOR, CALLS_A_REPETITION), defaultdict(list), defaultdict(list)
    for _ in range(3 * bench.repeats):
        for plan in (floor_plan, *plans):
            with prepared(bench.host, *plan) as work:
                if plan != floor_plan:
                    dry_runs[plan].append(work.dry_run().seconds)
                run = work.run(stop_at=1)
            waits[plan].append(run.tally.first_call - run.process.started)
    floor = median(waits[floor_plan])
    yield Row("Start to first request: the floor", f"{floor:.2f} s")
    for measure, times, most in (("Start to first request", waits, 3), ("Dry run", dry_runs, 10)):
        for client, jobs in plans:
            wait = median(times[client, jobs])
            figure = f"{wait:.2f} s, {wait / floor:.1f} × the floor's start"
            yield Row(f"{measure}: {client} of {jobs:,} jobs", figure, f"at most {most} ×", wait <= most * floor)


SECTIONS = {
    "cpu": cpu.per_request,
    "survey": surveys.end_to_end,
    "slow": slow_replies,
    "start": start,
    "width": width.dry_runs,
    "log": sizes.log_size,
    "report": reports.shipped_specs,
    "job-file": sizes.job_file,
    "million": sizes.million,
    "ten-million": sizes.ten_million,
}
