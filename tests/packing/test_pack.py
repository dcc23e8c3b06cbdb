"""`pack`, from real runs to a folder elsewhere, with the originals and the provider gone."""

import hashlib
import os
import re
import shlex
import shutil
import socket
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pytest

import runner
from runner.judge.checks.audit import score_sheet
from runner.log.locks import WHOLE_RUN, RunLocks
from tests.driving import ROOT, cli, logged, model, study
from tests.loopback import Answer, Raw

pytestmark = pytest.mark.slow
KEY = "lab-0123456789abcdefghij"


def run(folder="mine", **fields):
    return runner.run(study(**{"items": ["trust", "god"], "repetitions": 2} | fields), out=folder, report=False)


def pack(folder="mine", *flags, expect=0):
    return cli("pack", folder, "--out", f"{folder}.zip", "--tables-only", *flags, expect=expect)


def unpacked(package="mine.zip"):
    with ZipFile(package) as archive:
        archive.extractall("elsewhere")
    return Path("elsewhere", Path(package).stem).resolve()


def tables(folder):
    return {path.name: path.read_text() for path in Path(folder).glob("tables/*.csv")}


def go_offline(monkeypatch):
    for name in list(os.environ):
        if name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(socket.socket, "connect", lambda *address: pytest.fail(f"a connection to {address}"))


def test_a_study_from_own_files_is_rebuilt_elsewhere_and_holds_nothing_private(server, tmp_path, monkeypatch):
    home = tmp_path / "Jane Doe"
    home.mkdir()
    (home / "habits.csv").write_text(
        "item,kind,language,question,options,proposition\n"
        "10.0.0.1,ordinal,en,Do you walk to /my/work?,Never|Often|Always,Walking is good.\n"
        "cook,categorical,en,Who cooks?,I do|Others,I cook.\n"
    )
    (home / "shares.csv").write_text("country,item,option,share\nDEU,cook,1,0.7\nDEU,cook,2,0.3\n")
    (home / "people.csv").write_text("country,sex,share\nDEU,female,0.5\nDEU,male,0.5\n")
    monkeypatch.setenv("RUNNER_LAB_API_KEY", KEY)
    monkeypatch.setenv("RUNNER_LAB_HEADERS", '{"X-Team": "team-9876543210fedcba"}')
    reply = "I keep it in /home/model/notes.txt, at 192.168.0.7."

    def respond(call):
        if call.model == "judge":
            return Answer('{"answer": [1]}', model="/srv/hidden-weights/judge")
        if "Who cooks" in call.prompt and call.model == f"{home}/a/llama":
            return Raw(400, {"error": {"message": "no route from gpu-node-7 for account jdoe"}})
        return reply if "Walking" in call.prompt else str(1 + call.seed % 2)

    server.respond = respond
    body = {
        "auth": {"api_key": "hunter2"},
        "index": "https://search.example-corp.com/x",
        "note": "team-9876543210fedcba",
    }
    run(
        description=f"Notes in {home}/notes.txt, on 10.1.2.3:8000, with {KEY}. See https://doi.org/10.1/x.",
        providers={"lab": {"base_url": "https://llm.uni-example.edu/v1"}, "unused": {"base_url": "http://spare:81"}},
        models=[{**model(f"{home}/{name}/llama"), "name": None, "extra_body": body} for name in "ba"],
        instruments=[f"{home}/habits.csv"],
        items=[],
        reference=["Jane Doe/shares.csv"],
        personas=[{"population": f"{home}/people.csv"}],
        methods=["FC", "FO"],
    )
    cli("audit", "sample", "mine")
    pl.read_csv("mine/audit/sheet.csv").with_columns(answer=1).write_csv("mine/audit/sheet.csv")
    monkeypatch.setattr("runner.report.write.FIGURES", {})  # another test draws them
    score_sheet(Path("mine"), Path("mine/audit/sheet.csv"))
    before = runner.load("mine")
    printed = cli("pack", "mine", "--out", "mine.zip")
    assert "Warning: The results are partial" in printed and printed.count("Warning") == 1
    assert "the items of habits.csv; the human figures of shares.csv" in printed
    for original in (home, "mine"):
        shutil.rmtree(original)
    go_offline(monkeypatch)

    folder = unpacked()
    private = [str(tmp_path), "Jane", "Doe/", KEY, "9876543210", "hunter2", "example-corp", "uni-example", "//spare"]
    private += ["127.0.0.1", "10.1.2.3", "hidden-weights", "gpu-node-7", "jdoe", ".pack-"]
    cli("export", folder, "--out", "export.jsonl")
    for path in (Path("export.jsonl"), *folder.rglob("*.*")):
        text = path.read_bytes().decode(errors="replace")
        if path.suffix == ".parquet":
            text = pl.read_parquet(path).write_json() + str(pl.read_parquet_metadata(path))
        text = re.sub(r"[A-Za-z0-9+/]{200,}", "", text)  # compressed data has any three letters
        assert [word for word in private if word in text] == [], path
    front = (folder / "README.md").read_text()
    assert "https://doi.org/10.1/x" in front and "the kinds of people in people.csv" in front
    assert not (folder / "audit/sheet.csv").exists()
    assert cli("verify", folder).endswith("Sound.\n")
    after = runner.load(folder)
    assert after.answers.select("id", "item", "text").equals(before.answers.select("id", "item", "text"))
    assert reply in after.answers["text"]
    assert after.answers.select("model", "persona").unique(maintain_order=True).rows() == [
        ("llama", "population=people.csv"),
        ("llama-2", "population=people.csv"),
    ]
    assert "judge_audit" in after.tables and after.tables.keys() == before.tables.keys()
    for name, table in after.tables.items():
        numbers = [each.select(pl.selectors.numeric()) for each in (table, before.tables[name])]
        assert numbers[0].sort(pl.all()).equals(numbers[1].sort(pl.all())) if numbers[0].width else True, name


