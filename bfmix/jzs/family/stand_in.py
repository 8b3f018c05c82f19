"""A cheap stand-in for L and Q of every model in a family, interpolated from about a hundred exact values.

Each entry of the random part is its value at an anchor, plus a curve for each random axis, plus a few terms for each
pair of axes. The curves are polynomials in the shrinkage exp(-x), beside the one term that grows without bound. They
are exact in a balanced design. The fixed g's are not interpolated: they enter by the formula in `random_part`.
"""

import numpy as np

from bfmix.jzs.family.random_part import RandomPart

# The nodes on each axis, as offsets in x from the anchor.
LOWEST = 3  # the likelihood there has fallen by 8 for each degree of freedom
NEAR_BELOW, NEAR_ABOVE = 2, 1.5  # in posterior SDs
MAX_WIDTH = 0.3  # on a wider axis the near nodes would no longer be near
HIGHEST = 8  # the slope of a strong fixed effect moves this far up in a model that lacks the effect
NODES_ABOVE = 5  # in geometric steps from near to highest
BELOW, ABOVE = 1, 2  # the positions of the two near nodes
COVARIANCE_NODES = [0, 2, 4, 6]  # C has many entries, but each counts for one degree of freedom, so fewer nodes do
FIRST_NODES, SECOND_NODES = [BELOW, ABOVE, BELOW], [BELOW, ABOVE, ABOVE]  # a pair's corners, one for each term
MAX_PAIR_SHRINKAGE = 2  # products of larger changes would be extrapolated too far
BATCH_ENTRIES = 100_000  # numbers at a time, to stay in the cache
MIN_BATCH = 512  # points; with fewer, the calls cost more than the cache saves


def _powers(first: np.ndarray, change: np.ndarray, count: int) -> np.ndarray:
    """`count` functions along a new first axis: `first`, and then the powers of `change` from 1."""
    basis = np.empty((count, *change.shape))
    basis[0], basis[1] = first, change
    for power in range(2, count):
        np.multiply(basis[power - 1], change, out=basis[power])
    return basis


