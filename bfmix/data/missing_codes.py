"""Finding a code for missing values, such as -999, that the spec does not list and that would count as a value.

A conventional code is taken for one only if it stands apart from the other values. The more often such a number is a
real value, the further apart it must stand.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bfmix.data.cell_reader import CellReader
from bfmix.data.numbers import MISSING_NUMBERS, CellType
from bfmix.data.read import Reading
from bfmix.data.table import cell_text
from bfmix.errors import DataError

_NINES = [10.0**digits - 1 for digits in range(2, 10)]  # 99, 999, ...
_STRONG = frozenset([*_NINES, *(-code for code in _NINES)])
_REPEATED_DIGITS = [float(str(digit) * count) for digit in (6, 7, 8) for count in (2, 3, 4, 5)]
_NEAR_NINES = [*(code - step for code in _NINES[:4] for step in (1, 2)), 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_WEAK = frozenset([*(sign * code for code in (*_REPEATED_DIGITS, *_NEAR_NINES) for sign in (1, -1)), *range(-9, 0)])
_ONLY_WARNED = frozenset([0, 9, -1000])  # these are real values too often to stop a run
_CODES = np.array(sorted(_STRONG | _WEAK | _ONLY_WARNED))

_NEIGHBOURS = 10  # the distinct values beside a code whose spacing is measured
_STEPS_APART = 5  # a gap of so many times that spacing is no accident
_LEAST_GAP = 0.25  # of the code itself, so that 99 is a value among percentages close to it
_WEAK_SPREADS = 3  # a weak code lies this many times the others' spread from them; a strong one only once
_TRIMMED = 0.02  # of the distinct values at each end, which are left out of their spread
_RARE = 0.2  # a value in a larger share of the rows is more probably a point of the scale


@dataclass(frozen=True, eq=False)
class _Suspect:
    """A conventional code in a column, and how it lies among the column's other values."""

    value: float
    count: int
    share: float
    others: np.ndarray  # distinct, and ascending

    @property
    def gap(self) -> float:
        return float(np.abs(self.others - self.value).min())

    @property
    def spread(self) -> float:
        trimmed = int(_TRIMMED * len(self.others))
        return float(self.others[-1 - trimmed] - self.others[trimmed])

    @property
    def steps_apart(self) -> float:
        """The gap, as a multiple of the usual distance between the values nearest to it."""
        position = int(np.searchsorted(self.others, self.value))
        nearest = self.others[max(position - _NEIGHBOURS, 0) : position + _NEIGHBOURS]
        return self.gap / float(np.median(np.diff(nearest)))

    @property
    def is_only_negative(self) -> bool:
        return self.value < 0 <= self.others[0]

    def is_code(self) -> bool:
        if self.value in _ONLY_WARNED or self.gap < _LEAST_GAP * abs(self.value):
            return False
        is_lone_oddity = self.count == 1 and self.value not in (*_STRONG, -1, -9)  # such as one time of -3 ms
        if self.is_only_negative and not is_lone_oddity:
            # A single -1 may be the lowest of some gains.
            steps_needed = 2 * _STEPS_APART if self.count == 1 and self.value == -1 else _STEPS_APART
            if self.value in _STRONG or self.steps_apart > steps_needed:
                return True
        if self.value not in _STRONG:
            return self.gap > _WEAK_SPREADS * self.spread
        # A long tail of times may come near 9999, but does not hit it again and again.
        return self.gap > self.spread or (
            self.count >= 3 and self.steps_apart > _STEPS_APART and 4 * self.gap > self.spread
        )

    def may_be_code(self) -> bool:
        """Whether it deserves a warning, as do 9 or -1 on a scale from 1 to 5, and 0 among response times."""
        if self.share > _RARE or len(self.others) < 4 or self.others[0] <= self.value <= self.others[-1]:
            return False
        if self.value == 0:
            return self.others[0] > 0 and self.steps_apart > 4 * _STEPS_APART and 4 * self.gap > self.spread
        if self.value == 9:
            return self.others[0] == 1 and self.others[-1] <= 7 and self.steps_apart >= 2
        return self.is_only_negative and self.others[0] > 0 and self.steps_apart >= 2


def markers_for(cells: CellReader, names: Iterable[str], rows: np.ndarray) -> list[str]:
    """What `read.missing` should list if these numeric columns hold codes, and otherwise nothing.

    Stating the key replaces the default markers, so those that the table uses are listed too.
    """
    codes = {each.value for name in names for each in _codes(_suspects(cells, name, rows))}
    return [*_default_markers_in_use(cells), *map(cell_text, sorted(codes))] if codes else []