def test_a_folder_of_format_1_is_rebuilt_by_the_commands_on_its_front_page(server, monkeypatch):
    shutil.copytree(ROOT / "tests/released/format_1/study", "mine")
    cli("report", "mine", "--tables-only")
    before = tables("mine")
    for stranger in ("derived/cache.parquet", ".env", "log/notes.txt"):
        Path("mine", stranger).parent.mkdir(exist_ok=True)
        Path("mine", stranger).write_text("not for the package")
    cli("pack", "mine", "--out", "mine.zip")
    shutil.rmtree("mine")
    go_offline(monkeypatch)
    with ZipFile("mine.zip") as archive:
        assert {(each.date_time[0], each.extra, each.comment) for each in archive.infolist()} == {(1980, b"", b"")}
        assert {name.split("/")[1] for name in archive.namelist()} == {
            *("README.md", "DATA_TERMS.md", "SHA256SUMS", "spec.json", "wording.json", "versions.txt", "report.html"),
            *("log", "tables", "figures", "answers.parquet", "verdicts.parquet"),
        }
    monkeypatch.chdir(unpacked())
    assert not Path("log/notes.txt").exists()
    sums = dict(line.split("  ")[::-1] for line in Path("SHA256SUMS").read_text().splitlines())
    assert sums == {name: hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in sums}
    assert Path("DATA_TERMS.md").read_text() == (ROOT / "DATA_TERMS.md").read_text()
    assert f"polars=={pl.__version__}" in Path("versions.txt").read_text()
    packed = tables(".")
    verify, report, export = map(shlex.split, re.findall(r"(?m)^culture-runner (.*)", Path("README.md").read_text()))
    assert re.search(r"no checksums(?s:.*)follow from the log.*\nSound", cli(*verify))
    shutil.rmtree("tables")
    cli(*report, "--tables-only")
    cli(*export)
    assert tables(".") == packed
    assert [name for name in before if before[name] != packed[name]] == ["model_versions.csv"]  # it has the address


def test_a_batch_and_a_moved_endpoint_keep_their_cost_and_their_warning(server, monkeypatch):
    spec = study(items=["trust"], models=[model(provider="openai")], providers={"openai": {"poll_seconds": 0.01}})
    runner.run(spec, out="mine", report=False, batch=True)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    runner.run(spec, out="mine", report=False, repetitions=2, allow_endpoint_change=True)
    pack()
    folder = unpacked()
    assert not any(b"127.0.0.1" in path.read_bytes() for path in folder.rglob("*.*"))
    assert cli("status", folder) == cli("status", "mine") and logged(folder, "batch_closed")
    assert "host-2.withheld.invalid (1), https://host-1.withheld.invalid (1)" in tables(folder)["warnings.csv"]


