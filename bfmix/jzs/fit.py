"""Fit a set of models to one design, each by the path that suits it."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import partial
from typing import Literal

import numpy as np

from bfmix.jzs.blocks import dense_cost
from bfmix.jzs.design import Design, canonical
from bfmix.jzs.effects import MAX_DENSE_COLUMNS, Evidence, PerfectFit, Scales, blaming
from bfmix.jzs.evaluators import EPSILON, checked_grouping, grouping_of
from bfmix.jzs.exact.covariates import CovariateModels
from bfmix.jzs.exact.quadrature import Quadrature
from bfmix.jzs.family.fitting import fit_families
from bfmix.jzs.model_set import EvidenceSet, ModelSet
from bfmix.jzs.sampled.sampling import sample_evidence
from bfmix.jzs.split.fitting import sample_split, split_paths, split_rounding, sum_split
from bfmix.jzs.target import has_strata
from bfmix.parallel import map_tasks, one_blas_thread, threads

ACCURACY = 1e-10  # of each exact sum
COARSER = 1e-8  # of the sums that they are compared with
LEAST_POINTS = 400  # that any sampled model evaluates


class Path(IntEnum):
    """The ways to a Bayes factor. A model takes the first that suits it."""

    INTERCEPT = 0  # no effects, so the Bayes factor is 1
    COVARIATES = 1  # covariate terms alone, which share one g
    ORTHOGONAL = 2
    SPLIT_EXACT = 3  # at most one fixed g in each table
    SPLIT_SAMPLED = 4
    GENERAL = 5


def paths_for(design: Design, models: ModelSet) -> np.ndarray:
    """The path of each merged model. One that is too large is refused here, before any other is fitted."""
    paths = np.full(len(models), Path.GENERAL)
    paths[~models.having(effect for effect in models.effects if not effect.pooled)] = Path.COVARIATES
    paths[~models.present.any(axis=1)] = Path.INTERCEPT
    left = np.flatnonzero((paths == Path.GENERAL) & ~models.having(e for e in models.effects if e.covariates))
    if len(left) and design.strata is not None:
        paths[left[Quadrature(design.strata, models[left]).feasible]] = Path.ORTHOGONAL
    if len(left := np.flatnonzero(paths == Path.GENERAL)):
        feasible, sampled = split_paths(design, models[left])
        paths[left[feasible]] = np.where(sampled[feasible], Path.SPLIT_SAMPLED, Path.SPLIT_EXACT)
    if sum(coding.count for coding in design.codings.values()) > MAX_DENSE_COLUMNS:
        for position in np.flatnonzero(np.isin(paths, (Path.COVARIATES, Path.GENERAL))).tolist():
            if not has_strata(design, models[position]):
                with blaming(position):
                    checked_grouping(design, list(models[position]))
    return paths


def methods_for(design: Design, models: Sequence[Scales]) -> list[Literal["exact", "sampled"]]:
    """Whether each model will be summed exactly or sampled, found without fitting."""
    sampled = paths_for(design, ModelSet.of(models).merged(design)) >= Path.SPLIT_SAMPLED
    return ["sampled" if is_sampled else "exact" for is_sampled in sampled.tolist()]


def _fit_exactly(design: Design, models: ModelSet, path: Path) -> EvidenceSet:
    """The error of an exact sum is its difference from a coarser one, plus rounding."""
    rounding: np.ndarray | float = 0.0
    if path == Path.COVARIATES:
        regressions = CovariateModels(design, models)
        log_bf, coarser = (regressions.log_bayes_factors(accuracy) for accuracy in (ACCURACY, COARSER))
        rounding = regressions.rounding
    elif path == Path.ORTHOGONAL:
        assert design.strata is not None
        quadrature, shares = Quadrature(design.strata, models), design.shares[None]
        log_bf, coarser = (quadrature.log_bayes_factors(shares, accuracy)[0] for accuracy in (ACCURACY, COARSER))
    else:
        log_bf, coarser = (sum_split(design, models, accuracy) for accuracy in (ACCURACY, COARSER))
        rounding = split_rounding(design)
    if np.isinf(log_bf).any():
        raise PerfectFit(int(np.isinf(log_bf).argmax()))
    rounding = rounding + EPSILON * (10 * design.cells.rows + 4 * np.abs(log_bf))
    return EvidenceSet(log_bf, np.abs(log_bf - coarser) + ACCURACY + rounding)


def fit_responses_exactly(
    design: Design, means: np.ndarray, pure_error: np.ndarray, models: Sequence[Scales], accuracy: float
) -> np.ndarray | None:
    """Log Bayes factors, as (responses, models), of many responses on one design; None unless it is orthogonal.

    `means` is (cells, responses), and `pure_error` is each response's sum of squares within cells.
    """
    merged = ModelSet.of(models).merged(design)
    paths = paths_for(design, merged)
    if not np.isin(paths, (Path.INTERCEPT, Path.ORTHOGONAL)).all():
        return None
    log_bf, positions = np.zeros((len(pure_error), len(models))), np.flatnonzero(paths == Path.ORTHOGONAL)
    if len(positions) and design.strata is not None:
        quadrature = Quadrature(design.strata, merged[positions])
        log_bf[:, positions] = quadrature.log_bayes_factors(design.strata.shares(means, pure_error), accuracy)
    return log_bf


def _sample(design: Design, aim: float, task: tuple[int, Scales]) -> Evidence:
    position, model = task
    with blaming(position):
        return sample_evidence(design, model, aim)


def _seconds(design: Design, tasks: Sequence[tuple[int, Scales]]) -> float:
    """A low guess at one model's time, so that a few very large models need not wait for the first."""
    return LEAST_POINTS * 1e-9 * dense_cost(grouping_of(design, tasks[0][1]).dense) if tasks else 0.0


