"""Posterior draws of a logistic model, by resampling the weighted draws of its integral."""

import math

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.draws.posterior import CHUNK_ENTRIES, Draws, draw_cost, resample
from bfmix.jzs.logistic.integral import Integral
from bfmix.jzs.sampled.mixture import effective_size
from bfmix.jzs.sobol import SCRAMBLES

AIM = 0.05  # of the integral that finds the proposal; it only has to show that the weights are even
# The effective points of each scramble in a pool. Resampling from n of them errs by under 1 / n of a posterior SD.
FEWEST_POINTS, MOST_POINTS = 32, 256
LEAST_EFFICIENCY = 0.1  # a poorer proposal gets no larger pools, which bounds the memory


class Resampler:
    """The posterior of one model. Weighted draws are made a pool at a time, and handed out as they are asked for."""

    def __init__(self, integral: Integral) -> None:
        self.independent = 0.0
        self.work = 0.0
        estimator = integral.compute(AIM)
        self._target, self._likelihood, self._mixture = integral.target, integral.likelihood, estimator.mixture
        self._efficiency = min(max(estimator.efficiency, LEAST_EFFICIENCY), 1)
        self._t = self._dense = self._blocks = np.zeros((0, 0))  # of the draws that are left in the pool
        self._worth = 0.0  # of each of them, in independent g's

    def draws(self, count: int, rng: np.random.Generator, *, blocks: bool = True) -> Draws:
        """`count` more draws. The blocks are drawn in any case, since they come with the weights."""
        model, wanted = self._likelihood.regression, math.ceil(count / SCRAMBLES) * SCRAMBLES
        t, vectors = [], []
        while wanted:
            if not self._t.size:
                self._refill(wanted, rng)
            taken = min(wanted, self._t.shape[1])
            t.append(self._t[:, :taken])
            vectors.append(model.dense_basis @ self._dense[:, :taken] + model.block_basis @ self._blocks[:, :taken])
            self._t, self._dense, self._blocks = (pool[:, taken:] for pool in (self._t, self._dense, self._blocks))
            self.independent += taken * self._worth
            wanted -= taken
        g, vector = np.exp(np.hstack(t)[:, :count]), np.hstack(vectors)[:, :count]
        self.work += count * draw_cost(len(vector))
        return Draws({effect: g[k] for k, axis in enumerate(model.axes) for effect in axis}, np.ones(count), vector)

    def _refill(self, wanted: int, rng: np.random.Generator) -> None:
        """Draw a new pool, and resample it within each scramble to about as many draws as it is worth."""
        likelihood, model = self._likelihood, self._likelihood.regression
        draws, coefficients = 2 * likelihood.pairs, model.dense + model.block_basis.shape[1]
        most = min(MOST_POINTS, CHUNK_ENTRIES // (draws * coefficients))
        effective = max(min(wanted / SCRAMBLES / draws, most), FEWEST_POINTS)
        t = self._points(math.ceil(effective / self._efficiency) * SCRAMBLES, rng)
        self.work += len(t) * likelihood.cost

        log_weights = np.full((len(t), draws), -np.inf)
        dense = np.zeros((model.dense, len(t), draws))
        blocks = np.zeros((model.block_basis.shape[1], len(t), draws), np.float32)
        for positions, weighted in likelihood.batches(t, likelihood.random_scores(len(t), rng), blocks=True):
            log_weights[positions], dense[:, positions] = weighted.log_weights.T, weighted.dense.mT
            if weighted.blocks is not None:
                blocks[:, positions] = weighted.blocks.mT
        log_weights += (self._target.log_prior(t) - self._mixture.log_densities(t)[1])[:, None]

        weights = np.exp(log_weights - log_weights.max())
        chosen = resample(weights.reshape(SCRAMBLES, -1), math.ceil(effective) * draws, rng)
        self._t = t[chosen // draws].T
        self._dense, self._blocks = (pool.reshape(len(pool), weights.size)[:, chosen] for pool in (dense, blocks))
        self._worth = min(effective_size(weights.sum(axis=1)) / len(chosen), 1)

    def _points(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent points from the proposal."""
        components = self._mixture.components
        source = rng.choice(len(components), count, p=self._mixture.shares)
        t = np.empty((count, len(self._target)))
        for number, component in enumerate(components):
            uniform = rng.random((np.count_nonzero(source == number), component.dimensions))
            t[source == number] = component.sample(uniform.clip(min=np.finfo(float).eps))
        return t


class InterceptPosterior:
    """The posterior of the model with no effects, in which the probability of a success has a beta distribution."""

    def __init__(self, design: Design, successes: float) -> None:
        self.independent = 0.0
        self.work = 0.0
        self._columns = design.gram.shape[0] - 1
        self._shapes = 1 + successes, 1 + design.cells.rows - successes

    def draws(self, count: int, rng: np.random.Generator, *, blocks: bool = True) -> Draws:
        """`count` more draws."""
        vector = np.zeros((self._columns, count))
        vector[-1] = np.log(rng.gamma(self._shapes[0], size=count) / rng.gamma(self._shapes[1], size=count))
        self.independent += count
        self.work += count * draw_cost(1)
        return Draws({}, np.ones(count), vector)
