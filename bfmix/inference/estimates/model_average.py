"""Joint draws from averages over models. Each model gets draws in proportion to its probability, and many get none."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfmix.inference.estimates.quantities import Quantities
from bfmix.inference.fitting import Fitter, unconstrained_scales
from bfmix.jzs.design import canonical
from bfmix.jzs.draws.order import satisfying
from bfmix.jzs.draws.posterior import Draws, chunk_size
from bfmix.spec.plan import Plan

LARGEST_CHUNK = 512

Chunk = tuple[np.ndarray, np.ndarray, Draws]
"""Each draw's model, its number among that model's draws, and the draws."""


@dataclass(frozen=True)
class ModelAverage:
    counts: np.ndarray  # the draws from each of the plan's models, which follow each other
    rows: np.ndarray  # the quantities that are wanted from it


def allot(log_weights: np.ndarray, draws: int) -> np.ndarray:
    """Systematically, from the most probable model down, so that the improbable ones together get their share too."""
    order = np.argsort(-log_weights, kind="stable")
    cumulative = np.exp(log_weights[order] - log_weights.max()).cumsum()
    counts = np.empty(len(order), int)
    counts[order] = np.diff(np.floor(cumulative / cumulative[-1] * draws + 0.5), prepend=0)
    return counts


def sample(
    plan: Plan,
    fitter: Fitter,
    quantities: Quantities,
    mixtures: Sequence[ModelAverage],
    advance: Callable[[int], None] | None,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each mixture's (rows, draws), and the mean of the coefficients in the first. Mixtures share a model's draws."""
    values = [np.empty((len(mixture.rows), mixture.counts.sum())) for mixture in mixtures]
    starts = [mixture.counts.cumsum() - mixture.counts for mixture in mixtures]
    total = np.zeros(fitter.design.gram.shape[0] - 1)
    size, rng = chunk_size(len(total) + quantities.count, LARGEST_CHUNK), np.random.default_rng(0)
    for model, number, draws in _chunks(plan, fitter, needed_draws(mixtures), size):
        found = quantities.values(draws, rng)
        for mixture, start, own in zip(mixtures, starts, values, strict=True):
            taken = np.flatnonzero(number < mixture.counts[model])
            own[:, start[model[taken]] + number[taken]] = found[mixture.rows][:, taken]
        total += draws.vector @ (number < mixtures[0].counts[model])
        if advance:
            advance(len(draws))
    return values, total / mixtures[0].counts.sum()


def needed_draws(mixtures: Sequence[ModelAverage]) -> np.ndarray:
    return np.max([mixture.counts for mixture in mixtures], axis=0)


def _chunks(plan: Plan, fitter: Fitter, counts: np.ndarray, size: int) -> Iterator[Chunk]:
    drawn = np.flatnonzero(counts).tolist()
    scales = dict(
        zip(drawn, unconstrained_scales(replace(plan, models=tuple(plan.models[k] for k in drawn))), strict=True)
    )
    free = [k for k in drawn if plan.models[k].order is None]
    owners = np.repeat(np.arange(len(free)), counts[free])
    together = fitter.engine.draw_together([scales[k] for k in free], owners, size)
    if together is not None:
        numbers = np.arange(len(owners)) - (counts[free].cumsum() - counts[free])[owners]
        for start, draws in zip(range(0, len(owners), size), together, strict=True):
            yield np.array(free)[owners[start : start + size]], numbers[start : start + size], draws
        drawn = [k for k in drawn if plan.models[k].order]
    for k in sorted(drawn, key=lambda k: canonical(effect for effect in scales[k] if effect.random)):
        order = plan.models[k].order
        rng = np.random.default_rng(zlib.crc32(repr((canonical(scales[k]), order)).encode()))
        with fitter.explaining(plan, [plan.models[k]]):
            posterior = fitter.engine.posterior(scales[k])
        if order:
            parts = satisfying(posterior, fitter.constraints[order], counts[k], rng)
        else:
            batches = np.split(np.arange(counts[k]), range(size, counts[k], size))
            parts = ((number, posterior.draws(len(number), rng)) for number in batches)
        yield from ((np.full(len(number), k), number, draws) for number, draws in parts)
