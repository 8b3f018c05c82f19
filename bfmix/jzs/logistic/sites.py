"""Sites that match the true likelihood, by expectation propagation.

A cell's *tilted* distribution is the stand-in's posterior of its log odds, with the true likelihood put in place of its
own site. Each update moves every site so that the stand-in takes the mean and variance of that distribution.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bfmix.jzs.logistic.regression import Regression, softplus
from bfmix.jzs.logistic.stand_in import Sites, StandIn

# The quadrature of a tilted distribution.
HERMITE_NODES, HERMITE_WEIGHTS = np.polynomial.hermite_e.hermegauss(8)
BROAD = 1.3  # an SD in log odds above which Hermite nodes lie too far apart for the bend of the logistic curve
BROAD_NODES = 32  # for such a cell; they lie close at the bend and spread out from it
BROAD_REACH = 6  # SDs on either side
BEND_WIDTH = 2  # in log odds
CHUNK = 4096  # cells at a time, so that their nodes stay in the cache
POWERS = np.arange(5)  # of the moments that are wanted
NORMAL_SUMS = math.sqrt(2 * math.pi) * np.array([1, 0, 1, 0, 3])  # the integrals of x^k exp(-x^2 / 2)

# Updates.
LEAST_VARIANCE = 1e-12  # of a cell's log odds, where rounding has cancelled it
MAX_RATIO = 10  # by which one update may change a variance or lower a precision: further, the nodes cannot see
LEAST_PRECISION = 1e-30  # keeps the log of a precision finite
# Broad cells that all move at once overshoot, the more so the further the bend of the curve lies in their tails. So
# only 1 / (1 + sensitivity) of their step is taken.
LEAST_SENSITIVITY = 0.6  # with the bend at the centre
FAR_FROM_BEND = 3  # SDs; further cells have no say
HALF_DAMPED = 12  # the variance at which half of the sensitivity applies
SETTLED = 0.02  # a misfit that adds about this much to the variance of the log weights is not worth another update
ROUGHLY_SETTLED = 0.1  # the same for sites that serve a single point
MAX_UPDATES = 30  # warm starts mostly need two
BATCH_ENTRIES = 2_000_000  # numbers in one working array, 16 MB

# The ranges of the tilted distributions' shapes. Those of an exponential distribution are the upper ends.
SKEWNESS_RANGE, KURTOSIS_RANGE = (-2, 2), (-1, 6)


class Shape(NamedTuple):
    """How far the true posterior is from normal, along the standard score of each dense coefficient."""

    skewness: np.ndarray
    kurtosis: np.ndarray  # its excess


@dataclass(frozen=True)
class Match:
    """The sites at one point t after an update, and what the stand-in says about the likelihood of t."""

    t: np.ndarray
    sites: Sites
    misfit: float  # the squared size of the update, in posterior SDs
    log_odds: np.ndarray  # the cells' posterior means ...
    sd: np.ndarray  # ... and SDs
    log_likelihood: float  # an approximation, good enough for a proposal
    squared_means: np.ndarray  # summed over the coefficients of each axis
    freedom: np.ndarray  # the effective number of coefficients of each axis
    shape: Shape | None

    @property
    def slope(self) -> np.ndarray:
        """The derivative of the log likelihood along each axis."""
        return (self.squared_means * np.exp(-self.t) - self.freedom) / 2

    @property
    def width(self) -> np.ndarray:
        """About the posterior SD of t along each axis."""
        return np.sqrt(2 / (self.freedom + 1))


def first_sites(regression: Regression) -> Sites:
    """The likelihood's own slope and curvature at the empirical logits."""
    share = (regression.rare + 0.5) / (regression.trials + 1)
    precision = regression.trials * share * (1 - share)
    return Sites(precision, precision * np.log(share / (1 - share)) + regression.rare - regression.trials * share)


