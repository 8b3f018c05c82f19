"""From a plan and its rows to each model's Bayes factor against the intercept-only model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from bfmix.data.dataset import Dataset
from bfmix.errors import DataError, Place, SpecError, listing
from bfmix.inference.levels import models_place, order_pairs
from bfmix.inference.subset import subset
from bfmix.jzs.design import canonical
from bfmix.jzs.draws.order import AIM, Constraint, ConstraintEvidence
from bfmix.jzs.draws.readout import Reader
from bfmix.jzs.effects import (
    MAX_DENSE_COLUMNS,
    CollinearCovariates,
    DesignTooLarge,
    ModelError,
    PerfectFit,
    Scales,
    TooManyCells,
)
from bfmix.jzs.engine import Engine, Rows
from bfmix.jzs.model_set import EvidenceSet, ModelSet, distinct_rows
from bfmix.jzs.normal import NormalEngine
from bfmix.models.effects import Effect
from bfmix.models.terms import Model, Order, membership
from bfmix.parallel import map_tasks
from bfmix.spec.plan import Plan

CONSTRAINT_AIM = AIM / 0.001  # the error of an order's Bayes factor, as a multiple of the tolerance

Progress = Callable[[int, int], None]
"""Called with the steps done and their total."""


@dataclass(frozen=True)
class Fit:
    """The evidence for each of a plan's models, in their order."""

    evidence: EvidenceSet  # without any order constraint
    constraints: Mapping[int, ConstraintEvidence] = field(default_factory=dict)  # by the model's position

    @cached_property
    def log_bf(self) -> np.ndarray:
        of_orders = self._of_constraints(lambda constraint: constraint.log_bf)
        return self.evidence.log_bf + of_orders

    @property
    def fitted_error(self) -> np.ndarray:
        """The part of the error that the tolerance governs."""
        return self.evidence.error

    @property
    def deviations(self) -> np.ndarray | None:
        """The part of that which models share; see `Evidence`."""
        return self.evidence.deviations

    @property
    def unshared_error(self) -> np.ndarray:
        """The rest of it, which is independent between models with different terms."""
        return self.evidence.unshared_error

    @cached_property
    def error(self) -> np.ndarray:
        return np.hypot(self.fitted_error, self._of_constraints(lambda constraint: constraint.error))

    @cached_property
    def bounded(self) -> np.ndarray:
        """Where `log_bf` is only an upper bound."""
        return self._of_constraints(lambda constraint: constraint.bound) > 0

    @cached_property
    def families(self) -> np.ndarray:
        """The same number for models that share one unconstrained fit, and so its error."""
        return np.unique(self.evidence.log_bf, return_inverse=True)[1]

    def _of_constraints(self, value: Callable[[ConstraintEvidence], float]) -> np.ndarray:
        values = np.zeros(len(self.evidence))
        values[list(self.constraints)] = [value(constraint) for constraint in self.constraints.values()]
        return values


class Fitter:
    """Fits models to one data set, with the engine that the plan calls for.

    The rows are reduced once, and then serve any plan with the same terms: other scales, tolerances or fewer models.
    """

    def __init__(self, plan: Plan, dataset: Dataset, *, jobs: int | None = None, progress: Progress | None = None):
        self.dataset = dataset
        self._jobs = jobs
        self._progress = progress
        with self.explaining(plan, ()):
            self.engine = _engine_type(plan)(_engine_rows(dataset), plan.effects.values())
        self.design = self.engine.design
        self.reader = Reader(self.design, plan.variables.random)
        self.constraints: dict[Order, Constraint] = {
            model.order: Constraint.of(self.reader, order_pairs(plan, model, dataset), model.order.each)
            for model in plan.models
            if model.order
        }

    def fit(self, plan: Plan) -> Fit:
        return self.fit_each([plan])[0]

    def fit_each(self, plans: Sequence[Plan]) -> list[Fit]:
        """Fit plans that share their terms and tolerance. A model that several have, scales and all, is fitted once."""
        each = [unconstrained_scales(plan) for plan in plans]
        scales = np.vstack([models.scales for models in each])
        models = [model for plan in plans for model in plan.models]
        firsts = request = np.arange(len(models))  # the first model of each request, and each model's request
        if len(plans) > 1 or any(model.order for model in models):
            firsts, kind = distinct_rows(scales)
            firsts, request = np.sort(firsts), np.argsort(np.argsort(firsts))[kind]
        requests = ModelSet(each[0].effects, scales[firsts])
        constrained = {(int(request[k]), model.order): model for k, model in enumerate(models) if model.order}

        with self.explaining(plans[0], [models[first] for first in firsts.tolist()]):
            progress = counter(self._progress, len(requests) + len(constrained))
            evidence = EvidenceSet.of(self.engine.fit(requests, plans[0].tolerance, jobs=self._jobs, progress=progress))
        tasks = [(model, requests[position]) for (position, _), model in constrained.items()]
        orders = dict(zip(constrained, self._weigh_orders(plans[0], tasks, progress), strict=True))
        return [
            Fit(
                evidence[requested],
                {k: orders[int(requested[k]), model.order] for k, model in enumerate(plan.models) if model.order},
            )
            for plan, requested in zip(plans, np.split(request, np.cumsum(list(map(len, each)))[:-1]), strict=True)
        ]

    def _weigh_orders(
        self, plan: Plan, models: Sequence[tuple[Model, Scales]], advance: Callable[[int], None] | None
    ) -> Iterator[ConstraintEvidence]:
        tasks = [(scales, self.constraints[model.order]) for model, scales in models if model.order]
        results = map_tasks(partial(_weigh, self.engine, CONSTRAINT_AIM * plan.tolerance), tasks, jobs=self._jobs)
        with self.explaining(plan, ()):
            for (model, _), result in zip(models, results, strict=True):
                if result is None:
                    message = f'the order of "{model.name}" has too small a prior probability to compute.'
                    raise SpecError(f"{message} Use fewer inequalities.", models_place(plan))
                if advance:
                    advance(1)
                yield result

    def methods(self, plan: Plan) -> list[str]:
        """Which path each model will take, without fitting."""
        with self.explaining(plan, plan.models):
            methods = self.engine.methods(unconstrained_scales(plan))
        return ["sampled" if model.order else method for model, method in zip(plan.models, methods, strict=True)]

    def explaining(self, plan: Plan, models: Sequence[Model]) -> AbstractContextManager[None]:
        """Turn the engine's refusal of one of `models` into a message about columns."""
        return _explaining(plan, models, self.dataset)


