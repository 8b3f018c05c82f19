"""One analysis: a plan and its rows to posterior probabilities and Bayes factors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.errors import BfmixError
from bfmix.inference.audit import data_warnings, specification_audit
from bfmix.inference.classical import Classical, classical_tests, information_criteria, require_applicable
from bfmix.inference.contrasts.evidence import contrast_table, contrast_warnings
from bfmix.inference.contrasts.placement import hypothesised_contrasts
from bfmix.inference.decisions import settle
from bfmix.inference.descriptives import cell_descriptives, participant_counts
from bfmix.inference.effect_signs import effect_directions
from bfmix.inference.fitting import Fit, Fitter, Progress
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.identification import require_identified_decisions, unidentified_terms
from bfmix.inference.scale_conflict import scale_warnings
from bfmix.inference.summary import Summary, summarise
from bfmix.inference.watcher import default_float_errors
from bfmix.jzs.design import Design
from bfmix.spec.plan import Plan

if TYPE_CHECKING:
    from bfmix.inference.estimates.result import EstimateResult


@dataclass(frozen=True, eq=False, repr=False)
class RunResult(Summary):
    """The tables of one analysis, with the rows that they rest on.

    `participants`, `descriptives`, `directions` and `estimates` are computed when they are first used.
    """

    dataset: Dataset
    audit: Mapping[str, tuple[str, ...]]  # a poorly specified model -> the reasons
    criteria: pd.DataFrame | None = None
    classical: Classical | None = None
    _fit: Fit = field(kw_only=True)
    _design: Design = field(kw_only=True)
    _jobs: int | None = field(kw_only=True)

    @cached_property
    def participants(self) -> pd.DataFrame:
        """How many levels of each random factor were read, lost and analysed: in all, and in each group."""
        return participant_counts(self.plan, self.dataset)

    @cached_property
    def descriptives(self) -> pd.DataFrame:
        """The n, mean and SD of each cell of the fixed factors, over participants' means if there are participants."""
        return cell_descriptives(self.plan, self.dataset)

    @cached_property
    def directions(self) -> dict[str, str]:
        """Which way each effect that the data favour goes, as in "hard > easy". It is left out unless that is clear."""
        with default_float_errors():
            return effect_directions(self.plan, self.dataset, self._design, self._fit, self.full["inclusion"])

    @property
    def estimates(self) -> "EstimateResult | None":
        """What `estimate` gives with `conditional=True`. If there can be none, `estimates_obstacle` says why.

        Each effect is averaged over the models that have it. An average over all models would pull an effect with
        little support to 0, and give it an interval that suggests it is known to be tiny.
        """
        return None if isinstance(self._estimation, str) else self._estimation

    @property
    def estimates_obstacle(self) -> str | None:
        """The reason why `estimates` is None."""
        return self._estimation if isinstance(self._estimation, str) else None

    @cached_property
    def _estimation(self) -> "EstimateResult | str":
        from bfmix.inference.estimates.estimation import estimate_tables
        from bfmix.inference.estimates.result import estimate_result

        try:
            with default_float_errors():
                fitter = Fitter(self.plan, self.dataset, jobs=self._jobs)
                tables = estimate_tables(self.plan, fitter, self._fit, conditional=True, jobs=self._jobs)
                return estimate_result(self.plan, self.dataset, tables, conditional=True)
        except BfmixError as error:
            return error.message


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
        _fit=fit,
        _design=fitter.design,
        _jobs=jobs,
    )


def setup_warnings(plan: Plan, hypotheses: Hypotheses, fitter: Fitter | None) -> tuple[str, ...]:
    """The warnings that need no fit, which every command gives. Without data there is no fitter."""
    if fitter is None:
        return (*plan.warnings, *hypotheses.warnings)
    dataset = fitter.dataset
    return (*plan.warnings, *dataset.warnings, *hypotheses.warnings, *data_warnings(plan, fitter))
