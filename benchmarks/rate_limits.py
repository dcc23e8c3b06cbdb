"""How much of a rate limit the command line uses, and how many 429s it draws, over real HTTP on loopback."""

import argparse
import asyncio
import itertools
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from benchmarks import harness
from benchmarks.enforcers import WINDOWS
from tests.loopback import Answer, Call, Loopback, Raw

RPM = 1200
SIGNALS = ("told", "limit headers", "Retry-After: 1", "precise hints", "nothing")
NETWORK_SECONDS = 0.03
REPLY_SECONDS = (0.3, 1.5)
_REFUSAL = {"error": {"message": "Rate limit reached for requests.", "type": "requests", "code": "rate_limit_exceeded"}}


@dataclass(frozen=True)
class Case:
    signal: str
    window: str
    slow: bool


@dataclass(frozen=True)
class Outcome:
    used: float
    refused: float


class LimitedHost:
    def __init__(self, case: Case, counts_refused: bool) -> None:
        self.accepted: list[float] = []
        self.refused = 0
        self._case = case
        self._enforcer = WINDOWS[case.window](RPM / 60, 1.0, counts_refused)
        self._random = random.Random(0)

    async def respond(self, call: Call) -> Answer | Raw:
        wait = self._enforcer.check(call.at)
        if wait is None:
            self.accepted.append(call.at)
        else:
            self.refused += 1
        if self._case.slow:
            await asyncio.sleep(NETWORK_SECONDS + (self._random.uniform(*REPLY_SECONDS) if wait is None else 0))
        headers = {"x-ratelimit-limit-requests": str(RPM)} if self._case.signal == "limit headers" else {}
        if wait is None:
            return Answer(headers=headers)
        if self._case.signal == "precise hints":
            headers["retry-after-ms"] = str(ceil(wait * 1000))
        elif self._case.signal != "nothing":
            headers["Retry-After"] = "1"
        return Raw(429, _REFUSAL, headers)


def run_case(case: Case, seconds: int, counts_refused: bool) -> Outcome:
    host = LimitedHost(case, counts_refused)
    with Loopback() as server, tempfile.TemporaryDirectory() as name:
        server.respond, folder = host.respond, Path(name)
        jobs = harness.write_jobs(folder / "jobs.jsonl", seconds * RPM // 60)
        told = ["--rpm", RPM] if case.signal == "told" else []
        command = harness.runner(jobs, "--provider", "lab", "--concurrency", 64, "--no-report", *told)
        harness.measure(command, harness.environment(server.url), folder)
    rate = (len(host.accepted) - 1) / (host.accepted[-1] - host.accepted[0])
    outcome = Outcome(rate / (RPM / 60), host.refused / (host.refused + len(host.accepted)))
    harness.progress(f"{case}: {outcome.used:.1%} used, {outcome.refused:.1%} refused")
    return outcome


def report(outcomes: dict[Case, Outcome]) -> str:
    rows = []
    for signal, slow in dict.fromkeys((case.signal, case.slow) for case in outcomes):
        found = [outcomes[Case(signal, window, slow)] for window in WINDOWS]
        least_used, most_refused = (0.98, 0.01) if signal == "told" else (0.95, 0.05)
        met = all(one.used >= least_used and one.refused <= most_refused for one in found)
        cells = [f"{one.used:.1%} / {one.refused:.1%}" for one in found]
        target = f"{least_used:.0%} / {most_refused:.0%}: {harness.verdict(met)}"
        rows.append([signal, "realistic" if slow else "none", *cells, target])
    return harness.table(["Signal", "Latency", *(f"{window}: used / 429s" for window in WINDOWS), "Target"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20, help="length of a run at the full limit")
    parser.add_argument("--signal", action="append", choices=SIGNALS, help="only this signal (repeatable)")
    parser.add_argument("--count-refused", action="store_true", help="refused calls count against the limit")
    parser.add_argument("--parallel", type=int, default=3, help="runs at a time")
    options = parser.parse_args()
    grid = itertools.product(options.signal or SIGNALS, (False, True), WINDOWS)
    runs = {}
    # Processes, since servers that share an interpreter hold each other up and misjudge when calls arrive.
    with ProcessPoolExecutor(options.parallel) as pool:
        for signal, slow, window in grid:
            case = Case(signal, window, slow)
            runs[case] = pool.submit(run_case, case, options.seconds, options.count_refused)
            time.sleep(2)  # so that one run's start-up does not disturb another's first calls
    print(report({case: run.result() for case, run in runs.items()}))
    print(f"\n{harness.setting('aiohttp', 'aiolimiter')}")


if __name__ == "__main__":
    main()
