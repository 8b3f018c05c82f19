"""One model as a logistic regression: its cells, its coefficients and their priors.

The log odds are X b + Z u. The coefficients u belong to one grouping factor and form a small *block* for each of its
levels. The *dense* coefficients b are the rest: other random effects, then fixed effects, and last the intercept.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from bfmix.jzs.blocks import Blocks, Grouping, dense_cost
from bfmix.jzs.design import Design
from bfmix.jzs.draws.contrast import Weights
from bfmix.jzs.effects import TooManyCells
from bfmix.jzs.evaluators import axes_of, checked_grouping, pooled_whitener
from bfmix.models.effects import Effect

DENSE_SHARE = 0.15  # of non-zero entries, above which a full matrix multiplies faster than a sparse one

# Limits, which keep a model within about 2 GB and some minutes.
MAX_CELLS = 250_000
MAX_COUPLINGS = 4_000_000  # dense coefficients times the blocks' coefficients
MAX_PRODUCTS = 20_000_000  # pairs of non-zero entries in the rows of [X Z]
MAX_STAND_IN_COST = 3e8  # rough nanoseconds a point

# Rough nanoseconds, for a point or for a pair of draws.
SITE_COST = 20  # to interpolate one cell's site
PRODUCT_COST = 0.4  # of one entry of the tables of products
COUPLING_COST = 6  # to whiten one entry of X'WZ
FLOP_COST = 0.02  # within a matrix product

Matrix: TypeAlias = np.ndarray | sparse.csr_array


class Restriction(NamedTuple):
    """A contrast of the fixed effects that is held at 0, or to positive values."""

    weights: Weights
    positive: bool


@dataclass(frozen=True)
class Size:
    """How large a model is, found without building it."""

    grouping: Grouping
    cells: int
    dense: int  # coefficients
    row_entries: int  # non-zero ones in a row of [X Z]

    @classmethod
    def checked(cls, design: Design, effects: Sequence[Effect]) -> "Size":
        """The size of a model, which is refused if it is past a limit."""
        grouping = checked_grouping(design, effects)
        codings = [design.codings[effect] for effect in effects]
        dense = 1 + sum(coding.count for coding in codings if coding.effect not in grouping.effects)
        row_entries = 1 + sum(coding.count if coding.effect.pooled else coding.entries_a_row for coding in codings)
        size = cls(grouping, len(design.cells), dense, row_entries)
        too_large = size.cells > MAX_CELLS or size.couplings > MAX_COUPLINGS or size.products > MAX_PRODUCTS
        if too_large or size.stand_in_cost > MAX_STAND_IN_COST:
            raise TooManyCells(0)
        return size

    @property
    def couplings(self) -> int:
        """The entries of X'WZ."""
        return self.dense * self.grouping.levels * self.grouping.size

    @property
    def products(self) -> int:
        """The products of two entries of a row, over all cells."""
        return self.cells * self.row_entries * (self.row_entries + 1) // 2

    @property
    def entries(self) -> int:
        """The numbers in the largest working array of one point."""
        return max(self.cells, self.couplings, self.dense**2, self.grouping.levels * self.grouping.size**2)

    @property
    def stand_in_cost(self) -> float:
        """Rough nanoseconds for the stand-in at one point."""
        tables = SITE_COST * self.cells + PRODUCT_COST * self.products
        blocks = (
            self.couplings * (COUPLING_COST + FLOP_COST * self.dense) + self.grouping.levels * self.grouping.size**3
        )
        return tables + blocks + 3 * dense_cost(self.dense)


