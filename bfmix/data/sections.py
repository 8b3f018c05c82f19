"""A table as sections, each under its own header, as when files have been joined end to end."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from bfmix.data.extra_rows import ExtraRow, ExtraRows
from bfmix.data.header import Rows
from bfmix.data.recipe import ReadOptions
from bfmix.data.table import Asides, Select
from bfmix.errors import DataError, Place


class Sections:
    """Follows a table's rows in order. It skips the extra rows, and knows where each header puts the columns.

    A *layout* is one arrangement of the columns. The first header's has the number 0.
    """

    def __init__(self, header: Sequence[str], body: Rows, options: ReadOptions, select: Select, place: Place) -> None:
        self.headers = [header]  # of each layout
        self.positions = [select(header, place)]  # for each layout, where the selected columns stand
        self._extra = ExtraRows(header, body, [header[position] for position in self.positions[0].values()])
        self.known_cells = {cell.casefold() for cell in self._extra.known_cells} if options.knows_exports else set()
        self.description_count = self._extra.description_count if options.knows_exports else 0
        self._select, self._source = select, place.source
        self._layout_numbers = {tuple(header): 0}
        self._current = 0
        self._skipped: Counter[str] = Counter()
        self._skipped_texts: set[str] = set()
        self._lacking: dict[str, Place] = {}

    def first_data(self, body: Rows) -> Rows:
        """The rows of data at the top of the table, up to the first header that moves the columns."""
        if not self.known_cells:
            return body
        data = []
        for row in body:
            kind = None if self.known_cells.isdisjoint(map(str.casefold, row)) else self._extra.kind(row)
            if kind is ExtraRow.REARRANGED_HEADER:
                break
            if kind is None:
                data.append(row)
        return data

    def follow(self, lines: np.ndarray, candidates: Mapping[int, Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Which of the next rows are data, and the layout of each of those.

        `candidates` has the cells of every row that may be an extra one, under its index among `lines`, in order.
        """
        is_data = np.ones(len(lines), dtype=bool)
        starts, layouts = [0], [self._current]
        for index, row in candidates.items():
            if (kind := self._extra.kind(row)) is None:
                continue
            is_data[index] = False
            self._skipped[kind.value] += 1
            self._skipped_texts.update(row)
            if kind is ExtraRow.HEADER:
                self._current = 0
            elif kind is ExtraRow.REARRANGED_HEADER:
                self._current = self._layout_of(row, Place(self._source, int(lines[index])))
            starts.append(index)
            layouts.append(self._current)
        return np.flatnonzero(is_data), np.repeat(layouts, np.diff([*starts, len(lines)]))[is_data]

    def places_of(self, name: str, layouts: np.ndarray) -> np.ndarray | int:
        """The position of a column in rows of these layouts. One that some layout lacks is dropped at the end."""
        if len(self.positions) == 1:
            return self.positions[0][name]
        return np.array([positions.get(name, 0) for positions in self.positions])[layouts]

    @property
    def names(self) -> list[str]:
        """The selected columns that every section so far has."""
        return [name for name in self.positions[0] if name not in self._lacking]

    @property
    def asides(self) -> Asides:
        return Asides(dict(self._skipped), frozenset(self._skipped_texts), self._lacking)

    def _layout_of(self, header: Sequence[str], place: Place) -> int:
        if tuple(header) not in self._layout_numbers:
            try:
                positions = self._select(header, place)
            except DataError as error:
                raise DataError(f"this row is a second header, and under it: {error.message}", place) from None
            for name in positions.keys() ^ self.positions[0].keys():
                self._lacking.setdefault(name, Place(self._source) if name in positions else place)
            self._layout_numbers[tuple(header)] = len(self.headers)
            self.headers.append(header)
            self.positions.append(positions)
        return self._layout_numbers[tuple(header)]
