"""Bayes factors between sets of models, where some models have order constraints.

Such a model shares the error of its unconstrained form and adds one of its own. Its Bayes factor may be known only as
an upper bound, and whatever depends on it then lies in a range.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bfmix.inference.fitting import Fit
from bfmix.logs import log_sum
from bfmix.models.averaging import Averaging, Odds, Sides, influence

NARROW = 0.05  # a range of a log Bayes factor up to this wide counts as error, and a wider one makes it a bound
NARROW_PROBABILITY = 0.001
FAR = 1e9  # stands for infinity, which would leave a side of bounded models without shares

Bound = Literal["upper", "lower", "unknown"]
"""What a value is, if it is not an estimate."""


@dataclass(frozen=True)
class Ratio:
    """A log Bayes factor. NaN is undefined."""

    log_bf: float = math.nan
    error: float = math.nan
    fitted_error: float = math.nan  # the part that the tolerance governs
    low: float = math.nan  # the range that the bounds on models leave open
    high: float = math.nan
    bound: Bound | None = None


class Weighing:
    def __init__(self, averaging: Averaging, fit: Fit) -> None:
        self._averaging, self.fit = averaging, fit
        self._highest = fit.log_bf
        self._lowest = self._highest - FAR * fit.bounded
        self.log_posterior = averaging.log_posterior(self._highest)

    def odds(self, sides: Sides) -> tuple[Odds, Ratio]:
        odds = self._averaging.odds(sides, self.log_posterior, self.fit.unshared_error, self.fit.deviations)
        if odds.log_bf is None or odds.error is None:
            return odds, Ratio()
        if not self.fit.constraints:
            log_bf, error = float(odds.log_bf), float(odds.error)
            return odds, Ratio(log_bf, error, error, log_bf, log_bf)
        ratio = self._ratio(sides, self._averaging.log_prior)
        if ratio.bound:  # the sides' probabilities are as open as their odds
            odds = replace(odds, posterior_h1=np.array(math.nan), posterior_h0=np.array(math.nan))
        return odds, ratio

    def between(self, model: int, other: int) -> Ratio:
        if model == other:
            return Ratio(0.0, 0.0, 0.0, 0.0, 0.0)
        return self._ratio(Sides(np.array([model]), np.array([other])), np.zeros(len(self._highest)))

    def errors_against(self, reference: int) -> np.ndarray:
        """The error of every model's Bayes factor against one of them, leaving aside any order constraints."""
        fit = self.fit
        errors = np.hypot(fit.unshared_error, fit.unshared_error[reference])
        if fit.deviations is not None:
            errors = np.hypot(errors, np.linalg.norm(fit.deviations - fit.deviations[reference], axis=1))
        errors[reference] = 0
        return errors

    def posterior(self, model: int, against_rest: Ratio) -> tuple[float, Bound | None]:
        """A model's probability, from its Bayes factor against all the others."""
        prior = self._averaging.prior[model]
        if not self.fit.bounded.any() or math.isnan(against_rest.low):
            return math.exp(self.log_posterior[model]), None
        log_odds = np.array([against_rest.low, against_rest.high]) + math.log(prior / (1 - prior))
        low, high = np.exp(-np.logaddexp(0, -log_odds)).tolist()
        if self.fit.bounded[model]:
            return high, "upper"
        return low, "lower" if high - low > NARROW_PROBABILITY else None

    def _ratio(self, sides: Sides, log_prior: np.ndarray) -> Ratio:
        def mean(log_bf: np.ndarray, side: np.ndarray) -> float:
            return float(log_sum(log_bf[side] + log_prior[side]) - log_sum(log_prior[side]))

        h1, h0 = ([mean(end, side) for end in (self._lowest, self._highest)] for side in sides)
        low = h1[0] - h0[1] if h1[1] - h1[0] < FAR / 2 else -math.inf
        high = h1[1] - h0[0] if h0[1] - h0[0] < FAR / 2 else math.inf
        errors = [self._errors(influence(sides, end + log_prior)) for end in (self._lowest, self._highest)]
        error, fitted = np.max(errors, axis=0).tolist()
        if high - low <= NARROW:
            return Ratio(h1[1] - h0[1], math.hypot(error, high - low), fitted, low, high)
        if math.isinf(low) and math.isinf(high):
            return Ratio(math.nan, math.nan, math.inf, low, high, "unknown")
        # Of two finite ends, the one nearer to no evidence claims less.
        if abs(low) < abs(high):
            return Ratio(low, error, fitted, low, high, "lower")
        return Ratio(high, error, fitted, low, high, "upper")

    def _errors(self, shares: np.ndarray) -> tuple[float, float]:
        """The whole error, and its part from the unconstrained fits, of which models with the same terms share one."""
        fit = self.fit
        shared = [] if fit.deviations is None else shares @ fit.deviations
        fitted = math.hypot(np.linalg.norm(np.bincount(fit.families, shares * fit.unshared_error)), *shared)
        of_orders = [shares[model] * evidence.error for model, evidence in fit.constraints.items()]
        return math.hypot(fitted, *of_orders), fitted
