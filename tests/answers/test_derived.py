"""What is kept beside the log saves work, and never changes a result."""

from io import BytesIO

import polars as pl
import pytest

from runner.answers import study
from runner.answers.study import read_study
from runner.commands.publish import publish
from runner.commands.verify import verify
from runner.log import call_frames, derived
from runner.log.derived import Derived
from runner.log.plans import read_plans
from runner.replies.notes import key_of

SAID = [[1], [2], [3], [4]] * 2


@pytest.fixture
def cell(log, monkeypatch):
    """Eight replies of nine, in a run that is cut into many pieces."""
    monkeypatch.setattr(call_frames, "_BLOCK_BYTES", 300)
    monkeypatch.setattr(derived, "_LEAST_ROWS", 1)
    monkeypatch.setattr(study, "TEXT_ROWS", 4)
    (cell,) = log.study([{}], repetitions=9)
    for repetition, (option,) in enumerate(SAID):
        log.result(cell.request, f"I would say {option}.", repetition)
    return cell


def read(log):
    planned, kept = read_plans(log.run), Derived(log.run, keeps=True)
    answers = read_study(planned, kept).answers["answer"].to_list()
    kept.drop_unused()
    return answers, planned.warnings()


def pieces(log):
    return set((log.run / "derived").iterdir())


def test_after_another_reply_only_the_end_of_the_log_is_read(log, cell, monkeypatch):
    assert read(log) == ([*SAID, []], [])
    log.result(cell.request, "I would say 2.", 8)
    parsed, texts = [], []
    parse, read_replies = call_frames._parsed, study.read_elsewhere
    monkeypatch.setattr(call_frames, "_parsed", lambda block: parsed.append(block) or parse(block))
    monkeypatch.setattr(
        study, "read_elsewhere", lambda rows, forms: texts.extend(rows["text"]) or read_replies(rows, forms)
    )
    assert read(log) == ([*SAID, [2]], [])
    assert len(parsed) == 1 and parsed[0].number > 5
    assert texts == ["I would say 2."]


def test_damage_to_a_block_that_was_kept_is_named_and_not_scored(log, cell):
    read(log)
    log.calls_file().write_bytes(log.calls_file().read_bytes().replace(b"say 2", b"say 3", 1))
    for _ in range(2):
        answers, (warning,) = read(log)
        assert answers == [[1], [], *SAID[2:], []]
        assert "line 3: damaged record skipped" in warning


def test_a_spoilt_piece_is_worked_out_again(log, cell):
    read(log)
    whole = {path: path.read_bytes() for path in pieces(log)}
    for path, content in whole.items():
        path.write_bytes(content[:40] + bytes([content[40] ^ 1]) + content[41:])
    assert read(log) == ([*SAID, []], [])
    assert {path: path.read_bytes() for path in pieces(log)} == whole


def test_another_manifest_or_other_code_uses_no_old_piece(log, cell, monkeypatch):
    read(log)
    log.study([{}], repetitions=3)
    assert read(log) == (SAID[:3], [])
    before, notes = pieces(log), log.run / "derived" / "notes.txt"
    notes.touch()
    monkeypatch.setattr(derived, "_source_digest", lambda: b"a later release")
    assert read(log) == (SAID[:3], [])
    assert pieces(log) and not pieces(log) & before and notes.exists()


def test_a_folder_that_cannot_be_written_is_done_without(log, cell):
    (log.run / "derived").touch()
    assert read(log) == ([*SAID, []], [])


def test_verify_trusts_no_piece(log, cell):
    read(log)
    for path in pieces(log):
        if "answer" in (frame := pl.read_parquet(path)):
            frame.reverse().write_parquet(forged := BytesIO())
            path.with_name(derived._name(path.name[:32], forged.getvalue())).write_bytes(forged.getvalue())
            path.unlink()
    publish(log.run, print, report=False)
    assert any("see `answer` in row 1 " in fault for fault in verify(log.run).faults)


def test_a_noted_reading_counts_only_under_the_rules_that_made_it(log):
    (cell,) = log.study([{"method": "FR"}], repetitions=3)
    key = key_of(read_study(read_plans(log.run)).forms[0])
    for repetition, note in enumerate([f"{key}:2", f"{key}:refusal", "0123abcd:2"]):
        log.result(cell.request, "I would say 1.", repetition, reading=note)
    answers = read_study(read_plans(log.run)).answers.select("outcome", "answer")
    assert answers.rows() == [("answered", [3]), ("refused", []), ("answered", [4])]
