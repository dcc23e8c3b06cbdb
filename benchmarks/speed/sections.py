"""The measurements, each beside its target."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from benchmarks.harness import Measured, progress
from benchmarks.speed.host import CALLS_A_MARK, Host
from benchmarks.speed.peers import Peer
from benchmarks.speed.work import CALLS_A_REPETITION, FLOOR, JOB_FILE, STUDY, prepared, run_once

CPU_CALLS = 42_000
SLOW_ROUNDS = 30  # of replies that take a second
MILLION = 1_000_000


class Row(NamedTuple):
    measure: str
    figure: str
    target: str = ""
    met: bool | None = None


@dataclass
class Bench:
    host: Host
    peers: list[Peer]
    scale: float
    repeats: int
    cpu_ms: dict[str, float] = field(default_factory=dict)  # by label, for the chart

    def scaled(self, size: int, least: int) -> int:
        return max(least, round(size * self.scale))


def cpu(bench: Bench) -> Iterator[Row]:
    """The slope between two run sizes leaves start-up out. Clients take turns, so that other load hits all alike."""
    sizes = dict.fromkeys((FLOOR, JOB_FILE, STUDY), bench.scaled(CPU_CALLS, 2 * CALLS_A_REPETITION))
    sizes |= {peer.name: bench.scaled(peer.jobs, peer.jobs // 2) for peer in bench.peers}
    slopes = defaultdict(list)
    for _ in range(bench.repeats):
        for client, size in sizes.items():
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
    for client, most in ((JOB_FILE, 1.5), (STUDY, 2)):
        ratio = ms[client] / ms[FLOOR]
        figure = f"{ms[client]:.3f} ms, {ratio:.2f} × the floor"
        yield Row(f"CPU a request: {client}", figure, f"at most {most} ×", ratio <= most)
        bench.cpu_ms[f"culture-runner, {client}"] = ms[client]
    for peer in bench.peers:
        ratio = ms[peer.name] / ms[JOB_FILE]
        row = Row(f"CPU a request: {peer.label}", f"{ms[peer.name]:.2f} ms, {ratio:.1f} × our job file")
        yield row._replace(target="at least 5 ×", met=ratio >= 5) if peer.resumes else row
        bench.cpu_ms[peer.label] = ms[peer.name]


def slow_replies(bench: Bench) -> Iterator[Row]:
    """Steady: over the middle half of the rounds. Whole: from the first request to the last reply."""
    rounds = bench.scaled(SLOW_ROUNDS, 4)
    first, last = rounds // 4, rounds - rounds // 4
    for client, concurrency in ((JOB_FILE, 64), (JOB_FILE, 1024), (JOB_FILE, 4096), (FLOOR, 4096)):
        tally = run_once(bench.host, client, concurrency * rounds, concurrency, delay=1).tally
        began = tally.arrivals[:: concurrency // CALLS_A_MARK]  # each round
        shares = {
            "steady": (last - first) / (began[last] - began[first]),
            f"{rounds} rounds, start included": rounds / (tally.last_reply - tally.first_call),
        }
        for span, share in shares.items():
            row = Row(f"1 s replies, {concurrency:,} at once, {span}: {client}", f"{share:.1%} of the ideal rate")
            yield row if client == FLOOR else row._replace(target="at least 95%", met=share >= 0.95)


def start(bench: Bench) -> Iterator[Row]:
    waits = defaultdict(list)
    for _ in range(5 * bench.repeats):
        for client in (FLOOR, JOB_FILE, STUDY):
            run = run_once(bench.host, client, CALLS_A_REPETITION)
            waits[client].append(run.tally.first_call - run.process.started)
    floor = median(waits[FLOOR])
    yield Row("Start to first request: the floor", f"{floor:.2f} s")
    for client in (JOB_FILE, STUDY):
        wait = median(waits[client])
        measure = f"Start to first request: {client} of {CALLS_A_REPETITION:,} jobs"
        yield Row(measure, f"{wait:.2f} s, {wait / floor:.2f} × the floor", "at most 2 ×", wait <= 2 * floor)


class Stages(NamedTuple):
    jobs: int
    stages: dict[str, Measured]
    bare_scan: Measured | None


def _middle(measure: Callable[[], Measured], repeats: int) -> Measured:
    return sorted((measure() for _ in range(repeats)), key=lambda found: found.seconds)[repeats // 2]


def _all_stages(bench: Bench, client: str, calls: int) -> Stages:
    with prepared(bench.host, client, calls) as work:
        run = work.run()
        stages = {"run": run.process, "resume": _middle(work.resume, bench.repeats)}
        if client == STUDY:
            stages["tables"] = _middle(work.tables, bench.repeats)
        progress(f"{client} of {run.tally.calls:,}: " + ", ".join(f"{k} {v.seconds:.1f} s" for k, v in stages.items()))
        return Stages(run.tally.calls, stages, _middle(work.bare_scan, bench.repeats) if client == STUDY else None)


def _size_rows(name: str, small: Stages, large: Stages) -> Iterator[Row]:
    run, resume = large.stages["run"], large.stages["resume"]
    yield Row(f"Peak memory: {name}", f"{run.peak_bytes / 1e6:.0f} MB", "under 250 MB", run.peak_bytes < 250e6)
    growth = (run.peak_bytes - small.stages["run"].peak_bytes) / (large.jobs - small.jobs)
    yield Row(f"Memory for each further job: {name}", f"{growth:.0f} bytes", "under 150 bytes", growth < 150)
    share = resume.seconds / run.seconds
    figure = f"{resume.seconds:.1f} s, {share:.1%} of the run's {run.seconds:.0f} s"
    yield Row(f"Resuming when finished: {name}", figure, "at most 5%", share <= 0.05)
    if large.bare_scan:
        tables, bare = large.stages["tables"], large.bare_scan.seconds
        figure = f"{tables.seconds:.1f} s, {tables.seconds / bare:.1f} × a bare scan's {bare:.1f} s"
        yield Row(f"Log to tables: {name}", figure, "at most 10 ×", tables.seconds <= 10 * bare)
        figure = f"{tables.peak_bytes / 1e9:.2f} GB"
        yield Row(f"Log to tables, peak memory: {name}", figure, "under 2 GB", tables.peak_bytes < 2e9)
    ratios = {stage: found.seconds / small.stages[stage].seconds for stage, found in large.stages.items()}
    figure = ", ".join(f"{stage} {ratio:.1f} ×" for stage, ratio in ratios.items())
    yield Row(f"Time against {small.jobs:,} jobs: {name}", figure, "at most 12 ×", max(ratios.values()) <= 12)


def size(bench: Bench) -> Iterator[Row]:
    calls = bench.scaled(MILLION, 10 * CALLS_A_REPETITION)
    for client in (STUDY, JOB_FILE):
        smalls = [_all_stages(bench, client, calls // 10) for _ in range(bench.repeats)]
        small = sorted(smalls, key=lambda found: found.stages["run"].seconds)[bench.repeats // 2]
        large = _all_stages(bench, client, calls)
        yield from _size_rows(f"{client} of {large.jobs:,} jobs", small, large)


def wordy_replies(bench: Bench) -> Iterator[Row]:
    """The worst case for the tables: no two closed replies are alike, so each has to be read."""
    with prepared(bench.host, STUDY, bench.scaled(MILLION // 10, CALLS_A_REPETITION), wordy=True) as work:
        jobs, tables, bare = work.run().tally.calls, work.tables().seconds, work.bare_scan().seconds
    measure = f"Log to tables: study of {jobs:,} jobs, each closed reply a paragraph of its own"
    yield Row(
        measure,
        f"{tables:.1f} s, {tables / bare:.1f} × a bare scan's {bare:.1f} s",
        "at most 10 ×",
        tables <= 10 * bare,
    )


SECTIONS = {"cpu": cpu, "slow": slow_replies, "start": start, "size": size, "wordy": wordy_replies}
