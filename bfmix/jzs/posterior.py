"""Independent posterior draws, with no Markov chain.

The weighted points of the sampler are the posterior of g. Given g, sigma^2 is inverse gamma and the effects are normal.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import Effect, Scales
from bfmix.jzs.evaluators import BlockEvaluator
from bfmix.jzs.sampling import integrate
from bfmix.jzs.sobol import SCRAMBLES
from bfmix.jzs.target import Target

AIM = 0.01  # of the integral whose points are resampled
POINTS = 4000  # wanted, where they are cheap
WORK = 2e8  # rough nanoseconds for the distinct g's of one call


@dataclass(frozen=True)
class Draws:
    """In the response's units: a row's mean is `intercept` plus each `Coding.at(...)` times its coefficients."""

    scramble: np.ndarray  # draws with different numbers are independent, so their spread gives Monte Carlo errors
    g: Mapping[Effect, np.ndarray]
    sigma: np.ndarray
    intercept: np.ndarray
    coefficients: Mapping[Effect, np.ndarray]  # (columns, draws)


class Posterior:
    def __init__(self, design: Design, model: Scales) -> None:
        self.design = design
        self.evaluator = BlockEvaluator(design, list(model))
        self._t, self._weights = np.zeros((SCRAMBLES, 1, 0)), np.ones((SCRAMBLES, 1))
        if model:
            target = Target.of(design, model)
            estimator = integrate(target, AIM)
            while estimator.points < min(POINTS, WORK / 4 / target.evaluator.cost):
                estimator.extend(2 * estimator.units)
            self._t = np.hstack([batch.t.reshape(SCRAMBLES, -1, len(target)) for batch in estimator.batches])
            logs = np.hstack([batch.log_weights.reshape(SCRAMBLES, -1) for batch in estimator.batches])
            self._weights = np.exp(logs - logs.max(axis=1, keepdims=True))

    def draws(self, count: int, rng: np.random.Generator) -> Draws:
        """Draw k comes from scramble k mod `SCRAMBLES`. Where a g is costly, several draws share it."""
        per_scramble = -(-count // SCRAMBLES)
        repeats = -(-per_scramble // max(int(WORK / 3 / self.evaluator.cost / SCRAMBLES), 2))
        t = self._resample(-(-per_scramble // repeats), rng)
        step = self.evaluator.batch
        parts = [self._given(t[start : start + step], repeats, rng) for start in range(0, len(t), step)]
        sigma, dense, blocked = (np.concatenate(part, axis=-2) for part in zip(*parts, strict=True))

        def flat(values: np.ndarray) -> np.ndarray:
            """(..., points, repeats) to (..., draws)."""
            return values.swapaxes(-1, -2).reshape(*values.shape[:-2], len(t) * repeats)[..., :count]

        units = self.design.cells.response_units
        vector = self.evaluator.basis[:-1, :-1] @ flat(dense)
        if self.evaluator.complement:
            vector += self.evaluator.complement.blocks.slots.T[:-1] @ flat(blocked)
        vector *= units.spread
        axes = {effect: k for k, axis in enumerate(self.evaluator.axes) for effect in axis}
        return Draws(
            scramble=np.arange(count) % SCRAMBLES,
            g={effect: np.exp(np.tile(t[:, k], repeats)[:count]) for effect, k in axes.items()},
            sigma=flat(sigma) * units.spread,
            intercept=vector[-1] + units.centre,
            coefficients={effect: vector[self.design.columns[effect]] for effect in axes},
        )

    def _resample(self, per_scramble: int, rng: np.random.Generator) -> np.ndarray:
        """Systematic resampling within each scramble, shuffled; (points, axes), with the scrambles taking turns."""
        chosen = []
        for t, weights in zip(self._t, self._weights, strict=True):
            order = rng.permutation(len(weights))
            cumulative = np.cumsum(weights[order])
            wanted = (rng.permutation(per_scramble) + rng.random()) / per_scramble * cumulative[-1]
            chosen.append(t[order[np.searchsorted(cumulative, wanted)]])
        return np.stack(chosen, axis=1).reshape(per_scramble * SCRAMBLES, len(self.evaluator.axes))

    def _given(
        self, t: np.ndarray, repeats: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sigma, the dense coefficients and those of the blocks, each ending in (points, repeats)."""
        evaluator = self.evaluator
        matrices = np.moveaxis(evaluator.after_blocks(t.T)[2], 2, 0)
        diagonal = np.arange(len(evaluator.column_axes))
        matrices[:, diagonal, diagonal] += np.exp(-t[:, evaluator.column_axes])
        root = np.linalg.cholesky(matrices)  # its last row is L^-1 X'V^-1 y, then the root of the residual
        sigma = root[:, -1:, -1] / np.sqrt(rng.chisquare(evaluator.rows - 1, (len(t), repeats)))
        noise = sigma[:, None] * rng.standard_normal((len(t), root.shape[1] - 1, repeats))
        dense = np.linalg.solve(root[:, :-1, :-1].mT, root[:, -1, :-1, None] + noise).swapaxes(0, 1)
        return sigma, dense, self._blocks_given(t, sigma, dense, rng)

    def _blocks_given(
        self, t: np.ndarray, sigma: np.ndarray, dense: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """A prior draw u, corrected by G R'M^-1 (B_y - B b - R u - e), is a posterior draw (Matheron's rule)."""
        complement = self.evaluator.complement
        if complement is None:
            return np.empty((0, *sigma.shape))
        blocks, (points, repeats) = complement.blocks, sigma.shape
        levels, rank, factors = len(blocks.pattern), blocks.rank, blocks.factors[blocks.pattern]
        g = np.exp(t[:, self.evaluator.block_axes].T)
        whitener = blocks.factorise(g)[2].reshape(rank, rank, -1, points)[:, :, blocks.pattern]
        g = g[blocks.owner, :, None]

        prior = np.sqrt(g) * sigma * rng.standard_normal((levels, len(g), points, repeats))
        left = complement.projected @ np.vstack([-dense.reshape(len(dense), -1), np.ones(sigma.size)])
        left = left.reshape(levels, rank, -1) - factors @ prior.reshape(levels, len(g), -1)
        left = left.reshape(levels, rank, points, repeats) - sigma * rng.standard_normal(
            (levels, rank, points, repeats)
        )
        solved = np.einsum("abln,lanr->lbnr", whitener, np.einsum("abln,lbnr->lanr", whitener, left))
        correction = (factors.mT @ solved.reshape(levels, rank, -1)).reshape(prior.shape)
        return (prior + g * correction).reshape(-1, points, repeats)
