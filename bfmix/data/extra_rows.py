"""Rows below the header that are not data: Qualtrics's descriptions, Gorilla's closing row, and further headers."""

import re
from collections.abc import Collection, Sequence
from enum import Enum

from bfmix.data.header import Rows, filled_width, fold
from bfmix.data.numbers import is_number

CLOSING_TEXT = "END OF FILE"

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
# Qualtrics's own columns, and what it writes under each. V1 and V2 are those of its older format.
_QUALTRICS_LABELS = {
    ("StartDate", "Start Date"),
    ("EndDate", "End Date"),
    ("RecordedDate", "Recorded Date"),
    ("ResponseId", "Response ID"),
    ("Status", "Response Type"),
    ("V1", "ResponseID"),
    ("V2", "ResponseSet"),
}


class ExtraRow(Enum):
    """A kind of row that is skipped. The value names it in the account of the rows."""

    DESCRIPTION = "description of the columns"
    HEADER = "repeated header"
    REARRANGED_HEADER = "repeated header in another order, which was followed"
    CLOSING = CLOSING_TEXT


class ExtraRows:
    """Tells the extra rows of one table from its data, given its header and the first rows below that."""

    def __init__(self, header: Sequence[str], body: Rows, needed: Collection[str]) -> None:
        self._header = list(header[: filled_width(header)])
        self._words = {fold(name) for name in header if name and not is_number(name)}
        self._needed = {fold(name) for name in needed}
        descriptions = body[: _description_count(header, body)]
        self.description_count = len(descriptions)
        self._descriptions = [set(row) - {""} for row in descriptions]
        # Extra rows consist mostly of these cells, which is how they are found quickly.
        self.known_cells = {CLOSING_TEXT, *header}.union(*self._descriptions) - {""}

    def kind(self, row: Sequence[str]) -> ExtraRow | None:
        """The kind of extra row that this is, or None if it is data."""
        row = list(row[: filled_width(row)])
        if row == self._header and self._words:
            return ExtraRow.HEADER
        cells = [cell for cell in row if cell]
        if cells == [CLOSING_TEXT]:
            return ExtraRow.CLOSING
        if any(2 * len(description.intersection(cells)) > len(cells) for description in self._descriptions):
            return ExtraRow.DESCRIPTION
        words = self._words.intersection(map(fold, cells))
        if len(words) < 2 or any(is_number(cell) and cell not in self._header for cell in cells):
            return None
        if 2 * len(words) > len(cells) or self._needed <= words:
            same_places = list(map(fold, row)) == list(map(fold, self._header))
            return ExtraRow.HEADER if same_places else ExtraRow.REARRANGED_HEADER
        return None


def _description_count(header: Sequence[str], body: Rows) -> int:
    """How many rows under the header describe the columns. Qualtrics writes the questions, and then their ids."""
    for index, row in enumerate(body[:2]):
        if any(map(_IMPORT_ID.match, row)):
            return index + 1
    if len(body) < 2:
        return 0
    if not _QUALTRICS_LABELS.isdisjoint(zip(header, body[0], strict=False)):
        return 1
    return int(_asks_questions(body[0], body[1:]))


def _asks_questions(row: Sequence[str], below: Rows) -> bool:
    """Whether the row has no number, and a different phrase above each of several columns of numbers."""
    if any(map(is_number, row)):
        return False
    above_numbers = [
        cell for cell, *column in zip(row, *below, strict=False) if 2 * sum(map(is_number, column)) > len(column)
    ]
    phrases = [cell for cell in above_numbers if " " in cell]
    return len(set(phrases)) == len(phrases) >= 2 and all(above_numbers)
