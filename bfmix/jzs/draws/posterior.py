"""Independent posterior draws, with no Markov chain.

The weighted points of the sampler are the posterior of g. Given g, sigma^2 is inverse gamma and the effects are normal.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfmix.jzs.cholesky import solve_upper
from bfmix.jzs.design import Design
from bfmix.jzs.draws.iterative import IterativeSolver, iterative_cost
from bfmix.jzs.effects import Scales
from bfmix.jzs.evaluators import BlockEvaluator
from bfmix.jzs.family.points import FamilyPoints
from bfmix.jzs.sampled.estimator import Estimator
from bfmix.jzs.sampled.mixture import effective_size
from bfmix.jzs.sampled.sampling import integrate
from bfmix.jzs.sobol import SCRAMBLES
from bfmix.jzs.target import LIMIT, Target
from bfmix.models.effects import Effect
from bfmix.parallel import map_threads

AIM = 0.01  # the standard error of the integral whose points are resampled; it only has to show that they are sound
POINTS = 4000  # to resample from, where they are cheap: about as many as an estimate draws
WORK = 1e8  # rough nanoseconds for the distinct g's of one call; past that, draws share their g
POINTS_WORK = WORK / 4  # for the points to resample from
EVALUATIONS_A_DRAW = 3  # drawing the coefficients at a new g costs about three evaluations of the likelihood
SHARING_DRAWS = 16  # conjugate gradients are used if they give this many draws for the cost of one factorisation
ITERATIVE_BATCH = 64  # draws at a time: enough for fast matrix products, and few enough to share among threads
CHUNK_ENTRIES = 1_000_000  # numbers held at a time, 8 MB
DRAW_OVERHEAD, COLUMN_COST = 600, 35  # rough nanoseconds for a draw given g, and for each of its coefficients


@dataclass(frozen=True)
class Draws:
    """Equally weighted draws from one model's posterior.

    Draws whose positions differ mod `SCRAMBLES` are independent, so their spread gives Monte Carlo errors.
    """

    g: Mapping[Effect, np.ndarray]
    sigma: np.ndarray
    vector: np.ndarray  # (the design's columns and then the intercept, draws), in the response's units

    def __len__(self) -> int:
        return len(self.sigma)

    def take(self, positions: np.ndarray) -> "Draws":
        """The draws at these positions."""
        g = {effect: values[positions] for effect, values in self.g.items()}
        return Draws(g, self.sigma[positions], self.vector[:, positions])


def chunk_size(entries: int, most: int) -> int:
    """How many draws to hold at a time if each has `entries` numbers: a multiple of `SCRAMBLES`, up to `most`."""
    return max(min(CHUNK_ENTRIES // entries, most) // SCRAMBLES, 1) * SCRAMBLES


def draw_cost(columns: int) -> float:
    """Rough nanoseconds for one draw of this many coefficients, given g."""
    return DRAW_OVERHEAD + COLUMN_COST * columns


def resample(weights: np.ndarray, per_scramble: int, rng: np.random.Generator) -> np.ndarray:
    """Positions in the flattened `weights`, which are (scrambles, points), with the scrambles taking turns.

    Each scramble's are chosen systematically in proportion to its weights, and shuffled.
    """
    chosen = []
    for scramble, row in enumerate(weights):
        order = rng.permutation(len(row))
        cumulative = np.cumsum(row[order])
        wanted = (rng.permutation(per_scramble) + rng.random()) / per_scramble * cumulative[-1]
        chosen.append(scramble * len(row) + order[np.searchsorted(cumulative, wanted)])
    return np.column_stack(chosen).ravel()


class GeneralPoints:
    """Weighted points from the posterior of t of any model: first those of its integral, and then as many new ones."""

    def __init__(self, design: Design, model: Scales) -> None:
        self._estimator = integrate(Target.of(design, model), AIM)
        while self._estimator.points < min(POINTS, POINTS_WORK / self._estimator.target.evaluator.cost):
            self._estimator.extend(2 * self._estimator.units)
        self._size = 0  # of the last set of points

    def __call__(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points as (scrambles, points, axes), and their log weights."""
        estimator = self._estimator
        if self._size:
            estimator = Estimator(estimator.target, estimator.mixture, rng)
            while estimator.points < self._size:
                estimator.extend(max(2 * estimator.units, 2))
        t = np.hstack([batch.t.reshape(SCRAMBLES, -1, len(estimator.target)) for batch in estimator.batches])
        log_weights = np.hstack([batch.log_weights.reshape(SCRAMBLES, -1) for batch in estimator.batches])
        self._size = log_weights.size
        return t, log_weights


