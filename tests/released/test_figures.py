"""Every release must open `format_1_shards.tar.xz` and give its figures. Release 72cab61 wrote it, for good.

`study` was run in two shards: a live model and a batched one, a checked judge, five methods, two languages and the
control, with refusals, cut replies and invalid verdicts among the replies. `scored` is `score` on `collected.csv`.
"""

import json
import math
import re
import shutil
import tarfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runner
from tests.driving import cli, status

pytestmark = pytest.mark.slow

# Released figures that were wrong, by table: the columns that have been corrected since, each with the reason.
CORRECTED = {
    "contrasts": dict.fromkeys(
        ("difference_items_low", "difference_items_high", "p_items"),
        "where a few items carry the difference, the interval over ten items held the truth 85% of the time",
    ),
    "reliability": {"alpha": "chance was taken across unlike scales, so dice seemed to agree"},
}


@pytest.fixture(autouse=True)
def _old_runs(server):
    with tarfile.open(Path(__file__).parent / "format_1_shards.tar.xz") as archive:
        archive.extractall("released", filter="data")
    shutil.copytree("released", ".", dirs_exist_ok=True)
    for tables in ("study/tables", "scored/tables"):
        shutil.rmtree(tables)


def is_same(now, then):
    """As text, but for fractions, whose last digit depends on the order of a sum."""
    are_fractions = all(re.fullmatch(r"-?\d+(\.\d+|(\.\d+)?e-\d+)", text or "") for text in (now, then))
    return now == then or (are_fractions and math.isclose(float(now), float(then), rel_tol=1e-12, abs_tol=1e-15))


def assert_same_figures(folder):
    """A table may gain columns. Those that it had keep every cell."""
    tables = sorted(Path("released", folder, "tables").glob("*.csv"))
    assert len(tables) > 20
    for path in tables:
        then = pl.read_csv(path, infer_schema=False).drop(CORRECTED.get(path.stem, ()))
        now = pl.read_csv(Path(folder, "tables", path.name), infer_schema=False)
        for name in then.columns:
            assert [pair for pair in zip(now[name], then[name], strict=True) if not is_same(*pair)] == [], (path, name)
    for path in Path("released", folder).glob("*.parquet"):
        then = pl.read_parquet(path)
        assert_frame_equal(pl.read_parquet(Path(folder, path.name)).select(then.columns), then)


def test_the_study_gives_the_same_figures():
    cli("report", "study", "--tables-only")
    assert_same_figures("study")
    assert status("study").items() >= json.loads(Path("status.json").read_text()).items()


def test_a_resume_makes_no_call_and_changes_no_figure(server):
    assert runner.run("study.json", out="study", report=False, allow_endpoint_change=True).complete
    assert server.calls == []
    cli("report", "study", "--tables-only")
    assert_same_figures("study")


def test_a_scored_folder_opens_and_its_file_scores_the_same():
    released = pl.read_csv("released/scored/tables/dimensions.csv")
    assert runner.load("scored").tables["dimensions"]["score"].to_list() == released["score"].to_list()
    cli("score", "collected.csv", "--out", "scored")
    assert_same_figures("scored")
