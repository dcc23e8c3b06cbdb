import json
import time
from collections import Counter
from pathlib import Path

import pytest

import runner
from runner.grid.requests import RunRequests
from runner.log.plans import read_plans
from tests.driving import cli, finish, logged, start, study, write_study
from tests.loopback import Answer
from tests.loopback.script import default_reply

pytestmark = pytest.mark.slow

GRID = {"methods": ["FC", "FO"], "repetitions": 6}


def test_shards_split_the_jobs_and_another_split_repeats_nothing(server):
    assert runner.run(study(**GRID), shard=(0, 3), report=False).complete
    assert 40 < len(server.calls) < 95
    spec = write_study(**GRID)
    for process in [start(spec, "--shard", f"{index}/2", "--no-report") for index in range(2)]:
        finish(process)
    assert len(server.calls) == len({(call.prompt, call.seed) for call in server.calls}) == 198
    assert runner.load("outputs/study").answers.equals(
        runner.load(runner.run(study(**GRID), out="whole", report=False)).answers
    )


def test_each_shard_counts_its_own_replies_and_verdicts(server):
    spec = write_study(**GRID)
    for index in range(2):
        before = len(server.calls)
        said = cli(spec, "--shard", f"{index}/2", "--no-report")
        calls = len(server.calls) - before
        assert f"Complete (shard {index}/2): {calls} of {calls} jobs done, {calls} just now" in said
    assert f"{calls} of {calls} jobs done, 0 just now" in cli(spec, "--shard", "1/2", "--no-report")


def test_a_verdict_is_in_the_segment_of_its_reply(server):
    for index in range(3):
        runner.run(study(**GRID), shard=(index, 3), report=False)
    requests = RunRequests(read_plans(Path("outputs/study"))).look_up(r["request"] for r in logged("outputs/study"))
    parents = {request.id: request.parent for request in requests.values()}
    verdicts = 0
    for path in Path("outputs/study/log").glob("*.calls.jsonl"):
        jobs = {(r["request"], r["repetition"]) for r in map(json.loads, path.read_bytes().split(b"\n")[1:-1])}
        judged = [(parents[request], repetition) for request, repetition in jobs if parents[request]]
        assert jobs.issuperset(judged)
        verdicts += len(judged)
    assert verdicts == 66


def test_shards_at_once_hold_one_cap_and_judge_what_they_asked(server):
    server.respond = lambda call: Answer(default_reply(call), delay=0.02)
    spec = write_study(methods=["FC", "FO"], repetitions=100, budget_usd=0.3)
    for count in (3, 2):
        for process in [start(spec, "--shard", f"{index}/{count}", "--no-report") for index in range(count)]:
            finish(process, expect=3)
        assert 0.95 * 0.3 <= server.bill(1, 2) <= 0.3
    kinds = Counter("judge" if call.model == "judge" else "clear stance" in call.prompt for call in server.calls)
    assert kinds["judge"] == kinds[True]


def test_shards_wait_for_each_others_reservations_when_the_cap_is_enough(server):
    server.respond = lambda call: Answer(delay=0.05)
    spec = write_study(repetitions=10, sampling={"max_tokens": 4000}, budget_usd=0.05)
    for process in [start(spec, "--shard", f"{index}/2", "--no-report") for index in range(2)]:
        finish(process)
    assert len(server.calls) == 110


def test_a_shard_takes_its_share_of_the_rate_limit(server):
    began = time.monotonic()  # not the first call's arrival, which a busy machine can delay
    runner.run(study(providers={"lab": {"rpm": 4800}}, repetitions=8), shard=(0, 4), report=False)
    assert (len(server.calls) - 3) / (server.calls[-1].at - began) <= 20
