"""The Bayes factor against c'theta = 0 within a model: the Savage-Dickey ratio, averaged over g.

Given g, the posterior density of c'theta at 0 is (2 pi v)^(-1/2) (1 + m^2 / (v Q))^(-(N-1)/2), with m and v its mean
and variance factor. Averaging that over the posterior of g fails when the evidence is strong, because the average
then comes from g's that the posterior never visits. So it is an integral of its own, with L + log(2 pi v) and
Q + m^2 / v in place of L and Q.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import Evidence, Scales
from bfmix.jzs.evaluators import BlockEvaluator
from bfmix.jzs.sampled.sampling import evidence_of, integrate
from bfmix.jzs.target import Target
from bfmix.models.effects import Effect
from bfmix.parallel import one_blas_thread

Weights = Mapping[Effect, np.ndarray]
"""c: a weight for each column of some fixed effects without covariates. Each effect has some weight that is not 0."""


class _ContrastEvaluator(BlockEvaluator):
    """L and Q of the integrand times the posterior density of c'theta at 0."""

    def __init__(self, design: Design, model: Scales, weights: Weights) -> None:
        super().__init__(design, list(model))
        all_weights = np.zeros(design.gram.shape[0])
        for effect, column_weights in weights.items():
            all_weights[design.columns[effect]] = column_weights
        self._weights = (all_weights @ self.basis)[self.crossed_columns :]

    def after_fixed(self, matrices: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # Carried through the elimination as one more column, c ends as -m against y and -v against itself.
        bordered = np.pad(matrices, ((0, 1), (0, 1), (0, 0)))
        bordered[-1, :-1] = bordered[:-1, -1] = self._weights[:, None]
        log_det, growth, last = super().after_fixed(bordered, t)
        mean = last[2, 0] * last[1, 0] / last[0, 0] - last[2, 1]
        variance = last[2, 0] ** 2 / last[0, 0] - last[2, 2]
        last[1, 1] += mean**2 / variance
        return log_det + np.log(2 * math.pi * variance), growth, last[:2, :2]


def merged_around(model: Scales, weights: Weights, merge: Callable[[Scales], Scales]) -> Scales:
    """The model with its aliases merged, except for the effects in the contrast."""
    others = merge({effect: scale for effect, scale in model.items() if effect not in weights})
    return {**others, **{effect: model[effect] for effect in weights}}


def log_prior_at_zero(model: Scales, weights: Weights) -> float:
    """The log prior density of c'theta at 0. Each effect adds an independent Cauchy variable to it."""
    return -math.log(math.pi * sum(model[effect] * float(np.linalg.norm(c)) for effect, c in weights.items()))


def null_evidence(design: Design, model: Scales, weights: Weights, tolerance: float) -> Evidence:
    """The evidence for the model given c'theta = 0, against the intercept alone, like that of `fit_models`."""
    merged = merged_around(model, weights, design.merged)
    with one_blas_thread():
        target = Target.of(design, merged, _ContrastEvaluator(design, merged, weights))
        evidence = evidence_of(integrate(target, tolerance / math.sqrt(2)))
    return replace(evidence, log_bf=evidence.log_bf - log_prior_at_zero(model, weights))
