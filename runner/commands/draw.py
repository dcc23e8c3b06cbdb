"""`report --slice`: the figures of one part of a study."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from runner.commands.build import build_results
from runner.commands.load import read_scored
from runner.commands.publish import SCORING_FILE
from runner.log.files import holds_a_log, require_run
from runner.report.figures.slice_folders import write_slice


def draw_slice(run: Path, wanted: Iterable[tuple[str, Sequence[str]]], notify: Callable[[str], None]) -> Path:
    """Returns the folder that it wrote. The tables, the page and the pooled figures stay as they are."""
    if (run / SCORING_FILE).is_file() and not holds_a_log(run):
        results = read_scored(run)
    else:
        require_run(run)
        results = build_results(run)
    folder, absent = write_slice(results, wanted)
    for sentence in absent:
        notify(sentence)
    return folder
