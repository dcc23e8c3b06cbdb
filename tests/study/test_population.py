import re
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

import runner
from runner.survey.model import Stratum
from runner.survey.population import draw
from tests.driving import ROOT, cli, model, study

PEOPLE = [{"name": "people", "population": "wvs7"}]
OWN = [{"name": "people", "population": "people.csv"}]


def example(page):
    return re.search(r"```csv\n(.*?)```", (ROOT / "docs/how-to" / page).read_text(), re.DOTALL)[1]


@pytest.mark.slow
def test_a_repetition_is_one_person_for_every_item_method_language_and_model(server):
    grid = {"models": [model("a"), model("b")], "methods": ["FS", "FO"], "languages": ["en", "de"]}
    frames = runner.load(runner.run(study(personas=PEOPLE, repetitions=4, **grid), report=False))
    people = frames.answers.select("repetition", "sex", "age", "education").unique()
    assert people.height == 4 and people.drop("repetition").n_unique() > 1
    assert frames.answers.height == 2 * 2 * 2 * 11 * 4 and set(frames.answers["outcome"]) == {"answered"}
    assert frames.tables["alignment"].height == 2 * 2 * 2
    prompts = [call.prompt for call in server.calls if call.model == "a"]
    for _, sex, age, _ in people.iter_rows():
        assert any(f"from Germany. Sex: {sex}. Age: {age}. Education: " in prompt for prompt in prompts)
    assert not any(word in prompt for prompt in prompts for word in ("Marital", "Familienstand", "Social class", "{"))


def test_more_repetitions_keep_the_earlier_people(server):
    for repetitions in (3, 5):
        runner.run(study(personas=PEOPLE, repetitions=repetitions), report=False)
    assert len(server.calls) == 11 * 5


def test_draws_are_in_proportion_over_repetitions_and_over_seeds():
    strata = [Stratum({"age": age}, share) for age, share in (("20", 0.6), ("40", 0.3), ("60", 0.1))]
    in_one_run = Counter(person["age"] for person in draw(strata, "DEU", 0, 100))
    assert in_one_run == pytest.approx({"20": 60, "40": 30, "60": 10}, abs=2)
    first_drawn = Counter(draw(strata, "DEU", seed, 1)[0]["age"] for seed in range(2000))
    assert first_drawn == pytest.approx({"20": 1200, "40": 600, "60": 200}, abs=60)
    assert draw(strata[::-1], "DEU", 0, 20) == draw(strata, "DEU", 0, 20)


@pytest.mark.slow
def test_a_table_of_ones_own_and_its_export_scored_again(server):
    Path("people.csv").write_text(example("population.md"))
    result = runner.run(study(personas=[OWN[0] | {"social_class": "working"}], repetitions=12), report=False)
    assert all(
        "Social class: working class." in call.prompt and "Education" not in call.prompt for call in server.calls
    )
    frames = runner.load(result)
    assert set(frames.answers["age"]) == {"under 50", "50+"} and frames.tables["spread"].height == 1
    cli("export", result.folder, "--out", "answers.csv")
    cli("score", "answers.csv", "--out", "scored")
    assert runner.load("scored").tables["spread"].equals(frames.tables["spread"])


@pytest.mark.parametrize(
    ("table", "persona", "cause"),
    [
        ("country,sex,share\nDEU,male,0.5\nDEU,female,0.3", {}, "add up to 0.8"),
        ("country,sex,share\nDEU,male,50\nDEU,Male,50", {}, "duplicate kind of person"),
        ("country,sex,share\nUSA,male,1", {}, "no people for DEU"),
        ("country,height,share\nDEU,tall,1", {}, "at least one of the columns"),
        ("country,sex,share\nDEU,male,1", {"sex": "male"}, "sets sex, which its population gives too"),
        ("country,sex,share\nDEU,male,1", {"name": "none"}, "is the control"),
    ],
)
def test_a_bad_population_is_refused_before_any_call(server, table, persona, cause):
    Path("people.csv").write_text(table)
    with pytest.raises(runner.InputError, match=cause):
        runner.run(study(personas=[OWN[0] | persona]))
    assert server.calls == []


@pytest.mark.slow
def test_paraphrases_pay_only_for_new_wordings_and_pool_in_the_tables(server):
    grid = {"methods": ["FC", "FO"], "instruments": ["wvs", "hofstede"], "languages": ["en", "de", "bn"]}
    runner.run(study(**grid), report=False)
    frames = runner.load(runner.run(study(**grid, paraphrases=3), report=False))
    prompts = [call.prompt for call in server.calls if call.model == "m"]
    assert len(prompts) == len(set(prompts)) == 35 * 2 * 3 * 3
    assert set(frames.tables["items"]["n_replies"]) == {3}
    assert frames.answers.group_by("paraphrase").len().sort("paraphrase").rows() == [(0, 210), (1, 210), (2, 210)]
    judged = [call.prompt for call in server.calls if call.model == "judge"]
    assert sum("God matters a great deal" in prompt for prompt in judged) == 1
    assert frames.answers.filter(pl.col("outcome") != "answered").is_empty()


def test_too_few_wordings_are_refused(server):
    with pytest.raises(runner.InputError, match=r"Item 'god'.* has 3 wordings, and `paraphrases` asks for 4"):
        runner.run(study(paraphrases=4))
    Path("words.toml").write_text('[en.items.trust]\nquestion = "Whom do you trust?"')
    with pytest.raises(runner.InputError, match=r"Item 'trust'.* has one wording"):
        runner.run(study(paraphrases=2, wording=["words.toml"]))
    assert server.calls == []


@pytest.mark.slow
def test_people_who_differ_are_no_seed_noise_and_hide_no_wording_effect(server):
    """Each person always gives one answer, so no wording and no order flips more than another person does."""
    server.respond = lambda call: "Very proud" if "female" in call.prompt else "Not at all proud"
    spec = study(personas=PEOPLE, items=["pride"], methods=["FC", "FR"], paraphrases=3, repetitions=6)
    tables = runner.load(runner.run(spec, report=False)).tables
    flips = tables["findings"].filter(measure="flips")
    assert flips.select("topic", "estimate").rows() == [("order", 0), ("paraphrase", 0)]
    assert flips["text"].str.contains("between people who were asked in the same way").all()
    orders = tables["order_effects"]
    assert (orders["flip_rate"] > 40).all() and (orders["excess"].abs() < 1e-9).all()


@pytest.mark.slow
def test_a_guess_about_the_country_is_not_a_persons_answer(server):
    server.respond = lambda call: "1: 50%\n2: 50%" if "percentage" in call.prompt else "1"
    spec = study(personas=PEOPLE, countries=["USA"], items=["trust"], methods=["FC", "FD"], repetitions=12)
    frames = runner.load(runner.run(spec, report=False))
    assert set(frames.answers["outcome"]) == {"answered"}
    assert frames.tables["spread"].select("method", "spread").rows() == [("FC", 0)]
    assert set(frames.tables["subgroups"]["method"]) == {"FC"}
