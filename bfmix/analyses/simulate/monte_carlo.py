"""Summaries over data sets, which are the first axis, each with its Monte Carlo standard error."""

import numpy as np

QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}

Columns = dict[str, np.ndarray]


def mean(name: str, values: np.ndarray) -> Columns:
    count = len(values)
    error = values.std(axis=0, ddof=1) / np.sqrt(count) if count > 1 else np.full(values.shape[1:], np.nan)
    return {name: values.mean(axis=0), f"{name}_error": error}


def mean_probability(name: str, values: np.ndarray) -> Columns:
    """The error is at least 1 / n: a mean near 0 or 1 rests on rare data sets, which the sample may lack."""
    columns = mean(name, values)
    return columns | {f"{name}_error": np.maximum(columns[f"{name}_error"], 1 / len(values))}


def rate(name: str, hits: np.ndarray) -> Columns:
    """The error takes p = (hits + 1) / (n + 2), so that an event that never happened is not called impossible."""
    count = len(hits)
    p = (hits.sum(axis=0) + 1) / (count + 2)
    return {name: hits.mean(axis=0), f"{name}_error": np.sqrt(p * (1 - p) / count)}


def quantiles(values: np.ndarray, observed: bool = False) -> Columns:
    """The error is half the distance between the quantiles one binomial SD to either side.

    With `observed`, each quantile is one of the values.
    """
    p = np.array(list(QUANTILES.values()))
    levels = np.clip(p + np.outer([-1, 0, 1], np.sqrt(p * (1 - p) / len(values))), 0, 1)
    below, at, above = np.quantile(values, levels, axis=0, method="inverted_cdf" if observed else "linear")
    errors = (above - below) / 2 if len(values) > 1 else np.full(at.shape, np.nan)
    columns: Columns = {}
    for name, value, error in zip(QUANTILES, at, errors, strict=True):
        columns |= {name: value, f"{name}_error": error}
    return columns
