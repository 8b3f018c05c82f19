"""The evidence for a contrast at 0 and above 0, against a grid over dense covariance matrices."""

import math

import numpy as np
import pytest
from scipy import integrate, linalg, special, stats

from bfmix.jzs.draws.contrast import half_evidence, log_t_distribution, null_evidence
from bfmix.jzs.draws.readout import Reader
from bfmix.jzs.evaluators import axes_of
from tests.jzs import dense

STEP = 0.4


def log_t_below(t, df):
    """By integrating the density, relative to its value at t."""
    if t > -5:
        return stats.t.logcdf(t, df)
    top, scale = stats.t.logpdf(t, df), (df + t * t) / (df * -t)
    area = integrate.quad(
        lambda u: ((df + (t - scale * u) ** 2) / (df + t * t)) ** (-(df + 1) / 2), 0, np.inf, epsrel=1e-11
    )[0]
    return top + math.log(scale * area)


def by_grid(data, model, weights):
    """The log evidence at 0 and above 0. `weights` has c for the columns of `data.columns`."""
    axes, rows = axes_of(list(model)), len(data.y)
    columns, covariances, c = [], [], []
    for axis in axes:
        x = np.hstack([data.columns(effect) for effect in axis])
        x = x - x.mean(axis=0)
        columns.append(x)
        covariances.append(np.linalg.inv(x.T @ x / rows) if axis[0].pooled else np.eye(x.shape[1]))
        c += [weights.get(effect, np.zeros(data.columns(effect).shape[1])) for effect in axis]
    r = np.array([model[axis[0]] for axis in axes])
    t = np.stack(np.meshgrid(*[np.arange(2 * math.log(s) - 6, 22, STEP) for s in r]), -1).reshape(-1, len(r))
    log_prior = (np.log(r) - (math.log(2 * math.pi) + t + r**2 * np.exp(-t)) / 2).sum(axis=1) + len(r) * math.log(STEP)
    x, c, y = np.hstack(columns), np.concatenate(c), data.y - data.y.mean()
    prior = np.array([linalg.block_diag(*map(np.multiply, np.exp(point), covariances)) for point in t])
    posterior = np.linalg.inv(x.T @ x + np.linalg.inv(prior))
    theta = posterior @ (x.T @ y)
    squares, mean, variance = y @ y - theta @ (x.T @ y), theta @ c, posterior @ c @ c
    log_det = np.linalg.slogdet(prior)[1] - np.linalg.slogdet(posterior)[1]
    logs = log_prior - log_det / 2 - (rows - 1) / 2 * np.log(squares / (y @ y))
    at_zero = -np.log(2 * math.pi * variance) / 2 - (rows - 1) / 2 * np.log1p(mean**2 / (variance * squares))
    prior_at_zero = special.logsumexp(log_prior - np.log(2 * math.pi * (prior @ c @ c)) / 2)
    above = log_t_distribution(mean / np.sqrt(variance * squares / (rows - 1)), rows - 1)
    return special.logsumexp(logs + at_zero) - prior_at_zero, special.logsumexp(logs + above) + math.log(2)


def assert_agreement(design, model, weights, expected):
    for function, value in zip((null_evidence, half_evidence), expected, strict=True):
        evidence = function(design, model, weights, 1e-3)
        assert evidence.error <= 1e-3 / math.sqrt(2) * 1.01
        assert evidence.log_bf == pytest.approx(value, abs=4 * evidence.error + 1e-4)  # the grid is cut at g = e^22


@pytest.mark.parametrize("df", [3, 39, 5000, 2_000_000])
def test_the_t_distribution_is_right_far_into_its_tail(df):
    t = np.array([-3000, -200, -30.01, -29.99, -6, -1, 0, 4.0])
    assert log_t_distribution(t, df) == pytest.approx([log_t_below(value, df) for value in t], rel=1e-8)


@pytest.mark.parametrize("shift", [-40, -3, -0.5, 0.5, 5])
@pytest.mark.parametrize("terms", ["A", "A S"])
def test_a_contrast_of_levels_on_either_side_of_zero(terms, shift):
    data = dense.crossing(A=3, S=6, trial=4).thinned()
    data, model = data.shifted(shift * (data.factors["A"] == 2)), dense.model(terms)
    design, factor, levels = data.design(model), dense.effect("A"), np.array([-0.5, -0.5, 1])
    readout = Reader(design, ["S"]).read({"A": np.arange(3)}, levels[None])
    expected = by_grid(data, model, {factor: linalg.helmert(3) @ levels})
    assert_agreement(design, model, {factor: readout.on(design, factor).toarray()[0]}, expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_one_slope_among_correlated_covariates(sign):
    data, model = dense.crossing(A=2, trial=20).thinned(), dense.model("A x z")
    weights = {dense.effect("x"): np.array([sign * 1.0])}
    assert_agreement(data.design(model), model, weights, by_grid(data, model, weights))
