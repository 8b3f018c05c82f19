"""Delimited text to rows and cells, a block at a time.

pandas' reader pads a short row in silence, hides a long one when only some columns are read, and does not tell
a row's line. So the cells are located here, with array operations on the bytes.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bfmix.data import limits
from bfmix.data.table import TEXT, RawColumn, compact
from bfmix.errors import DataError, Place

SPACES = " "  # as a delimiter: any run of spaces and tabs
BLOCK_LENGTH = 1 << 20

_LINE_END = re.compile(r"\r\n?|\n")
_NEWLINE, _QUOTE, _SPACE = b'\n" '
_WORD, _MOST_WORDS = 8, 8
_LOW_BYTES = np.array([256**count - 1 for count in range(_WORD + 1)], dtype="<u8")
_FOLDED = np.array([octet & 0x1F | (octet & 0x40) >> 1 for octet in range(256)])  # six bits, the same for a and A


@dataclass(frozen=True)
class Records:
    """One block of a text file, split into rows and cells. Empty rows are left out."""

    data: bytes
    starts: np.ndarray  # of each cell in `data`, inside its quotes
    ends: np.ndarray
    first: np.ndarray  # each row's first cell
    widths: np.ndarray  # each row's number of cells
    lines: np.ndarray  # the line on which each row begins
    content: np.ndarray  # for each byte, whether it is more than a space, quote or delimiter
    rest: bytes  # a last row whose quote is still open
    next_line: int

    def row(self, index: int) -> list[str]:
        cells = slice(self.first[index], self.first[index] + min(self.widths[index], limits.MAX_COLUMNS + 1))
        spans = zip(self.starts[cells].tolist(), self.ends[cells].tolist(), strict=True)
        return [self.data[start:end].decode().replace('""', '"').strip() for start, end in spans]

    def begins_with_quote(self, index: int) -> bool:
        return self.data[self.starts[self.first[index]] - 1] == _QUOTE

    def filled_beyond(self, rows: np.ndarray, width: int) -> np.ndarray:
        """Whether each of these rows, all longer than `width`, has anything in its further cells."""
        first = self.first[rows]
        spans = np.column_stack([self.starts[first + width], self.ends[first + self.widths[rows] - 1]])
        return np.logical_or.reduceat(self.content, spans.ravel())[::2]

    def rows_resembling(self, sketches: np.ndarray) -> np.ndarray:
        """The rows that may consist of the cells that were given to `cell_sketches`. Most others are ruled out.

        Such a row has a known cell in its first or second place, or another width than the row above. It also has
        two known cells, unless it holds only one.
        """
        octets = np.frombuffer(self.data, dtype=np.uint8)

        def is_known(cells: np.ndarray) -> np.ndarray:
            starts, ends = self.starts[cells], self.ends[cells]
            return sketches[_FOLDED[octets[starts]], _sketch(octets[ends - 1], ends - starts)]

        suspect = np.diff(self.widths, prepend=0) != 0
        begins_known = np.take(sketches.any(axis=1), _FOLDED)  # by itself, this rules out every number
        for cells in self.first, self.first + (self.widths > 1):
            rows = np.flatnonzero(begins_known.take(octets.take(self.starts.take(cells))))
            suspect[rows] |= is_known(cells[rows])
        rows = np.flatnonzero(suspect)
        widths = self.widths[rows]
        row_of_cell = np.repeat(np.arange(len(rows)), widths)
        cells = np.arange(len(row_of_cell)) + (self.first[rows] - np.cumsum(widths) + widths)[row_of_cell]
        known = np.bincount(row_of_cell, is_known(cells))
        filled = np.bincount(row_of_cell, self.ends[cells] > self.starts[cells])
        return rows[known >= np.minimum(2, filled)]

    @cached_property
    def _has_doubled_quotes(self) -> bool:
        return b'"' in self.data and b'""' in self.data  # one byte is found much faster than two

    def column(self, position: np.ndarray | int, rows: np.ndarray) -> RawColumn:
        cells = self.first[rows] + position
        starts, ends = self.starts[cells], self.ends[cells]
        if (ends - starts).max(initial=0) <= _WORD * _MOST_WORDS:
            codes, texts = _distinct_short_cells(self.data, starts, ends - starts)
        else:
            pieces = [self.data[start:end].decode() for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
            codes, distinct = pd.factorize(np.array(pieces, dtype=object))
            texts = distinct.astype(TEXT)
        if self._has_doubled_quotes:
            texts = np.strings.replace(texts, '""', '"')
        return RawColumn(compact(codes, len(texts)), np.strings.strip(texts))


def cell_sketches(cells: Collection[str]) -> np.ndarray:
    """A table that is true at the first byte and `_sketch` of each of these cells, also with a space beside it."""
    spellings = [spelling.replace('"', '""').encode() for cell in cells for spelling in (cell, f" {cell}", f"{cell} ")]
    first, last, length = np.array([(text[0], text[-1], len(text)) for text in spellings], np.intp).reshape(-1, 3).T
    table = np.zeros((1 << 6, 1 << 10), dtype=bool)
    table[_FOLDED[first], _sketch(last, length)] = True
    return table


def _sketch(last: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Ten bits from a cell's last byte and its length."""
    return _FOLDED[last] << 4 | length & 0xF


