"""Preregistered rules on Bayes factors, applied only when numerical error cannot change the outcome."""

import math
from dataclasses import replace

import numpy as np

from bfmix.inference.fitting import Fit, Fitter
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.weighing import Ratio, Weighing
from bfmix.models.averaging import influence
from bfmix.spec.plan import Decision, Outcome, Plan

MARGIN = 4  # numerical errors between a Bayes factor and a threshold, for its side to be certain
ROUNDING = 1e-9  # in a log Bayes factor, whatever its stated error
STEP = 4  # each refit divides the error by this
FINEST_TOLERANCE = 1e-5

SUPPORT, INCONCLUSIVE, AGAINST = 1, 0, -1
OUTCOMES: dict[int, Outcome] = {SUPPORT: "support", INCONCLUSIVE: "inconclusive", AGAINST: "against"}


def outcome_codes(decision: Decision, log_bf: np.ndarray) -> np.ndarray:
    """The side of the decision's thresholds on which each log Bayes factor lies, as a key of `OUTCOMES`."""
    reached = [log_bf >= math.log(decision.support), log_bf <= math.log(decision.against)]
    return np.select(reached, [SUPPORT, AGAINST], INCONCLUSIVE)


def outcome(decision: Decision, log_bf: float, error: float) -> Outcome | None:
    """The outcome, or None if the Bayes factor is too close to a threshold to tell."""
    margin = MARGIN * error + ROUNDING
    if math.isnan(log_bf) or not math.isfinite(margin):
        return None
    low, high = outcome_codes(decision, np.array([log_bf - margin, log_bf + margin])).tolist()
    return OUTCOMES[low] if low == high else None


def certain_outcome(decision: Decision, ratio: Ratio) -> Outcome | None:
    """The outcome, if it is the same over all the range that bounds leave open."""
    low, high = (outcome(decision, end, ratio.error) for end in (ratio.low, ratio.high))
    return low if low == high else None


def settle(plan: Plan, hypotheses: Hypotheses, fit: Fit, fitter: Fitter) -> Fit:
    """Refit the models behind each close decision at tighter tolerances, until it is certain or nothing is gained."""
    exhausted = np.zeros(len(plan.models), bool)
    while True:
        error = np.where(fit.bounded, np.inf, fit.error)
        chosen = np.flatnonzero(_blurring(plan, hypotheses, fit) & ~exhausted & (error > FINEST_TOLERANCE))
        if not len(chosen):
            return fit
        tolerance = max(min(error[chosen].max(), plan.tolerance) / STEP, FINEST_TOLERANCE)
        chosen = chosen[error[chosen] > tolerance]
        refit = fitter.fit(replace(plan, models=tuple(plan.models[index] for index in chosen), tolerance=tolerance))
        exhausted[chosen] = ~(refit.error <= tolerance) | refit.bounded
        better = np.flatnonzero(refit.fitted_error < fit.fitted_error[chosen])
        # The refit of an order has at least as many draws.
        constraints = {**fit.constraints, **{int(chosen[k]): order for k, order in refit.constraints.items()}}
        fit = Fit(fit.evidence.replaced(chosen[better], refit.evidence[better]), constraints)


def _blurring(plan: Plan, hypotheses: Hypotheses, fit: Fit) -> np.ndarray:
    """The models whose errors or bounds leave a decision uncertain."""
    weighing, error = Weighing(hypotheses.averaging, fit), fit.error
    blurring = np.zeros(len(error), bool)
    for decision in plan.decisions:
        if decision.contrast:  # which is refined on its own
            continue
        sides = hypotheses.decisions[decision.name]
        ratio = weighing.odds(sides)[1]
        if certain_outcome(decision, ratio) is None:
            shares = np.abs(influence(sides, weighing.log_posterior))
            # Together, the models left out hold at most a tenth of the error. Shared errors may add up in full.
            negligible = ratio.error / 10 / (math.sqrt(len(error)) if fit.deviations is None else len(error))
            blurring |= np.where(fit.bounded, shares > 0, shares * error >= negligible)
    return blurring