def update(regression: Regression, t: Sequence[np.ndarray], sites: Sequence[Sites], shaped: float = 0) -> list[Match]:
    """One update at each of several points. Those whose misfit is below `shaped` also get their shape."""
    step = max(BATCH_ENTRIES // regression.size.entries, 1)
    matches = []
    for start in range(0, len(t), step):
        batch = Sites(*(np.column_stack(field) for field in zip(*sites[start : start + step], strict=True)))
        matches += _Update(regression, np.column_stack(t[start : start + step]), batch).matches(shaped)
    return matches


def settle(regression: Regression, t: Sequence[np.ndarray], sites: Sequence[Sites], shaped: bool = True) -> list[Match]:
    """The sites at each of several points, updated from these guesses until they hardly move."""
    settled: dict[int, Match] = {}
    guesses = dict(enumerate(sites))
    for remaining in reversed(range(MAX_UPDATES)):
        enough = SETTLED if remaining else math.inf
        matches = update(regression, [t[k] for k in guesses], list(guesses.values()), enough if shaped else 0)
        settled |= zip(guesses, matches, strict=True)
        guesses = {k: settled[k].sites for k in guesses if settled[k].misfit >= enough}
        if not guesses:
            break
    return [settled[k] for k in range(len(t))]


def correct(regression: Regression, t: np.ndarray, sites: Sites, shape: Shape, points: np.ndarray) -> None:
    """Settle the sites and the shape at some points of a batch, in place, and more roughly than `settle`."""
    for remaining in reversed(range(MAX_UPDATES)):
        if not len(points):
            return
        step = _Update(regression, t[:, points], sites.take(points))
        sites.precision[:, points], sites.shift[:, points] = step.sites
        done = (step.misfit < ROUGHLY_SETTLED) | (remaining == 0)
        shape.skewness[:, points[done]], shape.kurtosis[:, points[done]] = step.shape(np.flatnonzero(done))
        points = points[~done]


class _Update:
    """One update of the sites at a batch of points."""

    def __init__(self, regression: Regression, t: np.ndarray, sites: Sites) -> None:
        self._t, self._stand_in = t, StandIn(regression, t, sites)
        self._moments = self._stand_in.moments()
        mean, variance = self._moments.mean, self._moments.variance.clip(min=LEAST_VARIANCE)
        self._sd = np.sqrt(variance)
        self._log_ratios, self._tilted = _tilted(regression, sites, mean, self._sd)

        ratio = (self._tilted[1] - self._tilted[0] ** 2).clip(1 / MAX_RATIO, MAX_RATIO)
        # No cell's likelihood is more curved than trials / 4.
        lowest, highest = sites.precision / MAX_RATIO + LEAST_PRECISION, regression.trials[:, None] / 4
        rise = (sites.precision + (1 / ratio - 1) / variance).clip(lowest, highest) - sites.precision
        pull = (1 / variance + rise) * self._tilted[0] * self._sd
        # The precisions' change counts cell by cell, and also in sum, for when many cells bear on one coefficient.
        changes, leverage = rise * variance, (sites.precision * variance).sum(axis=0)
        rescaling = np.maximum(np.square(changes).sum(axis=0), changes.sum(axis=0) ** 2 / (leverage + 1))
        self.misfit = self._stand_in.squared_move(pull) + rescaling / 2
        sensitivity = LEAST_SENSITIVITY + np.minimum(mean * mean / variance, FAR_FROM_BEND**2) / 4
        taken = 1 / (1 + sensitivity * variance / (variance + HALF_DAMPED))
        taken /= np.maximum((taken * changes).sum(axis=0) / (leverage + 1), 1)  # at most double the precision in all
        self.sites = Sites(sites.precision + taken * rise, sites.shift + taken * (pull + rise * mean))

    def matches(self, shaped: float) -> list[Match]:
        """The result at each point, with a shape where the misfit is below `shaped`."""
        moments, points = self._moments, np.flatnonzero(self.misfit < shaped)
        skewness, kurtosis = self.shape(points)
        shapes = {int(point): Shape(skewness[:, k], kurtosis[:, k]) for k, point in enumerate(points)}
        log_likelihood = moments.log_likelihood + self._log_ratios.sum(axis=0)
        freedom = (self._stand_in.regression.counts[:, None] - moments.variances * np.exp(-self._t)).clip(min=0)
        return [
            Match(
                t=self._t[:, k],
                sites=self.sites.take(k),
                misfit=self.misfit[k],
                log_odds=moments.mean[:, k],
                sd=self._sd[:, k],
                log_likelihood=log_likelihood[k],
                squared_means=moments.squared_means[:, k],
                freedom=freedom[:, k],
                shape=shapes.get(k),
            )
            for k in range(len(self.misfit))
        ]

    def shape(self, points: np.ndarray) -> Shape:
        """At some points. To first order, each cell adds its cumulants times powers of its correlation with a score."""
        dense = self._stand_in.regression.dense
        if not len(points):
            return Shape(np.zeros((dense, 0)), np.zeros((dense, 0)))
        (first, second, third, fourth), sd = self._tilted[:, :, points], self._sd[:, points]
        variance = (second - first**2).clip(min=1 / MAX_RATIO)
        skewness = (third - first * (3 * second - 2 * first**2)) / (variance * np.sqrt(variance))
        kurtosis = (fourth - first * (4 * third - first * (6 * second - 3 * first**2))) / variance**2 - 3
        skewness, kurtosis = skewness.clip(*SKEWNESS_RANGE), kurtosis.clip(*KURTOSIS_RANGE)
        # The part of a kurtosis that is due to skewness, 3 skewness^2, does not add up over cells.
        cubic, quartic = skewness / (sd * sd * sd), (kurtosis - 3 * skewness**2) / np.square(sd * sd)
        step, sums = max(BATCH_ENTRIES // sd.size, 1), []
        for start in range(0, dense, step):
            loadings = self._stand_in.loadings(points, slice(start, start + step))
            cubes = loadings * loadings * loadings
            sums.append([np.einsum("cn,cnk->kn", cubic, cubes), np.einsum("cn,cnk->kn", quartic, cubes * loadings)])
        total_skewness, total_quartic = np.concatenate(sums, axis=1)
        return Shape(total_skewness, total_quartic + 3 * total_skewness**2)


def _tilted(regression: Regression, sites: Sites, mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the log mean of likelihood / site, and four moments of the tilted standard score."""
    rare, trials = (np.repeat(counts, mean.shape[1]) for counts in (regression.rare, regression.trials))
    fields = [rare, trials, sites.precision.ravel(), sites.shift.ravel(), mean.ravel(), sd.ravel()]
    chunks = [_tilted_sums(*(field[start : start + CHUNK] for field in fields)) for start in range(0, mean.size, CHUNK)]
    offsets, sums = (np.concatenate(part, axis=-1) for part in zip(*chunks, strict=True))
    return (offsets + np.log(sums[0])).reshape(mean.shape), (sums[1:] / sums[0]).reshape(-1, *mean.shape)


def _tilted_sums(
    rare: np.ndarray, trials: np.ndarray, precision: np.ndarray, shift: np.ndarray, mean: np.ndarray, sd: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """An offset, and the means of x^k * likelihood / site / e^offset, where the log odds are mean + sd * x."""
    linear, quadratic = (rare - shift + precision * mean) * sd, precision * sd * sd / 2
    x = HERMITE_NODES[:, None]
    logs = x * (linear + quadratic * x) - trials * softplus(mean + sd * x)
    top = logs.max(axis=0)
    sums = (HERMITE_WEIGHTS * HERMITE_NODES ** POWERS[:, None]) @ np.exp(logs - top)
    if len(broad := np.flatnonzero(sd > BROAD)):
        # The trapezoid rule in u, where the log odds are bend + BEND_WIDTH * sinh(u).
        bend = np.log((rare[broad] + 1) / (trials[broad] - rare[broad] + 0.5))
        ends = mean[broad] + np.outer([-BROAD_REACH, BROAD_REACH], sd[broad])
        first, last = np.arcsinh((ends - bend) / BEND_WIDTH)
        u, step = np.linspace(first, last, BROAD_NODES, retstep=True)
        log_odds = bend + BEND_WIDTH * np.sinh(u)
        x = (log_odds - mean[broad]) / sd[broad]
        logs = x * (linear[broad] + (quadratic[broad] - 0.5) * x) - trials[broad] * softplus(log_odds)
        top[broad] = logs.max(axis=0)
        widths = np.cosh(u) * (BEND_WIDTH * step / sd[broad])
        terms, normal = np.exp(logs - top[broad]) * widths, np.exp(-x * x / 2) * widths
        # What the rule gets wrong for the normal curve itself is taken off. Summed over many cells whose sites hardly
        # matter, it would otherwise outweigh them.
        mean_ratio = terms.sum(axis=0) / normal.sum(axis=0)
        terms -= mean_ratio * normal
        for power in POWERS:
            sums[power, broad] = terms.sum(axis=0) + mean_ratio * NORMAL_SUMS[power]
            terms *= x
    return top + (rare - shift + precision * mean / 2) * mean - math.log(2 * math.pi) / 2, sums
