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
MAX_ROUNDS = 8  # of refitting and drawing again; the gain has mostly ended by the fourth
MAX_SURROGATES = 18  # each adds its density to the cost of every point
PATCH_LEVELS = np.arange(-3, 4)  # an added patch covers 3 SDs of v on either side of its point
COSTLY = 100_000  # nanoseconds a point, above which a round draws fewer of them
FEW_AXES = 6  # with fewer, half the points determine a Student t well enough
POOLED_ROUNDS = 3  # the proposals of older rounds were too poor for their points to help
STUDENTS_PER_EFFORT = 4  # four Student t's follow one curved ridge
MIN_GAIN = 1.05  # in efficiency; a smaller rise is within its noise
GOOD_EFFICIENCY = 0.7  # ends the refitting once a round gains nothing
FAIR_EFFICIENCY = 0.4  # does the same in the second half of the rounds


def _pooled(rounds: Sequence[Estimator]) -> tuple[np.ndarray, np.ndarray]:
    """The rounds' points, weighed as draws from all their proposals together, which tames early outliers."""
    t = np.concatenate([batch.t for estimator in rounds for batch in estimator.batches])
    log_target = np.concatenate([batch.log_target for estimator in rounds for batch in estimator.batches])
    parts = [e.mixture.log_densities(t)[1] + math.log(sum(len(batch.t) for batch in e.batches)) for e in rounds]
    return t, log_target - log_sum(np.array(parts), axis=0)


def _patches_at_heavy_points(target: Target, last: Estimator, most: int) -> list[Surrogate]:
    """Up to `most` new patches, centred on the points that the last proposal reached too rarely.

    Unlike a Student t, a patch has the right skew and tail along the axes that play no part in the misfit.
    """
    t, log_weights, log_target = last.heaviest
    log_mass = last.estimate().log_integral
    added: list[Surrogate] = []
    while len(added) < most and log_weights.max() > log_mass + HEAVY:
        centre = t[log_weights.argmax()]
        step = stride(target, centre[None])
        if step.lost[0]:
            break
        v = step.v[0] + PATCH_LEVELS * precision_step(target)
        added.append(Surrogate([Patch(target, Peak(centre, step.widths[0], step.heights[0], step.v[0]), v)]))
        reached = added[-1].log_density(t) > log_target - log_weights
        log_weights = np.where(reached | (log_weights == log_weights.max()), -1e300, log_weights)
    return added


def adapted(first: Estimator, effort: int, rng: np.random.Generator) -> Mixture:
    """A better proposal, from refitting to the weighted points and drawing again until that no longer helps.

    `effort` counts from 0. Each step up doubles the points of a round and allows more components.
    """
    target, rounds = first.target, [first]
    units = (2 if target.evaluator.cost > COSTLY or len(target) < FEW_AXES else 4) * 2**effort
    for step in range(MAX_ROUNDS):
        mixture = rounds[-1].mixture
        room = MAX_SURROGATES - len(mixture.surrogates)
        added = _patches_at_heavy_points(target, rounds[-1], min(room, 2 + effort))
        mixture = refit(mixture, added, *_pooled(rounds[-POOLED_ROUNDS:]), STUDENTS_PER_EFFORT * (1 + effort), rng)
        rounds.append(Estimator(target, mixture, rng))
        rounds[-1].extend(units)
        gain = rounds[-1].efficiency / max(earlier.efficiency for earlier in rounds[:-1])
        enough = GOOD_EFFICIENCY if step < MAX_ROUNDS // 2 else FAIR_EFFICIENCY
        if step >= 1 and gain < MIN_GAIN and rounds[-1].efficiency > enough:
            break
    return max(rounds[-2:], key=lambda estimator: estimator.efficiency).mixture
