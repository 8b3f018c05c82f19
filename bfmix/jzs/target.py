"""The integrand: S(g) times the prior, over t = log g."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import Scales
from bfmix.jzs.evaluators import Evaluator, StrataEvaluator, Values
from bfmix.jzs.nesting import cheapest_evaluator
from bfmix.jzs.prior import log_prior
from bfmix.models.effects import Effect

LIMIT = 200.0  # on |t|; the prior alone leaves exp(-100) beyond it


def has_strata(design: Design, effects: Sequence[Effect] | Scales) -> bool:
    """Whether the likelihood of a model with these effects is a product over the design's ANOVA strata."""
    return design.strata is not None and not any(effect.covariates for effect in effects)


@dataclass(frozen=True)
class Target:
    """One model's integrand. Its integral is the Bayes factor against the intercept-only model."""

    evaluator: Evaluator
    scales: np.ndarray  # r of each axis
    df: int  # N - 1

    @classmethod
    def of(cls, design: Design, model: Scales, evaluator: Evaluator | None = None) -> "Target":
        build = StrataEvaluator if has_strata(design, model) else cheapest_evaluator
        evaluator = evaluator or build(design, list(model))
        return cls(evaluator, np.array([model[axis[0]] for axis in evaluator.axes]), design.cells.rows - 1)

    def __len__(self) -> int:
        return len(self.scales)

    def values(self, t: np.ndarray) -> Values:
        """L and Q at points of any shape (..., axes). NaN where rounding has destroyed them."""
        flat = self.evaluator(t.reshape(-1, len(self)).clip(-LIMIT, LIMIT))
        return Values(*(field.reshape(t.shape[:-1]) for field in flat))

    def log_prior(self, t: np.ndarray) -> np.ndarray:
        """The log prior density at points of any shape (..., axes)."""
        return log_prior(t.clip(min=-LIMIT), self.scales).sum(axis=-1)

    def log_density(self, t: np.ndarray, values: Values) -> np.ndarray:
        """The log integrand, which is -inf at a point that rounding has destroyed."""
        log_likelihood = -(values.log_det + self.df * np.log(values.residual)) / 2
        return np.nan_to_num(self.log_prior(t) + log_likelihood, nan=-np.inf, neginf=-np.inf)
