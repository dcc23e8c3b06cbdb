"""A study that meets faults on a fifth of its calls and is killed often, checked against the server's books."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import harness
from tests.loopback import Answer, Call, Loopback, Raw, Reset, default_reply

PRICE = (0.1, 4.0)  # cheap input keeps a call's worst case near its cost, so that a leak in the cap would show
FAULT_SHARE = 0.2
TIMEOUT_SECONDS = 1
JOBS_A_REPETITION = 11 * 6  # the WVS items, by four methods of which two are judged
# USD a job. A reply costs about 0.0004, and a call of unknown fate about 0.0006.
AMPLE_CAP, BINDING_CAP = 0.002, 0.0003
MOST_RESUMES = 3  # after the last kill; a job that was given up on is tried again by the next

Row = dict[str, Any]
FAULTS: dict[str, Raw | Reset] = {
    "429": Raw(429, {"error": {"message": "Rate limit reached.", "code": "rate_limit_exceeded"}}),
    "5xx": Raw(503, {"error": {"message": "The server is overloaded."}}),
    "reset": Reset(billed=True),
    "stall": Reset(billed=True, delay=3 * TIMEOUT_SECONDS),
    "garbage": Raw(200, b'{"choices": [{"mess\xff\x00', billed=True),
}


@dataclass(frozen=True)
class Plan:
    repetitions: int = 152
    kills: int = 20
    concurrency: int = 64
    seed: int = 0
    cap_binds: bool = False

    @property
    def jobs(self) -> int:
        return self.repetitions * JOBS_A_REPETITION

    @property
    def cap(self) -> float:
        return round(self.jobs * (BINDING_CAP if self.cap_binds else AMPLE_CAP), 6)


@dataclass(frozen=True)
class Outcome:
    status: int
    kills: int
    calls: int
    faults: int
    results: int
    asked_again: int
    bill: float
    problems: list[str]


class Job(NamedTuple):
    """As the server can tell one from another."""

    seed: int | None
    prompt: str


class FaultyHost:
    """A call's fate follows from the seed, its job and its attempt. The host itself kills the run, in mid-call."""

    def __init__(self, plan: Plan) -> None:
        self.replies: dict[Job, list[str]] = defaultdict(list)
        self.faults: Counter[str] = Counter()
        self.victim: subprocess.Popen[bytes] | None = None
        self.lock = threading.Lock()
        self._seed = plan.seed
        self._attempts: Counter[Job] = Counter()
        # Where the cap binds, the kills must come before the money runs out.
        reach = int(plan.jobs * (0.2 if plan.cap_binds else 0.95))
        self._kill_at = sorted(random.Random(plan.seed).sample(range(1, reach), plan.kills), reverse=True)

    def respond(self, call: Call) -> Answer | Raw | Reset:
        job = Job(call.seed, call.prompt)
        self._attempts[job] += 1
        chance = random.Random(f"{self._seed} {job.seed} {self._attempts[job]}")
        with self.lock:
            if self.victim and self._kill_at and len(self.replies) >= self._kill_at[-1]:
                self._kill_at.pop()
                self.victim.kill()
                self.victim = None
        if chance.random() < FAULT_SHARE:
            kind = chance.choice(list(FAULTS))
            self.faults[kind] += 1
            return FAULTS[kind]
        self.replies[job].append(f"{default_reply(call)}\nহ্যাঁ\u2028{chance.getrandbits(64):x}")
        tokens = chance.randint(harness.MAX_TOKENS // 2, harness.MAX_TOKENS)
        return Answer(self.replies[job][-1], output_tokens=tokens, delay=chance.uniform(0, 0.02))


def logged_results(run: Path) -> list[Row]:
    """Read without the runner's own code. Only a file's last line may be torn."""
    lines = [line for path in run.glob("log/*.calls.jsonl") for line in path.read_bytes().split(b"\n")[:-1]]
    return [record for record in map(json.loads, lines) if record["type"] == "result"]


def check_results(replies: dict[Job, list[str]], logged: list[Row], exported: list[Row]) -> list[str]:
    last_given = {(job.seed, texts[-1]) for job, texts in replies.items()}
    by_id = {f"{result['request']}-{result['repetition']}": result["text"] for result in logged}
    found = {(result["seed"], result["text"]) for result in logged}
    answered = [row for row in exported if row["text"]]
    verdicts = {row["verdict"]: row["text"] for row in answered if row["verdict"]}
    prompts = {texts[-1]: job.prompt for job, texts in replies.items()}
    questions = {job: text for job, text in by_id.items() if text not in verdicts}
    failed = {
        "a job has two results": len(by_id) != len(logged),
        "a result is not the server's last reply to its job": not found <= last_given,
        "the export repeats a job": len({row["id"] for row in exported}) != len(exported),
        "the export differs from the log": {row["id"]: row["text"] for row in answered} != questions,
        "a verdict is on another reply": any(text not in prompts.get(said, "") for said, text in verdicts.items()),
    }
    return [problem for problem, seen in failed.items() if seen]


def write_spec(path: Path, plan: Plan, url: str) -> Path:
    price = {"input": PRICE[0], "output": PRICE[1]}
    model = {"provider": "lab", "model": harness.MODEL, "price": price, "sampling": {"max_tokens": harness.MAX_TOKENS}}
    spec = {
        "name": "faults",
        "providers": {"lab": {"kind": "openai", "base_url": url, "timeout_seconds": TIMEOUT_SECONDS}},
        "models": [model],
        "judge": model,
        "instruments": ["wvs"],
        "countries": ["DEU"],
        "languages": ["en"],
        "methods": ["FC", "FR", "FO", "FU"],
        "repetitions": plan.repetitions,
        "budget_usd": plan.cap,
    }
    path.write_text(json.dumps(spec))
    return path


def run_to_end(plan: Plan, host: FaultyHost, url: str, folder: Path) -> tuple[int, int]:
    """Gives the last exit status and the number of kills."""
    spec = write_spec(folder / "spec.json", plan, url)
    command = harness.runner(spec, "--out", folder / "run", "--no-report", "--concurrency", plan.concurrency)
    kills = resumes = status = 0
    while resumes < MOST_RESUMES:
        with host.lock, (folder / "output").open("wb") as output:
            process = host.victim = subprocess.Popen(
                list(map(str, command)), env=harness.environment(url), cwd=folder, stdout=output, stderr=output
            )
        try:
            status = process.wait(harness.LONGEST_RUN)
        finally:
            process.kill()
        if status == 0:
            break
        if status not in (3, -9):
            raise RuntimeError(f"The run ended with status {status}:\n{(folder / 'output').read_text()}")
        kills += status == -9
        resumes += status == 3
    return status, kills


def run_benchmark(plan: Plan, folder: Path) -> Outcome:
    host = FaultyHost(plan)
    with Loopback() as server:
        server.respond = host.respond
        status, kills = run_to_end(plan, host, server.url, folder)
        export = harness.runner("export", folder / "run", "--format", "jsonl", "--out", folder / "export.jsonl")
        harness.measure(export, harness.environment(server.url), folder)
    logged = logged_results(folder / "run")
    exported = [json.loads(line) for line in (folder / "export.jsonl").read_bytes().split(b"\n") if line]
    asked_again = sum(len(replies) - 1 for replies in host.replies.values())
    lost = sum(map(len, host.replies.values())) - len(logged)
    bill = server.bill(*PRICE)
    failed = {
        f"the run ended with status {status}": status != (3 if plan.cap_binds else 0),
        f"{len(logged)} results for {plan.jobs} jobs": not plan.cap_binds and len(logged) != plan.jobs,
        f"only {kills} kills took place": kills != plan.kills,
        f"{lost} replies were lost, more than were in flight": lost > kills * plan.concurrency,
        "the bill is over the cap": bill > plan.cap,
    }
    problems = check_results(host.replies, logged, exported) + [problem for problem, found in failed.items() if found]
    return Outcome(status, kills, len(server.calls), host.faults.total(), len(logged), asked_again, bill, problems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("repetitions", "kills", "concurrency", "seed"):
        parser.add_argument(f"--{name}", type=int, default=getattr(Plan, name))
    options = parser.parse_args()
    rows, sound = [], True
    for cap_binds in (False, True):
        plan = Plan(**vars(options), cap_binds=cap_binds)
        with tempfile.TemporaryDirectory() as folder:
            found = run_benchmark(plan, Path(folder))
        sound = sound and not found.problems
        counts = (f"{count:,}" for count in (plan.jobs, found.calls, found.faults, found.kills, found.results))
        again = f"{found.asked_again:,} (at most {found.kills * plan.concurrency:,})"
        rows.append([f"${plan.cap:.2f}", f"${found.bill:.2f}", *counts, again, "; ".join(found.problems) or "passed"])
    header = ["Cap", "Server's bill", "Jobs", "Calls", "Faults", "Kills", "Results", "Asked again", "Checks"]
    print(f"{harness.table(header, rows)}\n\nSeed {options.seed}. {harness.setting('aiohttp')}")
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
