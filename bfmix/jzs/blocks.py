"""Eliminate the effects of one grouping factor, a small block for each of its levels.

Level i has columns Z_i = U_i R_i, with U_i orthonormal. With B_i = U_i'X for the other columns X,

    log det V = sum_i log det M_i,    X'V^-1 X = (X'X - sum_i B_i'B_i) + sum_i B_i' M_i^-1 B_i,    M_i = I + R_i G R_i'

M_i^-1 is at most I however large g is, so an empty cell costs no precision.
"""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bfmix.codes import representatives
from bfmix.jzs.cholesky import VECTORISED, packed_inverse, whiten
from bfmix.jzs.design import Design, diagonal_blocks
from bfmix.models.effects import Effect

MAX_TABLE = 16_000_000  # entries of the table that turns the sum over levels into one matrix product
CACHED_TABLE = 2_000_000  # entries of a table that stays in the processor's cache
MAX_BLOCK_ENTRIES = 30_000_000  # of all levels' blocks together, which bounds the memory
EMPTY_DIRECTION = 1e-12  # an eigenvalue of a block this small beside its largest is a rounded 0
CALL_OVERHEAD = 30_000  # rough nanoseconds a point, where each point needs its own calls to numpy
TABLE_ENTRIES_A_NANOSECOND = 20  # the speed of the matrix product with the table, and of building it


def dense_cost(columns: int) -> float:
    """Rough nanoseconds for one Cholesky factor. Costs steer choices in place of a clock, so results repeat."""
    return columns**3 / 12 if columns <= VECTORISED else 20_000 + 4 * columns**2 + columns**3 / 100


@dataclass(frozen=True)
class Grouping:
    """Effects whose groups each lie within one level of a grouping factor, so that they form its blocks."""

    effects: tuple[Effect, ...]
    parents: tuple[np.ndarray, ...]  # for each effect, the level that holds each of its groups
    level: np.ndarray  # of each cell
    levels: int
    size: int  # columns a block; levels with fewer are padded
    dense: int  # columns of the other random effects

    @property
    def cost(self) -> float:
        return self.levels * self.size**3 / 2 + dense_cost(self.dense + 4)


def choose_grouping(design: Design, random: Sequence[Effect]) -> Grouping:
    """The grouping that leaves the least work."""
    none = Grouping((), (), np.zeros(0, dtype=int), 0, 0, sum(design.codings[effect].count for effect in random))
    return min(groupings(design, random), key=lambda option: option.cost, default=none)


def groupings(design: Design, random: Sequence[Effect]) -> Iterator[Grouping]:
    """Each way to take some of these effects as blocks, if they fit in memory."""
    total = sum(design.codings[effect].count for effect in random)
    for names in sorted({effect.indicators for effect in random} | {(n,) for e in random for n in e.indicators}):
        level = design.cells.classes(names)
        effects, parents, size = [], [], 0
        for effect in random:
            coding = design.codings[effect]
            parent = level[representatives(coding.groups)]
            if np.array_equal(parent[coding.groups], level):
                effects.append(effect)
                parents.append(parent)
                size += int(np.bincount(parent).max()) * coding.width
        dense = total - sum(design.codings[effect].count for effect in effects)
        levels = int(level.max()) + 1
        if effects and levels * size**2 <= MAX_BLOCK_ENTRIES:
            yield Grouping(tuple(effects), tuple(parents), level, levels, size, dense)


def _block_diagonal(blocks: np.ndarray) -> sparse.csr_array:
    count = np.arange(len(blocks) + 1)
    return sparse.bsr_array((blocks, count[:-1], count)).tocsr()


