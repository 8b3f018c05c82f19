"""From a plan and its rows to each model's Bayes factor against the intercept-only model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from bfmix.data.dataset import Dataset
from bfmix.errors import DataError, Place, SpecError, listing
from bfmix.jzs.design import Design
from bfmix.jzs.effects import (
    MAX_DENSE_COLUMNS,
    CollinearCovariates,
    DesignTooLarge,
    Effect,
    Evidence,
    ModelError,
    PerfectFit,
    Scales,
)
from bfmix.jzs.fit import fit_models, methods_for
from bfmix.models.terms import Model
from bfmix.spec.plan import Plan

Progress = Callable[[int, int], None]
"""Called with the steps done and their total."""


@dataclass(frozen=True)
class Fit:
    """The evidence for each of a plan's models, in their order."""

    evidence: tuple[Evidence, ...]

    @property
    def log_bf(self) -> np.ndarray:
        return np.array([model.log_bf for model in self.evidence])

    @property
    def error(self) -> np.ndarray:
        return np.array([model.error for model in self.evidence])


class Fitter:
    """One reading of the rows, which serves any plan with the same terms: other scales, tolerances or fewer models."""

    def __init__(self, plan: Plan, dataset: Dataset, *, jobs: int | None = None, progress: Progress | None = None):
        self.dataset = dataset
        self._jobs = jobs
        self._progress = progress
        codes = {name: factor.codes for name, factor in dataset.factors.items()}
        with self.explaining(plan, ()):
            self.design = Design(dataset.response, codes, dataset.covariates, plan.effects.values())

    def fit(self, plan: Plan) -> Fit:
        return self.fit_each([plan])[0]

    def fit_each(self, plans: Sequence[Plan]) -> list[Fit]:
        """Fit plans that share a tolerance. A model with the same scales in several of them is fitted once."""
        models: list[Model] = []
        requests: list[Scales] = []
        known: dict[object, int] = {}
        positions: list[list[int]] = [[] for _ in plans]
        for plan, found in zip(plans, positions, strict=True):
            for model, scales in zip(plan.models, model_scales(plan), strict=True):
                found.append(known.setdefault((model.terms, *scales.values()), len(requests)))
                if found[-1] == len(requests):
                    models.append(model)
                    requests.append(scales)
        with self.explaining(plans[0], models):
            progress = _counter(self._progress, len(requests))
            evidence = fit_models(self.design, requests, plans[0].tolerance, jobs=self._jobs, progress=progress)
        return [Fit(tuple(evidence[position] for position in found)) for found in positions]

    def methods(self, plan: Plan) -> list[str]:
        """Which path each model will take, without fitting."""
        return list(methods_for(self.design, model_scales(plan)))

    @contextmanager
    def explaining(self, plan: Plan, models: Sequence[Model]) -> Iterator[None]:
        """Turn the engine's refusal of one of `models` into a message about columns."""
        try:
            yield
        except ModelError as error:
            model = models[min(error.model, len(models) - 1)] if models else None
            raise DataError(_explanation(error, plan, model, self.dataset), Place(self.dataset.source)) from None


def model_scales(plan: Plan) -> list[Scales]:
    """Each model as the engine takes it."""
    coded = [(term, effect, plan.scale(term)) for term, effect in plan.effects.items()]
    for model in plan.models:
        if model.order is not None:
            message = f'model "{model.name}" has an order constraint, which cannot be fitted. Remove its `order`.'
            raise SpecError(message, Place(plan.source))
    return [{effect: scale for term, effect, scale in coded if term in model.terms} for model in plan.models]


def effect_label(plan: Plan, effect: Effect) -> str:
    return plan.variables.label(frozenset(effect.factors + effect.covariates))


def _counter(progress: Progress | None, total: int) -> Callable[[int], None] | None:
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
            f'{subject} fits "{plan.recipe.response}" perfectly, so its Bayes factor is infinite. Check for repeated '
            "rows and for a predictor that was computed from the response, or remove the model."
        )
    if isinstance(error, CollinearCovariates):
        terms = listing(effect_label(plan, effect) for effect in effects if effect.pooled)
        return (
            f"the covariate terms {terms} of {subject} are collinear: one is constant or follows from the others, "
            "so their prior is undefined. Remove one of them."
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
