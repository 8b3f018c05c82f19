"""A normal copula for the few axes of a proposal that depend strongly on each other.

That happens when two random slopes share a fixed effect that their model lacks: the more one takes, the less the other.
"""

from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.special on first use, so that most runs start without it

STRONG = 0.04  # the correlation from which a pair of axes is worth coupling; a pilot knows it to about 0.01
LEAST_PRECISION = 0.25  # of the copula in any direction, in case the pilot exaggerates
EDGE = 1e-14  # uniform numbers stay this far from 0 and 1


class Coupling(NamedTuple):
    coordinates: np.ndarray
    root: np.ndarray  # of the covariance of their normal scores

    @classmethod
    def fitted(cls, uniform: np.ndarray, weights: np.ndarray) -> "Coupling | None":
        """From a pilot's uniform numbers, as (coordinates, points), and its weights. None if no pair is strong."""
        scores, logs = scipy.special.ndtri(uniform[:, weights > 0]), np.log(weights[weights > 0])
        # Products of independent normal scores are orthonormal, so these are the slopes of the log weight on them.
        slopes = scores * (logs - logs.mean()) @ scores.T / len(logs)
        np.fill_diagonal(slopes, 0)
        slopes[0] = slopes[:, 0] = 0  # the first number is for v, which the tables already allow for
        slopes = np.where(np.abs(slopes) > STRONG, slopes, 0)
        coordinates = np.flatnonzero(slopes.any(axis=0))
        if not len(coordinates):
            return None
        precisions, directions = np.linalg.eigh(np.eye(len(coordinates)) - slopes[np.ix_(coordinates, coordinates)])
        return cls(coordinates, directions / np.sqrt(precisions.clip(min=LEAST_PRECISION)) @ directions.T)

    def log_density(self, uniform: np.ndarray) -> np.ndarray:
        """Of the copula, at these values of its own coordinates."""
        dependent = scipy.special.ndtri(uniform.clip(EDGE, 1 - EDGE))
        return self._log_density(dependent, np.linalg.solve(self.root, dependent))

    def _log_density(self, dependent: np.ndarray, independent: np.ndarray) -> np.ndarray:
        return (np.square(dependent) - np.square(independent)).sum(axis=0) / 2 - np.linalg.slogdet(self.root)[1]

    def apply(self, uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Dependent numbers from independent uniform ones, and the log of their density."""
        independent = scipy.special.ndtri(uniform[self.coordinates])
        dependent = self.root @ independent
        coupled = uniform.copy()
        coupled[self.coordinates] = scipy.special.ndtr(dependent).clip(EDGE, 1 - EDGE)
        return coupled, self._log_density(dependent, independent)
