"""The filters under the spec's `where`, and which rows each removes."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.data.cell_reader import CellReader
from bfmix.data.labels import canonical, in_order, label_number, likeness
from bfmix.data.numbers import CellType
from bfmix.data.recipe import Filter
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


def describe(test: Filter) -> str:
    """A filter in words, as in "corr is 1". This names the filter in the JSON."""
    if test.test in _BOUNDS:
        return f"{test.column} {test.test.replace('_', ' ')} {test.values[0]}"
    return f"{test.column} {'is not' if test.test == 'not' else 'is'} {' or '.join(test.values)}"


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


def judge(test: Filter, cells: CellReader) -> Verdict:
    if test.test in _BOUNDS:
        bound = label_number(test.values[0])
        if bound is None:
            raise SpecError(f'"{test.test}" needs a number, not "{test.values[0]}".', test.place)
        numbers = cells.entry_numbers(test.column)
        undecided = numbers.kinds > CellType.MISSING
        passes = _BOUNDS[test.test](numbers.values, float(bound)) & (numbers.kinds == CellType.NUMBER)
        beyond = np.isinf(numbers.values) & ~passes & ~_BOUNDS[test.test](numbers.values, float(bound))
        return Verdict(test, passes | (undecided & ~beyond), undecided)
    matches = np.zeros(cells.table.columns[test.column].entry_count, dtype=bool)
    undecided = matches.copy()
    if any(label_number(value) is not None for value in test.values):
        undecided = np.isin(cells.entry_numbers(test.column).kinds, [CellType.AMBIGUOUS, CellType.OTHER_MARK])
    for value in test.values:
        matching = _matching(test.column, value, cells)
        if not matching.any() and not undecided.any():
            raise _no_match(test, value, cells)
        matches |= matching
    return Verdict(test, (matches if test.test == "in" else ~matches) | undecided, undecided)


def apply(
    verdicts: Sequence[Verdict], cells: CellReader, rows: np.ndarray
) -> tuple[np.ndarray, dict[str, int], dict[str, str]]:
    """Apply the filters in turn. Returns the rows that remain and, by filter, the number removed and the reason."""
    removed: dict[str, int] = {}
    reasons: dict[str, str] = {}
    for verdict in verdicts:
        passes = verdict.passes[cells.table.columns[verdict.test.column].codes[rows]]
        kept = rows[passes]
        words = describe(verdict.test)
        removed[words] = removed.get(words, 0) + len(rows) - len(kept)
        reasons.setdefault(words, describe_failure(verdict.test, cells, rows[~passes]))
        rows = kept
    for verdict in verdicts:
        if verdict.undecided.any():
            name = verdict.test.column
            cells.require_numbers(name, rows[verdict.undecided[cells.table.columns[name].codes[rows]]])
    return rows, removed, reasons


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
    if similar == "merge" or key in ("true", "false") or number is not None:
        return np.isin(labels.codes, alike)
    exact = [code for code in alike if labels.levels[code] == value]
    if similar is None and exact and len(alike) > 1:
        other = next(code for code in alike if code not in exact)
        by_row = labels.codes[column.codes]
        raise cells.similar_labels(name, [int((by_row == code).argmax()) for code in (exact[0], other)])
    return np.isin(labels.codes, exact)


def _no_match(test: Filter, value: str, cells: CellReader) -> DataError:
    present = in_order([label for label in cells.entry_labels(test.column).levels[:10_000] if label])
    match = nearest(value, present) if label_number(value) is None else None
    found = f"Its values are {listing(present, 20)}." if present else "It is empty."
    advice = f' Did you mean "{match}"?' if match else ""
    return DataError(f'no row has "{value}" in column "{test.column}". {found}{advice}', test.place)
