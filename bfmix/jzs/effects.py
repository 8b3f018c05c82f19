"""What the engine is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Effect(NamedTuple):
    """A term with its coding: the row-wise Kronecker product of its variables' columns. Names are sorted."""

    contrasts: tuple[str, ...] = ()  # factors coded by orthonormal sum-to-zero contrasts
    indicators: tuple[str, ...] = ()  # factors coded by one indicator a level
    covariates: tuple[str, ...] = ()
    random: bool = False  # whether any of its factors is random

    @property
    def factors(self) -> tuple[str, ...]:
        return self.contrasts + self.indicators

    @property
    def pooled(self) -> bool:
        """Whether it is one of the fixed terms with a covariate, which share one g."""
        return bool(self.covariates) and not self.random


Scales = Mapping[Effect, float]
"""A model, to the engine: its effects, each with the scale r of its g."""


@dataclass(frozen=True)
class Evidence:
    log_bf: float  # against the intercept-only model
    error: float  # a standard error when sampled, a bound when exact
    method: Literal["exact", "sampled"]
    points: int = 0  # sampled points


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


MAX_DENSE_COLUMNS = 4000
MAX_EFFECTS = 255
