"""What each column of a data file holds, and how the columns relate to each other."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bfmix.analyses.init import vocabulary
from bfmix.codes import combine, representatives
from bfmix.data.cell_reader import CellReader
from bfmix.data.header import fold
from bfmix.data.labels import likeness
from bfmix.data.missing_codes import markers_for
from bfmix.data.numbers import CellType, is_number
from bfmix.data.table import RawColumn
from bfmix.errors import DataError, Place, suggestion

MOST_LEVELS = 8  # of a fixed factor; a column with more values is a unit or a measure
_STRAY_WORDS = 0.05  # a share of text that leaves a column numeric; if it is used, they are reported with their line
_MOST_LABELS_MERGED = 1000  # among more labels, different spellings change no guess and are slow to find
_FIRST_ROWS = 2000  # most columns show in these that they are unrelated, which saves a pass over the rest


@dataclass(frozen=True, eq=False)
class Profile:
    """One column, in the rows that are under study."""

    name: str
    codes: np.ndarray  # for each row, the number of its value from 0; -1 where that is missing
    numbers: np.ndarray | None  # for each row, if the column holds mostly numbers
    labelled: bool  # whether its values show as text, as SPSS codes with labels do
    cells: RawColumn
    markers: tuple[str, ...] = ()  # what `read.missing` should list, if the column has a code such as -999

    def restricted(self, passes: np.ndarray) -> "Profile":
        """The column in some of its rows."""
        codes = self.codes[passes]
        is_present = np.bincount(codes + 1, minlength=self.distinct + 1)[1:] > 0
        if not is_present.all():
            codes = np.append(np.cumsum(is_present) - 1, -1)[codes]
        numbers = None if self.numbers is None else self.numbers[passes]
        return replace(self, codes=codes, numbers=numbers, cells=replace(self.cells, codes=self.cells.codes[passes]))

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows with each value."""
        return np.bincount(self.codes + 1)[1:]

    @property
    def distinct(self) -> int:
        return len(self.counts)

    @cached_property
    def filled(self) -> int:
        return int(self.counts.sum())

    @property
    def filled_share(self) -> float:
        return self.filled / len(self.codes)

    @cached_property
    def labels(self) -> list[str]:
        """The text of each value."""
        return self.cells.entry_texts(self.cells.codes[representatives(self.codes + 1)[1:]]).tolist()

    @cached_property
    def whole(self) -> bool:
        if self.numbers is None:
            return False
        return not any((np.floor(values) < values).any() for values in (self.numbers[:_FIRST_ROWS], self.numbers))

    @cached_property
    def is_flag(self) -> bool:
        """Whether its values are only such as 0 and 1, or yes and no."""
        return (
            self.distinct <= MOST_LEVELS and {label.lower() for label in self.labels} <= vocabulary.YES | vocabulary.NO
        )

    @cached_property
    def runs(self) -> int:
        """The number of stretches of rows with one value."""
        return 1 + int(np.count_nonzero(np.diff(self.codes[self.codes >= 0])))

    @cached_property
    def _steps(self) -> np.ndarray:
        """The changes from one number to the next."""
        if self.numbers is None or self.labelled:
            return np.zeros(0)
        steps = np.diff(self.numbers[self.codes >= 0])
        return steps[steps != 0]

    @cached_property
    def counts_up(self) -> bool:
        """Whether it mostly goes up by one, as a trial number does between its restarts."""
        return bool(np.count_nonzero(self._steps == 1) > 0.7 * len(self._steps))

    @cached_property
    def rises(self) -> bool:
        """Whether it mostly goes up, as a clock does. A measure goes up half of the time."""
        return bool(np.count_nonzero(self._steps > 0) > 0.7 * len(self._steps))

    @cached_property
    def words(self) -> frozenset[str]:
        return vocabulary.words_in(self.name)

    def called(self, words: Collection[str]) -> bool:
        return not self.words.isdisjoint(words)

    def called_only(self, words: frozenset[str]) -> bool:
        """With the word "subject", true of "subject_nr" but not of "subject_age"."""
        return self.called(words) and self.words <= words | vocabulary.QUALIFIERS

    def levels_called(self, words: Collection[str]) -> np.ndarray:
        """For each value, whether its label has one of these words."""
        return np.array([not vocabulary.words_in(label).isdisjoint(words) for label in self.labels], dtype=bool)


def survey(cells: CellReader) -> dict[str, Profile]:
    """The profile of each column."""
    rows = np.arange(cells.table.size)
    return {name: profile_of(cells, name, rows) for name in cells.table.columns}


