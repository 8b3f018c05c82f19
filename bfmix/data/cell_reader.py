"""Reading a table's cells as numbers or as the levels of a factor, with errors that name the line."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pandas as pd

from bfmix.data.dataset import Factor
from bfmix.data.labels import canonical, in_order, label_number, likeness
from bfmix.data.numbers import CellType, Numbers, complaint, missing_codes, parse_numbers
from bfmix.data.recipe import ReadOptions
from bfmix.data.table import RawTable, compact
from bfmix.errors import DataError

MISSING_LABELS = ("NA",)
_CHUNK = 1 << 16


@dataclass(frozen=True)
class CellReader:
    """Reads the columns of one table. In its methods, `rows` are indices into the table.

    Each column is parsed only once, however many filters and groups use it.
    """

    table: RawTable
    options: ReadOptions
    stacked: tuple[str, Sequence[str]] | None = None  # after `wide`: the new column, and those that it came from
    _numbers: dict[str, Numbers] = field(default_factory=dict, repr=False)
    _labels: dict[str, Factor] = field(default_factory=dict, repr=False)

    def heading(self, name: str, row: int) -> str:
        """The name of the file's column that a cell came from."""
        if self.stacked is None or name != self.stacked[0]:
            return name
        return self.stacked[1][row % len(self.stacked[1])]

    def entry_numbers(self, name: str) -> Numbers:
        if name not in self._numbers:
            self._numbers[name] = parse_numbers(self.table.columns[name], self.options, self.table.dialect)
        return self._numbers[name]

    def kinds(self, name: str, rows: np.ndarray) -> np.ndarray:
        return self.entry_numbers(name).kinds[self.table.columns[name].codes[rows]]

    def numbers(self, name: str, rows: np.ndarray) -> np.ndarray:
        return self.entry_numbers(name).values[self.table.columns[name].codes[rows]]

    def require_numbers(self, name: str, rows: np.ndarray) -> None:
        """Refuse the first of these cells that is neither a number nor missing."""
        kinds = self.kinds(name, rows)
        if (unreadable := kinds > CellType.MISSING).any():
            first = unreadable.argmax()
            row = int(rows[first])
            message = complaint(CellType(kinds[first]), self.table.columns[name].text(row), self.heading(name, row))
            raise DataError(message, self.table.place(row))

    def entry_labels(self, name: str) -> Factor:
        """The column's distinct labels in no order, and a code for each entry."""
        if name not in self._labels:
            column = self.table.columns[name]
            codes = np.empty(column.entry_count, dtype=np.int32)
            known: dict[str, int] = {}
            for start in range(0, len(codes), _CHUNK):
                chunk = slice(start, start + _CHUNK)
                local, texts = pd.factorize(column.entry_texts(chunk).astype(object))
                codes[chunk] = np.array([known.setdefault(canonical(text), len(known)) for text in texts])[local]
            self._labels[name] = Factor(compact(codes, len(known)), tuple(known))
        return self._labels[name]

    def missing_labels(self, name: str, rows: np.ndarray) -> np.ndarray:
        column, labels = self.table.columns[name], self.entry_labels(name)
        markers = {"", *(MISSING_LABELS if self.options.missing is None else self.options.missing)}
        missing = np.array([label in markers for label in labels.levels], dtype=bool)
        if codes := missing_codes(self.options):
            numbers = map(label_number, labels.levels)
            missing |= np.array([number is not None and float(number) in codes for number in numbers], dtype=bool)
        by_entry = missing[labels.codes]
        if column.numbers is not None:  # an SPSS code behind its label
            by_entry |= np.isin(column.numbers, codes)
        return by_entry[column.codes[rows]]

    def label_count(self, name: str, rows: np.ndarray) -> int:
        """The number of distinct labels in these rows. It is much quicker than building the `factor`."""
        return len(pd.unique(self.entry_labels(name).codes[self.table.columns[name].codes[rows]]))

    def factor(self, name: str, rows: np.ndarray) -> Factor:
        """The column as a factor, with only the levels that these rows have."""
        labels = self.entry_labels(name)
        codes = labels.codes[self.table.columns[name].codes[rows]]
        present = {labels.levels[code]: code for code in pd.unique(codes).tolist()}
        level_of = np.zeros(len(labels.levels), dtype=np.intp)
        levels: list[str] = []
        seen: dict[str | Decimal, int] = {}
        for label in in_order(present):
            key = label if self.options.similar_labels == "distinct" else likeness(label)
            level = level_of[present[label]] = seen.setdefault(key, len(levels))
            if level == len(levels):
                levels.append(label)
            elif self.options.similar_labels is None:
                raise self.similar_labels(
                    name, [int(rows[(codes == present[each]).argmax()]) for each in (levels[level], label)]
                )
        return Factor(level_of[codes], tuple(levels))

    def similar_labels(self, name: str, rows: Sequence[int]) -> DataError:
        """The error for two labels that are so alike that they may mean the same level."""
        first, second = sorted(rows)
        column = self.table.columns[name]
        return DataError(
            f'column "{name}" has "{column.text(second)}" here and "{column.text(first)}" at '
            f'{self.table.place(first)}. Set read.similar_labels to "merge" if they are one level, '
            'or to "distinct" if they are two.',
            self.table.place(second),
        )
