"""The most probable coefficients of a model when each g is held fixed: ridge regression, or its logistic form.

They cost far less than posterior draws, and serve where only the sign of an effect is wanted.
"""

from collections.abc import Mapping

import numpy as np
import scipy  # which loads scipy.special on first use, so that most runs start without it
from scipy import sparse

from bfmix.jzs.design import Design
from bfmix.models.effects import Effect

SOLVED = 1e-7  # the residual of a linear system, relative to its right-hand side
MOST_GRADIENT_STEPS = 1000
CONVERGED = 1e-3  # the largest change in a cell's log odds in the last Newton step
MOST_NEWTON_STEPS = 30


def penalised_coefficients(design: Design, g: Mapping[Effect, float], *, binomial: bool) -> np.ndarray:
    """A value for each of the design's columns and then the intercept; all are NaN if the search does not converge.

    The effects that `g` lacks are 0. A normal response is standardised, and a binomial one is in log odds.
    """
    intercept = sum(map(len, design.columns.values()))
    columns = np.concatenate([*(design.columns[effect] for effect in g), [intercept]])
    precisions = [np.full(len(design.columns[effect]), 1 / g[effect]) for effect in g]
    penalty = sparse.diags_array(np.concatenate([*precisions, [0.0]]))
    coefficients = np.zeros(intercept + 1)
    if binomial:
        ones = sparse.csr_array(np.ones((len(design.cells), 1)))
        matrix = sparse.hstack([*(design.codings[effect].matrix() for effect in g), ones], format="csr")
        coefficients[columns] = _logistic_mode(design, matrix, penalty)
    else:
        products = design.gram[columns]
        coefficients[columns] = _solve(products[:, columns] + penalty, products[:, [-1]].toarray().ravel())
    return coefficients


def _logistic_mode(design: Design, matrix: sparse.csr_array, penalty: sparse.dia_array) -> np.ndarray:
    """Newton's method: each step solves (X'WX + penalty) step = X'(successes - expected) - penalty b."""
    cells = design.cells
    proportions = cells.response_units.centre + cells.response_units.spread * cells.means
    coefficients = np.zeros(matrix.shape[1])
    for _ in range(MOST_NEWTON_STEPS):
        fitted = scipy.special.expit(matrix @ coefficients)
        information = matrix.T @ sparse.diags_array(cells.counts * fitted * (1 - fitted)) @ matrix
        gradient = matrix.T @ (cells.counts * (proportions - fitted)) - penalty @ coefficients
        step = _solve(information + penalty, gradient)
        coefficients += step
        if not np.abs(matrix @ step).max() > CONVERGED:  # also if the step is NaN
            return coefficients
    return np.full(len(coefficients), np.nan)


def _solve(matrix: sparse.csr_array, right: np.ndarray) -> np.ndarray:
    """By conjugate gradients, since a factorisation fills in when random factors are crossed."""
    from scipy.sparse.linalg import cg

    scaling = sparse.diags_array(1 / matrix.diagonal())
    solution, failed = cg(matrix, right, rtol=SOLVED, maxiter=MOST_GRADIENT_STEPS, M=scaling)
    return np.full(len(right), np.nan) if failed else solution
