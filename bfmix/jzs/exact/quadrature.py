"""Exact Bayes factors of orthogonal designs, by nested trapezoid sums.

With a = (N - 1) / 2, v the log precision in units of the total mean square, and x_s = 2 a e^v SS_s,

    BF = a^a / Gamma(a) * integral of exp(a v) E_g[prod_s lambda_s^(-d_s / 2) exp(-x_s / (2 lambda_s))] dv

Given v, the g's fall into groups that share no stratum; given one g of a group, so may the rest. A group's table
over v depends only on which of its terms are present, so all models share a few tables.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.jzs.effects import Scales
from bfmix.jzs.exact.grids import CHUNK, MARGIN, PERFECT, PrecisionSum, g_nodes, log_factor
from bfmix.jzs.model_set import ModelSet, distinct_rows
from bfmix.jzs.strata import Strata
from bfmix.logs import log_sum

MAX_DEPTH = 3  # nested sums over g, inside the one over v
MODELS_AT_A_TIME = 10_000  # bounds the memory of the (models, nodes) table


@dataclass(frozen=True)
class NestedSum:
    """The sum over one g. Given it, those of the `inner` sums are independent."""

    scale: float
    strata: tuple[int, ...]  # all that this sum and the inner ones involve
    coefficients: tuple[float, ...]  # this g's, for each of them
    inner: tuple["NestedSum", ...]

    @property
    def depth(self) -> int:
        return 1 + max((inner.depth for inner in self.inner), default=0)


def _linked(spans: np.ndarray) -> list[np.ndarray]:
    """The rows of a (terms, strata) table, in groups that share no stratum."""
    groups: list[np.ndarray] = []
    for row in np.flatnonzero(spans.any(axis=1)):
        touching = [bool((spans[group] & spans[row]).any()) for group in groups]
        joined = np.sort(np.concatenate([[row], *(g for g, touch in zip(groups, touching, strict=True) if touch)]))
        groups = [g for g, touch in zip(groups, touching, strict=True) if not touch] + [joined]
    return groups


def _nest(coefficients: np.ndarray, scales: np.ndarray) -> tuple[NestedSum, ...]:
    """Independent sums, each with the term that spans the most strata outermost."""
    sums = []
    for group in _linked(coefficients > 0):
        outer = group[np.argmax((coefficients[group] > 0).sum(axis=1))]
        rest, strata = group[group != outer], np.flatnonzero(coefficients[group].any(axis=0))
        inner = _nest(coefficients[rest], scales[rest])
        sums.append(
            NestedSum(scales[outer], tuple(strata.tolist()), tuple(coefficients[outer, strata].tolist()), inner)
        )
    return tuple(sums)


def prior_grid(
    term: NestedSum, df: np.ndarray, x: np.ndarray, base: np.ndarray, cut: float
) -> tuple[np.ndarray, np.ndarray]:
    """Nodes in g, and their log weights under the prior."""
    coefficients = np.array(term.coefficients)
    spanned = coefficients > 0
    peaks = np.maximum(x.max(axis=1) / df, base.max(axis=1))[spanned] / coefficients[spanned]
    return g_nodes(term.scale, df[spanned].sum(), peaks.max(), cut)


def _integrate(term: NestedSum, df: np.ndarray, x: np.ndarray, base: np.ndarray, cut: float) -> np.ndarray:
    """The log prior mean of the term's strata's factors, for each column of x_s and of lambda_s so far."""
    g, weights = prior_grid(term, df, x, base, cut)
    width = max(CHUNK // len(g), 1)
    chunks = (slice(start, start + width) for start in range(0, x.shape[1], width))
    return np.concatenate([log_sum(log_summands(term, df, x[:, c], base[:, c], g, weights, cut), 0) for c in chunks])


def log_summands(
    term: NestedSum, df: np.ndarray, x: np.ndarray, base: np.ndarray, g: np.ndarray, weights: np.ndarray, cut: float
) -> np.ndarray:
    """The log summands, as (nodes, columns)."""
    inner_rows = [np.searchsorted(term.strata, inner.strata) for inner in term.inner]
    shared = {int(row) for rows in inner_rows for row in rows}
    spreads = [base[row] + coefficient * g[:, None] for row, coefficient in enumerate(term.coefficients)]
    outer = weights[:, None]
    for row in sorted(set(range(len(df))) - shared):
        outer = outer + log_factor(df[row], x[row], spreads[row])
    if not term.inner:
        return outer
    outer = np.broadcast_to(outer, spreads[0].shape)

    def complete(nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        total = outer[nodes, columns]
        for inner, rows in zip(term.inner, inner_rows, strict=True):
            inner_base = np.array([spreads[row][nodes, columns] for row in rows])
            total = total + _integrate(inner, df[rows], x[rows][:, columns], inner_base, cut)
        return total

    # An inner g can at best raise lambda_s to x_s / d_s. Skip the nodes that are negligible even then.
    bound = outer + sum(log_factor(df[r], x[r], np.maximum(spreads[r], x[r] / df[r])) for r in sorted(shared))
    attained = complete(bound.argmax(axis=0), np.arange(x.shape[1]))
    needed = np.nonzero(bound > attained - cut - MARGIN)
    summands = np.full(bound.shape, -np.inf)
    summands[needed] = complete(*needed)
    return summands


class Quadrature:
    """The tables that a set of models needs. `feasible` marks the models whose sums are shallow enough."""

    def __init__(self, strata: Strata, models: Sequence[Scales]) -> None:
        self.df = strata.df
        models = ModelSet.of(models)
        used = np.flatnonzero(models.present.any(axis=0))
        scales = models.scales[:, used]
        coefficients = np.array([strata.coefficients[models.effects[k]] for k in used]).reshape(len(used), len(self.df))

        self.unspanned = scales @ coefficients == 0  # (models, strata)
        self.feasible = np.ones(len(models), dtype=bool)
        users: dict[NestedSum, np.ndarray] = {}
        for group in _linked(coefficients > 0):
            firsts, pattern = distinct_rows(scales[:, group])
            for position, first in enumerate(firsts):
                terms = group[scales[first, group] > 0]
                for term in _nest(coefficients[terms], scales[first, terms]):
                    if term.depth > MAX_DEPTH:
                        self.feasible &= pattern != position
                    else:
                        users[term] = users.get(term, False) | (pattern == position)
        self.sums = tuple(users)
        self.uses = np.array(list(users.values()), dtype=bool).reshape(len(users), len(models)).T

    def log_bayes_factors(self, shares: np.ndarray, accuracy: float) -> np.ndarray:
        """The log Bayes factors as (data sets, feasible models), from `Strata.shares`.

        Each sum errs by `accuracy`. A perfect fit gives inf.
        """
        models = np.flatnonzero(self.feasible)
        chunks = np.array_split(models, math.ceil(len(models) / MODELS_AT_A_TIME))
        return np.hstack([self._over_precision(shares, chunk, -math.log(accuracy)) for chunk in chunks])

    def residuals(self, shares: np.ndarray, models: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share that no term spans, and whether that makes the fit perfect, each as (data sets, models)."""
        residual = shares @ self.unspanned[models].T
        return residual, (residual < PERFECT) & (self.unspanned[models] @ self.df > 0)

    def _over_precision(self, shares: np.ndarray, models: np.ndarray, cut: float) -> np.ndarray:
        if (perfect := self.residuals(shares, models)[1]).any():
            return np.where(perfect, np.inf, 0.0)
        return self.precision_sum(shares, models, cut).log_bayes_factors()

    def precision_sum(self, shares: np.ndarray, models: np.ndarray, cut: float) -> PrecisionSum:
        """The sum over v, for (data sets, models)."""
        residual = self.residuals(shares, models)[0]
        return PrecisionSum(
            lambda v, _: self.log_integrand(shares, models, v, cut), self.df.sum() / 2, residual.min(), cut
        )

    def log_integrand(self, shares: np.ndarray, models: np.ndarray, v: np.ndarray, cut: float) -> np.ndarray:
        """The log of the integrand over v, as (data sets, models, nodes)."""
        x = shares[:, :, None] * (self.df.sum() * np.exp(v))
        needed = np.flatnonzero(self.uses[models].any(axis=0))
        tables = np.empty((len(shares), len(needed), len(v)))
        for position, number in enumerate(needed):
            strata = list(self.sums[number].strata)
            x_of_sum = np.moveaxis(x[:, strata], 1, 0).reshape(len(strata), -1)
            table = _integrate(self.sums[number], self.df[strata], x_of_sum, np.ones_like(x_of_sum), cut)
            tables[:, position] = table.reshape(len(shares), len(v))
        plain = (self.unspanned[models] & (self.df > 0)).astype(float)
        return self.df.sum() / 2 * v + self.uses[models][:, needed].astype(float) @ tables - plain @ x / 2
