"""The data in the engine's terms: read once, and shared by all models and all scales."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse

from bfmix.jzs.cells import summarise, summarise_counts
from bfmix.jzs.coding import Coding, cross_products
from bfmix.jzs.effects import MAX_DENSE_COLUMNS, DesignTooLarge, Scales
from bfmix.jzs.strata import Strata, find_strata
from bfmix.models.effects import Effect

MAX_CONFOUNDING_WIDTH = 500  # columns a group; the check for confounding inverts a matrix of this size
# Each threshold below separates a true zero from rounding, which is near 1e-15 of the quantity that it is relative to.
CONSTANT_SIZE = 1e-18  # a sum of squares, a row, of columns that only repeat the intercept
SAME_DIRECTION = 1e-11  # the distance between the unit fingerprints of aliased effects
NULL_EIGENVALUE = 1e-11  # over the largest eigenvalue of the same cross-products
UNEXPLAINED_SHARE = 1e-9  # of the sum of squares of columns that others span

Built = TypeVar("Built")
Aliases = Mapping[Effect, tuple[Effect, float] | None]


def canonical(effects: Iterable[Effect]) -> list[Effect]:
    """Fixed effects first, then random ones; within each, an order that depends only on the effects."""
    return sorted(effects, key=lambda e: (e.random, len(e.factors) + len(e.covariates), e))


class Design:
    """The cells of one data set, with the columns of every effect that any of its models has."""

    def __init__(
        self,
        response: np.ndarray,
        factors: Mapping[str, np.ndarray],
        covariates: Mapping[str, np.ndarray],
        effects: Iterable[Effect],
        trials: np.ndarray | None = None,
    ) -> None:
        """`factors` holds each row's level, numbered from 0 without gaps. With `trials`, the response is a count."""
        self.effects = canonical(set(effects))
        factors = {name: factors[name] for effect in self.effects for name in effect.factors}
        covariates = {name: covariates[name] for effect in self.effects for name in effect.covariates}
        if trials is None:
            self.cells = summarise(response, factors, covariates)
        else:
            self.cells = summarise_counts(response, trials, factors, covariates)
        groups = {names: self.cells.classes(names) for names in {effect.indicators for effect in self.effects}}
        self.codings = {effect: Coding(effect, self.cells, groups[effect.indicators]) for effect in self.effects}
        if wide := [effect for effect in self.effects if self.codings[effect].width > MAX_DENSE_COLUMNS]:
            raise DesignTooLarge(0, (wide[0],))  # before any of its columns is built
        self._spanned: dict[Effect, set[Effect]] = {}
        self._latest: dict[str, tuple[object, Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """What is sent to a worker process, which can rebuild the large things that `latest` keeps."""
        return self.__dict__ | {"_latest": {}}

    def latest(self, kind: str, key: object, build: Callable[[], Built]) -> Built:
        """The result of `build`, cached for the last key of each kind, since the next model often needs it too."""
        entry = self._latest.get(kind)  # read once, since another thread may replace it
        if entry is None or entry[0] != key:
            entry = self._latest[kind] = key, build()
        return cast(Built, entry[1])

    @cached_property
    def strata(self) -> Strata | None:
        """The ANOVA strata of the effects without covariates, or None if these are not orthogonal."""
        return find_strata(self.cells, [effect for effect in self.effects if not effect.covariates])

    @cached_property
    def shares(self) -> np.ndarray:
        """Each stratum's share of the total sum of squares."""
        assert self.strata is not None
        return self.strata.shares(self.cells.means[:, None], np.array([self.cells.pure_error]))[0]

    @cached_property
    def gram(self) -> sparse.csr_array:
        """The cross-products [X 1 y]'[X 1 y]; `columns` says where each effect is."""
        return cross_products(self.cells, list(self.codings.values()))

    @cached_property
    def columns(self) -> Mapping[Effect, np.ndarray]:
        """The positions of each effect's columns in X."""
        ends = np.cumsum([coding.count for coding in self.codings.values()], dtype=int)
        return {e: np.arange(end - self.codings[e].count, end) for e, end in zip(self.effects, ends, strict=True)}

    @cached_property
    def _representatives(self) -> Aliases:
        return self._find_aliases(apart_from_mean=True)

    @cached_property
    def _exact_representatives(self) -> Aliases:
        return self._find_aliases(apart_from_mean=False)

    def _find_aliases(self, apart_from_mean: bool) -> Aliases:
        """For each aliased effect, the first effect that it repeats and the factor c, or None if it is constant.

        X is an alias of X_1 if X X' = c X_1 X_1'. Products with a few random vectors test that.
        """
        counts = self.cells.counts
        probes = np.random.default_rng(0).standard_normal((len(counts), 3)) * np.sqrt(counts)[:, None]
        if apart_from_mean:
            probes -= np.outer(counts, probes.sum(axis=0) / self.cells.rows)
        aliased: dict[Effect, tuple[Effect, float] | None] = {}
        distinct: list[tuple[Effect, np.ndarray, float]] = []
        for effect in self.effects:
            if effect.pooled:
                continue
            image = self.codings[effect].matrix().T @ probes
            fingerprint = (image.T @ image).ravel()  # of X X'
            size = float(np.linalg.norm(fingerprint))
            if size < CONSTANT_SIZE * self.cells.rows:
                aliased[effect] = None
                continue
            for first, direction, first_size in distinct:
                if np.abs(fingerprint / size - direction).max() < SAME_DIRECTION:
                    aliased[effect] = first, size / first_size
                    break
            else:
                distinct.append((effect, fingerprint / size, size))
        return aliased

    def twin(self, effect: Effect) -> tuple[Effect, float] | None:
        """The effect that stands for this one, with c; None if it only repeats the intercept."""
        return self._representatives.get(effect, (effect, 1.0))

    @property
    def aliases(self) -> list[tuple[Effect, ...]]:
        """Groups of effects that no data of this design can tell apart."""
        groups: dict[Effect, list[Effect]] = {}
        for effect, twin in self._representatives.items():
            if twin:
                groups.setdefault(twin[0], [twin[0]]).append(effect)
        return [tuple(group) for group in groups.values()]

    def merged(self, model: Scales, flat_intercept: bool = True) -> Scales:
        """The same model without aliases: g_1 + c g_2 has the prior of one g with r = r_1 + sqrt(c) r_2.

        An intercept with a flat prior absorbs any mean, so then effects that differ only in theirs are aliases too.
        """
        twins = self._representatives if flat_intercept else self._exact_representatives
        if not twins:
            return model
        scales: dict[Effect, float] = {}
        firsts: dict[Effect, tuple[Effect, float]] = {}
        for effect in canonical(model):
            if twin := twins.get(effect, (effect, 1.0)):
                first, first_c = firsts.setdefault(twin[0], (effect, twin[1]))
                scales[first] = scales.get(first, 0.0) + math.sqrt(twin[1] / first_c) * model[effect]
        return scales

    def confounded(self, effect: Effect, other: Effect) -> bool:
        """Whether the other effect and the intercept span all of this effect's columns."""
        if self.strata and not effect.covariates and not other.covariates:
            return not self.strata.coefficients[effect][self.strata.coefficients[other] == 0].any()
        if other not in self._spanned:
            self._spanned[other] = self._spanned_by(other)
        return effect in self._spanned[other]

    @cached_property
    def _mixtures(self) -> tuple[np.ndarray, np.ndarray]:
        """With M holding a random mixture of each effect's columns, then the intercept: [X 1 y]'M and M'M."""
        size = self.gram.shape[0]
        owner = np.repeat(np.arange(len(self.effects) + 1), [*(c.count for c in self.codings.values()), 1])
        weights = np.append(np.random.default_rng(0).standard_normal(size - 2), 1.0)
        mix = sparse.csr_array((weights, (np.arange(size - 1), owner)), shape=(size, len(self.effects) + 1))
        products = (self.gram @ mix).toarray()
        return products, mix.T @ products

    def _spanned_by(self, other: Effect) -> set[Effect]:
        """The effects whose columns are combinations of the other effect's and the intercept."""
        coding, columns = self.codings[other], self.columns[other]
        if coding.width > MAX_CONFOUNDING_WIDTH:
            return set()
        products, total = self._mixtures
        blocks = diagonal_blocks(self.gram[columns][:, columns], coding.width)
        inverse = np.linalg.pinv(blocks, NULL_EIGENVALUE, hermitian=True)
        cross = products[columns].reshape(coding.group_count, coding.width, -1)
        left = total - products[columns].T @ (inverse @ cross).reshape(len(columns), -1)
        unexplained = np.diag(left)
        if left[-1, -1] > UNEXPLAINED_SHARE * total[-1, -1]:
            unexplained = unexplained - left[-1] ** 2 / left[-1, -1]
        return {e for k, e in enumerate(self.effects) if unexplained[k] <= UNEXPLAINED_SHARE * total[k, k]}


def diagonal_blocks(matrix: sparse.csr_array, size: int) -> np.ndarray:
    """The blocks of a block-diagonal matrix, as (blocks, size, size)."""
    entries = matrix.tocoo()
    blocks = np.zeros((matrix.shape[0], size))
    blocks[entries.row, entries.col % size] = entries.data
    return blocks.reshape(-1, size, size)
