"""The ANOVA strata of an orthogonal design.

Every combination of factors partitions the rows. The design is orthogonal when each partition has classes of one
size and the projections onto their class means commute. All X_k X_k' then share their eigenspaces, the strata s:

    lambda_s = 1 + sum_k c_sk g_k,    L = sum_s d_s log lambda_s,    Q = sum_s SS_s / lambda_s
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bfmix.codes import combine
from bfmix.jzs.cells import Cells
from bfmix.models.effects import Effect

MAX_PARTITIONS = 1024  # those of ten crossed factors; every pair of them is tested
MAX_PROBE_ENTRIES = 30_000_000  # partitions times cells, which bounds the memory
SAME = 1e-9  # fingerprints are of order 1 or more, and rounded near 1e-13


@dataclass(frozen=True)
class Strata:
    """The strata of a design, which depend on its cell counts and not on the response.

    The last stratum is the residual, which no effect spans. It may have no degrees of freedom.
    """

    df: np.ndarray  # d_s
    coefficients: Mapping[Effect, np.ndarray]  # c_sk
    partitions: tuple[np.ndarray, ...]  # the class of each cell, for each stratum but the last; coarsest first
    counts: np.ndarray  # of rows in each cell

    def shares(self, means: np.ndarray, pure_error: np.ndarray) -> np.ndarray:
        """`squares` over their total."""
        squares = self.squares(means, pure_error)
        return squares / squares.sum(axis=1, keepdims=True)

    def squares(self, means: np.ndarray, pure_error: np.ndarray) -> np.ndarray:
        """SS_s as (data sets, strata), from cell means as (cells, data sets) and the SS within cells."""
        left = means - self.counts @ means / self.counts.sum()
        sums = []
        for labels in self.partitions:
            size = self.counts.sum() / (labels.max() + 1)
            effect = sparse.csc_array((self.counts / size, labels, np.arange(len(labels) + 1))) @ left
            sums.append(size * np.square(effect).sum(axis=0))
            left = left - effect[labels]
        return np.column_stack([*sums, self.counts @ np.square(left) + pure_error])


class _Lattice:
    """Distinct partitions, each with its projections of two random vectors, u and v.

    <P u, Q v> is a fingerprint of the product PQ, so one matrix product tests all pairs.
    """

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = counts
        self.probes = np.random.default_rng(0).standard_normal((2, len(counts))) * np.sqrt(counts)
        self.labels: list[np.ndarray] = []
        self.projections: list[np.ndarray] = []
        self.fingerprints: list[float] = []

    def add(self, labels: np.ndarray) -> int | None:
        """The partition's number, or None if its classes differ in size or there are too many partitions."""
        sizes = np.bincount(labels, self.counts)
        if sizes.min() != sizes.max() or len(self.labels) >= min(MAX_PARTITIONS, MAX_PROBE_ENTRIES // len(labels)):
            return None
        projection = np.array([np.bincount(labels, probe)[labels] for probe in self.probes])
        projection *= np.sqrt(self.counts) / sizes[0]
        fingerprint = float(projection[0] @ projection[1])
        for number, known in enumerate(self.fingerprints):
            if abs(known - fingerprint) < SAME:
                return number
        self.labels.append(labels)
        self.projections.append(projection)
        self.fingerprints.append(fingerprint)
        return len(self.fingerprints) - 1

    def close(self) -> np.ndarray | None:
        """Add each product PQ. Return whether each partition is at most as fine as each other, if all commute."""
        while True:
            left, right = np.moveaxis(np.array(self.projections), 1, 0)
            products, fingerprints = left @ right.T, np.array(self.fingerprints)
            known = np.sort(fingerprints)
            above = np.searchsorted(known, products - SAME).clip(max=len(known) - 1)
            unknown = np.argwhere(np.abs(known[above] - products) >= SAME)
            if not len(unknown):
                return np.abs(products - fingerprints[:, None]) < SAME
            first, second = unknown[0]
            # Where they commute, a class of one meets every class of the other within their common coarsening.
            lowest = np.full(self.labels[first].max() + 1, len(self.counts))
            np.minimum.at(lowest, self.labels[first], self.labels[second])
            number = self.add(combine([lowest[self.labels[first]]], len(self.counts)))
            if number is None or abs(self.fingerprints[number] - products[first, second]) >= SAME:
                return None


def _expansion(effect: Effect, levels: Mapping[str, int]) -> Iterator[tuple[frozenset[str], float]]:
    """X X' as a weighted sum of same-class matrices, since a factor's contrasts give C C' = I - 11'/levels."""
    for kept in itertools.product((True, False), repeat=len(effect.contrasts)):
        weight = math.prod(-1 / levels[name] for name, keep in zip(effect.contrasts, kept, strict=True) if not keep)
        yield frozenset((*effect.indicators, *itertools.compress(effect.contrasts, kept))), weight


def find_strata(cells: Cells, effects: Sequence[Effect]) -> Strata | None:
    """The strata of effects without covariates, or None if they are not orthogonal."""
    lattice = _Lattice(cells.counts)
    numbers = {frozenset[str](): lattice.add(cells.classes(()))}
    for effect in effects:
        for factors, _ in _expansion(effect, cells.levels):
            if factors not in numbers:
                numbers[factors] = lattice.add(cells.classes(factors))
            if numbers[factors] is None:
                return None
    within = lattice.close()
    if within is None:
        return None

    classes = np.array([labels.max() + 1 for labels in lattice.labels])
    order = np.argsort(classes, kind="stable")
    df = np.zeros(len(classes))
    for number in order:
        df[number] = classes[number] - df[within[:, number]].sum()
    kept = [number for number in order[1:] if df[number]]  # the first is the grand mean

    coefficients = {}
    for effect in effects:
        total = np.zeros(len(classes))
        for factors, weight in _expansion(effect, cells.levels):
            total += weight * cells.rows / classes[numbers[factors]] * within[:, numbers[factors]]
        coefficients[effect] = np.append(np.where(total > SAME * cells.rows / classes.max(), total, 0)[kept], 0)
    residual_df = cells.rows - 1 - df[kept].sum()
    return Strata(np.append(df[kept], residual_df), coefficients, tuple(lattice.labels[n] for n in kept), cells.counts)
