"""Tables with a row for each record of a CSV table."""

from collections.abc import Callable, Mapping

from runner.analysis.words import interval, language_name, number, plain
from runner.report import explorer
from runner.report.grid import Block, GridCell, GridRow, LaidOutTable, cell
from runner.report.study import Record, StudyView
from runner.survey.design import CELL

Column = Callable[[Record], GridCell]
Label = Callable[[Record], str]


def block(records: list[Record], stubs: Mapping[str, Label], columns: Mapping[str, Column], title: str = "") -> Block:
    """A column with nothing in it is left out."""
    cells = {name: [column(record) for record in records] for name, column in columns.items()}
    cells = {name: column for name, column in cells.items() if any(one.values for one in column)}
    rows = [
        GridRow(tuple(plain(label(record)) for label in stubs.values()), [column[index] for column in cells.values()])
        for index, record in enumerate(records)
    ]
    return Block(tuple(stubs), list(cells), rows, title=title)


def figure(name: str, digits: int = 1, link: Label = lambda _: "") -> Column:
    """A number, over its interval if the table has one."""
    return lambda record: cell(
        number(record[name], digits),
        interval(record.get(f"{name}_low"), record.get(f"{name}_high"), digits),
        link(record),
    )


def text(name: str) -> Column:
    return lambda record: cell(plain(str(record[name] or "")))


def field(name: str) -> Label:
    return lambda record: str(record[name] or "")


def explore(record: Record) -> str:
    """A link to the replies behind a record."""
    return explorer.link(**{key: record[key] for key in CELL if record.get(key) is not None})


def _asked(record: Record) -> str:
    return f"{record['method']}, {language_name(record['language'])}"


def by_country(
    study: StudyView, title: str, caption: str, records: list[Record], columns: dict[str, Column], **stubs: Label
) -> LaidOutTable:
    """A block for each country, with a row for each record."""
    stubs = {"Model": field("model"), "Asked": _asked, **stubs}
    parts = study.parts(records, "instrument", "country")
    return LaidOutTable(title, caption, [block(part, stubs, columns, study.title(shared)) for shared, part in parts])
