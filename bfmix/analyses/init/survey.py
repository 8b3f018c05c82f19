"""What each column of a data file holds."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bfmix.analyses.init import vocabulary
from bfmix.data.cell_reader import CellReader
from bfmix.data.header import fold
from bfmix.data.numbers import CellType, is_number
from bfmix.data.read import Reading, Source, read_table
from bfmix.data.recipe import ReadOptions
from bfmix.errors import DataError, Place, suggestion

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@dataclass(frozen=True)
class Profile:
    name: str
    codes: np.ndarray  # for each row, the number of its value; -1 where that is missing
    numbers: np.ndarray | None  # for each row, if the column holds numbers
    labelled: bool  # whether its values show as text, as SPSS codes with labels do

    @cached_property
    def distinct(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def filled(self) -> int:
        return int((self.codes >= 0).sum())

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(word.lower() for word in _WORD.findall(self.name))

    @cached_property
    def whole(self) -> bool:
        return self.numbers is not None and not np.nan_to_num(self.numbers % 1).any()

    @property
    def names_people(self) -> bool:
        """True of "subject_nr", but not of "subject_age"."""
        people = vocabulary.PARTICIPANT | vocabulary.IDENTIFIER
        return self.called(people) and self.words <= people | vocabulary.QUALIFIERS

    def called(self, words: Collection[str]) -> bool:
        return not self.words.isdisjoint(words)


def read_everything(source: Source, options: ReadOptions, expected: Sequence[str]) -> tuple[Reading, ReadOptions]:
    """All columns that a spec could name, and the options that it needs to read them."""

    def select(header: Sequence[str], place: Place) -> dict[str, int]:
        header = [" ".join(name.split()) for name in header]  # a formula cannot hold a line break
        names = [name for name in header if name]
        if options.columns is None and not expected and 2 * sum(map(is_number, names)) > len(names):
            raise DataError(
                "the first row holds numbers, not column names. If the file has no header, name its columns: "
                f"--read columns={','.join(f'c{number + 1}' for number in range(len(names)))}",
                place,
            )
        uses = Counter(names)
        return {name: position for position, name in enumerate(header) if uses[name] == 1}

    reading = read_table(source, options, expected, select)
    return reading, replace(options, sheet=reading.table.sheet)


def survey(cells: CellReader) -> dict[str, Profile]:
    rows = np.arange(cells.table.size)
    return {name: _profile(cells, name, rows) for name in cells.table.columns}


def _profile(cells: CellReader, name: str, rows: np.ndarray) -> Profile:
    column, kinds = cells.table.columns[name], cells.kinds(name, rows)
    labelled = column.texts is not None and column.numbers is not None
    # A few stray words do not make a column text: if it is used, they are reported with their line.
    if (kinds == CellType.TEXT).sum() <= len(rows) // 20 and (kinds != CellType.MISSING).any():
        numbers = np.where(kinds == CellType.NUMBER, cells.numbers(name, rows), np.nan)
        if not (kinds == CellType.AMBIGUOUS).any():
            return Profile(name, pd.factorize(numbers)[0], numbers, labelled)
    else:
        numbers = None
    present = ~cells.missing_labels(name, rows)
    codes = np.full(len(rows), -1)
    codes[present] = (
        CellReader(cells.table, replace(cells.options, similar_labels="merge")).factor(name, rows[present]).codes
    )
    return Profile(name, codes, numbers, numbers is None)


def resolve(name: str, profiles: Mapping[str, Profile], source: str) -> Profile:
    """The column that an option names."""
    matches = [known for known in profiles if known == name] or [
        known for known in profiles if fold(known) == fold(name)
    ]
    if len(matches) != 1:
        raise DataError(f'no single column is called "{name}". {suggestion(name, profiles)}', Place(source))
    return profiles[matches[0]]


def cell_count(profiles: Sequence[Profile], rows: np.ndarray) -> int:
    """How many combinations of these columns' values the rows have."""
    codes = np.zeros(len(rows), dtype=np.intp)
    for profile in profiles:
        codes = pd.factorize(codes * profile.distinct + profile.codes[rows])[0]
    return int(codes.max(initial=-1)) + 1


def complete_rows(profiles: Sequence[Profile], rows: np.ndarray) -> np.ndarray:
    for profile in profiles:
        rows = rows[profile.codes[rows] >= 0]
    return rows


def determines(first: Profile, second: Profile, rows: np.ndarray) -> bool:
    """Whether `second` is constant within each value of `first`."""
    return cell_count([first, second], rows) == cell_count([first], rows)
