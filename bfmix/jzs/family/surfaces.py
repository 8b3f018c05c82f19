"""The ladder of ways to get L and Q, from the cheapest to the exact one."""

from typing import Protocol

import numpy as np

from bfmix.jzs.family.random_part import DIFFERENCE
from bfmix.jzs.family.stand_in import BATCH_ENTRIES, StandIn

MIN_KEPT = 1e-3  # of a column's variance; rounding can leave less where its g is huge


class Surface(Protocol):
    cost: float  # rough nanoseconds a point

    def __call__(self, models: np.ndarray, t: np.ndarray) -> np.ndarray:
        """L and Q as (2, models, points), for t as (axes, models, points)."""


class Exact:
    def __init__(self, stand_in: StandIn) -> None:
        self._evaluator = stand_in.part.evaluator
        self.cost = self._evaluator.cost

    def __call__(self, models: np.ndarray, t: np.ndarray) -> np.ndarray:
        values = self._evaluator(t.reshape(len(t), -1).T)
        return np.array([values.log_det, values.residual]).reshape(2, *t.shape[1:])


class Interpolated:
    def __init__(self, stand_in: StandIn) -> None:
        self._stand_in, self.cost = stand_in, stand_in.cost

    def __call__(self, models: np.ndarray, t: np.ndarray) -> np.ndarray:
        return self._stand_in(t.reshape(len(t), -1)).reshape(2, *t.shape[1:])


class Diagonal:
    """The stand-in with its fixed columns taken as independent, which needs no Cholesky factor.

    Each column has the estimate and the share of its variance that it has given the other columns, at its model's
    centre. A constant and a term in each random axis's shrinkage then restore the values and the slopes there.
    """

    def __init__(self, stand_in: StandIn, centres: np.ndarray) -> None:
        """`centres` is (axes, models)."""
        self._stand_in, fixed_axes = stand_in, stand_in.part.fixed_axes
        self.cost = 5.0 * stand_in.columns + 15 * len(stand_in.anchor)
        estimates, covariances = stand_in.whole(centres)
        g = stand_in.fixed_g(centres).T
        precisions = np.linalg.inv(covariances + g[:, None] * np.eye(stand_in.columns))
        variances = 1 / np.einsum("nii->ni", precisions)
        self._kept = ((variances - g) / np.einsum("nii->ni", covariances)).clip(MIN_KEPT, 1).T
        self._squares = np.square(np.einsum("nij,nj->ni", precisions, estimates) * variances).T

        models, random_axes = np.arange(centres.shape[1]), len(centres) - fixed_axes
        t = centres[:, :, None] + DIFFERENCE * np.eye(len(centres), 1 + random_axes, 1 - fixed_axes)[:, None]
        t[:fixed_axes] = centres[:fixed_axes, :, None]
        values, shrinkage = self._uncorrected(models, t)
        misses = Interpolated(stand_in)(models, t) - values
        steps = np.einsum("knk->nk", shrinkage[..., 1:] - shrinkage[..., :1])
        self._slopes = np.where(steps != 0, (misses[..., 1:] - misses[..., :1]) / steps, 0).swapaxes(0, 1)
        self._constants = misses[..., 0] - np.einsum("nsk,kn->sn", self._slopes, shrinkage[..., 0])

    def _uncorrected(self, models: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = self._stand_in.diagonal(t.reshape(len(t), -1))
        values, variances, shrinkage = (each.reshape(-1, *t.shape[1:]) for each in parts)
        variances *= self._kept[:, models, None]
        variances += self._stand_in.fixed_g(t)
        values[0] += np.log(variances).sum(axis=0)
        values[1] += (self._squares[:, models, None] / variances).sum(axis=0)
        return values, shrinkage

    def __call__(self, models: np.ndarray, t: np.ndarray) -> np.ndarray:
        results = np.empty((2, *t.shape[1:]))
        batch = max(BATCH_ENTRIES // (2 * t[:, 0].size), 1)
        for start in range(0, len(models), batch):
            some = slice(start, start + batch)
            values, shrinkage = self._uncorrected(models[some], t[:, some])
            corrections = (self._slopes[models[some]] @ shrinkage.swapaxes(0, 1)).swapaxes(0, 1)
            results[:, some] = values + corrections + self._constants[:, models[some], None]
        return results
