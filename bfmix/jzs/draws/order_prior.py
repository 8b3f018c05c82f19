"""The prior probability of an order constraint, under the model as it is fitted.

Sigma cancels, so the constraint is that sum_k sqrt(g_k) M_k z_k > 0, with z_k standard normal and M_k the weights of
its differences on effect k.
"""

import math
from collections import Counter
from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.special on first use, so that most runs start without it
from scipy import sparse

from bfmix.jzs.design import Design, canonical
from bfmix.jzs.draws.readout import Readout
from bfmix.jzs.effects import Scales
from bfmix.jzs.evaluators import pooled_whitener
from bfmix.jzs.sobol import CAUTION, MAX_POINTS, SCRAMBLES, Sobol

ROUNDING = 1e-9  # differences of weights below this are zero; also the stated error of an exact probability

# Exact probabilities.
MOST_SUBSETS = 5000  # of levels, at one step of counting orders; past that, simulating is quicker
STEP = 0.02  # of the quadrature, in log |T|: Phi(T)^people rises over about 0.1 even for a million people
REACH = 40  # of log |C| and log |Z|, whose densities are below exp(-40) beyond it

# Simulated probabilities.
SOBOL_DIMENSIONS = 64  # later coordinates matter too little to gain from even spacing, and are plain random numbers
CHUNK_ENTRIES = 500_000  # numbers held at a time, 4 MB
ENTRIES_A_DIMENSION = 10  # an inverse CDF costs about as much as this many random numbers
ENTRY_COST = 10  # rough nanoseconds
FIRST_POINTS = 256  # a scramble; also the most that are drawn at a time
FEWEST_EFFECTIVE = 200  # draws, for the error itself to be trusted
UNTRUSTED_EFFORT = 10  # times the allowed work may be spent before giving no answer at all
FAR_TAIL = 40.0  # standard deviations; the normal's probability beyond them is no longer a float


class Pair(NamedTuple):
    """One inequality: a level of a factor has a higher mean than another."""

    factor: str
    higher: int
    lower: int


class Probability(NamedTuple):
    """A probability, in logs."""

    log: float
    error: float  # the standard error of the log


class _Source(NamedTuple):
    """What the effects of one g add to the differences: sqrt(g) M z."""

    scale: float  # r
    weights: sparse.csr_array  # M


def prior_probability(
    design: Design,
    model: Scales,
    pairs: Sequence[Pair],
    differences: Readout,
    aim: float,
    work: float,
    rng: np.random.Generator,
) -> Probability | None:
    """The prior probability that all the `differences` are positive, or None if it is too small to compute.

    It is exact where the levels or the people are exchangeable. Otherwise it is simulated until its error is at most
    `aim`, or for about `work` nanoseconds.
    """
    factors = sorted({pair.factor for pair in pairs})
    mains = {e.factors[0]: e for e in model if len(e.factors) == 1 and e.factors[0] in factors and not e.covariates}
    plain = [effect for effect in canonical(model) if not effect.pooled and effect not in mains.values()]
    others = [_Source(model[effect], differences.on(design, effect)) for effect in plain]
    if pooled := [effect for effect in canonical(model) if effect.pooled]:
        weights = sparse.hstack([differences.on(design, effect) for effect in pooled])
        others.append(_Source(model[pooled[0]], sparse.csr_array(weights @ pooled_whitener(design, pooled)[0])))
    others = [source for source in others if source.weights.count_nonzero()]
    scales = {factor: model[mains[factor]] for factor in factors}

    exact = None
    if len(differences) == len(pairs):
        exact = _by_symmetry(pairs, others)
    elif len(pairs) == 1:
        exact = _by_quadrature(math.sqrt(2) * scales[factors[0]], others, len(differences))
    return _simulated(pairs, scales, others, aim, work, rng) if exact is None else Probability(exact, ROUNDING)


def _by_symmetry(pairs: Sequence[Pair], sources: Sequence[_Source]) -> float | None:
    """The log share of the levels' orders that satisfy the pairs, or None if the orders are not equally likely.

    They are if every effect treats each factor's levels alike.
    """
    factor = np.array([pair.factor for pair in pairs])
    high, low = np.array([pair[1:] for pair in pairs]).T
    same = np.equal.outer
    alike = same(factor, factor) * (1.0 * same(high, high) + same(low, low) - same(high, low) - same(low, high))
    for source in sources:
        covariance = (source.weights @ source.weights.T).toarray()
        variance = np.diag(covariance)[same(factor, factor).argmax(axis=1)]
        if not np.allclose(covariance, alike * variance / 2, rtol=0, atol=ROUNDING):
            return None
    total = 0.0
    for name in sorted(set(factor)):
        below = _below([pair for pair in pairs if pair.factor == name])
        ways = Counter([frozenset[int]()])  # to place each set of levels at the bottom
        for _ in below:
            previous, ways = ways, Counter()
            for placed, count in previous.items():
                for level in below.keys() - placed:
                    if placed.issuperset(below[level]):
                        ways[placed | {level}] += count
            if len(ways) > MOST_SUBSETS:
                return None
        total += math.log(ways.total()) - math.log(math.factorial(len(below)))
    return total


