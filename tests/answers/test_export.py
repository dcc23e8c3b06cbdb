import csv
import io
import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from runner.answers.export import export
from runner.commands.build import build_results
from runner.commands.load import load
from runner.commands.score import score_file
from runner.errors import InputError
from runner.log.manifest import JobsManifest
from runner.log.records import Request
from tests.answers.logs import model_record, survey

AWKWARD = '=HYPERLINK("x"), "quoted"\r\nখুশি\u2028{{reply}} \\1'
WVS_ITEMS = [item.id for item in survey().wording.instruments["wvs"].items]


def exported(log, capsysbinary):
    export(log.run, "jsonl", None)
    return [json.loads(line) for line in capsysbinary.readouterr().out.decode().splitlines()]


def test_a_studys_rows_hold_the_exact_calls(log, capsysbinary):
    (cell,) = log.study([{"method": "FO"}], repetitions=5)
    log.result(cell.request, AWKWARD, 0, cost=1_500_000, input_tokens=9, output_tokens=4, seed=7, served_model="m-1")
    log.verdict(cell, [1], 0)
    log.result(cell.request, "<think>Secret.</think>Sad.", 1)
    log.verdict(cell, [8], 1, judged="Sad.")
    log.verdict(cell, [9], 1, attempt=1, judged="Sad.")
    log.failure(cell.request, "No credit.", 2)
    log.result(cell.request, "Fine.", 3)
    log.failure(cell.judge_requests[0], "Judge down.", 3)
    rows = exported(log, capsysbinary)

    plan = [json.loads(line) for line in (log.run / "log" / "000001.plan.jsonl").read_bytes().splitlines()]
    question, first_try, retry = (record["messages"] for record in plan if record["type"] == "prompt")
    assert [row["messages"] for row in rows] == [question] * 5
    assert [(row["outcome"], row["verdict"], row["error"]) for row in rows] == [
        ("answered", '{"answer": [1]}', None),
        ("judge_failed", '{"answer": [9]}', "The judge gave no valid verdict in two tries."),
        ("failed", None, "No credit."),
        ("judge_failed", None, "Judge down."),
        ("pending", None, None),
    ]
    assert rows[0]["judge_messages"][0]["content"] == first_try[0]["content"].replace("{{reply}}", AWKWARD)
    assert rows[1]["judge_messages"][0]["content"] == retry[0]["content"].replace("{{reply}}", "Sad.")
    details = {"text": AWKWARD, "cost_usd": 0.0015, "input_tokens": 9, "seed": 7, "served_model": "m-1"}
    assert details.items() <= rows[0].items()


def job_file(log, count):
    requests = [
        Request(f"{number:024x}", "lab", {"model": "m", "messages": [{"role": "user", "content": name}]}, name=name)
        for number, name in enumerate(f"line {count - number}" for number in range(count))
    ]
    ids = [request.id for request in requests]
    log.plan("jobs", JobsManifest("jobs", 2, [model_record("m")], {}, " ".join(ids)), reversed(requests))
    return ids


def test_a_job_files_rows_are_in_its_order_under_its_own_ids(log, capsysbinary):
    first, second = job_file(log, 2)
    log.result(second, "B", 1)
    log.failure(first, "Too long.", 1)
    log.result(first, "", 0)
    rows = exported(log, capsysbinary)
    assert [tuple(row[name] for name in ("id", "model", "repetition", "text", "status", "error")) for row in rows] == [
        ("line 2", "m", 0, "", "done", None),
        ("line 2", "m", 1, None, "failed", "Too long."),
        ("line 1", "m", 0, None, "pending", None),
        ("line 1", "m", 1, "B", "done", None),
    ]
    assert rows[2]["messages"] == [{"role": "user", "content": "line 1"}]
    assert load(log.run).answers["status"].to_list() == [row["status"] for row in rows]
    with pytest.raises(InputError, match="run of a job file"):
        build_results(log.run)


def test_an_export_of_many_parts_is_one_table(log, tmp_path, capsysbinary):
    log.result(job_file(log, 3_000)[-1], AWKWARD, 1)
    expected = [f"line {3_000 - row // 2}" for row in range(6_000)]
    export(log.run, "csv", tmp_path / "new" / "jobs.csv")
    with (tmp_path / "new" / "jobs.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == expected
    assert rows[-1]["text"] == f"'{AWKWARD}"
    export(log.run, "parquet", None)
    frame = pl.read_parquet(io.BytesIO(capsysbinary.readouterr().out))
    assert (frame["id"].to_list(), frame["text"][-1]) == (expected, AWKWARD)


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
@pytest.mark.slow
def test_an_export_scores_the_same_as_its_run(log, tmp_path, format):
    questions = [
        {"model": "@cf/m", "method": method, "item": item, "country": country, "persona": persona}
        for method in ("FC", "FR", "FS", "FO")
        for item in WVS_ITEMS
        for country in ("DEU", "USA")
        for persona in ("default", "none")
    ]
    replies = [("2", "stop"), ("3, 1", "stop"), (AWKWARD, "stop"), ("1", "refusal"), ("1", "length"), ("", "stop")]
    for number, cell in enumerate(log.study(questions, repetitions=3)):
        for repetition in cell.repetitions or range(3):
            turn = (number + repetition) % 7
            if turn < len(replies):
                log.result(cell.request, replies[turn][0], repetition, replies[turn][1])
            if cell.judge_requests and turn < 3:
                log.verdict(cell, [turn], repetition)
    run = build_results(log.run)
    export(log.run, format, tmp_path / f"out.{format}")
    scored = score_file(tmp_path / f"out.{format}", tmp_path / "scored")
    assert run.answers["outcome"].n_unique() == 7
    assert_frame_equal(scored.answers, run.in_full(run.answers).with_columns(pl.col("text").replace("", None)))
    assert scored.tables.keys() == run.tables.keys() - {"usage", "model_versions"}
    del scored.tables["warnings"]  # some are about the log
    for name, table in scored.tables.items():
        assert_frame_equal(table, run.tables[name])


def test_damage_is_reported_and_the_log_is_never_overwritten(log, tmp_path):
    (cell,) = log.study([{}])
    log.result(cell.request, "1")
    with log.calls_file().open("ab") as file:
        file.write(b"garbage\n")
    (warning,) = export(log.run, "csv", tmp_path / "out.csv")
    assert "line 3" in warning
    for out, cause in [(log.calls_file(), "inside the run's log"), (tmp_path, "is a folder")]:
        with pytest.raises(InputError, match=cause):
            export(log.run, "jsonl", out)
    with pytest.raises(InputError, match="Cannot write"):
        export(log.run, "jsonl", tmp_path / "out.csv" / "inside")
