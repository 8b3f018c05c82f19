"""The stand-in: the normal posterior of the coefficients, given t and a normal curve for each cell's likelihood.

With the sites' precisions W, level i has the precision A_i = Z_i'WZ_i + G^-1 and the whitener V_i, V_i'V_i = A_i^-1.
The *coupling* E stacks X'WZ_i V_i'. The dense coefficients have the precision S = X'WX + G^-1 - EE', and given them
the blocks are independent. Unlike in `jzs.blocks`, W differs from point to point, so nothing can be tabulated.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from bfmix.jzs.cholesky import packed_inverse, whiten
from bfmix.jzs.logistic.regression import Regression

# The share that is added to each diagonal, so that rounding cannot make a precision indefinite when g is huge. The
# weights use the density of what is drawn, so this biases nothing.
JITTER = 1e-11


class Sites(NamedTuple):
    """For each cell, the curve exp(shift * x - precision * x^2 / 2) in its log odds x."""

    precision: np.ndarray
    shift: np.ndarray

    def take(self, points: int | slice | np.ndarray | list[int]) -> "Sites":
        return Sites(self.precision[:, points], self.shift[:, points])


class Moments(NamedTuple):
    """The stand-in's posterior means and variances."""

    mean: np.ndarray  # of each cell's log odds
    variance: np.ndarray
    squared_means: np.ndarray  # for each axis, summed over its coefficients
    variances: np.ndarray  # likewise
    log_likelihood: np.ndarray  # of t, with the sites in place of the cells' likelihoods


