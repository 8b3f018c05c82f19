"""A document as plain text.

The layout is done here because rich's tables crop numbers when narrow and take seconds on thousands of rows.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from bfmix.report.document import Document, Table
from bfmix.report.formats import layout
from bfmix.streams import printable

GAP = " " * layout.GAP
INDENT = "  "  # of the further lines of a folded cell, so that they do not look like new rows


@dataclass(frozen=True)
class Screen:
    width: int = 80
    styled: bool = False
    rule: str = "─"

    def bold(self, text: str) -> str:
        return f"\x1b[1m{text}\x1b[0m" if self.styled else text

    def dim(self, text: str) -> str:
        return f"\x1b[2m{text}\x1b[0m" if self.styled else text


def render(document: Document, screen: Screen, top: int | None = None) -> str:
    blocks = [list(map(screen.bold, _fold(document.title, screen.width))), list(_facts(document.facts, screen))]
    blocks += [list(_table(table, screen, top)) for table in document.visible_tables]
    for snippet in document.snippets:
        notes = [screen.dim(line) for note in snippet.notes for line in _fold(note, screen.width)]
        blocks += [[screen.bold(snippet.title), *map(printable, snippet.lines)], notes]
    for title, items in ("Notes", document.notes), ("Warnings", document.warnings):
        if items:
            blocks.append([screen.bold(title), *(line for item in items for line in _hang("- ", item, screen.width))])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _facts(facts: Sequence[tuple[str, str]], screen: Screen) -> Iterator[str]:
    width = max((cell_len(label) for label, _ in facts), default=0)
    for label, text in facts:
        yield from _hang(_pad(label, width, right=False) + GAP, text, screen.width)


def _table(table: Table, screen: Screen, top: int | None) -> Iterator[str]:
    rows, rest = table.split(top)
    columns = [
        layout.measure(printable(column.heading), [printable(text) for text in texts], column.kind.numeric)
        for column, texts in table.cells(rows)
    ]
    yield from map(screen.bold, _fold(table.title, screen.width))
    for index, panel in enumerate(layout.panels(columns, screen.width)):
        if index:
            yield ""
        widths = layout.fitted_widths(panel, screen.width)
        headings = [_fold(column.heading, width) for column, width in zip(panel, widths, strict=True)]
        height = max(map(len, headings))
        yield from _lines([[""] * (height - len(lines)) + lines for lines in headings], panel, widths)
        yield screen.dim(screen.rule * layout.span(widths))
        for row in zip(*(column.texts for column in panel), strict=True):
            yield from _lines([_fold(*cell, INDENT) for cell in zip(row, widths, strict=True)], panel, widths)
    notes = table.notes
    if rest:
        notes = (f"{len(rows):,} of {len(rows) + len(rest):,} rows; --top N or --all shows more.", *notes)
    for note in notes:
        yield from map(screen.dim, _fold(note, screen.width))


def _lines(cells: list[list[str]], columns: list[layout.MeasuredColumn], widths: list[int]) -> Iterator[str]:
    for parts in zip_longest(*cells, fillvalue=""):
        padded = (_pad(part, width, column.numeric) for part, width, column in zip(parts, widths, columns, strict=True))
        yield GAP.join(padded).rstrip()


def _pad(text: str, width: int, right: bool) -> str:
    space = " " * (width - cell_len(text))
    return space + text if right else text + space


def _fold(text: str, width: int, indent: str = "") -> list[str]:
    text = printable(text)
    if cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    # A term that is too long for a line breaks after a colon. `printable` leaves no NUL, so that marks the joints.
    text = re.sub(rf"\S{{{width - len(indent) + 1},}}", lambda word: word[0].replace(":", ":\0 "), text)
    for wrapped in textwrap.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False):
        line = wrapped.replace("\0 ", "").replace("\0", "")
        if cell_len(line) <= width:
            lines.append(line)
        else:  # textwrap counts characters, and some are two cells wide
            for part in chop_cells(line.lstrip(), width - len(indent)):
                lines.append(indent + part if lines else part)
    return lines


def _hang(lead: str, text: str, width: int) -> Iterator[str]:
    indent = cell_len(lead)
    for index, line in enumerate(_fold(text, width - indent)):
        yield (" " * indent if index else lead) + line