class Blocks:
    """The factors R_i of a grouping's blocks. Levels with the same Z_i'Z_i form a *pattern*, and share one."""

    def __init__(self, design: Design, grouping: Grouping) -> None:
        self.effects = grouping.effects
        # `slots` picks each block's columns from the design's; a padded slot picks none.
        owner: list[int] = []
        positions = []
        for number, (effect, parent) in enumerate(zip(self.effects, grouping.parents, strict=True)):
            width, order = design.codings[effect].width, np.argsort(parent, kind="stable")
            rank = np.empty_like(order)
            rank[order] = np.arange(len(order)) - np.searchsorted(parent[order], parent[order])
            positions.append(((parent * grouping.size + len(owner) + rank * width)[:, None] + np.arange(width)).ravel())
            owner += [number] * (int(rank.max()) + 1) * width
        columns = np.concatenate([design.columns[effect] for effect in self.effects])
        shape = (grouping.levels * grouping.size, design.gram.shape[0])
        self.slots = sparse.csr_array((np.ones(len(columns)), (np.concatenate(positions), columns)), shape=shape)
        self.owner = np.array(owner)  # the effect of each slot

        self.products = self.slots @ design.gram  # Z_i'X for all the design's columns
        grams = diagonal_blocks(self.products @ self.slots.T, grouping.size)
        keys = grams.reshape(len(grams), -1).view(f"V{grams[0].nbytes}")[:, 0]
        _, firsts, self.pattern, self.repeats = np.unique(keys, True, True, True)
        self.grams = grams[firsts]  # Z'Z of each pattern
        values, vectors = np.linalg.eigh(self.grams)
        positive = values > EMPTY_DIRECTION * values[:, -1:]
        self.rank = max(int(positive.sum(axis=1).max()), 1)
        roots = np.sqrt(np.where(positive, values, 0))[:, -self.rank :, None]
        directions = vectors.mT[:, -self.rank :]
        self.factors = roots * directions  # R: (patterns, rank, size)
        inverses = np.divide(directions, roots, out=np.zeros_like(directions), where=roots > 0)
        self.projected = _block_diagonal(inverses[self.pattern]) @ self.products  # B for all the design's columns

        rows, cols = np.tril_indices(self.rank)
        self._diagonal = np.flatnonzero(rows == cols)
        pairs = self.factors[:, rows] * self.factors[:, cols]
        self._slopes = np.moveaxis(pairs @ np.eye(len(self.effects))[self.owner], 0, 1).reshape(-1, len(self.effects))

    def factorise(self, g: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For g as (effects, points): log det V, the growth of rounding errors, and M^-1/2 by pattern and point."""
        packed = (self._slopes @ g).reshape(-1, len(self.repeats) * g.shape[1])
        packed[self._diagonal] += 1
        pivots, whitener = whiten(packed, self.rank)
        log_det = self.repeats @ np.log(pivots).sum(axis=0).reshape(-1, g.shape[1])
        growth = self.repeats @ (packed[self._diagonal] / pivots).sum(axis=0).reshape(-1, g.shape[1])
        return log_det, growth, whitener

    def whitener_by_level(self, g: np.ndarray) -> np.ndarray:
        """M_i^-1/2 as (rank, rank, levels, points)."""
        return self.factorise(g)[2].reshape(self.rank, self.rank, -1, g.shape[1])[:, :, self.pattern]


class Complement:
    """X'V^-1 X for one model's other columns, by whichever sum over the levels suits their number."""

    def __init__(self, blocks: Blocks, basis: sparse.csr_array, gram: np.ndarray) -> None:
        self.blocks = blocks
        levels, rank, size = len(blocks.pattern), blocks.rank, len(gram)
        projected = blocks.projected @ basis
        entries = len(blocks.repeats) * rank * (rank + 1) * size * (size + 1) // 4
        sparse_cost = 8 * float(np.square(np.diff(projected.indptr).astype(float)).sum()) + 6 * size**2
        full_cost = levels * rank * size * (size / 60 + rank / 15 + 1)
        affordable = TABLE_ENTRIES_A_NANOSECOND * (min(sparse_cost, full_cost) + CALL_OVERHEAD)
        self._tabulated = entries <= min(MAX_TABLE, affordable)
        # It is built on first use, since a cheaper way may be chosen. `cached_property` would lock all instances.
        self._table: np.ndarray | None = None
        self._building = threading.Lock()
        if self._tabulated:
            self.projected = projected.toarray()
            cost = entries / TABLE_ENTRIES_A_NANOSECOND + size**2
            rows, cols = np.tril_indices(size)
            self._unpack = np.empty((size, size), dtype=np.intp)
            self._unpack[rows, cols] = self._unpack[cols, rows] = np.arange(len(rows))
        else:
            is_sparse = sparse_cost < full_cost or levels * rank * size > MAX_BLOCK_ENTRIES
            self.projected = projected if is_sparse else projected.toarray()
            cost = CALL_OVERHEAD + (sparse_cost if is_sparse else full_cost)
        self.cost = cost + len(blocks.repeats) * (rank**3 / 3 + 10 * rank)
        self._outside = gram - self.projected.T @ self.projected  # X'X - B'B
        # A table that outgrows the cache is read once a batch, so then larger batches pay.
        sharing = 6 if self._tabulated and entries > CACHED_TABLE else 1
        self.entries = max(size**2 / 4, len(blocks.repeats) * rank**2 / sharing)  # worked on at once, for each point

    def _tabulate(self) -> np.ndarray:
        """What each entry of each pattern's M^-1 adds to the lower triangle."""
        blocks, size = self.blocks, len(self._outside)
        projected = self.projected.reshape(-1, blocks.rank, size)
        rows, cols = np.tril_indices(size)
        pairs = list(zip(*np.tril_indices(blocks.rank), strict=True))
        table = np.empty((len(pairs), len(blocks.repeats), len(rows)))
        by_pattern = np.argsort(blocks.pattern, kind="stable")
        for repeats in np.unique(blocks.repeats):
            patterns = blocks.repeats == repeats
            alike = projected[by_pattern[patterns[blocks.pattern[by_pattern]]]].reshape(-1, repeats, blocks.rank, size)
            for position, (a, b) in enumerate(pairs):
                product = alike[:, :, a].mT @ alike[:, :, b]
                symmetric = product if a == b else product + product.mT
                table[position, patterns] = symmetric.reshape(len(alike), -1).take(rows * size + cols, axis=1)
        return table.reshape(-1, len(rows))

    def __call__(self, g: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For g as (effects, points): log det V, the growth of rounding, and X'V^-1 X as (columns, columns, points)."""
        log_det, growth, whitener = self.blocks.factorise(g)
        return log_det, growth, self.products(whitener)

    def products(self, whitener: np.ndarray) -> np.ndarray:
        """X'V^-1 X alone, from the last result of `Blocks.factorise`."""
        size, patterns = len(self._outside), len(self.blocks.repeats)
        if self._tabulated:
            with self._building:
                if self._table is None:
                    self._table = self._tabulate()
            inverses = packed_inverse(whitener).reshape(len(self._table), -1)
            if size <= VECTORISED:
                return (self._table.T @ inverses)[self._unpack] + self._outside[:, :, None]
            sums = np.take(inverses.T @ self._table, self._unpack, axis=1)
        else:
            each = whitener.reshape(*whitener.shape[:2], patterns, -1).transpose(3, 2, 0, 1)
            sums = np.empty((len(each), size, size))
            for point, by_pattern in enumerate(each):
                whitened = self.whitened(by_pattern)
                product = whitened.T @ whitened
                sums[point] = product.toarray() if sparse.issparse(product) else product
        sums += self._outside
        return np.moveaxis(sums, 0, 2)

    def whitened(self, by_pattern: np.ndarray) -> np.ndarray | sparse.csr_array:
        """M_i^-1/2 B_i at one point, stacked over the levels."""
        by_level = by_pattern[self.blocks.pattern]
        if sparse.issparse(self.projected):
            return _block_diagonal(by_level) @ self.projected
        return (by_level @ self.projected.reshape(len(by_level), self.blocks.rank, -1)).reshape(self.projected.shape)
