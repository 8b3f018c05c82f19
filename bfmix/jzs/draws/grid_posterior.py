"""Posterior draws of g for thousands of orthogonal models at once, from the summands of their exact integrals.

The precision v is drawn from its nodes, then each outer g given v, then each inner g given those. Models share these
sums, so the cost hardly depends on their number.
"""

import math
from collections.abc import Sequence

import numpy as np

from bfmix.jzs.design import Design, canonical
from bfmix.jzs.effects import Scales
from bfmix.jzs.exact.grids import CHUNK, PERFECT, peak_reach, trapezoid_step
from bfmix.jzs.exact.quadrature import NestedSum, Quadrature, log_summands, prior_grid
from bfmix.jzs.prior import log_prior
from bfmix.jzs.target import has_strata

CUT = 12.0  # the sums err by exp(-CUT), 6e-6, far below the Monte Carlo error of any estimate
FINER = 6  # a random effect's g has its quantiles reported, so its grid is this much finer than the integral's
ZOOM_NODES = 24  # of each coarse scan of v; a scan narrows the range about tenfold


class GridPosterior:
    """The posterior of g in each of several models of an orthogonal design."""

    def __init__(self, design: Design, models: Sequence[Scales]) -> None:
        """Use `of`, which checks that the models have exact integrals."""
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
        """The posterior of these models, or None unless every one has an exact integral."""
        if not any(models) or not all(has_strata(design, model) for model in models):
            return None
        posterior = cls(design, models)
        unaliased = design.merged(dict.fromkeys(posterior.effects, 1.0))
        spans_tell_effects_apart = len(unaliased) == len(set(posterior._spans.values()) - {()})
        return posterior if spans_tell_effects_apart and posterior._quadrature.feasible.all() else None

    def draws(self, models: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One draw of log g for each model number in `models`, as (draws, effects). An absent effect has -inf."""
        v, logs = self._precision_nodes()
        node = _choose(logs.T, models, rng)
        x = self._design.shares[:, None] * self._df.sum() * np.exp(v)
        g_by_span: dict[tuple[int, ...], np.ndarray] = {}
        for term, users in zip(self._quadrature.sums, self._quadrature.uses.T, strict=True):
            if len(positions := np.flatnonzero(users[models])):
                nodes, column = np.unique(node[positions], return_inverse=True)
                term_x = x[list(term.strata)][:, nodes]
                for strata, g in self._nested(term, term_x, np.ones_like(term_x), column, rng):
                    g_by_span.setdefault(strata, np.zeros(len(models)))[positions] = g
        return self._by_effect(g_by_span, models, rng)

    def _precision_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced nodes over the range of v that holds mass, and each model's log integrand at them."""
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
        """Draws of a sum's g and of its inner sums' g's, each with the strata that it spans.

        Draw i is conditional on column `column[i]` of `x`, the strata's sums of squares times the precision, and of
        `base`, their spreads from the outer g's.
        """
        df, coefficients = self._df[list(term.strata)], np.array(term.coefficients)
        spanned = tuple(np.compress(coefficients > 0, term.strata).tolist())
        g, weights = prior_grid(term, df, x, base, CUT)
        widths = np.zeros(len(g))
        if spanned in self._random_spans:
            edges = np.interp(np.arange(FINER * (len(g) - 1) + 1) / FINER, np.arange(len(g)), np.log(g))
            t, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
            g, weights = np.exp(t), log_prior(t, term.scale) + np.log(widths)
        step = max(CHUNK // len(g), 1)
        chunks = (slice(start, start + step) for start in range(0, x.shape[1], step))
        summands = [log_summands(term, df, x[:, chunk], base[:, chunk], g, weights, CUT) for chunk in chunks]
        node = _choose(np.hstack(summands), column, rng)
        drawn = [(spanned, g[node] * np.exp(widths[node] * (rng.random(len(node)) - 0.5)))]
        distinct, inner_column = np.unique(column * len(g) + node, return_inverse=True)
        columns, nodes = np.divmod(distinct, len(g))
        spreads = base[:, columns] + np.outer(coefficients, g[nodes])
        for inner in term.inner:
            rows = np.searchsorted(term.strata, inner.strata)
            drawn += self._nested(inner, x[rows][:, columns], spreads[rows], inner_column, rng)
        return drawn

    def _by_effect(
        self, g_by_span: dict[tuple[int, ...], np.ndarray], models: np.ndarray, rng: np.random.Generator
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
            left = g_by_span.get(spanned, np.zeros(len(g))) * c[(roots > 0).argmax(axis=1)]
            for position, k in enumerate(twins):
                share, later_share = _shares(left, roots[:, position], roots[:, position + 1 :].sum(axis=1), rng)
                g[:, k], left = left * share / c[position], left * later_share
        with np.errstate(divide="ignore"):
            return np.log(g)


def _choose(logs: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each draw, a row with probability proportional to exp(logs) in that draw's column."""
    cumulative = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
    stacked = (cumulative / cumulative[-1] + np.arange(logs.shape[1])).T.ravel()
    rows = np.searchsorted(stacked, columns + rng.random(len(columns)), "right") - columns * len(logs)
    return rows.clip(max=len(logs) - 1)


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
