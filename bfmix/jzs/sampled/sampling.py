"""The Bayes factor of any model, by quasi-Monte Carlo importance sampling in t = log g."""

import math
import zlib

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import Evidence, PerfectFit, Scales
from bfmix.jzs.sampled.adaptation import COSTLY, adapted
from bfmix.jzs.sampled.estimator import Estimator
from bfmix.jzs.sampled.mixture import Mixture, around_peaks
from bfmix.jzs.sampled.peaks import find_peaks, find_shoulders
from bfmix.jzs.sampled.surrogate import Surrogate
from bfmix.jzs.sobol import CAUTION, MAX_POINTS, SCRAMBLES
from bfmix.jzs.target import Target

# Probing the rank of a model at a very large g.
LARGEST_SPREAD = 1e12  # g N, at which rounding leaves four digits
RETREATS = np.array([0, 3, 6, 9])  # in t, for where it leaves none
PERFECT_FALL = 0.9  # in log Q for each unit of t; it is 1 without a residual and near 0 with one

# The first proposal.
RIDGE_DF_RATIO = 6  # with under a sixth of the degrees of freedom in the residual, the g's can trade against sigma ...
RIDGE_DF = 8  # ... and with fewer than this, sigma is hardly known
MAX_PEAKS = 12  # that get a surrogate; each adds to the cost of every point
PEAK_CUT = 13  # fall in log mass below which a peak gets none: exp(-13) is 2e-6, far under the default tolerance
UNCOVERED = 1.2  # a peak gets one if the others would give its points log weights above this, three times the mean

# When to stop.
EVEN = 0.8  # effective sample size over points; ordinary data give over 0.9, and ridges under 0.3
TRUSTED_POINTS = ((5e3, 4096), (2e5, 2048), (math.inf, 512))  # by the nanoseconds that a point costs at most
POINTS_EXPONENT = 1.6  # the points needed grow as (1 / error)^1.6, between Monte Carlo's 2 and smooth QMC's 1
PATIENCE = 20_000  # points for the first proposal at the usual aim; past that, refitting is the cheaper way
USUAL_AIM = 7e-4  # the default tolerance over sqrt 2; a tighter aim gets more patience in proportion
REFITTED_PATIENCE = (25, 100)  # multiples of it for the first two refitted proposals; the third has the work limit
WORK_LIMIT = 2e11  # rough nanoseconds for one model
AXIS_COST = 1000  # rough nanoseconds to draw and weigh one coordinate of a point
TRIAL_SHARE = 0.01  # of the allowed points that are drawn before a forecast may give up


def _residual_df(target: Target) -> float:
    """N - 1 less the rank of the model's columns, which is dL/dt at a very large common g.

    A model with residual degrees of freedom but no residual is refused: its Q keeps falling as 1/g.
    """
    for top in math.log(LARGEST_SPREAD / target.df) - RETREATS:
        values = target.values(np.array([[top - 1], [top]]) * np.ones(len(target)))
        if np.isfinite(values.log_det).all():
            df, fall = target.df - np.diff(values.log_det)[0], -np.diff(np.log(values.residual))[0]
            if fall > PERFECT_FALL and df > 0.5:
                raise PerfectFit(0)
            return df
    return 0


def _first_proposal(target: Target) -> Mixture:
    """A surrogate for each peak or shoulder that those of higher peaks do not already cover."""
    ridge = _residual_df(target) < max(target.df / RIDGE_DF_RATIO, RIDGE_DF)
    peaks = find_peaks(target)
    surrogates: list[Surrogate] = []
    for peak in [*peaks, *find_shoulders(target, peaks[0])]:
        if len(surrogates) < MAX_PEAKS and peak.log_mass > peaks[0].log_mass - PEAK_CUT:
            covered = [surrogate.log_mass + surrogate.log_density(peak.t[None])[0] for surrogate in surrogates]
            if peak.log_density > max(covered, default=-np.inf) + UNCOVERED:
                surrogates.append(Surrogate.around(target, peak, ridge))
    return around_peaks(surrogates, peaks)


def _trusted_points(target: Target) -> int:
    """The points from which an error is taken at its word. Cheap ones buy more chances to meet overlooked mass."""
    return next(points for cost, points in TRUSTED_POINTS if target.evaluator.cost < cost)


def refine(estimator: Estimator, aim: float, limit: float) -> bool:
    """Double the points until the error meets the aim. Give up once it cannot within `limit` points."""
    while True:
        error = CAUTION * estimator.estimate().error
        # Fewer points will do only where the weights are so even that the error is far below the aim.
        if error <= aim * min(estimator.points / _trusted_points(estimator.target), 1):
            return True
        full = 2 * estimator.units * max(estimator.mixture.counts) > MAX_POINTS
        needed = estimator.points * max((error / aim) ** POINTS_EXPONENT, 2)
        if full or (needed > limit and estimator.points > TRIAL_SHARE * limit) or 2 * estimator.points > limit:
            return False
        estimator.extend(2 * estimator.units)


def integrate(target: Target, aim: float) -> Estimator:
    """Sample until the standard error is at most `aim`, or as near as the work limit allows."""
    rng = np.random.default_rng(zlib.crc32(repr(target.evaluator.axes).encode()))
    limit = WORK_LIMIT / (target.evaluator.cost + AXIS_COST * len(target))

    mixture = _first_proposal(target)
    estimator = Estimator(target, mixture, rng)
    # One peak often needs only a quarter of the trusted points.
    least = _trusted_points(target) / (4 if len(mixture.surrogates) == 1 else 1)
    estimator.extend(2 ** max(math.ceil(math.log2(least / SCRAMBLES / sum(mixture.counts))), 1))
    patience = PATIENCE * max(USUAL_AIM / aim, 1)
    # Uneven weights mean a ridge, where the error of the surrogates alone cannot be trusted.
    if estimator.efficiency > EVEN and refine(estimator, aim, min(patience, limit)) and estimator.efficiency > EVEN:
        return estimator
    for effort, allowed in enumerate([*(multiple * patience for multiple in REFITTED_PATIENCE), limit]):
        estimator = Estimator(target, adapted(estimator, effort, rng), rng)
        estimator.extend(2 if target.evaluator.cost > COSTLY else 8)
        if refine(estimator, aim, min(allowed, limit)) or allowed >= limit:
            break
    return estimator


def sample_evidence(design: Design, model: Scales, aim: float) -> Evidence:
    return evidence_of(integrate(Target.of(design, model), aim))


def evidence_of(estimator: Estimator) -> Evidence:
    """The estimator's result, with an error that allows for its own uncertainty and for rounding."""
    log_bf, error, rounding = estimator.estimate()
    return Evidence(log_bf, math.hypot(CAUTION * error, rounding), "sampled", estimator.points)
