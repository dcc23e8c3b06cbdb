"""A log whose parts are changed, cut, dropped, copied or reordered."""

import random
import shutil
from pathlib import Path

import pytest

import runner
from benchmarks.damage import mangled_runs
from runner.answers.study import read_study
from runner.commands.reconcile import reconcile
from runner.commands.status import status
from runner.commands.verify import verify
from runner.log.history import replay
from runner.log.money import read_money
from runner.log.plans import read_plans
from tests.driving import as_format_1, cli, logged, study
from tests.loopback import Answer

RUN = Path("outputs/study")
LOG = RUN / "log"


def run(**fields):
    return runner.run(study(**fields), report=False)


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))


def delete_segment(number):
    for path in LOG.glob(f"{number:06d}.*"):
        path.unlink()


def copy_segment(number, to):
    for path in list(LOG.glob(f"{number:06d}.*")):
        shutil.copy(path, LOG / f"{to:06d}{path.name[6:]}")


@pytest.mark.slow
def test_no_mangling_goes_without_a_notice_or_is_scored(server):
    def answers_alone(run):
        planned = read_plans(run)
        answers = read_study(planned).answers
        read_money(run, planned.damage)
        return runner.RunFrames(answers, {}, planned.warnings())

    outcome = mangled_runs(server, Path(), 40, answers_alone)
    assert outcome["unnoticed"] == outcome["damage scored"] == 0
    assert outcome["changed"] > 10


def test_every_changed_byte_of_a_record_is_named_by_its_line(server):
    run()
    path = LOG / "000001.calls.jsonl"
    whole, chance = path.read_bytes(), random.Random(0)
    ends = [at for at, byte in enumerate(whole) if byte == 10]
    for at in [*range(ends[0] + 1), *range(ends[-2] + 1, len(whole))]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :])
        damage = []
        assert len(replay(RUN, None, damage).done) == (11 if at < ends[0] else 10), at
        assert (damage[0].path, damage[0].line) == (path, 1 if at <= ends[0] else 12), at


@pytest.mark.slow
def test_a_changed_reply_is_asked_again_and_its_cost_stays_charged(server):
    run(budget_usd=1)
    edit(LOG / "000001.calls.jsonl", lambda text: text.replace(b'"text":"1"', b'"text":"2"', 1))
    assert runner.load(RUN).answers["text"].drop_nulls().to_list() == ["1"] * 10
    result = run(budget_usd=1)
    assert result.complete and len(server.calls) == 12
    assert result.known_usd + result.uncertain_usd == pytest.approx(server.bill(1, 2))


@pytest.mark.parametrize(
    "harm",
    [
        lambda: delete_segment(1),
        lambda: delete_segment(2),
        lambda: copy_segment(1, 2),
        lambda: copy_segment(2, 1),
        lambda: (delete_segment(2), (LOG / "index.jsonl").unlink()),
        lambda: (delete_segment(1), delete_segment(2)),
        lambda: (as_format_1(RUN), delete_segment(1)),
        lambda: edit(LOG / "000002.money.jsonl", lambda text: text[: text.index(b"\n") + 1]),
    ],
)
@pytest.mark.slow
def test_spend_that_cannot_be_known_stops_a_capped_run_until_it_is_reconciled(server, harm):
    server.respond = lambda call: Answer(output_tokens=64)
    for repetitions in (2, 4):
        run(repetitions=repetitions, budget_usd=0.02)
    harm()
    for _ in range(2):
        stopped = run(repetitions=50, budget_usd=0.02)
        assert "cannot be known" in stopped.problems[0] and "reconcile" in stopped.problems[0]
    assert len(server.calls) == 44
    assert status(RUN).spend_unknown
    reconcile(RUN, [("", server.bill(1, 2))], print)
    run(repetitions=50, budget_usd=0.02)
    assert 0.018 < server.bill(1, 2) <= 0.02


