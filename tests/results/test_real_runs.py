"""The engine's own logs, against what the provider saw."""

import json

import pytest

import runner
from runner.results.export import export
from tests.driving import model, study
from tests.loopback import Answer


def run_with(judge):
    spec = study(judge=model(judge), countries=["BGD"], languages=["native"], methods=["FS", "FO"], repetitions=2)
    runner.run(spec, out="run", report=False)


def respond(call):
    if call.model == "m":
        return Answer(f'<think>Hm.</think> 1 "খুশি" {call.seed}', reasoning="Deep.")
    return '{"answer": [1]}' if call.model == "first" else '{"answer": [2]}'


def test_an_export_holds_exactly_what_the_provider_was_sent(server, tmp_path):
    server.respond = respond
    run_with("first")
    export(tmp_path / "run", "jsonl", tmp_path / "out.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]

    def in_order(values):
        return sorted(map(json.dumps, values))

    asked = in_order([call.seed, call.body["messages"]] for call in server.calls if call.model == "m")
    judged = in_order(call.body["messages"] for call in server.calls if call.model == "first")
    assert (len(asked), len(judged)) == (44, 22)
    assert in_order([row["seed"], row["messages"]] for row in rows) == asked
    assert in_order(row["judge_messages"] for row in rows if row["method"] == "FO") == judged
    assert runner.load(tmp_path / "run").tables["usage"]["cost_usd"].sum() == pytest.approx(server.bill(1, 2))


def test_a_changed_judge_is_compared_with_the_first(server, tmp_path):
    server.respond = respond
    for judge in ("first", "second"):
        run_with(judge)
    frames = runner.load(tmp_path / "run")
    assert frames.answers.filter(method="FO")["answer"].to_list() == [[2]] * 22
    assert frames.tables["judge_agreement"].select("n", "agreement", "kappa").row(0) == (22, 0, 0)
