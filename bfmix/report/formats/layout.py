"""How a table fits a screen or a page: its columns' widths in characters, and its panels if it is too wide."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

GAP = 2  # characters between columns
NARROWEST_TEXT = 16  # a text column is folded down to this width before a table is split
HEADING_LINES = 3  # a long heading widens its column rather than take more lines than this,
WIDEST_HEADING = 30  # up to this width


@dataclass(frozen=True)
class MeasuredColumn:
    """The text of a column, and the widths between which it can be set."""

    heading: str
    texts: list[str]
    numeric: bool
    width: int  # with nothing folded
    narrowest: int


def measure(heading: str, texts: list[str], numeric: bool) -> MeasuredColumn:
    content = max(map(cell_len, texts))
    narrowest = max(_heading_width(heading), content if numeric else min(content, NARROWEST_TEXT))
    return MeasuredColumn(heading, texts, numeric, max(content, cell_len(heading)), narrowest)


def _heading_width(heading: str) -> int:
    """The least width at which a heading takes few lines and breaks no name."""
    longest_word = max(map(cell_len, heading.split()), default=1)
    longest_name = max(map(cell_len, heading.replace(":", ": ").split()), default=1)  # a term may break at a colon
    for width in range(max(min(longest_word, NARROWEST_TEXT), longest_name), WIDEST_HEADING):
        if len(textwrap.wrap(heading, width, break_on_hyphens=False)) <= HEADING_LINES:
            return width
    return WIDEST_HEADING


def panels(columns: list[MeasuredColumn], room: int) -> list[list[MeasuredColumn]]:
    """Split a table that is too wide into several, each of which repeats the first column."""
    split = [columns[:2]]
    for column in columns[2:]:
        if span([other.narrowest for other in (*split[-1], column)]) > room:
            split.append([columns[0]])
        split[-1].append(column)
    return split


def fitted_widths(columns: list[MeasuredColumn], room: int) -> list[int]:
    """The widths of the columns. To fit the room, the headings of numbers wrap first, and then the widest text."""
    widths = [column.width for column in columns]
    if span(widths) > room:
        widths = [column.narrowest if column.numeric else min(column.width, room) for column in columns]
    while span(widths) > room:
        foldable = [index for index, column in enumerate(columns) if widths[index] > column.narrowest]
        if not foldable:
            break
        widths[max(foldable, key=widths.__getitem__)] -= 1
    return widths


def span(widths: Sequence[int]) -> int:
    """The width of a table with these columns."""
    return sum(widths) + GAP * (len(widths) - 1)
