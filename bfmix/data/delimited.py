"""Reading text files whose cells are separated by commas, semicolons, tabs, bars or spaces."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfmix.data import limits
from bfmix.data.header import HEAD_ROWS, Header, Rows, filled_width, find_header, refuse_summary_row, usual_width
from bfmix.data.numbers import is_number, shown_decimal
from bfmix.data.recipe import ReadOptions
from bfmix.data.records import SPACES, Records, blocks, cell_sketches, read_records, split_records
from bfmix.data.sections import Sections
from bfmix.data.table import Dialect, RawColumn, RawTable, Select, join_columns
from bfmix.errors import DataError, Place
from bfmix.text import decode

_DELIMITERS = ("\t", ";", ",", "|", SPACES)
_HEAD_LENGTH = 1 << 14


@dataclass(frozen=True)
class _Head:
    """A file's first rows as one delimiter splits them."""

    delimiter: str
    records: Records
    rows: Rows
    header: Header

    @property
    def line(self) -> int:
        return int(self.records.lines[self.header.index]) if self.header.index >= 0 else 0

    @property
    def body(self) -> Rows:
        return self.rows[self.header.index + 1 :]

    def rank(self) -> tuple[int, ...]:
        only_words = not any(map(is_number, self.header.names))
        splits = usual_width(self.rows[max(self.header.index, 0) :]) > 1
        return self.header.matches, self.header.fits, splits, only_words, self.delimiter != SPACES, -self.line


@dataclass(frozen=True)
class _Shape:
    """The number of cells that a row must have."""

    offset: int  # 1 if each row begins with an R row name, which the header lacks
    named: int  # cells up to the last named one
    width: int  # cells in a regular row
    lenient: bool  # whether empty cells at the end may come and go

    def under(self, header: Sequence[str]) -> "_Shape":
        """The shape of the rows under a later header of the same file."""
        return replace(self, named=filled_width(header) + self.offset, width=len(header) + self.offset)


def to_text(raw: bytes, encoding: str | None, source: str) -> str:
    try:
        return raw.decode(encoding).removeprefix("\ufeff") if encoding else decode(raw)
    except LookupError:
        raise DataError(f'no encoding "{encoding}". Set read.encoding to one such as cp1250.', Place(source)) from None
    except UnicodeError:
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise DataError(
            f"this is not text in {tried}. Set read.encoding, or save the data as CSV, Excel or SPSS.", Place(source)
        ) from None


def read_delimited(text: str, source: str, options: ReadOptions, expected: Collection[str], select: Select) -> RawTable:
    if len(text) > limits.MAX_ROWS:
        limits.check_count((text.count("\n") or text.count("\r")) - 1, limits.MAX_ROWS, "rows", Place(source))
    if options.knows_exports:
        text = text.replace("\n\ufeff", "\n")  # joined files each bring their byte-order mark
    head = _read_head(text, source, options, expected)
    sections = Sections(head.header.names, head.body, options, select, Place(source, head.line or None))
    sketches = cell_sketches(sections.known_cells)
    head = _with_data_only(head, sections)
    shapes = [_row_shape(head)]
    parts: dict[str, list[RawColumn]] = {name: [] for name in sections.names}
    line_parts = []
    last_rows: list[Sequence[str]] = []
    for records in read_records(text, head.delimiter, source):
        start = int(np.searchsorted(records.lines, head.line, side="right"))
        candidates = {
            row - start: records.row(row) for row in records.rows_resembling(sketches).tolist() if row >= start
        }
        rows, layouts = sections.follow(records.lines[start:], candidates)
        rows += start
        shapes += [shapes[0].under(header) for header in sections.headers[len(shapes) :]]
        for layout, shape in enumerate(shapes):
            _check_widths(records, rows[layouts == layout], shape, head, source)
        for name in sections.names:
            parts[name].append(records.column(sections.places_of(name, layouts) + shapes[0].offset, rows))
        line_parts.append(records.lines[rows].astype(np.int32))
        last_rows = [*last_rows, *map(records.row, rows[-2:])][-2:]
    del text  # it is as large as the columns that are joined next
    lines = np.concatenate(line_parts)
    if last_rows:
        refuse_summary_row(last_rows[-1], [*head.body[:-1], *last_rows[:-1]], Place(source, int(lines[-1])))
    return RawTable(
        {name: join_columns(parts.pop(name)) for name in sections.names},
        len(lines),
        lambda row: Place(source, int(lines[row])),
        Dialect(shown_decimal(head.body) or ("." if head.delimiter == "," else None), head.delimiter),
        asides=sections.asides,
    )


