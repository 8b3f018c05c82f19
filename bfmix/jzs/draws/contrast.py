"""The evidence for a model in which a contrast c'theta is 0, or in which it is positive.

Given g, the posterior density of c'theta at 0 is (2 pi v)^(-1/2) (1 + m^2 / (v Q))^(-(N-1)/2), with m and v its mean
and variance factor. Averaging that over the posterior of g fails when the evidence is strong, because the average
then comes from g's that the posterior never visits. So it is an integral of its own, with L + log(2 pi v) and
Q + m^2 / v in place of L and Q. The Savage-Dickey ratio then gives the evidence.

Likewise for a direction: given g, the probability that c'theta > 0 is that of Student's t below m / sqrt(v Q / (N-1)).
It multiplies the integrand, so no draws are counted, however strongly the data contradict the direction.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import scipy  # which loads scipy.special on first use, so that most runs start without it

from bfmix.jzs.design import Design
from bfmix.jzs.effects import Evidence, Scales
from bfmix.jzs.evaluators import BlockEvaluator, pooled_whitener
from bfmix.jzs.sampled.sampling import evidence_of, integrate
from bfmix.jzs.target import Target
from bfmix.models.effects import Effect
from bfmix.parallel import one_blas_thread

FAR_TAIL = -30.0  # below this t, a tail comes from its series: a normal's underflows at -38
TAIL_TERMS = 5  # of that series, which leave an error under 1e-13 there

Weights = Mapping[Effect, np.ndarray]
"""c: a weight for each column of some fixed effects. Each effect has some weight that is not 0."""


class _ContrastEvaluator(BlockEvaluator):
    """L and Q of the integrand times some function of the posterior of c'theta given g."""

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
        residual = last[1, 1] - last[1, 0] ** 2 / last[0, 0]
        added_log_det, added_residual = self.additions(mean, variance, residual)
        last[1, 1] += added_residual
        return log_det + added_log_det, growth, last[:2, :2]

    def additions(self, mean: np.ndarray, variance: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the function adds to L and to Q, given m, v and Q."""
        raise NotImplementedError


class _AtZero(_ContrastEvaluator):
    """The function is the density at 0."""

    def additions(self, mean: np.ndarray, variance: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.log(2 * math.pi * variance), mean**2 / variance


class _AboveZero(_ContrastEvaluator):
    """The function is the probability above 0."""

    def additions(self, mean: np.ndarray, variance: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        df = self.rows - 1
        log_probability = log_t_distribution(mean / np.sqrt(variance * residual / df), df)
        # A far tail falls as the density at 0 does. With that part in Q, L keeps the shape that the sampler expects.
        misfit = np.minimum(mean, 0) ** 2 / variance
        return -2 * log_probability - df * np.log1p(misfit / residual), misfit


def merged_around(model: Scales, weights: Weights, merge: Callable[[Scales], Scales]) -> Scales:
    """The model with its aliases merged, except for the effects in the contrast."""
    others = merge({effect: scale for effect, scale in model.items() if effect not in weights})
    return {**others, **{effect: model[effect] for effect in weights}}


def log_prior_at_zero(design: Design, model: Scales, weights: Weights) -> float:
    """The log prior density of c'theta at 0. Each g adds an independent Cauchy variable to it."""
    scale = sum(model[effect] * float(np.linalg.norm(c)) for effect, c in weights.items() if not effect.pooled)
    if any(effect.pooled for effect in weights):
        pooled = [effect for effect in model if effect.pooled]
        c = np.concatenate([weights.get(effect, np.zeros(len(design.columns[effect]))) for effect in pooled])
        scale += model[pooled[0]] * float(np.linalg.norm(c @ pooled_whitener(design, pooled)[0]))
    return -math.log(math.pi * scale)


def null_evidence(design: Design, model: Scales, weights: Weights, tolerance: float) -> Evidence:
    """The evidence for the model given c'theta = 0, against the intercept alone, like that of `fit_models`."""
    evidence = _integral(_AtZero, design, model, weights, tolerance)
    return replace(evidence, log_bf=evidence.log_bf - log_prior_at_zero(design, model, weights))


def half_evidence(design: Design, model: Scales, weights: Weights, tolerance: float) -> Evidence:
    """The evidence for the model given c'theta > 0, which holds half of the prior, against the intercept alone."""
    evidence = _integral(_AboveZero, design, model, weights, tolerance)
    return replace(evidence, log_bf=evidence.log_bf + math.log(2))


def _integral(
    evaluator: type[_ContrastEvaluator], design: Design, model: Scales, weights: Weights, tolerance: float
) -> Evidence:
    merged = merged_around(model, weights, design.merged)
    with one_blas_thread():
        target = Target.of(design, merged, evaluator(design, merged, weights))
        return evidence_of(integrate(target, tolerance / math.sqrt(2)))


def log_t_distribution(t: np.ndarray, df: int) -> np.ndarray:
    """The log of Student's distribution function, also where the function itself underflows."""
    far = np.minimum(t, FAR_TAIL)
    # The tail is the density times (df + t^2) / (df |t|) times 2F1(1/2, 1; df/2 + 1; -df / t^2).
    log_density = -(df + 1) / 2 * np.log1p(far**2 / df) - scipy.special.betaln(df / 2, 0.5) - math.log(df) / 2
    series = np.ones_like(far)
    for k in reversed(range(TAIL_TERMS)):
        series = 1 - series * (k + 0.5) / (df / 2 + 1 + k) * df / far**2
    log_tail = log_density + np.log((df + far**2) / (df * -far) * series)
    return np.where(t < FAR_TAIL, log_tail, np.log(scipy.special.stdtr(df, np.maximum(t, FAR_TAIL))))
