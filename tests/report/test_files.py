import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from runner.report import write
from runner.report.figures import pdf
from runner.report.write import write_report
from tests.report.respondents import HOSTILE, make_survey, simulate

SPECS = Path(__file__).parents[2] / "specs"
SCORED = {"countries", "world", "contrasts", "themes"}


def drawn(folder):
    return {path.stem.split("--")[0] for path in folder.glob("figures/*.svg")}


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("study", "figures", "says"),
    [
        ({"repetitions": 1}, SCORED | {"map", "distributions"}, "One repetition gives no interval"),
        (
            {"instruments": ["hofstede"], "countries": ["DEU", "BGD", "USA"], "methods": ["FU"]},
            {"correlations", "dimensions", "distributions"},
            "There are no alignment scores",
        ),
        ({"respond": lambda *_: "pending", "instruments": ["wvs", "hofstede"]}, set(), "No model has replied yet"),
        ({"respond": lambda *_: "refused", "methods": ["FC", "FR"]}, SCORED, "lacks an answer to happiness, trust"),
        (
            {
                "survey": make_survey(["MEX"], ["own_instrument/vecinos.csv"], SPECS),
                "countries": ["MEX"],
                "languages": ["es"],
                "methods": ["FR", "FS"],
                "personas": ["default", "none"],
            },
            {"distributions"},
            "no persona",
        ),
    ],
    ids=["one repetition", "only Hofstede", "all pending", "all refused", "own instrument without reference"],
)
@pytest.mark.slow
def test_any_part_of_the_grid_has_a_report(tmp_path, monkeypatch, study, figures, says):
    monkeypatch.setattr(pdf, "to_pdf", str.encode)
    assert write_report(simulate(tmp_path, **study)) == []
    assert drawn(tmp_path) == figures
    assert re.search(says, page(tmp_path))
    assert not re.search(
        r"\b(None|nan|NaN|undefined)\b[^.]", re.sub(r"<script.*|ρ is undefined", "", page(tmp_path), flags=re.S)
    )


@pytest.mark.slow
def test_each_figure_is_well_formed_svg_with_names_as_text_and_a_pdf(hostile):
    texts = set()
    for path in hostile.folder.glob("figures/*.svg"):
        elements = list(ElementTree.parse(path).iter())
        assert {e.tag.split("}")[1] for e in elements} <= {"svg", "path", "rect", "line", "text", "title"}
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        texts |= {element.text for element in elements}
    assert {HOSTILE[1], HOSTILE[2], "constructor", "বাংলা"} <= texts


def test_bengali_vowel_signs_get_room_in_a_pdf(monkeypatch):
    monkeypatch.setattr(pdf.vl_convert, "svg_to_pdf", str)
    svg = '<text x="1">&lt;বাংলা</text><text>Köln – Bonn</text>'
    assert pdf.to_pdf(svg) == svg.replace('x="1"', 'x="1" dx="0.00em 0.00em 0.00em 0.00em 0.62em 0.00em"')


@pytest.mark.slow
def test_a_failed_figure_costs_only_itself_and_leaves_no_old_file(tmp_path, monkeypatch):
    results = simulate(tmp_path)
    (tmp_path / "figures").mkdir()
    (tmp_path / "tables").mkdir()
    kept = ["figures/mine.svg", "tables/alignment.csv", "tables/mine.tex"]
    stale = ["figures/map.svg", "figures/dimensions--en.pdf", "tables/judge_fitness.tex"]
    for name in kept + stale:
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(pdf, "to_pdf", str.encode)
    monkeypatch.setitem(write.FIGURES, "map", replace(write.FIGURES["map"], plan=lambda part: 1 / 0))

    (problem,) = write_report(results)

    assert problem.startswith("The figure “map” could not be made")
    assert "The figure “map” could not be made" in page(tmp_path)
    assert drawn(tmp_path) == SCORED | {"distributions", "mine"}
    assert [(tmp_path / name).read_text() for name in kept] == ["old"] * 3
    assert not any((tmp_path / name).exists() for name in stale)


@pytest.mark.slow
def test_huge_replies_are_clipped_and_the_page_stays_under_15_mb(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "FIGURES", {})
    serial = iter(range(10**6))
    results = simulate(tmp_path, repetitions=30, text=lambda *_: f"{next(serial)}" + "<আ" * 30_000)
    assert write_report(results) == []
    assert 10e6 < (tmp_path / "report.html").stat().st_size < 15e6
    assert "are clipped, and marked so" in page(tmp_path)
    assert "Clipped here: 40,00" in page(tmp_path)


@pytest.mark.slow
def test_a_table_too_large_for_the_page_says_so_and_is_whole_in_latex(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "FIGURES", {})
    monkeypatch.setattr(write, "TABLE_BYTES", 1)
    write_report(simulate(tmp_path, countries=["DEU", "JPN"]))
    assert "the page shows 1 of its 2 parts" in page(tmp_path)
    assert "Japan" in (tmp_path / "tables" / "baselines.tex").read_text()


@pytest.mark.slow
def test_with_too_many_cells_the_last_personas_are_left_to_the_csv_files_and_the_table_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "FIGURES", {})
    monkeypatch.setattr("runner.report.study.MOST_CELLS", 4)
    write_report(simulate(tmp_path, personas=["nurse", "farmer", "clerk"], methods=["FC", "FR"], repetitions=1))
    latex = (tmp_path / "tables" / "baselines.tex").read_text()
    assert [name in latex for name in ("nurse", "farmer", "clerk")] == [True, True, False]
    assert all("Rows for the last 1 persona are only in the CSV files." in text for text in (latex, page(tmp_path)))
