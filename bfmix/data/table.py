"""Cells as a file holds them, before anything is given a type."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bfmix.errors import Place

TEXT = np.dtypes.StringDType()

Select = Callable[[Sequence[str], Place], dict[str, int]]
"""From a header to the columns to read: the name to give each, and its position."""


@dataclass(frozen=True)
class RawColumn:
    """A column of cells, stored as entries and a code for each row that points to its entry.

    A value that repeats is thus parsed once. The entries need not be distinct.
    """

    codes: np.ndarray
    texts: np.ndarray | None = None  # stripped; None where the source holds only numbers
    numbers: np.ndarray | None = None  # where the source holds numbers and not their text; NaN is an empty cell
    ranks: np.ndarray | None = None  # where the source puts its labels in an order, as SPSS does by their codes
    stored: np.ndarray | None = None  # where the texts are value labels: the code behind each, or "" if it is no label

    @classmethod
    def of_texts(cls, codes: np.ndarray, texts: Iterable[str]) -> "RawColumn":
        return cls(codes.astype(np.int32), np.array(list(texts), dtype=TEXT))

    @property
    def entry_count(self) -> int:
        entries = self.numbers if self.texts is None else self.texts
        assert entries is not None
        return len(entries)

    def entry_texts(self, entries: np.ndarray | slice = slice(None)) -> np.ndarray:
        if self.texts is not None:
            return self.texts[entries]
        assert self.numbers is not None
        return np.array([cell_text(number) for number in self.numbers[entries].tolist()], dtype=TEXT)

    def stored_texts(self) -> np.ndarray:
        """The entries as the source stores them: a value label gives way to its code."""
        texts = self.entry_texts()
        return texts if self.stored is None else np.where(self.stored == "", texts, self.stored)

    def text(self, row: int) -> str:
        return self.entry_texts(self.codes[row : row + 1])[0]

    def with_empty_entry(self, codes: np.ndarray) -> "RawColumn":
        """A column of these codes, which point to this column's entries or to an empty one after them."""
        return RawColumn(
            codes,
            None if self.texts is None else np.append(self.texts, np.array([""], dtype=TEXT)),
            None if self.numbers is None else np.append(self.numbers, np.nan),
            None if self.ranks is None else np.append(self.ranks, np.nan),
            None if self.stored is None else np.append(self.stored, np.array([""], dtype=TEXT)),
        )


@dataclass(frozen=True)
class Dialect:
    """What a file shows about the way it writes numbers."""

    decimal: str | None = None  # the mark that its first rows use beyond doubt
    delimiter: str | None = None


@dataclass(frozen=True)
class Asides:
    """What a source holds that is not in its table."""

    skipped: Mapping[str, int] = field(default_factory=dict)  # a kind of row that is not data -> how many
    skipped_texts: frozenset[str] = frozenset()  # the cells of those rows
    lacking: Mapping[str, Place] = field(default_factory=dict)  # a column left out -> a file or section without it


@dataclass(frozen=True)
class RawTable:
    columns: Mapping[str, RawColumn]
    size: int
    place: Callable[[int], Place]  # where a row stands in its file
    dialect: Dialect = Dialect()
    sheet: str | None = None  # the one that was read, if there was a choice
    asides: Asides = Asides()


def cell_text(cell: object) -> str:
    """A spreadsheet's or DataFrame's cell as a text file would hold it."""
    if isinstance(cell, bool | np.bool_):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell) + 0.0).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return "" if cell is None else str(cell).strip()


def compact(codes: np.ndarray, count: int) -> np.ndarray:
    """The codes, which go up to `count`, in the smallest integer type that holds them."""
    return codes.astype(np.min_scalar_type(count))


def join_columns(parts: Sequence[RawColumn]) -> RawColumn:
    """One column with the rows of all these, in order."""
    if len(parts) == 1:
        return parts[0]
    counts = [part.entry_count for part in parts]
    offsets = compact(np.cumsum([0, *counts]), sum(counts))
    codes = np.repeat(offsets[:-1], [len(part.codes) for part in parts])
    codes += np.concatenate([part.codes for part in parts], dtype=codes.dtype, casting="unsafe")
    numbers = [part.numbers for part in parts if part.numbers is not None]
    ranks = [part.ranks for part in parts if part.ranks is not None]
    stored = None
    if any(part.stored is not None for part in parts):
        stored = np.concatenate(
            [np.zeros(part.entry_count, TEXT) if part.stored is None else part.stored for part in parts]
        )
    only_numbers = all(part.texts is None for part in parts)
    return RawColumn(
        codes,
        None if only_numbers else np.concatenate([part.entry_texts() for part in parts]),
        np.concatenate(numbers) if len(numbers) == len(parts) else None,
        np.concatenate(ranks) if len(ranks) == len(parts) else None,
        stored,
    )
