"""Tables as LaTeX that needs only booktabs and compiles with pdflatex, whatever the names in it hold."""

import unicodedata
from itertools import groupby

from runner.analysis.words import shorten
from runner.report.grid import Block, GridCell, GridRow, LaidOutTable

LINES_A_FLOAT = 42
FLOATS_A_FLUSH = 12  # LaTeX gives up when too many floats wait
LONGEST_LABEL = 60

_SYMBOLS = {
    **{character: "\\" + character for character in "&%$#_"},
    "{": r"$\{$",
    "}": r"$\}$",
    "\\": r"$\backslash$",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    '"': "''",
    "`": "{`}",
    # After `\\` or a rule, a bare bracket or star would be read as its argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "’": "'",
    "‘": "{`}",
    "“": "{``}",
    "”": "''",
    "…": r"\ldots{}",
    "·": r"$\cdot$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "†": r"$^\dagger$",
    "ρ": r"$\rho$",
    "α": r"$\alpha$",
    "κ": r"$\kappa$",
    "¿": "?`",
    "¡": "!`",
    **{
        letter: f"\\{name}{{}}"
        for letter, name in zip("ßæÆœŒøØłŁı", ("ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"), strict=True)
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)


def escape(text: str) -> str:
    """Text as ASCII LaTeX. A character that pdflatex cannot set becomes its code point, so that names stay distinct."""
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if " " <= character <= "~":
        return character
    parts = unicodedata.normalize("NFD", character)
    base, marks = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{base}}}"
    return f"{{\\tiny U+{ord(character):04X}}}\\allowbreak{{}}"


def to_latex(name: str, table: LaidOutTable) -> str:
    lines = [r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table shrinks to the text's width."]
    parts = [(block, rows) for block in table.blocks for rows in _pages(block.rows)]
    for index, (block, rows) in enumerate(parts):
        if index and index % FLOATS_A_FLUSH == 0:
            lines.append(r"\clearpage")
        title = table.title + (f" ({shorten(block.title, 200)})" if block.title else "")
        caption = f"{title}, continued." if index else f"{title}. {table.caption} {table.note}".strip()
        lines += [
            r"\begin{table*}[tp]",
            r"\centering",
            r"\sbox0{\footnotesize\setlength{\tabcolsep}{3pt}%",
            *_tabular(block, rows),
            "}%",
            r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
            r"\makebox[\linewidth]{\usebox0}",
            rf"\caption{{{escape(caption)}}}",
            rf"\label{{tab:{name}{f'-{index + 1}' if index else ''}}}",
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def _pages(rows: list[GridRow]) -> list[list[GridRow]]:
    """Splits rows into floats that fit a page, between first labels where one label's rows fit."""
    pages: list[list[GridRow]] = []
    used = LINES_A_FLOAT
    for _, run in groupby(rows, lambda row: (row.heading, row.labels[0])):
        together = list(run)
        if used + sum(map(_height, together)) > LINES_A_FLOAT:
            used = LINES_A_FLOAT
        for row in together:
            if used + _height(row) > LINES_A_FLOAT:
                pages.append([])
                used = 0
            pages[-1].append(row)
            used += _height(row)
    return pages


def _height(row: GridRow) -> int:
    return 1 + any(value.interval for cell in row.cells for value in cell.values)


def _tabular(block: Block, rows: list[GridRow]) -> list[str]:
    stubs = len(block.stubs)
    lines = [rf"\begin{{tabular}}{{{'l' * stubs}{'c' * len(block.columns)}}}", r"\toprule"]
    if block.groups:
        lines.append(_line([""] * stubs + [rf"\multicolumn{{{n}}}{{c}}{{{_label(name)}}}" for name, n in block.groups]))
        starts = zip(sorted(block.group_starts()), block.groups, strict=True)
        lines.append("".join(rf"\cmidrule(lr){{{stubs + at + 1}-{stubs + at + n}}}" for at, (_, n) in starts))
    lines.append(_line([_label(name) for name in (*block.stubs, *block.columns)]))
    for heading, section in groupby(rows, lambda row: row.heading):
        lines.append(r"\midrule")
        if heading:
            lines.append(_line([rf"\multicolumn{{{stubs + len(block.columns)}}}{{l}}{{\emph{{{_label(heading)}}}}}"]))
        for index, (_, run) in enumerate(groupby(section, lambda row: row.labels[0])):
            for position, row in enumerate(run):
                if index and not position and stubs > 1:
                    lines.append(r"\addlinespace")
                lines += _row(row, repeated=position > 0 and stubs > 1)
    return [*lines, r"\bottomrule", r"\end{tabular}%"]


def _row(row: GridRow, repeated: bool) -> list[str]:
    labels = ["" if repeated else _label(row.labels[0]), *map(_label, row.labels[1:])]
    lines = [_line([*labels, *map(_values, row.cells)])]
    if _height(row) > 1:
        lines[0] += "[-2pt]"
        lines.append(_line([""] * len(labels) + [_intervals(cell) for cell in row.cells]) + "[1pt]")
    return lines


def _values(cell: GridCell) -> str:
    texts = [rf"\textbf{{{_label(value.text)}}}" if value.best else _label(value.text) for value in cell.values]
    return "/".join(texts) or "--"


def _intervals(cell: GridCell) -> str:
    if not any(value.interval for value in cell.values):
        return ""
    return rf"{{\tiny {'/'.join(escape(value.interval) or '--' for value in cell.values)}}}"


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _label(text: str) -> str:
    return escape(shorten(text, LONGEST_LABEL))
