import csv

import pytest

from runner.report.write import write_report
from tests.report.respondents import HOSTILE, knowing, make_survey, simulate


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A written report whose every name is one of the hostile texts, on an own instrument in Bengali."""
    folder = tmp_path_factory.mktemp("hostile")
    labels = [text.replace("|", "").replace("[1]", "[x]") for text in HOSTILE if text.isprintable()]
    with (folder / "own.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [
            (f"item{n}", "ordinal", theme, "bn", "আপনি কি সুখী?", "|".join(labels)) for n, theme in enumerate(labels)
        ]
        csv.writer(file).writerows([("item", "kind", "theme", "language", "question", "options"), *rows])
    shares = [f"BGD,item{n},{o + 1},{int(o == 0)}\n" for n in range(len(labels)) for o in range(len(labels))]
    (folder / "shares.csv").write_text("".join(["country,item,option,share\n", *shares]))
    survey = make_survey(["BGD"], ["own.csv"], folder, reference=["shares.csv"])
    study = {"countries": ["BGD"], "languages": ["bn"], "methods": ["FC", "FR"], "repetitions": 2, "survey": survey}
    results = simulate(folder, knowing(0.5), models=HOSTILE, name=HOSTILE[0], text=lambda q, _: q.model, **study)
    assert write_report(results) == []
    return results
