import math

import numpy as np
import pytest

from bfmix.jzs.draws.contrast import null_evidence
from bfmix.jzs.draws.posterior import IterativeConditional, Posterior
from bfmix.jzs.evaluators import BlockEvaluator
from tests.jzs.dense import crossing, effect, model, wiggle

DATA = crossing(S=5, I=3, A=2, trial=2).thinned(0.4)


@pytest.mark.parametrize("terms", ["", "A x", "S A:S", "S I", "A A:S!"])
def test_fitted_values_and_sigma_match_a_dense_grid(terms):
    scales, y, rows = model(terms), DATA.y, len(DATA.y)
    design = DATA.design(model("S I A x"), scales)
    draws = Posterior(design, scales).draws(40_000, np.random.default_rng(0))
    fitted = draws.vector[-1] + sum(design.codings[e].matrix() @ draws.vector[design.columns[e]] for e in scales)
    fitted = np.broadcast_to(fitted, (len(design.cells), 40_000))
    weights = design.cells.counts / rows

    grid = np.stack(np.meshgrid(*[np.arange(-7, 14, 0.5)] * 2), -1).reshape(-1, 2)
    kernels = np.array([DATA.kernel([e]) for e in scales] or [np.zeros((rows, rows))] * 2)
    r = np.array(list(scales.values()) or [1, 1])
    v = np.eye(rows) + np.tensordot(np.exp(grid), kernels, 1)
    inverse = np.linalg.inv(v)
    ones = inverse.sum(axis=2)
    residual_maker = inverse - ones[:, :, None] * ones[:, None] / ones.sum(axis=1)[:, None, None]
    squares = residual_maker @ y @ y
    log_weights = -(np.linalg.slogdet(v)[1] + np.log(ones.sum(axis=1)) + (rows - 1) * np.log(squares)) / 2
    posterior = np.exp(log_weights - (grid + r**2 * np.exp(-grid)).sum(axis=1) / 2)
    posterior /= posterior.sum()
    means, variance = y - residual_maker @ y, squares / (rows - 3)
    second = (means**2).mean(axis=1) + variance * (1 - np.trace(residual_maker, axis1=1, axis2=2) / rows)
    mean = posterior @ means

    assert np.mean(draws.sigma**2) == pytest.approx(posterior @ variance, rel=0.01)
    assert weights @ fitted.mean(axis=1) ** 2 == pytest.approx(np.mean(mean**2), abs=0.01)
    assert weights @ fitted.var(axis=1) == pytest.approx(posterior @ second - np.mean(mean**2), rel=0.03)


@pytest.mark.parametrize("difference", [0, 1, 40])
@pytest.mark.parametrize("rest", ["", "S", "S A:S I x"])
def test_a_two_level_contrast_is_the_nested_model(rest, difference):
    data, scales = DATA.shifted(difference * DATA.factors["A"]), model(f"A {rest}")
    null = null_evidence(data.design(scales), scales, {effect("A"): np.array([3.0])}, 1e-3)
    nested = data.fit(model(rest)) if rest else None
    expected, error = (nested.log_bf, nested.error) if nested else (0, 0)
    assert null.error < 1e-3
    assert null.log_bf == pytest.approx(expected, abs=4 * math.hypot(null.error, error))


@pytest.mark.parametrize("terms", ["S I A", "S I A x A:S A:I"])
@pytest.mark.parametrize("distance", [0, 2])
def test_conjugate_gradients_draw_from_the_normal_posterior_given_g(terms, distance):
    """The distance is that of each log g from the preconditioner's."""
    data, scales, count = crossing(S=12, I=6, A=2).thinned(0.4), model(terms), 40_000
    design = data.design(scales)
    evaluator = BlockEvaluator(design, list(scales))
    t = wiggle(len(scales), 1.1) - 1
    conditional = IterativeConditional(design, evaluator, t + distance * (-1) ** np.arange(len(t)))
    draws = conditional.draws(np.tile(t, (count, 1)), 1, np.random.default_rng(0))
    fitted = draws.vector[-1] + sum(design.codings[e].matrix() @ draws.vector[design.columns[e]] for e in scales)

    rows = len(data.y)
    inverse = np.linalg.inv(np.eye(rows) + np.tensordot(np.exp(t), [data.kernel(axis) for axis in evaluator.axes], 1))
    residual_maker = inverse - np.outer(inverse.sum(axis=0), inverse.sum(axis=0)) / inverse.sum()
    variance = data.y @ residual_maker @ data.y / (rows - 3)
    by_cell = np.lexsort([data.factors[name] for name in sorted(design.cells.factors, reverse=True)])
    mean = (data.y - residual_maker @ data.y)[by_cell]
    covariance = variance * (np.eye(rows) - residual_maker)[np.ix_(by_cell, by_cell)]
    sds = np.sqrt(np.diag(covariance))

    assert np.mean(draws.sigma**2) == pytest.approx(variance, rel=0.004)
    assert np.abs((fitted.mean(axis=1) - mean) / sds).max() < 4.5 / math.sqrt(count)
    assert np.abs((np.cov(fitted) - covariance) / np.outer(sds, sds)).max() < 6 / math.sqrt(count)


def test_large_crossed_factors_get_a_new_g_for_every_draw():
    data = crossing(S=700, I=650).thinned(0.97)
    posterior = Posterior(data.design(model("S I")), model("S I"))
    draws = posterior.draws(256, np.random.default_rng(0))
    assert isinstance(posterior.conditional, IterativeConditional)
    assert len(np.unique(draws.g[effect("I")])) > 240
