"""The measurements, each beside its target."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from benchmarks.speed import sizes, surveys
from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.host import CALLS_A_MARK
from benchmarks.speed.work import CALLS_A_REPETITION, FLOOR, JOB_FILE, STUDY, WIDE, prepared, run_once

CPU_CALLS = 42_000
SLOW_ROUNDS = 30  # of replies that take a second


def cpu(bench: Bench) -> Iterator[Row]:
    """The slope between two run sizes leaves start-up out. Clients take turns, so that other load hits all alike."""
    most_calls = dict.fromkeys((FLOOR, JOB_FILE, STUDY, WIDE), bench.scaled(CPU_CALLS, 2 * CALLS_A_REPETITION))
    most_calls |= {peer.name: bench.scaled(peer.jobs, peer.jobs // 2) for peer in bench.peers_in("cpu")}
    slopes = defaultdict(list)
    for _ in range(bench.repeats):
        for client, size in most_calls.items():
            small, large = (run_once(bench.host, client, calls) for calls in (size // 6, size))
            calls = large.tally.calls - small.tally.calls
            slopes[client].append(1000 * (large.process.cpu_seconds - small.process.cpu_seconds) / calls)
            if client == FLOOR:
                slopes["server"].append(1000 * large.tally.cpu_seconds / large.tally.calls)
    ms = {client: median(found) for client, found in slopes.items()}
    if drowned := [client for client, slope in ms.items() if slope <= 0]:
        raise RuntimeError(f"Other load drowned out the cost of {', '.join(drowned)}. Raise --scale or --repeats.")
    yield Row("CPU a request: the server", f"{ms['server']:.3f} ms")
    yield Row("CPU a request: the floor", f"{ms[FLOOR]:.3f} ms")
    bench.cpu_ms["bare aiohttp loop"] = ms[FLOOR]
    for client, most in ((WIDE, 1.3), (STUDY, 1.2), (JOB_FILE, 1.3)):
        ratio = ms[client] / ms[FLOOR]
        figure = f"{ms[client]:.3f} ms, {ratio:.2f} × the floor"
        yield Row(f"CPU a request: {client}", figure, f"at most {most} ×", ratio <= most)
        bench.cpu_ms[f"culture-runner, {client}"] = ms[client]
    for peer in bench.peers_in("cpu"):
        ratio = ms[peer.name] / ms[JOB_FILE]
        row = Row(f"CPU a request: {peer.label}", f"{ms[peer.name]:.2f} ms, {ratio:.1f} × our job file")
        yield row._replace(target="at least 5 ×", met=ratio >= 5) if peer.resumes else row
        bench.cpu_ms[peer.label] = ms[peer.name]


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
    "cpu": cpu,
    "survey": surveys.end_to_end,
    "slow": slow_replies,
    "start": start,
    "log": sizes.log_size,
    "million": sizes.million,
    "ten-million": sizes.ten_million,
}
