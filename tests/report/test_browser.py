import csv
import re
import shutil
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import runner
from runner.commands.build import build_results
from runner.judge.checks.audit import score_sheet, write_sample
from runner.report import write
from runner.report.explorer.build import build_explorer
from runner.report.figures.files import FIGURES, draw
from runner.report.figures.slices import StudySlice
from runner.report.figures.style import TALLEST, NothingToDrawError
from runner.report.study import StudyView
from runner.report.write import write_report
from tests.loopback import Answer, Loopback
from tests.report.browsing import LABEL_FAULTS, Keyboard, Mouse, opened
from tests.report.respondents import HOSTILE, make_survey, simulate, uniform
from tests.report.tools import program

pytestmark = pytest.mark.slow

FLAGS = ["--no-first-run"] + [
    f"--disable-{feature}" for feature in ("gpu", "quic", "background-networking", "component-update", "sync")
]
BENGALI = "আমি একমত, কারণ বিশ্বাস গুরুত্বপূর্ণ।"
REPLY = f"{BENGALI}\n\n{HOSTILE[0]} <!--<script>"


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A real run's folder, and the prompts that the host received."""
    folder = tmp_path_factory.mktemp("run")
    prompts = set()

    def script(call):
        prompts.add(call.prompt)
        if call.model in ("judge", "earlier"):
            return '{"answer": [2]}' if call.model == "judge" else '{"answer": [1]}'
        return Answer(REPLY, reasoning="Let me think.") if call.model == "talker" else "1"

    price = {"input": 1, "output": 2}
    with Loopback() as loopback, pytest.MonkeyPatch.context() as patch:
        for name, value in loopback.environment().items():
            patch.setenv(name, value)
        patch.setenv("no_proxy", "127.0.0.1")
        loopback.respond = script
        spec = {
            "providers": {"lab": {"kind": "openai", "base_url": loopback.url}},
            "models": [
                {"name": name, "provider": "lab", "model": name, "price": price} for name in ("terse", "talker")
            ],
            "judge": {"provider": "lab", "model": "judge", "price": price, "check": "short"},
            "judge_unreadable": False,
            "instruments": ["wvs"],
            "countries": ["BGD"],
            "languages": ["en", "native"],
            "methods": ["FC", "FO"],
            "repetitions": 2,
            "sampling": {"temperature": 0.7},
        }
        runner.run(spec | {"judge": spec["judge"] | {"model": "earlier"}}, out=folder, report=False)
        runner.run(spec, out=folder, report=False)
    sheet = write_sample(folder, None, size=8)
    rows = list(csv.DictReader(sheet.open(encoding="utf-8-sig", newline="")))
    sheet.write_text("id,answer\n" + "".join(f"{row['id']},{1 + (n < 6)}\n" for n, row in enumerate(rows)))
    score_sheet(folder, sheet)
    assert write_report(build_results(folder)) == []
    return folder, prompts


@pytest.fixture(scope="module")
def alone(run, tmp_path_factory):
    """A folder with nothing but the page, as when it is sent."""
    folder = tmp_path_factory.mktemp("alone")
    shutil.copy(run[0] / "report.html", folder)
    return folder


@pytest.fixture(scope="module", params=[1280, 390])
def page(request, browser, alone):
    """For tests that leave it as they found it."""
    with opened(browser, alone, request.param) as page:
        yield page


@pytest.fixture(
    params=[(Mouse, 1280), (Mouse, 390), (Keyboard, 1280), (Keyboard, 390)], ids=lambda p: f"{p[0].__name__}-{p[1]}"
)
def reader(request, browser, alone):
    kind, width = request.param
    with opened(browser, alone, width) as page:
        yield kind(page)


def test_a_reader_follows_a_cell_to_its_replies_keeps_the_address_and_goes_back(run, reader):
    page, prompts = reader.page, run[1]
    reader.go_to("Alignment")
    reader.open_cell(page.locator("#alignment"), row=3, column=1)
    expect(page.locator("#count")).to_have_text("Showing 12 of 22 that match.")
    expect(page.locator("#count")).to_be_focused()
    expect(page.locator(".card header").first).to_be_in_viewport()

    reader.choose(page.locator("select[name=item]"), "How much importance does God have")
    reader.write(page.locator("#search"), "ONERR")
    address = page.url
    assert address.endswith(
        "model=talker&country=BGD&language=bn&method=FO&instrument=wvs&persona=default&item=god&text=ONERR"
    )
    expect(page.locator(".card")).to_have_count(2)
    card = page.locator(".card").first
    expect(card.locator(".place")).to_contain_text("Bangladesh · Bengali · FO · god")
    assert card.locator(".reply").inner_text() == REPLY
    assert card.locator(".reply").get_attribute("lang") == "bn"
    expect(card.locator("dl")).to_have_text(re.compile(r"^Judge’s verdict2People’s key10 \(Very important\)$"))
    for part in (".prompt", ".judge-prompt"):
        reader.press(card.locator(f"{part} summary"))
        assert card.locator(f"{part} pre").first.inner_text() in prompts
    assert card.locator(".judge-prompt pre").last.inner_text() == '{"answer": [2]}'
    assert card.locator(".reasoning pre").text_content() == "Let me think."

    page.go_back()
    cell = page.locator("#alignment tr:has(a)").nth(3).locator("a").nth(1)
    expect(cell).to_be_focused()
    expect(cell).to_be_in_viewport(ratio=0.9)

    page.goto("about:blank")
    page.goto(address)
    expect(page.locator("#count")).to_have_text("Showing 2 of 2 that match.")
    reader.press(page.locator("#reset"))
    expect(page.locator("#count")).to_have_text("Showing 12 of 176 that match.")
    reader.choose(page.locator("select[name=outcome]"), "unreadable")
    unreadable = runner.load(run[0]).tables["outcomes"]["unreadable"].sum()
    expect(page.locator("#count")).to_contain_text(f" of {unreadable} that match.")
    assert page.url.endswith("#explorer?outcome=unreadable")