def _pair_terms(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The products of two axes' shrinkages up to the third order, along a new first axis."""
    product = first * second
    return np.array([product, product * first, product * second])


def _solved(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Coefficients as (entries, functions * axes), from (functions, axes, nodes) and (axes, nodes, entries)."""
    coefficients = np.linalg.solve(np.moveaxis(basis, 0, 2), values)
    return np.ascontiguousarray(coefficients.transpose(2, 1, 0)).reshape(values.shape[2], basis[..., 0].size)


class StandIn:
    """The interpolated L and Q of a family. A term that a model lacks has t = -LIMIT in its points."""

    def __init__(self, part: RandomPart, anchor: np.ndarray) -> None:
        self.part = part
        widths = np.minimum(part.widths, MAX_WIDTH)
        self.anchor = np.maximum(anchor, widths)  # which leaves room for the nodes below
        self._depth = np.minimum(self.anchor, LOWEST)
        # Below this t the curves are held constant. The likelihood goes on falling there, so they overstate it.
        self.floor = np.where(self.anchor > LOWEST, part.t_of(self.anchor - self._depth), -np.inf)
        above = np.geomspace(NEAR_ABOVE * widths, HIGHEST, NODES_ABOVE, axis=1)
        nodes = np.column_stack([-self._depth, -np.minimum(NEAR_BELOW * widths, self._depth / 2), above])
        axes, self._terms = nodes.shape
        self._pairs = first, second = np.triu_indices(axes, 1)
        along = nodes[:, :, None] * np.eye(axes)[:, None]
        corners = along[first][:, FIRST_NODES] + along[second][:, SECOND_NODES]
        offsets = np.vstack([np.zeros(axes), along.reshape(-1, axes), corners.reshape(-1, axes)])

        vectors, covariances, rounding = part(self.anchor + offsets)
        part.require_distinct_columns(covariances[0])
        self.rounding = float(rounding[0])
        self.columns, self._exact_points = covariances.shape[1], len(offsets)
        self._fit_vectors(nodes, vectors)
        self._fit_covariances(nodes, covariances[: 1 + nodes.size].reshape(1 + nodes.size, -1))
        # Rough nanoseconds a point: for the Cholesky factor, for forming C, and for the terms of the curves.
        self.cost = self.columns**3 / 15 + self._covariance_curves.size / 30 + 3 * len(offsets)

    def _fit_vectors(self, nodes: np.ndarray, vectors: np.ndarray) -> None:
        """Interpolate L_0, Q_0 and b, from their values at the anchor, along each axis and at each pair's corners."""
        (first, second), axes, shrinkage = self._pairs, len(nodes), np.expm1(-nodes)
        self._vector, changes = vectors[0], vectors[1:] - vectors[0]
        on_axes = changes[: nodes.size].reshape(*nodes.shape, -1)
        self._vector_curves = _solved(_powers(nodes, shrinkage, self._terms), on_axes)

        in_pairs = changes[nodes.size :].reshape(len(first), len(FIRST_NODES), len(self._vector))
        in_pairs = in_pairs - on_axes[first][:, FIRST_NODES] - on_axes[second][:, SECOND_NODES]
        terms = _pair_terms(shrinkage[first][:, FIRST_NODES], shrinkage[second][:, SECOND_NODES])
        self._vector_pairs = _solved(terms, in_pairs)

        # For L_0 and Q_0 alone it is quicker to hold these as a matrix of each shrinkage against each and its square.
        products, first_squared, second_squared = self._vector_pairs[:2].reshape(2, 3, len(first)).swapaxes(0, 1)
        self._scalar_pairs = np.zeros((2, axes, 2 * axes))
        self._scalar_pairs[:, first, second] = products
        self._scalar_pairs[:, second, axes + first] = first_squared
        self._scalar_pairs[:, first, axes + second] = second_squared

    def _fit_covariances(self, nodes: np.ndarray, covariances: np.ndarray) -> None:
        """Interpolate the flattened C, from its values at the anchor and along each axis."""
        self._covariance = covariances[0]
        on_axes = (covariances[1:] - covariances[0]).reshape(*nodes.shape, self.columns**2)
        basis = _powers(np.expm1(nodes), np.expm1(-nodes), len(COVARIANCE_NODES))
        self._covariance_curves = _solved(basis[..., COVARIANCE_NODES], on_axes[:, COVARIANCE_NODES])
        self._variance_curves = self._covariance_curves[:: self.columns + 1].copy()

    def _bases(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The terms of the curves of L_0, Q_0 and b; the shrinkages for the pairs; and the terms of C's curves."""
        x = np.log1p(np.exp(t[self.part.fixed_axes :]) * self.part.rates[:, None])
        shifts = np.maximum(x - self.anchor[:, None], -self._depth[:, None])
        shrinkage = np.expm1(-shifts)
        curves = _powers(shifts, shrinkage, self._terms)
        covariance_curves = curves[: len(COVARIANCE_NODES)].copy()
        covariance_curves[0] = np.expm1(shifts)
        shrinkage = np.minimum(shrinkage, MAX_PAIR_SHRINKAGE)
        return curves.reshape(-1, t.shape[1]), shrinkage, covariance_curves.reshape(-1, t.shape[1])

    def _vectors(self, curves: np.ndarray, shrinkage: np.ndarray) -> np.ndarray:
        """L_0, Q_0 and b, as rows."""
        pairs = _pair_terms(*(shrinkage[each] for each in self._pairs)).reshape(-1, curves.shape[1])
        return self._vector_curves @ curves + self._vector_pairs @ pairs + self._vector[:, None]

    def fixed_g(self, t: np.ndarray) -> np.ndarray:
        """The diagonal of G."""
        return np.exp(t[: self.part.fixed_axes])[self.part.column_axes]

    def whole(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """b as (points, columns), and C as (points, columns, columns)."""
        curves, shrinkage, covariance_curves = self._bases(t)
        covariances = covariance_curves.T @ self._covariance_curves.T + self._covariance
        return self._vectors(curves, shrinkage)[2:].T, covariances.reshape(-1, self.columns, self.columns)

    def diagonal(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """L_0 and Q_0 as rows, the diagonal of C, and each random axis's change in shrinkage from the anchor."""
        curves, shrinkage, covariance_curves = self._bases(t)
        partners = self._scalar_pairs @ np.vstack([shrinkage, np.square(shrinkage)])
        scalars = self._vector_curves[:2] @ curves + np.einsum("skn,kn->sn", partners, shrinkage)
        variances = self._variance_curves @ covariance_curves + self._covariance[:: self.columns + 1, None]
        return scalars + self._vector[:2, None], variances, shrinkage

    def __call__(self, t: np.ndarray) -> np.ndarray:
        """L and Q as rows, for t as (axes, points)."""
        batch = max(BATCH_ENTRIES // (self.columns**2 + self._exact_points), MIN_BATCH)
        return np.hstack([self._evaluate(t[:, start : start + batch]) for start in range(0, t.shape[1], batch)])

    def _evaluate(self, t: np.ndarray) -> np.ndarray:
        curves, shrinkage, covariance_curves = self._bases(t)
        vectors, g, size = self._vectors(curves, shrinkage), self.fixed_g(t), self.columns
        # A Cholesky factor of C + G, column by column, with b as a last row. Only its lower triangle is ever formed.
        factor, pivots = np.empty((size, size + 1, t.shape[1])), np.empty_like(g)
        for k in range(size):
            entries = slice(k * size + k, (k + 1) * size)
            column = factor[k, k:]
            np.matmul(self._covariance_curves[entries], covariance_curves, out=column[:-1])
            column[:-1] += self._covariance[entries, None]
            column[0] += g[k]
            column[-1] = vectors[2 + k]
            column -= np.einsum("jin,jn->in", factor[:k, k:], factor[:k, k])
            pivots[k] = column[0]
            column *= 1 / np.sqrt(pivots[k])
        return np.array([vectors[0] + np.log(pivots).sum(axis=0), vectors[1] + np.square(factor[:, -1]).sum(axis=0)])
