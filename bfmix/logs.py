"""Sums of numbers that are held as their logs."""

import numpy as np


def log_sum(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """log(sum(exp(values))): several times quicker than scipy's on the small arrays of the inner loops."""
    top = values.max(axis=axis, keepdims=True, initial=-1e300)  # so that a sum of nothing is -inf
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - top).sum(axis=axis)) + top.squeeze(axis)
