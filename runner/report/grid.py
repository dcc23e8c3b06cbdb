"""A laid-out table, which the page and LaTeX both print. Every string in it is plain, unescaped text."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Value:
    text: str
    interval: str = ""
    best: bool = False


@dataclass(frozen=True)
class GridCell:
    values: tuple[Value, ...] = ()  # none: nothing to show
    link: str = ""  # the explorer's filter, as a URL fragment


@dataclass(frozen=True)
class GridRow:
    labels: tuple[str, ...]
    cells: list[GridCell]
    heading: str = ""  # consecutive rows with the same heading stand under it
    baseline: bool = False


@dataclass(frozen=True)
class Block:
    """As much of a table as can be read at once."""

    stubs: tuple[str, ...]
    columns: list[str]
    rows: list[GridRow]
    groups: list[tuple[str, int]] = field(default_factory=list)  # headings over the columns, each with its span
    title: str = ""

    def group_starts(self) -> set[int]:
        spans = [span for _, span in self.groups]
        return {sum(spans[:i]) for i in range(len(spans))}


@dataclass(frozen=True)
class LaidOutTable:
    title: str
    caption: str
    blocks: list[Block]
    note: str = ""  # what it leaves out


def cell(text: str, interval: str = "", link: str = "") -> GridCell:
    return GridCell((Value(text, interval),), link) if text else GridCell(link=link)
