"""Cholesky factors of many matrices at once. The matrices' two axes come first, and the batch last.

A pivot that rounding has made negative gives NaN for that matrix alone.
"""

from contextlib import suppress

import numpy as np

VECTORISED = 40  # above this size, one LAPACK call a matrix is quicker
LARGE_BATCH, VECTORISED_IN_LARGE_BATCH = 40, 72  # with this many matrices at once, only above this size
HUGE = 1e100


def eliminate(matrices: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` pivots of each matrix, and the Schur complement of the rest. It overwrites its input."""
    if count and len(matrices) > (VECTORISED if matrices.shape[2] < LARGE_BATCH else VECTORISED_IN_LARGE_BATCH):
        return _eliminate_each(matrices, count)
    pivots = np.empty((count, matrices.shape[2]))
    for j in range(count):
        column = matrices[j:, j]
        column -= np.einsum("ikn,kn->in", matrices[j:, :j], matrices[j, :j])
        pivots[j] = column[0]
        column /= np.sqrt(pivots[j])
    below = matrices[count:, :count]
    return pivots, matrices[count:, count:] - np.einsum("ikn,jkn->ijn", below, below)


def _eliminate_each(matrices: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The same by numpy's LAPACK, which unlike scipy's lets other threads run meanwhile."""
    pivots, rest = np.full((count, matrices.shape[2]), np.nan), matrices[count:, count:].copy()
    # numpy factors only whole matrices. The first columns of a factor do not depend on the rest's diagonal, so a
    # huge one keeps the rest from failing.
    trailing = np.arange(count, len(matrices))
    matrices[trailing, trailing] = HUGE
    for point in range(matrices.shape[2]):
        with suppress(np.linalg.LinAlgError):
            factor = np.linalg.cholesky(matrices[:, :, point].T)
            pivots[:, point] = np.diag(factor)[:count] ** 2
            rest[:, :, point] -= factor[count:, :count] @ factor[count:, :count].T
    return pivots, rest


def solve_upper(upper: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve a stack of upper triangular systems, with the stack first. numpy's solver alone would factor them anew."""
    solution = np.empty_like(right)
    for start in reversed(range(0, upper.shape[1], VECTORISED)):
        rows, later = slice(start, start + VECTORISED), slice(start + VECTORISED, None)
        solution[:, rows] = np.linalg.solve(
            upper[:, rows, rows], right[:, rows] - upper[:, rows, later] @ solution[:, later]
        )
    return solution


def whiten(packed: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The pivots, and the inverse W of the Cholesky factor, from lower triangles packed row by row."""
    pivots, inverse = np.empty((size, packed.shape[1])), np.zeros((size, size, packed.shape[1]))
    for k in range(size):
        row = packed[k * (k + 1) // 2 : (k + 1) * (k + 2) // 2]
        solved = np.einsum("ijn,jn->in", inverse[:k, :k], row[:k])
        pivots[k] = row[k] - np.einsum("in,in->n", solved, solved)
        inverse[k, k] = 1 / np.sqrt(pivots[k])
        solved *= -inverse[k, k]
        np.einsum("in,ijn->jn", solved, inverse[:k, :k], out=inverse[k, :k])
    return pivots, inverse


def packed_inverse(whitener: np.ndarray) -> np.ndarray:
    """The inverse W'W of each matrix, packed like the input of `whiten`."""
    size = len(whitener)
    packed = np.empty((size * (size + 1) // 2, whitener.shape[2]))
    for k in range(size):
        row = packed[k * (k + 1) // 2 : (k + 1) * (k + 2) // 2]
        np.einsum("in,ijn->jn", whitener[k:, k], whitener[k:, : k + 1], out=row)
    return packed
