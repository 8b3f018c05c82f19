"""L and Q for one random factor nested in another, such as people in laboratories, at a cost linear in both.

The inner factor's blocks are eliminated first, as in `blocks`, which leaves V_1. The outer factor's columns W are then
still block-diagonal, since no inner level meets two outer ones. With K_j = G^-1 + W_j'V_1^-1 W_j for outer level j,

    log det V = log det V_1 + sum_j log det(G K_j),    X'V^-1 X = X'V_1^-1 X - sum_j X'V_1^-1 W_j K_j^-1 W_j'V_1^-1 X
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bfmix.codes import representatives
from bfmix.jzs.blocks import (
    MAX_TABLE,
    TABLE_ENTRIES_A_NANOSECOND,
    Blocks,
    Complement,
    Grouping,
    choose_grouping,
    dense_cost,
    groupings,
)
from bfmix.jzs.cholesky import packed_inverse, whiten
from bfmix.jzs.design import Design, canonical, diagonal_blocks
from bfmix.jzs.evaluators import BATCH_ENTRIES, POINT_OVERHEAD, BlockEvaluator
from bfmix.models.effects import Effect

CHEAP_POINT = 3000  # rough nanoseconds; below this the sampler's own work on a point takes longer anyway


def cheapest_evaluator(design: Design, effects: Sequence[Effect]) -> BlockEvaluator:
    """The evaluator for a model's integral. Posterior draws need a plain `BlockEvaluator`."""
    options = [BlockEvaluator(design, effects)]
    if options[0].cost > CHEAP_POINT and (nesting := find_nesting(design, effects)):
        options.append(NestedEvaluator(design, effects, *nesting))
    return min(options, key=lambda evaluator: evaluator.cost)


def find_nesting(design: Design, effects: Sequence[Effect]) -> tuple[Grouping, Grouping] | None:
    """An inner and an outer grouping that share all the random effects between them, with the smallest blocks."""
    random = canonical(effect for effect in effects if effect.random)
    nestings = []
    for inner in groupings(design, random):
        outer = choose_grouping(design, [effect for effect in random if effect not in inner.effects])
        if outer.effects and not outer.dense and np.array_equal(_parents(inner, outer)[inner.level], outer.level):
            nestings.append((inner, outer))
    return min(nestings, key=lambda pair: sum(each.levels * each.size**3 for each in pair), default=None)


def _parents(inner: Grouping, outer: Grouping) -> np.ndarray:
    """The outer level of each inner one."""
    return outer.level[representatives(inner.level)]


class NestedEvaluator(BlockEvaluator):
    """An evaluator that eliminates both groupings, so that only the fixed columns are dense."""

    def __init__(self, design: Design, effects: Sequence[Effect], inner: Grouping, outer: Grouping) -> None:
        self._lay_out(design, effects, (*inner.effects, *outer.effects))
        self._inner, self._outer = Blocks(design, inner), Blocks(design, outer)
        self._inner_axes = self.block_axes[: len(inner.effects)]
        self._outer_axes = np.array(self.block_axes[len(inner.effects) :])[self._outer.owner]  # of each slot
        self._fixed = Complement(self._inner, self.basis, self.gram)

        # The inner levels of one pattern within one outer level share their M^-1, and so one place in the table.
        parents, patterns = _parents(inner, outer), len(self._inner.repeats)
        pairs, pair = np.unique(parents * patterns + self._inner.pattern, return_inverse=True)
        places = np.arange(len(pairs)) - np.searchsorted(pairs, pairs - pairs % patterns)
        self._patterns = np.zeros((outer.levels, places.max() + 1), dtype=np.intp)
        self._patterns[pairs // patterns, places] = pairs % patterns

        rank, columns = self._inner.rank, len(self.gram)
        inverse_entries = self._patterns.size * rank * (rank + 1) // 2
        table_entries = inverse_entries * outer.size * (outer.size + columns)
        outer_entries = outer.levels * outer.size * (outer.size + columns)
        self.cost = POINT_OVERHEAD + dense_cost(columns) + self._fixed.cost + table_entries / TABLE_ENTRIES_A_NANOSECOND
        self.cost += inverse_entries + outer_entries * (3 + outer.size / 2 + columns / 20)
        self.batch = max(int(BATCH_ENTRIES / max(self._fixed.entries, inverse_entries / 2, outer_entries / 2)), 1)
        if max(table_entries, table_entries // self._patterns.size * inner.levels) > MAX_TABLE:
            self.cost = np.inf
        else:
            self._tabulate(parents, places[pair])

    def _tabulate(self, parents: np.ndarray, places: np.ndarray) -> None:
        """W_j'V_1^-1 [W_j X], as what lies outside the inner blocks and what each entry of their M^-1 adds."""
        inner, outer = self._inner, self._outer
        levels, size = len(outer.pattern), len(outer.owner)
        own_columns = sparse.vstack([sparse.eye_array(size)] * levels)  # an inner level meets only its parent's
        basis = sparse.hstack([outer.slots.T @ own_columns, self.basis])
        projected = (inner.projected @ basis).toarray().reshape(len(parents), inner.rank, -1)  # B

        own = diagonal_blocks(outer.products @ outer.slots.T, size)
        self._outer_norms = np.einsum("jkk->kj", own)[:, :, None]
        self._outside = np.concatenate([own, (outer.products @ self.basis).toarray().reshape(levels, size, -1)], axis=2)
        np.subtract.at(self._outside, parents, projected[:, :, :size].mT @ projected)

        rows, cols = np.tril_indices(inner.rank)
        products = projected[:, :, None, :size, None] * projected[:, None, :, None, :]
        symmetric = products[:, rows, cols] + (rows != cols)[:, None, None] * products[:, cols, rows]
        table = np.zeros((*self._patterns.shape, *symmetric.shape[1:]))
        np.add.at(table, (parents, places), symmetric)
        self._table = np.ascontiguousarray(table.reshape(levels, -1, self._outside[0].size).mT)

    def after_blocks(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (levels, size, _), points = self._outside.shape, t.shape[1]
        log_det, growth, whitener = self._inner.factorise(np.exp(t[self._inner_axes]))
        inverses = packed_inverse(whitener).reshape(-1, len(self._inner.repeats), points).swapaxes(0, 1)
        products = self._table @ inverses[self._patterns].reshape(levels, -1, points)
        products = products.reshape(levels, size, -1, points) + self._outside[..., None]

        (rows, cols), log_g = np.tril_indices(size), t[self._outer_axes, None]
        packed = np.ascontiguousarray(products[:, rows, cols].swapaxes(0, 1))  # K
        packed[rows == cols] += np.exp(-log_g)
        pivots, outer_whitener = whiten(packed.reshape(len(rows), -1), size)
        pivots = pivots.reshape(size, levels, points)
        log_det += (np.log(pivots) + log_g).sum(axis=(0, 1))
        growth += (self._outer_norms / pivots).sum(axis=(0, 1))
        whitened = np.einsum("abjn,jbcn->jacn", outer_whitener.reshape(size, size, levels, -1), products[:, :, size:])
        by_point = np.ascontiguousarray(np.moveaxis(whitened, 3, 0)).reshape(points, levels * size, -1)
        return log_det, growth, self._fixed.products(whitener) - np.moveaxis(by_point.mT @ by_point, 0, 2)
