"""The resolved plan, and what the data would make of it, without fitting."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bfmix.analyses.estimate.contrasts import contrast_lines
from bfmix.data.dataset import Dataset
from bfmix.data.sources import STANDARD_INPUT, source_files
from bfmix.inference.audit import cell_counts, data_warnings, possible_cells, specification_audit
from bfmix.inference.fitting import Fitter
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.inputs import DataSource, ScaleOverrides, SpecSource, input_paths, read_data
from bfmix.inference.summary import planned_comparisons, planned_decisions, planned_models
from bfmix.models.effects import Effect
from bfmix.models.terms import Variables
from bfmix.spec.load import load_plan
from bfmix.spec.plan import Plan, scale_class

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
    cells: pd.DataFrame  # likewise: the balance of each crossing
    counts: pd.DataFrame  # likewise: the rows in each observed cell of the fixed factors
    audit: Mapping[str, tuple[str, ...]]
    warnings: tuple[str, ...]
    inputs: tuple[Path, ...]

    def __repr__(self) -> str:
        return f"<bfmix plan of {len(self.models):,} models: see .models, .terms, .factors, .cells, .warnings>"


def check(
    spec: SpecSource,
    data: DataSource = None,
    *,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
) -> CheckResult:
    """Validate a spec, and its data if there are any yet."""
    return check_plan(load_plan(spec, scales=scales, tolerance=tolerance, locked=locked), data)


def check_plan(plan: Plan, data: DataSource = None) -> CheckResult:
    hypotheses = Hypotheses(plan)
    averaging = hypotheses.averaging
    models, warnings = planned_models(plan, averaging), hypotheses.warnings
    dataset = read_data(plan, data) if data is not None or _exists(plan.data) else None
    if dataset:
        fitter = Fitter(plan, dataset)
        contrast_lines(plan, dataset)  # for its check of their levels
        models["method"] = fitter.methods(plan)
        warnings = (*dataset.warnings, *warnings, *data_warnings(plan, dataset, fitter.design))
    # Over the total, so that a term of every model gets exactly 1.
    prior_inclusion = [averaging.prior[has].sum() / averaging.prior.sum() for has in averaging.membership.T]
    return CheckResult(
        plan,
        dataset,
        models,
        terms=planned_terms(plan).assign(prior=prior_inclusion),
        comparisons=planned_comparisons(plan),
        decisions=planned_decisions(plan),
        factors=pd.DataFrame(_factors(plan, dataset) if dataset else [], columns=FACTOR_COLUMNS),
        cells=pd.DataFrame(_cells(plan, dataset) if dataset else [], columns=CELL_COLUMNS),
        counts=pd.DataFrame(_counts(plan, dataset) if dataset else [], columns=["cell", "rows"]),
        audit=specification_audit(plan, dataset),
        warnings=(*plan.warnings, *warnings),
        inputs=input_paths(plan, data),
    )


def planned_terms(plan: Plan) -> pd.DataFrame:
    rows = [
        (plan.variables.label(term), scale_class(effect), _coding(effect, plan.variables), plan.scale(term))
        for term, effect in plan.effects.items()
    ]
    return pd.DataFrame(rows, columns=["term", "type", "coding", "scale"])


def _exists(data: Path | None) -> bool:
    return str(data) == STANDARD_INPUT or any(file.exists() for file in source_files(data))


def _coding(effect: Effect, variables: Variables) -> str:
    parts = (
        ("slope of", " x ", effect.covariates),
        ("sums to zero over", ", ", effect.contrasts),
        ("free for each", " x ", effect.indicators),
    )
    return "; ".join(f"{how} {joint.join(variables.ordered(frozenset(names)))}" for how, joint, names in parts if names)


def _factors(plan: Plan, dataset: Dataset) -> list[tuple]:
    return [
        (name, kind, len(dataset.factors[name].levels), dataset.factors[name].levels)
        for kind, names in (("fixed", plan.variables.factors), ("random", plan.variables.random))
        for name in names
    ]


def _counts(plan: Plan, dataset: Dataset) -> list[tuple]:
    fixed = plan.variables.factors
    if not fixed:
        return []
    counts = cell_counts(dataset, fixed)
    levels = [[dataset.factors[name].levels[code] for code in counts.index.get_level_values(name)] for name in fixed]
    return list(zip(zip(*levels, strict=True), counts, strict=True))


def _cells(plan: Plan, dataset: Dataset) -> list[tuple]:
    """The counts in the crossing of the fixed factors, and in that of each random factor with those within it."""
    fixed = plan.variables.factors
    crossings = [fixed] if fixed else []
    for group in plan.variables.random:
        crossings.append((*(name for name in fixed if name not in dataset.between.get(group, ())), group))
    rows = []
    for factors in crossings:
        counts, cells = cell_counts(dataset, factors), possible_cells(dataset, factors)
        rows.append((factors, cells, cells - len(counts), counts.min(), counts.max()))
    return rows
