"""The tables' reader of the calls, against the engine's."""

import polars as pl
import pytest

from runner.log import call_frames, scan, texts
from runner.log.money import Costs, read_calls
from runner.log.records import Result
from runner.log.scan import scan_calls

A, B = "a" * 24, "b" * 24
AWKWARD = ["", "1", 'a "quote", a \\ and a\nbreak', "\0\u2028\x85\r", "😀 দুই", '","text":"x', "long " * 2000]


@pytest.fixture(params=[300, 1 << 24], ids=["many blocks", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(call_frames, "_BLOCK_BYTES", request.param)
    monkeypatch.setattr(texts, "_BYTES_AT_ONCE", request.param)


@pytest.mark.parametrize("odd", [{}, {"cost": -1}, {"input_tokens": 10**30}, {"finish": "why"}, {"seconds": "soon"}])
def test_it_agrees_with_the_engine_on_records_damage_and_costs(log, blocks, odd):
    for _ in range(2):
        log.study([{}])
        for repetition, text in enumerate(AWKWARD):
            log.result(A, text, repetition, cost=7 * repetition, input_tokens=100**repetition, batch=text[:1] or None)
            log.failure(B, text, repetition, final=bool(text), written_off=3, reasoning=text)
        log.result(B, "odd", **odd)
        log.result(B, "unpriced", 1, written_off=11, served_model="m-1", seconds=2)
    damage, costs, found = [], Costs(), []
    records = [pair for chunk in read_calls(log.run, damage, costs) for pair in zip(*chunk, strict=True)]
    wanted = [(at, record) for at, record in records if type(record) is Result]

    calls = scan_calls(log.run, found)
    assert found == damage
    assert len(damage) == (2 if odd.keys() - {"input_tokens"} else 0)
    assert calls.costs == costs
    fields = ("repetition", "finish", "cost", "batch", "served_model", "seconds", "cached_tokens")
    assert calls.results.select("position", *fields).rows() == [
        (at, *(getattr(record, name) for name in fields)) for at, record in wanted
    ]
    assert calls.failures["message"].to_list() == calls.failures["reasoning"].to_list() == AWKWARD * 2
    some = [None, *range(len(wanted) - 1, -1, -1), 2, None, 2]
    said = calls.lines.texts(pl.Series(some, dtype=pl.UInt32))
    assert said.to_list() == [None if record is None else wanted[record][1].text for record in some]


def test_jobs_are_told_apart_though_their_hashes_are_equal(log, monkeypatch):
    monkeypatch.setattr(scan, "job_number", lambda: pl.col("repetition").cast(pl.UInt64) * 0)
    log.study([{}])
    for request, repetition in [(A, 0), (B, 1), (A, 1), (B, 1), (A, 0)]:
        log.result(request, "1", repetition)
    jobs = pl.DataFrame(
        [(A, 1, None), (B, 1, None), (B, 0, None), (B, 1, 1), (A, 0, 0), (A, 0, 4)],
        {"request": pl.String, "repetition": pl.Int32, "after": pl.UInt32},
        orient="row",
    )
    assert scan_calls(log.run, []).attach(jobs)["record"].to_list() == [2, 1, None, 3, 4, None]
