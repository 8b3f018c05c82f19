"""What every engine answers. There is one engine for each family of responses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfmix.jzs.cost import Seconds
from bfmix.jzs.design import Design
from bfmix.jzs.draws.contrast import Weights
from bfmix.jzs.draws.order import Constraint, ConstraintEvidence
from bfmix.jzs.draws.posterior import Draws
from bfmix.jzs.draws.sampler import Sampler
from bfmix.jzs.effects import Evidence, Scales
from bfmix.models.effects import Effect


@dataclass(frozen=True)
class Rows:
    """The data as an engine takes them, with one entry a row in each array."""

    response: np.ndarray  # for a binomial response, the number of successes
    factors: Mapping[str, np.ndarray]  # each row's level, numbered from 0 without gaps
    covariates: Mapping[str, np.ndarray]
    trials: np.ndarray | None = None  # behind each count of successes; None is one a row


class Engine(ABC):
    """Bayes factors and posterior draws for any models of one data set.

    An engine is sent to worker processes, so it keeps the cells of its `design` and not the rows.
    """

    design: Design

    @abstractmethod
    def __init__(self, rows: Rows, effects: Iterable[Effect]) -> None:
        """`effects` are those of all the models that will be asked about."""

    @abstractmethod
    def methods(self, models: Sequence[Scales]) -> Sequence[str]:
        """The path that each model takes, found without fitting."""

    @abstractmethod
    def foresee(self, models: Sequence[Scales], tolerance: float) -> Seconds:
        """The time that `fit` would take on one core, by its cause, found without fitting."""

    @abstractmethod
    def fit(
        self,
        models: Sequence[Scales],
        tolerance: float,
        *,
        jobs: int | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Sequence[Evidence]:
        """The evidence for each model against the intercept-only model."""

    @abstractmethod
    def null_evidence(self, model: Scales, weights: Weights, tolerance: float) -> Evidence:
        """The evidence for a model with one contrast fixed at 0, against the intercept-only model."""

    @abstractmethod
    def half_evidence(self, model: Scales, weights: Weights, tolerance: float) -> Evidence:
        """The evidence for a model that keeps only the half of its prior in which one contrast is positive."""

    @abstractmethod
    def order_evidence(self, model: Scales, constraint: Constraint, aim: float) -> ConstraintEvidence | None:
        """The prior and posterior probability of an order, or None if the prior one is too small to compute."""

    @abstractmethod
    def posterior(self, model: Scales) -> Sampler:
        """The source of one model's draws."""

    def draw_together(self, models: Sequence[Scales], owners: np.ndarray, size: int) -> Iterator[Draws] | None:
        """One draw from `models[k]` for each k in `owners`, `size` at a time, where that beats a sampler for each.

        None means that the engine has no such short cut for these models.
        """
        return None

    @classmethod
    def fit_responses(
        cls, layout: Rows, responses: np.ndarray, models: Sequence[Scales], tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Log Bayes factors and their errors, as (responses, models), with each response in place of the layout's."""
        effects = {effect for model in models for effect in model}
        fits = [cls(replace(layout, response=y), effects).fit(models, tolerance, jobs=1) for y in responses]
        log_bf = [[evidence.log_bf for evidence in fit] for fit in fits]
        return np.array(log_bf), np.array([[evidence.error for evidence in fit] for fit in fits])
