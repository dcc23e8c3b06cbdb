import json

import pytest

from runner.answers.schema import ANSWERS
from runner.answers.study import read_study
from runner.errors import InputError
from runner.log.plans import read_plans
from runner.log.reader import read_log
from runner.log.records import CallRecord, Result


def read(log):
    return read_study(read_plans(log.run))


def said(log):
    return read(log).answers.select("outcome", "answer").rows()


def test_a_study_with_no_calls_is_pending(log):
    closed, _ = log.study([{}, {"method": "FO"}], repetitions=2)
    answers = read(log).answers
    assert answers.schema == ANSWERS
    assert answers["outcome"].to_list() == ["pending"] * 4
    assert answers["judge"].to_list() == [None, None, "judge", "judge"]
    assert answers.row(1)[:15] == (
        *("m", "DEU", "en", "FC", "wvs", "happiness", 1, None, [], "pending", "default", None),
        *([1, 2, 3, 4], False, f"{closed.request}-1"),
    )


def test_closed_replies_are_mapped_back_to_the_instruments_order(log):
    replies = [
        ({}, "1", [1]),
        ({"method": "FR"}, "1", [4]),
        ({"method": "FR", "item": "god"}, "I would say 3 out of 10.", [8]),
        ({"method": "FR", "item": "child_qualities"}, "1, 2, 11", [1, 10, 11]),
        ({"method": "FR", "item": "aims"}, "1, 4", [4, 1]),
        ({"method": "FR", "language": "bn", "country": "BGD"}, "২", [3]),
    ]
    for cell, (_, text, _) in zip(log.study([question for question, *_ in replies]), replies, strict=True):
        log.result(cell.request, text)
    assert said(log) == [("answered", answer) for *_, answer in replies]


def test_shuffled_repetitions_each_use_their_own_order(log):
    expected = {}
    for cell in log.study([{"method": "FS", "item": "aims"}], repetitions=12):
        for repetition in cell.repetitions:
            log.result(cell.request, "4, 2", repetition)
            expected[repetition] = [cell.option_order[3], cell.option_order[1]]
    assert len(log.cells) > 4
    assert read(log).answers.select("repetition", "answer").rows() == sorted(expected.items())


def test_the_first_result_stands_and_outranks_any_failure(log):
    (cell,) = log.study([{}], repetitions=4)
    log.failure(cell.request, "gone", 0)
    log.result(cell.request, "2", 1)
    log.failure(cell.request, "billed", 2, final=False)
    log.failure(cell.request, "first", 3)
    log.study([{}], repetitions=4)
    log.result(cell.request, "1", 0)
    log.result(cell.request, "3", 1)
    log.failure(cell.request, "late", 1)
    log.failure(cell.request, "last", 3)
    assert read(log).rows.select("outcome", "answer", "error").rows() == [
        ("answered", [1], None),
        ("answered", [2], None),
        ("pending", [], None),
        ("failed", [], "last"),
    ]


@pytest.mark.parametrize(
    ("text", "finish", "outcome"),
    [
        ("No.", "refusal", "refused"),
        ("<think>Let me see", "length", "truncated"),
        (" \n", "stop", "failed"),
        ("<think>Happy.</think>", "stop", "failed"),
        ("I am very hap", "length", "answered"),
    ],
)
@pytest.mark.slow
def test_an_open_reply_is_judged_only_if_it_says_something(log, text, finish, outcome):
    (cell,) = log.study([{"method": "FU"}])
    log.result(cell.request, text, finish=finish)
    assert read(log).rows["to_judge"].item() == (outcome == "answered")
    if outcome == "answered":
        log.verdict(cell, [1])
    assert read(log).answers.select("outcome", "cut").rows() == [(outcome, finish == "length")]


@pytest.mark.parametrize(
    ("tries", "expected"),
    [
        ([], ("pending", [])),
        ([[2]], ("answered", [2])),
        ([[0]], ("unclassifiable", [])),
        ([[9]], ("pending", [])),
        ([[9], [3]], ("answered", [3])),
        ([[9], [0]], ("unclassifiable", [])),
        ([[9], [1, 2]], ("judge_failed", [])),
        ([[2], [3]], ("answered", [2])),
        (["fault"], ("judge_failed", [])),
        ([[9], "fault"], ("judge_failed", [])),
    ],
)
@pytest.mark.slow
def test_the_judges_two_tries(log, tries, expected):
    other, cell = log.study([{}, {"method": "FO"}])
    log.result(other.request, "4")
    log.result(cell.request, "Quite.")
    for attempt, verdict in enumerate(tries):
        if verdict == "fault":
            log.failure(cell.judge_requests[attempt], "down")
        else:
            log.verdict(cell, verdict, attempt=attempt)
    assert said(log) == [("answered", [4]), expected]


