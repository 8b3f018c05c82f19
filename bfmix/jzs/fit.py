"""Fit a set of models to one design, each by the path that suits it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Literal

import numpy as np

from bfmix.jzs.blocks import dense_cost
from bfmix.jzs.design import Design, canonical
from bfmix.jzs.effects import MAX_DENSE_COLUMNS, Evidence, ModelError, PerfectFit, Scales
from bfmix.jzs.evaluators import checked_grouping, grouping_of
from bfmix.jzs.exact.quadrature import Quadrature
from bfmix.jzs.family.fitting import fit_families
from bfmix.jzs.sampled.sampling import sample_evidence
from bfmix.jzs.target import has_strata
from bfmix.parallel import map_tasks, one_blas_thread

ACCURACY = 1e-10  # of each exact sum
COARSER = 1e-8  # of the sums that they are compared with
LEAST_POINTS = 400  # that any sampled model evaluates


def _orthogonal(design: Design, models: Sequence[Scales]) -> tuple[Quadrature | None, np.ndarray]:
    """The quadrature for as many of these merged models as allow one, and their positions."""
    positions = np.array([position for position, model in enumerate(models) if model and has_strata(design, model)])
    if design.strata is None or not len(positions):
        return None, positions
    quadrature = Quadrature(design.strata, [models[position] for position in positions])
    return quadrature, positions[quadrature.feasible]


@contextmanager
def _blaming(position: int) -> Iterator[None]:
    """Attach a model's position to any refusal of it."""
    try:
        yield
    except ModelError as error:
        raise type(error)(position, error.effects) from None


def _check_sizes(design: Design, models: Sequence[Scales]) -> None:
    """Refuse a model that is too large before any other is sampled."""
    if sum(coding.count for coding in design.codings.values()) <= MAX_DENSE_COLUMNS:
        return
    for position, model in enumerate(models):
        if not has_strata(design, model):
            with _blaming(position):
                checked_grouping(design, list(model))


def methods_for(design: Design, models: Sequence[Scales]) -> list[Literal["exact", "sampled"]]:
    """The path that each model takes, found without fitting."""
    merged = [design.merged(model) for model in models]
    _check_sizes(design, merged)
    exact = set(_orthogonal(design, merged)[1].tolist())
    return ["exact" if position in exact or not model else "sampled" for position, model in enumerate(merged)]


def _fit_exactly(design: Design, models: Sequence[Scales]) -> dict[int, Evidence]:
    """The evidence for those models, by position, that need no sampling."""
    evidence_at = {position: Evidence(0.0, 0.0, "exact") for position, model in enumerate(models) if not model}
    quadrature, positions = _orthogonal(design, models)
    if quadrature is None or not len(positions):
        return evidence_at
    values = quadrature.log_bayes_factors(design.shares[None], ACCURACY)[0]
    if np.isinf(values).any():
        raise PerfectFit(int(positions[np.isinf(values).argmax()]))
    rounding = np.finfo(float).eps * (10 * design.cells.rows + 4 * np.abs(values))
    errors = np.abs(values - quadrature.log_bayes_factors(design.shares[None], COARSER)[0]) + ACCURACY + rounding
    pairs = zip(values.tolist(), errors.tolist(), strict=True)
    return evidence_at | {
        position: Evidence(*pair, "exact") for position, pair in zip(positions.tolist(), pairs, strict=True)
    }


def fit_responses_exactly(
    design: Design, means: np.ndarray, pure_error: np.ndarray, models: Sequence[Scales], accuracy: float
) -> np.ndarray | None:
    """Log Bayes factors, as (responses, models), of many responses on one design; None unless all sums are exact.

    `means` is (cells, responses), and `pure_error` is each response's sum of squares within cells.
    """
    merged = [design.merged(model) for model in models]
    quadrature, positions = _orthogonal(design, merged)
    if len(positions) < sum(1 for model in merged if model):
        return None
    log_bf = np.zeros((len(pure_error), len(models)))
    if quadrature is not None and design.strata is not None:
        log_bf[:, positions] = quadrature.log_bayes_factors(design.strata.shares(means, pure_error), accuracy)
    return log_bf


def _sample(design: Design, aim: float, task: tuple[int, Scales]) -> Evidence:
    position, model = task
    with _blaming(position):
        return sample_evidence(design, model, aim)


def _seconds(design: Design, tasks: Sequence[tuple[int, Scales]]) -> float:
    """A low guess at one model's time, so that a few very large models need not wait for the first."""
    return LEAST_POINTS * 1e-9 * dense_cost(grouping_of(design, tasks[0][1]).dense) if tasks else 0.0


def fit_models(
    design: Design,
    models: Sequence[Scales],
    tolerance: float,
    *,
    jobs: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> list[Evidence]:
    """The evidence for each model against the intercept-only model.

    Each error aims at tolerance / sqrt 2, so that the Bayes factor between any two models meets the tolerance.
    """
    report = progress or (lambda _: None)
    with one_blas_thread():  # small solves gain nothing from threads, whose number would change the rounding
        merged = [design.merged(model) for model in models]
        _check_sizes(design, merged)
        evidence_at = _fit_exactly(design, merged)
        report(len(evidence_at))
        left = [position for position in range(len(models)) if position not in evidence_at]
        shared = fit_families(design, [merged[position] for position in left], tolerance / math.sqrt(2), jobs, report)
        evidence_at |= {left[number]: evidence for number, evidence in shared.items()}
        # Neighbours with the same random effects share their blocks.
        tasks = [(position, model) for position, model in enumerate(merged) if position not in evidence_at]
        tasks.sort(key=lambda task: canonical(effect for effect in task[1] if effect.random), reverse=True)
        sample, guess = partial(_sample, design, tolerance / math.sqrt(2)), _seconds(design, tasks)
        results = map_tasks(sample, tasks, jobs=jobs, seconds_each=guess)
        for (position, _), evidence in zip(tasks, results, strict=True):
            evidence_at[position] = evidence
            report(1)
    return [evidence_at[position] for position in range(len(models))]
