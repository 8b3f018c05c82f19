"""An unbiased estimate of the likelihood of t, by importance sampling of the coefficients.

The dense coefficients are drawn from the stand-in in mirrored pairs, with each axis bent to the skewness of the true
posterior and given heavy tails. Given them the blocks are independent, so each is integrated by its own random rule and
the results are multiplied. The variance then grows linearly with the number of blocks, not exponentially.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from bfmix.jzs.evaluators import Values
from bfmix.jzs.logistic import block_rule
from bfmix.jzs.logistic.chart import Chart
from bfmix.jzs.logistic.regression import Regression, softplus
from bfmix.jzs.logistic.sites import Shape
from bfmix.jzs.logistic.stand_in import StandIn
from bfmix.jzs.memory import keep_freed_memory
from bfmix.jzs.sobol import MAX_POINTS, SCRAMBLES, Sobol
from bfmix.logs import log_sum

# Points outside this range get no weight: rounding takes over there, and the prior leaves exp(-20). The upper end
# counts from the first chart's centre, if that is above 0.
T_RANGE = (-80, 40)

# Bending a normal score x into x + a (x^2 - 1) + c (x^3 - 3 x), the Cornish-Fisher expansion.
MAX_SKEWNESS = 1.2  # beyond it the expansion no longer improves the fit
MAX_CUBIC = 0.08  # likewise; the curve keeps rising as long as a^2 < 3 c (1 - 3 c)
# Cells that all cut off the same side, as a person's with no errors do, make the stand-in too narrow. Its variance is
# multiplied by 1 + WIDENING * skewness^2, up to the skewness of an exponential distribution.
WIDENING, MAX_WIDENING_SKEWNESS = 1.0, 2
TAILS = 0.03  # c is at least this over sqrt(axes): tails heavier than any posterior's, for 2% more variance in all

FEWEST_SHELLS = 4  # with fewer, the outermost holds too much of the probability
MAX_PAIRS = 8  # of dense draws at one point; with more, the variance between points dominates
SOBOL_AXES = 32  # dense scores beyond these are plain random numbers

# Rough nanoseconds.
POINT_OVERHEAD = 4000  # that a point costs however small the model is
CELL_COST = 7  # of one cell's likelihood, at a draw and at its mirror image
BLOCK_COST = 7  # of one coefficient of a block at one node

# Single precision doubles the speed of the blocks' sums. It is used up to these limits.
PRECISIONS: tuple[type[np.floating], ...] = (np.float32, np.float64)
SINGLE_BLOCK_TRIALS = 5000  # trials in a block, whose log weight then has a random error under 0.003
SINGLE_TRIALS = 200_000  # trials in all, which keeps the bias under 0.0002
SINGLE_T = 12  # above it, coefficients in the thousands may cancel
SINGLE_BIAS = 1e-9  # in the log likelihood, for each trial: twice the most that has been measured

# The points of a batch.
CACHED_ENTRIES = 60_000  # numbers in a working array that stays in the cache
FEWEST_DRAWS = 64  # they lie along the innermost axis, and numpy is slow on short ones
MAX_ENTRIES = 4_000_000  # numbers in a working array, whatever the above


class Weighted(NamedTuple):
    """Draws of the coefficients at a batch of points."""

    log_weights: np.ndarray  # (draws, points); the mean weight at a point estimates its likelihood
    dense: np.ndarray  # (coefficients, draws, points)
    blocks: np.ndarray | None  # likewise, where they were asked for


class Likelihood:
    """The `Evaluator` of a logistic model. It reports -2 log likelihood as L, with Q = 1."""

    def __init__(self, regression: Regression, charts: list[Chart], rng: np.random.Generator) -> None:
        self.regression, self.charts, self.axes = regression, charts, regression.axes
        self.set_shells(FEWEST_SHELLS)
        self._rng = rng
        keep_freed_memory()
        self._stream, self._streamed = Sobol(min(regression.dense, SOBOL_AXES), rng), 0

        trials, cells = regression.trials, np.arange(len(regression.trials))
        by_block = sparse.csr_array((trials, (regression.level, cells)), (regression.levels, len(cells)))
        few_trials = by_block.sum(axis=1).max() <= SINGLE_BLOCK_TRIALS and trials.sum() <= SINGLE_TRIALS
        single = regression.width > 0 and few_trials
        self._single_below = SINGLE_T if single else -math.inf
        self._rounding = trials.sum() * (SINGLE_BIAS if single else np.finfo(float).eps)
        self._matrices = {dtype: (by_block.astype(dtype), regression.z.astype(dtype)) for dtype in PRECISIONS}
        self._dense_totals = regression.xt @ regression.rare
        totals = regression.zt @ regression.rare
        self._block_totals = totals.reshape(regression.width, regression.levels, 1, 1)

    def set_shells(self, shells: int) -> None:
        """Give each block's rule this many shells, and each point dense draws that cost as much as its stand-in."""
        model = self.regression
        pair_cost = CELL_COST * len(model.trials)
        if model.width:
            pair_cost = 2 * shells * (pair_cost + BLOCK_COST * model.width * model.levels)
        self.shells = shells
        self.pairs = min(max(int(model.size.stand_in_cost / pair_cost), 1), MAX_PAIRS)
        self.cost = POINT_OVERHEAD + model.size.stand_in_cost + self.pairs * pair_cost  # rough nanoseconds a point

    def __call__(self, t: np.ndarray) -> Values:
        """`t` is (points, axes): the first scramble's, then the second's, and so on."""
        log_likelihood = self.log_estimates(t, self._even_scores(len(t)))
        return Values(-2 * log_likelihood, np.ones(len(t)), np.full(len(t), self._rounding))

    def log_estimates(self, t: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The log of the estimate at each point, from standard normal scores as (dense, pairs, points)."""
        logs = np.full(len(t), -np.inf)
        for positions, weighted in self.batches(t, scores):
            logs[positions] = log_sum(weighted.log_weights, axis=0) - math.log(len(weighted.log_weights))
        return logs

    def random_scores(self, points: int, rng: np.random.Generator) -> np.ndarray:
        """Independent scores for `log_estimates` and `batches`."""
        return rng.standard_normal((self.regression.dense, self.pairs, points))

    def _even_scores(self, points: int) -> np.ndarray:
        """Scores that are evenly spread within each scramble, and dealt to its points at random."""
        count = self.pairs * points // SCRAMBLES
        if self._streamed + count > MAX_POINTS:
            self._stream, self._streamed = Sobol(self._stream.dimensions, self._rng), 0
        uniform = self._stream.points(self._streamed, self._streamed + count)[:, self._rng.permutation(count)]
        self._streamed += count
        # The intercept and the fixed effects come last, and get the best Sobol axes.
        even = ndtri(uniform).reshape(points, self.pairs, -1).T[::-1]
        return np.concatenate([self._rng.standard_normal((self.regression.dense - len(even), *even.shape[1:])), even])

    def batches(self, t: np.ndarray, scores: np.ndarray, blocks: bool = False) -> Iterator[tuple[np.ndarray, Weighted]]:
        """Weighted draws at the points within range, with their positions. Each point takes its nearest chart."""
        draws, cells = 2 * scores.shape[1], len(self.regression.trials)
        step = max(CACHED_ENTRIES // cells, FEWEST_DRAWS // draws)
        step = max(min(step, MAX_ENTRIES // max(self.regression.size.entries, draws * cells)), 1)
        nearest = np.argmin([chart.distance(t) for chart in self.charts], axis=0)
        within = ((t > T_RANGE[0]) & (t < T_RANGE[1] + self.charts[0].centre.t.clip(min=0))).all(axis=1)
        single = t.max(axis=1) < self._single_below
        for (number, chart), dtype in itertools.product(enumerate(self.charts), PRECISIONS):
            served = np.flatnonzero(within & (nearest == number) & (single == (dtype is np.float32)))
            for start in range(0, len(served), step):
                positions = served[start : start + step]
                yield positions, self._weigh(chart, t[positions].T, scores[:, :, positions], dtype, blocks)

    def _weigh(
        self, chart: Chart, t: np.ndarray, scores: np.ndarray, dtype: type[np.floating], keep_blocks: bool
    ) -> Weighted:
        model = self.regression
        sites, shape = chart.at(t)
        stand_in = StandIn(model, t, sites)
        bent, log_weights = _bend(np.concatenate([scores, -scores], axis=1), shape)
        if stand_in.truncation:
            bent[-1], log_slopes = stand_in.truncation.transport(bent[-1])
            log_weights += log_slopes
        by_point = stand_in.dense_at(bent.transpose(2, 0, 1))
        dense = by_point.transpose(1, 2, 0).reshape(model.dense, -1)

        squares = np.square(model.penalised @ dense).reshape(-1, *log_weights.shape)
        log_weights += stand_in.log_scale - np.einsum("kdn,kn->dn", squares, np.exp(-t[model.dense_axes])) / 2
        log_weights += (self._dense_totals @ dense).reshape(log_weights.shape)
        log_odds, blocks = (model.x @ dense).astype(dtype, copy=False), None
        if model.width:
            log_integrals, blocks = self._integrate_blocks(stand_in, by_point, t, log_odds, keep_blocks)
            log_weights += log_integrals
        else:
            log_weights -= (model.trials @ softplus(log_odds)).reshape(log_weights.shape)
        return Weighted(log_weights, dense.reshape(-1, *log_weights.shape), blocks)

    def _integrate_blocks(
        self, stand_in: StandIn, dense: np.ndarray, t: np.ndarray, log_odds: np.ndarray, keep: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The log of the product of the blocks' integrals given each dense draw, and if wanted a draw of each block.

        `log_odds` is the dense coefficients' part of them, and is overwritten.
        """
        model, dtype = self.regression, log_odds.dtype.type
        (trials_by_block, z), totals = self._matrices[dtype], self._block_totals.astype(dtype)
        means = np.ascontiguousarray(stand_in.block_means(dense), dtype)
        shape, flat = means.shape[1:], (model.width * model.levels, -1)  # the shape is (levels, draws, points)
        # Repeating an array for each draw costs less than broadcasting it over a short axis again and again.
        whitener = np.repeat(stand_in.whitener.mT.astype(dtype)[:, :, :, None], shape[1], axis=3)
        half_precision = np.repeat(np.exp(-t[model.block_axes]).astype(dtype)[:, None] / 2, shape[1], axis=1)
        log_odds += z @ means.reshape(flat)
        # Apart from the softplus, the log integrand at means + d is constant + gradient d - half_precision d^2.
        gradient = totals - 2 * half_precision[:, None] * means
        constant = np.einsum("aldn,aldn->dn", means, gradient + totals, dtype=float) / 2

        logs, offsets = np.empty((self.shells, 2, *shape), dtype), []
        rule = block_rule.nodes(model.width, self.shells, shape, dtype, self._rng)
        for shell, (scores, log_weight) in enumerate(rule):
            offset = np.einsum("abldn,aldn->bldn", whitener, scores)
            odd = np.einsum("aldn,aldn->ldn", gradient, offset)
            even = log_weight - np.einsum("adn,aldn->ldn", half_precision, offset * offset)
            change = z @ offset.reshape(flat)
            logs[shell, 0] = even + odd - (trials_by_block @ softplus(log_odds + change)).reshape(shape)
            logs[shell, 1] = even - odd - (trials_by_block @ softplus(log_odds - change)).reshape(shape)
            if keep:
                offsets += [offset, -offset]

        logs = logs.reshape(-1, *shape)
        top = logs.max(axis=0)
        logs -= top
        weights = np.exp(logs, out=logs)
        log_integrals = constant + top.sum(axis=0, dtype=float) + np.log(weights.sum(axis=0) / 2).sum(0, dtype=float)
        if not keep:
            return log_integrals, None
        cumulative = weights.cumsum(axis=0)
        chosen = (cumulative < cumulative[-1] * self._rng.random(shape, dtype)).sum(axis=0)
        draws = means + np.take_along_axis(np.array(offsets), chosen[None, None], axis=0)[0]
        return log_integrals, draws.reshape(-1, *shape[1:])


def _bend(x: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Scores with this shape from normal ones as (axes, draws, points), and minus their log density plus a constant."""
    skewness = shape.skewness.clip(-MAX_SKEWNESS, MAX_SKEWNESS)[:, None]
    a = skewness / 6
    c = (shape.kurtosis[:, None] / 24 - skewness**2 / 18).clip(a * a / 2, MAX_CUBIC) + TAILS / math.sqrt(len(x))
    widening = 1 + WIDENING * np.minimum(np.abs(shape.skewness), MAX_WIDENING_SKEWNESS)[:, None] ** 2
    sd = np.sqrt((1 + 2 * a * a + 6 * c * c) / widening)
    bent = (x * (1 - 3 * c + x * (a + c * x)) - a) / sd
    slope = (1 - 3 * c + x * (2 * a + 3 * c * x)) / sd
    return bent, (np.log(slope) + x * x / 2).sum(axis=0)
