"""A check of the paths that share work among models: fit a whole space, and hold parts of it to lone fits."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.calibration.comparison import MAX_DIFFERENCE, TOLERANCE, Comparison
from benchmarks.calibration.designs import Case
from benchmarks.calibration.reference import Reference
from benchmarks.calibration.split import Space
from bfmix.jzs.design import Design
from bfmix.jzs.fit import fit_models
from bfmix.jzs.sampled.sampling import sample_evidence

REFERENCE_AIM = 0.0002  # adds a tenth to the variance of a difference
ROUNDING = 1e-9


def general_reference(case: Case) -> Reference:
    """The general sampler on this model alone, with an exact value at every point and a much smaller error."""
    design = Design(case.response, case.factors, case.covariates, case.model)
    evidence = sample_evidence(design, design.merged(case.model), REFERENCE_AIM)
    return Reference(evidence.log_bf, evidence.error, evidence.points)


def compare_space(space: Space, reference_of: Callable[[Case], Reference]) -> list[Comparison]:
    """Two comparisons: one model's Bayes factor against the intercept alone, and against another of the models."""
    case, models = space.case, space.models
    start = time.process_time()
    design = Design(case.response, case.factors, case.covariates, [effect for model in models for effect in model])
    fitted = fit_models(design, models, TOLERANCE, jobs=1)
    seconds = time.process_time() - start

    position = models.index(case.model)
    rival = (position + int(np.random.default_rng(case.seed).integers(1, len(models)))) % len(models)
    first, second = fitted[position], fitted[rival]
    first_reference, second_reference = (
        reference_of(replace(case, model=model)) if model else Reference(0, ROUNDING, 0)
        for model in (case.model, models[rival])
    )
    alone = Comparison(
        seed=case.seed,
        kind=case.kind,
        rows=len(case.response),
        effects=len(case.model),
        method=first.method,
        difference=first.log_bf - first_reference.log_bf,
        error=first.error,
        reference_error=first_reference.error,
        seconds=seconds,
        tolerance=TOLERANCE,
        max_difference=MAX_DIFFERENCE,
    )
    covariance = 0.0
    if first.deviations is not None and second.deviations is not None:
        covariance = float(first.deviations @ second.deviations)
    between_models = replace(
        alone,
        method="sampled" if "sampled" in (first.method, second.method) else "exact",
        difference=alone.difference - (second.log_bf - second_reference.log_bf),
        error=math.sqrt(max(first.error**2 + second.error**2 - 2 * covariance, 0)),
        reference_error=math.hypot(first_reference.error, second_reference.error),
    )
    return [alone, between_models]
