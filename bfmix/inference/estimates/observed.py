"""The sample means and slopes that stand beside the estimates."""

from collections.abc import Mapping, Sequence

import numpy as np

from bfmix.codes import combine, representatives
from bfmix.jzs.cells import Cells

NO_VARIANCE = 1e-20  # a standardised covariate with less than this is constant, apart from rounding


def observed_cells(
    cells: Cells, wanted: Mapping[str, np.ndarray], grouping: Sequence[str] = (), slope: Sequence[str] = ()
) -> np.ndarray:
    """The mean of the rows in each wanted cell, as (cells, units of the grouping). NaN is undefined.

    With one covariate as `slope`, it is the least-squares slope per SD of that covariate instead.
    """
    units, count = cells.classes(grouping), max(map(len, wanted.values()), default=1)
    unit_count = int(units.max()) + 1
    if len(slope) > 1:
        return np.full((count, unit_count), np.nan)
    classes = cells.classes({*wanted, *grouping})

    def average(values: np.ndarray) -> np.ndarray:
        return np.bincount(classes, values * cells.counts) / np.bincount(classes, cells.counts)

    spread = cells.response_units.spread
    if slope:
        x = cells.covariates[slope[0]] - average(cells.covariates[slope[0]])[classes]
        variance = average(x * x)
        values = spread * average(x * cells.means) / np.where(variance > NO_VARIANCE, variance, np.nan)
    else:
        values = cells.response_units.centre + spread * average(cells.means)

    # The wanted cells and those with rows are numbered together, so that equal cells get equal numbers.
    members = representatives(classes)
    both = (np.concatenate([codes, cells.factors[name][members]]) for name, codes in wanted.items())
    numbers = combine(both, count + len(members))
    table = np.full((numbers.max() + 1, unit_count), np.nan)
    table[numbers[count:], units[members]] = values
    return table[numbers[:count]]