def _distinct_short_cells(data: bytes, starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A code for each cell, and the distinct texts.

    Cells are compared eight bytes at a time, as integers, so that no row needs a Python string.
    """
    count = max(1, -(-int(lengths.max(initial=0)) // _WORD))
    word_at = np.ndarray(len(data) + _WORD * count, "<u8", data + bytes(_WORD * (count + 1)), strides=(1,))
    words = [word_at[starts + _WORD * k] & _LOW_BYTES[np.clip(lengths - _WORD * k, 0, _WORD)] for k in range(count)]
    codes, distinct = pd.factorize(words[0])
    for word in words[1:]:
        if len(distinct) < len(codes):
            codes, distinct = pd.factorize(codes * len(codes) + pd.factorize(word)[0])
    example = np.empty(len(distinct), dtype=np.intp)
    example[codes] = np.arange(len(codes))
    cells = np.column_stack([word[example] for word in words]).view(f"S{_WORD * count}")
    return codes, cells.ravel().astype(TEXT)


def blocks(text: str, source: str, length: int | None = None) -> Iterator[bytes]:
    """The text in blocks of whole lines, in UTF-8, with each line ended by a line feed."""
    start = 0
    while start < len(text):
        line_end = _LINE_END.search(text, start + (length or BLOCK_LENGTH), start + 2 * limits.MAX_ROW_LENGTH)
        end = line_end.end() if line_end else len(text)
        limits.check_count(end - start - BLOCK_LENGTH, limits.MAX_ROW_LENGTH, "characters in a row", Place(source))
        block = text[start:end].encode(errors="replace")
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield block if block.endswith(b"\n") else block + b"\n"
        start = end


def read_records(text: str, delimiter: str, source: str) -> Iterator[Records]:
    rest, line = b"", 1
    for block in blocks(text, source):
        records = split_records(rest + block, delimiter, line)
        yield records
        rest, line = records.rest, records.next_line
        if len(rest) > limits.MAX_ROW_LENGTH:
            break
    if rest:
        raise DataError('a quote (") opens in this row and never closes. Close or remove it.', Place(source, line))


def split_records(data: bytes, delimiter: str, line: int = 1) -> Records:
    separators = b" \t" if delimiter == SPACES else delimiter.encode()
    octets = np.frombuffer(data, dtype=np.uint8)
    is_break = octets == _NEWLINE
    for separator in separators:
        is_break |= octets == separator
    ends = np.flatnonzero(is_break)
    line_ends = ends[octets[ends] == _NEWLINE]

    opens, closes = _quoted_spans(data, is_break, separators)
    if len(opens):
        depth = np.zeros(len(data) + 1, dtype=np.int8)
        depth[opens], depth[closes] = 1, -1
        ends = ends[np.cumsum(depth, dtype=np.int8)[ends] == 0]
    last_cells = np.flatnonzero(octets[ends] == _NEWLINE)
    ends = ends[: last_cells[-1] + 1 if len(last_cells) else 0]
    starts = np.append(0, ends + 1)
    used, starts = int(starts[-1]), starts[:-1]
    bounds = np.append(0, last_cells + 1)  # row i has the cells from bounds[i] up to bounds[i + 1]
    row_starts = starts[bounds[:-1]]
    if delimiter == SPACES:
        filled = ends > starts
        starts, ends, bounds = starts[filled], ends[filled], np.append(0, np.cumsum(filled))[bounds]
    opens, closes = opens[opens < used], closes[opens < used]
    quoted = np.searchsorted(ends, opens)
    starts[quoted], ends[quoted] = opens + 1, closes

    content = (octets > _SPACE) & (octets != _QUOTE) & ~is_break
    content[used:] = False
    rows = np.flatnonzero(np.logical_or.reduceat(content, row_starts))
    one_line_each = len(line_ends) == len(row_starts)
    lines = line + (rows if one_line_each else np.searchsorted(line_ends, row_starts[rows]))
    next_line = line + int(np.searchsorted(line_ends, used))
    return Records(data, starts, ends, bounds[rows], np.diff(bounds)[rows], lines, content, data[used:], next_line)


def _quoted_spans(data: bytes, is_break: np.ndarray, separators: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Where quotes open and close whole cells. One that stays open closes at the end of the data."""
    quotes = np.flatnonzero(np.frombuffer(data, dtype=np.uint8) == _QUOTE)
    opens, closes = quotes[::2], quotes[1::2]
    if len(opens) == len(closes):
        doubled = np.flatnonzero(opens[1:] == closes[:-1] + 1)
        opens, closes = np.delete(opens, doubled + 1), np.delete(closes, doubled)
        if is_break[opens - 1].all() and is_break[closes + 1].all():
            return opens, closes
    # Some quote is padded, or is plain text as in 5" screen, so the quotes do not simply alternate.
    breaks = re.escape(separators) + rb"\n"
    padding = b"" if b" " in separators else b" *+"
    cell = rb'(?<![^%b])%b(")[^"]*+(?:""[^"]*+)*+(?:(")%b(?=[%b])|(\Z))' % (breaks, padding, padding, breaks)
    spans = [(match.start(1), max(match.start(2), match.start(3))) for match in re.finditer(cell, data)]
    opens, closes = np.array(spans, dtype=np.intp).reshape(-1, 2).T
    return opens, closes