class Regression:
    """The matrices of one model.

    The standard logistic prior of the intercept is the likelihood of one success in two trials, so it is one more
    cell. Each cell's row has the sign that makes its log odds those of its rarer outcome, which avoids cancellation.
    """

    def __init__(
        self, design: Design, successes: np.ndarray, effects: Sequence[Effect], restriction: Restriction | None = None
    ) -> None:
        """The prior is not rescaled for a restriction: the integral is a density at 0, or the mass above it."""
        self.size = Size.checked(design, effects)
        self.axes = axes_of(effects)
        grouping = self.size.grouping
        self.levels, self.width = max(grouping.levels, 1), grouping.size

        # Each basis turns coefficients into those of the design's columns and its intercept.
        self.dense_basis, self.dense_axes = _dense_basis(design, self.axes, grouping)
        self.block_basis, self.block_axes = _block_basis(design, self.axes, grouping)
        self.dense = self.dense_basis.shape[1]
        self.penalised: Matrix = sparse.eye_array(self.dense - 1, self.dense, format="csr")  # those with a g
        self.log_constant = math.log(2 * math.pi) / 2  # left by the intercept, which has no normal prior
        self.truncated = restriction is not None and restriction.positive  # whether the last coefficient must be > 0
        if restriction:
            self._restrict(design, restriction)

        self.trials, successes = np.append(design.cells.counts, 2.0), np.append(successes, 1.0)
        self.rare = np.minimum(successes, self.trials - successes)
        rows = sparse.diags_array(np.where(self.rare < successes, -1.0, 1.0)) @ _rows(design, effects)
        x, self.z = (sparse.csr_array(rows @ basis) for basis in (self.dense_basis, self.block_basis))
        self.x = _compact(x)
        self.level = np.zeros(len(self.trials), int)  # the block of each cell; any will do where Z has no entry
        self.level[_row_numbers(self.z)] = self.z.indices % self.levels

        # Times the cells' precisions W, these tables give X'WX, Z'WZ and X'WZ. Symmetric ones are packed by rows.
        self.xx, self.zz, self.xz = _lower_products(x), self._block_products(), self._cross_products(x)
        # For each axis, which of the penalised dense coefficients and of a block's coefficients have its g.
        self.dense_members = np.eye(len(self.axes))[:, self.dense_axes]
        self.block_members = np.eye(len(self.axes))[:, self.block_axes]
        self.counts = self.dense_members.sum(axis=1) + self.levels * self.block_members.sum(axis=1)
        self.penalties = _lower_products(sparse.csr_array(self.penalised)) @ self.dense_members.T  # times 1 / g

        self.xt, self.zt, self.xxt, self.zzt, self.xzt = (m.T for m in (self.x, self.z, self.xx, self.zz, self.xz))
        self.lower, self.block_lower = np.tril_indices(self.dense), np.tril_indices(self.width)
        self.block_diagonal = np.flatnonzero(np.equal(*self.block_lower))
        self.unpack = np.empty((self.dense, self.dense), np.intp)
        self.unpack[self.lower] = self.unpack[self.lower[::-1]] = np.arange(len(self.lower[0]))

    def _restrict(self, design: Design, restriction: Restriction) -> None:
        """Rotate the dense coefficients so that the contrast is the last of them. If it is held at 0, drop it."""
        contrast = np.sum([c @ self.dense_basis[design.columns[e]] for e, c in restriction.weights.items()], axis=0)
        involved, norm = np.flatnonzero(contrast), float(np.linalg.norm(contrast))
        basis = np.eye(self.dense)
        basis[np.ix_(involved, involved)] = np.linalg.svd(contrast[None, involved])[2].T
        basis = np.delete(basis, involved[0], axis=1)  # what is left spans the plane on which the contrast is 0
        if restriction.positive:
            basis = np.column_stack([basis, contrast / norm])
        else:
            self.dense -= 1
            self.log_constant -= math.log(math.sqrt(2 * math.pi) * norm)
        rotation = sparse.csr_array(basis)
        self.dense_basis, self.penalised = self.dense_basis @ rotation, self.penalised @ rotation

    def _block_products(self) -> Matrix:
        cell, first, second, value = _pairs(self.z, self.z)
        first, second = first // self.levels, second // self.levels
        entry = (first * (first + 1) // 2 + second) * self.levels + self.level[cell]
        lower, count = first >= second, self.width * (self.width + 1) // 2 * self.levels
        return _compact(sparse.coo_array((value[lower], (entry[lower], cell[lower])), (count, len(self.trials))))

    def _cross_products(self, x: sparse.csr_array) -> Matrix:
        cell, dense, block, value = _pairs(x, self.z)
        shape = (self.dense * self.z.shape[1], len(self.trials))
        return _compact(sparse.coo_array((value, (dense * self.z.shape[1] + block, cell)), shape))


def softplus(x: np.ndarray) -> np.ndarray:
    """log(1 + e^x). A cell's log likelihood is rare * x - trials * softplus(x) at log odds x."""
    result = np.minimum(x, 40)  # beyond this the answer is x to all digits, and e^x could overflow
    np.exp(result, out=result)
    result += 1
    np.log(result, out=result)
    return np.maximum(result, x, out=result)


def _rows(design: Design, effects: Sequence[Effect]) -> sparse.csr_array:
    """The design's columns and the intercept, for each cell and then the intercept's prior. Unused columns are 0."""
    cells, columns = len(design.cells), design.gram.shape[0] - 1
    values, rows, positions = [np.ones(cells + 1)], [np.arange(cells + 1)], [np.full(cells + 1, columns - 1)]
    for effect in effects:
        matrix = design.codings[effect].matrix()
        values.append(matrix.data)
        rows.append(_row_numbers(matrix))
        positions.append(design.columns[effect][matrix.indices])
        if effect.pooled:  # the prior is that of the intercept with these columns centred, the log odds at their means
            values.append(design.cells.counts @ matrix / design.cells.rows)
            rows.append(np.full(matrix.shape[1], cells))
            positions.append(design.columns[effect])
    entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(positions))
    return sparse.csr_array(entries, (cells + 1, columns))


