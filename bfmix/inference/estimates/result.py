"""The estimates of one analysis, as `estimate` returns them and as the result of `run` holds them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.inference.estimates.estimation import Estimates
from bfmix.inference.estimates.pilot import Pilot, pilot_of
from bfmix.inference.estimates.profiles import Profiles
from bfmix.inference.estimates.residuals import Residuals
from bfmix.inference.estimates.tables import table_names
from bfmix.inference.result import Result
from bfmix.inference.status import Status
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
    profiles: Profiles  # the means of each tested term, as the figures show them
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


def estimate_result(
    plan: Plan,
    dataset: Dataset,
    estimates: Estimates,
    *,
    model: str | None = None,
    conditional: bool = False,
    warnings: tuple[str, ...] = (),
) -> EstimateResult:
    """The result that holds some estimates. `warnings` are those that arose before any draw."""
    return EstimateResult(
        plan,
        dataset,
        model,
        conditional,
        estimates.samples,
        estimates.models,
        **estimates.tables,
        residuals=estimates.residuals,
        profiles=estimates.profiles,
        pilot=pilot_of(plan, dataset, estimates.tables),
        imprecision=estimates.imprecision,
        warnings=(*warnings, *estimates.warnings, *estimates.imprecision),
        _draws=estimates.draws,
    )
