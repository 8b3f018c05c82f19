"""Draws of sigma and the dense coefficients by conjugate gradients, for large crossed factors.

Given g, the coefficients have the precision P / sigma^2, with P = X'V^-1 X + G^-1. If noise e has the covariance P,
then P^-1 e has the covariance P^-1, so a draw needs only to solve with P. One inverse, at a central g, is so good a
preconditioner that a few sparse products do that. The cost of a draw then grows with the square of the columns, where
a Cholesky factor's grows with their cube.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from bfmix.jzs.evaluators import BlockEvaluator

SOLVED = 0.01  # in posterior SDs: the error left in the worst direction, and so far less in a typical one
USUAL_PRODUCTS = 8  # with P and with the preconditioner, for one draw
RIDGE = 1e-10  # of its diagonal, added to a singular covariance so that it has a Cholesky factor

Operator = Callable[[np.ndarray], np.ndarray]


def iterative_cost(evaluator: BlockEvaluator) -> float:
    """Rough nanoseconds for one draw. Infinite without crossed random factors."""
    if evaluator.complement is None or not evaluator.crossed_columns:
        return np.inf
    return USUAL_PRODUCTS * ((evaluator.complement.blocks.projected @ evaluator.basis).nnz + evaluator.gram.size / 25)


def _inner(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("cn,cn->n", first, second)


def _conjugate_gradients(product: Operator, precondition: Operator, right: np.ndarray) -> np.ndarray:
    """Solve a different system for each column of `right`. scipy's solver takes only one at a time."""
    solution, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual)
    energy = _inner(residual, direction)  # about the squared error, in posterior SDs
    for _ in range(len(right)):
        if not (going := energy > SOLVED**2).any():
            break
        image = product(direction)
        step = np.divide(energy, _inner(direction, image), out=np.zeros_like(energy), where=going)
        solution += step * direction
        residual -= step * image
        preconditioned = precondition(residual)
        previous, energy = energy, _inner(residual, preconditioned)
        direction = preconditioned + np.divide(energy, previous, out=np.zeros_like(energy), where=going) * direction
    return solution


class IterativeSolver:
    """The posterior of sigma and the dense coefficients given g, for g's around `centre`."""

    def __init__(self, evaluator: BlockEvaluator, centre: np.ndarray) -> None:
        assert evaluator.complement is not None
        self._evaluator, self._blocks = evaluator, evaluator.complement.blocks
        self._gram, self._projected = sparse.csr_array(evaluator.gram), self._blocks.projected @ evaluator.basis
        outside = (evaluator.gram - self._projected.T @ self._projected)[:-1, :-1]
        self._outside_root = np.linalg.cholesky(outside + np.diag(RIDGE * (np.diag(evaluator.gram)[:-1] + 1)))

        products = evaluator.after_blocks(centre[:, None])[2][:, :, 0]
        self._information = np.diag(products)[:-1, None]
        penalty = self._penalties(centre[None])[:-1]
        self._scaling = np.sqrt(self._information + penalty)
        self._inverse = np.linalg.inv((products[:-1, :-1] + np.diagflat(penalty)) / self._scaling / self._scaling.T)
        mean = self._inverse @ (products[:-1, -1:] / self._scaling) / self._scaling
        self._start = np.vstack([-mean, [1]])  # the weights on [X y] that give the residual at the centre
        self._sigma = np.sqrt(products[-1] @ self._start / evaluator.rows)

    def _penalties(self, t: np.ndarray) -> np.ndarray:
        """The diagonal of G^-1 as (columns, points), with 0 for the intercept and for y."""
        return np.pad(np.exp(-t.T[self._evaluator.column_axes]), ((0, 2), (0, 0)))

    def __call__(self, t: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """One draw for each point: sigma, and the coefficients as (columns, points)."""
        blocks, points, penalties = self._blocks, len(t), self._penalties(t)
        whitener = blocks.whitener_by_level(np.exp(t[:, self._evaluator.block_axes].T))
        fitted = np.eye(blocks.rank)[:, :, None, None] - np.einsum("kaln,kbln->abln", whitener, whitener)  # I - M^-1
        by_level = len(blocks.pattern), blocks.rank, points
        scaling = np.sqrt(self._information + penalties[:-1])  # a g far from the centre mostly changes the diagonal

        def bordered_product(weights: np.ndarray) -> np.ndarray:
            """With P bordered by y, since X'V^-1 X = X'X - B'(I - M^-1) B."""
            in_blocks = np.einsum("abln,lbn->lan", fitted, (self._projected @ weights).reshape(by_level))
            return self._gram @ weights + penalties * weights - self._projected.T @ in_blocks.reshape(-1, points)

        def solve(right: np.ndarray) -> np.ndarray:
            return _conjugate_gradients(
                lambda vector: bordered_product(np.pad(vector, ((0, 1), (0, 0))))[:-1],
                lambda vector: self._inverse @ (vector / scaling) / scaling,
                right,
            )

        gradient = bordered_product(np.repeat(self._start, points, axis=1))
        shift = self._sigma * solve(gradient[:-1] / self._sigma)  # of the mean, from that at the centre
        residual_squares = self._start[:, 0] @ gradient - _inner(shift, gradient[:-1])
        sigma = np.sqrt(residual_squares / rng.chisquare(self._evaluator.rows - 1, points))

        # P is the sum of what lies outside the blocks, B'M^-1 B and G^-1. Each gets noise of its own.
        in_blocks = np.einsum("abln,lan->lbn", whitener, rng.standard_normal(by_level)).reshape(-1, points)
        noise = self._outside_root @ rng.standard_normal(shift.shape) + (self._projected.T @ in_blocks)[:-1]
        noise += np.sqrt(penalties[:-1]) * rng.standard_normal(shift.shape)
        return sigma, shift - self._start[:-1] + sigma * solve(noise)