def test_without_a_cap_a_lost_segment_is_named_and_asked_again(server, capsys):
    run()
    delete_segment(1)
    assert run().complete and len(server.calls) == 22
    assert "000001.calls.jsonl, line 1: the whole file is missing" in capsys.readouterr().err
    assert not run(repetitions=2, budget_usd=1).complete


@pytest.mark.parametrize("format_1", [False, True])
@pytest.mark.slow
def test_a_copied_segment_counts_for_nothing(server, format_1):
    run(budget_usd=1)
    run(repetitions=2, budget_usd=1)
    if format_1:
        as_format_1(RUN)
    copy_segment(1, 7)
    found = status(RUN)
    assert (found.jobs, found.known_usd, found.uncertain_usd) == (22, pytest.approx(server.bill(1, 2)), 0)
    assert ["is a copy of 000001" in damage for damage in found.damage] == [True] * 3
    assert run(repetitions=3, budget_usd=1).complete
    delete_segment(7)
    assert status(RUN).damage == []


@pytest.mark.slow
def test_a_run_whose_newest_plan_is_cut_short_is_not_complete_until_it_is_resumed(server):
    run()
    run(repetitions=2)
    edit(LOG / "000002.plan.jsonl", lambda text: text[:-100])
    found = status(RUN)
    assert (found.jobs, found.complete) == (11, False)
    assert "000002.plan.jsonl, line 2" in found.damage[0] and "may be an earlier" in found.damage[-1]
    assert runner.load(RUN).tables["alignment"]["partial"].all()
    run(repetitions=2)
    assert (status(RUN).jobs, status(RUN).complete, len(server.calls)) == (22, True, 22)


def test_what_a_killed_process_wrote_is_in_the_index_once_another_has_run(server):
    run()
    index = (LOG / "index.jsonl").read_bytes()
    run(repetitions=2)
    (LOG / "index.jsonl").write_bytes(index)
    edit(LOG / "000002.calls.jsonl", lambda text: text + b'{"type":"res')
    run(repetitions=3)
    assert status(RUN).damage == []
    edit(LOG / "000002.calls.jsonl", lambda text: text[: text.index(b"\n") + 1])
    assert "000002.calls.jsonl, line 2" in status(RUN).damage[0]


def test_a_log_that_got_windows_line_ends_is_sound(server):
    run()
    for path in LOG.iterdir():
        edit(path, lambda text: text.replace(b"\n", b"\r\n"))
    assert (status(RUN).done, status(RUN).damage) == (11, [])


def test_format_1_is_said_to_have_no_checksums_and_a_negative_cost_is_damage(server):
    run()
    as_format_1(RUN)
    assert "no checksums" in verify(RUN).notes[0] and not verify(RUN).faults
    edit(LOG / "000001.calls.jsonl", lambda text: text.replace(b'"cost":', b'"cost":-', 1))
    assert "000001.calls.jsonl, line 2" in verify(RUN).faults[0]
    assert run().complete and len(logged(RUN)) == len(server.calls) == 12
    assert "no checksums" in cli("status", RUN)


@pytest.mark.slow
def test_verify_says_whether_the_tables_follow_from_the_log(server):
    from runner.commands.publish import publish

    run(methods=["FC", "FO"])
    assert "no tables" in verify(RUN).notes[-1]
    publish(RUN, print, report=False)
    assert "Sound." in cli("verify", RUN)
    table = RUN / "tables" / "alignment.csv"
    header, row, *rest = table.read_text().splitlines()
    cells = row.split(",")
    place = header.split(",").index("soft")
    cells[place] = str(float(cells[place]) + 0.01)
    table.write_text("\n".join([header, ",".join(cells), *rest]))
    (RUN / "answers.parquet").write_bytes(b"PAR1")
    (RUN / "tables" / "usage.csv").unlink()
    said = cli("verify", RUN, expect=2)
    for fault in ("`soft` in row 1", "answers.parquet cannot be read", "usage.csv is missing", "Faults: 3"):
        assert fault in said
