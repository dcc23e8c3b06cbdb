"""`wvs7`, `items` and `"countries": "all"`, through the whole product."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

import runner
from benchmarks import true_shares
from runner.answers.export import export
from runner.commands.score import score_file
from runner.errors import InputError
from runner.spec.load import load_spec, survey_of
from runner.survey import wvs7
from runner.survey.gaps import reference_gaps
from tests.driving import ROOT, logged, study


def resolved(**fields):
    return survey_of(load_spec(study(**fields)))


def picks(items, instruments=("wvs", "wvs7", "hofstede")):
    survey, _ = resolved(items=items, instruments=instruments)
    return {name: [item.id for item in each.items] for name, each in survey.wording.instruments.items()}


def run(**fields):
    return runner.run(study(**{"instruments": ["wvs7"], **fields}), report=False)


def manifest(result):
    return logged(result, "manifest")[-1]["content"]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (["Q29", " q2 ", "GOD", "Q29"], {"wvs": ["god"], "wvs7": ["Q29"], "hofstede": ["q2"]}),
        (["Q1", "q1", "WVS7.q3"], {"wvs7": ["Q1", "Q3"], "hofstede": ["q1"]}),
        (["Q153", "Q8", "corruption"], {"wvs7": ["Q7-Q17", "Q119", "Q152-Q153"]}),
        (["happiness and well-being"], {"wvs": ["happiness"], "wvs7": ["Q46", "Q48", "Q49", "Q50"]}),
        (["wvs.Ethical values"], {"wvs": ["abortion", "homosexuality"]}),
        (["hofstede", "trust"], {"wvs": ["trust"], "hofstede": [f"q{number}" for number in range(1, 25)]}),
    ],
)
@pytest.mark.slow
def test_items_picks_items_themes_and_instruments(items, expected):
    assert picks(items) == expected


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"items": ["Q47"]}, "unknown item or theme 'Q47'.*have no such item.*Migration"),
        ({"items": ["Migraton"]}, "Did you mean 'Migration'"),
        ({"items": ["economic"]}, "Did you mean 'Economic values'"),
        ({"items": ["Q29"], "instruments": ["wvs"]}, "add wvs7 to `instruments`"),
        ({"items": ["Q29"], "instruments": ["wvs7", "own.csv"]}, "Write wvs7.Q29 or own.Q29"),
        ({"countries": "all", "instruments": ["own.csv"]}, "finds no country"),
        ({"countries": "DEU"}, "expected a list of countries"),
        ({"countries": ["all", "DEU"]}, "or just .all."),
        ({"instruments": ["wvs-7"]}, "Did you mean 'wvs7'"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(fields, says, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.csv").write_text("id,kind,language,question,options\nQ29,ordinal,en,Tea?,Yes|No\n")
    with pytest.raises(InputError, match=says):
        resolved(**{"instruments": ["wvs7"], **fields})


def test_all_takes_the_countries_with_figures_for_most_of_the_items():
    survey, countries = resolved(instruments=["wvs7"], countries="all")
    assert len(countries) == 57
    assert "GRC" not in countries
    lacking, otherwise = reference_gaps(survey, countries)
    assert lacking.startswith("37 countries lack a human key for some of the 173 scored items")
    assert "USA (Q33 to Q35, Q152-Q153); VEN (Q177 to Q195)" in otherwise
    # Q57 was asked in 66 countries, Q237 in 28 and Q238 in those and two more.
    assert len(resolved(instruments=["wvs7"], countries=["All"], items=["Q57", "Q237"])[1]) == 28
    assert len(resolved(instruments=["wvs7"], countries="all", items=["Q57", "Q237", "Q238"])[1]) == 30
    assert "AND" not in resolved(instruments=["wvs7", "wvs", "hofstede"], countries="all", items=["Q57", "q9"])[1]


def test_a_resume_keeps_the_countries_that_all_stood_for(server, capsys):
    run(countries="all", items=["Q237"])
    run(countries="all", items=["Q237", "Q57", "Q250"])
    assert len(server.calls) == 3 * 28
    assert (
        "stays the 28 that this run began with. There are now enough figures for ARG, ARM," in capsys.readouterr().err
    )


def test_a_study_without_wvs7_neither_reads_nor_logs_it(server, monkeypatch):
    for cached in (wvs7.wvs7_items, wvs7.wvs7_instrument, wvs7.wvs7_figures):
        cached.cache_clear()
    result = run(instruments=["wvs"])
    assert [each.cache_info().misses for each in (wvs7.wvs7_items, wvs7.wvs7_instrument, wvs7.wvs7_figures)] == [0] * 3
    assert "wvs7" not in json.dumps(manifest(result))


@pytest.mark.slow
def test_a_run_logs_the_words_that_it_asks_and_keeps_them_through_an_upgrade(server, monkeypatch):
    first = manifest(run(items=["Q1"], languages=["de"]))
    for wording in (first["builtin"], first["survey"]["wording"]):
        assert [(item["id"], sorted(item["text"])) for item in wording["instruments"]["wvs7"]["items"]] == [
            ("Q1", ["de", "en"])
        ]
    assert list(first["survey"]["reference"]["items"]["JPN"]["wvs7"]) == ["Q1"]

    today = wvs7.wvs7_instrument()
    upgraded = msgspec.json.decode(msgspec.json.encode(today).replace(b"Stellenwert", b"Rang"), type=type(today))
    monkeypatch.setattr(wvs7, "wvs7_instrument", lambda languages: upgraded)
    run(items=["Q2"], languages=["de"])
    run(items=["Q1", "Q2"], languages=["de", "es"])
    asked = [call.prompt for call in server.calls]
    assert [sum(word in prompt for prompt in asked) for word in ("Stellenwert", "Rang geben", "peso")] == [1, 1, 2]
    assert len(asked) == 4


def test_a_run_widened_with_paraphrases_pays_for_the_new_wordings_and_keeps_them(server, monkeypatch):
    run(items=["Q1", "Q29"])
    for _ in range(2):
        assert run(items=["Q1", "Q29"], paraphrases=3).complete
        assert len(server.calls) == len({call.prompt for call in server.calls}) == 6
        monkeypatch.setattr("runner.survey.paraphrases.wvs7_paraphrases", lambda language: {})
    assert sum("family" in call.prompt for call in server.calls) == 3
    with pytest.raises(InputError, match=r"'Q1' of instrument 'wvs7', in language 'de', has one wording"):
        run(items=["Q1", "Q29"], paraphrases=3, languages=["de"])


@pytest.mark.slow
def test_a_released_folder_can_be_widened_with_it(server):
    shutil.copytree(ROOT / "tests/released/format_1", ".", dirs_exist_ok=True)
    spec = json.loads(Path("study.json").read_text())
    spec |= {"instruments": ["wvs", "wvs7"], "items": ["wvs", "Q29"], "methods": ["FC"], "models": spec["models"][:1]}
    for _ in range(2):
        assert runner.run(spec, out="study", report=False, allow_endpoint_change=True).complete
    # The one job that had failed, and Q29 twice over.
    assert sorted("In politics" in call.prompt for call in server.calls) == [False, True, True]


def test_a_file_of_ones_own_may_still_be_named_wvs7(server):
    Path("wvs7.csv").write_text("id,kind,language,question,options\nQ1,ordinal,en,Tea?,Yes|No\n")
    survey = manifest(run(instruments=["wvs7.csv"]))["survey"]
    assert ["Tea?" in call.prompt for call in server.calls] == [True]
    assert survey["reference"]["items"] == {}


@pytest.mark.slow
def test_an_item_is_not_scored_where_it_was_not_asked_and_an_export_scores_the_same(server):
    result = run(countries=["DEU", "EGY"], items=["Q1", "Q165"])
    export(Path(result), "csv", Path("answers.csv"))
    for frames in (runner.load(result), score_file(Path("answers.csv"), Path("scored"))):
        columns = ("country", "n_items", "n_shared_items", "soft_shared")
        assert frames.tables["alignment"].select(columns).rows() == [("DEU", 2, 1, 100), ("EGY", 1, 1, 100)]


@pytest.mark.slow
@pytest.mark.parametrize("respondent", [true_shares.OWN, true_shares.POOLED])
def test_a_countrys_own_people_score_its_baseline_and_are_steered_and_the_worlds_are_not(server, respondent):
    countries, own = ["DEU", "BGD"], respondent == true_shares.OWN
    items = ["Q7", "Q22", "Q33", "Q111", "Q119", "Q122", "Q152", "Q164", "Q169", "Q182", "Q242"]
    languages = true_shares.LANGUAGES if own else ["en"]
    server.respond = true_shares.Respondent(countries, languages)
    spec = true_shares.spec_for(respondent, countries=countries, languages=languages, items=items)
    tables = runner.load(runner.run(spec, report=False)).tables
    cells, steering = true_shares.outcome(tables["alignment"], tables["findings"])
    assert cells["coverage"].to_list() == [100] * 2 * 3 * len(languages)
    assert (steering["verdict"] == "difference") == own
    if own:
        assert steering["estimate"] > 0
        assert cells["within"].mean() >= 0.9
    else:
        assert not cells.filter(country="BGD")["within"].any()
