"""A study's plan is a product of its factors. It must come to what listing every job would."""

import json
import random
from collections import Counter
from operator import itemgetter
from pathlib import Path

import pytest

import runner
from runner.commands.preview import dry_run
from runner.commands.status import status
from runner.grid import grid_of
from runner.grid.index import Ids
from runner.grid.requests import RunRequests
from runner.log.identity import digest
from runner.log.plans import read_plans
from runner.planning.options import RunFlags
from tests.driving import PRICE, cli, logged, model, study, write_study

PEOPLE = {"name": "people", "population": "wvs7"}
MIXED = {
    "instruments": ["wvs"],
    "items": ["god", "child_qualities", "pride"],
    "countries": ["DEU", "USA"],
    "languages": ["en", "native"],
    "methods": ["FC", "FR", "FS", "FO", "FP", "FD"],
    "personas": ["default", "none", {"name": "the same"}, PEOPLE],
    "judge_unreadable": True,
    "repetitions": 5,
}
LONG_PROMPTS_COST_MORE = PRICE | {"tiers": [{"input": 30, "output": 40, "above": 800}]}


def estimate_of(spec, **flags):
    return dry_run(Path(spec), RunFlags(**flags), print).estimate


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"models": [model(), model() | {"name": "twin"}], "other_judges": [model("second")]},
        {"models": [model(price=LONG_PROMPTS_COST_MORE)]},
        {"methods": ["FP"]},
    ],
)
def test_the_sums_of_a_new_study_are_those_of_its_shards_which_count_job_by_job(server, fields):
    spec = write_study(**MIXED | fields)
    whole, shards = estimate_of(spec), [estimate_of(spec, shard=(index, 2)) for index in range(2)]
    for row, *parts in zip(whole.rows, *(shard.rows for shard in shards), strict=True):
        assert (row.left, row.possible) == (sum(part.left for part in parts), sum(part.possible for part in parts))
        assert row.ceiling == pytest.approx(sum(part.ceiling for part in parts), rel=1e-4)
        assert row.expected == pytest.approx(sum(part.expected for part in parts), rel=0.01)


def test_each_job_is_sent_once_and_its_prompt_is_made_again_from_the_manifest_alone(server):
    spec = write_study(**MIXED | {"methods": ["FC", "FS", "FO", "FD"], "judge_unreadable": False, "repetitions": 3})
    planned_calls = sum(row.left for row in estimate_of(spec).rows)
    assert f"{planned_calls} of {planned_calls} jobs done" in cli(spec, "--no-report")
    results = logged("outputs/study")
    assert len(server.calls) == len({(each["request"], each["repetition"]) for each in results}) == planned_calls
    assert not logged("outputs/study", "prompt") and not logged("outputs/study", "request")

    planned = read_plans(Path("outputs/study"))
    requests = RunRequests(planned).look_up(each["request"] for each in results)
    made = Counter(requests[each["request"]].body["messages"][0]["content"] for each in results)
    assert Counter(call.prompt for call in server.calls if call.model == "m") == {
        prompt: count for prompt, count in made.items() if "{{reply}}" not in prompt
    }
    [identity], [judge] = planned.manifest.design.identities, planned.manifest.design.judge_identities
    for cell in grid_of(planned.manifest).cells():
        if asked := requests.get(cell.request):
            assert cell.request == digest(identity, digest(asked.body["messages"]), 0, cell.method)
        for verdict in cell.judge_requests[:1]:
            assert verdict == digest(judge, digest(requests[verdict].body["messages"]), cell.request)
    assert "0 just now" in cli(spec, "--no-report") and status(Path("outputs/study")).complete


def test_two_items_in_the_same_words_share_the_calls_that_show_them_alike(server):
    item = {"text": {"en": {"question": "Which?", "options": ["Tea", "Coffee", "Water"]}}, "kind": "categorical"}
    Path("own.json").write_text(json.dumps({"items": [item | {"id": "a"}, item | {"id": "b"}]}))
    run = runner.run(study(instruments=["own.json"], methods=["FC", "FS"], repetitions=20), report=False)
    answers = runner.load(run).answers
    shown = {(row["method"], row["repetition"], *row["option_order"]) for row in answers.iter_rows(named=True)}
    assert answers.height == 80 and 40 < len(shown) < 60
    assert len(server.calls) == len(shown) == status(Path("outputs/study")).done


def test_after_a_pilot_the_rest_is_summed_and_comes_to_the_same_jobs(server):
    fields = MIXED | {"methods": ["FS", "FO"], "items": ["pride", "child_qualities"], "languages": ["en"]}
    spec = write_study(**fields)
    cli(spec, "--repetitions", 2, "--no-report")
    summed, shards = estimate_of(spec), [estimate_of(spec, shard=(index, 2)) for index in range(2)]
    assert summed.expected == pytest.approx(sum(shard.expected for shard in shards), rel=0.03)
    assert not any(row.guessed for row in summed.rows)
    cli(spec, "--no-report")
    cli(spec, "--no-report", "--out", "at once")
    jobs = [sorted(map(itemgetter("request", "repetition"), logged(run))) for run in ("outputs/study", "at once")]
    assert jobs[0] == jobs[1] and summed.rows[0].done + summed.rows[0].left == status(Path("at once")).jobs


def test_a_resume_finds_a_late_repetition_that_the_end_of_the_log_does_not_show(server, monkeypatch):
    spec = write_study(repetitions=3)
    cli(spec, "--no-report")
    monkeypatch.setattr("runner.log.history._TAIL_BYTES", 1)
    assert "33 of 33 jobs done, 0 just now" in cli(spec, "--no-report")


def test_ids_keep_their_numbers_as_the_table_grows():
    draw = random.Random(1)
    # Many begin alike, and so want one slot.
    names = [f"{draw.choice([0, draw.getrandbits(32), draw.getrandbits(32)]):08x}{at:016x}" for at in range(1500)]
    ids = Ids()
    assert ids.add(names[:100]) + ids.add(names[50:]) == [*range(100), *range(50, 1500)]
    assert [ids.find(name) for name in names[::7]] == list(range(0, 1500, 7)) and ids[77] == names[77]
    assert [ids.find(name) for name in ("f" * 24, names[0][:8], "", "damaged")] == [None] * 4