def test_a_verdict_on_a_lost_reply_is_void(log):
    (cell,) = log.study([{"method": "FO"}])
    log.judged(cell, "Very happy.", [1])
    log.failure(cell.judge_requests[0], "down")
    damaged = log.calls_file()
    damaged.write_bytes(damaged.read_bytes().replace(b"Very happy", b"\0\0\0"))
    log.study([{"method": "FO"}])
    log.result(cell.request, "Miserable.")
    assert said(log) == [("pending", [])]
    log.verdict(cell, [4])
    assert said(log) == [("answered", [4])]


def test_only_the_newest_studys_jobs_count(log):
    for cell in log.study([{}, {"item": "pride"}], repetitions=2):
        log.result(cell.request, "1", 0)
        log.result(cell.request, "2", 1)
    log.study([{"item": "pride"}, {"item": "trust"}])
    assert read(log).answers.select("item", "answer").rows() == [("pride", [1]), ("trust", [])]


def test_the_control_is_one_call_for_every_country(log):
    cells = log.study([{"persona": "none", "method": "FO", "country": code} for code in ("DEU", "USA")])
    log.judged(cells[0], "Happy.", [2])
    answers = read(log).answers
    assert answers.select("country", "answer").rows() == [("DEU", [2]), ("USA", [2])]
    assert answers["id"].n_unique() == 1


@pytest.mark.slow
def test_a_log_cut_at_any_byte_keeps_its_whole_records(log):
    (cell,) = log.study([{}], repetitions=2)
    log.result(cell.request, "1", 0)
    start = log.calls_file().stat().st_size
    log.result(cell.request, "২", 1)
    whole = log.calls_file().read_bytes()
    for size in [*range(start, len(whole), 9), whole.index("২".encode()) + 1, len(whole) - 2, len(whole) - 1]:
        log.calls_file().write_bytes(whole[:size])
        study = read(log)
        assert study.answers["answer"].to_list() == [[1], [2] if size == len(whole) - 1 else []]
        assert study.planned.warnings() == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"text":"2"', b'"text":2'),
        (b'"text":"2"', b'"text":"\\ud83d"'),
        (b'"text":"2"', b'"text":"\xff"'),
        (b'"text":"2"', b'"tixt":"2"'),
        (b'"text":"2","finish":"stop"', b'"text":"2","finish":"step"'),
        (b'"text":"2"', b'"text":"2"}{'),
    ],
)
@pytest.mark.slow
def test_damage_is_reported_by_line_and_the_rest_kept(log, old, new):
    (cell,) = log.study([{}], repetitions=3)
    for repetition in range(3):
        log.result(cell.request, str(repetition + 1), repetition)
    path = log.calls_file()
    path.write_bytes(path.read_bytes().replace(old, new))
    study, damage = read(log), []
    ((_, records),) = read_log(log.run, "calls", CallRecord, damage)
    assert sum(isinstance(record, Result) for record in records) == 2
    assert study.answers["answer"].to_list() == [[1], [], [3]]
    assert study.planned.warnings() == [str(damage[0])]
    assert f"{path}, line 3" in str(damage[0])


def test_a_damaged_manifest_is_reported_and_the_one_before_it_used(log):
    log.study([{}])
    log.plan("study", {"name": "no more"})
    study = read(log)
    assert study.answers.height == 1
    assert "000002.plan.jsonl, line 2" in study.planned.warnings()[0]


def test_many_records_are_joined_to_their_own_jobs(log):
    (cell,) = log.study([{"item": "god"}], repetitions=9_000)
    for repetition in reversed(range(9_000)):
        log.result(cell.request, str(repetition % 10 + 1), repetition)
    assert read(log).answers["answer"].to_list() == [[repetition % 10 + 1] for repetition in range(9_000)]


def test_a_newer_format_and_a_folder_with_no_log_are_refused(log, tmp_path):
    with pytest.raises(InputError, match="not a run's folder"):
        read_plans(tmp_path)
    log.study([{}])
    (log.run / "log" / "000009.calls.jsonl").write_text(json.dumps({"type": "header", "format": 3}) + "\n")
    with pytest.raises(InputError, match="format 3"):
        read(log)


@pytest.mark.parametrize("can_start", [True, False])
def test_many_replies_are_read_in_other_processes_or_else_here(log, monkeypatch, tmp_path, can_start):
    cells = log.study([{"method": "FR"}, {}, {"method": "FR", "item": "god"}, {"item": "aims"}])
    for cell, text in zip(cells, ["I would say 1.", "As an AI, I cannot.", "3 out of 10", "4, 1"], strict=True):
        log.result(cell.request, text)
    monkeypatch.setattr("runner.answers.study.TEXT_ROWS", 2)
    monkeypatch.setattr("runner.answers.reading_process._LEAST_BYTES", 1)
    monkeypatch.setattr("runner.answers.reading_process.PROCESSES", 2)
    if can_start:
        monkeypatch.delattr("runner.answers.reading_process.read_replies")
    else:
        monkeypatch.setattr("sys.executable", str(tmp_path / "no python"))
    assert said(log) == [("answered", [4]), ("refused", []), ("answered", [8]), ("answered", [4, 1])]
