"""What the rows themselves show: plain means and slopes to set beside the estimates, and the residuals."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bfmix.codes import combine, representatives
from bfmix.data.dataset import Dataset
from bfmix.jzs.cells import Cells
from bfmix.jzs.design import Design

QUANTILES = 200
BINS = 20
FEWEST_IN_BIN = 20
OUTLYING = 3  # residual SDs
CHUNK_ROWS = 500_000


def observed_cells(
    cells: Cells,
    fixed: Collection[str],
    wanted: Mapping[str, np.ndarray],
    grouping: Sequence[str],
    slope: Sequence[str],
) -> np.ndarray:
    """(wanted cells, units of the grouping): the mean, or the least-squares slope per SD of one covariate.

    Like an estimate, a mean gives equal weight to the observed cells of the other fixed factors. NaN is undefined.
    """
    units, count = cells.classes(grouping), max(map(len, wanted.values()), default=1)
    table = np.full((count, int(units.max()) + 1), np.nan)
    if len(slope) > 1:
        return table
    classes = cells.classes({*wanted, *grouping, *(() if slope else fixed)})

    def average(values: np.ndarray) -> np.ndarray:
        return np.bincount(classes, values * cells.counts) / np.bincount(classes, cells.counts)

    spread = cells.response_units.spread
    if slope:
        x = cells.covariates[slope[0]] - average(cells.covariates[slope[0]])[classes]
        variance = average(x * x)
        values = spread * average(x * cells.means) / np.where(variance > 1e-20, variance, np.nan)
    else:
        values = cells.response_units.centre + spread * average(cells.means)
    members = representatives(classes)
    both = (np.concatenate([codes, cells.factors[name][members]]) for name, codes in wanted.items())
    rows, found = np.split(combine(both, count + len(members)), [count])
    key, size = found * table.shape[1] + units[members], (max(rows.max(), found.max()) + 1) * table.shape[1]
    with np.errstate(invalid="ignore"):
        return (np.bincount(key, values, size) / np.bincount(key, minlength=size)).reshape(-1, table.shape[1])[rows]


@dataclass(frozen=True, eq=False)
class Residuals:
    """Of the rows from their posterior mean fit."""

    checks: pd.DataFrame  # each statistic, beside its value for normal errors with one SD
    quantiles: pd.DataFrame  # against those of a normal, both in SDs
    bins: pd.DataFrame  # the mean and SD of the residuals in classes of fitted values


def residuals(dataset: Dataset, design: Design, vector: np.ndarray) -> Residuals:
    fitted = _fitted(dataset, design, vector)
    # Sorted, so that the sums ignore the order of the rows.
    order = np.argsort(dataset.response)
    order = order[np.argsort(fitted[order], kind="stable")]
    fitted, left = fitted[order], (dataset.response - fitted)[order]
    spread = design.cells.response_units.spread
    spread *= float((left / spread).std())
    scaled = (left - left.mean()) / spread

    count = min(BINS, max(len(left) // FEWEST_IN_BIN, 2))
    edges = fitted[np.arange(1, count) * len(left) // count]
    group = combine([np.searchsorted(edges, fitted, "right")], len(left))  # equal fitted values stay together
    rows = np.bincount(group)
    means = np.bincount(group, scaled) / rows
    sds = np.sqrt(np.bincount(group, (scaled - means[group]) ** 2) / np.where(rows > 1, rows - 1, np.nan))
    bins = {
        "fitted": np.bincount(group, fitted) / rows,
        "rows": rows,
        "mean": means * spread + left.mean(),
        "sd": sds * spread,
    }

    halves = [
        half.std() for half in np.split(scaled, [np.searchsorted(fitted, fitted[len(left) // 2])]) if len(half) > 1
    ]
    squares = scaled * scaled
    checks = [
        ("skewness", (squares * scaled).mean(), 0.0),
        ("excess kurtosis", (squares * squares).mean() - 3, 0.0),
        (f"share beyond {OUTLYING} SD", (squares > OUTLYING**2).mean(), 0.0027),
        ("SD at high over low fitted values", halves[1] / halves[0] if len(halves) == 2 and halves[0] else np.nan, 1.0),
    ]
    extreme = ndtri(0.5 / len(left))
    ranks = np.unique((ndtr(np.linspace(extreme, -extreme, QUANTILES)) * len(left)).astype(int))
    quantiles = {"normal": ndtri((ranks + 0.5) / len(left)), "residual": np.sort(scaled)[ranks]}
    return Residuals(
        pd.DataFrame(checks, columns=["check", "value", "expected"]), pd.DataFrame(quantiles), pd.DataFrame(bins)
    )


def _fitted(dataset: Dataset, design: Design, vector: np.ndarray) -> np.ndarray:
    rows, units = len(dataset.response), design.cells.covariate_units
    codes = {name: factor.codes for name, factor in dataset.factors.items()}
    fitted = np.full(rows, vector[-1])
    for effect, coding in design.codings.items():
        if (coefficients := vector[design.columns[effect]]).any():
            groups = combine((codes[name] for name in effect.indicators), rows)
            for part in (slice(start, start + CHUNK_ROWS) for start in range(0, rows, CHUNK_ROWS)):
                values = [units[name].standardise(dataset.covariates[name][part]) for name in effect.covariates]
                slope = np.prod([np.ones(len(groups[part])), *values], axis=0)
                own = {name: codes[name][part] for name in effect.contrasts}
                fitted[part] += coding.at(groups[part], own, slope) @ coefficients
    return fitted
