"""One analysis: a plan and its data to posterior probabilities and Bayes factors."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.inference.audit import data_warnings, specification_audit
from bfmix.inference.classical import Classical, classical_tests, information_criteria
from bfmix.inference.decisions import settle
from bfmix.inference.fitting import Fitter, Progress
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.inputs import DataSource, ScaleOverrides, SpecSource, input_paths, read_data
from bfmix.inference.summary import Summary, summarise
from bfmix.spec.load import load_plan
from bfmix.spec.plan import Plan


@dataclass(frozen=True, eq=False, repr=False)
class RunResult(Summary):
    dataset: Dataset
    audit: Mapping[str, tuple[str, ...]]  # a poorly specified model -> the reasons
    warnings: tuple[str, ...]
    criteria: pd.DataFrame | None = None
    classical: Classical | None = None
    inputs: tuple[Path, ...] = ()


def run(
    spec: SpecSource,
    data: DataSource = None,
    *,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    jobs: int | None = None,
    criteria: bool = False,
    classical: bool = False,
) -> RunResult:
    """Fit a spec's models. The result has the DataFrames `models`, `inclusion`, `comparisons` and `decisions`.

    `spec` is a path or a mapping. `data` is a path, a glob or a DataFrame, and replaces the spec's `data`.
    With `locked`, a departure from the spec's lock raises `LockError`.
    """
    plan = load_plan(spec, scales=scales, tolerance=tolerance, locked=locked)
    result = analyse(plan, read_data(plan, data), jobs=jobs, criteria=criteria, classical=classical)
    warn_caller([*lock_warnings(plan), *result.numerical_warnings()])
    return replace(result, inputs=input_paths(plan, data))


def analyse(
    plan: Plan,
    dataset: Dataset,
    *,
    jobs: int | None = None,
    criteria: bool = False,
    classical: bool = False,
    progress: Progress | None = None,
) -> RunResult:
    hypotheses = Hypotheses(plan)
    fitter = Fitter(plan, dataset, jobs=jobs, progress=progress)
    summary = summarise(plan, hypotheses, settle(plan, hypotheses, fitter.fit(plan), fitter))
    return RunResult(
        **vars(summary),
        dataset=dataset,
        audit=specification_audit(plan, dataset),
        warnings=(
            *plan.warnings,
            *dataset.warnings,
            *hypotheses.warnings,
            *data_warnings(plan, dataset, fitter.design),
            *summary.numerical_warnings(),
            *summary.unmet_requirements(),
        ),
        criteria=information_criteria(plan, fitter) if criteria else None,
        classical=classical_tests(plan, fitter) if classical else None,
    )


def lock_warnings(plan: Plan) -> tuple[str, ...]:
    return plan.lock.warnings if plan.lock else ()


def warn_caller(messages: Iterable[str]) -> None:
    """In Python there is no exit status to say that a number cannot be trusted."""
    for message in messages:
        warnings.warn(message, stacklevel=3)
