"""Groups of rows that share their values in some columns, before rows with missing values are dropped."""

from collections.abc import Iterable, Mapping

import numpy as np

from bfmix.codes import combine
from bfmix.data.cell_reader import CellReader
from bfmix.data.dataset import Factor
from bfmix.data.grouping import lineage

NO_GROUP = 0  # the number of a row that lacks a value; the groups count from 1


class RowGroups:
    """Groups some rows of a table by any of its columns. A nested factor brings along those that it is nested in."""

    def __init__(self, cells: CellReader, rows: np.ndarray, nested: Mapping[str, tuple[str, ...]]) -> None:
        self._cells, self._rows, self._nested = cells, rows, nested
        self._factors: dict[str, Factor] = {}
        self._numbers: dict[tuple[str, ...], np.ndarray] = {}

    def factor(self, name: str) -> Factor:
        """The column as a factor whose first level, "", stands for a missing value."""
        if name not in self._factors:
            missing = self._cells.missing_labels(name, self._rows)
            present = np.flatnonzero(~missing) if missing.any() else slice(None)
            factor = self._cells.factor(name, self._rows[present]).as_shown()
            codes = np.full(len(self._rows), NO_GROUP)
            codes[present] = factor.codes + 1
            self._factors[name] = Factor(codes, ("", *factor.levels))
        return self._factors[name]

    def numbers(self, names: Iterable[str]) -> np.ndarray:
        """Each row's group. Without names, all rows are one group."""
        columns = self._columns(names)
        if columns not in self._numbers:
            codes = [self.factor(name).codes for name in columns]
            numbers = codes[0] if len(codes) == 1 else combine(codes, len(self._rows)) + 1
            for column in codes if len(codes) > 1 else ():
                numbers[column == NO_GROUP] = NO_GROUP
            self._numbers[columns] = numbers
        return self._numbers[columns]

    def labels(self, names: Iterable[str], members: np.ndarray) -> list[str]:
        """The names of the groups of these rows, as in "control/1". `members` are positions among the rows."""
        factors = [self.factor(name) for name in self._columns(names)]
        parts = ([factor.levels[code] for code in factor.codes[members].tolist()] for factor in factors)
        return list(map("/".join, zip(*parts, strict=True)))

    def _columns(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for name in names for column in reversed(lineage(name, self._nested))))


def a_member_of_each(groups: np.ndarray, count: int) -> np.ndarray:
    """The position of one row of each of `count` groups, or 0 for a group without any."""
    members = np.zeros(count, dtype=np.intp)
    members[groups] = np.arange(len(groups))
    return members
