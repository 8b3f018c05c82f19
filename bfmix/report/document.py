"""What a command has to say, described once for every format."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import TYPE_CHECKING, Any

import pandas as pd

from bfmix.report.kinds import ERROR, Kind, bounded

if TYPE_CHECKING:
    import matplotlib.figure

SHORT_TABLE = 12  # by default a long table of up to this many rows is shown whole,
DEFAULT_TOP = 10  # and a longer one is cut to this many
CODE_SPAN = re.compile(r"`([^`]+)`")  # how warnings and notes quote a command or a key of the spec


@dataclass(frozen=True)
class Column:
    """A column as people see it. `columns.py` makes these from the descriptions of the tables."""

    key: str  # in the table's frame
    heading: str
    kind: Kind
    bound: str | None = None  # the key that says which of its values are only bounds

    def texts(self, frame: pd.DataFrame) -> list[str]:
        """The text of each row. A bound is shown with its sign, and without an error."""
        texts = [self.kind.text(value) for value in values(frame[self.key])]
        if self.bound is None:
            return texts
        bounds = values(frame[self.bound])
        if self.kind is ERROR:
            return ["-" if bound else text for text, bound in zip(texts, bounds, strict=True)]
        return list(map(bounded, texts, bounds))


@dataclass(frozen=True)
class Table:
    """One table of a document. Programs get the whole of `frame`; people see `columns`, with the rows in `order`."""

    frame: pd.DataFrame
    name: str | None = None  # of its CSV file; without one, the table is for people only
    title: str = ""
    columns: tuple[Column, ...] = ()  # without any, the table is for programs only
    notes: tuple[str, ...] = ()
    order: Sequence[int] | None = None
    long: bool = False  # whether people may be shown only the first rows
    pinned: int | None = None  # a row that they see even then
    first_rows: Callable[[int | None], list[int]] | None = None  # given `top`, chooses them if the start says little
    figure: str | None = None  # the figure that follows it on a page, if not the one with its `name`
    further_figures: str | None = None  # how the names begin of other figures that follow it

    @property
    def visible(self) -> bool:
        return bool(self.columns) and not self.frame.empty

    @property
    def rows(self) -> list[int]:
        return list(range(len(self.frame)) if self.order is None else self.order)

    def split(self, top: int | None = None) -> tuple[list[int], list[int]]:
        """The rows that are shown first, and the rest."""
        rows = self.rows
        if self.first_rows:
            first = self.first_rows(top)
            return first, sorted(set(rows).difference(first))
        if not self.long or (top is None and len(rows) <= SHORT_TABLE):
            return rows, []
        first, rest = rows[: top or DEFAULT_TOP], rows[top or DEFAULT_TOP :]
        return first + [row for row in rest if row == self.pinned], [row for row in rest if row != self.pinned]

    def cells(self, rows: Sequence[int]) -> list[tuple[Column, list[str]]]:
        """Each column with the text of these rows. A column with nothing to show is left out."""
        frame = self.frame.iloc[list(rows)]
        columns = [(column, column.texts(frame)) for column in self.columns]
        return [(column, texts) for column, texts in columns if any(texts)]


@dataclass(frozen=True)
class Figure:
    """One figure of a document. Nothing is drawn until an output calls `draw`."""

    name: str  # of its file; on a page, it follows the table of the same name, if there is one
    title: str
    caption: str
    size: tuple[float, float]  # inches
    draw: Callable[["matplotlib.figure.Figure"], None]


@dataclass(frozen=True)
class Snippet:
    """Lines to copy into a spec. Every format keeps them as they are."""

    file: str  # its name among the CSV files
    title: str
    text: str
    notes: tuple[str, ...] = ()

    @property
    def lines(self) -> list[str]:
        return self.text.splitlines()


@dataclass(frozen=True)
class Document:
    """Everything that a command reports, from which each format takes what it shows."""

    title: str
    facts: tuple[tuple[str, str], ...]  # labelled lines under the title
    tables: tuple[Table, ...]
    payload: Mapping[str, Any]  # the JSON; a DataFrame in it stands for the list of its rows
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # These two are called only by the outputs that show them, so the others do not pay for them.
    figures: Callable[[], Sequence[Figure]] = tuple
    write_up: Callable[[], Sequence[str]] = tuple  # paragraphs of methods and results for a paper
    draws: Callable[[], pd.DataFrame] = pd.DataFrame  # likewise only for --draws
    snippets: tuple[Snippet, ...] = ()  # they follow the tables
    # What a terminal shows in place of `tables`, if that takes work which programs should not wait for.
    answer: Callable[[], Sequence[Table]] | None = None
    # What a report shows in place of `tables`, if that is more than the terminal has time or room for.
    whole_analysis: Callable[[], Sequence[Table]] | None = None
    # Tables that --csv writes beside those of `tables`, and that the JSON lacks.
    further_files: Callable[[], Sequence[Table]] = tuple

    @property
    def visible_tables(self) -> list[Table]:
        """The tables for people at a terminal."""
        return _for_people(self.answer() if self.answer else self.tables)

    @property
    def report_tables(self) -> list[Table]:
        """The tables for people who read a report."""
        return _for_people(self.whole_analysis() if self.whole_analysis else self.tables)


def _for_people(tables: Sequence[Table]) -> list[Table]:
    """The visible tables. A note on a kind of value stands once, under the first table with that kind."""
    visible, explained = [], {""}
    for table in tables:
        if table.visible:
            notes = dict.fromkeys(column.kind.note for column in table.columns if column.kind.note not in explained)
            explained.update(notes)
            visible.append(replace(table, notes=(*table.notes, *notes)))
    return visible


@singledispatch
def document_of(result: object) -> Document:
    """The document of a result. Each module of `documents` registers that of one type of result."""
    raise TypeError(f"expected a result such as that of bfmix.run, not {type(result).__name__}")


def values(column: pd.Series) -> list[Any]:
    """Plain Python values, with None for what is undefined or infinite."""
    undefined = ~(column.abs() < float("inf")) if column.dtype.kind == "f" else column.isna()
    if not undefined.any():
        return column.tolist()
    return [None if gap else value for value, gap in zip(column.tolist(), undefined.tolist(), strict=True)]
