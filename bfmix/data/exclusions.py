"""The spec's `exclude`: which rows each rule removes from those that the rules before it have left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bfmix.codes import combine
from bfmix.data import filters
from bfmix.data.cell_reader import CellReader
from bfmix.data.dataset import ExcludedUnit, Exclusion
from bfmix.data.grouping import constant_within
from bfmix.data.numbers import CellType
from bfmix.data.recipe import Recipe
from bfmix.data.row_groups import NO_GROUP, RowGroups, a_member_of_each
from bfmix.data.step_words import describe_rule
from bfmix.data.steps import CellRule, Filter, MeanRule, OutlierRule, RowRule, Rule
from bfmix.errors import DataError

MAD_TO_SD = 1.4826  # makes the median absolute deviation of a normal sample estimate its SD
_ROUNDING = 1e-10  # relative; the mean of many values of 0.7 is computed as 0.6999999999999997


@dataclass(frozen=True)
class Screened:
    """What the rules did to some rows, which are given as indices into the table."""

    kept: np.ndarray
    removed: tuple[np.ndarray, ...]  # by each rule
    exclusions: tuple[Exclusion, ...]

    def seen_by(self, position: int) -> np.ndarray:
        """The rows that were left when it was the turn of a rule, counted from 0."""
        return np.concatenate([self.kept, *self.removed[position:]])


class Screening:
    """A recipe's rules, ready for the rows that passed `where` or for any part of them.

    Each column is typed once, so that `sequential` can apply the rules at every look. In the methods, `left` holds
    positions among `rows`, and a rule's method returns a mask over `left` of the rows to remove.
    """

    def __init__(self, cells: CellReader, recipe: Recipe, rows: np.ndarray) -> None:
        self._cells, self._recipe, self._rows = cells, recipe, rows
        self._groups = RowGroups(cells, rows, recipe.nested)
        self._numbers: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._verdicts = {
            rule: [filters.judge(test, cells, may_be_absent=True) for test in rule.tests]
            for rule in recipe.exclude
            if isinstance(rule, RowRule)
        }

    def apply(self, among: np.ndarray | None = None) -> Screened:
        """Apply the rules in turn, to all the rows or to those of a mask."""
        if not self._recipe.exclude and among is None:
            return Screened(self._rows, (), ())
        start = left = np.arange(len(self._rows)) if among is None else np.flatnonzero(among)
        removed, exclusions = [], []
        for rule in self._recipe.exclude:
            if not len(left):
                break
            hit, exclusion = self._apply(rule, left, start)
            removed.append(self._rows[left[hit]])
            exclusions.append(exclusion)
            left = left[~hit]
        return Screened(self._rows[left], tuple(removed), tuple(exclusions))

    def warnings(self, screened: Screened, used: np.ndarray) -> Iterator[str]:
        """Warn of rules that do not fit their column's values, and of rows in `used` that a rule could not judge."""
        derived = {step.name for step in self._recipe.derive}  # a block's first trial has no previous one
        for number, rule in enumerate(self._recipe.exclude, 1):
            subject = f"Exclusion {number} ({describe_rule(rule)})"
            for verdict in self._verdicts[rule] if isinstance(rule, RowRule) else ():
                for value in verdict.absent:
                    yield f'{subject} names "{value}", but no row has that in column "{verdict.test.column}".'
            for test in rule.tests if isinstance(rule, MeanRule) else ():
                yield from self._not_a_proportion(subject, test, screened.seen_by(number - 1))
            for name in dict.fromkeys(rule.columns):
                if name not in derived and (count := int(self._lacks_value(rule, name, used).sum())):
                    yield f'{subject} could not judge {count:,} of the rows used, since they have no value in "{name}".'

    def _not_a_proportion(self, subject: str, test: Filter, rows: np.ndarray) -> Iterator[str]:
        """Warn of a bound such as 0.75 on the mean of counts, or of codes such as 1 and 2."""
        amounts, column = self._cells.entry_amounts(test.column, truth=True), self._cells.table.columns[test.column]
        occurs = np.bincount(column.codes[rows], minlength=column.entry_count) > 0
        values = amounts.values[occurs & (amounts.kinds == CellType.NUMBER)]
        if 0 < float(test.values[0]) < 1 and (values % 1 == 0).all() and not np.isin(values, (0, 1)).all():
            yield (
                f'{subject} has a bound like that of a proportion, but "{test.column}" holds whole numbers from '
                f"{values.min():g} to {values.max():g}, and the mean is of those. Check the bound, or map codes to 0 "
                "and 1 with `levels`."
            )

    def _lacks_value(self, rule: Rule, name: str, rows: np.ndarray) -> np.ndarray:
        if isinstance(rule, RowRule) and name in (test.column for test in rule.tests if test.test in ("in", "not")):
            missing = self._cells.missing_labels(name, rows)
            is_flag = missing.mean() > 0.5  # such a column is filled in only where it applies
            return np.zeros_like(missing) if is_flag else missing
        if isinstance(rule, RowRule) or name not in (rule.within if isinstance(rule, OutlierRule) else rule.each):
            return self._cells.kinds(name, rows) == CellType.MISSING
        return self._cells.missing_labels(name, rows)

    def _apply(self, rule: Rule, left: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, Exclusion]:
        if isinstance(rule, RowRule | OutlierRule):
            hit = self._passing(rule, left) if isinstance(rule, RowRule) else self._outliers(rule, left)
            return hit, Exclusion(rule, int(hit.sum()), len(left))
        units = self._groups.numbers(rule.each)[left]
        sizes = np.bincount(units)
        if isinstance(rule, MeanRule):
            fails, values = self._by_means(rule, units, left)
        else:
            values = self._smallest_cells(rule, units, left, start)
            fails = values < rule.fewest
        sizes[NO_GROUP] = 0
        fails &= sizes > 0
        names = self._groups.labels(rule.each, left[a_member_of_each(units, len(sizes))[fails]])
        excluded = tuple(map(ExcludedUnit, names, values[fails].tolist(), sizes[fails].tolist()))
        return fails[units], Exclusion(rule, int(sizes[fails].sum()), len(left), excluded, int(np.count_nonzero(sizes)))

    def _passing(self, rule: RowRule, left: np.ndarray) -> np.ndarray:
        rows, verdicts = self._rows[left], self._verdicts[rule]
        hit = np.logical_and.reduce([verdict.of_rows(self._cells, rows) for verdict in verdicts])
        filters.require_decided(verdicts, self._cells, rows[hit])
        return hit

    def _values(self, name: str, left: np.ndarray) -> np.ndarray:
        """A column as numbers, with 1 and 0 for true and false, and NaN where a value is missing."""
        if name not in self._numbers:
            numbers, codes = self._cells.entry_amounts(name, truth=True), self._cells.table.columns[name].codes
            kinds = numbers.kinds[codes[self._rows]]
            values = np.where(numbers.kinds == CellType.NUMBER, numbers.values, np.nan)[codes[self._rows]]
            self._numbers[name] = values, kinds > CellType.MISSING
        values, unreadable = self._numbers[name]
        if unreadable.any():
            try:
                self._cells.require_numbers(name, self._rows[left[unreadable[left]]])
            except DataError as error:
                advice = "A rule under `exclude` needs numbers there; `levels` can give each word a number."
                raise DataError(f"{error.message} {advice}", error.place) from None
        return values[left]

    def _by_means(self, rule: MeanRule, units: np.ndarray, left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each unit, whether it meets all the bounds, and its mean of the first column. A NaN mean meets none."""
        means = {name: _group_means(self._values(name, left), units) for name in {test.column for test in rule.tests}}
        for test in rule.tests:
            bound = float(test.values[0])
            means[test.column][np.isclose(means[test.column], bound, rtol=_ROUNDING, atol=0)] = bound
        fails = np.logical_and.reduce([filters.within_bound(test, means[test.column]) for test in rule.tests])
        return fails, means[rule.tests[0].column]

    def _outliers(self, rule: OutlierRule, left: np.ndarray) -> np.ndarray:
        values, groups = self._values(rule.column, left), self._groups.numbers(rule.within)[left]
        distances, spreads = (_from_mean if rule.spread == "sd" else _from_median)(values, groups)
        spreads[NO_GROUP] = np.nan
        return distances > np.where(spreads > 0, rule.limit * (1 + _ROUNDING) * spreads, np.inf)[groups]

    @cached_property
    def _complete(self) -> np.ndarray:
        """The rows that have a value in every declared variable."""
        cells, recipe, rows = self._cells, self._recipe, self._rows
        numeric = [recipe.response, *recipe.variables.covariates, *([recipe.out_of] if recipe.out_of else [])]
        gaps = [cells.kinds(name, rows) == CellType.MISSING for name in numeric]
        return ~np.logical_or.reduce(gaps + [cells.missing_labels(name, rows) for name in recipe.label_columns])

    @cached_property
    def _design_cells(self) -> np.ndarray:
        return self._groups.numbers(self._recipe.variables.factors)

    def _smallest_cells(self, rule: CellRule, units: np.ndarray, left: np.ndarray, start: np.ndarray) -> np.ndarray:
        """For each unit, its complete rows in the emptiest of the cells that it should have.

        It should have every cell of the fixed factors in which some unit of its between-units group still has rows.
        """
        count = int(units.max()) + 1
        cells = self._design_cells[left]
        placed = np.flatnonzero((cells != NO_GROUP) & (units != NO_GROUP))
        smallest = np.zeros(count, dtype=np.int64)
        if not len(placed):
            return smallest
        units, cells, left = units[placed], cells[placed], left[placed]
        groups = self._groups.numbers(self._between(rule.each, start))[left]
        pairs = combine([units, cells], len(units))
        members = a_member_of_each(pairs, int(pairs.max()) + 1)
        unit, cell, group = units[members], cells[members], groups[members]  # of each pair
        cells_of_group = np.bincount(group[np.unique(cell, return_index=True)[1]])
        has_all = np.bincount(unit)[unit] == cells_of_group[group]
        smallest[unit[has_all]] = len(units)
        np.minimum.at(smallest, unit, np.bincount(pairs, self._complete[left]).astype(np.int64))
        return smallest

    def _between(self, each: Sequence[str], start: np.ndarray) -> list[str]:
        """The fixed factors that were constant within each unit before any rule removed rows."""
        units = self._groups.numbers(each)
        placed = start[(units[start] != NO_GROUP) & (self._design_cells[start] != NO_GROUP)]
        factors = self._recipe.variables.factors
        return [name for name in factors if constant_within(self._groups.factor(name).codes[placed], units[placed])]


def _group_means(values: np.ndarray, groups: np.ndarray, lost_freedom: int = 0) -> np.ndarray:
    """Each group's sum over its number of values less `lost_freedom`. NaN values do not count."""
    missing = np.isnan(values)
    if missing.any():
        sums, counts = np.bincount(groups, np.where(missing, 0, values)), np.bincount(groups, ~missing)
    else:
        sums, counts = np.bincount(groups, values), np.bincount(groups)
    return np.divide(sums, counts - lost_freedom, out=np.full(len(sums), np.nan), where=counts > lost_freedom)


def _from_mean(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's distance from its group's mean, and each group's SD."""
    deviations = values - _group_means(values, groups)[groups]
    deviations -= _group_means(deviations, groups)[groups]  # so that equal values have an SD of exactly 0
    return np.abs(deviations), np.sqrt(_group_means(deviations**2, groups, lost_freedom=1))


def _from_median(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's distance from its group's median, and each group's scaled median absolute deviation."""
    by_group = pd.CategoricalIndex(pd.Categorical.from_codes(groups, pd.RangeIndex(int(groups.max()) + 1)))

    def medians(numbers: np.ndarray) -> np.ndarray:
        return pd.Series(numbers, copy=False).groupby(by_group, observed=False).median().to_numpy()

    distances = np.abs(values - medians(values)[groups])
    return distances, MAD_TO_SD * medians(distances)