def fit_responses(plans: Sequence[Plan], layout: Dataset, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log Bayes factors and their errors, as (responses, plans, models), of many responses on the same rows.

    The plans differ only in their scales. `responses` is (responses, rows), with NaN where a row is lost.
    """
    plan = plans[0]
    models = [scales for each in plans for scales in model_scales(each)]
    if np.isnan(responses).any():
        datasets = (subset(replace(layout, response=y), ~np.isnan(y), plan.recipe) for y in responses)
        batches = [(dataset, dataset.response[None]) for dataset in datasets]
    else:
        batches = [(layout, responses)]
    results = []
    for dataset, batch in batches:
        with _explaining(plan, plan.models * len(plans), dataset):
            results.append(_engine_type(plan).fit_responses(_engine_rows(dataset), batch, models, plan.tolerance))
    log_bf, error = np.concatenate(results, axis=1).reshape(2, len(responses), len(plans), -1)
    return log_bf, error


def _engine_type(plan: Plan) -> type[Engine]:
    """The one place where an engine is chosen."""
    if plan.recipe.is_binomial:
        from bfmix.jzs.logistic.engine import LogisticEngine

        return LogisticEngine
    return NormalEngine


def _engine_rows(dataset: Dataset) -> Rows:
    response = dataset.response if dataset.trials is None else np.rint(dataset.response * dataset.trials)
    codes = {name: factor.codes for name, factor in dataset.factors.items()}
    return Rows(response, codes, dataset.covariates, dataset.trials)


@contextmanager
def _explaining(plan: Plan, models: Sequence[Model], dataset: Dataset) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        model = models[min(error.model, len(models) - 1)] if models else None
        raise DataError(_explanation(error, plan, model, dataset), Place(dataset.source)) from None


def model_scales(plan: Plan) -> ModelSet:
    """Each model as the engine takes it, for analyses that have no place for an order constraint."""
    for model in plan.models:
        if model.order is not None:
            message = f'model "{model.name}" has an order constraint, which this analysis cannot take into account.'
            raise SpecError(f"{message} Remove that model.", Place(plan.source))
    return unconstrained_scales(plan)


def unconstrained_scales(plan: Plan) -> ModelSet:
    """Each model as the engine takes it, leaving aside any order constraint."""
    term_of = {effect: term for term, effect in plan.effects.items()}
    effects = canonical(term_of)
    terms = [term_of[effect] for effect in effects]
    return ModelSet(effects, membership(plan.models, terms) * np.array([plan.scale(term) for term in terms]))


def effect_label(plan: Plan, effect: Effect) -> str:
    return plan.variables.label(frozenset(effect.factors + effect.covariates))


def _weigh(engine: Engine, aim: float, task: tuple[Scales, Constraint]) -> ConstraintEvidence | None:
    return engine.order_evidence(*task, aim)


def counter(progress: Progress | None, total: int) -> Callable[[int], None] | None:
    """A function that adds finished steps to a running count, and reports it."""
    if progress is None:
        return None
    done = 0
    progress(done, total)

    def advance(finished: int) -> None:
        nonlocal done
        done += finished
        progress(done, total)

    return advance


def _explanation(error: ModelError, plan: Plan, model: Model | None, dataset: Dataset) -> str:
    subject = "the design" if model is None else f'model "{model.name}"'
    effects = error.effects or [effect for term, effect in plan.effects.items() if not model or term in model.terms]
    if isinstance(error, PerfectFit):
        return (
            f'{subject} fits "{plan.recipe.response}" perfectly, or to within rounding, so its Bayes factor is '
            "infinite or beyond reach. Check for repeated rows and for a predictor that was computed from the "
            "response, or remove the model."
        )
    if isinstance(error, CollinearCovariates):
        terms = listing(effect_label(plan, effect) for effect in effects if effect.pooled)
        return (
            f"the covariate terms {terms} of {subject} are collinear: one is constant or follows from the others, "
            "so their prior is undefined. Remove one of them."
        )
    if isinstance(error, TooManyCells):
        return (
            f"{subject} is too large for a binomial response (see the limits in the manual). Its size counts the "
            "distinct combinations of all the models' predictors. Round any covariate that differs from trial to "
            "trial, or remove random slopes or a crossed random factor."
        )
    assert isinstance(error, DesignTooLarge)
    used = {name for effect in effects for name in effect.factors}
    levels = {name: len(factor.levels) for name, factor in dataset.factors.items() if name in used}
    sizes = ", ".join(f'"{name}" has {levels[name]:,}' for name in sorted(levels, key=lambda name: -levels[name]))
    return (
        f"{subject} is too large: beside its largest grouping it needs more than {MAX_DENSE_COLUMNS:,} columns. "
        f"Of levels, {sizes}. If one of these columns is continuous, declare it under `covariates`; if it names "
        "participants or items, under `random`. Otherwise remove interactions or random slopes."
    )
