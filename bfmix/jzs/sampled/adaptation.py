"""Improve a proposal whose weights are uneven, as on curved ridges and between peaks."""

import math
from collections.abc import Sequence

import numpy as np

from bfmix.jzs.sampled.estimator import Estimator
from bfmix.jzs.sampled.mixture import Mixture, refit
from bfmix.jzs.sampled.patch import Patch, precision_step
from bfmix.jzs.sampled.peaks import Peak, stride
from bfmix.jzs.sampled.surrogate import Surrogate
from bfmix.jzs.target import Target
from bfmix.logs import log_sum

HEAVY = math.log(4)  # a log weight this far above the mean marks a place that the proposal lacks
MAX_ROUNDS = 8
MAX_SURROGATES = 18


def _pooled(rounds: Sequence[Estimator]) -> tuple[np.ndarray, np.ndarray]:
    """The rounds' points, weighed as draws from all their proposals together, which tames early outliers."""
    t = np.concatenate([batch.t for estimator in rounds for batch in estimator.batches])
    log_target = np.concatenate([batch.log_target for estimator in rounds for batch in estimator.batches])
    parts = [e.mixture.log_densities(t)[1] + math.log(sum(len(batch.t) for batch in e.batches)) for e in rounds]
    return t, log_target - log_sum(np.array(parts), axis=0)


def _patches_at_heavy_points(target: Target, last: Estimator, most: int) -> list[Surrogate]:
    """Unlike a Student t, a patch has the right skew and tail along every axis that is not involved."""
    t, log_weights, log_target = last.heaviest
    log_mass = last.estimate().log_integral
    found: list[Surrogate] = []
    while len(found) < most and log_weights.max() > log_mass + HEAVY:
        centre = t[log_weights.argmax()]
        step = stride(target, centre[None])
        if step.lost[0]:
            break
        v = step.v[0] + np.arange(-3, 4) * precision_step(target)
        found.append(Surrogate([Patch(target, Peak(centre, step.widths[0], step.heights[0], step.v[0]), v)]))
        reached = found[-1].log_density(t) > log_target - log_weights
        log_weights = np.where(reached | (log_weights == log_weights.max()), -1e300, log_weights)
    return found


def adapted(first: Estimator, effort: int, rng: np.random.Generator) -> Mixture:
    """Refit to the weighted points and draw again, until that no longer helps. `effort` counts from 0."""
    target, rounds = first.target, [first]
    units = (2 if target.evaluator.cost > 100_000 or len(target) < 6 else 4) * 2**effort
    for step in range(MAX_ROUNDS):
        mixture = rounds[-1].mixture
        room = MAX_SURROGATES - len(mixture.surrogates)
        added = _patches_at_heavy_points(target, rounds[-1], min(room, 2 + effort))
        mixture = refit(mixture, added, *_pooled(rounds[-3:]), 4 + 4 * effort, rng)
        rounds.append(Estimator(target, mixture, rng))
        rounds[-1].extend(units)
        gain = rounds[-1].efficiency / max(earlier.efficiency for earlier in rounds[:-1])
        if step >= 1 and gain < 1.05 and rounds[-1].efficiency > (0.7 if step < 4 else 0.4):
            break
    return max(rounds[-2:], key=lambda estimator: estimator.efficiency).mixture
