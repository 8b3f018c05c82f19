"""Checks of the rows against the posterior mean fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bfmix.codes import combine
from bfmix.data.dataset import Dataset
from bfmix.jzs.design import Design

QUANTILES = 200  # points in the quantile plot
BINS = 20  # classes of fitted values, at most
FEWEST_IN_BIN = 20
OUTLYING = 3  # residual SDs
CHUNK_ROWS = 500_000  # fitted at a time, which bounds the memory


@dataclass(frozen=True, eq=False)
class Residuals:
    """How the rows depart from their posterior mean fit."""

    checks: pd.DataFrame  # each statistic, beside its value for normal errors with one SD
    quantiles: pd.DataFrame  # against those of a normal, both in SDs
    bins: pd.DataFrame  # the mean and SD of the residuals in classes of fitted values


def residuals(dataset: Dataset, design: Design, coefficients: np.ndarray) -> Residuals:
    """The residuals from these coefficients: those of the design's columns, and then the intercept."""
    fitted = _fitted(dataset, design, coefficients)
    # Sorted, so that the sums ignore the order of the rows.
    order = np.argsort(dataset.response)
    order = order[np.argsort(fitted[order], kind="stable")]
    fitted, raw = fitted[order], (dataset.response - fitted)[order]
    spread = design.cells.response_units.spread
    spread *= float((raw / spread).std())  # in two steps, so that no square overflows
    scaled = (raw - raw.mean()) / spread

    bins = _bins(fitted, scaled)
    bins = bins.assign(mean=bins["mean"] * spread + raw.mean(), sd=bins["sd"] * spread)
    return Residuals(_checks(fitted, scaled), _quantiles(scaled), bins)


def _bins(fitted: np.ndarray, scaled: np.ndarray) -> pd.DataFrame:
    count = min(BINS, max(len(fitted) // FEWEST_IN_BIN, 2))
    edges = fitted[np.arange(1, count) * len(fitted) // count]
    group = combine([np.searchsorted(edges, fitted, "right")], len(fitted))  # equal fitted values stay together
    rows = np.bincount(group)
    means = np.bincount(group, scaled) / rows
    sds = np.sqrt(np.bincount(group, (scaled - means[group]) ** 2) / np.where(rows > 1, rows - 1, np.nan))
    return pd.DataFrame({"fitted": np.bincount(group, fitted) / rows, "rows": rows, "mean": means, "sd": sds})


def _checks(fitted: np.ndarray, scaled: np.ndarray) -> pd.DataFrame:
    low, high = np.split(scaled, [np.searchsorted(fitted, fitted[len(fitted) // 2])])
    sd_ratio = high.std() / low.std() if min(len(low), len(high)) > 1 and low.std() > 0 else np.nan
    squares = scaled * scaled
    checks = [
        ("skewness", (squares * scaled).mean(), 0.0),
        ("excess kurtosis", (squares * squares).mean() - 3, 0.0),
        (f"share beyond {OUTLYING} SD", (squares > OUTLYING**2).mean(), 0.0027),
        ("SD at high over low fitted values", sd_ratio, 1.0),
    ]
    return pd.DataFrame(checks, columns=["check", "value", "expected"])


def _quantiles(scaled: np.ndarray) -> pd.DataFrame:
    extreme = ndtri(0.5 / len(scaled))
    ranks = np.unique((ndtr(np.linspace(extreme, -extreme, QUANTILES)) * len(scaled)).astype(int))
    return pd.DataFrame({"normal": ndtri((ranks + 0.5) / len(scaled)), "residual": np.sort(scaled)[ranks]})


def _fitted(dataset: Dataset, design: Design, coefficients: np.ndarray) -> np.ndarray:
    rows, units = len(dataset.response), design.cells.covariate_units
    codes = {name: factor.codes for name, factor in dataset.factors.items()}
    fitted = np.full(rows, coefficients[-1])
    for effect, coding in design.codings.items():
        of_effect = coefficients[design.columns[effect]]
        if not of_effect.any():
            continue
        groups = combine((codes[name] for name in effect.indicators), rows)
        for chunk in (slice(start, start + CHUNK_ROWS) for start in range(0, rows, CHUNK_ROWS)):
            values = [units[name].standardise(dataset.covariates[name][chunk]) for name in effect.covariates]
            slope = np.prod([np.ones(len(groups[chunk])), *values], axis=0)
            levels = {name: codes[name][chunk] for name in effect.contrasts}
            fitted[chunk] += coding.at(groups[chunk], levels, slope) @ of_effect
    return fitted
