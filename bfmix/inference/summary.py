"""From the models' evidence to the tables of results. In a DataFrame, what is undefined is NaN."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bfmix.errors import listing
from bfmix.inference.contrasts.evidence import NO_CONTRASTS
from bfmix.inference.decisions import certain_outcome
from bfmix.inference.evidence_result import WithEvidence
from bfmix.inference.fitting import CONSTRAINT_AIM, Fit
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.identification import unidentified_comparisons
from bfmix.inference.planned import planned_comparisons, planned_decisions, planned_models
from bfmix.inference.result import Result
from bfmix.inference.status import Status
from bfmix.inference.tables.description import Quantity
from bfmix.inference.tables.evidence import BAYES_FACTORS, EVIDENCE, MODELS
from bfmix.inference.weighing import Ratio, Weighing
from bfmix.models.averaging import Averaging, Odds, Sides
from bfmix.spec.plan import Decision, Plan

INCLUSION_FIELDS = {
    "prior": "prior_h1",
    "posterior": "posterior_h1",
    "log_bf": "log_bf",
    "error": "error",
    "prior_excluded": "prior_h0",
    "posterior_excluded": "posterior_h0",
    "bound": "bound",
}
COMPARISON_FIELDS = ("log_bf", "error", "prior_h1", "prior_h0", "posterior_h1", "posterior_h0", "bound")

Weighed = tuple[Odds, Ratio]


@dataclass(frozen=True, eq=False, repr=False)
class Summary(WithEvidence, Result):
    """The tables of a plan that has been fitted at one setting of the scales."""

    full: Mapping[str, pd.DataFrame]

    @property
    def best(self) -> str:
        """The most probable model. One that has only an upper bound cannot be called so."""
        models = self.full["models"]
        estimated = models["constraint_bound"].to_numpy() != "upper"
        return str(models["name"].iloc[int((models["posterior"] * estimated).argmax())])

    @property
    def imprecise(self) -> dict[str, list[str]]:
        """The names of the values that missed the tolerance, by kind."""
        return self._names(lambda name: self.full[name]["imprecise"])

    def _names(self, marked: Callable[[str], pd.Series]) -> dict[str, list[str]]:
        """By the words that introduce them: the names of the rows that `marked` picks from each table."""
        names = {}
        for words, name in (
            ("models", "models"),
            ("inclusion of", "inclusion"),
            ("comparisons", "comparisons"),
            ("contrasts", "contrasts"),
        ):
            if (rows := marked(name)).any():
                names[words] = self.full[name][EVIDENCE[name].label][rows].tolist()
        return names

    def _bounded(self, name: str) -> pd.Series:
        """The rows of a table that have a Bayes factor which is only a bound."""
        bounds = [columns.bound for columns in BAYES_FACTORS.values() if columns.table == name]
        return self.full[name][bounds].notna().any(axis=1)

    @property
    def status(self) -> Status:
        if self.imprecise or self.full["decisions"]["undecidable"].any():
            return Status.IMPRECISE
        return Status.DONE if self.full["decisions"]["held"].all() else Status.NOT_HELD

    def doubts(self) -> tuple[str, ...]:
        return tuple(self._numerical_warnings())

    def _numerical_warnings(self) -> Iterator[str]:
        if imprecise := self.imprecise:
            yield (
                f"Not computed to the tolerance of {self.plan.tolerance:g}: {_by_kind(imprecise)}. Report these values "
                "only with their errors, or raise the tolerance if those errors are small enough for you."
            )
        models, decisions = self.full["models"], self.full["decisions"]
        if rare := models["name"][models["constraint_bound"].notna()].tolist():
            bounds = self._names(self._bounded)
            yield (
                f"The order of {listing(rare)} holds in too few posterior draws to estimate its probability, so only "
                "an upper bound is known." + (f" These Bayes factors are bounds: {_by_kind(bounds)}." if bounds else "")
            )
        for name, error in zip(models["name"].tolist(), models["constraint_error"].tolist(), strict=True):
            if error > 2 * CONSTRAINT_AIM * self.plan.tolerance:
                yield f'The order of "{name}" could be weighed only to {error:.1%}. Report that error with it.'
        for row in decisions[decisions["undecidable"]].to_dict("records"):
            reason = "a bound that does not settle it" if row["bound"] else "within numerical error of a threshold"
            yield f'Decision "{row["name"]}" is undecidable: its Bayes factor is {reason}.'

    def unmet_requirements(self) -> Iterator[str]:
        decisions = self.full["decisions"]
        for row in decisions[~decisions["held"] & ~decisions["undecidable"]].to_dict("records"):
            yield f'Decision "{row["name"]}" requires the outcome {row["require"]}, but it is {row["outcome"]}.'

    def __repr__(self) -> str:
        return f"<bfmix result for {len(self.plan.models):,} models: see .models, .inclusion, .comparisons, .decisions>"


def summarise(
    plan: Plan,
    hypotheses: Hypotheses,
    fit: Fit,
    unidentified: Collection[str] = (),
    contrasts: pd.DataFrame = NO_CONTRASTS,
) -> Summary:
    """The tables of a fit. `unidentified` has the labels of the terms that its data cannot identify."""
    weighing = Weighing(hypotheses.averaging, fit)

    def weigh(sides: dict[str, Sides]) -> list[Weighed]:
        return [weighing.odds(pair) for pair in sides.values()]

    inclusion = _inclusion(plan, list(hypotheses.inclusion), weigh(hypotheses.inclusion), weigh(hypotheses.matched))
    comparisons = _comparisons(plan, weigh(hypotheses.comparisons))
    tables = {
        "models": _models(plan, hypotheses.averaging, weighing),
        "inclusion": inclusion.assign(
            tied_with=tied_with(plan, hypotheses.averaging), unidentified=inclusion["term"].isin(unidentified)
        ),
        "comparisons": comparisons.assign(
            unidentified=comparisons["name"].isin(unidentified_comparisons(plan, unidentified))
        ),
        "contrasts": contrasts,
        "decisions": _decisions(plan, [_ratio_of(rule, hypotheses, weighing, contrasts) for rule in plan.decisions]),
    }
    return Summary(plan, tables)


def tied_with(plan: Plan, averaging: Averaging) -> pd.Series:
    """For each varying term, the labels of the other terms that are in the same models."""
    tied, label = averaging.tied_sets(), plan.variables.label
    others = [tuple(label(other) for other in tied[term] if other != term) for term in averaging.varying]
    return pd.Series(others, dtype=object)


def _by_kind(names: dict[str, list[str]]) -> str:
    return "; ".join(f"{kind} {listing(found)}" for kind, found in names.items())


def _models(plan: Plan, averaging: Averaging, weighing: Weighing) -> pd.DataFrame:
    fit = weighing.fit
    log_bf, error = fit.log_bf, fit.error
    reference = [model.name for model in plan.models].index(plan.reference)
    relative_error = weighing.errors_against(reference)
    sampled = fit.evidence.sampled.copy()
    sampled[list(fit.constraints)] = True
    log_bf_m, log_bf_m_error = averaging.model_odds(log_bf, fit.unshared_error, fit.deviations)
    columns: dict[str, Any] = {
        "posterior": np.exp(weighing.log_posterior),
        "log_bf": log_bf - log_bf[reference],
        "log_bf_error": relative_error,
        "log_bf_m": log_bf_m,
        "log_bf_m_error": log_bf_m_error,
        "log_bf_intercept": log_bf,
        "error": error,
        "method": np.array(["exact", "sampled"], object)[sampled.astype(int)],
        "imprecise": ~(np.maximum(error, relative_error) <= plan.tolerance),
    }
    columns |= (
        _constrained_columns(plan, averaging, weighing, reference) if fit.constraints else _no_orders(len(log_bf))
    )
    return pd.DataFrame({**planned_models(plan, averaging), **columns})


def _no_orders(models: int) -> dict[str, np.ndarray]:
    """The columns of order constraints, for models that have none."""
    return {
        field.key: np.full(models, None if field.holds is Quantity.BOUND else np.nan)
        for field in MODELS
        if field.orders_only and field.key != "order"
    }


def _constrained_columns(plan: Plan, averaging: Averaging, weighing: Weighing, reference: int) -> dict[str, Any]:
    fit, models = weighing.fit, range(len(plan.models))
    relative = [weighing.between(model, reference) for model in models]
    against_rest = [weighing.odds(averaging.against_rest(model))[1] for model in models]
    posterior, posterior_bound = zip(*map(weighing.posterior, models, against_rest), strict=True)
    own = [fit.constraints.get(model) for model in models]
    return {
        "posterior": posterior,
        "log_bf": _field(relative, "log_bf"),
        "log_bf_error": _field(relative, "error"),
        "log_bf_m": _field(against_rest, "log_bf"),
        "log_bf_m_error": _field(against_rest, "error"),
        "imprecise": ~(np.maximum(fit.fitted_error, _field(relative, "fitted_error")) <= plan.tolerance),
        "bound": _bounds(relative),
        "bound_m": _bounds(against_rest),
        "bound_posterior": pd.Series(posterior_bound, dtype=object),
        "constraint_prior_probability": np.exp([found.prior.log if found else np.nan for found in own]),
        "constraint_posterior_probability": np.exp([found.posterior.log if found else np.nan for found in own]),
        "constraint_log_bf": [found.log_bf if found else np.nan for found in own],
        "constraint_error": [found.error if found else np.nan for found in own],
        "constraint_bound": pd.Series(["upper" if bounded else None for bounded in fit.bounded], dtype=object),
    }


def _inclusion(plan: Plan, terms: list[str], across: list[Weighed], matched: list[Weighed]) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    imprecise = np.zeros(len(terms), bool)
    for suffix, weighed in ("", across), ("_matched", matched):
        found = _columns(weighed)
        columns |= {key + suffix: found[field] for key, field in INCLUSION_FIELDS.items()}
        imprecise |= found["fitted_error"] > plan.tolerance
    return pd.DataFrame({"term": terms, **columns, "imprecise": imprecise})


def _comparisons(plan: Plan, weighed: list[Weighed]) -> pd.DataFrame:
    found = _columns(weighed)
    columns = {field: found[field] for field in COMPARISON_FIELDS}
    return planned_comparisons(plan).assign(**columns, imprecise=found["fitted_error"] > plan.tolerance)


def _ratio_of(decision: Decision, hypotheses: Hypotheses, weighing: Weighing, contrasts: pd.DataFrame) -> Ratio:
    """The Bayes factor on which a decision rests."""
    if decision.contrast is None:
        return weighing.odds(hypotheses.decisions[decision.name])[1]
    ((log_bf, error),) = contrasts.loc[contrasts["name"] == decision.contrast, ["log_bf", "error"]].to_numpy().tolist()
    return Ratio(log_bf, error, error, log_bf, log_bf)


def _decisions(plan: Plan, ratios: list[Ratio]) -> pd.DataFrame:
    outcomes = list(map(certain_outcome, plan.decisions, ratios))
    held = [rule.require in (None, found) for rule, found in zip(plan.decisions, outcomes, strict=True)]
    return planned_decisions(plan).assign(
        log_bf=_field(ratios, "log_bf"),
        error=_field(ratios, "error"),
        outcome=[found or "inconclusive" for found in outcomes],
        undecidable=np.array([found is None for found in outcomes], bool),
        held=np.array(held, bool),
        bound=_bounds(ratios),
    )


def _columns(weighed: Sequence[Weighed]) -> dict[str, Any]:
    odds, ratios = [pair[0] for pair in weighed], [pair[1] for pair in weighed]
    return {
        **{name: _field(odds, name) for name in ("prior_h1", "prior_h0", "posterior_h1", "posterior_h0")},
        **{name: _field(ratios, name) for name in ("log_bf", "error", "fitted_error")},
        "bound": _bounds(ratios),
    }


def _field(records: Sequence[Odds | Ratio], name: str) -> np.ndarray:
    return np.array([getattr(record, name) for record in records], float)


def _bounds(ratios: Sequence[Ratio]) -> pd.Series:
    return pd.Series([ratio.bound for ratio in ratios], dtype=object)