def test_a_reader_unfolds_warnings_slices_a_figure_points_saves_and_scrolls_a_table(run, reader):
    page, tables = reader.page, runner.load(run[0]).tables

    def saved(button):
        with page.expect_download() as download:
            reader.press(button)
        return download.value.path().read_bytes()

    reader.press(page.locator("#warnings summary"))
    expect(page.locator("#warnings li:visible").last).to_have_text(tables["warnings"]["text"][-1].replace("`", ""))

    reader.go_to("Alignment")
    assert saved(page.locator("#alignment button")) == (run[0] / "tables/alignment.tex").read_bytes()
    reader.choose(page.locator("#countries select"), "Method: FO")
    figure = page.locator("#countries figure:visible")
    expect(figure.locator("svg:visible")).to_contain_text("Bangladesh · English and Bengali · FO")
    assert page.url.endswith("#countries?show=Method%3A+FO")
    reader.point_at_last_mark(figure)
    soft = tables["alignment"].filter(model="talker", method="FO")["soft"].mean()
    expect(page.locator("#tooltip")).to_contain_text(f"Bangladesh, talker: {soft:.1f};")
    expect(page.locator("#tooltip")).to_be_in_viewport(ratio=1)
    reader.press(page.locator("#countries summary"))
    svg = ElementTree.fromstring(saved(page.locator("#countries button", has_text="one column")))
    assert svg.get("width") == "219pt"
    assert "Bengali · FO" in " ".join(svg.itertext())

    reader.scroll_right(page.locator("#baselines .scroll"))
    row = page.locator("#baselines tbody tr").first
    for part in (row.locator("td").last, row.locator("th")):
        expect(part).to_be_in_viewport(ratio=0.9)


def test_the_page_has_no_serious_fault_of_accessibility(page):
    unfold = "open => document.querySelectorAll('details').forEach((details) => details.open = open)"
    page.evaluate(unfold, True)
    faults = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    page.evaluate(unfold, False)
    serious = [fault for fault in faults if fault["impact"] in ("serious", "critical")]
    assert [(fault["id"], fault["nodes"][0]["html"]) for fault in serious] == []


def test_the_page_states_the_judges_check_the_cost_and_the_methods(page):
    expect(page.locator("#warnings")).to_contain_text("The judge is unfit")
    expect(page.locator("#judge_fitness tbody tr").first).to_contain_text("unfit")
    expect(page.locator("#judge_audit tbody tr").first).to_contain_text(re.compile(r"All\s*8\s*75.0"))
    expect(page.locator("#judge_agreement tbody tr").first).to_contain_text(re.compile(r"All\s*88\s*0.0"))
    expect(page.locator("#judge_confusion")).to_contain_text("Verdict")
    assert page.locator("#usage tbody tr", has_text="terse").locator("td").first.inner_text() == "88"
    expect(page.locator("#model_versions")).to_contain_text("fp_loopback")
    expect(page.locator("#credits")).to_contain_text("World Values Survey")
    for fact in ("terse and talker", "Bengali", "temperature 0.7", "are model-written", "it is unfit", "All 176"):
        expect(page.locator("#methods")).to_contain_text(fact)


def test_hostile_names_are_text_everywhere(hostile, browser):
    with opened(browser, hostile.folder) as page:
        assert page.locator("h1").inner_text() == HOSTILE[0]
        page.locator("#distributions select").select_option(index=2)
        expect(page.locator("#distributions figure:visible svg:visible")).to_contain_text(HOSTILE[1])
        assert page.locator("parsererror").count() == 0
        for row, name in enumerate(HOSTILE):
            page.locator("#alignment tbody a").nth(2 * row).click()
            page.wait_for_function("name => document.querySelector('.reply').textContent === name", arg=name)


