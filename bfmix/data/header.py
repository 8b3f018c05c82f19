"""Finding the header among a file's first rows, and the spec's columns in the header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bfmix.errors import DataError, Place, listing

HEAD_ROWS = 120  # the rows that are looked at; the header must be among the first 100
_ROWS_BELOW = 20
_SUMMARY = re.compile(r"(grand )?(totals?|sum|means?|average):?", re.IGNORECASE)

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    index: int  # among the rows; -1 if the file has none
    names: Sequence[str]
    matches: int  # how many of the expected names it holds
    fits: bool  # whether it has the shape of the rows below it


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def filled_width(row: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return next((position + 1 for position in reversed(range(len(row))) if row[position]), 0)


def usual_width(rows: Rows) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def find_header(rows: Rows, expected: Collection[str], given: Sequence[str] | None) -> Header:
    """The header: the first row with the most expected names, and if possible with the width of the table."""
    if given is not None:
        repeated = [fold(cell) for cell in rows[0][: len(given)]] == [fold(name) for name in given]
        fits = max(map(filled_width, rows[:_ROWS_BELOW])) <= len(given) <= usual_width(rows)
        return Header(0 if repeated else -1, given, 0, fits)
    wanted = {fold(name) for name in expected}
    matches = []
    for index, row in enumerate(rows[: HEAD_ROWS - _ROWS_BELOW]):
        matches.append(len(wanted.intersection(map(fold, row))) if wanted else 0)
        if matches[-1] == len(wanted) and _fits(rows, index):
            break
    candidates = [index for index, count in enumerate(matches) if count == max(matches)]
    fitting = next((index for index in candidates if _fits(rows, index)), None)
    index = candidates[0] if fitting is None else fitting
    return Header(index, rows[index], matches[index], fitting is not None)


def _fits(rows: Rows, index: int) -> bool:
    """Whether a row could name the columns below it. One name may be lacking, for R's row names."""
    row, below = rows[index], rows[index + 1 : index + 1 + _ROWS_BELOW]
    names = sum(map(bool, row))
    if names < 2 or usual_width(below) < filled_width(row):
        return False
    filled = sorted(sum(map(bool, other)) for other in below)[len(below) // 2]
    row_names = not row[0] or usual_width(below) == len(row) + 1
    return names + row_names >= filled


def find_column(name: str, header: Sequence[str], place: Place, others: Collection[str] = ()) -> int | None:
    """The position of a column. Letter case is ignored if need be, unless that gives the column of one of `others`."""
    positions = [position for position, cell in enumerate(header) if cell == name]
    if not positions:
        folded = fold(name)
        positions = [position for position, cell in enumerate(header) if fold(cell) == folded and cell not in others]
    if len(positions) > 1:
        numbers = " and ".join(str(position + 1) for position in positions[:2])
        spellings = listing(header[position] for position in positions[:2])
        raise DataError(f'columns {numbers} ({spellings}) could both be "{name}". Rename one of them.', place)
    return positions[0] if positions else None


def refuse_summary_row(last: Sequence[str], others: Rows, place: Place) -> None:
    """Refuse a spreadsheet's closing row of totals, which would pass for one more participant."""
    if last and _SUMMARY.fullmatch(last[0]) and others and all(row[:1] != last[:1] for row in others):
        raise DataError(f'the last row, "{last[0]}", looks like a summary and not like data. Delete it.', place)
