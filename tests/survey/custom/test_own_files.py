"""A user's instruments, wording and figures, starting from the examples in the docs."""

import csv
import io
import json
import re
import tomllib
from pathlib import Path

import pytest
import xlsxwriter
from msgspec.structs import replace

from runner.errors import InputError
from runner.judge.prompt import judge_messages
from runner.survey.builtin import builtin_wording
from runner.survey.custom.assemble import build_survey, study_languages
from runner.survey.frames import DISTRIBUTION_FRAMES, JUDGE_FRAMES, QUESTION_FRAMES
from runner.survey.gaps import reference_gaps
from runner.survey.model import Persona
from runner.survey.prompts import option_order, question_messages

ROOT = Path(__file__).parents[3]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in sorted((ROOT / "docs").rglob("*.md")))
EXAMPLES = dict(re.findall(r"^`([\w.]+)`\n\n```\w+\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL))
ITEMS, SHARES = "vecinos.csv", "made_up_shares.csv"
ONLY_ENGLISH = builtin_wording(())


@pytest.fixture
def folder(tmp_path):
    for name, text in EXAMPLES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def build(folder, instruments=(ITEMS,), wording=(), reference=(), countries=("MEX",), key="mode", **more):
    return build_survey(
        instruments=instruments, wording=wording, reference=reference, countries=countries, key=key, base=folder, **more
    )[0]


def edit(folder, name, old, new):
    assert old in EXAMPLES[name]
    (folder / name).write_text(EXAMPLES[name].replace(old, new), encoding="utf-8")


def item_of(survey, name):
    return next(item for each in survey.wording.instruments.values() for item in each.items if item.id == name)


def ask(survey, item_id, country, language, method="FC", **persona):
    item = item_of(survey, item_id)
    order = option_order("", item, method, 0, 0)
    place = survey.countries[country]
    return question_messages(survey.wording, item, place, language, method, Persona(**persona), order, False)[0][
        "content"
    ]


def keys(survey):
    return {name: figures.key for name, figures in survey.reference.items["MEX"]["vecinos"].items()}


def rows_of(name):
    return list(csv.reader(io.StringIO(EXAMPLES[name])))


def test_the_spanish_study(folder):
    spec = json.loads(EXAMPLES["study.json"])
    survey = build(folder, spec["instruments"], reference=spec["reference"], countries=spec["countries"])
    assert study_languages(survey, "MEX", ["ES", "native"]) == ["es"]
    assert keys(survey) == {"confianza": (3,), "seguridad": (2,), "ayuda": (1,), "tiempo": (1, 2), "gasto": (2, 1)}
    assert keys(build(folder, reference=[SHARES], key="mean"))["seguridad"] == (3,)  # the mean is 2.5
    assert (reference_gaps(survey, ["MEX"]), list(survey.countries)) == ([], ["MEX"])
    assert [SHARES in credit for credit in survey.reference.credits] == [True]
    prompt = ask(survey, "seguridad", "MEX", "es", "FR")
    assert "una persona de México. Sexo: hombre. Edad: menos de 50 años." in prompt
    assert "vivir en México?\n1 = Muy seguro\n5 = Nada seguro\n" in prompt
    assert ask(survey, "seguridad", "MEX", "es", "FO", name="none").startswith(
        "¿Qué opina de esta afirmación? «Vivir en este país"
    )


def test_the_shipped_example_is_the_one_on_the_page():
    for name in (ITEMS, SHARES):
        assert (ROOT / "specs/own_instrument" / name).read_text(encoding="utf-8") == EXAMPLES[name]
    spec = (ROOT / "specs/own_instrument.json").read_text(encoding="utf-8")
    assert spec.replace("own_instrument/", "") == EXAMPLES["study.json"]


def test_the_page_names_every_frame():
    page = (ROOT / "docs/reference/frames.md").read_text(encoding="utf-8")
    assert [name for name in QUESTION_FRAMES | DISTRIBUTION_FRAMES | JUDGE_FRAMES if f"`{name}`" not in page] == []


def test_as_a_spanish_spreadsheet_saves_it(folder):
    clean = build(folder, reference=[SHARES])
    for name in (ITEMS, SHARES):
        header, *rows = rows_of(name)
        if name == SHARES:
            rows = [
                ["México", row[1].upper(), *row[2:4], f"{float(row[4]) * 100:.1f}".replace(".", ",")] for row in rows
            ]
        with (folder / name).open("w", encoding="cp1252", newline="") as file:
            csv.writer(file, delimiter=";").writerows(
                [["Encuesta"], [], [f" {cell.title()}" for cell in header], *rows]
            )
    assert build(folder, reference=[SHARES]) == clean


def test_a_workbook_with_a_column_for_each_option(folder):
    header, *rows = rows_of(ITEMS)
    with xlsxwriter.Workbook(folder / "vecinos.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["ID", *header[1:6], *header[7:], "notes", *(f"Option {n}" for n in range(1, 6))])
        for line, row in enumerate(rows, 1):
            labels = [f"{n}. {label}" if label else n for n, label in enumerate(row[6].split("|"), 1)]
            sheet.write_row(line, 0, [*row[:2], row[2] and int(row[2]), *row[3:6], *row[7:], "-", *labels])
    assert build(folder, ["vecinos.xlsx"]) == build(folder)


def test_a_sheet_in_two_languages_equals_the_document(folder):
    lines = ["item,kind,theme,language,question,options,proposition"]
    for language, text in tomllib.loads(EXAMPLES["work.toml"])["items"][0]["text"].items():
        settings = "Ordinal,Work" if language == "en" else ","
        lines.append(
            f"overtime,{settings},{language},{text['question']},{'|'.join(text['options'])},{text['proposition']}"
        )
    (folder / "work.csv").write_text("\n".join(lines), encoding="utf-8")
    survey = build(folder, ["work.csv"], countries=["AUT"])
    assert survey == build(folder, ["work.toml"], countries=["AUT"])
    assert study_languages(survey, "AUT", ["en", "native"]) == ["en", "de"]
    assert reference_gaps(survey, ["AUT"])[0].startswith("AUT: no human answers to work")


def test_rewording_changes_only_what_it_names(folder):
    survey = build(folder, ["wvs", "hofstede"], ["reworded.toml", "official.csv"], countries=["DEU"])
    assert "sind Sie zurzeit?\n1. Sehr glücklich\n" in ask(survey, "happiness", "DEU", "de")
    assert "Leben?\n1 = Äußerst wichtig\n10 = Völlig unwichtig\n" in ask(survey, "god", "DEU", "de", "FR")
    assert "Bildung: Promotion." in ask(survey, "god", "DEU", "de", education="doctorate")
    assert "vertrauen?\n1. Ja\n" in ask(survey, "trust", "DEU", "de")
    assert "Wie ist Ihre Gesundheit?\n1. Sehr gut\n" in ask(survey, "q18", "DEU", "de")
    assert ask(survey, "god", "DEU", "en").startswith("You live in Germany. You are male, aged under 50.\n\nHow much")
    [judge] = judge_messages(
        survey.wording, item_of(survey, "god"), survey.countries["DEU"], "en", "FO", Persona(), False
    )
    assert re.match(r'Which option.*\n\{\{reply\}\}\n.*\{"answer"', judge["content"], re.DOTALL)
    assert list(build(folder, ["wvs"], ["official.csv"]).wording.instruments) == ["wvs"]


def test_a_further_language(folder):
    survey = build(folder, ["meals.json"], ["french.toml"], countries=["CHE"])
    assert study_languages(survey, "CHE", ["native"]) == ["fr"]
    assert ask(survey, "dinner", "CHE", "fr").startswith(
        "Répondez comme une personne de ce pays : Suisse. Sexe : homme."
    )


def test_the_error_for_a_language_without_frames_is_a_working_wording_file(folder):
    with pytest.raises(InputError, match="Language 'fr' lacks") as error:
        study_languages(build(folder, ["meals.json"], builtin=ONLY_ENGLISH), "MEX", ["fr"])
    (folder / "mend.toml").write_text(str(error.value).partition("\n\n")[2], encoding="utf-8")
    survey = build(folder, ["meals.json"], ["mend.toml"], builtin=ONLY_ENGLISH)
    assert "from Mexique. Sex: male." in ask(survey, "dinner", "MEX", "fr")


def test_a_language_needs_the_frames_for_distributions_only_under_those_methods(folder):
    survey = build(folder, ["meals.json"], ["french.toml"], builtin=ONLY_ENGLISH)
    assert ask(survey, "dinner", "MEX", "fr")
    with pytest.raises(InputError, match="'fr' lacks words for method FP") as error:
        ask(survey, "dinner", "MEX", "fr", "FP")
    (folder / "more.toml").write_text(str(error.value).partition("\n\n")[2], encoding="utf-8")
    assert "letter only" in ask(
        build(folder, ["meals.json"], ["french.toml", "more.toml"], builtin=ONLY_ENGLISH), "dinner", "MEX", "fr", "FP"
    )


def test_a_regional_language_inherits_frames(folder):
    edit(folder, ITEMS, ",es,", ",es_MX,")
    survey = build(folder)
    assert study_languages(survey, "MEX", ["es-MX"]) == ["es-mx"]
    assert "una persona de México" in ask(survey, "ayuda", "MEX", "es-mx")


def test_a_language_that_items_lack(folder):
    with pytest.raises(InputError, match=r"native language of Thailand \(THA\) is 'th'.*\(en, ar, bn, de, "):
        study_languages(build(folder, ["wvs"], countries=["th"]), "THA", ["en", "native"])
    with pytest.raises(InputError, match=r"'en' has no wording for any item of instrument 'vecinos'.*\(es\)"):
        study_languages(build(folder), "MEX", ["en"])
    assert study_languages(build(folder, ["wvs"]), "USA", ["en", "native"]) == ["en"]


def test_a_resumed_run_keeps_its_wording(folder):
    old = builtin_wording()
    old = replace(old, frames={"en": old.frames["en"] | {"cue_fo": "Decide."}})
    assert ask(build(folder, ["wvs"], builtin=old), "god", "MEX", "en", "FO").endswith("Decide.")


def test_own_figures_replace_only_what_they_cover(folder):
    (folder / "trust.csv").write_text("country,item,option,percent,n\nde,trust,1,60%,900\nde,trust,2,39,900")
    (folder / "later.csv").write_text("country,pdi,idv,mas,uai,lto,ivr\nUSA,1,#NULL!,,,,")
    survey = build(folder, ["wvs", "hofstede"], reference=["scores.csv", "trust.csv", "later.csv"])
    germany, scores = survey.reference.items["DEU"]["wvs"], survey.reference.hofstede
    assert (germany["trust"].key, germany["trust"].n, germany["god"].key) == ((1,), 900, (1,))
    assert germany["trust"].shares == pytest.approx((60 / 99, 39 / 99))
    assert (scores["DEU"]["idv"], scores["USA"]["pdi"], scores["USA"]["idv"]) == (70, 1, 91)
    assert survey.reference.credits[-1] == "Earlier Hofstede scores fill the empty cells of later.csv for USA."
    assert reference_gaps(survey, ["DEU", "HND", "EGY", "CUB"])[:3] == [
        "HND, CUB: no human answers to wvs, so no alignment score; order and stability are still analysed.",
        "EGY: no human key for homosexuality in wvs, which alignment leaves out.",
        "HND: no Hofstede score for lto, ivr.",
    ]


def test_an_id_that_two_instruments_share(folder):
    edit(folder, "work.toml", 'overtime"', 'trust"')
    (folder / "t.csv").write_text("country,item,option,share\nde,trust,1,.5\nde,trust,2,.3\nde,trust,3,.2")
    assert build(folder, ["work.toml"], reference=["t.csv"]).reference.items["DEU"]["work"]["trust"].key == (1,)
    with pytest.raises(InputError, match=r"line 2: .*Write wvs\.trust or work\.trust"):
        build(folder, ["wvs", "work.toml"], reference=["t.csv"])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (ITEMS, "ayuda,cat", "Confianza,cat", "line 4: duplicate id 'Confianza' in 'es': see line 2"),
        (ITEMS, "categorical", "categorial", "line 4: unknown kind .* Did you mean 'categorical'"),
        (ITEMS, "several,2", "several,", "line 5: kind 'several' needs picks"),
        (ITEMS, "ranked,2", "ranked,4", "line 6: kind 'ranked' needs picks, from 2 to 3"),
        (ITEMS, "categorical,", "categorical,2", "line 4: picks is 2"),
        (ITEMS, "Poco|Nada", "Poco|Nada|", "line 2: option 5 is empty"),
        (ITEMS, "Deporte", "", "line 5: option 2 is empty"),
        (ITEMS, "Deporte", "familia", "line 5: duplicate option"),
        (ITEMS, "Mucho|Bastante|Poco|Nada", "Mucho/Nada", "line 2: an item needs 2 to 100 options"),
        (ITEMS, "vecinos.,", "vecinos.,¿Y?", "line 2: .*both a proposition and"),
        (ITEMS, "Gobierno,es", "Gobierno,español", "line 6: 'español' is not a language code"),
        (ITEMS, "ayuda,categorical,,Familia,es", "confianza,categorical,,,en", "line 4: column 'kind' has"),
        (ITEMS, "ayuda,categorical,,Familia,es", "confianza,,,,en", "line 4: .*has 4 options, but 3"),
        (ITEMS, "options", "optoins", "unknown column 'optoins'"),
        (SHARES, "confianza,,4", "confianza,,5", "line 5: option 5 is out of range"),
        (SHARES, "confianza,,4", "confianza,,3", "line 5: duplicate share .*line 4"),
        (SHARES, "MEX,confianza,,4,0.20\n", "", "line 2: .*no row for option 4"),
        (SHARES, "4,0.20", "4,0.10", "line 2: .*add up to 0.9, not 1"),
        (SHARES, "4,0.20", "4,20", "line 5: the share '20' is not between 0 and 1"),
        (SHARES, "4,0.20", "4,-0.2", "line 5: the share '-0.2'"),
        (SHARES, "4,0.20", "4,", "line 5: column 'share' is empty"),
        (SHARES, "A mi familia", "A mi famila", "line 11: .*Did you mean 'A mi familia'"),
        (SHARES, "MEX,tiempo,,1", "MEX,tienpo,,1", "line 14: unknown item .* Did you mean 'tiempo'"),
        (SHARES, "MEX,tiempo,,1", "Mexcio,tiempo,,1", "line 14: unknown country"),
        (SHARES, "gasto,1,1", "gasto,,1", "line 18: .*need a column 'rank'"),
        (SHARES, "gasto,2,3", "gasto,3,3", "line 23: rank 3 is out of range"),
        ("scores.csv", "Honduras", "de", "line 3: duplicate country DEU"),
        ("scores.csv", "lto", "long", "line 1: missing column 'lto'"),
        ("work.toml", ', "Nie"', "", "line 11: .*has 3 options, but 2"),
        ("work.toml", "theme", "thene", "line 4: .*Did you mean 'theme'"),
        ("reworded.toml", "items.happiness", "items.hapiness", "line 1: .*Did you mean 'happiness'"),
        ("reworded.toml", '"Völlig unwichtig",', '"a", "b",', "line 4: .*has 10 options, but 3"),
        ("reworded.toml", "de.items.happiness", "th.items.happiness", "line 1: .*has 4 options, but 0"),
        ("reworded.toml", "persona =", "persnoa =", "line 11: .*Did you mean 'persona'"),
        ("reworded.toml", "{country}", "{contry}", "line 11: .*Did you mean {country}"),
        ("reworded.toml", "{reply}", "", "line 12: .*must hold {reply} once"),
        ("french.toml", '"BEL"', '"Atlantis"', "line 2: .*unknown country"),
    ],
)
@pytest.mark.slow
def test_a_fault_is_named_with_file_and_line(folder, name, old, new, message):
    edit(folder, name, old, new)
    with pytest.raises(InputError, match=f"{re.escape(name)}.*{message}"):
        build(folder, ["wvs", ITEMS, "work.toml"], ["reworded.toml", "french.toml"], [SHARES, "scores.csv"])


def test_fractions_among_percentages_are_refused(folder):
    header, *rows = rows_of(SHARES)
    rows = [[*row[:4], row[4] if row[1] == "tiempo" else row[4].removeprefix("0.")] for row in rows]
    (folder / SHARES).write_text("\n".join(map(",".join, [header, *rows])))
    with pytest.raises(InputError, match=r"line 14: .*read as percentages"):
        build(folder, reference=[SHARES])


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"countries": ["de", "Germany"]}, "duplicate country: 'de' and 'Germany' are both DEU"),
        ({"instruments": ["wvs", "WVS"]}, "duplicate instrument 'wvs'"),
        ({"instruments": ["hofsted"]}, "Did you mean 'hofstede'"),
        ({"instruments": ["wvs.csv"]}, "is built in. Rename the file"),
        ({"instruments": ["vecino.csv"]}, "no such file"),
    ],
)
def test_faults_in_the_spec(folder, choice, message):
    with pytest.raises(InputError, match=message):
        build(folder, **choice)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "many.csv",
            "id,kind,language,question,options\n" + "".join(f"q{n},ordinal,en,Why?,a|b\n" for n in range(20_001)),
        ),
        ("many.json", json.dumps({"items": [{}] * 20_001})),
    ],
    ids=["table", "document"],
)
def test_an_instrument_past_the_limit_is_refused_before_its_items_are_checked(folder, name, text):
    (folder / name).write_text(text)
    with pytest.raises(InputError, match="the limit is 20,000"):
        build(folder, instruments=[name])
