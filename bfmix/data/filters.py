"""The filters under the spec's `where` and `exclude`, and which rows pass each."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.data.cell_reader import CellReader
from bfmix.data.labels import canonical, in_order, label_number, likeness
from bfmix.data.level_labels import amount_of, positions_of_label
from bfmix.data.numbers import CellType
from bfmix.data.steps import Filter
from bfmix.errors import DataError, SpecError, listing, nearest

_BOUNDS = {"above": operator.gt, "below": operator.lt, "at_least": operator.ge, "at_most": operator.le}
_FAILED_BOUNDS = {"above": "at most", "below": "at least", "at_least": "below", "at_most": "above"}
_LARGEST_EXACT = 2**53


@dataclass(frozen=True)
class Verdict:
    """The outcome of one filter for each entry of its column."""

    test: Filter
    passes: np.ndarray
    undecided: np.ndarray  # not readable as a number: an error, unless another filter removes the row
    absent: tuple[str, ...] = ()  # the filter's values that no row has

    def of_rows(self, cells: CellReader, rows: np.ndarray) -> np.ndarray:
        return self.passes[cells.table.columns[self.test.column].codes[rows]]


def describe(test: Filter) -> str:
    """A filter in words, as in "corr is 1". This names the filter in the JSON."""
    if test.test in _BOUNDS:
        return f"{test.column} {test.test.replace('_', ' ')} {test.values[0]}"
    return f"{test.column} {'is not' if test.test == 'not' else 'is'} {' or '.join(test.values)}"


def describe_match(test: Filter) -> str:
    """What the rows that pass a filter were like, as in "corr was 0"."""
    if test.test in _BOUNDS:
        return f"{test.column} was {test.test.replace('_', ' ')} {test.values[0]}"
    return f"{test.column} was {'anything but ' if test.test == 'not' else ''}{' or '.join(test.values)}"


def describe_failure(test: Filter, cells: CellReader, removed: np.ndarray) -> str:
    """The reason for removing a row in words, as in "corr was not 1"."""
    if test.test in _BOUNDS:
        failure = f"{test.column} was {_FAILED_BOUNDS[test.test]} {test.values[0]}"
        return f"{failure} or missing" if (cells.kinds(test.column, removed) == CellType.MISSING).any() else failure
    if test.test == "not":
        return f"{test.column} was {' or '.join(test.values)}"
    if len(test.values) == 1:
        return f"{test.column} was not {test.values[0]}"
    return f"{test.column} was neither {' nor '.join(test.values)}"


def within_bound(test: Filter, values: np.ndarray) -> np.ndarray:
    return _BOUNDS[test.test](values, float(test.values[0]))


def judge(test: Filter, cells: CellReader, may_be_absent: bool = False) -> Verdict:
    """A value that no row has is refused as a slip, unless `levels` lists it or it `may_be_absent` and looks right."""
    if test.test in _BOUNDS:
        bound = label_number(test.values[0])
        if bound is None:
            raise SpecError(f'"{test.test}" needs a number, not "{test.values[0]}".', test.place)
        numbers = cells.entry_amounts(test.column)
        undecided = numbers.kinds > CellType.MISSING
        passes = _BOUNDS[test.test](numbers.values, float(bound)) & (numbers.kinds == CellType.NUMBER)
        beyond = np.isinf(numbers.values) & ~passes & ~_BOUNDS[test.test](numbers.values, float(bound))
        return Verdict(test, passes | (undecided & ~beyond), undecided)
    matches = np.zeros(cells.table.columns[test.column].entry_count, dtype=bool)
    undecided = matches.copy()
    if any(label_number(value) is not None for value in test.values):
        undecided = np.isin(cells.entry_numbers(test.column).kinds, [CellType.AMBIGUOUS, CellType.OTHER_MARK])
    absent = []
    for value in test.values:
        if (listed := _matching_level(test.column, value, cells)) is not None:
            matches |= listed
            continue
        matching = _matching(test.column, value, cells)
        is_skipped = test.test == "not" and value in cells.table.asides.skipped_texts  # such rows are gone already
        if not matching.any() and not undecided.any() and not is_skipped:
            if not (may_be_absent and _could_occur(test.column, value, cells)):
                raise _no_match(test, value, cells)
            absent.append(value)
        matches |= matching
    return Verdict(test, (matches if test.test == "in" else ~matches) | undecided, undecided, tuple(absent))


def apply(
    verdicts: Sequence[Verdict], cells: CellReader, rows: np.ndarray
) -> tuple[np.ndarray, dict[str, int], dict[str, str]]:
    """Apply the filters in turn. Returns the rows that remain and, by filter, the number removed and the reason."""
    removed: dict[str, int] = {}
    reasons: dict[str, str] = {}
    for verdict in verdicts:
        passes = verdict.of_rows(cells, rows)
        kept = rows[passes]
        words = describe(verdict.test)
        removed[words] = removed.get(words, 0) + len(rows) - len(kept)
        reasons.setdefault(words, describe_failure(verdict.test, cells, rows[~passes]))
        rows = kept
    require_decided(verdicts, cells, rows)
    return rows, removed, reasons


def require_decided(verdicts: Sequence[Verdict], cells: CellReader, rows: np.ndarray) -> None:
    """Refuse a row that passed a filter only because its cell could not be read as a number."""
    for verdict in verdicts:
        if verdict.undecided.any():
            name = verdict.test.column
            cells.require_numbers(name, rows[verdict.undecided[cells.table.columns[name].codes[rows]]])


def _matching_level(name: str, value: str, cells: CellReader) -> np.ndarray | None:
    """The entries with this label or code under `levels`, or None if it is neither. A label outranks a code."""
    if (levels := cells.levels.get(name)) is None:
        return None
    positions = positions_of_label(levels, value) or ([levels.codes.index(value)] if value in levels.codes else [])
    return np.isin(cells.label_positions(name), positions)[cells.entry_labels(name).codes] if positions else None


def _matching(name: str, value: str, cells: CellReader) -> np.ndarray:
    """The entries that equal a value of the spec."""
    column, similar = cells.table.columns[name], cells.options.similar_labels
    number = label_number(value)
    if number is not None and abs(float(number)) < _LARGEST_EXACT:
        if similar == "distinct" and column.texts is not None and (spelt := column.texts == value).any():
            return spelt
        if (equal := cells.entry_numbers(name).values == float(number)).any():
            return equal

    labels = cells.entry_labels(name)
    key, value = likeness(value), canonical(value)
    alike = [code for code, label in enumerate(labels.levels) if likeness(label) == key]
    if not alike and column.stored is not None:  # the code behind a value label
        return column.stored_texts() == value
    if similar == "merge" or key in ("true", "false") or number is not None:
        return np.isin(labels.codes, alike)
    exact = [code for code in alike if labels.levels[code] == value]
    if similar is None and exact and len(alike) > 1:
        other = next(code for code in alike if code not in exact)
        by_row = labels.codes[column.codes]
        raise cells.similar_labels(name, [int((by_row == code).argmax()) for code in (exact[0], other)])
    return np.isin(labels.codes, exact)


def _known_values(name: str, cells: CellReader) -> list[str]:
    labels = cells.levels[name].labels if name in cells.levels else ()
    return in_order({label for label in (*cells.entry_labels(name).levels[:10_000], *labels) if label})


def _could_occur(name: str, value: str, cells: CellReader) -> bool:
    """Whether a value that no row has is of the column's sort, and is no misspelling of one that it has."""

    def sort(text: str) -> tuple[bool, bool]:
        return np.isnan(amount_of(text, truth=False)), np.isnan(amount_of(text, truth=True))

    known = _known_values(name, cells)
    is_misspelt = label_number(value) is None and nearest(value, known) is not None
    return not is_misspelt and (not known or sort(value) in map(sort, known))


def _no_match(test: Filter, value: str, cells: CellReader) -> DataError:
    present = _known_values(test.column, cells)
    match = nearest(value, present) if label_number(value) is None else None
    found = f"Its values are {listing(present, 20)}." if present else "It is empty."
    advice = f' Did you mean "{match}"?' if match else ""
    return DataError(f'no row has "{value}" in column "{test.column}". {found}{advice}', test.place)
