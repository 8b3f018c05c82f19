"""Eliminate large blocks that are nearly complete, at a cost that follows the cells they lack.

A complete block of a within design has a diagonal Z'Z = A, so it needs no factorisation. One that has lost m cells has
A^1/2 (I - F_i'F_i) A^1/2, where F_i has m rows. With B_i = A^-1/2 Z_i'X for the other columns X, and the shrinkages
S = (I + G A)^-1, Woodbury's identity leaves an m by m matrix K_i = (I - F_i F_i') + F_i S F_i' to factor:

    log det V = sum_i (log det K_i - log det S)
    X'V^-1 X = X'X - sum_i (B_i'(I - S) B_i + C_i' K_i^-1 C_i),    C_i = F_i (I - S) B_i

This holds for any design, since A is only a bound on the blocks' Z'Z. Where it is a loose one, m is large, and
`blocks.Complement` is cheaper.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bfmix.jzs.blocks import EMPTY_DIRECTION, MAX_TABLE, TABLE_ENTRIES_A_NANOSECOND, Blocks
from bfmix.jzs.cholesky import whiten
from bfmix.jzs.design import Design

LEAST_BLOCK_SIZE = 6  # smaller blocks are so quick to factor that looking for their lost cells would not pay
LEVEL_OVERHEAD = 50  # rough nanoseconds a point, for each level that has lost cells


class _Tables(NamedTuple):
    """The parts of K_i and C_i, for all the levels that have lost the same number of cells."""

    lost: int
    constant: np.ndarray  # I - F F', packed for `whiten`, as (entries, levels, 1)
    inner: np.ndarray  # what each effect's shrinkage adds to it, as (entries, levels, effects)
    cross: np.ndarray  # F B over each effect's columns, as (effects, levels * lost * other columns)


class LostCells:
    """The cells that each block lacks, as the rows of F."""

    def __init__(self, design: Design, blocks: Blocks) -> None:
        self.blocks = blocks
        # A column of orthonormal contrasts has this mean square over the cells of a complete block.
        mean_squares = [1 / math.prod(design.cells.levels[name] for name in e.contrasts) for e in blocks.effects]
        roots = np.sqrt(mean_squares)[blocks.owner]
        values, vectors = np.linalg.eigh(blocks.grams / np.outer(roots, roots))
        self.complete = values.max() * np.array(mean_squares)  # each effect's entry of A
        self.kept = np.where(values > EMPTY_DIRECTION * values.max(), values / values.max(), 0)  # 1 - diag(F F')
        self.factors = np.sqrt(1 - self.kept)[:, :, None] * vectors.mT  # F by pattern, and then rows of zeros
        self.counts = (1 - self.kept > EMPTY_DIRECTION).sum(axis=1)[blocks.pattern]  # m of each level

    def cost(self, columns: int) -> float:
        """Rough nanoseconds a point, for this many other columns. Infinite if the tables would be too large."""
        lost = self.counts[self.counts > 0]
        entries = len(self.complete) * columns * (int(lost.sum()) + columns)
        if entries + len(self.counts) * len(self.blocks.owner) * columns > MAX_TABLE:
            return math.inf
        each_level = LEVEL_OVERHEAD + 0.7 * lost**3 + lost * columns * (1 + columns / 30)
        return entries / TABLE_ENTRIES_A_NANOSECOND + float(each_level.sum()) + 2 * columns**2


class LostCellComplement:
    """X'V^-1 X for one model's other columns. It can take the place of a `blocks.Complement`."""

    def __init__(self, lost: LostCells, basis: sparse.csr_array, gram: np.ndarray) -> None:
        self.blocks, self._lost, self._basis, self._gram = lost.blocks, lost, basis, gram
        self.cost = lost.cost(len(gram))
        self.entries = float(lost.counts @ (lost.counts + len(gram)) + len(gram) ** 2) / 2  # as in a `Complement`
        self._membership = np.eye(len(lost.complete))[self.blocks.owner]  # (slots, effects)
        products = (self.blocks.products @ basis).toarray().reshape(len(lost.counts), -1, len(gram))
        scaled = products / np.sqrt(lost.complete)[self.blocks.owner, None]  # B
        by_slot = scaled.transpose(1, 2, 0) @ scaled.swapaxes(0, 1)
        self._explained = self._membership.T @ by_slot.reshape(len(by_slot), -1)  # B'B over each effect's columns
        self._tables = [self._tabulate(count, scaled) for count in np.unique(lost.counts).tolist() if count]

    @cached_property
    def projected(self) -> np.ndarray:
        """The other columns projected on the blocks, B of `blocks`. Only draws of the blocks' coefficients need it."""
        return (self.blocks.projected @ self._basis).toarray()

    def _tabulate(self, count: int, scaled: np.ndarray) -> _Tables:
        levels = self._lost.counts == count
        patterns, (rows, cols) = self.blocks.pattern[levels], np.tril_indices(count)
        factors = self._lost.factors[patterns, :count]
        constant = np.where(rows == cols, self._lost.kept[patterns][:, rows], 0).T[:, :, None]
        inner = ((factors[:, rows] * factors[:, cols]) @ self._membership).swapaxes(0, 1)
        cross = (factors * self._membership.T[:, None, None]) @ scaled[levels]
        return _Tables(count, constant, inner, cross.reshape(len(cross), -1))

    def __call__(self, g: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For g as (effects, points): log det V, the growth of rounding, and X'V^-1 X as (columns, columns, points)."""
        points, size = g.shape[1], len(self._gram)
        spread = g * self._lost.complete[:, None]
        shrinkage = 1 / (1 + spread)
        log_det = len(self._lost.counts) * self._membership.sum(axis=0) @ np.log1p(spread)
        growth, fitted = np.zeros(points), (spread * shrinkage).T  # I - S
        whitened, end = np.empty((points, self._lost.counts.sum(), size)), 0
        for lost, constant, inner, cross in self._tables:
            pivots, whitener = whiten((constant + inner @ shrinkage).reshape(len(inner), -1), lost)
            log_det += np.log(pivots).reshape(-1, points).sum(axis=0)
            # Each entry of K is a sum over the block's columns, and none is above 1.
            growth += len(self._membership) * (1 / pivots).reshape(-1, points).sum(axis=0)
            by_point = np.ascontiguousarray(whitener.reshape(lost, lost, -1, points).transpose(3, 2, 0, 1))
            product = (by_point @ (fitted @ cross).reshape(points, -1, lost, size)).reshape(points, -1, size)
            whitened[:, end : end + product.shape[1]] = product
            end += product.shape[1]
        explained = whitened.mT @ whitened + (fitted @ self._explained).reshape(points, size, size)
        return log_det, growth, np.subtract(self._gram[:, :, None], np.moveaxis(explained, 0, 2), order="C")
