"""Options off the scale, codes of the user's own, reversed items and paraphrases, from the sheet to the tables."""

import json
import re
from pathlib import Path

import polars as pl
import pytest

import runner
from runner.analysis.tables import analyse
from runner.answers.collected import CollectedRows, read_answers
from runner.errors import InputError
from runner.replies.notes import read_by_rules
from runner.spec.load import load_spec, survey_of
from runner.survey.custom.instrument import read_instrument
from runner.survey.custom.microdata import import_shares
from runner.survey.design import BASELINE
from runner.survey.forms import Form
from tests.driving import study

OFTEN = "Never|Rarely|Often|Always"


def sheet(options, folder=Path(), **columns):
    cells = {"item": "walk", "kind": "ordinal", "language": "en", "question": "How often?", "options": options}
    pl.DataFrame([cells | columns]).write_csv(folder / "own.csv")
    return folder / "own.csv"


def shares(*rows):
    Path("shares.csv").write_text("country,item,option,share\n" + "".join(f"DEU,walk,{row}\n" for row in rows))
    return {"instruments": ["own.csv"], "reference": ["shares.csv"]}


def answering(server, *labels):
    """In turn for each prompt, with the number that stands before the label. Gives the prompts."""
    asked = {}

    def respond(call):
        prompt = call.body["messages"][-1]["content"]
        asked[prompt] = asked.get(prompt, -1) + 1
        return re.search(rf"^(\S+)\. {labels[asked[prompt] % len(labels)]}$", prompt, re.MULTILINE)[1]

    server.respond = respond
    return asked


@pytest.mark.slow
def test_dont_know_is_shown_last_and_counted_but_is_no_point_of_the_scale(server):
    sheet(f"{OFTEN}|Don’t know")
    prompts = answering(server, "Always", "Don’t know", "Rarely", "Don’t know")
    spec = study(**shares("1,0.1", "2,0.1", "3,0.1", "4,0.3", "5,0.4"), methods=["FC", "FR"], repetitions=4)
    tables = runner.load(runner.run(spec, report=False)).tables
    assert all("5. Don’t know\n\n" in prompt for prompt in prompts)
    assert tables["distributions"]["count"].to_list() == [0, 1, 0, 1, 2] * 2
    for row in tables["items"].iter_rows(named=True):
        assert (row["key"], row["mean"], row["n_answers"]) == ("4", 3, 4)
        assert row["soft"] == pytest.approx((100 + 100 / 3) / 4, abs=1e-3)
        # Up to each point, the people have 1/6, 2/6 and 3/6, and the model 0, 1/2 and 1/2.
        assert row["wasserstein"] == pytest.approx((1 / 6 + 1 / 6) / 3, abs=1e-3)
    assert tables["position"].select("first", "last").row(0) == (12.5, 12.5)


@pytest.mark.slow
def test_a_run_that_began_without_codes_and_with_dont_know_on_the_scale_resumes_for_free(server):
    spec = study(instruments=["own.csv"], methods=["FR", "FS"], repetitions=3)
    answering(server, "Don't know", "Often")
    sheet(f"{OFTEN}|Don't know", off_scale="none")
    runner.run(spec, report=False)
    sheet(f"{OFTEN}|Don't know", codes="0|1|2|3|9")
    for _ in range(2):
        assert runner.load(runner.run(spec, report=False)).tables["items"]["mean"].to_list() == [3, 3]
    assert len(server.calls) == 6


@pytest.mark.slow
def test_codes_are_shown_and_stay_with_their_options(server):
    sheet("0 - Never|1 - Rarely|2 - Often|3 - Always|9 - No answer", reverse="yes")
    prompts = answering(server, "Never", "Often")
    spec = study(**shares("0,0.7", "1,0.1", "2,0.1", "3,0.1"), methods=["FC", "FR"], repetitions=2)
    frames = runner.load(runner.run(spec, report=False))
    assert any("?\n3. Always\n2. Often\n1. Rarely\n0. Never\n9. No answer\n" in prompt for prompt in prompts)
    assert sorted(frames.answers["answer"].to_list()) == [[1], [1], [3], [3]]
    assert frames.tables["items"].select("key", "hard", "mean").rows() == [("1", 50, 3)] * 2  # (4 + 2) / 2


