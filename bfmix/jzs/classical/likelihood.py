"""Maximum likelihood, for AIC and BIC: fixed effects are free, and each random effect has one variance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from bfmix.jzs.design import NULL_EIGENVALUE, Design
from bfmix.jzs.evaluators import BlockEvaluator
from bfmix.models.effects import Effect

DIFFERENCE = 1e-4  # the step of the central differences that give the gradient
BOUND = 12.0  # on asinh of an SD ratio; beyond it rounding swamps the deviance
STARTS = (0.7, 3.0)  # a small and a large SD ratio, on that scale, since the deviance may have two minima
LEAST_G = 1e-30  # stands for a variance of 0, whose log cannot be taken


@dataclass(frozen=True)
class MaximumLikelihood:
    """What AIC and BIC need of one model."""

    log_likelihood: float  # infinite for a model that can fit every row
    parameters: int  # independent fixed columns, variances and the residual variance


def maximum_likelihood(design: Design, effects: Sequence[Effect]) -> MaximumLikelihood:
    random = design.merged({effect: 1.0 for effect in effects if effect.random})
    evaluator = BlockEvaluator(design, [*(effect for effect in effects if not effect.random), *random])
    rows, fixed = design.cells.rows, slice(evaluator.crossed_columns, -1)
    values, vectors = np.linalg.eigh(evaluator.gram[fixed, fixed])
    independent = vectors[:, values > NULL_EIGENVALUE * values[-1]]
    parameters = independent.shape[1] + len(random) + 1
    if independent.shape[1] >= rows:
        return MaximumLikelihood(math.inf, parameters)
    # A term's precision sets the scale on which its SD ratio matters.
    units = np.array(
        [math.sqrt(design.codings[axis[0]].count / rows) for axis in evaluator.axes[evaluator.fixed_axes :]]
    )

    def deviance(x: np.ndarray) -> np.ndarray:
        """log det V + N log(RSS / N), at SD ratios units * sinh(x): linear near 0, logarithmic far from it."""
        t = np.hstack([np.zeros((len(x), evaluator.fixed_axes)), np.log((units * np.sinh(x)) ** 2 + LEAST_G)])
        log_det, _, matrices = evaluator.after_random(t)
        matrices = np.moveaxis(matrices, 2, 0)
        cross = independent.T @ matrices[:, :-1, -1:]
        explained = cross.mT @ np.linalg.solve(independent.T @ matrices[:, :-1, :-1] @ independent, cross)
        return log_det + rows * np.log((matrices[:, -1, -1] - explained[:, 0, 0]) / rows)

    def with_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
        steps = DIFFERENCE * np.eye(len(x))
        values = np.nan_to_num(deviance(np.vstack([x, x + steps, x - steps])), nan=1e300)
        return values[0], (values[1 : len(x) + 1] - values[len(x) + 1 :]) / (2 * DIFFERENCE)

    with np.errstate(all="ignore"):
        least = float(deviance(np.zeros((1, len(random))))[0])
        for start in STARTS if random else ():
            # The deviance is even in x, so a variance of 0 is an ordinary minimum and not an edge to stick to.
            bounds, options = [(-BOUND, BOUND)] * len(random), {"ftol": 1e-13, "gtol": 1e-5}
            optimum = minimize(with_gradient, np.full(len(random), start), jac=True, bounds=bounds, options=options)
            least = min(least, float(optimum.fun))
    spread = design.cells.response_units.spread
    return MaximumLikelihood(-(least + rows * (1 + math.log(2 * math.pi) + 2 * math.log(spread))) / 2, parameters)
