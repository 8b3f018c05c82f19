"""From draws to means, medians, SDs and intervals."""

import math
from collections.abc import Sequence

import numpy as np

from bfmix.inference.tables.estimates import LEVEL
from bfmix.jzs.sobol import CAUTION, SCRAMBLES

# A tail with index a falls as x^-a. It has a mean if a > 1, and an SD if a > 2.
HEAVY_INDEX = 2.5  # below this, the draws cannot fix an SD
TAIL_SHARE = 0.015  # of the draws, from which the index is estimated
FEWEST_IN_TAIL = 20
FEWEST_TO_JUDGE = 10 * FEWEST_IN_TAIL
ENDING_INDEX = 5  # in the outermost draws. A true index of 2 gives an estimate above this once in 4,000 times


def summarise_draws(
    values: np.ndarray, counts: Sequence[int] | np.ndarray = (), *, bounded: bool = False
) -> np.ndarray:
    """The `STATISTICS` of each row of (quantities, draws). `error` is the Monte Carlo standard error of the mean.

    If the draws come from several models in turn, `counts` says how many from each. Where the tails are too heavy for
    the draws to fix a mean and an SD, these and the error are NaN. That cannot happen to `bounded` quantities.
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

    heavy = np.zeros(len(values), bool) if bounded else _heavy_tailed(ordered)
    if heavy.any() and np.count_nonzero(counts) > 1:
        heavy[heavy] = _heavy_in_some_model(values[heavy], np.asarray(counts))
    scale[heavy] = np.nan
    return np.column_stack([median + shift * scale, sd * scale, median, lower, upper, error * scale])


def _heavy_in_some_model(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """An average over models has a mean and an SD if each of its models has.

    The pooled draws cannot show that. A few from a wide posterior, such as that of a model with random slopes, among
    many from a narrow one, look like a heavy tail although both are normal.
    """
    owner = np.repeat(np.arange(len(counts)), counts)
    owner[counts[owner] < FEWEST_TO_JUDGE] = -1  # models with few draws are judged together
    verdicts = [_heavy_tailed(np.sort(values[:, owner == model], axis=1)) for model in np.unique(owner)]
    return np.any(verdicts, axis=0)


def _heavy_tailed(ordered: np.ndarray) -> np.ndarray:
    """Whether each row of sorted draws has a heavy tail that goes on to its outermost draws."""
    count = ordered.shape[1]
    if count < FEWEST_TO_JUDGE:
        return np.zeros(len(ordered), bool)
    present = np.count_nonzero(ordered, axis=1)  # a draw is 0 where its model lacks the term
    tail = np.maximum((TAIL_SHARE * present).astype(int), FEWEST_IN_TAIL)
    most = int(tail.max()) + 1
    distances = np.abs(np.hstack([ordered[:, :most], ordered[:, -most:]]) - ordered[:, [count // 2]])
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(np.sort(distances, axis=1)[:, ::-1])
        # Hill's estimate of 1 / index from the k outermost draws is their mean log distance, less that of the next.
        inverse_index = logs.cumsum(axis=1)[:, :-1] / np.arange(1, 2 * most) - logs[:, 1:]
    heavy = inverse_index[np.arange(len(ordered)), tail - 1] > 1 / HEAVY_INDEX
    goes_on = inverse_index[:, FEWEST_IN_TAIL - 1] > 1 / ENDING_INDEX
    return (present >= FEWEST_TO_JUDGE) & heavy & goes_on
