"""Preregistered rules on Bayes factors, applied only when numerical error cannot change the outcome."""

import math
from dataclasses import replace

import numpy as np

from bfmix.analyses.fitting import Fit, Fitter
from bfmix.analyses.hypotheses import Hypotheses
from bfmix.models.averaging import influence
from bfmix.spec.plan import Decision, Outcome, Plan

MARGIN = 4  # numerical errors between a Bayes factor and a threshold, for its side to be certain
ROUNDING = 1e-9  # in a log Bayes factor, whatever its stated error
STEP = 4  # each refit divides the error by this
FINEST_TOLERANCE = 1e-5


def outcome(decision: Decision, log_bf: float, error: float) -> Outcome | None:
    """The outcome, or None if the Bayes factor is too close to a threshold to tell."""
    support, against = math.log(decision.support), math.log(decision.against)
    if not min(abs(log_bf - support), abs(log_bf - against)) > MARGIN * error + ROUNDING:
        return None
    return "support" if log_bf > support else "against" if log_bf < against else "inconclusive"


def settle(plan: Plan, hypotheses: Hypotheses, fit: Fit, fitter: Fitter) -> Fit:
    """Refit the models behind each close decision at tighter tolerances, until it is certain or nothing is gained."""
    exhausted = np.zeros(len(plan.models), bool)
    while True:
        error = fit.error
        chosen = np.flatnonzero(_blurring(plan, hypotheses, fit) & ~exhausted & (error > FINEST_TOLERANCE))
        if not len(chosen):
            return fit
        tolerance = max(min(error[chosen].max(), plan.tolerance) / STEP, FINEST_TOLERANCE)
        chosen = chosen[error[chosen] > tolerance]
        refit = fitter.fit(replace(plan, models=tuple(plan.models[index] for index in chosen), tolerance=tolerance))
        exhausted[chosen] = ~(refit.error <= tolerance)
        evidence = list(fit.evidence)
        for index, better in zip(chosen, refit.evidence, strict=True):
            if better.error < error[index]:
                evidence[index] = better
        fit = Fit(tuple(evidence))


def _blurring(plan: Plan, hypotheses: Hypotheses, fit: Fit) -> np.ndarray:
    """The models whose errors leave a decision uncertain."""
    log_posterior, error = hypotheses.averaging.log_posterior(fit.log_bf), fit.error
    blurring = np.zeros(len(error), bool)
    for decision in plan.decisions:
        sides = hypotheses.decisions[decision.name]
        odds = hypotheses.averaging.odds(sides, log_posterior, error)
        assert odds.log_bf is not None and odds.error is not None
        if outcome(decision, float(odds.log_bf), float(odds.error)) is None:
            # Together, the models left out hold at most a tenth of the error.
            blurring |= np.abs(influence(sides, log_posterior)) * error >= odds.error / (10 * math.sqrt(len(error)))
    return blurring
