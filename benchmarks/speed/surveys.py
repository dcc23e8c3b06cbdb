"""One survey, from its definition to a CSV of answers, with culture-runner and with other survey tools.

Each tool gets the same items and personas, and asks each item in a call of its own. The host always picks option 1.
"""

import csv
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import harness
from benchmarks.harness import Command, Measured
from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.host import UNREACHED_RPM, UNREACHED_TPM, Host
from benchmarks.speed.peers import Peer
from benchmarks.speed.work import BUDGET, CLIENTS, WIDE_COUNTRIES, Work
from runner.survey.builtin import builtin_countries, builtin_wording
from runner.survey.model import Persona
from runner.survey.persona import persona_text
from runner.survey.wvs7 import wvs7_instrument

SIZES = (1000, 5000)  # in calls
ITEMS = 20
CONCURRENCY = 64
SAMPLING = {"temperature": 0.7, "max_tokens": harness.MAX_TOKENS}


def _items() -> dict[str, dict[str, Any]]:
    """The first items of `wvs7` that take one pick among labelled options."""
    texts = [(item.id, item.text["en"]) for item in wvs7_instrument().items if item.picks == 1]
    labelled = [(name, text) for name, text in texts if all(text.options)]
    return {name: {"question": text.question, "options": text.options} for name, text in labelled[:ITEMS]}


def _people(calls: int) -> tuple[list[str], list[int]]:
    """Countries and ages. Each pair is a persona."""
    countries = WIDE_COUNTRIES[: max(1, calls // ITEMS)]
    return countries, list(range(20, 20 + max(1, calls // ITEMS // len(countries))))


def _our_commands(folder: Path, url: str, calls: int) -> list[Command]:
    countries, ages = _people(calls)
    spec = {
        "name": "survey",
        "providers": {"lab": {"kind": "openai", "base_url": url, "rpm": UNREACHED_RPM, "tpm": UNREACHED_TPM}},
        "models": [{"provider": "lab", "model": harness.MODEL, "price": {"input": 1, "output": 2}}],
        "instruments": ["wvs7"],
        "items": list(_items()),
        "countries": countries,
        "languages": ["en"],
        "personas": [{"name": f"aged-{age}", "age": age} for age in ages],
        "methods": ["FC"],
        "sampling": SAMPLING,
    }
    (folder / "study.json").write_text(json.dumps(spec))
    return [
        harness.runner("study.json", "--out", "run", "--no-report", "--concurrency", CONCURRENCY, "--budget", BUDGET),
        harness.runner("export", "run", "--format", "csv", "--out", "answers.csv"),
    ]


def _peers_command(peer: Peer, folder: Path, url: str, calls: int) -> Command:
    (countries, ages), frames, known = _people(calls), builtin_wording(()).frames["en"], builtin_countries()
    personas = {
        f"{country}-{age}": persona_text(frames, known[country], "en", Persona(age=age))
        for country in countries
        for age in ages
    }
    survey = {"model": harness.MODEL, "sampling": SAMPLING, "items": _items(), "personas": personas}
    (folder / "survey.json").write_text(json.dumps(survey))
    return [peer.python, CLIENTS / f"with_{peer.name}.py", "survey.json", url, CONCURRENCY]


def _run(host: Host, peer: Peer | None, calls: int) -> Measured:
    """With no peer, ours. It must make just so many calls, and end with the right answer to each."""
    url = host.url(manner="bare")
    with tempfile.TemporaryDirectory(prefix="speed-") as scratch:
        folder, variables = Path(scratch), harness.environment(url)
        if peer:
            variables |= peer.environment(url, folder)
        commands = [_peers_command(peer, folder, url, calls)] if peer else _our_commands(folder, url, calls)
        runs = [Work(host, folder, command, variables).run() for command in commands]
        with (folder / "answers.csv").open(encoding="utf-8-sig", newline="") as file:
            answers = [row["answer"] for row in csv.DictReader(file)]
    option_1 = {"1", *(item["options"][0] for item in _items().values())}
    made, right = sum(run.tally.calls for run in runs), sum(answer in option_1 for answer in answers)
    name = peer.label if peer else "culture-runner"
    if not made == right == len(answers) == calls:
        raise RuntimeError(f"{name} made {made} calls of {calls}, and has {right} of {len(answers)} answers right.")
    whole = Measured(
        started=runs[0].process.started,
        seconds=sum(run.process.seconds for run in runs),
        cpu_seconds=sum(run.process.cpu_seconds for run in runs),
        peak_bytes=max(run.process.peak_bytes for run in runs),
    )
    harness.progress(f"{name}: {calls:,} calls in {whole.seconds:.1f} s")
    return whole


def end_to_end(bench: Bench) -> Iterator[Row]:
    for size in SIZES:
        countries, ages = _people(bench.scaled(size, ITEMS))
        calls = ITEMS * len(countries) * len(ages)
        tools = [None, *(peer for peer in bench.peers_in("survey") if size <= peer.jobs)]
        turns = [[_run(bench.host, tool, calls) for tool in tools] for _ in range(bench.repeats)]
        ours = median(turn[0].seconds for turn in turns)
        for tool, runs in zip(tools, zip(*turns, strict=True), strict=True):
            seconds = median(run.seconds for run in runs)
            cpu, peak = median(run.cpu_seconds for run in runs), median(run.peak_bytes for run in runs)
            ratio = f", {seconds / ours:.1f} × ours" if tool else ""
            figure = f"{seconds:.1f} s{ratio}; {cpu:.1f} s of CPU; {peak / 1e6:.0f} MB"
            yield Row(f"Survey of {calls:,} calls, to a table: {tool.label if tool else 'culture-runner'}", figure)
