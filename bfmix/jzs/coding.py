"""The columns X_k of each effect, kept sparse."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from scipy import sparse

from bfmix.jzs.cells import Cells
from bfmix.models.effects import Effect

CHUNK_ENTRIES = 2_000_000  # non-zero entries of X that are held at a time, which bounds the memory


@cache
def contrasts(levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal sum-to-zero contrasts, as the column and the value of each level's entries.

    The prior is the same in every orthonormal basis. Halving the levels again and again
    gives one with about log2(levels) entries a row, where Helmert's has up to `levels`.
    """
    depth = (levels - 1).bit_length()
    column, value = np.zeros((levels, depth), dtype=np.int64), np.zeros((levels, depth))
    spans = [(0, levels, 0)]
    for number, (start, stop, step) in enumerate(spans):
        middle = (start + stop) // 2
        left, right = middle - start, stop - middle
        column[start:stop, step] = number
        value[start:middle, step] = math.sqrt(right / (left * (left + right)))
        value[middle:stop, step] = -math.sqrt(left / (right * (left + right)))
        spans += [(a, b, step + 1) for a, b in ((start, middle), (middle, stop)) if b - a > 1]
    return column, value


class Coding:
    """The columns X_k of one effect.

    A *group* is an observed combination of the effect's indicator factors, such as one participant. Each group has
    `width` columns, one for each product of the other factors' contrasts.
    """

    def __init__(self, effect: Effect, cells: Cells, groups: np.ndarray) -> None:
        self.effect = effect
        self.cells = cells
        self.groups = groups
        self.group_count = int(groups.max()) + 1
        self.width = math.prod(cells.levels[name] - 1 for name in effect.contrasts)
        self.count = self.group_count * self.width
        self.entries_a_row = math.prod((cells.levels[name] - 1).bit_length() for name in effect.contrasts)

    def at(self, groups: np.ndarray, factors: Mapping[str, np.ndarray], slope: np.ndarray) -> sparse.csr_array:
        """The rows of X_k for these groups, levels of the contrast factors and products of the covariates."""
        column, value = groups[:, None], slope[:, None]
        for name in self.effect.contrasts:
            levels, codes = self.cells.levels[name], factors[name]
            level_column, level_value = contrasts(levels)
            column = (column[:, :, None] * (levels - 1) + level_column[codes][:, None, :]).reshape(len(groups), -1)
            value = (value[:, :, None] * level_value[codes][:, None, :]).reshape(len(groups), -1)
        starts = np.arange(len(groups) + 1) * self.entries_a_row
        return sparse.csr_array((value.ravel(), column.ravel(), starts), shape=(len(groups), self.count))

    def matrix(self, cells: slice = slice(None)) -> sparse.csr_array:
        """X_k, with one row for each of these cells."""
        groups = self.groups[cells]
        slope = np.ones(len(groups))
        for name in self.effect.covariates:
            slope = slope * self.cells.covariates[name][cells]
        return self.at(groups, {name: self.cells.factors[name][cells] for name in self.effect.contrasts}, slope)


def cross_products(cells: Cells, codings: Sequence[Coding]) -> sparse.csr_array:
    """[X 1 y]'[X 1 y] over the rows, with the effects' columns in the given order."""
    size = sum(coding.count for coding in codings) + 2
    gram = sparse.csr_array(([cells.pure_error], ([size - 1], [size - 1])), shape=(size, size))
    step = max(CHUNK_ENTRIES // (sum(coding.entries_a_row for coding in codings) + 2), 1)
    for start in range(0, len(cells), step):
        chunk = slice(start, start + step)
        last = sparse.csr_array(np.column_stack([np.ones_like(cells.means[chunk]), cells.means[chunk]]))
        matrix = sparse.hstack([*(coding.matrix(chunk) for coding in codings), last], format="csr")
        gram = gram + matrix.T.tocsr() @ (sparse.diags_array(cells.counts[chunk]) @ matrix)
    return gram