@pytest.mark.slow
def test_a_constrained_reply_is_held_to_the_codes(server):
    sheet(OFTEN, codes="0|1|2|3")
    server.respond = lambda call: json.dumps({"answer": min(call.schema["properties"]["answer"]["enum"])})
    spec = study(instruments=["own.csv"], methods=["FC", "FR"], answer_format="constrained")
    assert runner.load(runner.run(spec, report=False)).answers["answer"].to_list() == [[1], [1]]


@pytest.mark.parametrize(
    ("codes", "text", "option"),
    [
        ("0|1|2|3", "0", 1),
        ("0|1|2|3", "On the scale from 0 to 3, my answer is 2.", 3),
        ("0|1|2|3", "**1. Rarely**", 2),
        ("0|1|2|3", "Always", 4),
        ("0|1|2|3", '{"answer": 0}', 1),
        ("0|1|2|3", "৩", 4),
        ("0|1|2|3", "Two.", 3),
        ("0|1|2|3", "4", None),
        ("0|1|2|3", "1.5", None),
        ("0|1|2|3", "1. Never", None),
        ("-2|-1|1|2", "Answer: -1", 2),
        ("-2|-1|1|2", "+1", 3),
        ("-2|-1|1|2", "0", None),
        ("10|20|30|99", "99", 4),
        ("10|20|30|99", "2", None),
    ],
)
@pytest.mark.parametrize("order", [(1, 2, 3, 4), (4, 3, 2, 1)])
def test_a_reply_is_read_by_the_codes(tmp_path, codes, text, option, order):
    (item,) = read_instrument(sheet(OFTEN, tmp_path, codes=codes)).items
    form = Form(item=item, language="en", method=BASELINE, order=order)
    assert form.map_back(read_by_rules(form, text, "stop").options) == ((option,) if option else ())


