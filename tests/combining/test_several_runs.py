"""`score` on several sources. A run here has two items, twice each, unless it says otherwise."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import runner
from tests.driving import ROOT, cli, model, study
from tests.loopback import Answer, Raw
from tests.loopback.script import default_reply

pytestmark = pytest.mark.slow
HEADER = "model,country,language,method,instrument,item,repetition,answer\n"


def run(folder, *, options=None, **fields):
    spec = study(**{"items": ["trust", "god"], "repetitions": 2} | fields)
    return runner.run(spec, out=folder, report=False, **options or {})


def score(*sources):
    """The replies by model, the warnings by kind, and what was printed."""
    printed = cli("score", *sources, "--out", "all", "--tables-only")
    answers = pl.read_parquet("all/answers.parquet")
    warnings = dict(pl.read_csv("all/tables/warnings.csv").select("kind", "text").rows())
    assert all(text in " ".join(printed.split()) for text in warnings.values())
    return dict(answers["model"].value_counts().rows()), warnings


def answers_file(name, rows):
    Path(name).write_text(HEADER + "".join(f"m,{country},en,FC,wvs,god,{n},{answer}\n" for country, n, answer in rows))
    return name


def test_march_stands_beside_june_with_the_scores_that_each_has_alone(server, monkeypatch):
    monkeypatch.setattr("runner.report.write.FIGURES", {})
    run("march")
    server.respond = lambda call: Answer("2", model="m-june")
    run("june", sampling={"temperature": 1, "max_tokens": 64})
    printed = cli("score", "march", "june", "--out", "all")
    both = runner.load("all")
    for month in ("march", "june"):
        scores = [
            frames.tables["alignment"].filter(model=name).select("hard", "soft").rows()
            for frames, name in ((both, f"m ({month})"), (runner.load(month), "m"))
        ]
        assert scores[0] == scores[1] != []
    assert both.tables["sources"].select("source", "served_model", "counted").rows() == [
        ("march", "m", 4),
        ("june", "m-june", 4),
    ]
    for shown in (printed, Path("all/report.html").read_text(), Path("all/tables/warnings.csv").read_text()):
        assert "(0.7 in march; 1 in june)" in shown and "(m in march; m-june in june)" in shown
    assert "could not be made" not in printed
    page = Path("all/report.html").read_text()
    assert "The answers come from march and june" in page and "Replies counted" in page


def test_equal_replies_to_equal_jobs_are_all_kept_while_every_kind_of_copy_counts_once(server):
    run("march")
    run("june")
    shutil.copytree("march", "copy")
    for export in ("m.csv", "j.jsonl"):
        cli("export", {"m": "march", "j": "june"}[export[0]], "--out", export)
    replies, warnings = score("m.csv", "march", "./march", "copy", "june", "j.jsonl")
    assert replies == {"m (march)": 4, "m (june)": 4}
    assert "sources_differ" not in warnings
    for copy, original in (("copy", "march"), ("m", "march"), ("j", "june")):
        assert f"{copy} repeats 4 replies of m from {original}, counted once." in warnings["sources_combined"]
    assert pl.read_parquet("all/answers.parquet")["id"].n_unique() == 8
    assert score("m.csv", "j.jsonl")[0] == {"m (m)": 4, "m (j)": 4}


def test_a_copy_that_was_resumed_takes_the_place_of_its_original_even_under_another_name(server):
    run("first")
    shutil.copytree("first", "later")
    run("later", repetitions=3, models=[model() | {"name": "renamed"}])
    assert len(server.calls) == 6
    assert score("first", "later")[0] == {"renamed": 6}


def test_two_copies_that_both_went_on_keep_each_call_once(server):
    run("one")
    shutil.copytree("one", "two")
    run("one", repetitions=3)
    run("two", repetitions=4)
    replies, warnings = score("one", "two")
    assert replies == {"m (one)": 2, "m (two)": 8} and len(server.calls) == 10
    assert "m (one) rests only on the 2 replies that no other has." in warnings["sources_combined"]


def test_a_run_with_its_export_gives_the_runs_own_tables_whatever_the_design(server):
    server.respond = lambda call: "60 40" if "percent" in call.prompt else default_reply(call)
    personas = ["none", {"name": "people", "population": "wvs7"}]
    run("a", items=["trust"], countries=["DEU", "USA"], methods=["FS", "FO", "FP", "FD"], personas=personas, seed=5)
    cli("export", "a", "--out", "export.parquet")
    score("export.parquet", "a")
    alone = runner.load("a")
    assert pl.read_parquet("all/answers.parquet").equals(alone.answers)
    together = runner.load("all").tables
    assert {"alignment", "subgroups", "findings"} < together.keys()
    for name in together.keys() - {"sources", "warnings", "findings"}:
        assert together[name].equals(alone.tables[name]), name
    assert together["findings"]["verdict"].equals(alone.tables["findings"]["verdict"])


def test_a_batch_that_two_copies_fetched_counts_once(server):
    server.batches.hold = True
    spec = {"models": [model(provider="openai")], "providers": {"openai": {"poll_seconds": 0.01}}}
    run("one", options={"batch": True, "wait": False}, **spec)
    shutil.copytree("one", "two")
    server.batches.release()
    assert all(run(folder, options={"batch": True}, **spec).complete for folder in ("one", "two"))
    assert len(server.batches.created) == 1
    assert score("one", "two")[0] == {"m": 4}


def test_other_countries_are_pooled_only_if_asked_alike(server):
    run("deu")
    run("usa", countries=["USA"])
    run("jpn", countries=["JPN"], reasoning_first=True)
    replies, warnings = score("deu", "usa", "jpn")
    assert replies == {"m (deu + usa)": 8, "m (jpn)": 4}
    assert "deu and usa are pooled as m (deu + usa)" in warnings["sources_combined"]
    assert "`reasoning_first` (false in deu and usa; true in jpn)" in warnings["sources_differ"]
    assert "m (jpn) lacks country DEU and USA" in warnings["sources_differ"]


def test_a_job_that_failed_in_one_run_is_not_pending_for_another_that_left_it_out(server):
    server.respond = lambda call: Raw(400) if call.model == "n" and "God" in call.prompt else "1"
    for name in "mn":
        run(name, models=[model(), model("n")], options={"models": [name]})
    assert score("m", "n")[0] == {"m": 4, "n": 4}
    assert dict(pl.read_parquet("all/answers.parquet")["outcome"].value_counts().rows()) == {"answered": 6, "failed": 2}


def test_runs_that_agree_under_the_same_seeds_are_not_passed_off_as_independent(server):
    run("deu", personas=["none"])
    run("usa", personas=["none"], countries=["USA"])
    run("reseeded", personas=["none"], countries=["USA"], seed=1)
    assert "with the same seeds, and agree on 4 of those 4 replies" in score("deu", "usa")[1]["sources_combined"]
    assert "same seeds" not in score("deu", "reseeded")[1]["sources_combined"]


def test_wording_and_judges_that_differ_are_named_and_each_answer_keeps_its_judge(server):
    Path("words.toml").write_text('[en.items.trust]\nquestion = "Trust?"\noptions = ["Yes", "No"]\nproposition = "P."')
    run("a", methods=["FO"])
    run("b", methods=["FO"], models=[model("n")], judge=model("other"), wording=["words.toml"])
    _, warnings = score("a", "b")
    assert "The wording differs between a and b: wvs item trust in English." in warnings["sources_differ"]
    assert "The judge differs between a and b: its name (judge in a; other in b)" in warnings["sources_differ"]
    assert warnings["unchecked_judge"].startswith("In a: The judge is unchecked")
    assert set(runner.load("all").answers.select("model", "judge").rows()) == {("m", "judge"), ("n", "other")}


def test_a_questionnaire_of_ones_own_serves_the_files_beside_it_and_must_keep_its_shape(server):
    for folder, options in (("three", "Never|Often|Always"), ("two", "Never|Always")):
        Path("own.csv").write_text(f"item,kind,language,question,options\nwalk,ordinal,en,Do you walk?,{options}\n")
        run(folder, instruments=["own.csv"], items=[])
    cli("export", "three", "--out", "export.csv")
    Path("theirs.csv").write_text(HEADER + "n,DEU,en,FC,own,walk,0,3\n")
    assert score("three", "export.csv", "theirs.csv")[0] == {"m": 2, "n": 1}
    refusal = cli("score", "three", "two", "--out", "all", expect=2)
    assert "'walk' of own is not the same question in three and two" in refusal


def test_human_figures_that_are_named_apply_to_runs_too(server):
    run("a", items=["trust"])
    Path("shares.csv").write_text("country,item,option,share\nDEU,trust,1,0.9\nDEU,trust,2,0.1\n")
    assert runner.load("a").tables["alignment"]["hard"].to_list() == [0]  # most Germans chose option 2
    assert "The human figures differ, for DEU" in score("a", "--reference", "shares.csv")[1]["sources_differ"]
    assert pl.read_csv("all/tables/alignment.csv")["hard"].to_list() == [100]


def test_files_without_ids_are_copies_only_if_they_agree_wherever_they_overlap(server):
    first = answers_file("first.csv", [("DEU", 0, 3), ("DEU", 1, 4)])
    longer = answers_file("longer.csv", [("DEU", 0, 3), ("DEU", 1, 4), ("DEU", 2, 4)])
    other = answers_file("other.csv", [("DEU", 0, 3), ("DEU", 1, 5)])
    replies, warnings = score(first, longer, other)
    assert replies == {"m (longer)": 3, "m (other)": 2}
    assert "That rests only on their agreeing" in warnings["sources_combined"]
    cli("score", first, "--out", "all", "--tables-only")
    assert not Path("all/tables/sources.csv").exists()


def test_the_specs_judge_reads_each_file_and_is_paid_once(server):
    Path("spec.json").write_text(json.dumps({"judge": model("judge"), "instruments": ["wvs"]}))
    for name in "ab":
        Path(f"{name}.csv").write_text(f"{HEADER.replace('answer', 'text')}{name},DEU,en,FC,wvs,god,0,Hmm {name}\n")
    for _ in range(2):
        score("a.csv", "b.csv", "--spec", "spec.json")
        assert (
            pl.read_parquet("all/answers.parquet")["read_by"].to_list()
            == ["judge"] * 2
            == [call.model for call in server.calls]
        )


def test_an_unfit_judge_stays_unfit_beside_another_run(server):
    run("a", methods=["FC", "FO"], judge=model("judge") | {"check": "short"})
    cli("score", answers_file("n.csv", [("USA", 0, 3)]), "--out", "scored", "--tables-only")
    _, warnings = score("a", "scored")
    assert warnings["unfit_judge"].startswith("In a: The judge is unfit") and "unchecked_judge" not in warnings
    resting = pl.read_csv("all/tables/findings.csv").drop_nulls("judge")
    assert resting.height and resting["text"].str.contains("a judge that failed its check").all()


def test_a_folder_of_format_1_with_its_resumed_copy_and_a_new_run(server):
    shutil.copytree(ROOT / "tests/released/format_1/study", "old")
    shutil.copytree("old", "resumed")
    spec = json.loads((ROOT / "tests/released/format_1/study.json").read_text())
    assert runner.run(spec, out="resumed", report=False, allow_endpoint_change=True).complete
    run("new", models=[model("live")])
    replies, warnings = score("old", "resumed", "new")
    assert replies == {"live (resumed)": 44, "batched": 44, "live (new)": 4}
    assert "partial" not in warnings


def test_a_margin_that_a_run_missed_is_still_said(server):
    server.respond = lambda call: str(1 + call.seed % 2)
    run("a", until={"margin": 0.1}, repetitions=6)
    assert score("a")[1]["margin_missed"].startswith("In a: In 1 of 1 cell")


def test_damage_is_named_with_its_source(server):
    run("a")
    run("b", models=[model("n")])
    calls = Path("b/log/000001.calls.jsonl")
    calls.write_bytes(calls.read_bytes().replace(b'"text":"1"', b'"text":"2"', 1))
    assert score("a", "b")[1]["damaged_log"].startswith("In b: b/log/000001.calls.jsonl, line 2")


def test_what_cannot_be_a_source_is_refused(server):
    run("a")
    score("a")
    Path("empty").mkdir()
    shutil.copytree(ROOT / "tests/released/format_1/jobs", "jobs")
    for source, out, cause in (
        ("absent", "x", "absent does not exist"),
        ("empty", "x", "it has no log"),
        ("jobs", "x", "the run of a job file"),
        ("all", "x", "holds several sources as one already (a)"),
        ("all", "all", "would overwrite one of the sources"),
        ("all", "a", "holds a run's log"),
    ):
        assert cause in cli("score", "a", source, "--out", out, expect=2)
    assert not Path("x").exists()
