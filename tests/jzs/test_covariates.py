import itertools
import math

import numpy as np
import pytest
from scipy import integrate, stats

from bfmix.jzs.design import Design
from bfmix.jzs.effects import CollinearCovariates, PerfectFit
from bfmix.jzs.fit import fit_models, methods_for
from bfmix.models.effects import Effect

from .dense import crossing, model, wiggle

SCALE = math.sqrt(2) / 4


def subsets(names):
    chosen = (subset for size in range(len(names) + 1) for subset in itertools.combinations(names, size))
    return [{Effect(covariates=(name,)): SCALE for name in subset} for subset in chosen]


def fit(y, covariates, models):
    return fit_models(Design(y, {}, covariates, [e for one in models for e in one]), models, 1e-3)


def by_least_squares(y, columns, scale=SCALE):
    """Liang et al.'s formula, with R^2 from an SVD and the integral from adaptive quadrature."""
    rows, x = len(y), np.column_stack([np.ones(len(y)), *columns])
    left = np.square(y - x @ np.linalg.lstsq(x, y, rcond=None)[0]).sum() / (rows * y.var())

    def log_integrand(t):
        g = rows * math.exp(t)
        prior = stats.invgamma.logpdf(math.exp(t), 0.5, scale=scale**2 / 2) + t
        return prior + (rows - 1 - len(columns)) / 2 * math.log1p(g) - (rows - 1) / 2 * math.log1p(g * left)

    top = max(range(-10, 40), key=log_integrand)
    area = integrate.quad(lambda t: math.exp(log_integrand(t) - log_integrand(top)), -12, 80, points=[top], epsabs=0)[0]
    return math.log(area) + log_integrand(top)


def test_every_subset_matches_least_squares():
    covariates = {name: wiggle(30, 0.4 + key) + wiggle(30, 0.2) for key, name in enumerate("abcd")}
    y, models = wiggle(30, 1.1) + 2 * covariates["b"], subsets("abcd")
    evidence = fit(y, covariates, models)
    expected = [by_least_squares(y, [covariates[e.covariates[0]] for e in one]) for one in models[1:]]
    assert evidence.log_bf == pytest.approx([0, *expected], abs=1e-7)
    assert {one.method for one in evidence} == {"exact"} and evidence.error.max() < 1e-7


def test_a_model_does_not_depend_on_the_others():
    covariates = {name: wiggle(20, 0.4 + key) for key, name in enumerate("abcde")}
    y, models = wiggle(20, 1.1), subsets("abcde")
    assert fit(y, covariates, models[::-3]).log_bf == pytest.approx(fit(y, covariates, models).log_bf[::-3], abs=1e-9)


def test_nearly_collinear_covariates_keep_their_digits():
    x, small = wiggle(200, 0.4), wiggle(200, 0.8)
    y = wiggle(200, 1.1) + 30 * small
    evidence = fit(y, {"a": x, "b": x + 2e-5 * small}, subsets("ab"))[-1]
    assert evidence.log_bf == pytest.approx(by_least_squares(y, [x, small]), abs=1e-6)


def test_products_with_factors_count_all_their_columns():
    data = crossing(A=3, trial=6).thinned()
    scales = model("x A:x")
    columns = np.hstack([data.columns(effect) for effect in scales])
    assert methods_for(data.design(scales), [scales]) == ["exact"]
    assert data.fit(scales).log_bf == pytest.approx(by_least_squares(data.y, list(columns.T)), abs=1e-7)


def test_without_residual_degrees_of_freedom_the_bayes_factor_is_one():
    covariates = {name: wiggle(4, 0.4 + key) for key, name in enumerate("abc")}
    assert fit(wiggle(4, 1.1), covariates, subsets("abc"))[-1].log_bf == pytest.approx(0, abs=1e-8)


def test_the_first_collinear_or_perfect_model_is_refused():
    a, b, models = wiggle(20, 0.4), wiggle(20, 0.8), subsets("abc")
    with pytest.raises(CollinearCovariates) as refusal:
        fit(wiggle(20, 1.1), {"a": a, "b": b, "c": a - 2 * b}, models)
    assert refusal.value.model == 7
    with pytest.raises(PerfectFit) as refusal:
        fit(a - 2 * b, {"a": a, "b": b, "c": wiggle(20, 1.1)}, models)
    assert refusal.value.model == 4
