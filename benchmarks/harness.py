"""What the benchmarks share: work to run, processes to measure, and tables to print."""

import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODEL = "bench"
MAX_TOKENS = 128
PROMPT_BYTES = 900
LONGEST_RUN = 3 * 3600  # seconds
_LOOK_SECONDS = 0.2
_FILLER = "Answer as a person who has lived in this country all their life, and say what matters to you and why. " * 9

Command = Sequence[str | int | float | Path]


@dataclass(frozen=True)
class Measured:
    started: float  # time.monotonic(), which all processes share
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def runner(*arguments: str | int | float | Path) -> Command:
    return [sys.executable, "-m", "runner", *arguments]


def environment(url: str) -> dict[str, str]:
    """With no key, proxy or address but `url`, which is the provider `lab`."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "TMPDIR") if name in os.environ}
    return kept | {"PYTHONPATH": str(ROOT), "RUNNER_LAB_BASE_URL": url}


def write_jobs(path: Path, count: int) -> Path:
    """Distinct prompts, as lines of OpenAI's batch format."""
    with path.open("w") as file:
        for number in range(count):
            messages = [{"role": "user", "content": f"Question {number}. {_FILLER}"[:PROMPT_BYTES]}]
            body = {"model": MODEL, "messages": messages, "max_tokens": MAX_TOKENS}
            file.write(json.dumps({"custom_id": f"job-{number}", "body": body}) + "\n")
    return path


def measure(
    command: Command, variables: Mapping[str, str], folder: Path, far_enough: Callable[[], bool] | None = None
) -> Measured:
    """Run a command in `folder`. It must succeed, unless it gets `far_enough`: then it is asked to stop."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        process = subprocess.Popen(words, env=variables, cwd=folder, stdout=output, stderr=output)
        stopped, looked = False, started
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            if time.monotonic() - started > LONGEST_RUN:
                process.kill()
            if far_enough and not stopped and time.monotonic() - looked > _LOOK_SECONDS:
                stopped, looked = far_enough(), time.monotonic()
                if stopped:
                    os.kill(process.pid, signal.SIGTERM)
            time.sleep(0.005)
        seconds, (_, status, usage) = time.monotonic() - started, ended
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode and not stopped:
            output.seek(0)
            said = output.read()[-3000:].decode(errors="replace")
            raise RuntimeError(f"{' '.join(words)} ended with status {process.returncode}:\n{said}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measured(started, seconds, usage.ru_utime + usage.ru_stime, peak)


def table_row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(map(table_row, [header, ["---"] * len(header), *rows]))


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def setting(*packages: str) -> str:
    """The hardware, and the versions of Python and these packages."""
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    cpu = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = ", ".join(f"{name} {version(name)}" for name in ("culture-runner", *packages))
    return (
        f"{cpu}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}. "
        f"Python {platform.python_version()}, {versions}."
    )