def _with_data_only(head: _Head, sections: Sections) -> _Head:
    """The head with only the data of the first section below its header, since those show the table's shape."""
    return replace(head, rows=[*head.rows[: head.header.index + 1], *sections.first_data(head.body)])


def _read_head(text: str, source: str, options: ReadOptions, expected: Collection[str]) -> _Head:
    data = b""
    for block in blocks(text, source, _HEAD_LENGTH):
        data += block
        if data.count(b"\n") >= 2 * HEAD_ROWS or len(data) > 64 * _HEAD_LENGTH:
            break
    if options.delimiter is None:
        delimiters = [delimiter for delimiter in _DELIMITERS if delimiter.encode() in data] or [","]
    else:
        delimiters = [options.delimiter]
    heads = []
    for delimiter in delimiters:
        records = split_records(data, delimiter)
        if rows := [records.row(index) for index in range(min(len(records.lines), HEAD_ROWS))]:
            heads.append(_Head(delimiter, records, rows, find_header(rows, expected, options.columns)))
    if not heads:
        list(read_records(text, delimiters[0], source))  # names a quote that swallows the whole file
        raise DataError("the file is empty, or begins with hundreds of empty rows. Export it again.", Place(source))
    head = max(heads, key=_Head.rank)
    limits.check_count(len(head.header.names), limits.MAX_COLUMNS, "columns", Place(source, head.line))
    return head


def _row_shape(head: _Head) -> _Shape:
    names, body = head.header.names, head.body
    offset = int(_has_row_names(head))
    named, width = filled_width(names) + offset, len(names) + offset
    if usual_width(body) >= named and all(filled_width(row) <= named for row in body):
        width = usual_width(body)  # the header or the rows end in a delimiter
    # If the last column can be empty, a row that a stray delimiter has shifted also ends in an empty cell.
    return _Shape(offset, named, width, lenient=all(filled_width(row) >= named for row in body))


def _has_row_names(head: _Head) -> bool:
    """Whether each row begins with a distinct name that has no header cell, as R's write.table writes them."""
    longer = [row for row in head.body if len(row) == len(head.header.names) + 1]
    if (
        head.header.index < 0
        or 2 * len(longer) <= len(head.body)
        or 2 * sum(not row[-1] for row in longer) > len(longer)
    ):
        return False
    if len({row[0] for row in longer}) < len(longer):
        return False
    # Decimal commas in a comma-separated file also give each row one more cell.
    split_numbers = head.delimiter == "," and all(row[-1].isdigit() for row in longer)
    return head.records.begins_with_quote(head.header.index + 1) or not split_numbers


def _check_widths(records: Records, rows: np.ndarray, shape: _Shape, head: _Head, source: str) -> None:
    rows = rows[records.widths[rows] != shape.width]
    if len(rows) and shape.lenient:
        ragged = records.widths[rows] < shape.named
        longer = records.widths[rows] > shape.named
        ragged[longer] = records.filled_beyond(rows[longer], shape.named)
        rows = rows[ragged]
    if not len(rows):
        return
    found = int(records.widths[rows[0]])
    wanted = f"read.columns names {shape.named}" if head.header.index < 0 else f"the table has {shape.width}"
    if found < shape.width:
        remedy = "Complete the row or delete it."
    elif head.delimiter == SPACES:
        remedy = "Put quotes around a value that holds a space."
    else:
        remedy = f'Put quotes around a value that holds a "{head.delimiter}".'.replace('"\t"', "tab")
    raise DataError(
        f"this row has {found} cell{'s' * (found != 1)}, but {wanted}. {remedy}",
        Place(source, int(records.lines[rows[0]])),
    )
