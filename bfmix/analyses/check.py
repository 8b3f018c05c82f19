"""The resolved plan, and what the data would make of it, without fitting."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.inference.analysis import setup_warnings
from bfmix.inference.audit import cell_counts, possible_cells, specification_audit
from bfmix.inference.contrasts.evidence import contrast_warnings, placed_table
from bfmix.inference.contrasts.placement import hypothesised_contrasts
from bfmix.inference.evidence_result import public
from bfmix.inference.fitting import Fitter
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.identification import require_identified_decisions, unidentified_comparisons, unidentified_terms
from bfmix.inference.inputs import DataSource, ScaleOverrides, SpecSource, open_plan, read_data
from bfmix.inference.planned import (
    planned_comparisons,
    planned_contrasts,
    planned_decisions,
    planned_models,
    planned_terms,
)
from bfmix.inference.result import Result
from bfmix.inference.running_time import RunningTime, running_time
from bfmix.inference.tables.plans import BALANCE, CELL_COUNTS, CHECKED_MODELS, FACTORS
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.paths import STANDARD_INPUT, source_files
from bfmix.spec.plan import Plan


@dataclass(frozen=True, eq=False, repr=False)
class CheckResult(Result):
    """The plan as bfmix understood it, and the design of the data if there are any."""

    dataset: Dataset | None
    full_models: pd.DataFrame  # with the column `order` even if no model has one
    terms: pd.DataFrame
    comparisons: pd.DataFrame
    contrasts: pd.DataFrame  # without data, one row for each, whatever its `pairs` or `by`
    decisions: pd.DataFrame
    factors: pd.DataFrame  # empty without data
    cells: pd.DataFrame  # likewise: the balance of each crossing
    counts: pd.DataFrame  # likewise: the rows in each observed cell of the fixed factors
    audit: Mapping[str, tuple[str, ...]]
    time: RunningTime | None  # that `run` would take; None without data

    @property
    def models(self) -> pd.DataFrame:
        """The candidate models. With data, it says by which `method` each will be fitted."""
        return public(self.full_models, CHECKED_MODELS, self.plan)

    def __repr__(self) -> str:
        return f"<bfmix plan of {len(self.models):,} models: see .models, .terms, .factors, .cells, .warnings>"


@command
def check(
    spec: SpecSource,
    data: DataSource = None,
    *,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    watcher: Watcher = PYTHON,
) -> CheckResult:
    """Validate a spec, and its data if there are any yet."""
    plan = open_plan(spec, data, watcher, scales=scales, tolerance=tolerance, locked=locked)
    hypotheses = Hypotheses(plan)
    averaging = hypotheses.averaging
    models = planned_models(plan, averaging)
    dataset = read_data(plan, data) if data is not None or _exists(plan.data) else None
    fitter = Fitter(plan, dataset) if dataset else None
    unidentified: tuple[str, ...] = ()
    if fitter:
        require_identified_decisions(plan, fitter)
        unidentified = unidentified_terms(plan, fitter)
        models["method"] = fitter.methods(plan)
    contrasts = hypothesised_contrasts(plan, fitter) if fitter else []
    # Over the total, so that a term of every model gets exactly 1.
    prior_inclusion = [averaging.prior[has].sum() / averaging.prior.sum() for has in averaging.membership.T]
    terms, comparisons = planned_terms(plan), planned_comparisons(plan)
    return CheckResult(
        plan,
        dataset,
        pd.DataFrame(models),
        terms=terms.assign(prior=prior_inclusion, unidentified=terms["term"].isin(unidentified)),
        comparisons=comparisons.assign(
            unidentified=comparisons["name"].isin(unidentified_comparisons(plan, unidentified))
        ),
        contrasts=placed_table(plan, contrasts) if fitter else planned_contrasts(plan),
        decisions=planned_decisions(plan),
        factors=pd.DataFrame(_factors(plan, dataset) if dataset else [], columns=FACTORS.keys()),
        cells=pd.DataFrame(_cells(plan, dataset) if dataset else [], columns=BALANCE.keys()),
        counts=pd.DataFrame(_counts(plan, dataset) if dataset else [], columns=CELL_COUNTS.keys()),
        audit=specification_audit(plan, dataset),
        time=running_time(plan, averaging, fitter, len(contrasts)) if fitter else None,
        warnings=(*setup_warnings(plan, hypotheses, fitter), *contrast_warnings(contrasts)),
    )


def _exists(data: Path | None) -> bool:
    return str(data) == STANDARD_INPUT or any(file.exists() for file in source_files(data))


def _factors(plan: Plan, dataset: Dataset) -> list[tuple]:
    return [
        (name, kind, len(dataset.factors[name].levels), dataset.factors[name].shown_levels)
        for kind, names in (("fixed", plan.variables.factors), ("random", plan.variables.random))
        for name in names
    ]


def _counts(plan: Plan, dataset: Dataset) -> list[tuple]:
    fixed = plan.variables.factors
    if not fixed:
        return []
    dataset = dataset.as_shown()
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
