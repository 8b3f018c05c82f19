"""From the models' evidence to the tables of results. In a DataFrame, what is undefined is NaN."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from bfmix.analyses.decisions import outcome
from bfmix.analyses.fitting import Fit
from bfmix.analyses.hypotheses import Hypotheses
from bfmix.analyses.status import Status
from bfmix.errors import listing
from bfmix.models.averaging import Averaging, Odds, Sides
from bfmix.spec.plan import Plan

INCLUSION_FIELDS = {
    "prior": "prior_h1",
    "posterior": "posterior_h1",
    "log_bf": "log_bf",
    "error": "error",
    "prior_excluded": "prior_h0",
    "posterior_excluded": "posterior_h0",
}
COMPARISON_FIELDS = ("log_bf", "error", "prior_h1", "prior_h0", "posterior_h1", "posterior_h0")


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    plan: Plan
    models: pd.DataFrame
    inclusion: pd.DataFrame
    comparisons: pd.DataFrame
    decisions: pd.DataFrame

    @property
    def best(self) -> str:
        """The most probable model."""
        return str(self.models["name"].iloc[int(self.models["posterior"].argmax())])

    @property
    def imprecise(self) -> dict[str, list[str]]:
        """The names of the values that missed the tolerance, by kind."""
        tables = {"models": self.models, "inclusion of": self.inclusion, "comparisons": self.comparisons}
        names = {kind: table.iloc[:, 0][table["imprecise"]].tolist() for kind, table in tables.items()}
        return {kind: found for kind, found in names.items() if found}

    @property
    def status(self) -> Status:
        if self.imprecise or self.decisions["undecidable"].any():
            return Status.IMPRECISE
        return Status.DONE if self.decisions["held"].all() else Status.NOT_HELD

    def numerical_warnings(self) -> Iterator[str]:
        if imprecise := self.imprecise:
            names = "; ".join(f"{kind} {listing(found)}" for kind, found in imprecise.items())
            yield (
                f"Not computed to the tolerance of {self.plan.tolerance:g}: {names}. Report these values only with "
                "their errors, or raise the tolerance if those errors are small enough for you."
            )
        for name in self.decisions["name"][self.decisions["undecidable"]]:
            yield f'Decision "{name}" is undecidable: its Bayes factor is within numerical error of a threshold.'

    def unmet_requirements(self) -> Iterator[str]:
        for row in self.decisions[~self.decisions["held"] & ~self.decisions["undecidable"]].to_dict("records"):
            yield f'Decision "{row["name"]}" requires the outcome {row["require"]}, but it is {row["outcome"]}.'

    def __repr__(self) -> str:
        return f"<bfmix result for {len(self.models):,} models: see .models, .inclusion, .comparisons, .decisions>"


def summarise(plan: Plan, hypotheses: Hypotheses, fit: Fit) -> Summary:
    averaging = hypotheses.averaging
    log_posterior, error = averaging.log_posterior(fit.log_bf), fit.error

    def weigh(sides: dict[str, Sides]) -> list[Odds]:
        return [averaging.odds(pair, log_posterior, error) for pair in sides.values()]

    return Summary(
        plan,
        _models(plan, averaging, fit),
        _inclusion(plan, list(hypotheses.inclusion), weigh(hypotheses.inclusion), weigh(hypotheses.matched)),
        _comparisons(plan, weigh(hypotheses.comparisons)),
        _decisions(plan, weigh(hypotheses.decisions)),
    )


def planned_models(plan: Plan, averaging: Averaging) -> pd.DataFrame:
    labels = [plan.variables.label(term) for term in averaging.terms]
    terms = [tuple(compress(labels, row)) for row in averaging.membership.tolist()]
    return pd.DataFrame({"name": [model.name for model in plan.models], "terms": terms, "prior": averaging.prior})


def planned_comparisons(plan: Plan) -> pd.DataFrame:
    return pd.DataFrame([(pair.name, pair.h1, pair.h0) for pair in plan.comparisons], columns=["name", "h1", "h0"])


def planned_decisions(plan: Plan) -> pd.DataFrame:
    label = plan.variables.label
    rows = [
        (rule.name, rule.inclusion and label(rule.inclusion), rule.comparison, rule.support, rule.against, rule.require)
        for rule in plan.decisions
    ]
    return pd.DataFrame(rows, columns=["name", "inclusion", "comparison", "support", "against", "require"])


def _models(plan: Plan, averaging: Averaging, fit: Fit) -> pd.DataFrame:
    log_bf, error = fit.log_bf, fit.error
    reference = [model.name for model in plan.models].index(plan.reference)
    relative_error = np.hypot(error, error[reference])
    relative_error[reference] = 0
    log_bf_m, log_bf_m_error = averaging.model_odds(log_bf, error)
    return planned_models(plan, averaging).assign(
        posterior=np.exp(averaging.log_posterior(log_bf)),
        log_bf=log_bf - log_bf[reference],
        log_bf_error=relative_error,
        log_bf_m=log_bf_m,
        log_bf_m_error=log_bf_m_error,
        log_bf_intercept=log_bf,
        error=error,
        method=[evidence.method for evidence in fit.evidence],
        imprecise=~(np.maximum(error, relative_error) <= plan.tolerance),
    )


def _inclusion(plan: Plan, terms: list[str], across: list[Odds], matched: list[Odds]) -> pd.DataFrame:
    columns = {key: _field(across, field) for key, field in INCLUSION_FIELDS.items()}
    columns |= {f"{key}_matched": _field(matched, field) for key, field in INCLUSION_FIELDS.items()}
    imprecise = np.fmax(columns["error"], columns["error_matched"]) > plan.tolerance
    return pd.DataFrame({"term": terms, **columns, "imprecise": imprecise})


def _comparisons(plan: Plan, odds: list[Odds]) -> pd.DataFrame:
    columns = {field: _field(odds, field) for field in COMPARISON_FIELDS}
    return planned_comparisons(plan).assign(**columns, imprecise=columns["error"] > plan.tolerance)


def _decisions(plan: Plan, odds: list[Odds]) -> pd.DataFrame:
    log_bf, error = _field(odds, "log_bf"), _field(odds, "error")
    outcomes = list(map(outcome, plan.decisions, log_bf, error))
    held = [rule.require in (None, found) for rule, found in zip(plan.decisions, outcomes, strict=True)]
    return planned_decisions(plan).assign(
        log_bf=log_bf,
        error=error,
        outcome=[found or "inconclusive" for found in outcomes],
        undecidable=np.array([found is None for found in outcomes], bool),
        held=np.array(held, bool),
    )


def _field(odds: Sequence[Odds], name: str) -> np.ndarray:
    return np.array([getattr(pair, name) for pair in odds], float)  # None becomes NaN