def _by_quadrature(shared: float, sources: Sequence[_Source], people: int) -> float | None:
    """log E[Phi(T)^people] for one inequality, where T = (shared / individual) C |Z|, C is Cauchy and Z normal.

    Effects that all people share add their Cauchy scales, as do those that are independent and alike for everyone.
    If an effect is of neither kind, the result is None.
    """
    individual = 0.0
    for scale, weights in sources:
        norms = np.sqrt(weights.power(2).sum(axis=1))
        if np.ptp(norms) > ROUNDING:
            return None
        if abs(np.linalg.norm(weights.mean(axis=0)) - norms[0]) < ROUNDING:
            shared += scale * norms[0]
        elif np.bincount(weights.indices).max() == 1:
            individual += scale * norms[0]
        else:
            return None
    x = np.arange(-REACH, REACH, STEP)
    density = np.convolve(1 / (math.pi * np.cosh(x)), np.exp(x - np.exp(2 * x) / 2) * math.sqrt(2 / math.pi))
    size = shared / individual * np.exp(-2 * REACH + STEP * np.arange(len(density)))
    everyone = np.exp(people * scipy.special.log_ndtr(size)) + np.exp(people * scipy.special.log_ndtr(-size))
    return math.log(density @ everyone * STEP**2 / 2)


def _below(pairs: Sequence[Pair]) -> dict[int, list[int]]:
    """The levels right below each level, from the lowest level up."""
    below: dict[int, list[int]] = {}
    for pair in pairs:
        below.setdefault(pair.higher, []).append(pair.lower)
    return {level: below.get(level, []) for level in TopologicalSorter(below).static_order()}


def _simulated(
    pairs: Sequence[Pair],
    scales: dict[str, float],
    sources: Sequence[_Source],
    aim: float,
    work: float,
    rng: np.random.Generator,
) -> Probability | None:
    """The probability by simulation, or None if too few draws carry weight.

    All but the main effects are drawn, and the worst case among the people sets the gaps that the main effects must
    clear. That worst case varies little, so the error does not grow with the number of people.
    """
    levels = len({(pair.factor, level) for pair in pairs for level in pair[1:]})
    dimensions = len(scales) + len(sources) + levels
    sobol = Sobol(min(dimensions, SOBOL_DIMENSIONS), rng)
    entries = sum(sum(source.weights.shape) for source in sources) + ENTRIES_A_DIMENSION * dimensions
    step = min(2 ** max(int(math.log2(CHUNK_ENTRIES / SCRAMBLES / entries)), 0), FIRST_POINTS)
    totals, squares, drawn, goal = np.zeros(SCRAMBLES), 0.0, 0, FIRST_POINTS
    while True:
        for start in range(drawn, goal, step):
            points = sobol.points(start, start + step).reshape(SCRAMBLES * step, -1).T
            uniform = np.vstack([points, 1 - rng.random((dimensions - len(points), SCRAMBLES * step))])
            weights = _weights(pairs, scales, sources, uniform, rng)
            totals += weights.reshape(SCRAMBLES, -1).sum(axis=1)
            squares += float(weights @ weights)
        drawn, goal = goal, 2 * goal
        trusted = totals.sum() ** 2 > FEWEST_EFFECTIVE * squares > 0
        error = CAUTION * totals.std(ddof=1) / totals.mean() / math.sqrt(SCRAMBLES) if trusted else math.inf
        allowed = work if trusted else UNTRUSTED_EFFORT * work
        if error <= aim or goal > MAX_POINTS or goal * SCRAMBLES * entries * ENTRY_COST > allowed:
            return Probability(math.log(totals.mean() / drawn), float(error) + ROUNDING) if trusted else None


def _weights(
    pairs: Sequence[Pair],
    scales: dict[str, float],
    sources: Sequence[_Source],
    uniform: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """An unbiased estimate of the probability for each column of uniform numbers."""
    count, rows = uniform.shape[1], iter(uniform)

    def root_g(scale: float) -> np.ndarray:
        return scale / scipy.special.ndtri((1 + next(rows)) / 2)

    roots = {factor: root_g(scale) for factor, scale in scales.items()}
    gaps = np.zeros((len(pairs), count))
    if sources:
        shifts = (
            root_g(scale) * (weights @ rng.standard_normal((weights.shape[1], count))) for scale, weights in sources
        )
        gaps = -np.reshape(sum(shifts), (len(pairs), -1, count)).min(axis=1)
    log_weights = np.zeros(count)
    for factor, root in roots.items():
        gap = {pair[1:]: row / root for pair, row in zip(pairs, gaps, strict=True) if pair.factor == factor}
        below = _below([pair for pair in pairs if pair.factor == factor])
        above = Counter[int]()
        if all(len(lower) < 2 for lower in below.values()):
            for level in reversed(below):
                above.update(dict.fromkeys(below[level], above[level] + 1))
        # From the lowest level up, each is drawn from the part of its normal that clears the levels below it. In a
        # chain, the share of that part above it is Beta(power, 1), which leaves room for the levels still to come.
        tilted = (np.array(list(gap.values())) >= 0).all(axis=0)
        value: dict[int, np.ndarray] = {}
        for level, lower in below.items():
            floor = np.max([np.full(count, -FAR_TAIL), *(value[low] + gap[level, low] for low in lower)], axis=0)
            power = 1 + above[level] * tilted
            log_tail, log_share = scipy.special.log_ndtr(-floor.clip(max=FAR_TAIL)), np.log(next(rows)) / power
            value[level] = -scipy.special.ndtri_exp(log_tail + log_share)
            log_weights += log_tail - np.log(power) - (power - 1) * log_share
    return np.exp(log_weights)