def check_column(reading: Reading, cells: CellReader, name: str, rows: np.ndarray) -> Iterator[str]:
    """Refuse a code among these rows of a numeric column, and warn of a value that may be one.

    A spec that states `read.missing` is never refused. Its list may still lack a code, which then gets the warning.
    """
    suspects = _suspects(cells, name, rows)
    codes = _codes(suspects)
    if codes and cells.options.missing is None:
        row = min(_first_row(cells, name, rows, code) for code in codes)
        spelt = [cell_text(code.value) for code in codes]
        markers = [f'"{each}"' if each.lower() in ("null", ".") else each for each in markers_for(cells, [name], rows)]
        raise DataError(
            f'column "{cells.heading(name, row)}" has {" and ".join(spelt)} in {_rows(codes)}, first here, far from '
            f"its other values ({_span(codes[0])}). If that marks a missing value, list it in read.missing: "
            f"`read: {{missing: [{', '.join(markers)}]}}`. If it is a real value, state read.missing without it.",
            cells.table.place(row),
        )
    for suspect in suspects:
        if suspect in codes or suspect.may_be_code():
            row = _first_row(cells, name, rows, suspect)
            yield (
                f'Column "{cells.heading(name, row)}" has {cell_text(suspect.value)} in {_rows([suspect])}, first at '
                f"{reading.position(cells.table.place(row))}, apart from its other values ({_span(suspect)}). "
                "If that marks a missing value, leave it out with `where` or list it under read.missing."
            )


def _suspects(cells: CellReader, name: str, rows: np.ndarray) -> list[_Suspect]:
    numbers = cells.entry_numbers(name)
    is_code = np.isin(numbers.values, _CODES)
    if not is_code.any():
        return []
    counts = np.bincount(cells.table.columns[name].codes[rows], minlength=len(is_code))
    counts[numbers.kinds != CellType.NUMBER] = 0
    values = np.unique(numbers.values[counts > 0])
    present = np.intersect1d(values, _CODES)
    # Codes come in families, such as 98 and 99, and one must not pass for the neighbour of another.
    unlike_codes = values[~np.isin(values, present[np.abs(present) > 9])]
    small_negatives = (unlike_codes < 0) & np.isin(unlike_codes, _CODES)
    if (unlike_codes[~small_negatives] >= 0).all() and not {-1, 0} <= set(present):
        unlike_codes = unlike_codes[~small_negatives]
    code_values, code_counts, total = numbers.values[is_code], counts[is_code], int(counts.sum())
    suspects = []
    for value in present.tolist():
        count, others = int(code_counts[code_values == value].sum()), unlike_codes[unlike_codes != value]
        # A number of trials is often the same in all other rows.
        if len(others) >= 2 or (len(others) == 1 and value in _STRONG and count <= _RARE * total):
            suspects.append(_Suspect(value, count, count / total, others))
    return suspects


def _codes(suspects: list[_Suspect]) -> list[_Suspect]:
    """The suspects that are codes, with their close relatives, as -8 is to -9."""
    certain = [suspect.value for suspect in suspects if suspect.is_code()]
    return [each for each in suspects if any(abs(each.value - code) <= min(2, each.gap / 2) for code in certain)]


def _default_markers_in_use(cells: CellReader) -> list[str]:
    """The default markers that the table has."""
    spellings = [spelling for marker in MISSING_NUMBERS for spelling in (marker, marker.lower(), marker.upper())]
    in_use: dict[str, str] = {}
    for column in cells.table.columns.values():
        if column.texts is not None:
            texts = set((column.texts if column.stored is None else column.texts[column.stored == ""]).tolist())
            in_use |= {spelling.casefold(): spelling for spelling in reversed(spellings) if spelling in texts}
    return list(in_use.values())


def _first_row(cells: CellReader, name: str, rows: np.ndarray, suspect: _Suspect) -> int:
    return int(rows[cells.numbers(name, rows) == suspect.value].min())


def _rows(suspects: list[_Suspect]) -> str:
    count = sum(suspect.count for suspect in suspects)
    return "1 row" if count == 1 else f"{count:,} rows"


def _span(suspect: _Suspect) -> str:
    return f"{suspect.others[0]:g} to {suspect.others[-1]:g}"