class Posterior:
    """The posterior of one model, from which any number of draws can be taken.

    The g's are resampled from weighted points. These are replaced as they are used up, so further draws keep adding
    precision.
    """

    def __init__(self, design: Design, model: Scales) -> None:
        self.independent = 0.0  # how many independent g's the draws so far are worth
        self.work = 0.0  # rough nanoseconds spent on them
        self._effects = list(model)
        family = FamilyPoints.of(design, model, AIM)
        self.conditional = _cheapest_conditional(design, family) if family else Conditional(design, self._effects)
        self._source = family or (GeneralPoints(design, model) if model else None)
        self._t, self._weights = np.zeros((SCRAMBLES, 0)), np.ones((SCRAMBLES, 1))
        self._efficiency, self._unused = 1.0, 0

    def draws(self, count: int, rng: np.random.Generator, *, blocks: bool = True) -> Draws:
        """`count` more draws. Without `blocks`, the effects of the eliminated grouping factor are left at 0."""
        evaluator, per_scramble = self.conditional.evaluator, math.ceil(count / SCRAMBLES)
        repeats = self.conditional.repeats(per_scramble)
        t = self._next_points(math.ceil(per_scramble / repeats), rng)[:count]
        draws = self.conditional.draws(t, repeats, rng, blocks=blocks)
        columns = len(draws.vector) if blocks else len(evaluator.gram)
        self.work += len(t) * self.conditional.cost + count * draw_cost(columns)
        draws = replace(draws, g={effect: draws.g[effect] for effect in self._effects})
        return draws if len(draws) == count else draws.take(np.arange(count))

    def _next_points(self, per_scramble: int, rng: np.random.Generator) -> np.ndarray:
        """Equally weighted points, with the scrambles taking turns."""
        if self._source and self._unused <= 0:
            t, logs = self._source(rng)
            self._t, self._weights = np.concatenate(t), np.exp(logs - logs.max(axis=1, keepdims=True))
            self._efficiency = effective_size(np.exp(logs - logs.max())) / logs.size
            self._unused = logs.size
        self.independent += self._efficiency * min(per_scramble * SCRAMBLES, self._unused if self._source else math.inf)
        self._unused -= per_scramble * SCRAMBLES
        return self._t[resample(self._weights, per_scramble, rng)]


