"""Reading a table's cells as numbers or as the levels of a factor, with errors that name the line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pandas as pd

from bfmix.data.dataset import Factor
from bfmix.data.labels import canonical, in_order, label_number, likeness
from bfmix.data.level_labels import UNLISTED, amount_of, find_codes, labelled
from bfmix.data.numbers import NO_VALUE, CellType, Numbers, complaint, missing_codes, parse_numbers
from bfmix.data.recipe import ReadOptions
from bfmix.data.steps import Levels
from bfmix.data.table import TEXT, RawTable, cell_text, compact
from bfmix.errors import DataError, listing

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
    levels: Mapping[str, Levels] = field(default_factory=dict)  # by column
    follows_stored_order: bool = True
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

    def entry_amounts(self, name: str, truth: bool = False) -> Numbers:
        """The numbers that bounds and rules see: the labels under `levels` if all are numbers, or else the values.

        With `truth`, true and false count as 1 and 0.
        """
        numbers, relabelled = self.entry_numbers(name), self.levels.get(name)
        amounts = np.array([amount_of(label, truth) for label in relabelled.labels] if relabelled else [np.nan])
        if not np.isnan(amounts).any():
            values = np.append(amounts, np.nan)[self.label_positions(name)][self.entry_labels(name).codes]
        elif truth and (words := np.flatnonzero(numbers.kinds == CellType.TEXT)).size:
            values = np.full(len(numbers.kinds), np.nan)
            values[words] = [amount_of(text, truth) for text in self.table.columns[name].entry_texts(words).tolist()]
        else:
            return numbers
        found = ~np.isnan(values) & (numbers.kinds != CellType.MISSING)
        return Numbers(np.where(found, values, numbers.values), np.where(found, CellType.NUMBER, numbers.kinds))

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
        if self.options.knows_exports:
            missing |= np.array([bool(NO_VALUE.fullmatch(label)) for label in labels.levels], dtype=bool)
        if codes := missing_codes(self.options):
            numbers = map(label_number, labels.levels)
            missing |= np.array([number is not None and float(number) in codes for number in numbers], dtype=bool)
        by_entry = missing[labels.codes]
        if column.stored is not None:
            # A value label is missing only if the spec says so, of it or of its code: NA may be negative affect.
            stated = np.array(self.options.missing or (), dtype=TEXT)
            by_entry = np.where(column.stored == "", by_entry, np.isin(column.entry_texts(), stated))
            by_entry |= np.isin(column.stored, stated) & (column.stored != "")
        if column.numbers is not None:  # an SPSS code behind its label
            by_entry |= np.isin(column.numbers, codes)
        return by_entry[column.codes[rows]]

    def label_codes(self, name: str, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each row, an index into the `entry_labels`."""
        return self.entry_labels(name).codes[self.table.columns[name].codes[rows]]

    def label_count(self, name: str, rows: np.ndarray) -> int:
        """The number of distinct labels in these rows. It is much quicker than building the `factor`."""
        return len(pd.unique(self.label_codes(name, rows)))

    def label_positions(self, name: str) -> np.ndarray:
        """For each of the `entry_labels`, its position among the column's codes under `levels`, or `UNLISTED`."""
        values = self.entry_labels(name).levels
        if name not in self.levels:
            return np.full(len(values), UNLISTED)
        return find_codes(self.levels[name], values, self._hidden_codes(name), self.options.similar_labels)

    def require_listed(self, name: str, rows: np.ndarray) -> None:
        """Refuse the first of these cells whose value is not under `levels`."""
        unlisted = (self.label_positions(name) == UNLISTED)[self.entry_labels(name).codes]
        rows = rows[unlisted[self.table.columns[name].codes[rows]]]
        if len(rows := rows[~self.missing_labels(name, rows)]):
            raise DataError(
                f'column "{name}" has "{self.table.columns[name].text(int(rows[0]))}", but `levels` lists only '
                f"{listing(self.levels[name].codes)}. Add it there, or leave such rows out with `where`.",
                self.table.place(int(rows[0])),
            )

    def _by_label(self, name: str, by_entry: np.ndarray) -> np.ndarray:
        labels = self.entry_labels(name)
        by_label = np.empty(len(labels.levels), dtype=by_entry.dtype)
        by_label[labels.codes] = by_entry
        return by_label

    def _hidden_codes(self, name: str) -> list[str]:
        """The code behind each of the `entry_labels`, if they are value labels."""
        column = self.table.columns[name]
        if column.texts is not None and column.numbers is not None:
            return list(map(cell_text, self._by_label(name, column.numbers).tolist()))
        return [] if column.stored is None else self._by_label(name, column.stored_texts()).tolist()

    def factor(self, name: str, rows: np.ndarray) -> Factor:
        """The column as a factor, with only the levels that these rows have."""
        labels = self.entry_labels(name)
        codes = self.label_codes(name, rows)
        present = {labels.levels[code]: code for code in pd.unique(codes).tolist()}
        level_of = np.zeros(len(labels.levels), dtype=np.intp)
        levels: list[str] = []
        seen: dict[str | Decimal | int, int] = {}
        positions = self.label_positions(name)
        for label in in_order(present):
            position = int(positions[present[label]])
            key: str | Decimal | int = position
            if position == UNLISTED:
                key = label if self.options.similar_labels == "distinct" else likeness(label)
            level = level_of[present[label]] = seen.setdefault(key, len(levels))
            if level == len(levels):
                levels.append(label)
            elif self.options.similar_labels is None and position == UNLISTED:
                raise self.similar_labels(
                    name, [int(rows[(codes == present[each]).argmax()]) for each in (levels[level], label)]
                )
        originals = [present[label] for label in levels]
        hidden = self._hidden_codes(name)
        aliases = {hidden[code]: labels.levels[code] for code in originals} if hidden else {}
        factor = Factor(level_of[codes], tuple(levels), self._stored_order(name, originals), aliases)
        return labelled(factor, self.levels[name], positions[originals]) if name in self.levels else factor

    def _stored_order(self, name: str, labels: Sequence[int]) -> tuple[int, ...] | None:
        """The order that the data give some of the `entry_labels`, if any."""
        ranks = self.table.columns[name].ranks
        if ranks is None or not self.follows_stored_order:
            return None
        return tuple(np.argsort(self._by_label(name, ranks)[labels], kind="stable").tolist())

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
