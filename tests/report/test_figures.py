import re
from dataclasses import replace
from xml.etree import ElementTree

import polars as pl
import pytest

from runner.errors import InputError
from runner.report import write
from runner.report.figures import pdf
from runner.report.figures.slice_folders import write_slice
from runner.report.figures.slices import StudySlice, named_slice
from runner.report.figures.style import ONE_COLUMN, TWO_COLUMNS, NothingToDrawError
from runner.report.study import StudyView
from tests.driving import cli
from tests.report.respondents import simulate


def respond(question, rng):
    """The people's key, but for `trust` when reversed. The model `contrary` and the control take the last options."""
    item = question.item
    if question.model == "contrary" or question.persona == "none":
        return list(range(item.n_options, item.n_options - item.picks, -1))
    if (item.id, question.method) == ("trust", "FR"):
        return [3 - question.key[0]]
    return list(question.key) or list(range(1, item.picks + 1))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    grid = {"models": ["knowing", "contrary"], "countries": ["DEU", "JPN"], "methods": ["FC", "FR"]}
    folder = tmp_path_factory.mktemp("figures")
    return StudyView(simulate(folder, respond, personas=["default", "none"], repetitions=2, **grid))


def drawn(name, study, width=TWO_COLUMNS, **chosen):
    part = StudySlice(study, {column: [level] for column, level in chosen.items()})
    return ElementTree.fromstring(write.FIGURES[name].plan(part).svg(width))


def words(svg, tag="text"):
    return [element.text for element in svg.findall(f".//{{*}}{tag}")]


@pytest.mark.slow
def test_the_map_has_every_country_in_its_zone_and_each_studied_one_where_the_table_puts_it(study):
    tips = words(drawn("map", study, model="knowing"), "title")
    assert len(tips) == len(study.survey.reference.map) + 2
    assert any(tip.startswith("Japan (Confucian)") for tip in tips)
    cells = study.table("map").filter(model="knowing", country="DEU", persona="default")
    assert f"Germany, as answered: {cells['x'].mean():.2f}, {cells['y'].mean():.2f}".replace("-", "−") in tips


@pytest.mark.slow
def test_a_score_stands_against_both_baselines_and_the_control_is_not_pooled_with_it(study):
    cell = study.table("alignment").filter(model="knowing", country="JPN", method="FC", persona="default")
    human, blind = (100 - cell[name].item() for name in ("soft_human", "soft_blind"))
    said = f": 100.0; +{human:.1f} against one respondent; +{blind:.1f} against country-blind"
    assert f"Japan, knowing{said}" in words(drawn("countries", study, method="FC"), "title")
    assert f"Japan{said}" in words(drawn("world", study, method="FC", model="knowing"), "title")


def test_the_question_that_order_moves_comes_first_with_its_text_and_both_distributions(study):
    svg = drawn("order", study, model="knowing", country="DEU")
    assert words(svg)[0] == "1. trust: 100% apart"
    assert "can one trust most people" in words(svg)[1]
    assert [word.split(": ")[1] for word in words(svg) if re.match(r"2\. ", word)] == ["0% apart"]
    bars = [tip.rpartition(": ")[2] for tip in words(svg, "title") if tip.endswith("%")]
    assert bars[:4] == ["0.0%", "100.0%", "100.0%", "0.0%"]


def test_the_distance_from_people_is_the_share_that_does_not_overlap(study):
    shares = study.survey.reference.items["DEU"]["wvs"]["god"].shares
    headings = words(drawn("distributions", study, model="contrary", country="DEU"))
    assert any(word.endswith(f". god: {100 * (1 - shares[-1]):.0f}% apart") for word in headings)


def test_the_question_that_a_paraphrase_moves_comes_first(study):
    first = study.results.answers.filter(model="knowing", method="FC", country="DEU", persona="default")
    other = pl.when(item="happiness").then(pl.lit([4], first.schema["answer"])).otherwise("answer")
    second = first.with_columns(answer=other, paraphrase=pl.lit(1, first.schema["paraphrase"]))
    svg = drawn("wording", StudyView(replace(study.results, answers=pl.concat([first, second]))))
    assert [word for word in words(svg) if re.search(r" [1-9]\d*% apart", word)] == ["1. happiness: 100% apart"]


@pytest.mark.parametrize(
    ("name", "chosen", "lack"),
    [
        ("order", {"method": "FC"}, "the method FR or FS"),
        ("openness", {}, "the method FO or FU"),
        ("wording", {}, "paraphrases"),
        ("dimensions", {}, "the instrument hofstede"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_what_it_lacks(study, name, chosen, lack):
    with pytest.raises(NothingToDrawError, match=lack):
        drawn(name, study, **chosen)


def test_a_slice_is_named_by_code_or_name_and_has_a_folder_of_its_own(study, monkeypatch):
    monkeypatch.setattr(pdf, "to_pdf", str.encode)
    folder, absent = write_slice(study.results, [("Model", ["knowing"]), ("country", ["germany", "deu"])])
    assert folder.name == "model-knowing-country-deu"
    assert len(absent) == 4
    for name, width in (("map", TWO_COLUMNS), ("map--column", ONE_COLUMN)):
        svg = ElementTree.parse(folder / f"{name}.svg").getroot()
        assert (svg.get("width"), svg.get("viewBox").split()[2]) == (f"{width}pt", str(width))
        assert {element.get("font-size") for element in svg.iter()} == {"7", None}
        assert "knowing · Germany" in " ".join(words(svg))


@pytest.mark.slow
def test_a_later_report_draws_each_slice_again_and_removes_one_that_the_study_has_lost(study, monkeypatch, tmp_path):
    monkeypatch.setattr(pdf, "to_pdf", str.encode)
    monkeypatch.setattr(write, "FIGURES", {})
    earlier = replace(study.results, folder=tmp_path)
    kept, lost, shared = (
        write_slice(earlier, [(factor, [level])])[0]
        for factor, level in (("country", "DEU"), ("country", "JPN"), ("model", "knowing"))
    )
    (shared / "mine.svg").write_text("mine")

    problems = write.write_report(simulate(tmp_path, models=["later"], repetitions=1))

    assert "later" in words(ElementTree.parse(kept / "countries.svg"))
    assert not (kept / "order.pdf").exists()
    assert not lost.exists()
    assert [path.name for path in shared.iterdir()] == ["mine.svg"]
    assert problems[0].startswith("The slice figures/country-jpn was removed. The study has no country 'JPN'.")


@pytest.mark.parametrize(("factor", "level", "says"), [("contry", "DEU", "'country'"), ("country", "FRA", "DEU, JPN")])
def test_an_unknown_slice_is_refused_with_what_there_is(study, factor, level, says):
    with pytest.raises(InputError, match=says):
        named_slice(study, [(factor, [level])])


@pytest.mark.slow
def test_report_draws_a_slice_of_scored_answers(tmp_path):
    (tmp_path / "answers.csv").write_text(
        "model,country,language,method,instrument,item,repetition,answer\nm,DEU,en,FC,wvs,trust,0,1\n"
    )
    cli("score", tmp_path / "answers.csv", "--out", tmp_path / "out", "--tables-only")
    cli("report", tmp_path / "out", "--slice", "country=DEU")
    assert b"/MediaBox [0 0 219 " in (tmp_path / "out/figures/country-deu/countries--column.pdf").read_bytes()
