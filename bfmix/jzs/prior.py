"""The prior of t = log g."""

import math

import numpy as np


def log_prior(t: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """The log density of t where g ~ InverseGamma(1/2, r^2 / 2)."""
    return np.log(scale) - (math.log(2 * math.pi) + t + np.square(scale) * np.exp(-t)) / 2