def profile_of(cells: CellReader, name: str, rows: np.ndarray) -> Profile:
    column, kinds = cells.table.columns[name], cells.kinds(name, rows)
    column = replace(column, codes=column.codes[rows])
    text_count = np.count_nonzero(kinds == CellType.TEXT)
    filled = np.count_nonzero(kinds != CellType.MISSING)
    numbers = None
    if 2 * text_count < filled:
        numbers = np.where(kinds == CellType.NUMBER, cells.numbers(name, rows), np.nan)
        if text_count <= _STRAY_WORDS * filled and not (kinds == CellType.AMBIGUOUS).any():
            has_value_labels = column.texts is not None and column.numbers is not None
            markers = unlisted_markers(cells, name, rows)
            if markers:
                numbers[np.isin(numbers, [float(marker) for marker in markers if is_number(marker)])] = np.nan
            return Profile(name, pd.factorize(numbers)[0], numbers, has_value_labels, column, markers)
    labels = cells.entry_labels(name)
    label_of_row = labels.codes[column.codes]
    if len(labels.levels) <= _MOST_LABELS_MERGED and cells.options.similar_labels != "distinct":
        label_of_row = pd.factorize(np.array([likeness(label) for label in labels.levels], object))[0][label_of_row]
    present = ~cells.missing_labels(name, rows)
    codes = np.full(len(rows), -1)
    codes[present] = pd.factorize(label_of_row[present])[0]
    return Profile(name, codes, numbers, bool(text_count > _STRAY_WORDS * filled), column)


def unlisted_markers(cells: CellReader, name: str, rows: np.ndarray) -> tuple[str, ...]:
    """What `read.missing` should list if a column of numbers has a code. Participant 99 is a participant."""
    is_id = not vocabulary.words_in(name).isdisjoint(vocabulary.PARTICIPANT | vocabulary.IDENTIFIER)
    if is_id or cells.options.missing is not None:
        return ()
    return tuple(markers_for(cells, [name], rows))


def resolve(name: str, profiles: Mapping[str, Profile], source: str) -> str:
    """The name of the column that an option means."""
    matches = [name] if name in profiles else [known for known in profiles if fold(known) == fold(name)]
    if len(matches) != 1:
        raise DataError(f'no single column is called "{name}". {suggestion(name, profiles)}', Place(source))
    return matches[0]


def unused_name(name: str, taken: Collection[str]) -> str:
    """A name for a new column that differs from those that are taken."""
    return unused_name(f"{name}_", taken) if fold(name) in map(fold, taken) else name


def names_of(profiles: Iterable[Profile]) -> list[str]:
    return [profile.name for profile in profiles]


def complete(profiles: Sequence[Profile]) -> np.ndarray:
    """For each row, whether it has a value in all these columns."""
    return np.logical_and.reduce([profile.codes >= 0 for profile in profiles])


def cell_count(profiles: Sequence[Profile]) -> int:
    """How many combinations of these columns' values occur."""
    if len(profiles) == 1:
        return profiles[0].distinct
    codes = _complete_codes(profiles)
    return int(combine(codes, len(codes[0])).max()) + 1 if len(codes[0]) else 0


def cross_table(first: Profile, second: Profile) -> np.ndarray:
    """The number of rows with each pair of values. One of the columns must have few values."""
    rows, columns = _complete_codes([first, second])
    counts = np.bincount(rows * second.distinct + columns, minlength=first.distinct * second.distinct)
    return counts.reshape(first.distinct, second.distinct)


def determines(first: Profile, second: Profile) -> bool:
    """Whether `second` is constant within each value of `first`."""
    value_of = np.empty(first.distinct, dtype=np.intp)
    for rows in (slice(_FIRST_ROWS), slice(None)):
        keys, values = _complete_codes([first, second], rows)
        value_of[keys] = values
        if (value_of[keys] != values).any():
            return False
    return True


def equivalent(first: Profile, second: Profile) -> bool:
    """Whether two columns group the rows in the same way."""
    return first.distinct == second.distinct and determines(first, second) and determines(second, first)


def unevenness(column: Profile, unit: Profile) -> float:
    """How much the units differ in their shares of a column's few values: Pearson's chi-squared over its df.

    It is near 0 for a balanced design, near 1 for values drawn at random, and larger for what people do themselves.
    """
    table = cross_table(unit, column)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return np.inf
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(((table - expected) ** 2 / expected).sum() / ((table.shape[0] - 1) * (table.shape[1] - 1)))


def is_balanced(column: Profile, unit: Profile) -> bool:
    """Whether all units have a column's values more equally often than chance would give them."""
    return column.distinct <= MOST_LEVELS and unevenness(column, unit) < 0.3


def _complete_codes(profiles: Sequence[Profile], rows: slice = slice(None)) -> list[np.ndarray]:
    codes = [profile.codes[rows] for profile in profiles]
    if all(profile.filled_share == 1 for profile in profiles):
        return codes
    present = np.logical_and.reduce([each >= 0 for each in codes])
    return [each[present] for each in codes]
