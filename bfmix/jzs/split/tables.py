"""The tables that a set of models needs.

A table belongs to one choice of a block's effects and their scales, and perhaps a random effect around them. With
lambda = 1 + c g for that random effect, h_k = g_k / lambda for the fixed ones, and tau = (N - 1) e^v, it is

    T(v) = E_g[lambda^(-d / 2) exp(-L(h) / 2 - tau Q(h) / (2 lambda))]
    L(h) = log det(I + H X'X),    Q(h) = y'y - y'X (X'X + H^-1)^-1 X'y

where d and y'y are the degrees of freedom and the sum of squares of the block's strata.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bfmix.jzs.cholesky import eliminate
from bfmix.jzs.evaluators import BATCH_ENTRIES
from bfmix.jzs.model_set import ModelSet, distinct_rows
from bfmix.jzs.split.layout import Block, Split, Stratum
from bfmix.models.effects import Effect

# Columns, over all the tables of a batch. Their grids then take some tens of megabytes.
BATCH_COLUMNS = 4000
BATCH_COLUMNS_WITH_RANDOM = 200
FLAT = 1e9  # h times a column's sum of squares, at which its prior is as good as flat and a Cholesky factor is safe


class RandomTerm(NamedTuple):
    """The random effect around a block."""

    effect: Effect
    scale: float
    coefficient: float  # c


@dataclass(frozen=True)
class Tables:
    """A batch of tables of one shape. An *axis* is one fixed g, and owns `widths` consecutive columns."""

    gram: np.ndarray  # (tables, columns, columns)
    cross: np.ndarray  # (tables, columns, copies)
    scales: np.ndarray  # (tables, axes)
    widths: np.ndarray
    random: RandomTerm | None
    df: float  # d
    squares: float  # y'y
    stratum: Stratum
    effects: tuple[Effect, ...]  # those of the block
    members: np.ndarray  # (tables, axes): each axis's effect among them; the first stands for all the pooled ones
    first_known: bool = False  # whether the first axis's g is known to be the square of its scale

    def __len__(self) -> int:
        return len(self.gram)

    def take(self, positions: np.ndarray) -> "Tables":
        return replace(
            self, **{name: getattr(self, name)[positions] for name in ("gram", "cross", "scales", "members")}
        )

    @property
    def copies(self) -> int:
        return self.cross.shape[2]

    @property
    def exact(self) -> bool:
        """With one fixed g, the stand-in is the table itself."""
        return len(self.widths) == 1

    @property
    def flat_h(self) -> np.ndarray:
        """For each table and axis, an h beyond which nothing changes but rounding."""
        return FLAT / self.by_axis(np.einsum("tjj->tj", self.gram), np.maximum)

    def posterior(self, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The covariance factor and the means of the effects, given h as (tables, axes)."""
        precision = self.gram.copy()
        np.einsum("tjj->tj", precision)[:] += 1 / np.repeat(h, self.widths, axis=1)
        covariance = np.linalg.inv(precision)
        return covariance, covariance @ self.cross

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Values for each axis, on the first axis, repeated for each of its columns."""
        return values if self.widths.max() == 1 else np.repeat(values, self.widths, axis=0)

    def by_axis(self, values: np.ndarray, combine: np.ufunc = np.add) -> np.ndarray:
        """Values for each column, on the last axis, combined within each axis."""
        if values.shape[-1] == len(self.widths):
            return values
        return combine.reduceat(values, np.cumsum(self.widths) - self.widths, axis=-1)

    def likelihood(self, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """L and Q as (tables, points), for the h of each column as (columns, tables, points)."""
        columns, _, points = h.shape
        size, diagonal = columns + self.copies, np.arange(columns)
        bordered = np.zeros((size, size, len(self), 1))
        bordered[:columns, :columns, :, 0], bordered[columns:, :columns, :, 0] = self.gram.T, self.cross.T
        bordered[:columns, columns:] = bordered[columns:, :columns].swapaxes(0, 1)
        log_det, residual = np.empty((2, len(self), points))
        room = max(BATCH_ENTRIES // size**2, 1)
        table_step = max(room // points, 1)
        for first in range(0, len(self), table_step):
            for start in range(0, points, room):
                chunk = np.s_[first : first + table_step, start : start + room]
                variances = h[:, *chunk]
                matrices = np.repeat(bordered[:, :, chunk[0]], variances.shape[2], axis=3)
                matrices[diagonal, diagonal] += 1 / variances
                pivots, rest = eliminate(matrices.reshape(size, size, -1), columns)
                log_det[chunk] = np.log(pivots.reshape(variances.shape) * variances).sum(axis=0)
                residual[chunk] = np.trace(rest).reshape(variances.shape[1:])
        return self.copies * log_det, self.squares + residual


class _Source(NamedTuple):
    """The models that have some effects of one block, with or without one random effect."""

    stratum: Stratum
    block: Block
    random: Effect | None
    users: np.ndarray
    scales: np.ndarray  # for each user, those of the block's effects and then that of the random effect


class Factors:
    """How each model's likelihood divides into tables and an orthogonal rest."""

    def __init__(self, split: Split, models: ModelSet) -> None:
        self._split = split
        self._effects = sorted({*models.effects, *split.effects})
        self._scales = np.zeros((len(models), len(self._effects)))
        self._scales[:, self._columns(models.effects)] = models.scales
        self._sources: list[_Source] = []

        self.feasible = ~models.having(set(models.effects) - split.effects)
        """Whether each model is a product of tables and an orthogonal rest."""
        self.sampled = np.zeros(len(models), bool)
        """Whether it needs a table with several fixed g's, or is tied."""
        self.covered = np.zeros((len(models), len(split.strata.df)), bool)
        """The strata that its tables hold."""
        self.rounding = np.zeros(len(models))
        pooled_strata = np.zeros(len(models), int)
        for stratum in split.unbalanced:
            pooled_strata += self._having([effect for effect in stratum.whole.effects if effect.pooled])
            self._divide(stratum)
        self.tied = pooled_strata > 1
        """Whether its covariate terms lie in several strata, so that it is a product only given their g."""
        self.sampled |= self.tied
        rest = self._scales[:, self._columns(models.effects)] * self.feasible[:, None]
        self.rest = ModelSet(models.effects, rest)
        """The models without the effects of their tables."""

    def _columns(self, effects: Sequence[Effect]) -> np.ndarray:
        return np.array([self._effects.index(effect) for effect in effects], np.intp)

    def _having(self, effects: Sequence[Effect]) -> np.ndarray:
        return np.asarray(self._scales[:, self._columns(effects)].any(axis=1))

    def _divide(self, stratum: Stratum) -> None:
        coefficients, whole = self._split.strata.coefficients, stratum.whole
        unbalanced = self._having([effect for block in stratum.blocks for effect in block.effects])
        self.rounding += unbalanced * stratum.rounding
        random_count = np.count_nonzero(self._scales[:, self._columns(stratum.random)], axis=1)
        wider = [effect for effect in stratum.random if np.count_nonzero(coefficients[effect]) > len(whole.strata)]
        self.feasible &= ~(unbalanced & ((random_count > 1) | self._having(wider)))
        for effect in stratum.random:
            self._extract(stratum, whole, effect, unbalanced & self._having([effect]))
        for block in stratum.blocks:
            self._extract(stratum, block, None, self._having(block.effects))

    def _extract(self, stratum: Stratum, block: Block, random: Effect | None, wanted: np.ndarray) -> None:
        """Move these effects of the wanted models into tables."""
        users = np.flatnonzero(wanted & self.feasible)
        if not len(users):
            return
        place = np.ix_(users, self._columns([*block.effects, random] if random else block.effects))
        scales = self._scales[place]
        self._scales[place] = 0
        self.covered[np.ix_(users, np.array(block.strata))] = True
        pooled = block.pooled
        axes = np.count_nonzero(scales[:, pooled : len(block.effects)], axis=1) + scales[:, :pooled].any(axis=1)
        self.sampled[users] |= axes > 1
        self._sources.append(_Source(stratum, block, random, users, scales))

    def tables(self, known_pooled: bool) -> tuple[list[Tables], sparse.csc_array]:
        """The batches, and whether each model uses each of their tables.

        All the models must be feasible, and any that are tied need `known_pooled`; see `tied.Parts`.
        """
        batches: list[Tables] = []
        users, numbers, count = [], [], 0
        for source in self._sources:
            firsts, kind = distinct_rows(source.scales)
            number = np.empty(len(firsts), np.intp)
            for kinds, batch in _batches(self._split, source, source.scales[firsts], known_pooled):
                number[kinds] = np.arange(count, count := count + len(kinds))
                batches.append(batch)
            users.append(source.users)
            numbers.append(number[kind])
        places = np.concatenate([np.zeros(0, np.intp), *users]), np.concatenate([np.zeros(0, np.intp), *numbers])
        return batches, sparse.csc_array((np.ones(len(places[0])), places), shape=(len(self.feasible), count))