def test_a_study_that_stopped_early_and_checked_its_judges_keeps_its_tables(server):
    judges = {"judge": model("/w/judge") | {"check": "short"}, "other_judges": [model("/w/other")]}
    run(models=[model("/w/m")], methods=["FO"], until={"margin": 30}, repetitions=50, **judges)
    cli("report", "mine", "--tables-only")
    assert "Warning" not in pack()
    before, after = tables("mine"), tables(unpacked())
    assert {"judge_fitness.csv", "judge_agreement.csv"} < before.keys()
    assert [name for name in before if before[name].replace("/w/", "") != after[name]] == ["model_versions.csv"]


def test_the_packed_spec_asks_the_same_jobs_and_packages_are_scored_together_as_their_runs_are(server):
    for month in ("march", "june"):
        run(month, seed=len(month))
        pack(month)
    cli("score", "march", "june", "--out", "runs", "--tables-only")
    cli("score", unpacked("march.zip"), unpacked("june.zip"), "--out", "packages", "--tables-only")
    assert tables("packages") == tables("runs")
    cli("elsewhere/june/spec.json", "--out", "again", "--no-report")
    assert set(runner.load("again").answers["id"]) == set(runner.load("june").answers["id"])
    assert "Pack each run that went into it" in pack("runs", expect=2)


def test_a_damaged_log_is_refused_or_else_named_in_the_package(server, tmp_path):
    run()
    calls = Path("mine/log/000001.calls.jsonl")
    calls.write_bytes(calls.read_bytes().replace(b'"text":"1"', b'"text":"2"', 1))
    assert "000001.calls.jsonl, line 2: damaged record" in pack(expect=2)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
    assert "line 2: damaged record" in pack(tmp_path / "mine", "--allow-damage")
    folder = unpacked()
    assert "\n- log/000001.calls.jsonl, line 2: damaged record" in (folder / "README.md").read_text()
    assert [record["text"] for record in logged(folder)] == ["1"] * 3
    assert cli("verify", folder).endswith("Sound.\n")


def test_a_reply_is_never_changed_so_a_key_in_it_stops_the_package_and_an_address_is_named(server, monkeypatch):
    server.respond = lambda call: f"1 {KEY} {server.url}"
    run()
    monkeypatch.setenv("RUNNER_LAB_API_KEY", KEY)
    refusal = pack(expect=2)
    assert "the key in RUNNER_LAB_API_KEY" in refusal and KEY not in refusal and not Path("mine.zip").exists()
    monkeypatch.delenv("RUNNER_LAB_API_KEY")
    assert "127.0.0.1 is withheld from the settings, but also stands in a prompt, a reply" in pack()


def test_tables_that_lag_behind_the_log_are_named(server):
    run()
    cli("report", "mine", "--tables-only")
    run(repetitions=3)
    assert "have other figures than those in mine" in pack()


def test_a_package_that_cannot_be_finished_leaves_the_earlier_one(server, tmp_path, monkeypatch):
    run()
    Path("mine.zip").write_text("earlier")

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(ZipFile, "writestr", full_disk)
    assert "Cannot write mine.zip: No space left on device" in pack(expect=3)
    assert Path("mine.zip").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "mine.zip"]


def test_what_cannot_be_packed_is_refused(server):
    shutil.copytree(ROOT / "tests/released/format_1", ".", dirs_exist_ok=True)
    assert "`pack` is for studies" in pack("jobs", expect=2)
    assert "it has no log" in pack("absent", expect=2)
    assert "a name such as study.zip" in cli("pack", "study", "--out", "study.json", expect=2)
    assert "inside the run's log" in cli("pack", "study", "--out", "study/log/x.zip", expect=2)
    with RunLocks(Path("study")).hold(WHOLE_RUN):
        assert "still running" in pack("study", expect=2)