def _dense_basis(
    design: Design, axes: Sequence[tuple[Effect, ...]], grouping: Grouping
) -> tuple[sparse.csr_array, np.ndarray]:
    """The basis of the dense coefficients, and the axis of each but the intercept."""
    dense = [k for k in reversed(range(len(axes))) if axes[k][0] not in grouping.effects]
    owners = np.repeat(np.array(dense, int), [sum(design.codings[e].count for e in axes[k]) for k in dense])
    size = design.gram.shape[0] - 1
    columns = np.concatenate([*(design.columns[effect] for k in dense for effect in axes[k]), [size - 1]])
    basis = sparse.csr_array((np.ones(len(columns)), (columns, np.arange(len(columns)))), (size, len(columns)))
    if axes[0][0].pooled:  # the first axis, so its columns come right before the intercept
        whitener, means = pooled_whitener(design, axes[0])
        mix = np.block([[whitener, np.zeros((len(means), 1))], [-means @ whitener, 1]])
        basis = basis @ sparse.block_diag([sparse.eye_array(len(columns) - len(mix)), mix], format="csr")
    return basis, owners


def _block_basis(
    design: Design, axes: Sequence[tuple[Effect, ...]], grouping: Grouping
) -> tuple[sparse.csr_array, np.ndarray]:
    """The basis of the blocks' coefficients in the order (width, levels), and the axis of each place in a block."""
    if not grouping.effects:
        return sparse.csr_array((design.gram.shape[0] - 1, 0)), np.zeros(0, int)
    blocks = design.latest("logistic blocks", grouping.effects, lambda: Blocks(design, grouping))
    order = np.arange(grouping.levels * grouping.size).reshape(grouping.levels, -1).T.ravel()
    owners = np.array([axes.index((effect,)) for effect in grouping.effects])[blocks.owner]
    return sparse.csr_array(blocks.slots[order][:, :-1].T), owners


def _compact(matrix: sparse.sparray) -> Matrix:
    """The matrix in the form that multiplies faster."""
    return matrix.toarray() if matrix.nnz > DENSE_SHARE * math.prod(matrix.shape) else sparse.csr_array(matrix)


def _row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _pairs(left: sparse.csr_array, right: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each entry of `left` with each entry in the same row of `right`: their row, their columns and their product."""
    rows = _row_numbers(left)
    partners = np.diff(right.indptr)[rows]
    first = np.repeat(np.arange(left.nnz), partners)
    second = np.arange(len(first)) - np.repeat(np.cumsum(partners) - partners - right.indptr[rows], partners)
    columns = left.indices[first].astype(np.int64), right.indices[second].astype(np.int64)
    return rows[first], *columns, left.data[first] * right.data[second]


def _lower_products(matrix: sparse.csr_array) -> Matrix:
    """The table that turns weights of the rows into the packed lower triangle of M'WM."""
    row, first, second, value = _pairs(matrix, matrix)
    lower, entry = first >= second, first * (first + 1) // 2 + second
    shape = (matrix.shape[1] * (matrix.shape[1] + 1) // 2, matrix.shape[0])
    return _compact(sparse.coo_array((value[lower], (entry[lower], row[lower])), shape))
