import math

import numpy as np
import pytest

from bfmix.jzs.draws.contrast import null_evidence
from bfmix.jzs.draws.posterior import Posterior
from tests.jzs.dense import crossing, effect, model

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
