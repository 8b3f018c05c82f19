"""The resolved plan, and what the data would make of it, without fitting."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bfmix.analyses.audit import cell_counts, data_warnings, possible_cells
from bfmix.analyses.fitting import Fitter
from bfmix.analyses.hypotheses import Hypotheses
from bfmix.analyses.inputs import DataSource, ScaleOverrides, SpecSource, input_paths, read_data
from bfmix.analyses.summary import planned_comparisons, planned_decisions, planned_models
from bfmix.data.dataset import Dataset
from bfmix.jzs.effects import Effect
from bfmix.models.audit import poor_specification
from bfmix.spec.load import load_plan
from bfmix.spec.plan import Plan

FACTOR_COLUMNS = ["name", "type", "count", "levels"]
CELL_COLUMNS = ["factors", "cells", "empty", "min_rows", "max_rows"]


@dataclass(frozen=True, eq=False, repr=False)
class CheckResult:
    plan: Plan
    dataset: Dataset | None
    models: pd.DataFrame  # with data, each model's `method` too
    terms: pd.DataFrame
    comparisons: pd.DataFrame
    decisions: pd.DataFrame
    factors: pd.DataFrame  # empty without data
    cells: pd.DataFrame  # likewise
    audit: Mapping[str, tuple[str, ...]]
    warnings: tuple[str, ...]
    inputs: tuple[Path, ...]

    def __repr__(self) -> str:
        return f"<bfmix plan of {len(self.models):,} models: see .models, .terms, .factors, .cells, .warnings>"


def check(
    spec: SpecSource, data: DataSource = None, *, scales: ScaleOverrides = (), tolerance: float | None = None
) -> CheckResult:
    """Validate a spec, and its data if there are any yet."""
    return check_plan(load_plan(spec, scales=scales, tolerance=tolerance), data)


def check_plan(plan: Plan, data: DataSource = None) -> CheckResult:
    hypotheses = Hypotheses(plan)
    averaging = hypotheses.averaging
    prior_inclusion = [min(averaging.prior[has].sum(), 1) for has in averaging.membership.T]
    result = CheckResult(
        plan,
        dataset=None,
        models=planned_models(plan, averaging),
        terms=planned_terms(plan).assign(prior=np.round(prior_inclusion, 12)),  # so that "always" sums to exactly 1
        comparisons=planned_comparisons(plan),
        decisions=planned_decisions(plan),
        factors=pd.DataFrame(columns=FACTOR_COLUMNS),
        cells=pd.DataFrame(columns=CELL_COLUMNS),
        audit=poor_specification(plan.models, plan.variables),
        warnings=hypotheses.warnings,
        inputs=input_paths(plan, data),
    )
    if data is None and not _exists(plan.data):
        return result
    dataset = read_data(plan, data)
    fitter = Fitter(plan, dataset)
    return replace(
        result,
        dataset=dataset,
        models=result.models.assign(method=fitter.methods(plan)),
        factors=_factors(plan, dataset),
        cells=_cells(plan, dataset),
        warnings=(*dataset.warnings, *result.warnings, *data_warnings(plan, dataset, fitter.design)),
    )


def planned_terms(plan: Plan) -> pd.DataFrame:
    rows = [
        (plan.variables.label(term), _type(effect), _coding(effect), plan.scale(term))
        for term, effect in plan.effects.items()
    ]
    return pd.DataFrame(rows, columns=["term", "type", "coding", "scale"])


def _exists(data: Path | None) -> bool:
    if data is None:
        return False
    return str(data) == "-" or data.exists() or bool(glob.glob(str(data), recursive=True))  # noqa: PTH207


def _type(effect: Effect) -> str:
    return "random" if effect.random else "covariate" if effect.pooled else "fixed"


def _coding(effect: Effect) -> str:
    parts = [f"slope of {' x '.join(effect.covariates)}"] if effect.covariates else []
    if effect.contrasts:
        parts.append(f"sums to zero over {', '.join(effect.contrasts)}")
    if effect.indicators:
        parts.append(f"free for each {' x '.join(effect.indicators)}")
    return "; ".join(parts)


def _factors(plan: Plan, dataset: Dataset) -> pd.DataFrame:
    rows = [
        (name, kind, len(dataset.factors[name].levels), dataset.factors[name].levels)
        for kind, names in (("fixed", plan.variables.factors), ("random", plan.variables.random))
        for name in names
    ]
    return pd.DataFrame(rows, columns=FACTOR_COLUMNS)


def _cells(plan: Plan, dataset: Dataset) -> pd.DataFrame:
    """The counts in the crossing of the fixed factors, and in that of each random factor with those within it."""
    fixed = plan.variables.factors
    crossings = [fixed] if fixed else []
    for group in plan.variables.random:
        crossings.append((*(name for name in fixed if name not in dataset.between.get(group, ())), group))
    rows = []
    for factors in crossings:
        counts, cells = cell_counts(dataset, factors), possible_cells(dataset, factors)
        rows.append((factors, cells, cells - len(counts), counts.min(), counts.max()))
    return pd.DataFrame(rows, columns=CELL_COLUMNS)
