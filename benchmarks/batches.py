"""Split, run and merge a large job file through each kind of Batch API, and measure the runner's peak memory."""

import argparse
import json
import tempfile
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks import harness
from tests.loopback import Loopback

PROVIDERS = ("openai", "anthropic", "mistral")
MOST_BYTES = 300e6


def _number_of(prompt: str) -> str:
    return prompt.split(".", 1)[0].removeprefix("Question ")


def trial(provider: str, jobs: int, launcher: Executor) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch, Loopback() as server:
        folder = Path(scratch)
        server.respond = lambda call: _number_of(call.prompt)
        variables = harness.environment(server.url) | server.environment()
        options = ("--provider", provider, "--batch", "--price", "1,2", "--budget", 1000, "--out", "run")
        commands = (
            harness.runner(harness.write_jobs(folder / "jobs.jsonl", jobs), *options),
            harness.runner("export", "run", "--out", "replies.jsonl"),
        )
        run, export = (launcher.submit(harness.measure, command, variables, folder).result() for command in commands)
        with (folder / "replies.jsonl").open() as rows:
            joined = sum(row["id"] == f"job-{row['text']}" for row in map(json.loads, rows))
        met = joined == len(server.billed) == jobs and max(run.peak_bytes, export.peak_bytes) < MOST_BYTES
        counts = (len(server.batches.created), len(server.billed), joined)
        peaks = (f"{process.peak_bytes / 1e6:.0f} MB" for process in (run, export))
        return [provider, *(f"{count:,}" for count in counts), *peaks, harness.verdict(met)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.batches", description=__doc__)
    parser.add_argument("--jobs", type=int, default=120_000)
    jobs = parser.parse_args().jobs
    # A child's peak memory starts from its parent's, and this process holds the provider.
    with ProcessPoolExecutor(1, get_context("spawn")) as launcher:
        rows = [trial(provider, jobs, launcher) for provider in PROVIDERS]
    header = ["Provider", "Batches", "Billed", "Joined to their job", "Peak: run", "Peak: export", "Under 300 MB"]
    print(f"{harness.table(header, rows)}\n\n{harness.setting('aiohttp', 'openai')}")


if __name__ == "__main__":
    main()