class Conditional:
    """The posterior of everything else, given g."""

    def __init__(self, design: Design, effects: Sequence[Effect], evaluator: BlockEvaluator | None = None) -> None:
        """A given `evaluator` may have more effects than these."""
        self.design = design
        self.evaluator = evaluator or BlockEvaluator(design, effects)
        self.axes = {effect: k for k, axis in enumerate(self.evaluator.axes) for effect in axis}
        self._dense = self.evaluator.basis[:-1, :-1]
        self.cost = EVALUATIONS_A_DRAW * self.evaluator.cost  # rough nanoseconds for each g
        self._batch = self.evaluator.batch

    def repeats(self, per_scramble: int) -> int:
        """How many of so many draws a scramble should share each g, which they do where a g is costly."""
        return math.ceil(per_scramble / max(int(WORK / self.cost / SCRAMBLES), 1))

    def draws(self, t: np.ndarray, repeats: int, rng: np.random.Generator, *, blocks: bool = True) -> Draws:
        """A draw for each point t = log g, and then `repeats - 1` more rounds. An effect with g = 0 is absent."""
        complement, step = self.evaluator.complement, self._batch
        g, t = np.tile(np.exp(t.T.clip(max=LIMIT)), repeats), t.clip(-LIMIT, LIMIT)

        def draw_batch(task: tuple[int, np.random.Generator]) -> list[np.ndarray]:
            start, stream = task
            sigma, dense = self._sigma_and_dense(t[start : start + step], repeats, stream)
            if blocks and complement:
                return [sigma, dense, self._block_effects(t[start : start + step], sigma, dense, stream)]
            return [sigma, dense]

        starts = range(0, len(t), step)
        batches = map_threads(draw_batch, list(zip(starts, rng.spawn(len(starts)), strict=True)))
        # Each array ends in (points, repeats), which become one axis of draws with the points running fastest.
        joined = (np.concatenate(arrays, axis=-2).swapaxes(-1, -2) for arrays in zip(*batches, strict=True))
        sigma, dense, *block_effects = (values.reshape(*values.shape[:-2], -1) for values in joined)

        units = self.design.cells.response_units
        vector = self._dense @ (dense * units.spread)
        if block_effects and complement:
            vector += complement.blocks.slots.T[:-1] @ (block_effects[0] * units.spread)
        vector[-1] += units.centre
        for effect, axis in self.axes.items():
            if not g[axis].all():
                vector[self.design.columns[effect]] *= g[axis] > 0
        return Draws({effect: g[axis] for effect, axis in self.axes.items()}, sigma * units.spread, vector)

    def _sigma_and_dense(self, t: np.ndarray, repeats: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draws of sigma and of the coefficients outside the blocks, with the blocks integrated out."""
        evaluator = self.evaluator
        matrices = np.moveaxis(evaluator.after_blocks(t.T)[2], 2, 0)
        diagonal = np.arange(len(evaluator.column_axes))
        matrices[:, diagonal, diagonal] += np.exp(-t[:, evaluator.column_axes])
        return self._solve(matrices, t, repeats, rng)

    def _solve(
        self, matrices: np.ndarray, t: np.ndarray, repeats: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same, from the posterior precision of the coefficients at each point, bordered by y."""
        root = np.linalg.cholesky(matrices)  # its last row is L^-1 X'V^-1 y, then the root of the residual
        sigma = root[:, -1:, -1] / np.sqrt(rng.chisquare(self.evaluator.rows - 1, (len(t), repeats)))
        noise = sigma[:, None] * rng.standard_normal((len(t), root.shape[1] - 1, repeats))
        dense = solve_upper(root[:, :-1, :-1].mT, root[:, -1, :-1, None] + noise).swapaxes(0, 1)
        return sigma, dense

    def _block_effects(
        self, t: np.ndarray, sigma: np.ndarray, dense: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draws of the blocks' coefficients, given sigma and the dense coefficients b.

        A prior draw u, corrected by G R'M^-1 (B_y - B b - R u - e), is a posterior draw (Matheron's rule).
        """
        complement = self.evaluator.complement
        assert complement is not None
        blocks, (points, repeats) = complement.blocks, sigma.shape
        levels, rank, factors = len(blocks.pattern), blocks.rank, blocks.factors[blocks.pattern]
        g = np.exp(t[:, self.evaluator.block_axes].T)
        whitener = blocks.whitener_by_level(g)
        g = g[blocks.owner, :, None]

        prior = np.sqrt(g) * sigma * rng.standard_normal((levels, len(g), points, repeats))
        residual = complement.projected @ np.vstack([-dense.reshape(len(dense), -1), np.ones(sigma.size)])
        residual = residual.reshape(levels, rank, -1) - factors @ prior.reshape(levels, len(g), -1)
        noise = sigma * rng.standard_normal((levels, rank, points, repeats))
        residual = residual.reshape(noise.shape) - noise
        solved = np.einsum("abln,lanr->lbnr", whitener, np.einsum("abln,lbnr->lanr", whitener, residual))
        correction = (factors.mT @ solved.reshape(levels, rank, -1)).reshape(prior.shape)
        return (prior + g * correction).reshape(-1, points, repeats)


class IterativeConditional(Conditional):
    """The posterior given g by conjugate gradients. They need no factorisation, so every draw has its own g."""

    def __init__(self, design: Design, evaluator: BlockEvaluator, centre: np.ndarray) -> None:
        super().__init__(design, (), evaluator)
        self.cost, self._batch = iterative_cost(evaluator), ITERATIVE_BATCH
        self._solver = IterativeSolver(evaluator, centre)

    def repeats(self, per_scramble: int) -> int:
        return 1

    def _sigma_and_dense(self, t: np.ndarray, repeats: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        sigma, dense = self._solver(t, rng)
        return sigma[:, None], dense[:, :, None]


def _cheapest_conditional(design: Design, family: FamilyPoints) -> Conditional:
    """Conjugate gradients need a centre near all the points, which only the compact posterior of a family has."""
    if iterative_cost(family.evaluator) < family.evaluator.cost / SHARING_DRAWS:
        return IterativeConditional(design, family.evaluator, family.centre)
    return Conditional(design, (), family.evaluator)
