"""What the engine is asked, and what it answers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bfmix.models.effects import Effect

MAX_DENSE_COLUMNS = 4000  # a matrix of this size holds 128 MB, and each point needs its Cholesky factor

Scales = Mapping[Effect, float]
"""A model as the engine takes it: its effects, each with the scale r of its g."""


@dataclass(frozen=True)
class Evidence:
    """One model's Bayes factor, and how well it is known."""

    log_bf: float  # against the intercept-only model
    error: float  # a standard error when sampled, a bound when exact
    method: Literal["exact", "sampled"]
    points: int = 0  # sampled points
    # The part of the error that other models may share, as each scramble's deviation. These are scaled so that the
    # covariance of two models' errors is the inner product of their deviations. The rest of `error` is independent.
    deviations: np.ndarray | None = field(default=None, compare=False)


class ModelError(Exception):
    """These data cannot be analysed with one of the models."""

    def __init__(self, model: int, effects: tuple[Effect, ...] = ()) -> None:
        super().__init__(model, effects)
        self.model = model  # its position among the models to fit
        self.effects = effects  # those at fault, where some are


class PerfectFit(ModelError):
    """The model leaves no residual variation, so its Bayes factor is infinite."""


class CollinearCovariates(ModelError):
    """X'X of the pooled effects is singular, so their prior is undefined."""


class DesignTooLarge(ModelError):
    """The dense part of the design has more than `MAX_DENSE_COLUMNS` columns."""


class TooManyCells(ModelError):
    """A logistic model has so many cells, or cells and coefficients, that its working arrays would not fit."""


@contextmanager
def blaming(position: int | np.ndarray) -> Iterator[None]:
    """Give any refusal of a model its position in a larger set: this one, or that which an array holds for it."""
    try:
        yield
    except ModelError as error:
        model = position if isinstance(position, int) else int(position[error.model])
        raise type(error)(model, error.effects) from None
