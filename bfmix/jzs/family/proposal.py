"""The proposals of many models at once: given the log precision v, a product of one density for each axis.

It is the idea of `sampled.patch`, made cheap. v stays a variable of the integral, which is a trapezoid sum over its
levels, so no point needs the density of a mixture. Between its nodes, each axis's log density is linear.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bfmix.jzs.exact.grids import trapezoid_step
from bfmix.jzs.family.coupling import Coupling
from bfmix.jzs.family.surfaces import Surface
from bfmix.jzs.family.survey import Members, Places
from bfmix.jzs.prior import log_prior
from bfmix.jzs.sampled.patch import FINE_WIDTHS, SCAN, interpolate_scan
from bfmix.jzs.target import LIMIT
from bfmix.logs import log_sum

SEGMENTS = 64  # on each axis; a power of two, for the binary search. The density is then within 0.2% of its curve.
PILOT_SEGMENTS = 40
EVEN_SHARE = 0.1  # of the nodes, which follow the pilot's in case it has missed something
NO_VARIANCE = 1e-12  # added to each segment's, since a fifth root near 0 would magnify rounding
LOWEST_DENSITY = -100  # in logs, below an axis's peak, so that no point has a density of 0
BROKEN = 1e3  # stands for the rise in L and log Q where a surface gives no value

# The levels of v.
PILOT_LEVELS, PILOT_STEP = 13, 3  # those in the middle are about this many steps apart, and the others further
MAX_LEVELS = 160
MAX_PRECISION_SHIFT = 2.5  # over a longer ridge, curves through one point no longer hold
FALSE_RISE = 2  # in log mass over the peak's level; far away the sum of the curves of Q can turn negative
LEVELS_MARGIN = 2  # added to the fall in log mass at which the levels end, since the pilot is rough


class Points(NamedTuple):
    """As many points for each of some models."""

    models: np.ndarray
    t: np.ndarray  # (axes, models, points)
    v: np.ndarray  # (models, points), measured from the model's peak
    log_ratios: np.ndarray  # of the prior to the proposal


def _covering_levels(pilot: np.ndarray, heights: np.ndarray, step: float, cut: float) -> np.ndarray:
    """Levels of v that cover the hill of each model, given its heights over the middle of the pilot's levels."""
    middle, ends = len(pilot) // 2, []
    for side in slice(middle - 1, None, -1), slice(middle + 1, None):
        falls = -heights[:, side]
        outside = (falls > cut).argmax(axis=1)
        # The fall is quadratic near the top, and mostly slower further out.
        reach = np.abs(pilot[side][outside]) * np.sqrt(cut / falls[np.arange(len(falls)), outside])
        ends.append(math.ceil(np.max(reach[(falls > cut).any(axis=1)], initial=step) / step))
    return step * np.arange(-ends[0], ends[1] + 1)


