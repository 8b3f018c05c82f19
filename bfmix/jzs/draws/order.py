"""Order constraints. The Bayes factor over the unconstrained model is the posterior over the prior probability."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # which loads scipy.special on first use, so that most runs start without it

from bfmix.jzs.design import Design, canonical
from bfmix.jzs.draws.order_prior import Pair, Probability, prior_probability
from bfmix.jzs.draws.posterior import Draws, Posterior, chunk_size
from bfmix.jzs.draws.readout import POPULATION, Reader, Readout, stacked
from bfmix.jzs.draws.sampler import Sampler
from bfmix.jzs.effects import Scales
from bfmix.jzs.sobol import CAUTION, SCRAMBLES
from bfmix.parallel import one_blas_thread

AIM = 0.005  # the usual standard error of the log Bayes factor
WORK = 8e8  # rough nanoseconds of draws, at the usual aim
MOST_EFFORT = 8  # times that at finer aims, which keeps a constraint to a few seconds
FEWEST_DRAWS = 2048  # enough to meet a region that holds 0.2% of the posterior; also the most drawn at a time
FEWEST_HITS = 25  # draws that satisfy the constraint, below which the error itself is too noisy
FEW_DRAWS = 128  # when no more are wanted, waiting for each scramble to supply its share would take most of the time
LARGEST_ERROR = 0.25  # of a log probability; past it, an upper bound is the more honest answer
CONFIDENCE = 0.999  # of an upper bound


@dataclass(frozen=True)
class Constraint:
    """Inequalities between the means of levels, which must all hold."""

    pairs: tuple[Pair, ...]
    each: str | None  # the random factor in whose every level they must hold; None for the population
    differences: Readout  # all must be positive: each pair for every unit in turn

    @classmethod
    def of(cls, reader: Reader, pairs: Sequence[Pair], each: str | None) -> "Constraint":
        units, rows = reader.units([each]) if each else POPULATION, []
        for factor in sorted({pair.factor for pair in pairs}):
            levels = np.eye(reader.design.cells.levels[factor])
            signs = np.array([levels[pair.higher] - levels[pair.lower] for pair in pairs if pair.factor == factor])
            rows.append(reader.read({factor: np.arange(len(levels))}, signs, units, only=[factor]))
        return cls(tuple(sorted(pairs, key=lambda pair: pair.factor)), each, stacked(rows))

    def holds(self, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """Whether it holds in each draw."""
        return self.differences.values(draws, rng).min(axis=0) > 0


@dataclass(frozen=True)
class ConstraintEvidence:
    """The Bayes factor of a constrained model over the same model without the constraint."""

    prior: Probability
    posterior: Probability
    bound: bool  # whether the posterior probability is only an upper bound, as is then the Bayes factor

    @property
    def log_bf(self) -> float:
        return self.posterior.log - self.prior.log

    @property
    def error(self) -> float:
        return math.hypot(self.prior.error, self.posterior.error)


def constraint_evidence(
    design: Design,
    model: Scales,
    constraint: Constraint,
    aim: float,
    posterior_of: Callable[[Scales], Sampler] | None = None,
) -> ConstraintEvidence | None:
    """The evidence for a constraint, or None if its prior probability is too small to compute.

    `posterior_of` gives a model's posterior, if that is not the one for a normal response.
    """
    rng = np.random.default_rng(zlib.crc32(repr((canonical(model), constraint.pairs, constraint.each)).encode()))
    work = WORK * min(max(AIM / aim, 1) ** 2, MOST_EFFORT)
    with one_blas_thread():
        prior = prior_probability(design, model, constraint.pairs, constraint.differences, aim / 2, work / 2, rng)
        if prior is None:
            return None
        rest = math.sqrt(aim**2 - min(prior.error, aim / 2) ** 2)
        posterior = posterior_of(model) if posterior_of else Posterior(design, model)
        return ConstraintEvidence(prior, *_posterior_probability(posterior, constraint, rest, work, rng))


def satisfying(
    posterior: Sampler, constraint: Constraint, count: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, Draws]]:
    """Draws in which the constraint holds, with the positions that they fill.

    Each keeps its scramble, so that positions that differ mod `SCRAMBLES` stay independent, unless few are wanted.
    """
    lanes = SCRAMBLES if count > FEW_DRAWS else 1
    filled, wanted = np.zeros(lanes, int), np.bincount(np.arange(count) % lanes)
    while (filled < wanted).any():
        draws = posterior.draws(_chunk(constraint), rng)
        holds = constraint.holds(draws, rng).reshape(-1, lanes)
        turn = filled + holds.cumsum(axis=0) - 1
        filled += holds.sum(axis=0)
        if len(kept := np.flatnonzero(holds & (turn < wanted))):
            yield turn.ravel()[kept] * lanes + kept % lanes, draws.take(kept)


def _chunk(constraint: Constraint) -> int:
    """How many draws to test at a time."""
    return chunk_size(max(constraint.differences.weights.shape), FEWEST_DRAWS)


def _posterior_probability(
    posterior: Sampler, constraint: Constraint, aim: float, work: float, rng: np.random.Generator
) -> tuple[Probability, bool]:
    """The share of draws in which the constraint holds or, if those are too few, its upper confidence limit."""
    size, hits, count = _chunk(constraint), np.zeros(SCRAMBLES), 0
    while True:
        draws = posterior.draws(size, rng, blocks=constraint.each is not None)
        hits += constraint.holds(draws, rng).reshape(-1, SCRAMBLES).sum(axis=0)
        count += size
        share, error = hits.sum() / count, math.inf
        if hits.sum() >= FEWEST_HITS:
            # A lucky spread must not stop the draws, and a region of g's may not have been met at all.
            spread = CAUTION * hits.std(ddof=1) / hits.mean() / math.sqrt(SCRAMBLES)
            error = max(spread, math.sqrt((1 - share) / hits.sum()), 1 / (share * posterior.independent))
        if count >= FEWEST_DRAWS and (error <= aim or posterior.work > work):
            break
    if error <= LARGEST_ERROR:
        return Probability(math.log(share), float(error)), False
    # At worst g alone decides whether the constraint holds, so only the independent g's count as trials.
    limit = scipy.special.gammaincinv(share * posterior.independent + 1, CONFIDENCE) / posterior.independent
    return Probability(math.log(min(limit, 1)), 0.0), True
