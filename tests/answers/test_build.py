import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runner
from runner.commands.build import build_results
from runner.commands.load import load
from runner.commands.publish import write_results
from runner.log.records import Lease
from tests.answers.logs import model_record
from tests.driving import cli, logged, write_study


def files(run):
    return {path.name: path.read_bytes() for path in [*run.glob("*.*"), *run.glob("tables/*")]}


@pytest.mark.slow
def test_tables_are_partial_until_every_question_is_settled(log):
    closed, asked = log.study([{}, {"method": "FO"}])
    log.result(closed.request, "", finish="length")
    log.result(asked.request, "Fine.")
    before = load(log.run)
    log.verdict(asked, [2])
    after = load(str(log.run))
    assert before.tables.keys() >= {"alignment", "usage", "model_versions"}
    for frames, partial in ((before, True), (after, False)):
        for table in frames.tables.values():
            assert {"persona", "judge"} <= set(table.columns)
            assert table["partial"].to_list() == [partial] * table.height
    assert files(log.run) == {}


@pytest.mark.slow
def test_writers_at_once_leave_the_same_bytes_as_one(log):
    for cell in log.study([{"method": method, "model": model} for method in ("FC", "FU") for model in "ab"], 3):
        for repetition in range(3):
            log.result(cell.request, str(repetition + 1), repetition, seconds=0.1 * repetition)
            if cell.judge_requests:
                log.verdict(cell, [repetition], repetition)
    results = build_results(log.run)
    write_results(results)
    first = files(log.run)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write_results, [build_results(log.run)] * 3))
    assert files(log.run) == first
    assert_frame_equal(pl.read_parquet(log.run / "answers.parquet"), results.in_full(results.answers))


@pytest.mark.slow
def test_usage_covers_the_studys_calls_and_spend_the_whole_run(log):
    (dropped,) = log.study([{"item": "pride"}])
    log.result(dropped.request, "1", cost=5_000)
    questions = [{"method": "FO", "persona": "none", "country": code} for code in ("DEU", "USA")]
    cell, *_ = log.study([*questions, {"model": "idle"}], repetitions=4)
    tokens = {"input_tokens": 100, "cached_tokens": 40, "output_tokens": 20, "reasoning_tokens": 5}
    log.result(cell.request, "a", 0, cost=1_000, seconds=1.0, **tokens)
    log.result(cell.request, "b", 1, cost=2_000, seconds=3.0, **tokens)
    log.result(cell.request, "c", 2, cost=500, batch="token", **tokens)
    log.result(cell.request, "d", 3, seconds=2.0)
    log.failure(cell.request, "billed", 3, final=False, cost=70)
    log.verdict(cell, [1])
    log.segment.write_money(Lease(4_000))
    results = build_results(log.run)
    assert results.tables["usage"].drop("persona", "partial").rows() == [
        (None, "m", "model", 4, 1, 1, 300, 120, 60, 15, 3.57e-6, 1, 2.0, 2.9),
        (None, "idle", "model", 0, 0, 0, 0, 0, 0, 0, 0.0, 0, None, None),
        ("judge", "judge", "judge", 1, 0, 0, 0, 0, 0, 0, None, 1, None, None),
    ]
    assert (results.spend.known, results.spend.uncertain) == (8_570, 930)


@pytest.mark.slow
def test_model_versions_and_their_warnings(log):
    (cell,) = log.study([{}], repetitions=4, judge=None, models=[model_record("m", seed="the host ignores it")])
    for repetition, fingerprint in enumerate(["fp_b", "fp_a", "fp_b", ""]):
        log.result(cell.request, "1", repetition, at=86_400.0 + repetition, served_model="m-1", fingerprint=fingerprint)
    results = build_results(log.run)
    versions = results.tables["model_versions"]
    assert versions.select("served_model", "fingerprint", "calls", "first_at", "last_at").rows() == [
        ("m-1", "fp_b", 2, "1970-01-02T00:00:00Z", "1970-01-02T00:00:02Z"),
        ("m-1", "fp_a", 1, "1970-01-02T00:00:01Z", "1970-01-02T00:00:01Z"),
        ("m-1", None, 1, "1970-01-02T00:00:03Z", "1970-01-02T00:00:03Z"),
    ]
    assert json.loads(versions["sent"][0]) == {"model": "m-id", "temperature": 0.7}
    assert json.loads(versions["ineffective"][0]) == {"seed": "the host ignores it"}
    ignored, changed = results.warnings
    assert "seed" in ignored and "the host ignores it" in ignored
    assert "fingerprint" in changed and "'fp_b' (2), 'fp_a' (1)" in changed


@pytest.mark.slow
def test_a_new_judge_scores_the_study_and_is_compared_with_the_old(log):
    questions = [{"method": "FO", "persona": "none", "country": code} for code in ("DEU", "USA")]
    cell, _ = log.study(questions, repetitions=5, judge="old")
    for repetition, option in enumerate([1, 2, 3, 4, 1]):
        log.judged(cell, f"Reply {repetition}", [option], repetition)
    assert "judge_agreement" not in build_results(log.run).tables

    cell, _ = log.study(questions, repetitions=5, judge="new")
    for repetition, option in enumerate([1, 2, 4, 4]):
        log.verdict(cell, [option], repetition)
    results = build_results(log.run)
    write_results(results)
    assert results.answers["answer"].to_list() == [[1], [2], [4], [4], []] * 2
    agreement = results.tables["judge_agreement"]
    assert agreement.select("language", "method").rows() == [("all", "all"), ("en", "all"), ("all", "FO"), ("en", "FO")]
    # Observed: 1 step. Expected: all 16 pairs are 6 + 4 + 6 + 6 steps apart, over n = 4.
    assert agreement.select("judge", "other_judge", "n", "agreement", "kappa").row(0) == (
        *("new", "old", 4, 75),
        pytest.approx(1 - 1 / 5.5),
    )
    kept = pl.read_parquet(log.run / "verdicts.parquet")
    assert kept.select("judge", pl.col("answer").list.first()).rows() == [
        *(("new", option) for option in (1, 2, 4, 4)),
        *(("old", option) for option in (1, 2, 3, 4, 1)),
    ]


@pytest.mark.slow
def test_transcripts_follow_the_rows_that_they_are_given(log):
    closed, asked = log.study([{}, {"method": "FO"}])
    log.result(closed.request, "1", reasoning="Hm.")
    log.judged(asked, "Rather happy.", [2])
    results = build_results(log.run)
    last, first = results.transcripts(results.answers.reverse()).to_dicts()
    assert (first["reasoning"], first["verdict"], first["judge_messages"]) == ("Hm.", None, None)
    assert "Very happy" in json.loads(first["messages"])[0]["content"]
    assert last["verdict"] == '{"answer": [2]}'
    assert "\nRather happy.\n" in json.loads(last["judge_messages"])[0]["content"]


@pytest.mark.slow
def test_a_run_that_has_paid_and_cannot_write_its_tables_is_incomplete(server):
    Path("run").mkdir()
    Path("run/log").mkdir()
    Path("run/tables").write_text("in the way")
    said = cli(write_study(), "--out", "run", expect=3)
    (line,) = [line for line in said.splitlines() if "Cannot write" in line]
    assert "The replies are in the log" in line
    assert len(logged("run")) == 11
    result = runner.run("study.json", out="run")
    assert not result.complete and "Cannot write" in result.problems[0]
    assert len(server.calls) == 11
