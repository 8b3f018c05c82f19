"""The strata of a design's random effects, divided further by the fixed effects that lie within them.

Fixed effects of one stratum that are not orthogonal to each other form a *block*. The columns of each block span a
stratum of their own, and the rest of the random effects' stratum is its *remainder*.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfmix.jzs.coding import cross_products
from bfmix.jzs.design import NULL_EIGENVALUE, Design
from bfmix.jzs.effects import MAX_DENSE_COLUMNS
from bfmix.jzs.evaluators import EPSILON
from bfmix.jzs.strata import Strata, find_strata
from bfmix.models.effects import Effect

OUTSIDE = 1e-22  # the share of an effect's sum of squares that rounding may put in other strata
ORTHOGONAL = 1e-12  # a correlation between columns that is only rounding
# Beyond these two limits too many digits are lost, and the general sampler takes over.
LEAST_REMAINDER = 1e-8  # as a share of its stratum's sum of squares
LEAST_POOLED_VARIANCE = 1e-7  # of any combination of covariate columns


@dataclass(frozen=True)
class Block:
    """A regression on some fixed effects. The response is scaled to a total sum of squares of 1.

    A within factor with several contrasts repeats one regression on the groups for each of them. Only one copy of
    its columns is kept, with the responses of all the copies.
    """

    effects: tuple[Effect, ...]  # pooled ones first, then from the narrowest to the widest
    widths: np.ndarray  # each effect's number of columns in one copy
    gram: np.ndarray  # X'X, centred
    cross: np.ndarray  # X'y, as (columns, copies)
    strata: tuple[int, ...] = ()  # those whose likelihood the block's tables hold

    @property
    def pooled(self) -> int:
        """How many of the effects are pooled."""
        return sum(effect.pooled for effect in self.effects)


@dataclass(frozen=True)
class Stratum:
    """A stratum of the random effects that holds at least one block with unequal eigenvalues."""

    blocks: tuple[Block, ...]  # those blocks; without a random effect each has its own tables
    whole: Block  # all the fixed effects with the remainder, which a random effect ties into one table
    remainder: int  # its position among the split's strata
    random: tuple[Effect, ...]  # those that span it
    rounding: float  # the error that rounding may put in the log of a table


@dataclass(frozen=True)
class Split:
    strata: Strata  # with the coefficients of the random effects, and of the fixed ones that are orthogonal
    shares: np.ndarray  # of the total sum of squares, in each of them
    unbalanced: tuple[Stratum, ...]
    remainders: int  # how many of the strata are remainders; they come first

    @property
    def effects(self) -> set[Effect]:
        """Those that a model may have."""
        return {*self.strata.coefficients, *(e for stratum in self.unbalanced for e in stratum.whole.effects)}


def split_of(design: Design) -> Split | None:
    """The design's split, or None if its random effects are not orthogonal."""
    return design.latest("split", None, lambda: _find_split(design))


def _components(linked: np.ndarray) -> list[np.ndarray]:
    """The connected sets of a symmetric table of links."""
    labels = np.arange(len(linked))
    while not np.array_equal(lowest := np.where(linked, labels, labels[:, None]).min(axis=1), labels):
        labels = lowest[lowest]
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def _correlated(gram: np.ndarray) -> np.ndarray:
    return np.abs(gram) > ORTHOGONAL * np.diag(gram).max()


