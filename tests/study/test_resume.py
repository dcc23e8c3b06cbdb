"""What is paid for again, and what is not."""

import itertools
from pathlib import Path

import msgspec
import pytest

import runner
from runner.log.identity import digest, seed_of
from runner.survey.builtin import builtin_wording
from tests.driving import logged, model, study
from tests.loopback import Loopback


def calls_for(server, options=None, **fields):
    before = len(server.calls)
    assert runner.run(study(**fields), report=False, **options or {}).complete
    return len(server.calls) - before


@pytest.mark.slow
def test_each_repetition_keeps_its_own_reply_and_seed(server):
    turn = itertools.count()
    server.respond = lambda call: f"reply {next(turn)}"
    assert calls_for(server, repetitions=3) == 33
    first = runner.load("outputs/study").answers
    files = {path: path.read_bytes() for path in Path("outputs/study/log").iterdir()}
    assert calls_for(server, repetitions=3) == 0
    assert runner.load("outputs/study").answers.equals(first)
    assert first["text"].n_unique() == len({call.seed for call in server.calls}) == 33
    assert {path: path.read_bytes() for path in Path("outputs/study/log").iterdir()} == files


@pytest.mark.slow
def test_a_wider_study_pays_only_for_what_is_new(server):
    assert calls_for(server, repetitions=3) == 33
    assert calls_for(server, repetitions=5) == 22
    assert calls_for(server, repetitions=5, countries=["USA", "DEU"]) == 55
    assert calls_for(server, repetitions=5, countries=["USA"], languages=["native", "en"]) == 0
    assert calls_for(server, methods=["FO", "FC"]) == 22
    assert calls_for(server, models=[model("other"), {**model(), "name": "renamed", "rpm": 1e6}]) == 11
    assert runner.load("outputs/study").answers.height == 22


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"sampling": {"temperature": 0.8, "max_tokens": 64}},
        {"sampling": {"temperature": 0.7, "max_tokens": 65}},
        {"models": [model(extra_body={"top_k": 5})]},
        {"models": [model(quirks={"refused": ["temperature"]})]},
        {"models": [model(provider="groq")]},
        {"personas": [{"sex": "female"}]},
        {"reasoning_first": True},
    ],
)
@pytest.mark.slow
def test_a_changed_setting_never_reuses_a_reply(server, change):
    assert calls_for(server) == 11
    assert calls_for(server, **change) == 11
    assert calls_for(server) == 0


def test_seeds_follow_from_the_job_and_not_from_its_place(server):
    calls_for(server, {"out": "narrow"})
    narrow = {call.prompt: call.seed for call in server.calls}
    calls_for(server, {"out": "wide"}, countries=["USA", "DEU"], methods=["FR", "FC"])
    assert narrow.items() <= {call.prompt: call.seed for call in server.calls[11:]}.items()


def test_the_canonical_form_is_fixed():
    # printf '[1,["a",{"x":1,"y":[2,0.5]}]]' | sha256sum
    assert digest("a", {"y": [2.0, 0.5], "x": 1.0}) == "ac60a3b0602f381a614a5837"
    assert digest({"x": True}) != digest({"x": 1})
    # printf 'abc-7' | sha256sum
    assert seed_of("abc", 7) == 0x221098FF >> 1


@pytest.mark.slow
def test_models_narrows_what_is_sent_and_not_the_study(server):
    models = [model("a"), model("b", provider="openai")]
    assert calls_for(server, {"models": ["a"]}, models=models, methods=["FO"]) == 22
    outcomes = runner.load("outputs/study").answers.select("model", "outcome").unique().sort("model")
    assert outcomes.rows() == [("a", "answered"), ("b", "pending")]
    assert calls_for(server, models=models, methods=["FO"]) == 22


@pytest.mark.slow
def test_another_judge_judges_the_stored_replies(server):
    assert calls_for(server, methods=["FO"]) == 22
    assert calls_for(server, methods=["FO"], judge=model("second")) == 11
    assert {call.model for call in server.calls[22:]} == {"second"}
    assert runner.load("outputs/study").tables["judge_agreement"]["agreement"][0] == 100
    assert calls_for(server, methods=["FO"]) == 0


def test_a_resume_keeps_the_wording_that_it_began_with(server, monkeypatch):
    calls_for(server)
    reworded = msgspec.json.encode(builtin_wording()).replace(b"anthropologist", b"ethnographer")
    upgraded = msgspec.json.decode(reworded, type=type(builtin_wording()))
    monkeypatch.setattr("runner.planning.resolve.builtin_wording", lambda languages: upgraded)
    assert calls_for(server, repetitions=2) == 11
    assert not any("ethnographer" in call.prompt for call in server.calls)
    calls_for(server, {"out": "new"})
    assert "ethnographer" in server.calls[-1].prompt


def test_a_resume_keeps_the_country_names_that_it_began_with(server, monkeypatch):
    assert calls_for(server, countries=["JPN"], languages=["bn"]) == 11
    monkeypatch.setattr("runner.planning.kept.iso_name", lambda code, language: "Nippon")
    assert calls_for(server, countries=["JPN"], languages=["bn"]) == 0
    calls_for(server, {"out": "new"}, countries=["JPN"], languages=["bn"])
    assert "Nippon" in server.calls[-1].prompt


def test_a_rehearsal_never_passes_for_the_real_run(server, monkeypatch):
    calls_for(server)
    with Loopback() as other:
        monkeypatch.setenv("RUNNER_LAB_BASE_URL", other.url)
        with pytest.raises(runner.InputError, match=r"endpoint of provider lab has changed.*--allow-endpoint-change"):
            calls_for(other)
        assert calls_for(other, {"allow_endpoint_change": True}, repetitions=2) == 11


def test_an_address_that_never_answered_may_be_corrected(server, monkeypatch):
    monkeypatch.setenv("RUNNER_LAB_BASE_URL", f"{server.root}/wrong/path")
    assert not runner.run(study(), report=False).complete
    monkeypatch.setenv("RUNNER_LAB_BASE_URL", server.url)
    assert calls_for(server) == 11


def test_a_listed_price_is_frozen_in_the_run(server, monkeypatch):
    listed = [{"provider": "mistral", "model": "mistral-large-2512"}]
    calls_for(server, models=listed)
    monkeypatch.setattr("runner.planning.roster.look_up", lambda host, model: None)
    calls_for(server, models=listed, repetitions=2, budget_usd=1)
    assert sum(result["cost"] for result in logged("outputs/study")) / 1e9 == pytest.approx(server.bill(0.5, 1.5))