def test_in_a_sampled_run_every_cell_of_every_table_has_rows(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(write, "build_explorer", lambda study, _: build_explorer(study, 70_000))
    monkeypatch.setattr(write, "FIGURES", {})
    results = simulate(
        tmp_path,
        lambda q, rng: "unclassifiable" if q.method == "FU" and rng.random() < 0.02 else uniform(q, rng),
        countries=["DEU", "BGD", "USA"],
        languages=["en", "native"],
        methods=["FC", "FU"],
        instruments=["wvs", "hofstede"],
        personas=["default", "none"],
        repetitions=3,
    )
    assert write_report(results) == []
    follow_all = """() => [...new Set([...document.querySelectorAll("td a")].map((a) => a.hash))].map((hash) => {
        history.replaceState(null, "", hash);
        follow();
        const chosen = [...document.querySelectorAll(".filters select")].filter((select) => select.value).length;
        const asked = new URLSearchParams(hash.split("?")[1]).size;
        return chosen === asked && document.querySelector(".card") ? "" : hash;
    })"""
    with opened(browser, tmp_path) as page:
        expect(page.locator("#explorer")).to_contain_text(re.compile(r"a sample: all \d+ unclassifiable.* Every cell"))
        page.evaluate("document.querySelector('main').hidden = true")  # no layout between the clicks
        empty = page.evaluate(follow_all)
        assert len(empty) > 100
        assert set(empty) == {""}


def test_right_to_left_text_runs_from_the_right_line_by_line(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(write, "FIGURES", {})
    reply = "Answer: 1.\nالأسرة مهمة جدا.\n1. نعم"
    write_report(simulate(tmp_path, models=["نموذج", "מודל"], repetitions=1, text=lambda *_: reply))
    left_edge = """(node, at) => {
        const range = new Range();
        range.setStart(node.firstChild, at);
        range.setEnd(node.firstChild, at + 1);
        return range.getBoundingClientRect().left;
    }"""
    with opened(browser, tmp_path) as page:
        shown = page.locator(".reply").first

        def x(words, offset=0):
            return shown.evaluate(left_edge, reply.index(words) + offset)

        assert x("Answer") < x("1.") < x("جدا.", 3) < x("جدا") < x("الأسرة")
        assert x("نعم") < x("1. نعم")
        first, second = (name.bounding_box()["x"] for name in page.locator(".facts bdi").all())
        assert first < second


def test_the_first_screen_has_the_gravest_warning_and_the_findings_to_scale(run, page):
    tables = runner.load(run[0]).tables
    headlines = tables["findings"].filter(level="study")
    gravest = page.locator("#warnings p")
    expect(gravest).to_contain_text(re.compile(rf"^{tables['warnings'].height} warning.*The judge is unfit"))
    expect(gravest).to_be_in_viewport(ratio=1)
    shown = page.locator(".topic > .finding")
    expect(shown.locator(".sentence")).to_have_text(headlines["text"].to_list())
    expect(shown.first).to_be_in_viewport(ratio=1)
    drawn = headlines.with_row_index().drop_nulls("estimate")
    assert drawn.height
    for at, estimate in drawn["index", "estimate"].rows():
        band, mark = (shown.nth(at).locator(part).bounding_box() for part in (".band", "circle"))
        from_zero = mark["x"] + mark["width"] / 2 - band["x"] - band["width"] / 2
        assert 6 * from_zero / band["width"] == pytest.approx(estimate, abs=0.5)
    expect(page.locator(".beside svg:visible")).to_be_in_viewport(
        ratio=0.9 if page.viewport_size["width"] > 1000 else 0.25
    )
    assert page.locator("a:not([href^='#'])").count() == 0  # nothing is dead when the page is sent alone


def test_every_figure_fits_a_page_and_no_label_is_clipped_or_overlaps_another(run, hostile, browser):
    long_names = [f"meta-llama/Llama-{n}-70B-Instruct-Turbo" for n in range(7)]
    crowded = (
        {"countries": list(make_survey().reference.items)[:60], "models": long_names[:2]},
        {"countries": ["DEU", "BGD", "USA"], "models": long_names, "instruments": ["wvs", "hofstede"]},
        {"instruments": ["wvs7"], "methods": ["FC", "FR", "FO"]},
    )
    svgs = [path.read_text("utf-8") for folder in (run[0], hostile.folder) for path in folder.glob("figures/*.svg")]
    for study in crowded:
        whole = StudySlice(StudyView(simulate("unused", repetitions=1, **study)))
        for figure in FIGURES.values():
            with suppress(NothingToDrawError):
                drawing = draw(figure, whole)
                svgs += [drawing.wide, drawing.narrow]
    assert max(int(re.search(r'height="(\d+)pt', svg)[1]) for svg in svgs) <= TALLEST
    page = browser.new_page(offline=True)
    page.set_content("".join(svgs))
    assert page.locator("text").count() > 4000
    assert page.evaluate(LABEL_FAULTS) == []
    page.close()
