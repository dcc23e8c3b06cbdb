"""CPU a request. The slope between two run sizes leaves start-up out.

The clients run side by side on one core, so that whatever else slows the machine slows them all alike.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.host import serving
from benchmarks.speed.work import CALLS_A_REPETITION, FLOOR, JOB_FILE, STUDIES, STUDY, WIDE, WIDE_TERSE, Run, prepared

CALLS = 42_000
_TARGETS = {WIDE: 1.3, WIDE_TERSE: 1.3, STUDY: 1.2, JOB_FILE: 1.3}
_MOST_AGAINST_EARLIER = 1.05


class _Client(NamedTuple):
    name: str
    calls: int
    source: Path | None = None  # of another version of the runner


def _side_by_side(clients: list[_Client], divisor: int) -> list[Run]:
    core = max(os.sched_getaffinity(0))
    with ExitStack() as stack, ThreadPoolExecutor(len(clients)) as pool:
        works = [
            stack.enter_context(prepared(stack.enter_context(serving()), client.name, client.calls // divisor))
            for client in clients
        ]
        for client, work in zip(clients, works, strict=True):
            if client.source:
                work.variables["PYTHONPATH"] = str(client.source.resolve())
        return list(pool.map(lambda work: work.run(["taskset", "--cpu-list", core, *work.command]), works))


def _milliseconds(clients: list[_Client]) -> dict[_Client, float]:
    small, large = _side_by_side(clients, 6), _side_by_side(clients, 1)
    slopes = {}
    for client, few, many in zip(clients, small, large, strict=True):
        if client.name not in STUDIES and many.tally.calls < client.calls:
            raise RuntimeError(f"{client.name} made {many.tally.calls} calls for {client.calls} jobs.")
        seconds = many.process.cpu_seconds - few.process.cpu_seconds
        if seconds <= 0:
            raise RuntimeError(f"Other load drowned out the cost of {client.name}. Raise --scale.")
        slopes[client] = 1000 * seconds / (many.tally.calls - few.tally.calls)
    return slopes


def per_request(bench: Bench) -> Iterator[Row]:
    calls = bench.scaled(CALLS, 2 * CALLS_A_REPETITION)
    floor, ours = _Client(FLOOR, calls), {name: _Client(name, calls) for name in _TARGETS}
    earlier = [_Client(name, calls, bench.against) for name in (STUDY, JOB_FILE) if bench.against]
    peers = {peer: _Client(peer.name, bench.scaled(peer.jobs, peer.jobs // 2)) for peer in bench.peers_in("cpu")}
    rounds = [_milliseconds([floor, *ours.values(), *earlier, *peers.values()]) for _ in range(bench.repeats)]

    def compared(client: _Client, other: _Client) -> tuple[float, str]:
        ratios = [ms[client] / ms[other] for ms in rounds]
        digits = 2 if max(ratios) < 4 else 1
        return median(ratios), f"{median(ratios):.{digits}f} × ({min(ratios):.{digits}f} to {max(ratios):.{digits}f})"

    ms = {client: median(found[client] for found in rounds) for client in rounds[0]}
    yield Row("CPU a request: the floor", f"{ms[floor]:.3f} ms")
    bench.cpu_ms["bare aiohttp loop"] = ms[floor]
    for name, client in ours.items():
        (ratio, times), most = compared(client, floor), _TARGETS[name]
        yield Row(
            f"CPU a request: {name}", f"{ms[client]:.3f} ms, {times} the floor", f"at most {most} ×", ratio <= most
        )
        bench.cpu_ms[f"culture-runner, {name}"] = ms[client]
    for client in earlier:
        (ratio, times), most = compared(ours[client.name], client), _MOST_AGAINST_EARLIER
        yield Row(
            f"CPU a request against the earlier version: {client.name}", times, f"at most {most} ×", ratio <= most
        )
    for peer, client in peers.items():
        ratio, times = compared(client, ours[JOB_FILE])
        row = Row(f"CPU a request: {peer.label}", f"{ms[client]:.2f} ms, {times} our job file")
        yield row._replace(target="at least 5 ×", met=ratio >= 5) if peer.resumes else row
        bench.cpu_ms[peer.label] = ms[client]
