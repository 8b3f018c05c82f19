"""From draws to means, medians, SDs and intervals."""

import math

import numpy as np

from bfmix.jzs.sampled.sampling import CAUTION
from bfmix.jzs.sobol import SCRAMBLES

LEVEL = 0.95  # of the central credible intervals
STATISTICS = ("mean", "sd", "median", "lower", "upper", "error")
TAIL = 0.015  # the share of the draws from which the tail's weight is judged
FEWEST_IN_TAIL = 20
LIGHT = 2.5  # the tail index above which an SD is reported; it is finite above 2


def summarise_draws(values: np.ndarray) -> np.ndarray:
    """(quantities, STATISTICS) from (quantities, draws). `error` is the Monte Carlo standard error of the mean.

    Where the tails are too heavy for the draws to fix a mean and an SD, these and the error are NaN.
    """
    count = values.shape[1]
    ordered = np.sort(values, axis=1)
    position = np.array([0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2]) * (count - 1)
    below = position.astype(int)
    median, lower, upper = (ordered[:, below] + (ordered[:, below + 1] - ordered[:, below]) * (position - below)).T

    scale = np.maximum(ordered[:, -1] - ordered[:, 0], np.finfo(float).tiny)  # squares neither overflow nor cancel
    scaled = (values - median[:, None]) / scale[:, None]
    replicates = scaled.reshape(len(values), -1, SCRAMBLES).mean(axis=1)
    shift = replicates.mean(axis=1)
    sd = np.sqrt(np.maximum(np.einsum("qd,qd->q", scaled, scaled) - count * shift**2, 0) / (count - 1))
    error = np.maximum(CAUTION * replicates.std(axis=1, ddof=1) / math.sqrt(SCRAMBLES), sd / math.sqrt(count))
    scale[_heavy_tailed(ordered, median)] = np.nan
    return np.column_stack([median + shift * scale, sd * scale, median, lower, upper, error * scale])


def _heavy_tailed(ordered: np.ndarray, median: np.ndarray) -> np.ndarray:
    """By Hill's estimate of the tail index, among the draws that are not 0 because their model lacks the term."""
    present = np.count_nonzero(ordered, axis=1)
    tail = np.maximum((TAIL * present).astype(int), FEWEST_IN_TAIL)
    most = int(tail.max()) + 1
    ends = np.abs(np.hstack([ordered[:, :most], ordered[:, -most:]]) - median[:, None])
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(np.sort(ends, axis=1)[:, ::-1])
        rows = np.arange(len(ordered))
        excess = logs.cumsum(axis=1)[rows, tail - 1] / tail - logs[rows, tail]
    return (present >= 10 * FEWEST_IN_TAIL) & (excess > 1 / LIGHT)
