"""L(g) and Q(g) of one model, for a batch of points t = log g."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from bfmix.jzs.blocks import Blocks, Complement, Grouping, choose_grouping, dense_cost
from bfmix.jzs.cholesky import eliminate
from bfmix.jzs.design import NULL_EIGENVALUE, Design, canonical
from bfmix.jzs.effects import MAX_DENSE_COLUMNS, CollinearCovariates, DesignTooLarge
from bfmix.jzs.lost_cells import LEAST_BLOCK_SIZE, LostCellComplement, LostCells
from bfmix.models.effects import Effect
from bfmix.parallel import map_threads

EPSILON = float(np.finfo(float).eps)
MAX_ROUNDING = 0.05  # in log S; a point with more gets NaN
BATCH_ENTRIES = 250_000  # numbers in the working arrays of a batch: 2 MB, which stays in the cache
LEAST_VARIANCE = 1e-3  # of a product of standardised covariates, below which collinearity is judged absolutely
INVOLVED = 1e-3  # a column with this weight in a null vector is named as collinear
POINT_OVERHEAD = 200  # rough nanoseconds that a point costs however small the model is


class Values(NamedTuple):
    """What the likelihood needs at each point."""

    log_det: np.ndarray  # L
    residual: np.ndarray  # Q
    rounding: np.ndarray  # the error that rounding may have put in log S


class Evaluator(Protocol):
    """A way to compute L and Q for one model."""

    axes: list[tuple[Effect, ...]]  # the effects of each g
    cost: float  # rough nanoseconds a point

    def __call__(self, t: np.ndarray) -> Values:
        """`t` is (points, axes)."""


def axes_of(effects: Sequence[Effect]) -> list[tuple[Effect, ...]]:
    """The effects of each g: the pooled ones together, then each fixed one, then each random one."""
    ordered = canonical(effects)
    pooled = tuple(effect for effect in ordered if effect.pooled)
    single: list[tuple[Effect, ...]] = [(effect,) for effect in ordered if not effect.pooled]
    return [pooled, *single] if pooled else single


class StrataEvaluator:
    """The evaluator for an orthogonal design, whose cost does not depend on the number of rows."""

    def __init__(self, design: Design, effects: Sequence[Effect]) -> None:
        assert design.strata is not None
        self.axes = axes_of(effects)
        self.df, self.shares = design.strata.df, np.where(design.strata.df > 0, design.shares, 0)
        self.coefficients = np.array([design.strata.coefficients[effect] for (effect,) in self.axes])
        self.cost = 5.0 * len(self.df)

    def __call__(self, t: np.ndarray) -> Values:
        spreads = 1 + np.exp(t) @ self.coefficients
        return Values(np.log(spreads) @ self.df, (1 / spreads) @ self.shares, np.full(len(t), EPSILON * self.df.sum()))


def grouping_of(design: Design, effects: Iterable[Effect]) -> Grouping:
    """The grouping factor to eliminate in a model with these effects."""
    random = tuple(canonical(effect for effect in effects if effect.random))
    return design.latest("grouping", random, lambda: choose_grouping(design, random))


def checked_grouping(design: Design, effects: Sequence[Effect]) -> Grouping:
    """The grouping to eliminate, if what it leaves is small enough. Nothing large is built to find out."""
    grouping = grouping_of(design, effects)
    dense = [effect for effect in effects if effect not in grouping.effects]
    if sum(design.codings[effect].count for effect in dense) > MAX_DENSE_COLUMNS:
        raise DesignTooLarge(0, (max(canonical(dense), key=lambda effect: design.codings[effect].count),))
    return grouping


def pooled_whitener(design: Design, pooled: Sequence[Effect]) -> tuple[np.ndarray, np.ndarray]:
    """T and the column means m, so that (X - m) T has cross-product N I and its coefficients have covariance g I."""
    columns = np.concatenate([*(design.columns[effect] for effect in pooled), [design.gram.shape[0] - 2]])
    moments = design.gram[columns][:, columns].toarray() / design.cells.rows
    means = moments[-1, :-1]
    values, vectors = np.linalg.eigh(moments[:-1, :-1] - np.outer(means, means))
    if values[0] < NULL_EIGENVALUE * max(values[-1], LEAST_VARIANCE):
        involved = columns[:-1][np.abs(vectors[:, 0]) > INVOLVED]
        raise CollinearCovariates(0, tuple(e for e in pooled if np.isin(design.columns[e], involved).any()))
    return vectors / np.sqrt(values), means


class BlockEvaluator:
    """The evaluator for any design.

    It eliminates the blocks, the other random columns, the fixed columns and the intercept in turn, which leaves Q.
    """

    def __init__(self, design: Design, effects: Sequence[Effect]) -> None:
        grouping = checked_grouping(design, effects)
        self._lay_out(design, effects, grouping.effects)
        self.complement = self._cheapest_complement(design, grouping) if grouping.effects else None
        self.cost = dense_cost(len(self.gram)) + POINT_OVERHEAD + (self.complement.cost if self.complement else 0)
        self.batch = max(int(BATCH_ENTRIES / (self.complement.entries if self.complement else self.gram.size)), 1)

    def _lay_out(self, design: Design, effects: Sequence[Effect], in_blocks: Sequence[Effect]) -> None:
        """Order the axes, and the dense columns: those of the effects that are not in blocks."""
        self.rows = design.cells.rows
        self.axes = axes_of(effects)
        fixed = [k for k, axis in enumerate(self.axes) if not axis[0].random]
        crossed = [k for k, axis in enumerate(self.axes) if axis[0].random and axis[0] not in in_blocks]
        self.fixed_axes = len(fixed)
        self.block_axes = [self.axes.index((effect,)) for effect in in_blocks]
        counts = [sum(design.codings[effect].count for effect in self.axes[k]) for k in crossed + fixed]
        self.column_axes = np.repeat(np.array(crossed + fixed, dtype=int), counts)
        self.crossed_columns = sum(counts[: len(crossed)])

        self.basis = self._basis(design, [effect for k in crossed + fixed for effect in self.axes[k]])
        self.gram = (self.basis.T @ design.gram @ self.basis).toarray()
        self._norms = np.diag(self.gram)[:, None]

    def _cheapest_complement(self, design: Design, grouping: Grouping) -> Complement | LostCellComplement:
        random_axes = self.axes[self.fixed_axes :]
        blocks = design.latest("blocks", random_axes, lambda: Blocks(design, grouping))
        complement = Complement(blocks, self.basis, self.gram)
        if grouping.size >= LEAST_BLOCK_SIZE:
            lost = design.latest("lost cells", random_axes, lambda: LostCells(design, blocks))
            if lost.cost(len(self.gram)) < complement.cost:
                return LostCellComplement(lost, self.basis, self.gram)
        return complement

    def _basis(self, design: Design, dense: Sequence[Effect]) -> sparse.csr_array:
        """The dense columns, the intercept and y, as combinations of the design's columns."""
        size = design.gram.shape[0]
        columns = np.concatenate([*(design.columns[effect] for effect in dense), [size - 2, size - 1]])
        basis = sparse.csr_array((np.ones(len(columns)), (columns, np.arange(len(columns)))), (size, len(columns)))
        if pooled := [effect for effect in dense if effect.pooled]:
            whitener, means = pooled_whitener(design, pooled)
            place = slice(self.crossed_columns, self.crossed_columns + len(means))
            mix = sparse.eye_array(len(columns), format="lil")
            mix[place, place], mix[[-2], place] = whitener, -means @ whitener
            basis = basis @ mix.tocsr()
        return basis

    def after_random(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With V from the random effects alone: log det V, the growth of rounding, and [X 1 y]'V^-1 [X 1 y]."""
        batches = map_threads(
            self._after_random, [t[start : start + self.batch].T for start in range(0, len(t), self.batch)]
        )
        log_det, growth, matrices = (np.concatenate(field, axis=-1) for field in zip(*batches, strict=True))
        return log_det, growth, matrices

    def after_blocks(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same with V from the blocks alone, for t as (axes, points)."""
        if self.complement is None:
            return np.zeros(t.shape[1]), np.zeros(t.shape[1]), np.repeat(self.gram[:, :, None], t.shape[1], axis=2)
        return self.complement(np.exp(t[self.block_axes]))

    def _after_random(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        log_det, growth, matrices = self.after_blocks(t)
        crossed_log_det, crossed_growth, matrices = self._penalise(matrices, t, slice(0, self.crossed_columns))
        return log_det + crossed_log_det, growth + crossed_growth, matrices

    def _penalise(
        self, matrices: np.ndarray, t: np.ndarray, columns: slice
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Add 1/g to the leading columns and eliminate them: log det(I + G X'V^-1 X) = sum of log(g pivot)."""
        log_g = t[self.column_axes[columns]]
        diagonal = np.arange(len(log_g))
        matrices[diagonal, diagonal] += np.exp(-log_g)
        pivots, rest = eliminate(matrices, len(log_g))
        return (np.log(pivots) + log_g).sum(axis=0), (self._norms[columns] / pivots).sum(axis=0), rest

    def __call__(self, t: np.ndarray) -> Values:
        size = max(4 * BATCH_ENTRIES // (len(self.gram) - self.crossed_columns) ** 2, 1)
        with np.errstate(all="ignore"):
            batches = [self._evaluate(t[start : start + size]) for start in range(0, len(t), size)]
        return Values(*np.concatenate(batches, axis=1))

    def _evaluate(self, t: np.ndarray) -> np.ndarray:
        # Neighbours that differ only in fixed g's, as in a scan, share the costly part.
        fresh = np.append(True, np.diff(t[:, self.fixed_axes :], axis=0).any(axis=1))
        log_det, growth, matrices = (np.take(x, np.cumsum(fresh) - 1, axis=-1) for x in self.after_random(t[fresh]))
        fixed_log_det, fixed_growth, last = self.after_fixed(matrices, t)
        ones = last[0, 0] / self.rows
        residual = (last[1, 1] - last[1, 0] ** 2 / last[0, 0]) / self.rows
        rounding = EPSILON * (growth + fixed_growth + 1 / ones + self.rows / residual)
        values = np.array([log_det + fixed_log_det + np.log(ones), residual, rounding])
        return np.where((residual > 0) & (rounding < MAX_ROUNDING) & np.isfinite(values[0]), values, np.nan)

    def after_fixed(self, matrices: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What the fixed effects add to log det V and to the growth of rounding, and [1 y]'V^-1 [1 y]."""
        return self._penalise(matrices, t.T, slice(self.crossed_columns, len(self.column_axes)))