class Truncation:
    """A standard normal score that is cut off below `edge`, at each point of a batch."""

    def __init__(self, edge: np.ndarray) -> None:
        self.log_mass = log_ndtr(-edge)
        self.mean = np.exp(-edge * edge / 2 - self.log_mass) / math.sqrt(2 * math.pi)
        self.variance = (1 - self.mean * (self.mean - edge)).clip(min=JITTER)

    def transport(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The truncated scores with the same quantiles as these normal ones, and the log derivative of that map."""
        moved = -ndtri_exp(log_ndtr(-scores) + self.log_mass)
        moved = np.where(np.isfinite(moved), moved, scores)  # where both tail probabilities round to 1
        return moved, self.log_mass + (moved * moved - scores * scores) / 2


class StandIn:
    """The stand-in at a batch of points. Its matrices keep the points first, as LAPACK needs them."""

    def __init__(self, regression: Regression, t: np.ndarray, sites: Sites) -> None:
        """`t` is (axes, points), and the sites are (cells, points)."""
        self.regression = regression
        self.points = points = t.shape[1]
        levels, width, dense = regression.levels, regression.width, regression.dense
        inverse_g = np.exp(-t)

        packed = (regression.zz @ sites.precision).reshape(-1, levels, points).mT.copy()
        packed[regression.block_diagonal] *= 1 + JITTER
        packed[regression.block_diagonal] += inverse_g[regression.block_axes][:, :, None]
        pivots, whitener = whiten(packed.reshape(-1, points * levels), width)
        self.whitener = whitener.reshape(width, width, points, levels)
        self.coupling = self._whitened(regression.xz @ sites.precision, dense)

        self.precision = (regression.xx @ sites.precision + regression.penalties @ inverse_g).T[:, regression.unpack]
        self.precision[:, np.arange(dense), np.arange(dense)] *= 1 + JITTER
        self.precision -= self.coupling @ self.coupling.mT
        self.root = np.linalg.cholesky(self.precision)
        self._block_shift, self._dense_shift = self._reduced(sites.shift)

        log_det = np.log(pivots).reshape(width, points, levels).sum(axis=(0, 2))
        log_det += 2 * np.log(np.diagonal(self.root, axis1=1, axis2=2)).sum(axis=1)
        # The log of the priors' normalising constants over that of the stand-in's posterior.
        self.log_scale = regression.log_constant - (log_det + regression.counts @ t) / 2
        self.truncation = None  # of the last dense score, which alone decides the last coefficient
        if regression.truncated:
            self.truncation = Truncation(-np.linalg.solve(self.root, self._dense_shift)[:, -1, 0])

    def _whitened(self, products: np.ndarray, rows: int) -> np.ndarray:
        """M Z V' as (points, rows, the blocks' coefficients), from M Z flattened by rows."""
        width, levels = self.regression.width, self.regression.levels
        by_point = np.ascontiguousarray(products.T).reshape(self.points, rows, width, levels)
        return np.einsum("abnl,nrbl->nral", self.whitener, by_point).reshape(self.points, rows, width * levels)

    def _unwhitened(self, white: np.ndarray) -> np.ndarray:
        """V' times each row of (points, rows, the blocks' coefficients), as (points, rows, width, levels)."""
        by_level = white.reshape(*white.shape[:2], self.regression.width, self.regression.levels)
        return np.einsum("abnl,nral->nrbl", self.whitener, by_level)

    def _reduced(self, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """V Z'h as a row, and what is left of X'h once the blocks are eliminated as a column."""
        blocks = self._whitened(self.regression.zt @ shift, 1)
        return blocks, (self.regression.xt @ shift).T[:, :, None] - self.coupling @ blocks.mT

    def dense_at(self, scores: np.ndarray) -> np.ndarray:
        """The dense coefficients with these standard scores. Both are (points, coefficients, draws)."""
        return np.linalg.solve(self.precision, self._dense_shift + self.root @ scores)

    def block_means(self, dense: np.ndarray) -> np.ndarray:
        """The blocks' means given draws of the dense coefficients, as (width, levels, draws, points)."""
        return self._unwhitened(self._block_shift - dense.mT @ self.coupling).transpose(2, 3, 1, 0)

    def squared_move(self, shift: np.ndarray) -> np.ndarray:
        """The squared distance, in posterior SDs, by which adding this to the sites' shifts would move the mean."""
        blocks, dense = self._reduced(shift)
        return np.square(blocks).sum(axis=(1, 2)) + np.square(np.linalg.solve(self.root, dense)).sum(axis=(1, 2))

    def moments(self) -> Moments:
        """The means and variances of the cells' log odds, and their sums over each axis's coefficients."""
        model, points = self.regression, self.points
        covariance = np.linalg.inv(self.precision)
        dense = covariance @ self._dense_shift
        explained = np.square(self._block_shift).sum(axis=(1, 2)) + (dense * self._dense_shift).sum(axis=(1, 2))
        log_likelihood = self.log_scale + explained / 2
        if self.truncation:
            along = covariance[:, :, -1:] * self.root[:, -1:, -1:]  # how the coefficients move with the last score
            dense += self.truncation.mean[:, None, None] * along
            covariance -= (1 - self.truncation.variance)[:, None, None] * along * along.mT
            log_likelihood += self.truncation.log_mass
        blocks, dense = self.block_means(dense)[:, :, 0], dense[:, :, 0].T

        slopes = self._unwhitened(self.coupling)  # of the blocks' means on the dense coefficients, negated
        cross = (covariance @ slopes.reshape(self.coupling.shape)).reshape(slopes.shape)
        flat_whitener = self.whitener.reshape(model.width, model.width, points * model.levels)
        within = packed_inverse(flat_whitener).reshape(-1, points, model.levels)
        within += np.einsum("npal,npbl->abnl", slopes, cross)[model.block_lower]
        block_variances = within[model.block_diagonal].sum(axis=2)
        # In a packed triangle, each entry off the diagonal stands for two.
        within[np.not_equal(*model.block_lower)] *= 2
        packed = covariance[:, *model.lower] * np.where(np.equal(*model.lower), 1, 2)
        variance = model.xxt @ packed.T + model.zzt @ within.mT.reshape(-1, points)
        variance -= 2 * (model.xzt @ cross.reshape(points, -1).T)

        squared_means = model.dense_members @ np.square(model.penalised @ dense)
        return Moments(
            mean=model.x @ dense + model.z @ blocks.reshape(-1, points),
            variance=variance,
            squared_means=squared_means + model.block_members @ np.square(blocks).sum(axis=1),
            variances=(packed @ model.penalties).T + model.block_members @ block_variances,
            log_likelihood=log_likelihood,
        )

    def loadings(self, points: np.ndarray, columns: slice) -> np.ndarray:
        """How the log odds move with the standard scores of some dense coefficients, as (cells, points, columns)."""
        model = self.regression
        dense = np.linalg.solve(self.root[points].mT, np.eye(model.dense)[:, columns])
        if self.truncation and columns.stop >= model.dense:
            dense[:, :, -1] *= np.sqrt(self.truncation.variance[points, None])
        count = len(points) * dense.shape[2]
        white = (dense.mT @ self.coupling[points]).reshape(len(points), dense.shape[2], model.width, model.levels)
        blocks = np.einsum("abnl,nral->blnr", self.whitener[:, :, points], white).reshape(-1, count)
        loadings = model.x @ dense.swapaxes(0, 1).reshape(-1, count) - model.z @ blocks
        return loadings.reshape(len(loadings), len(points), -1)
