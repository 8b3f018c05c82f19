"""A check of the errors of shared tables, inclusion Bayes factors included.

Those errors are mostly far below any other method's, which therefore cannot show them to be too small. So a whole
space is held to a refit on other points, eight times as many, and on finer grids. `spaces` checks the method itself.
"""

import time
from collections.abc import Iterable
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.calibration.comparison import MAX_DIFFERENCE, TOLERANCE, Comparison
from benchmarks.calibration.designs import Case
from benchmarks.calibration.split import Space
from bfmix.jzs.design import Design
from bfmix.jzs.fit import fit_models
from bfmix.jzs.model_set import EvidenceSet, ModelSet
from bfmix.jzs.split import correction
from bfmix.logs import log_sum
from bfmix.models.averaging import Sides, influence, propagated
from bfmix.models.effects import Effect

MORE_POINTS = 8
MODELS_CHECKED = 20  # of a space, at most


def fit(case: Case, models: ModelSet, tolerance: float) -> EvidenceSet:
    return fit_models(Design(case.response, case.factors, case.covariates, models.effects), models, tolerance, jobs=1)


def refit(case: Case, models: ModelSet) -> EvidenceSet:
    """Points are derived from the names of the terms, so renamed variables give the same values from other points."""

    def primed(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(f"{name}'" for name in names)

    factors, covariates = (dict(zip(primed(x), x.values(), strict=True)) for x in (case.factors, case.covariates))
    effects = [
        Effect(primed(e.contrasts), primed(e.indicators), primed(e.covariates), e.random) for e in models.effects
    ]
    least = {
        name: MORE_POINTS * getattr(correction, name) for name in ("FIRST_POINTS", "FIRST_WIDE_POINTS", "CHEAP_WORK")
    }
    with patch.multiple(correction, **least):
        return fit(
            replace(case, factors=factors, covariates=covariates), ModelSet(effects, models.scales), TOLERANCE / 2
        )


def inclusion(evidence: EvidenceSet, has_term: np.ndarray) -> tuple[float, float]:
    """The log odds of a term under equal prior probabilities of the models, and their error."""
    sides = Sides(np.flatnonzero(has_term), np.flatnonzero(~has_term))
    error = propagated(influence(sides, evidence.log_bf), evidence.unshared_error, evidence.deviations)
    return float(log_sum(evidence.log_bf[sides.h1]) - log_sum(evidence.log_bf[sides.h0])), float(error)


def compare_with_refit(space: Space) -> list[Comparison]:
    """Some of the sampled models, and every term's inclusion."""
    case, models = space.case, ModelSet.of(space.models)
    start = time.process_time()
    evidence = fit(case, models, TOLERANCE)
    seconds, reference = time.process_time() - start, refit(case, models)

    def comparison(kind: str, value: tuple[float, float], other: tuple[float, float]) -> Comparison:
        return Comparison(
            seed=case.seed,
            kind=kind,
            rows=len(case.response),
            effects=len(models.effects),
            method="sampled",
            difference=value[0] - other[0],
            error=value[1],
            reference_error=other[1],
            seconds=seconds,
            tolerance=TOLERANCE,
            max_difference=MAX_DIFFERENCE,
        )

    checked = np.random.default_rng(case.seed).permutation(np.flatnonzero(evidence.sampled))[:MODELS_CHECKED]
    results = [
        comparison(case.kind, *((each.log_bf[model], each.error[model]) for each in (evidence, reference)))
        for model in checked
    ]
    for has_term in models.present.T if len(checked) else ():
        if not has_term.all():
            results.append(comparison("inclusion", inclusion(evidence, has_term), inclusion(reference, has_term)))
    return results
