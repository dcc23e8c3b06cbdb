"""The log under cuts, damage, kills, signals and a full disk."""

import asyncio
import json
import os
import shutil
import signal
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import runner
from runner.log.files import SEGMENT_SPAN, LogWriteError
from runner.log.history import replay
from runner.log.money import read_money
from runner.log.reader import read_log
from runner.log.records import CallRecord, Lease, Result
from runner.log.writer import Segment
from tests.driving import cli, finish, logged, start, status, study, wait_until, write_jobs, write_study

CALLS = Path("outputs/study/log/000001.calls.jsonl")


@settings(max_examples=3)
@given(texts=st.lists(st.text(st.sampled_from('a"\\\n\u2028}ক😀'), max_size=8), min_size=1, max_size=4))
@pytest.mark.slow
def test_a_log_cut_at_any_byte_keeps_every_whole_record_and_says_where(tmp_path_factory, texts):
    run = tmp_path_factory.mktemp("run")
    segment = Segment(run)
    for number, text in enumerate(texts):
        segment.write_money(Lease(number + 1))
        segment.write_call(Result(f"r{number}", 0, text, "stop", 0.0))
    segment.close()
    readers = {
        "calls": lambda damage: len(replay(run, None, damage).done),
        "money": lambda damage: read_money(run, damage).spend({}).total,
    }
    for kind, count_records in readers.items():
        path = run / "log" / f"000001.{kind}.jsonl"
        whole = path.read_bytes()
        ends = [at for at, byte in enumerate(whole) if byte == 10][1:]
        for size in range(len(whole), -1, -1):
            os.truncate(path, size)
            damage = []
            assert count_records(damage) == sum(end <= size for end in ends)
            assert [(each.path, each.line) for each in damage if each.path == path] == (
                [(path, whole.count(b"\n", 0, size) + 1)] if size < len(whole) else []
            )


@pytest.mark.parametrize("kind", ["plan", "calls", "money"])
@pytest.mark.slow
def test_a_run_resumes_to_the_same_answers_wherever_a_file_was_cut(server, kind):
    spec = study(methods=["FC", "FO"], budget_usd=1)
    expected = runner.load(runner.run(spec, report=False)).answers
    for share in (0, 0.001, 0.3, 0.62, 0.999):
        copy = shutil.copytree("outputs/study", f"cut {share}")
        path = Path(copy, "log", f"000001.{kind}.jsonl")
        os.truncate(path, int(path.stat().st_size * share))
        kept, before = len(logged(copy)), len(server.calls)
        result = runner.run(spec, out=copy, report=False)
        assert len(server.calls) - before == 33 - kept
        assert runner.load(result).answers.equals(expected)


@pytest.mark.slow
def test_damage_in_the_middle_is_named_and_a_lost_reply_is_judged_afresh(server, capsys):
    def say(word):
        server.respond = lambda call: (
            json.dumps({"answer": [1 + ("newer" in call.prompt)]}) if call.model == "judge" else word
        )
        return runner.run(study(methods=["FO"]), report=False)

    say("older")
    lines = CALLS.read_bytes().split(b"\n")
    assert b"older" in lines[1]
    CALLS.write_bytes(b"\n".join([lines[0], b"\0" * 40 + lines[1][40:], *lines[2:]]))
    assert "000001.calls.jsonl, line 2" in cli("status", "outputs/study")
    frames = runner.load(say("newer"))
    assert "000001.calls.jsonl, line 2" in capsys.readouterr().err
    assert len(server.calls) == 24
    assert sorted(frames.answers.select("text", "answer").rows()) == [("newer", [2])] + [("older", [1])] * 10


@pytest.mark.parametrize(
    "command", [("study.json", "--repetitions=2"), ("status", "outputs/study"), ("report", "outputs/study")]
)
def test_a_newer_format_is_refused_by_name(server, command):
    cli(write_study(), "--no-report")
    Path("outputs/study/log/000002.future.jsonl").write_text('{"format": 7, "what": "else"}\n')
    assert "log format 7" in cli(*command, expect=2)
    assert len(server.calls) == 11