def _fit_by_sampling(
    design: Design, models: Sequence[Scales], tolerance: float, jobs: int | None, report: Callable[[int], None]
) -> list[Evidence]:
    """The general path. Its errors are independent, so tolerance / sqrt 2 lets any two models meet the tolerance."""
    evidence_at = fit_families(design, models, tolerance / math.sqrt(2), jobs, report)
    # Neighbours with the same random effects share their blocks.
    tasks = [(position, model) for position, model in enumerate(models) if position not in evidence_at]
    tasks.sort(key=lambda task: canonical(effect for effect in task[1] if effect.random), reverse=True)
    sample, guess = partial(_sample, design, tolerance / math.sqrt(2)), _seconds(design, tasks)
    results = map_tasks(sample, tasks, jobs=jobs, seconds_each=guess)
    for (position, _), evidence in zip(tasks, results, strict=True):
        evidence_at[position] = evidence
        report(1)
    return [evidence_at[position] for position in range(len(models))]


def fit_models(
    design: Design,
    models: Sequence[Scales],
    tolerance: float,
    *,
    jobs: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> EvidenceSet:
    """The evidence for each model against the intercept-only model.

    The errors aim low enough for the Bayes factor between any two models, or sets of models, to meet the tolerance.
    """
    report = progress or (lambda _: None)
    with one_blas_thread():  # small solves gain nothing from threads, whose number would change the rounding
        merged = ModelSet.of(models).merged(design)
        paths = paths_for(design, merged)
        evidence = EvidenceSet(np.zeros(len(merged)), np.zeros(len(merged)))
        for path in Path.COVARIATES, Path.ORTHOGONAL, Path.SPLIT_EXACT:
            if len(positions := np.flatnonzero(paths == path)):
                with blaming(positions):
                    evidence = evidence.replaced(positions, _fit_exactly(design, merged[positions], path))
        report(int(np.count_nonzero(paths < Path.SPLIT_SAMPLED)))
        if len(positions := np.flatnonzero(paths == Path.SPLIT_SAMPLED)):
            with blaming(positions), threads(jobs):
                estimates, precise = sample_split(design, merged[positions], tolerance, report)
            evidence = evidence.replaced(positions, estimates)
            paths[positions[~precise]] = Path.GENERAL
        if len(positions := np.flatnonzero(paths == Path.GENERAL)):
            with blaming(positions):
                rest = _fit_by_sampling(design, list(merged[positions]), tolerance, jobs, report)
            evidence = evidence.replaced(positions, rest)
    return evidence
