"""The runs that are measured. Ours always have rate limits, a budget and the durable log switched on."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Command, Measured
from benchmarks.speed.host import UNREACHED_RPM, UNREACHED_TPM, Host, Tally
from benchmarks.speed.peers import PEERS

CLIENTS = Path(__file__).parent / "clients"
FLOOR, JOB_FILE, STUDY, WIDE = "floor", "job file", "narrow study", "wide study"
WIDE_TERSE = "wide study, short replies"
STUDIES = (STUDY, WIDE, WIDE_TERSE)
BUDGET = 1_000_000
STUDY_MODELS = 5
# Five pairs of country and language, 35 items, and four methods of which two are judged.
CALLS_A_REPETITION = STUDY_MODELS * 5 * 35 * 6
WIDE_COUNTRIES = """
    AND ARG ARM AUS BGD BOL BRA CAN CHL COL CYP CZE DEU ECU ETH GBR GRC GTM HKG IDN IND JPN KAZ KEN KGZ
    KOR MAR MDV MEX MNG MYS NGA NIC NLD NZL PAK PER PHL PRI ROU RUS SRB SVK THA TUN TWN UKR URY USA ZWE
""".split()  # noqa: SIM905
# 173 items, three methods and three wordings.
WIDE_JOBS_A_COUNTRY = 173 * 3 * 3
WIDE_JOBS_A_REPETITION = WIDE_JOBS_A_COUNTRY * len(WIDE_COUNTRIES)


@dataclass(frozen=True)
class Run:
    process: Measured
    tally: Tally


@dataclass(frozen=True)
class Work:
    """A client's command, with its input in a folder of its own."""

    host: Host
    folder: Path
    command: Command
    variables: dict[str, str]

    def run(self, command: Command | None = None, stop_at: int | None = None) -> Run:
        """With `stop_at`, it is stopped soon after so many calls."""
        self.host.take_tally()
        far_enough = None if stop_at is None else lambda: self.host.calls_so_far() >= stop_at
        process = harness.measure(command or self.command, self.variables, self.folder, far_enough)
        return Run(process, self.host.take_tally())

    def resume(self) -> Measured:
        again = self.run()
        if again.tally.calls:
            raise RuntimeError(f"Resuming a finished run sent {again.tally.calls} calls.")
        return again.process

    def tables(self) -> Measured:
        return self.run(harness.runner("report", "run", "--tables-only")).process

    def report(self) -> Measured:
        """Its tables too."""
        return self.run(harness.runner("report", "run")).process

    def dry_run(self) -> Measured:
        return self.run([*self.command, "--dry-run"]).process

    def log_bytes(self) -> int:
        return sum(path.stat().st_size for path in (self.folder / "run" / "log").iterdir())

    def bare_scan(self) -> Measured:
        return self.run([sys.executable, CLIENTS / "bare_scan.py", "run"]).process


def _narrow(calls: int) -> dict[str, object]:
    """The paper's grid."""
    return {
        "instruments": ["wvs", "hofstede"],
        "countries": ["DEU", "BGD", "USA"],
        "languages": ["en", "native"],
        "methods": ["FC", "FR", "FO", "FU"],
        "repetitions": max(1, round(calls / CALLS_A_REPETITION)),
    }


def _wide(calls: int) -> dict[str, object]:
    """Within a repetition no two prompts are alike. Less than one repetition has fewer countries."""
    return {
        "instruments": ["wvs7"],
        "countries": WIDE_COUNTRIES[: max(1, round(calls / WIDE_JOBS_A_COUNTRY))],
        "languages": ["en"],
        "methods": ["FC", "FR", "FS"],
        "personas": [{"name": "people", "population": "wvs7"}],
        "paraphrases": 3,
        "repetitions": max(1, round(calls / WIDE_JOBS_A_REPETITION)),
    }


def _write_study(path: Path, url: str, models: int, design: dict[str, object]) -> Path:
    caller = {"provider": "lab", "price": {"input": 1, "output": 2}}
    spec = {
        "name": "speed",
        "providers": {"lab": {"kind": "openai", "base_url": url, "rpm": UNREACHED_RPM, "tpm": UNREACHED_TPM}},
        "models": [{"name": f"model-{n}", "model": f"model-{n}", **caller} for n in range(models)],
        "judge": {"model": "judge", **caller},
        "sampling": {"temperature": 0.7, "top_p": 1, "max_tokens": harness.MAX_TOKENS},
    }
    path.write_text(json.dumps(spec | design))
    return path


def _flags(concurrency: int) -> Command:
    return "--out", "run", "--no-report", "--concurrency", concurrency, "--budget", BUDGET


def _command(client: str, folder: Path, url: str, calls: int, concurrency: int) -> Command:
    common = _flags(concurrency)
    if client == STUDY:
        return harness.runner(_write_study(folder / "study.json", url, STUDY_MODELS, _narrow(calls)), *common)
    if client in (WIDE, WIDE_TERSE):
        return harness.runner(_write_study(folder / "study.json", url, 1, _wide(calls)), *common)
    jobs = harness.write_jobs(folder / "jobs.jsonl", calls)
    if client == JOB_FILE:
        limits = ("--rpm", UNREACHED_RPM, "--tpm", UNREACHED_TPM)
        return harness.runner(jobs, "--provider", "lab", "--price", "1,2", *limits, *common)
    python = sys.executable if client == FLOOR else PEERS[client].python
    return [python, CLIENTS / f"with_{client.replace('-', '_')}.py", jobs, url, concurrency]


@contextmanager
def prepared(host: Host, client: str, calls: int, concurrency: int = 64, delay: int = 0) -> Iterator[Work]:
    """A study makes the whole number of repetitions that comes nearest to `calls`."""
    folder, url = Path(tempfile.mkdtemp(prefix="speed-")), host.url(delay, "wordy" if client == WIDE else "terse")
    variables = harness.environment(url)
    if client in PEERS:
        variables |= PEERS[client].environment(url, folder)
    try:
        yield Work(host, folder, _command(client, folder, url, calls, concurrency), variables)
    finally:
        shutil.rmtree(folder)


@contextmanager
def prepared_study(host: Host, models: int, design: dict[str, object]) -> Iterator[Work]:
    with tempfile.TemporaryDirectory(prefix="speed-") as scratch:
        folder, url = Path(scratch), host.url()
        spec = _write_study(folder / "study.json", url, models, design)
        yield Work(host, folder, harness.runner(spec, *_flags(64)), harness.environment(url))


def run_once(host: Host, client: str, calls: int, concurrency: int = 64, delay: int = 0) -> Run:
    with prepared(host, client, calls, concurrency, delay) as work:
        run = work.run()
    if client not in STUDIES and run.tally.calls < calls:
        raise RuntimeError(f"{client} made {run.tally.calls} calls for {calls} jobs.")
    harness.progress(f"{client}: {run.tally.calls:,} calls in {run.process.seconds:.1f} s")
    return run