class Gate:
    """Answers ten calls, then holds the rest until it is opened."""

    def __init__(self, server):
        self.server, self.open = server, threading.Event()
        server.respond = self

    async def __call__(self, call):
        held = len(self.server.calls) > 10
        while held and not self.open.is_set():
            await asyncio.sleep(0.01)
        return "1"

    def start(self):
        process = start(write_study(repetitions=3), "--concurrency", 4, "--no-report")
        wait_until(lambda: len(self.server.calls) == 14)
        return process


@pytest.mark.slow
def test_a_second_process_is_refused_while_status_works(server):
    gate = Gate(server)
    first = gate.start()
    assert "Another process is already running" in cli("study.json", expect=2)
    assert "Another process is already running" in cli("study.json", "--shard", "1/2", expect=2)
    state = status("outputs/study")
    assert (state["running"], state["done"], state["pending"]) == (True, 10, 23)
    gate.open.set()
    finish(first)
    assert (status("outputs/study")["running"], len(server.calls)) == (False, 33)


def until_it_says(process, words):
    assert any(words in line for line in iter(process.stderr.readline, ""))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_the_first_signal_keeps_the_replies_in_flight(server, number):
    gate = Gate(server)
    process = gate.start()
    process.send_signal(number)
    until_it_says(process, "Stopping")
    gate.open.set()
    finish(process, expect=130)
    assert len(server.calls) == len(logged("outputs/study")) == 14
    assert status("outputs/study")["uncertain_usd"] == 0


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.slow
def test_a_second_signal_or_a_kill_loses_only_the_calls_in_flight(server, killed):
    gate = Gate(server)
    process = gate.start()
    process.send_signal(signal.SIGINT)
    until_it_says(process, "Stopping")
    process.send_signal(signal.SIGKILL if killed else signal.SIGINT)
    finish(process, expect=-9 if killed else 130)
    assert status("outputs/study")["uncertain_usd"] > 0
    gate.open.set()
    cli("study.json", "--no-report")
    assert (len(server.calls), len(logged("outputs/study"))) == (37, 33)


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_loses_only_the_calls_in_flight(server):
    resource = pytest.importorskip("resource")
    server.respond = lambda call: "x" * 3000
    command = (write_jobs(200, max_tokens=1000), "--provider", "lab", "--price", "1,2", "--concurrency", 4)
    full = start(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)))
    assert "Cannot write to" in finish(full, expect=3)
    assert 50 < len(server.calls) < 100
    assert "damaged" not in cli(*command)
    assert len(logged("outputs/jobs")) == 200
    assert len(server.calls) <= 204
    state = status("outputs/jobs")
    assert state["known_usd"] + state["uncertain_usd"] == pytest.approx(server.bill(1, 2))


def test_what_a_full_disk_refused_is_written_once_there_is_room(tmp_path, monkeypatch):
    segment, write = Segment(tmp_path), os.write
    segment.write_call(Result("a", 0, "", "stop", 0.0))

    def half_then_full(descriptor, data):
        if not data.startswith(b"{"):
            raise OSError(28, "No space left on device")
        return write(descriptor, data[:20])

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", half_then_full)
        with pytest.raises(LogWriteError, match="No space left"):
            segment.write_call(Result("b", 0, "", "stop", 0.0))
    segment.close()
    assert [record["request"] for record in logged(tmp_path)] == ["a", "b"]


@pytest.mark.slow
def test_the_log_is_synced_off_the_loop_while_the_run_goes_on(server, monkeypatch):
    gate, fsync = Gate(server), os.fsync

    def watched(descriptor):
        if threading.current_thread() is not threading.main_thread() and len(logged("outputs/study")) == 10:
            gate.open.set()
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watched)
    assert runner.run(study(providers={"lab": {"timeout_seconds": 60}}), report=False).uncertain_usd == 0


def test_damage_far_into_a_long_log_has_its_line_and_later_replies_are_found(tmp_path):
    segment = Segment(tmp_path)
    positions = [segment.write_call(Result(f"r{number}", 0, "x" * 1000, "stop", 0.0)) for number in range(3000)]
    segment.close()
    path = tmp_path / "log" / "000001.calls.jsonl"
    with path.open("r+b") as file:
        file.seek(positions[2000] % SEGMENT_SPAN)
        file.write(b"?")
    damage = []
    _header, *found = [at for chunk, _ in read_log(tmp_path, "calls", CallRecord, damage) for at in chunk]
    assert found == positions[:2000] + positions[2001:]
    assert [each.line for each in damage] == [2002]
