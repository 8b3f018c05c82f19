"""A sample as it grew: who arrived when, and the rows that an analysis of the first arrivals would have had."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from bfmix.codes import representatives
from bfmix.data.dataset import Dataset, Factor
from bfmix.data.load import select_rows, typed_rows, whole_dataset
from bfmix.data.read import Source
from bfmix.data.recipe import Recipe
from bfmix.data.request import read_long
from bfmix.data.row_groups import NO_GROUP, RowGroups
from bfmix.data.selection import Selection
from bfmix.errors import DataError, Place
from bfmix.inference.subset import subset


@dataclass(frozen=True)
class GrowingSample:
    """The participants in their order of arrival. Those whom `exclude` removes have arrived too."""

    whole: Dataset
    names: np.ndarray
    arrival: np.ndarray  # for each row, how many participants arrived before its own
    rows_of: Callable[[np.ndarray], Dataset]  # from a mask over the rows of `arrival`

    def first(self, size: int) -> Dataset:
        """The rows of the first participants. Raises `DataError` if they cannot be analysed as the whole data are."""
        return self.rows_of(self.arrival < size)


def read_sample(source: Source, recipe: Recipe, unit: str | None, order: str | None) -> GrowingSample:
    """The levels of the random factor `unit`, or else the rows, arrive by the column `order` or as in the file."""
    extra = [] if order is None else [order]
    reading, cells = read_long(source, recipe, extra)
    selection = select_rows(reading, cells, recipe)
    whole = whole_dataset(reading, selection, extra)
    if not recipe.exclude:
        units = whole.factors[unit] if unit else _each_row(len(whole.response))
        names, arrival = _arrivals(units, whole.extra[order].codes if order else None, order, selection.place)
        return GrowingSample(whole, names, arrival, partial(_some_rows, whole, recipe))

    groups = RowGroups(cells, selection.candidates, recipe.nested)
    numbers = groups.numbers([unit]) if unit else np.arange(1, len(selection.candidates) + 1)
    known = np.flatnonzero(numbers != NO_GROUP)
    units = _each_row(len(known))
    if unit:
        codes = np.unique(numbers[known], return_inverse=True)[1]
        units = Factor(codes, tuple(groups.labels([unit], known[representatives(codes)])))
    times = None
    if order:  # only an excluded row can lack a time, and it does not make its participant the first
        times = groups.factor(order).codes[known]
        times[times == NO_GROUP] = times.max()
    arrival = np.zeros(len(numbers), dtype=np.intp)  # a row without a participant is dropped at every look
    names, arrival[known] = _arrivals(units, times, order, selection.place)
    levels = {name: whole.factors[name].levels for name in recipe.variables.factors}
    return GrowingSample(whole, names, arrival, partial(_screened_rows, levels, selection))


def _each_row(count: int) -> Factor:
    return Factor(np.arange(count), tuple(map(str, range(1, count + 1))))


def _arrivals(
    units: Factor, times: np.ndarray | None, order: str | None, place: Place
) -> tuple[np.ndarray, np.ndarray]:
    """The units' names in order of arrival; and for each row, how many arrived before its own."""
    earliest = np.zeros(len(units.levels), dtype=np.intp)
    if times is not None:
        earliest += times.max()
        np.minimum.at(earliest, units.codes, times)
        if earliest.min() == earliest.max():
            raise DataError(
                f'column "{order}" cannot order the participants, since it starts at the same value for all '
                "of them. Name a column such as the date of testing.",
                place,
            )
    queue = np.lexsort((representatives(units.codes), earliest))
    return np.array(units.levels, object)[queue], np.argsort(queue)[units.codes]


def _some_rows(whole: Dataset, recipe: Recipe, kept: np.ndarray) -> Dataset:
    for name in recipe.variables.factors:
        factor = whole.factors[name]
        if not np.bincount(factor.codes[kept], minlength=len(factor.levels)).all():
            raise _level_lacking(name)
    return subset(whole, kept, recipe)


def _screened_rows(levels: Mapping[str, tuple[str, ...]], selection: Selection, kept: np.ndarray) -> Dataset:
    """The rules see only the rows that had been collected, so no later participant changes an earlier look."""
    dataset = typed_rows(selection, selection.choose(kept))
    for name, all_levels in levels.items():
        if len(dataset.factors[name].levels) < len(all_levels):
            raise _level_lacking(name)
    return dataset


def _level_lacking(name: str) -> DataError:
    """With a level missing, the models would be other hypotheses."""
    return DataError(f'not every level of "{name}" has appeared.')
