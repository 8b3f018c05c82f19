"""One analysis: a plan and its rows to posterior probabilities and Bayes factors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.inference.audit import data_warnings, specification_audit
from bfmix.inference.classical import Classical, classical_tests, information_criteria, require_applicable
from bfmix.inference.contrasts.evidence import contrast_table, contrast_warnings
from bfmix.inference.contrasts.placement import hypothesised_contrasts
from bfmix.inference.decisions import settle
from bfmix.inference.fitting import Fitter, Progress
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.identification import require_identified_decisions, unidentified_terms
from bfmix.inference.scale_conflict import scale_warnings
from bfmix.inference.summary import Summary, summarise
from bfmix.spec.plan import Plan


@dataclass(frozen=True, eq=False, repr=False)
class RunResult(Summary):
    """The tables of one analysis, with the rows that they rest on."""

    dataset: Dataset
    audit: Mapping[str, tuple[str, ...]]  # a poorly specified model -> the reasons
    criteria: pd.DataFrame | None = None
    classical: Classical | None = None


def analyse(
    plan: Plan,
    dataset: Dataset,
    *,
    jobs: int | None = None,
    criteria: bool = False,
    classical: bool = False,
    progress: Progress | None = None,
) -> RunResult:
    """Fit the plan's models to rows that have been read."""
    require_applicable(plan, criteria=criteria, classical=classical)
    hypotheses = Hypotheses(plan)
    fitter = Fitter(plan, dataset, jobs=jobs, progress=progress)
    require_identified_decisions(plan, fitter)
    contrasts = hypothesised_contrasts(plan, fitter)
    fit = fitter.fit(plan)
    tests = contrast_table(plan, fitter, contrasts, fit, jobs)
    fit = settle(plan, hypotheses, fit, fitter)
    summary = summarise(plan, hypotheses, fit, unidentified_terms(plan, fitter), tests)
    warnings = (
        *setup_warnings(plan, hypotheses, fitter),
        *contrast_warnings(contrasts),
        *scale_warnings(plan, hypotheses.averaging, fit, fitter),
        *summary.doubts(),
        *summary.unmet_requirements(),
    )
    return RunResult(
        **vars(replace(summary, warnings=warnings)),
        dataset=dataset,
        audit=specification_audit(plan, dataset),
        criteria=information_criteria(plan, fitter) if criteria else None,
        classical=classical_tests(plan, fitter) if classical else None,
    )


def setup_warnings(plan: Plan, hypotheses: Hypotheses, fitter: Fitter | None) -> tuple[str, ...]:
    """The warnings that need no fit, which every command gives. Without data there is no fitter."""
    if fitter is None:
        return (*plan.warnings, *hypotheses.warnings)
    dataset = fitter.dataset
    return (*plan.warnings, *dataset.warnings, *hypotheses.warnings, *data_warnings(plan, fitter))
