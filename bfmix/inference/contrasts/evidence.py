"""The Bayes factor of each contrast: its model, on one side of 0 if it has a direction, against the contrast at 0."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bfmix.errors import listing
from bfmix.inference.contrasts.placement import UNIDENTIFIED_REASON, PlacedContrast, scales_of
from bfmix.inference.decisions import FINEST_TOLERANCE, STEP, outcome
from bfmix.inference.fitting import Fit, Fitter
from bfmix.inference.tables.evidence import CONTRASTS
from bfmix.inference.tables.plans import PLANNED_CONTRASTS
from bfmix.jzs.draws.contrast import Weights
from bfmix.jzs.effects import Evidence, Scales
from bfmix.jzs.engine import Engine
from bfmix.parallel import map_tasks
from bfmix.spec.plan import Decision, Plan

NO_CONTRASTS = pd.DataFrame({field.key: np.zeros(0, object) for field in CONTRASTS}).astype(
    {"log_bf": float, "error": float, "imprecise": bool, "unidentified": bool}
)


class _Test(NamedTuple):
    """What a worker needs to test one contrast."""

    model: Scales
    weights: Weights
    one_sided: bool
    whole: Evidence | None  # for the model itself, if it has been fitted
    decisions: Sequence[Decision]  # those that it is refined for


def contrast_table(
    plan: Plan, fitter: Fitter, contrasts: Sequence[PlacedContrast], fit: Fit, jobs: int | None
) -> pd.DataFrame:
    """A row for each line of the contrasts, with its Bayes factor."""
    if not contrasts:
        return NO_CONTRASTS
    log_bf, error = contrast_evidence(plan, fitter, contrasts, fit, jobs)
    table = placed_table(plan, contrasts).assign(
        log_bf=log_bf, error=error, imprecise=error > plan.tolerance, bound=None
    )
    return table[CONTRASTS.keys()]


def placed_table(plan: Plan, contrasts: Sequence[PlacedContrast]) -> pd.DataFrame:
    """The columns that need no fit."""
    rows = [
        {
            "name": contrast.line.contrast.name,
            "level": contrast.line.level,
            "label": contrast.line.label,
            "direction": contrast.line.contrast.direction,
            "model": plan.models[contrast.model].name,
            "unidentified": contrast.unidentified,
            "remark": contrast.remark,
        }
        for contrast in contrasts
    ]
    return pd.DataFrame(rows, columns=PLANNED_CONTRASTS.keys(), dtype=object).astype({"unidentified": bool})


def contrast_evidence(
    plan: Plan, fitter: Fitter, contrasts: Sequence[PlacedContrast], fit: Fit | None, jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Log Bayes factors and their errors, with NaN where a contrast has none.

    With the plan's `fit`, a contrast is refined until the decisions on it are certain. A simulation has no fit, and
    takes each value as it comes.
    """
    tests = {
        position: _Test(
            scales_of(plan, contrast.model),
            contrast.weights,
            contrast.line.contrast.direction is not None,
            fit.evidence[contrast.model] if fit else None,
            [rule for rule in plan.decisions if rule.contrast == contrast.line.contrast.name] if fit else [],
        )
        for position, contrast in enumerate(contrasts)
        if contrast.obstacle is None
    }
    log_bf, error = np.full((2, len(contrasts)), np.nan)
    with fitter.explaining(plan, ()):
        results = map_tasks(partial(_settled, fitter.engine, plan.tolerance), list(tests.values()), jobs=jobs)
        for position, result in zip(tests, results, strict=True):
            log_bf[position], error[position] = result
    return log_bf, error


def contrast_warnings(contrasts: Sequence[PlacedContrast]) -> Iterator[str]:
    if lost := [contrast.line.label for contrast in contrasts if contrast.unidentified]:
        yield (
            f"Not identified: the contrast {listing(lost)}. Since {UNIDENTIFIED_REASON}, its Bayes factor rests on "
            "what the model and its priors assume, and is no evidence for or against it."
        )


def _settled(engine: Engine, tolerance: float, test: _Test) -> tuple[float, float]:
    """The log Bayes factor and its error, at tighter tolerances until each decision is certain or nothing is gained."""
    log_bf, error = _computed(engine, tolerance, test)
    while error > FINEST_TOLERANCE and any(outcome(rule, log_bf, error) is None for rule in test.decisions):
        tolerance = max(min(error, tolerance) / STEP, FINEST_TOLERANCE)
        finer_log_bf, finer_error = _computed(engine, tolerance, test)
        if finer_error < error:
            log_bf, error = finer_log_bf, finer_error
        if not finer_error <= tolerance:
            break
    return log_bf, error


def _computed(engine: Engine, tolerance: float, test: _Test) -> tuple[float, float]:
    null = engine.null_evidence(test.model, test.weights, tolerance)
    if test.one_sided:
        alternative = engine.half_evidence(test.model, test.weights, tolerance)
    elif test.whole and math.hypot(test.whole.error, null.error) <= tolerance:
        alternative = test.whole
    else:
        alternative = engine.fit([test.model], tolerance, jobs=1)[0]
    return alternative.log_bf - null.log_bf, math.hypot(alternative.error, null.error)
