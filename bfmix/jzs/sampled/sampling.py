"""The Bayes factor of any model, by quasi-Monte Carlo importance sampling in t = log g."""

import math
import zlib

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import Evidence, PerfectFit, Scales
from bfmix.jzs.sampled.adaptation import adapted
from bfmix.jzs.sampled.estimator import Estimator
from bfmix.jzs.sampled.mixture import Mixture, around_peaks
from bfmix.jzs.sampled.peaks import find_peaks, find_shoulders
from bfmix.jzs.sampled.surrogate import Surrogate
from bfmix.jzs.sobol import MAX_POINTS, SCRAMBLES
from bfmix.jzs.target import Target

MAX_PEAKS = 12
EVEN = 0.8  # effective sample size over points
WORK_LIMIT = 2e11  # rough nanoseconds for one model
CAUTION = 1.15  # the spread of 16 scrambles is itself uncertain: this gives 3.5 errors the coverage of a normal's 3.5


def _residual_df(target: Target) -> float:
    """N - 1 less the rank of the model's columns, which is dL/dt at a very large common g.

    A model with residual degrees of freedom but no residual is refused: its Q keeps falling as 1/g.
    """
    for top in math.log(1e12 / target.df) - np.array([0, 3, 6, 9]):  # the largest that leaves a few digits
        values = target.values(np.array([[top - 1], [top]]) * np.ones(len(target)))
        if np.isfinite(values.log_det).all():
            df, fall = target.df - np.diff(values.log_det)[0], -np.diff(np.log(values.residual))[0]
            if fall > 0.9 and df > 0.5:
                raise PerfectFit(0)
            return df
    return 0


def _first_proposal(target: Target) -> Mixture:
    """A surrogate for each peak or shoulder that those of higher peaks do not already cover."""
    ridge = _residual_df(target) < max(target.df / 6, 8)
    peaks = find_peaks(target)
    found: list[Surrogate] = []
    for peak in [*peaks, *find_shoulders(target, peaks[0])]:
        if len(found) < MAX_PEAKS and peak.log_mass > peaks[0].log_mass - 13:
            covered = [surrogate.log_mass + surrogate.log_density(peak.t[None])[0] for surrogate in found]
            if peak.log_density > max(covered, default=-np.inf) + 1.2:
                found.append(Surrogate.around(target, peak, ridge))
    return around_peaks(found, peaks)


def _trusted_points(target: Target) -> int:
    """Cheap points buy more chances to stumble on mass that the proposal lacks."""
    cost = target.evaluator.cost
    return 4096 if cost < 5e3 else 2048 if cost < 2e5 else 512


def _refine(estimator: Estimator, aim: float, limit: float) -> bool:
    """Double the points until the error meets the aim. Give up once it cannot within `limit` points."""
    while True:
        error = CAUTION * estimator.estimate().error
        # Fewer points will do only where the weights are so even that the error is far below the aim.
        if error <= aim * min(estimator.points / _trusted_points(estimator.target), 1):
            return True
        full = 2 * estimator.units * max(estimator.mixture.counts) > MAX_POINTS
        needed = estimator.points * max((error / aim) ** 1.6, 2)
        if full or (needed > limit and estimator.points > limit / 100) or 2 * estimator.points > limit:
            return False
        estimator.extend(2 * estimator.units)


def integrate(target: Target, aim: float) -> Estimator:
    """Sample until the standard error is at most `aim`, or as near as the work limit allows."""
    rng = np.random.default_rng(zlib.crc32(repr(target.evaluator.axes).encode()))
    limit = WORK_LIMIT / (target.evaluator.cost + 1000 * len(target))

    mixture = _first_proposal(target)
    estimator = Estimator(target, mixture, rng)
    least = _trusted_points(target) / (4 if len(mixture.surrogates) == 1 else 1)
    estimator.extend(2 ** max(math.ceil(math.log2(least / SCRAMBLES / sum(mixture.counts))), 1))
    patience = 20_000 * max(7e-4 / aim, 1)
    # Uneven weights mean a ridge, where the error of the surrogates alone cannot be trusted.
    if estimator.efficiency > EVEN and _refine(estimator, aim, min(patience, limit)) and estimator.efficiency > EVEN:
        return estimator
    for effort, allowed in enumerate((25 * patience, 100 * patience, limit)):
        estimator = Estimator(target, adapted(estimator, effort, rng), rng)
        estimator.extend(2 if target.evaluator.cost > 100_000 else 8)
        if _refine(estimator, aim, min(allowed, limit)) or allowed >= limit:
            break
    return estimator


def sample_evidence(design: Design, model: Scales, aim: float) -> Evidence:
    return evidence_of(integrate(Target.of(design, model), aim))


def evidence_of(estimator: Estimator) -> Evidence:
    log_bf, error, rounding = estimator.estimate()
    return Evidence(log_bf, math.hypot(CAUTION * error, rounding), "sampled", estimator.points)
