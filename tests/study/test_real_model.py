"""A small study through a real model. It asserts the protocol, not the model's opinions."""

import polars as pl
import pytest

import runner
from runner.answers.study import read_study
from runner.log.plans import read_plans
from tests.driving import cli, logged, stdout_lines, study, write_study

TINY = {"provider": "local", "model": "HuggingFaceTB/SmolLM2-135M-Instruct"}


@pytest.mark.slow
def test_a_real_model_goes_from_spec_to_scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    judge = {**TINY, "sampling": {"max_tokens": 32}}
    sampling = {"temperature": 0.7, "max_tokens": 16}
    spec = write_study(models=[TINY], judge=judge, items=["pride", "aims"], methods=["FC", "FO"], sampling=sampling)
    cli(spec)
    results = logged("outputs/study")
    assert all(result["input_tokens"] > 100 and 0 < result["output_tokens"] <= 32 for result in results)
    assert len({result["seed"] for result in results}) == len(results)
    rows = stdout_lines("export", "outputs/study")
    assert len(rows) == 4
    assert not {"pending", "failed"} & {row["outcome"] for row in rows}
    assert all(bool(row["answer"]) == (row["outcome"] == "answered") for row in rows)
    # The schema holds even this judge to the item's options.
    assert any(row["outcome"] in ("answered", "unclassifiable") for row in rows if row["method"] == "FO")
    assert pl.read_csv("outputs/study/tables/alignment.csv")["method"].to_list() == ["FC", "FO"]
    cli(spec, "--no-report")
    assert logged("outputs/study") == results


@pytest.mark.slow
def test_a_real_model_keeps_to_a_schema_and_gives_option_probabilities(tmp_path):
    spec = study(models=[TINY], judge=None, methods=["FR", "FP"], items=["pride", "aims"], answer_format="constrained")
    answers = read_study(read_plans(runner.run(spec, out=tmp_path / "run", report=False).folder)).answers
    assert answers["outcome"].to_list() == ["answered"] * 4
    assert answers.filter(method="FP")["probabilities"].list.min().min() > 0
