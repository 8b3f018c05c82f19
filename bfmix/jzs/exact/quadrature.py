"""Exact Bayes factors of orthogonal designs, by nested trapezoid sums.

With a = (N - 1) / 2, v the log precision in units of the total mean square, and x_s = 2 a e^v SS_s,

    BF = a^a / Gamma(a) * integral of exp(a v) E_g[prod_s lambda_s^(-d_s / 2) exp(-x_s / (2 lambda_s))] dv

Given v, the g's fall into groups that share no stratum; given one g of a group, so may the rest. A group's table
over v depends only on which of its terms are present, so all models share a few tables.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from bfmix.jzs.effects import Scales
from bfmix.jzs.prior import log_prior
from bfmix.jzs.strata import Strata
from bfmix.logs import log_sum

MAX_DEPTH = 3  # nested sums over g, inside the one over v
PERFECT = 1e-20  # a share of the total sum of squares that is only rounding
CHUNK = 30_000  # grid points at a time, to stay in the cache
MODELS_AT_A_TIME = 10_000  # bounds the memory of the (models, nodes) table
FIRST_NODES = 24  # of v, before any interval is halved
BEND = 2.5  # how far in log g past the last peak the nodes begin to spread out
HEAVY_TAILED = 10  # a peak with a smaller shape may fall as slowly as the prior
MARGIN = 2  # added to the cut where nodes are skipped, since several skipped nodes add up


@cache
def trapezoid_step(shape: float, cut: float) -> float:
    """The step at which the trapezoid rule errs by exp(-cut) on exp(shape t - e^t), the sharpest peak there can be.

    That error is |Gamma(shape + i w)| / Gamma(shape) at w = 2 pi / step; Stirling's formula gives it.
    """
    w = math.sqrt(2 * shape * cut) + cut
    for _ in range(20):
        slope = math.atan(w / shape)
        w -= (w * slope - (shape - 0.5) / 2 * math.log1p((w / shape) ** 2) - cut) / slope
    return 2 * math.pi / w


def peak_reach(shape: float, cut: float) -> tuple[float, float]:
    """How far such a peak extends before it falls by `cut`: on its steep side, and on its gentle side."""
    return math.log1p(1.5 * cut / shape + math.sqrt(2 * cut / shape)), cut / shape + math.sqrt(2 * cut / shape)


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
    shape = (df[spanned].sum() + 1) / 2
    step, (steep, gentle) = trapezoid_step(shape, cut), peak_reach(shape, cut)
    lowest = math.log(term.scale**2 / (2 * shape)) - steep
    peaks = np.maximum(x.max(axis=1) / df, base.max(axis=1))[spanned] / coefficients[spanned]
    peak = math.log(max(term.scale**2, peaks.max()))
    # The tail may fall as slowly as the prior's, exp(-t / 2). Past the last peak the nodes spread out to cover it.
    bend = peak + BEND
    tail = 2 * cut if shape < HEAVY_TAILED else gentle
    s = np.arange(math.floor(lowest / step), math.ceil(min(peak + tail, bend + math.log(tail)) / step) + 1) * step
    t = s + np.exp(s - bend)
    return np.exp(t), log_prior(t, term.scale) + np.log(step * (1 + np.exp(s - bend)))


def _log_factor(df: float, x: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The log of one stratum's factor in the likelihood, where its lambda_s is `spread`."""
    return np.log(spread) * (-df / 2) - (x / 2) / spread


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
        outer = outer + _log_factor(df[row], x[row], spreads[row])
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
    bound = outer + sum(_log_factor(df[r], x[r], np.maximum(spreads[r], x[r] / df[r])) for r in sorted(shared))
    attained = complete(bound.argmax(axis=0), np.arange(x.shape[1]))
    needed = np.nonzero(bound > attained - cut - MARGIN)
    summands = np.full(bound.shape, -np.inf)
    summands[needed] = complete(*needed)
    return summands


class Quadrature:
    """The tables that a set of models needs. `feasible` marks the models whose sums are shallow enough."""

    def __init__(self, strata: Strata, models: Sequence[Scales]) -> None:
        self.df = strata.df
        axes = sorted({axis for model in models for axis in model.items()})
        number = {axis: position for position, axis in enumerate(axes)}
        present = np.zeros((len(models), len(axes)), dtype=bool)
        owners = np.repeat(np.arange(len(models)), [len(model) for model in models])
        present[owners, [number[axis] for model in models for axis in model.items()]] = True
        coefficients = np.array([strata.coefficients[effect] for effect, _ in axes]).reshape(len(axes), len(self.df))
        scales = np.array([scale for _, scale in axes])

        self.unspanned = present @ coefficients == 0  # (models, strata)
        self.feasible = np.ones(len(models), dtype=bool)
        users: dict[NestedSum, np.ndarray] = {}
        for group in _linked(coefficients > 0):
            packed = np.ascontiguousarray(np.packbits(present[:, group], axis=1))
            _, firsts, pattern = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
            for position, first in enumerate(firsts):
                terms = group[present[first, group]]
                for term in _nest(coefficients[terms], scales[terms]):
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

    def _over_precision(self, shares: np.ndarray, models: np.ndarray, cut: float) -> np.ndarray:
        shape = self.df.sum() / 2
        step, (steep, gentle) = trapezoid_step(shape, cut), peak_reach(shape, cut)
        residual = shares @ self.unspanned[models].T
        perfect = (residual < PERFECT) & (self.unspanned[models] @ self.df > 0)
        if perfect.any():
            return np.where(perfect, np.inf, 0.0)
        ceiling = -math.log(PERFECT)
        lowest, highest = -gentle, -math.log(max(residual.min(), PERFECT * math.exp(-cut))) + steep

        # Halve only the intervals that can matter. The log integrand less a v is convex in e^v, so over an interval
        # of length w it exceeds the larger of its ends by at most a w^2 / 8.
        stride = 2 ** max(math.ceil(math.log2((highest - lowest) / step / FIRST_NODES)), 0)
        nodes = np.arange(math.floor(lowest / step / stride), math.ceil(highest / step / stride) + 1) * stride
        values = self.log_integrand(shares, models, nodes * step, cut)
        while stride > 1:
            height = (values - values.max(axis=2, keepdims=True)).max(axis=(0, 1))
            bound = np.maximum(height[1:], height[:-1]) + shape * (stride * step) ** 2 / 8
            added = nodes[:-1][(np.diff(nodes) == stride) & (bound > -cut - MARGIN)] + stride // 2
            values = np.concatenate([values, self.log_integrand(shares, models, added * step, cut)], axis=2)
            order = np.argsort(np.concatenate([nodes, added]))
            nodes, values, stride = np.concatenate([nodes, added])[order], values[:, :, order], stride // 2
        total = log_sum(values)
        # Without residual degrees of freedom the integral still diverges if a smaller model fits perfectly.
        diverges = np.where(nodes * step > ceiling + steep, values, -np.inf).max(axis=2) > total - cut / 2
        return np.where(diverges, np.inf, total + math.log(step) + shape * math.log(shape) - math.lgamma(shape))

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
