"""Posterior draws of g for thousands of models at once, from the summands of their integrals.

The precision v is drawn from its nodes, then each outer g given v, then each inner g given those. Models share these
sums and tables, so the cost hardly depends on their number.
"""

import math

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.exact.covariates import CovariateModels
from bfmix.jzs.exact.grids import CHUNK, choose
from bfmix.jzs.exact.quadrature import NestedSum, Quadrature, log_summands, prior_grid
from bfmix.jzs.fit import Path, paths_for
from bfmix.jzs.model_set import ModelSet
from bfmix.jzs.prior import log_prior
from bfmix.jzs.sobol import SCRAMBLES
from bfmix.jzs.split.draws import table_draws
from bfmix.jzs.split.fitting import corrected, integrals
from bfmix.jzs.strata import Strata
from bfmix.models.effects import Effect

CUT = 12.0  # the sums err by exp(-CUT), 6e-6, far below the Monte Carlo error of any estimate
FINER = 6  # a random effect's g has its quantiles reported, so its grid is this much finer than the integral's
TOLERANCE = 0.02  # of the sampled tables, which only have to show that their points are sound


class _NoGrid(Exception):
    """Some model's g's cannot be drawn from its sums."""


def draw_log_g(design: Design, models: ModelSet, owners: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """One draw of log g from `models[k]` for each k in `owners`, as (draws, effects). An absent effect has -inf.

    The result is None if some model needs the general sampler.
    """
    merged = models.merged(design)
    paths = paths_for(design, merged)
    if (paths == Path.GENERAL).any():
        return None
    paths[paths == Path.SPLIT_EXACT] = Path.SPLIT_SAMPLED
    g = np.zeros((len(owners), len(models.effects)))
    try:
        for path, draw in (
            (Path.COVARIATES, _of_covariates),
            (Path.ORTHOGONAL, _of_orthogonal),
            (Path.SPLIT_SAMPLED, _of_split),
        ):
            if len(positions := np.flatnonzero(paths == path)):
                draws, numbers = _draws_from(positions, owners)
                g[draws] = draw(design, merged[positions], numbers, draws % SCRAMBLES, rng)
    except _NoGrid:
        return None
    with np.errstate(divide="ignore"):
        return np.log(_by_effect(design, models[owners], g, rng))


def _draws_from(positions: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The draws whose owners are among these positions, and each owner's place among them."""
    place = np.full(max(positions.max(), owners.max(initial=0)) + 1, -1)
    place[positions] = np.arange(len(positions))
    draws = np.flatnonzero(place[owners] >= 0)
    return draws, place[owners[draws]]


def _choose(logs: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return choose(np.exp(logs - logs.max(axis=0)), columns, rng)


def _of_covariates(
    design: Design, models: ModelSet, owners: np.ndarray, _: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    g = np.empty((len(owners), 1))
    for positions, nodes, summands in CovariateModels(design, models).summands(CUT):
        draws, columns = _draws_from(positions, owners)
        g[draws, 0] = nodes[_choose(summands, columns, rng)]
    return g * models.present[owners]


def _of_orthogonal(
    design: Design, models: ModelSet, owners: np.ndarray, _: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    assert design.strata is not None
    quadrature = Quadrature(design.strata, models)
    total = quadrature.precision_sum(design.shares[None], np.arange(len(models)), CUT)
    nodes = _choose(total.log_integrand[0].T, owners, rng)
    return _NestedDraws(design.strata, design.shares, models).given(quadrature, total.v, owners, nodes, rng)


def _of_split(
    design: Design, models: ModelSet, owners: np.ndarray, scrambles: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    g = np.zeros((len(owners), len(models.effects)))
    for positions, integral in integrals(design, models, math.exp(-CUT)):
        _, precise, corrections = corrected(integral, TOLERANCE, lambda _: None)
        if not precise.all():
            raise _NoGrid
        draws, numbers = _draws_from(positions, owners)
        log_shares = integral.parts.log_shares(integral.sum.log_bayes_factors())[1]
        parts = numbers * log_shares.shape[1] + _choose(log_shares.T, numbers, rng)
        nodes = _choose(integral.sum.log_integrand.T, parts, rng)
        nested = _NestedDraws(integral.split.strata, integral.split.shares, integral.factors.rest)
        g[draws] = nested.given(integral.quadrature, integral.sum.v, parts, nodes, rng)
        pooled_g = np.zeros(len(draws))
        for effect, which, values in table_draws(integral, corrections, parts, nodes, scrambles[draws], FINER, rng):
            if effect.pooled:
                pooled_g[which] = values
            else:
                g[draws[which], models.effects.index(effect)] = values
        g[draws] += np.outer(pooled_g, [effect.pooled for effect in models.effects]) * models.present[owners[draws]]
    return g


class _NestedDraws:
    """Draws of the g's that nested sums integrate."""

    def __init__(self, strata: Strata, shares: np.ndarray, models: ModelSet) -> None:
        self._df, self._shares, self._models = strata.df, shares, models
        # A sum's effect is known by the strata that it spans, which normally only its aliases share.
        self._effects_by_span: dict[tuple[int, ...], list[int]] = {}
        for k in np.flatnonzero(models.present.any(axis=0)).tolist():
            span = tuple(np.flatnonzero(strata.coefficients[models.effects[k]]).tolist())
            self._effects_by_span.setdefault(span, []).append(k)
        if any(models.present[:, effects].sum(axis=1).max() > 1 for effects in self._effects_by_span.values()):
            raise _NoGrid
        spans = self._effects_by_span.items()
        self._random_spans = {span for span, effects in spans if any(models.effects[k].random for k in effects)}

    def given(
        self, quadrature: Quadrature, v: np.ndarray, owners: np.ndarray, nodes: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The g's as (draws, effects), for draws from these models at these nodes of v."""
        x = self._shares[:, None] * self._df.sum() * np.exp(v)
        g = np.zeros((len(owners), len(self._models.effects)))
        for term, users in zip(quadrature.sums, quadrature.uses.T, strict=True):
            if len(draws := np.flatnonzero(users[owners])):
                used, column = np.unique(nodes[draws], return_inverse=True)
                term_x = x[list(term.strata)][:, used]
                for span, values in self._nested(term, term_x, np.ones_like(term_x), column, rng):
                    for k in self._effects_by_span[span]:
                        g[draws, k] = values * self._models.present[owners[draws], k]
        return g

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


def _by_effect(design: Design, models: ModelSet, merged_g: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Share out each g among the aliased effects that were merged into it. Each draw has its own row of `models`."""
    g, families = merged_g.copy(), dict[Effect, list[tuple[int, float]]]()
    for k, effect in enumerate(models.effects):
        if twin := design.twin(effect):
            families.setdefault(twin[0], []).append((k, twin[1]))
        else:  # it only repeats the intercept, so it keeps its prior
            g[:, k] = np.square(models.scales[:, k] / rng.standard_normal(len(g)))
    for family in families.values():
        if len(family) > 1:
            twins, c = map(np.array, zip(*family, strict=True))
            roots, left = models.scales[:, twins] * np.sqrt(c), merged_g[:, twins] @ c
            for position, k in enumerate(twins):
                share, later_share = _shares(left, roots[:, position], roots[:, position + 1 :].sum(axis=1), rng)
                g[:, k], left = left * share / c[position], left * later_share
    return g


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
