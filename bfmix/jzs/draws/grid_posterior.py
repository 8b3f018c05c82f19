"""Posterior draws of g for thousands of orthogonal models at once, from the summands of their exact integrals.

The precision v is drawn from its nodes, then each outer g given v, then each inner g given those. Models share these
sums, so the cost hardly depends on their number.
"""

import math
from collections.abc import Sequence

import numpy as np

from bfmix.jzs.design import Design, canonical
from bfmix.jzs.effects import Scales
from bfmix.jzs.exact.quadrature import (
    CHUNK,
    PERFECT,
    NestedSum,
    Quadrature,
    log_summands,
    peak_reach,
    prior_grid,
    trapezoid_step,
)
from bfmix.jzs.prior import log_prior
from bfmix.jzs.target import has_strata

CUT = 12.0  # the sums err by exp(-CUT)
FINER = 6  # nodes for each of the integral's, for a g whose quantiles are reported
ZOOM_NODES = 24


class GridPosterior:
    def __init__(self, design: Design, models: Sequence[Scales]) -> None:
        """The models must have strata."""
        assert design.strata is not None
        self._design, self._models, self._df = design, models, design.strata.df
        self._quadrature = Quadrature(design.strata, [design.merged(model) for model in models])
        self.effects = canonical({effect for model in models for effect in model})
        self._coefficients = design.strata.coefficients
        # An effect is known by the strata that it spans, which only its aliases share.
        self._spans = {effect: tuple(np.flatnonzero(self._coefficients[effect]).tolist()) for effect in self.effects}
        self._random_spans = {spanned for effect, spanned in self._spans.items() if effect.random}

    @classmethod
    def of(cls, design: Design, models: Sequence[Scales]) -> "GridPosterior | None":
        """None unless every model has an exact integral."""
        if not any(models) or not all(has_strata(design, model) for model in models):
            return None
        found = cls(design, models)
        known = len(design.merged(dict.fromkeys(found.effects, 1.0))) == len(set(found._spans.values()) - {()})
        return found if known and found._quadrature.feasible.all() else None

    def draws(self, models: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Log g as (draws, effects), for a draw from each of these models. It is -inf for an effect that one lacks."""
        v, logs = self._precision_nodes()
        node = _choose(logs.T, models, rng)
        x = self._design.shares[:, None] * self._df.sum() * np.exp(v)
        found: dict[tuple[int, ...], np.ndarray] = {}
        for term, users in zip(self._quadrature.sums, self._quadrature.uses.T, strict=True):
            if len(own := np.flatnonzero(users[models])):
                nodes, column = np.unique(node[own], return_inverse=True)
                own_x = x[list(term.strata)][:, nodes]
                for strata, g in self._nested(term, own_x, np.ones_like(own_x), column, rng):
                    found.setdefault(strata, np.zeros(len(models)))[own] = g
        return self._by_effect(found, models, rng)

    def _precision_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Even nodes over all that matters of v, and each model's log integrand at them."""
        shape, shares = self._df.sum() / 2, self._design.shares
        step, (steep, gentle) = trapezoid_step(shape, CUT), peak_reach(shape, CUT)
        low, high = -gentle, steep - math.log(max((self._quadrature.unspanned @ shares).min(), PERFECT))
        count = ZOOM_NODES
        while True:
            v, width = np.linspace(low, high, min(count, math.ceil((high - low) / step) + 1), retstep=True)
            logs = self._quadrature.log_integrand(shares[None], np.arange(len(self._models)), v, CUT)[0]
            if width <= step:
                return v, logs
            # Between two nodes the integrand exceeds the larger by at most shape * width^2 / 8.
            height = (logs - logs.max(axis=1, keepdims=True)).max(axis=0)
            kept = np.flatnonzero(height + shape * width**2 / 8 > -CUT)
            first, last = max(kept[0] - 1, 0), min(kept[-1] + 1, len(v) - 1)
            low, high, count = v[first], v[last], count * (2 if last - first > len(v) / 2 else 1)

    def _nested(
        self, term: NestedSum, x: np.ndarray, base: np.ndarray, column: np.ndarray, rng: np.random.Generator
    ) -> list[tuple[tuple[int, ...], np.ndarray]]:
        """A sum's g and its inner ones, each with the strata that it spans, given a column of x and base a draw."""
        df, coefficients = self._df[list(term.strata)], np.array(term.coefficients)
        spanned = tuple(np.compress(coefficients > 0, term.strata).tolist())
        g, weights = prior_grid(term, df, x, base, CUT)
        widths = np.zeros(len(g))
        if spanned in self._random_spans:
            edges = np.interp(np.arange(FINER * (len(g) - 1) + 1) / FINER, np.arange(len(g)), np.log(g))
            t, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
            g, weights = np.exp(t), log_prior(t, term.scale) + np.log(widths)
        step = max(CHUNK // len(g), 1)
        parts = (slice(start, start + step) for start in range(0, x.shape[1], step))
        node = _choose(
            np.hstack([log_summands(term, df, x[:, p], base[:, p], g, weights, CUT) for p in parts]), column, rng
        )
        found = [(spanned, g[node] * np.exp(widths[node] * (rng.random(len(node)) - 0.5)))]
        distinct, inner_column = np.unique(column * len(g) + node, return_inverse=True)
        columns, nodes = np.divmod(distinct, len(g))
        spreads = base[:, columns] + np.outer(coefficients, g[nodes])
        for inner in term.inner:
            rows = np.searchsorted(term.strata, inner.strata)
            found += self._nested(inner, x[rows][:, columns], spreads[rows], inner_column, rng)
        return found

    def _by_effect(
        self, found: dict[tuple[int, ...], np.ndarray], models: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Share out each g among the aliased effects that were merged into it."""
        scales = np.array([[model.get(effect, 0.0) for effect in self.effects] for model in self._models])[models]
        g = np.zeros(scales.shape)
        for spanned in sorted(set(self._spans.values())):
            twins = [k for k, effect in enumerate(self.effects) if self._spans[effect] == spanned]
            if not spanned:  # they only repeat the intercept, so they keep their priors
                g[:, twins] = np.square(scales[:, twins] / rng.standard_normal((len(g), len(twins))))
                continue
            c = np.array([self._coefficients[self.effects[k]][spanned[0]] for k in twins])
            roots = scales[:, twins] * np.sqrt(c)
            left = found.get(spanned, np.zeros(len(g))) * c[(roots > 0).argmax(axis=1)]
            for position, k in enumerate(twins):
                own = _shares(left, roots[:, position], roots[:, position + 1 :].sum(axis=1), rng)
                g[:, k], left = left * own[0] / c[position], left * own[1]
        with np.errstate(divide="ignore"):
            return np.log(g)


def _choose(logs: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each draw, a row with probability proportional to exp(logs) in that draw's column."""
    cumulative = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
    stacked = (cumulative / cumulative[-1] + np.arange(logs.shape[1])).T.ravel()
    return (np.searchsorted(stacked, columns + rng.random(len(columns)), "right") - columns * len(logs)).clip(
        max=len(logs) - 1
    )


def _shares(total: np.ndarray, a: np.ndarray, b: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The shares of g_1 and g_2 in their sum, where their priors have the scales a and b, either of which may be 0.

    Given the sum, g_1 / g_2 is inverse Gaussian with mean a / b and shape a^2 / sum, or with probability a / (a + b)
    the size-biased form of that.
    """
    shares = np.array([a > 0, a == 0], float)
    both = (a > 0) & (b > 0)
    a, b = a[both], b[both]
    # The usual transformation of a chi-square, in a form that does not cancel: the ratio is a / b times w or 1 / w.
    half = rng.chisquare(1, len(a)) * total[both] / (2 * a * b)
    w = 1 + half + np.sqrt(half * (half + 2))
    larger = (rng.random(len(a)) < 1 / (1 + w)) != (rng.random(len(a)) < a / (a + b))
    ratio = a / b * np.where(larger, w, 1 / w)
    shares[:, both] = ratio / (1 + ratio), 1 / (1 + ratio)
    return shares
