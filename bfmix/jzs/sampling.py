"""The Bayes factor of any model, by quasi-Monte Carlo importance sampling in t = log g."""

import math
import zlib

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import Evidence, PerfectFit, Scales
from bfmix.jzs.estimator import Estimator
from bfmix.jzs.mixture import Mixture, around_peaks, refit
from bfmix.jzs.peaks import find_peaks
from bfmix.jzs.prior import log_sum
from bfmix.jzs.sobol import MAX_POINTS
from bfmix.jzs.surrogate import Surrogate
from bfmix.jzs.target import Target

MAX_SURROGATES = 4
EVEN = 0.8  # effective sample size over points
WORK_LIMIT = 2e11  # rough nanoseconds for one model
CAUTION = 1.15  # the spread of 16 scrambles is itself uncertain: this gives 3.5 errors the coverage of a normal's 3.5


def _check_residual(design: Design, target: Target) -> None:
    """Refuse a model with residual degrees of freedom but no residual: Q then keeps falling as 1/g."""
    if design.cells.pure_error > 1e-9 * design.cells.rows:
        return
    # The largest common g that leaves a few digits; there dL/dt is the rank of the model's columns.
    for top in np.log(1e12 / design.cells.rows) - np.array([0, 3, 6, 9]):
        values = target.values(np.array([[top - 1], [top]]) * np.ones(len(target)))
        if np.isfinite(values.log_det).all():
            rank, fall = np.diff(values.log_det)[0], -np.diff(np.log(values.residual))[0]
            if fall > 0.9 and rank < target.df - 0.5:
                raise PerfectFit(0)
            return


def _surrogates(target: Target) -> list[Surrogate]:
    """One for each peak that those of higher peaks do not already cover."""
    peaks = find_peaks(target)
    masses = [peak.log_density + np.log(peak.width).sum() for peak in peaks]
    found: list[Surrogate] = []
    for peak in (peak for peak, mass in zip(peaks, masses, strict=True) if mass > max(masses) - 15):
        covered = [s.log_integral + s.log_density(peak.t[None])[0] for s in found]
        if len(found) < MAX_SURROGATES and peak.log_density > max(covered, default=-np.inf) + 1.5:
            found.append(Surrogate(target, peak))
    return found


def _adapted(first: Estimator, rng: np.random.Generator) -> Mixture:
    """Refit to the weighted points and draw again, until that no longer helps."""
    target, rounds = first.target, [first]
    size = 2 if target.evaluator.cost > 100_000 else 4 if len(target) < 6 else 8
    for step in range(10):
        # Weigh the recent points as draws from all their proposals together, which tames early outliers.
        recent = rounds[-3:]
        t = np.concatenate([batch.t for estimator in recent for batch in estimator.batches])
        log_target = np.concatenate([batch.log_target for estimator in recent for batch in estimator.batches])
        pooled = [e.mixture.log_densities(t)[1] + math.log(sum(len(b.t) for b in e.batches)) for e in recent]
        count = 4 if step < 3 else 8
        estimator = Estimator(
            target, refit(rounds[-1].mixture, t, log_target - log_sum(np.array(pooled), 0), count, rng), rng
        )
        estimator.extend(size)
        rounds.append(estimator)
        gain = estimator.efficiency / max(earlier.efficiency for earlier in rounds[:-1])
        if step >= 1 and gain < 1.05 and estimator.efficiency > (0.75 if step < 4 else 0.4):
            break
    return max(rounds[-2:], key=lambda estimator: estimator.efficiency).mixture


def _least_units(target: Target, mixture: Mixture) -> int:
    """Cheap points buy more chances to stumble on mass that the proposal lacks."""
    cost = target.evaluator.cost
    wanted = 64 if cost < 5e3 else 32 if cost < 2e5 else 16
    return 2 ** max(math.ceil(math.log2(wanted / sum(mixture.counts))), 1)


def _refine(estimator: Estimator, aim: float, limit: float) -> bool:
    """Double the points until the error meets the aim. Give up once it cannot within `limit` points."""
    while True:
        error = CAUTION * estimator.estimate()[1]
        if error <= aim:
            return True
        full = 2 * estimator.units * max(estimator.mixture.counts) > MAX_POINTS
        if full or estimator.points * max(min(error / aim, limit / 20_000), 2) > limit:
            return False
        estimator.extend(2 * estimator.units)


def integrate(target: Target, aim: float) -> Estimator:
    """Sample until the standard error is at most `aim`, or as near as the work limit allows."""
    rng = np.random.default_rng(zlib.crc32(repr(target.evaluator.axes).encode()))
    limit = WORK_LIMIT / (target.evaluator.cost + 1000 * len(target))

    mixture = around_peaks(_surrogates(target))
    estimator = Estimator(target, mixture, rng)
    estimator.extend(_least_units(target, mixture))
    # Uneven weights mean a ridge, where the error of the surrogate alone cannot be trusted.
    patience = min(limit, 40_000 * max(7e-4 / aim, 1))
    if estimator.efficiency > EVEN and _refine(estimator, aim, patience) and estimator.efficiency > EVEN:
        return estimator
    estimator = Estimator(target, _adapted(estimator, rng), rng)
    estimator.extend(4)
    _refine(estimator, aim, limit)
    return estimator


def sample_evidence(design: Design, model: Scales, aim: float) -> Evidence:
    target = Target.of(design, model)
    _check_residual(design, target)
    return evidence_of(integrate(target, aim))


def evidence_of(estimator: Estimator) -> Evidence:
    log_bf, error, rounding = estimator.estimate()
    return Evidence(log_bf, math.hypot(CAUTION * error, rounding), "sampled", estimator.points)