def _respaced(nodes: np.ndarray, masses: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Nodes for `SEGMENTS` segments a row, given a pilot's nodes, and the mass and log slope of its segments.

    A segment whose log density bends by c adds mass * c^2 to the variance of the weights, and n pieces add n^-4 of
    that. The total is least with n in proportion to the fifth root.
    """
    turns, ends = np.zeros_like(nodes), np.zeros_like(nodes)
    turns[:, 1:-1] = np.abs(np.diff(slopes))
    needs = (masses * np.square((turns[:, 1:] + turns[:, :-1]) * np.diff(nodes)) + NO_VARIANCE) ** 0.2
    needs /= needs.mean(axis=1, keepdims=True)
    np.cumsum(np.where(needs > 0, needs, 0) + EVEN_SHARE, axis=1, out=ends[:, 1:])
    rows = 2 * np.arange(len(nodes))[:, None]  # keeps the rows apart, so that one call interpolates them all
    return np.interp(rows + np.linspace(0, 1, SEGMENTS + 1), (rows + ends / ends[:, -1:]).ravel(), nodes.ravel())


class Proposals:
    """Its tables have a row for each axis of each model, model by model."""

    def __init__(self, members: Members, peaks: Places, cut: float) -> None:
        """The sum over v may err by exp(-cut)."""
        self.members, self.peaks = members, peaks
        self._shape = members.stand_in.part.df / 2
        self._models, self._axes = np.nonzero(members.scales.T)  # of each row
        self.counts = np.bincount(self._models)  # the axes of each model
        self._firsts = np.cumsum(self.counts) - self.counts
        self._centres, self._scales = peaks.t[self._axes, self._models], members.scales[self._axes, self._models]
        self._couplings: dict[int, Coupling] = {}
        self._curves = self._scan()
        self._step = trapezoid_step(self._shape, cut)
        self._levels, offsets = self._pilot(cut)
        masses = self._tabulate(self._levels, offsets)
        self._shares = np.exp(self._log_shares)

        # The share of each model's mass at the ends of the levels, or where the stand-in is only a bound.
        floor = np.concatenate([np.full(members.stand_in.part.fixed_axes, -np.inf), members.stand_in.floor])
        below = np.einsum("rls,rs->rl", masses, self._nodes[:, 1:] < floor[self._axes, None])
        self.outside = (self._by_model(below) * self._shares).sum(axis=1) + self._shares[:, 0] + self._shares[:, -1]

    def _by_model(self, rows: np.ndarray) -> np.ndarray:
        return np.add.reduceat(rows, self._firsts)

    def _scan(self) -> np.ndarray:
        """The changes in L and log Q along each axis through its model's peak, as (rows, offsets, 2)."""
        t = np.repeat(self.peaks.t[:, self._models, None], len(SCAN), axis=2)
        t[self._axes, np.arange(len(self._axes))] += SCAN
        log_det, residual = self.members.ladder[0](self._models, t)
        curves = np.stack([log_det, np.log(residual)], axis=2)
        curves -= curves[:, SCAN == 0]
        return np.where(np.isfinite(curves), curves, BROKEN)

    def _pilot(self, cut: float) -> tuple[np.ndarray, np.ndarray]:
        """The levels of v, and each row's nodes as offsets from its centre, from a coarse table."""
        furthest, middle = min(MAX_LEVELS / 2, MAX_PRECISION_SHIFT / self._step), PILOT_LEVELS // 2
        stretch = math.asinh(furthest / PILOT_STEP) * np.linspace(-1, 1, PILOT_LEVELS)
        levels = self._step * PILOT_STEP * np.sinh(stretch)
        reach = FINE_WIDTHS * self.peaks.widths[self._axes, self._models, None]
        offsets = reach * np.sinh(np.arcsinh(SCAN[-1] / reach) * np.linspace(-1, 1, PILOT_SEGMENTS + 1))
        masses = self._tabulate(levels, offsets)
        heights = self._log_shares - self._log_shares[:, middle, None]
        shares = np.where(heights < FALSE_RISE, np.exp(heights), 0) * np.cosh(stretch)
        offsets = _respaced(
            offsets, np.einsum("rls,rl->rs", masses, shares[self._models]), self._slopes[:, middle, :-1]
        )
        return _covering_levels(levels, heights, self._step, cut + LEVELS_MARGIN), offsets

    def _tabulate(self, levels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Lay the tables, as (rows, levels, nodes). Returns each segment's probability given its row and level."""
        self._nodes = offsets + self._centres[:, None]
        log_det, log_residual = interpolate_scan(self._curves, offsets)
        logs = (-self._shape * np.exp(levels)[:, None]) * np.expm1(log_residual)[:, None]
        logs += (log_prior(self._nodes, self._scales[:, None]) - log_det / 2)[:, None]
        top = logs.max(axis=2, keepdims=True)
        logs -= top
        self._logs = np.maximum(logs, LOWEST_DENSITY, out=logs)
        self._cumulative, self._slopes = np.zeros_like(logs), np.zeros_like(logs)
        rises = np.diff(logs, axis=2) + 1e-100
        slopes = np.divide(rises, np.diff(offsets)[:, None], out=self._slopes[..., :-1])
        masses = np.exp(logs[..., :-1]) * np.expm1(rises) / slopes
        totals = np.cumsum(masses, axis=2, out=self._cumulative[..., 1:])[..., -1]
        log_totals = self._by_model(np.log(totals))
        heights = self._shape * (levels - np.exp(levels)) + log_totals + self._by_model(top[..., 0])
        self._log_shares = heights - log_sum(heights)[:, None]  # (models, levels)
        self._log_constants = self._log_shares - log_totals  # what turns a sum of `_logs` into a log density
        return masses / totals[..., None]

    def couple(self, model: int, uniform: np.ndarray) -> None:
        """From now on, let this model's axes depend on each other as they do in the points from these numbers."""
        weights = self.weights(self.draw(np.array([model]), [uniform]), self.members.ladder[0])[0]
        if coupling := Coupling.fitted(uniform, weights):
            self._couplings[model] = coupling

    def draw(self, models: np.ndarray, uniform: Sequence[np.ndarray]) -> Points:
        """Points of these models, which ascend, from uniform numbers as (1 + the model's axes, points) for each."""
        uniform, log_copulas = list(uniform), np.zeros((len(models), uniform[0].shape[1]))
        for position, model in enumerate(models.tolist()):
            if model in self._couplings:
                uniform[position], log_copulas[position] = self._couplings[model].apply(uniform[position])
        rows, owners = self._rows_of(models)
        ends = np.cumsum(self._shares[models], axis=1)[:, :-1]
        level = np.array([each.searchsorted(numbers[0]) for each, numbers in zip(ends, uniform, strict=True)])

        # A binary search finds each coordinate's segment, within which the density is exponential.
        cumulative = self._cumulative.ravel()
        first = (rows[:, None] * len(self._levels) + level[owners]) * (SEGMENTS + 1)
        wanted = np.concatenate([numbers[1:] for numbers in uniform]) * cumulative[SEGMENTS:].take(first)
        at, stride = first.copy(), SEGMENTS // 2
        while stride:
            at += (cumulative[stride:].take(at) <= wanted) * stride
            stride //= 2
        wanted -= cumulative.take(at)
        log_start, slope = self._logs.take(at), self._slopes.take(at)
        rise = np.log1p(np.maximum(slope * wanted * np.exp(-log_start), -1 + 1e-15))
        drawn = self._nodes.take(at - first + rows[:, None] * (SEGMENTS + 1)) + rise / slope

        t = np.full((len(self.members.scales), *level.shape), -LIMIT)
        t[self._axes[rows], owners] = drawn
        log_ratios = log_prior(drawn, self._scales[rows, None]) - log_start - rise
        by_model = np.array([each.sum(axis=0) for each in np.split(log_ratios, np.cumsum(self.counts[models])[:-1])])
        return Points(
            models, t, self._levels[level], by_model - log_copulas - self._log_constants[models[:, None], level]
        )

    def weights(self, points: Points, surface: Surface) -> np.ndarray:
        """The importance weights on a surface, over the peak's rough mass. They are 0 where it gives no value."""
        log_det, residual = surface(points.models, points.t)
        centre, shape = self.peaks.residual[points.models, None], self._shape
        # Q^-a = a^a / Gamma(a) * the integral of exp(a v - a e^v Q) over v.
        logs = shape * (points.v - np.log(centre) - np.exp(points.v) * residual / centre) - log_det / 2
        logs += math.log(self._step) + shape * math.log(shape) - math.lgamma(shape)
        weights = np.exp(logs + points.log_ratios - self.peaks.log_masses[points.models, None])
        return np.where((residual > 0) & (weights > 0), weights, 0)

    def log_density(self, models: np.ndarray, t: np.ndarray) -> np.ndarray:
        """The log density of one point for each of `models`. It is rough for a model whose axes are coupled."""
        rows, owners = self._rows_of(models)
        firsts = np.searchsorted(owners, np.arange(len(models)))
        t = t[self._axes[rows], owners]
        node, stride = np.zeros_like(rows), SEGMENTS // 2
        while stride:
            node += (self._nodes[rows, node + stride] < t) * stride
            stride //= 2
        past = t - self._nodes[rows, node]
        logs = self._logs[rows, :, node] + self._slopes[rows, :, node] * past[:, None]
        total = log_sum(np.add.reduceat(logs, firsts) + self._log_constants[models])
        for model, coupling in self._couplings.items():
            if len(points := np.flatnonzero(models == model)):
                # The copula's arguments are the CDFs, taken here at the most probable level of v.
                at, level = firsts[points] + coupling.coordinates[:, None] - 1, self._shares[model].argmax()
                rise = np.exp(logs[at, level]) - np.exp(self._logs[rows[at], level, node[at]])
                below = self._cumulative[rows[at], level, node[at]] + rise / self._slopes[rows[at], level, node[at]]
                total[points] += coupling.log_density(below / self._cumulative[rows[at], level, -1])
        return total

    def _rows_of(self, models: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of these models, one model after another, and for each the position of its model among them."""
        counts = self.counts[models]
        owners = np.repeat(np.arange(len(models)), counts)
        return np.arange(len(owners)) + (self._firsts[models] - np.cumsum(counts) + counts)[owners], owners
