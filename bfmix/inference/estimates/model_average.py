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

LARGEST_CHUNK = 512  # draws at a time


@dataclass(frozen=True)
class ModelAverage:
    """What is wanted from one average over models."""

    counts: np.ndarray  # the number of draws from each of the plan's models, which follow each other in that order
    rows: np.ndarray  # the numbers of the quantities


@dataclass(frozen=True)
class Chunk:
    """Some draws, with the place of each."""

    models: np.ndarray  # the position of its model
    numbers: np.ndarray  # its number among that model's draws
    draws: Draws


def allot(log_weights: np.ndarray, draws: int) -> np.ndarray:
    """The number of draws for each model.

    Rounding the running total, from the most probable model down, gives the improbable ones together their share.
    """
    order = np.argsort(-log_weights, kind="stable")
    cumulative = np.exp(log_weights[order] - log_weights.max()).cumsum()
    counts = np.empty(len(order), int)
    counts[order] = np.diff(np.floor(cumulative / cumulative[-1] * draws + 0.5), prepend=0)
    return counts


def needed_draws(averages: Sequence[ModelAverage]) -> np.ndarray:
    """The number of draws from each model. Averages share a model's draws."""
    return np.max([average.counts for average in averages], axis=0)


def sample(
    plan: Plan,
    fitter: Fitter,
    quantities: Quantities,
    more_values: Callable[[Draws], np.ndarray],
    averages: Sequence[ModelAverage],
    advance: Callable[[int], None] | None,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each average's values, as (its rows, draws), and the mean of the coefficients in the first average.

    The rows of `more_values` are numbered after those of the quantities.
    """
    values = [np.empty((len(average.rows), average.counts.sum())) for average in averages]
    starts = [_starts(average.counts) for average in averages]
    coefficient_sums = np.zeros(fitter.design.gram.shape[0] - 1)
    size, rng = chunk_size(len(coefficient_sums) + quantities.count, LARGEST_CHUNK), np.random.default_rng(0)
    for chunk in _chunks(plan, fitter, needed_draws(averages), size):
        computed = np.vstack([quantities.values(chunk.draws, rng), more_values(chunk.draws)])
        for average, start, target in zip(averages, starts, values, strict=True):
            taken = np.flatnonzero(chunk.numbers < average.counts[chunk.models])
            target[:, start[chunk.models[taken]] + chunk.numbers[taken]] = computed[average.rows][:, taken]
        coefficient_sums += chunk.draws.vector @ (chunk.numbers < averages[0].counts[chunk.models])
        if advance:
            advance(len(chunk.draws))
    return values, coefficient_sums / averages[0].counts.sum()


def _starts(counts: np.ndarray) -> np.ndarray:
    return counts.cumsum() - counts


def _chunks(plan: Plan, fitter: Fitter, counts: np.ndarray, size: int) -> Iterator[Chunk]:
    remaining = np.flatnonzero(counts).tolist()
    drawn_plan = replace(plan, models=tuple(plan.models[k] for k in remaining))
    scales = dict(zip(remaining, unconstrained_scales(drawn_plan), strict=True))

    unordered = np.array([k for k in remaining if plan.models[k].order is None], int)
    owners = np.repeat(np.arange(len(unordered)), counts[unordered])
    together = fitter.engine.draw_together([scales[k] for k in unordered.tolist()], owners, size)
    if together is not None:
        numbers = np.arange(len(owners)) - _starts(counts[unordered])[owners]
        for start, draws in zip(range(0, len(owners), size), together, strict=True):
            yield Chunk(unordered[owners[start : start + size]], numbers[start : start + size], draws)
        remaining = [k for k in remaining if plan.models[k].order]

    # Neighbours with the same random effects share work in the engine.
    for k in sorted(remaining, key=lambda k: canonical(effect for effect in scales[k] if effect.random)):
        order = plan.models[k].order
        rng = np.random.default_rng(zlib.crc32(repr((canonical(scales[k]), order)).encode()))
        with fitter.explaining(plan, [plan.models[k]]):
            posterior = fitter.engine.posterior(scales[k])
        if order:
            batches = satisfying(posterior, fitter.constraints[order], counts[k], rng)
        else:
            splits = np.split(np.arange(counts[k]), range(size, counts[k], size))
            batches = ((batch, posterior.draws(len(batch), rng)) for batch in splits)
        yield from (Chunk(np.full(len(batch), k), batch, draws) for batch, draws in batches)
