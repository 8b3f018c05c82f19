"""After the test: how much, which way and for whom."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.errors import BfmixError, Place, SpecError, suggestion
from bfmix.inference.analysis import setup_warnings
from bfmix.inference.contrasts.lines import contrast_lines
from bfmix.inference.estimates.basis import check_samples
from bfmix.inference.estimates.estimation import estimate_tables
from bfmix.inference.estimates.pilot import Pilot, pilot_of
from bfmix.inference.estimates.residuals import Residuals
from bfmix.inference.estimates.tables import table_names
from bfmix.inference.fitting import Fitter
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.inputs import DataSource, ScaleOverrides, SpecSource, open_plan, read_data
from bfmix.inference.result import Result
from bfmix.inference.scale_conflict import scale_warnings
from bfmix.inference.status import Status
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.models.averaging import Averaging
from bfmix.spec.plan import Plan


@dataclass(frozen=True, eq=False, repr=False)
class EstimateResult(Result):
    """Posterior estimates, as tables.

    Each has the posterior `mean`, `sd`, `median`, `lower` and `upper`, and the same with `standardised_`. Where one of
    these is blank, `note` says why.

    For a binomial response the values are in log odds, and there are no `standardised_` columns, `r_squared` or
    `residuals`. Only such a response has `odds_ratios`, `probabilities` and `individual_probabilities`.
    """

    dataset: Dataset
    model: str | None  # None for an average over the models
    conditional: bool  # whether a term's rows average over only the models that have it
    samples: int
    models: pd.DataFrame  # those that got draws
    effects: pd.DataFrame
    means: pd.DataFrame
    variation: pd.DataFrame
    r_squared: pd.DataFrame
    individuals: pd.DataFrame
    contrasts: pd.DataFrame
    odds_ratios: pd.DataFrame
    probabilities: pd.DataFrame
    individual_probabilities: pd.DataFrame
    residuals: Residuals | None
    pilot: Pilot  # the design, effects and variances as `simulate` takes them
    imprecision: tuple[str, ...]
    _draws: Callable[[], pd.DataFrame] = field(kw_only=True)

    @cached_property
    def draws(self) -> pd.DataFrame:
        """One joint draw a row, with its `model`. They are never conditional on inclusion."""
        return self._draws()

    @property
    def status(self) -> Status:
        return Status.IMPRECISE if self.imprecision else Status.DONE

    def doubts(self) -> tuple[str, ...]:
        return self.imprecision

    def __repr__(self) -> str:
        tables = ", ".join(f".{name}" for name in table_names(self.plan))
        return f"<bfmix estimates from {self.samples:,} draws: see {tables}, .draws>"


@command
def estimate(
    spec: SpecSource,
    data: DataSource = None,
    *,
    model: str | None = None,
    conditional: bool = False,
    samples: int | None = None,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    jobs: int | None = None,
    watcher: Watcher = PYTHON,
) -> EstimateResult:
    """Posterior effects, means, variation, individual effects and contrasts: under `model`, or averaged over all.

    With `conditional`, each term's estimates average over only the models that have that term.
    """
    plan = open_plan(spec, data, watcher, scales=scales, tolerance=tolerance, locked=locked)
    dataset = read_data(plan, data)
    check_samples(samples)
    fitted_plan = plan if model is None else _one_model(plan, model, conditional)
    contrast_lines(plan, dataset)  # refuses a level that the data lack, before any fitting
    fitter = Fitter(fitted_plan, dataset, jobs=jobs, progress=watcher.progress)
    fit = fitter.fit(fitted_plan)
    conflicts = tuple(scale_warnings(fitted_plan, Averaging(fitted_plan.models, plan.variables), fit, fitter))
    estimates = estimate_tables(
        fitted_plan,
        fitter,
        fit,
        conditional=conditional,
        named_model=model is not None,
        samples=samples,
        jobs=jobs,
        progress=watcher.progress,
    )
    return EstimateResult(
        plan,
        dataset,
        model,
        conditional,
        estimates.samples,
        estimates.models,
        **estimates.tables,
        residuals=estimates.residuals,
        pilot=pilot_of(plan, dataset, estimates.tables),
        imprecision=estimates.imprecision,
        warnings=(
            *setup_warnings(plan, Hypotheses(plan), fitter),
            *conflicts,
            *estimates.warnings,
            *estimates.imprecision,
        ),
        _draws=estimates.draws,
    )


def _one_model(plan: Plan, name: str, conditional: bool) -> Plan:
    """The plan with only the named model."""
    models = {model.name: model for model in plan.models}
    if name not in models:
        raise SpecError(f'no model "{name}". {suggestion(name, models)}', Place("--model"))
    if conditional:
        raise BfmixError("--conditional is a kind of average over models, so it cannot go with --model. Give one.")
    return replace(plan, models=(replace(models[name], prior=1.0),))
