"""Exact Bayes factors of models that have only covariate terms, and so one g.

With p columns and a share Q = 1 - R^2 of the sum of squares left over,

    S(g) = (1 + N g)^((N - 1 - p) / 2) (1 + N g Q)^(-(N - 1) / 2)

Models that agree on their first terms share the elimination of those terms, so all subsets cost little more than a
few operations each.
"""

import math
from collections.abc import Iterator

import numpy as np

from bfmix.codes import combine, representatives
from bfmix.jzs.design import Design
from bfmix.jzs.effects import PerfectFit, blaming
from bfmix.jzs.evaluators import EPSILON, pooled_whitener
from bfmix.jzs.exact.grids import CHUNK, PERFECT, g_nodes
from bfmix.jzs.model_set import ModelSet
from bfmix.logs import log_sum
from bfmix.models.effects import Effect

CELLS_AT_A_TIME = 20_000  # bounds the memory of the dense columns
MODEL_ENTRIES = 8_000_000  # bounds the memory of the elimination
SUSPECT = 1e-7  # a model is tested for collinearity if one of its columns keeps less of its variance than this


def _triangle(design: Design, effects: list[Effect]) -> np.ndarray:
    """R of a QR factorisation of the centred [X y] / sqrt N. Cross-products would lose twice as many digits."""
    cells = design.cells
    width = sum(design.codings[effect].count for effect in effects) + 2
    triangle = np.zeros((2, width))
    triangle[-1, -1] = np.sqrt(cells.pure_error)
    for start in range(0, len(cells), CELLS_AT_A_TIME):
        chunk = slice(start, start + CELLS_AT_A_TIME)
        columns = [design.codings[effect].matrix(chunk).toarray() for effect in effects]
        rows = np.column_stack([np.ones_like(cells.means[chunk]), *columns, cells.means[chunk]])
        stacked = np.vstack([triangle, rows * np.sqrt(cells.counts[chunk, None])])
        triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
    return triangle[1:, 1:] / np.sqrt(cells.rows)


def _residuals(triangle: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Q of each model, and the least variance that any of its columns kept, by modified Gram-Schmidt.

    `present` is (models, columns). A branch is a choice among the columns so far, and holds what that leaves of the
    later columns and of y.
    """
    left, least, branch = triangle.T[:, :, None], np.ones(1), np.zeros(len(present), np.intp)
    for has_column in present.T:
        parent = branch
        branch = combine([has_column, parent], len(present))  # the branches that take the column come last
        members = representatives(branch)
        first = int(np.count_nonzero(~has_column[members]))
        column, least = left[0].take(parent[members[first:]], axis=1), least[parent[members]]
        left = left[1:].take(parent[members], axis=2)
        variance = np.einsum("rb,rb->b", column, column)
        np.minimum(least[first:], variance, out=least[first:])
        slopes = np.einsum("crb,rb->cb", left[:, :, first:], column) / np.maximum(variance, PERFECT)
        left[:, :, first:] -= slopes[:, None] * column
    return np.einsum("rb,rb->b", left[0], left[0])[branch], least[branch]


class CovariateModels:
    """Models whose effects are all pooled. It refuses one that is collinear or fits perfectly."""

    def __init__(self, design: Design, models: ModelSet) -> None:
        used = np.flatnonzero(models.present.any(axis=0))
        effects = [models.effects[k] for k in used]
        present = np.repeat(models.present[:, used], [design.codings[effect].count for effect in effects], axis=1)
        self._rows, self._columns = design.cells.rows, present.sum(axis=1)
        self._scales = models.scales[np.arange(len(models)), models.present.argmax(axis=1)]

        triangle = _triangle(design, effects)
        # Where the models are all subsets, most branches arise at the last few columns.
        size = len(models) if len(models) == 2 ** len(effects) - 1 else max(MODEL_ENTRIES // triangle.size, 1)
        chunks = [_residuals(triangle, present[start : start + size]) for start in range(0, len(models), size)]
        self._residual, least = np.concatenate(chunks, axis=1)
        for position in np.flatnonzero(least < SUSPECT).tolist():
            with blaming(position):
                pooled_whitener(design, list(models[position]))
        self._residual[self._columns == self._rows - 1] = 1  # S is 1 without residual degrees of freedom
        if self._residual.min() < PERFECT:
            raise PerfectFit(int((self._residual < PERFECT).argmax()))
        self.rounding = 10 * EPSILON * self._rows / np.sqrt(self._residual * least)
        """The error that rounding may have put in each log Bayes factor."""

    def log_bayes_factors(self, accuracy: float) -> np.ndarray:
        log_bf = np.empty(len(self._residual))
        for models, _, log_summands in self.summands(-math.log(accuracy)):
            log_bf[models] = log_sum(log_summands, axis=0)
        return log_bf

    def summands(self, cut: float) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For a few models at a time: their positions, the nodes in g, and the log summands as (nodes, models)."""
        kind = combine([self._columns, np.unique(self._scales, return_inverse=True)[1]], len(self._columns))
        for models in np.split(np.argsort(kind, kind="stable"), np.cumsum(np.bincount(kind))[:-1]):
            columns, df = int(self._columns[models[0]]), self._rows - 1
            g, log_weights = g_nodes(self._scales[models[0]], columns, 1 / self._residual[models].min(), cut)
            log_weights += (df - columns if df > columns else df) / 2 * np.log1p(self._rows * g)
            for chunk in np.array_split(models, -(-len(models) * len(g) // CHUNK)):
                logs = np.log1p(np.outer(self._rows * g, self._residual[chunk]))
                yield chunk, g, log_weights[:, None] - df / 2 * logs