class _FixedColumns:
    """The centred cross-products of the fixed effects."""

    def __init__(self, design: Design, effects: Sequence[Effect]) -> None:
        self._design, rows = design, design.cells.rows
        products = cross_products(design.cells, [design.codings[effect] for effect in effects]).toarray()
        self._gram = products[:-2, :-2] - np.outer(products[-2, :-2], products[-2, :-2]) / rows
        self._cross = products[-1, :-2] / np.sqrt(rows)
        ends = np.cumsum([design.codings[effect].count for effect in effects])
        self._columns = dict(zip(effects, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))

    def of(self, effects: Sequence[Effect]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X'X, X'y, and the number of each column's effect."""
        columns = [self._columns[effect] for effect in effects]
        owners, joined = np.repeat(np.arange(len(effects)), list(map(len, columns))), np.concatenate(columns)
        return self._gram[np.ix_(joined, joined)], self._cross[joined], owners

    def linked(self, effects: Sequence[Effect]) -> list[list[Effect]]:
        """The effects in sets that are orthogonal to each other and share no g."""
        gram, _, owners = self.of(effects)
        member = (owners[:, None] == np.arange(len(effects))).astype(float)
        pooled = np.array([effect.pooled for effect in effects])
        links = (member.T @ _correlated(gram) @ member > 0) | np.outer(pooled, pooled)
        return [[effects[k] for k in component] for component in _components(links)]

    def block(self, effects: Sequence[Effect]) -> Block:
        ordered = sorted(effects, key=lambda effect: (not effect.pooled, len(self._columns[effect])))
        gram, cross, owners = self.of(ordered)
        copies = _components(_correlated(gram))
        first = gram[np.ix_(copies[0], copies[0])]
        for copy in copies[1:]:
            same_effects = np.array_equal(owners[copy], owners[copies[0]])
            if not same_effects or np.abs(gram[np.ix_(copy, copy)] - first).max() > ORTHOGONAL * first.max():
                return Block(tuple(ordered), np.bincount(owners), gram, cross[:, None])
        return Block(tuple(ordered), np.bincount(owners[copies[0]]), first, cross[np.array(copies).T])

    def least_squares(self, effects: Sequence[Effect]) -> tuple[np.ndarray, float, np.ndarray]:
        """The non-zero eigenvalues of X'X, the share that X explains, and the fitted mean of each cell."""
        gram, cross, owners = self.of(effects)
        values, vectors = np.linalg.eigh(gram)
        kept = values > NULL_EIGENVALUE * values[-1]
        slopes = vectors[:, kept] @ (cross @ vectors[:, kept] / values[kept])
        fitted = [self._design.codings[effect].matrix() @ slopes[owners == k] for k, effect in enumerate(effects)]
        return values[kept], float(slopes @ cross), np.sum(fitted, axis=0) * np.sqrt(self._design.cells.rows)

    def least_pooled_variance(self, effects: Sequence[Effect]) -> float:
        pooled = [effect for effect in effects if effect.pooled]
        return np.linalg.eigvalsh(self.of(pooled)[0])[0] / self._design.cells.rows if pooled else 1.0


def _homes(design: Design, strata: Strata, fixed: Sequence[Effect]) -> dict[int, list[Effect]]:
    """The fixed effects that lie within each stratum, judged by a random combination of each one's columns."""
    rng, homes = np.random.default_rng(0), dict[int, list[Effect]]()
    for effect in fixed:
        coding = design.codings[effect]
        probe = coding.matrix() @ rng.standard_normal((coding.count, 1))
        with np.errstate(invalid="ignore"):  # a constant has no shares
            shares = strata.shares(probe, np.zeros(1))[0]
        if np.delete(shares, shares.argmax()).sum() < OUTSIDE and shares.max() > 0:
            homes.setdefault(int(shares.argmax()), []).append(effect)
    return homes


def _find_split(design: Design) -> Split | None:
    cells = design.cells
    random = [effect for effect in design.effects if effect.random and not effect.covariates]
    fixed = [effect for effect in design.effects if not effect.random and design.twin(effect)]
    if not 0 < sum(design.codings[effect].count for effect in fixed) <= MAX_DENSE_COLUMNS:
        return None
    if (strata := find_strata(cells, random)) is None:
        return None
    columns = _FixedColumns(design, fixed)
    df, shares = strata.df.tolist(), strata.shares(cells.means[:, None], np.array([cells.pure_error]))[0].tolist()
    parents = list(range(len(df)))  # for each stratum of the split, that of the random effects
    orthogonal: dict[Effect, tuple[int, float]] = {}  # each one's stratum and coefficient
    unbalanced = []
    for home, effects in _homes(design, strata, fixed).items():
        if (least_variance := columns.least_pooled_variance(effects)) < LEAST_POOLED_VARIANCE:
            effects, least_variance = [effect for effect in effects if not effect.pooled], 1.0
        if not effects:
            continue
        sets = columns.linked(effects)
        eigenvalues, explained, fitted = zip(*map(columns.least_squares, sets), strict=True)
        left = cells.means - np.sum(fitted, axis=0)
        remainder = strata.squares(left[:, None], np.array([cells.pure_error]))[0, home] / cells.rows
        remainder_df = df[home] - sum(map(len, eigenvalues))
        if remainder_df < 1 or remainder <= LEAST_REMAINDER * shares[home]:
            continue
        rounding = 10 * EPSILON * cells.rows * (shares[home] / remainder + 1 / least_variance)
        df[home], shares[home] = remainder_df, remainder
        blocks, first = [], len(df)
        for members, values, share in zip(sets, eigenvalues, explained, strict=True):
            if len(members) == 1 and not members[0].pooled and np.ptp(values) < ORTHOGONAL * values[-1]:
                orthogonal[members[0]] = len(df), values.mean()
            else:
                blocks.append(replace(columns.block(members), strata=(len(df),)))
            df.append(len(values))
            shares.append(share)
            parents.append(home)
        if blocks:
            whole = replace(columns.block(effects), strata=(home, *range(first, len(df))))
            spanning = tuple(effect for effect in random if strata.coefficients[effect][home])
            unbalanced.append(Stratum(tuple(blocks), whole, home, spanning, rounding))

    coefficients = {effect: values[parents] for effect, values in strata.coefficients.items()}
    coefficients |= {effect: value * (np.arange(len(df)) == k) for effect, (k, value) in orthogonal.items()}
    return Split(
        Strata(np.array(df), coefficients, (), cells.counts), np.array(shares), tuple(unbalanced), len(strata.df)
    )