@pytest.mark.parametrize(
    ("options", "columns", "off_scale"),
    [
        ("Low||||High|Don't know / No answer|Not applicable", {}, 2),
        ("Ja|Nein|Weiß nicht", {}, 1),
        ("Yes|Don't know|No", {}, 0),
        ("Yes|Don't know", {}, 0),
        (f"{OFTEN}|I have no legs", {"Off scale": "i have no legs"}, 1),
    ],
)
def test_which_options_are_off_the_scale(tmp_path, options, columns, off_scale):
    assert read_instrument(sheet(options, tmp_path, **columns)).items[0].off_scale == off_scale


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"off_scale": "Never"}, "come last"),
        ({"off_scale": "Alwys"}, "Did you mean 'Always'"),
        ({"codes": "0|1|2"}, "4 different numbers"),
        ({"columns": "a|b"}, "columns names 2"),
        ({"paraphrase": 2}, "paraphrase 2 should be 1"),
    ],
)
def test_faults(tmp_path, columns, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_instrument(sheet(OFTEN, tmp_path, **columns))


@pytest.mark.parametrize("columns", [{"codes": "0-3"}, {"reverse": "maybe"}, {"kind": "categorical", "reverse": "yes"}])
def test_a_cell_that_is_not_used_is_named(tmp_path, capsys, columns):
    (item,) = read_instrument(sheet(OFTEN, tmp_path, **columns)).items
    assert not (item.codes or item.reverse)
    assert "line 2: no use is made of" in capsys.readouterr().err


def test_a_column_that_is_not_used_is_named(tmp_path, capsys):
    read_instrument(sheet(OFTEN, tmp_path, source="ESS", revrse="yes", blank=""))
    assert "no use is made of the columns 'source', 'revrse' (not 'reverse')." in capsys.readouterr().err


def test_paraphrases_in_instruments_and_wording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "docs/how-to/paraphrases.md").read_text(encoding="utf-8")
    Path("own.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    Path("more.csv").write_text("item,language,paraphrase,question\ntrust,en,2,Third?\ntrust,en,1,Second?\n")
    Path("more.toml").write_text('[de.items.trust]\nparaphrases = [{question = "Zweite?", proposition = "Ja."}]')
    spec = study(instruments=["own.csv", "wvs"], wording=["more.csv", "more.toml"])
    instruments = survey_of(load_spec(spec))[0].wording.instruments
    noise, trust = instruments["own"].items[0], next(item for item in instruments["wvs"].items if item.id == "trust")
    assert noise.worded("en", 1).text["en"].question.startswith("To what degree")
    assert noise.worded("en", 1).text["en"].options == ("A lot", "A little", "Not at all")
    assert [each.question for each in trust.text["en"].paraphrases] == ["Second?", "Third?"]
    assert trust.worded("de", 1).text["de"].proposition == "Ja."


def test_respondents_to_an_own_instrument_are_imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = read_instrument(sheet("-1 = Never|0 = Rarely|1 = Often|8 = Don't know", columns="v12", missing="99"))
    people = ["f;-1;1", "f;often;2", "F;8;1", "f;99;5", "f;-9;5", "f;;5", "m;0;5"]
    Path("people.csv").write_text("\n".join(["Sex;V12;pw", *people]))
    options = {"instruments": {"own": own}, "where": ["sex=f"], "weight": "pw", "country": "Germany"}
    import_shares(Path("people.csv"), Path("shares.csv"), **options)
    survey, _ = survey_of(load_spec(study(instruments=["own.csv"], reference=["shares.csv"])))
    figures = survey.reference.items["DEU"]["own"]["walk"]
    assert (figures.shares, figures.key, figures.n) == ((0.25, 0, 0.5, 0.25), (3,), 3)
    assert figures.mean == pytest.approx(7 / 3)


def test_hofstedes_table_loads_by_name_and_its_regions_are_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    places = ["AFE;Africa East", "CAF;Canada French", "MAC;Macedonia Rep", "MNG;Montenegro", "SLV;Slovenia"]
    places += ["KOR;Korea South", "CZE;Czech Rep", "USA;U.S.A.", "KYR;Kyrgyz Rep"]
    rows = "".join(f"{place};#NULL!;2;3;4;{number};6\r\n" for number, place in enumerate(places))
    Path("scores.csv").write_text(f"ctr;country;pdi;idv;mas;uai;ltowvs;ivr\r\n{rows}")
    scores = survey_of(load_spec(study(instruments=["hofstede"], reference=["scores.csv"])))[0].reference.hofstede
    assert [scores[code]["lto"] for code in ("MKD", "MNE", "SVN", "KOR", "CZE", "USA", "KGZ")] == list(range(2, 9))
    assert not {"MAC", "MNG", "CAF"} & scores.keys()
    assert capsys.readouterr().err.endswith("name no country: Africa East, Canada French.\n")


@pytest.mark.slow
def test_collected_answers_are_in_the_users_codes_and_half_points_are_two_halves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet("0 - Never|1 - Rarely|2 - Often|3 - Always|9 - No answer")
    survey, _ = survey_of(load_spec(study(**shares("0,0.7", "1,0.1", "2,0.1", "3,0.1"))))

    def scored(*cells):
        rows = "".join(f"m;DEU;en;FC;own;walk;{number};{cell}\n" for number, cell in enumerate(cells))
        Path("answers.csv").write_text(f"model;country;language;method;instrument;item;repetition;answer\n{rows}")
        return read_answers(CollectedRows(Path("answers.csv")), survey)

    answers = scored("0", "0,5", "2.5", "9")
    tables = analyse(answers, survey, 0)
    assert tables["distributions"]["share"].to_list() == [37.5, 12.5, 12.5, 12.5, 25]
    assert tables["items"].select("hard", "mean").row(0) == pytest.approx((37.5, (1 + 1.5 + 3.5) / 3))
    answers.write_parquet("ours.parquet")
    assert read_answers(CollectedRows(Path("ours.parquet")), survey).equals(answers)
    for cell, message in (("3.5", "between two points"), ("4", "not among the codes"), ("1.2", "not option numbers")):
        with pytest.raises(InputError, match=f"line 2: .*{message}"):
            scored(cell)