def _batches(
    split: Split, source: _Source, scales: np.ndarray, known_pooled: bool
) -> Iterator[tuple[np.ndarray, Tables]]:
    """The tables with these rows of scales, in batches, each with the numbers of its rows."""
    block, strata = source.block, list(source.block.strata)
    fixed, pooled = scales[:, : len(block.effects)], block.pooled
    present = fixed > 0
    pooled_width = present[:, :pooled] @ block.widths[:pooled]
    other_widths = np.sort(present[:, pooled:] * block.widths[pooled:], axis=1)
    _, shape = distinct_rows(np.column_stack([pooled_width, other_widths, scales[:, len(block.effects) :]]))
    for alike in np.split(np.argsort(shape, kind="stable"), np.cumsum(np.bincount(shape))[:-1]):
        first = alike[0]
        widths, random = other_widths[first][other_widths[first] > 0], None
        if source.random:
            random = RandomTerm(source.random, scales[first, -1], split.strata.coefficients[source.random][strata[0]])
        columns = np.nonzero(np.repeat(present[alike], block.widths, axis=1))[1].reshape(len(alike), -1)
        room = BATCH_COLUMNS_WITH_RANDOM if random else BATCH_COLUMNS
        for chunk in np.array_split(np.arange(len(alike)), min(-(-columns.size // room), len(alike))):
            rows, chosen = alike[chunk], columns[chunk]
            tables = Tables(
                gram=block.gram[chosen[:, :, None], chosen[:, None]],
                cross=block.cross[chosen],
                scales=fixed[rows, pooled:][present[rows, pooled:]].reshape(len(rows), len(widths)),
                widths=widths,
                random=random,
                df=split.strata.df[strata].sum(),
                squares=split.shares[strata].sum(),
                stratum=source.stratum,
                effects=block.effects,
                members=pooled + np.nonzero(present[rows, pooled:])[1].reshape(len(rows), len(widths)),
            )
            if width := pooled_width[first]:
                tables = _with_pooled(tables, width, fixed[rows, :pooled].max(axis=1), split.strata.df.sum() + 1)
                tables = replace(tables, first_known=known_pooled)
            yield rows, tables


def _with_pooled(tables: Tables, width: int, scales: np.ndarray, rows: float) -> Tables:
    """Make the leading columns one more axis, and give them the cross-product N I, so that their prior is g I."""
    mix = np.tile(np.eye(tables.gram.shape[1]), (len(tables), 1, 1))
    mix[:, :width, :width] = np.linalg.inv(np.linalg.cholesky(tables.gram[:, :width, :width] / rows))
    return replace(
        tables,
        gram=mix @ tables.gram @ mix.mT,
        cross=mix @ tables.cross,
        scales=np.column_stack([scales, tables.scales]),
        widths=np.append(width, tables.widths),
        members=np.pad(tables.members, ((0, 0), (1, 0))),
    )
