"""The prior of t = log g, and sums in logs."""

import math

import numpy as np


def log_prior(t: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """The log density of t where g ~ InverseGamma(1/2, r^2 / 2)."""
    return np.log(scale) - (math.log(2 * math.pi) + t + np.square(scale) * np.exp(-t)) / 2


def log_sum(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """log(sum(exp(values))): several times quicker than scipy's on the small arrays of the inner loops."""
    top = np.maximum(values.max(axis=axis, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - top).sum(axis=axis)) + top.squeeze(axis)
