"""Dry runs of studies far wider than any that is run here, under a cap on memory."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.work import WIDE_COUNTRIES, Work, prepared_study
from runner.files.limits import MAX_ITEMS

_CAPPED = ("prlimit", f"--as={3 << 30}")
_REFUSED = ("sh", "-c", '"$@"; test $? = 2', "sh")  # succeeds if the command exits as for bad input


def _timed(work: Work, name: str, *, refused: bool = False) -> Row:
    process = work.run([*(_REFUSED if refused else ()), *_CAPPED, *work.command, "--dry-run"]).process
    figure = f"{'refused in ' * refused}{process.seconds:.1f} s, {process.peak_bytes / 1e6:.0f} MB"
    return Row(f"Dry run within 3 GB: {name}", figure, "works, or meets a limit", True)


def _write_items(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.write("item,kind,language,question,options\n")
        file.writelines(f"q{n},ordinal,en,How good is thing {n}?,Good|Fair|Bad\n" for n in range(count))


def dry_runs(bench: Bench) -> Iterator[Row]:
    personas = [{"name": f"person-{n}", "age": 18 + n % 75, "education": f"{n // 75} years"} for n in range(3000)]
    design = {"instruments": ["wvs7"], "countries": WIDE_COUNTRIES, "languages": ["en"], "methods": ["FC"]}
    with prepared_study(bench.host, 1, design | {"personas": personas}) as work:
        yield _timed(work, "3,000 personas, 50 countries and 173 items")
    for count in (MAX_ITEMS, 500_000):
        with prepared_study(bench.host, 1, design | {"instruments": ["items.csv"], "countries": ["DEU"]}) as work:
            _write_items(work.folder / "items.csv", count)
            yield _timed(work, f"{count:,} items", refused=count > MAX_ITEMS)
