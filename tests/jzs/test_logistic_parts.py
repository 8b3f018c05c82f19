"""The logistic engine's stand-in against plain matrices, and its rule for blocks against known integrals."""

import math

import numpy as np
import pytest

from bfmix.jzs.design import Design, canonical
from bfmix.jzs.logistic import block_rule
from bfmix.jzs.logistic.regression import Regression
from bfmix.jzs.logistic.stand_in import Sites, StandIn
from tests.jzs.dense import model


@pytest.mark.parametrize("terms", ["A x", "S A A:S x:S", "S I A A:S A:I", "room S A:S"])
def test_the_stand_in_is_a_weighted_linear_model(terms):
    rng = np.random.default_rng(0)
    person, item, level = np.indices((5, 3, 3)).reshape(3, -1)[:, rng.random(45) < 0.8]
    factors, covariates = {"S": person, "I": item, "A": level, "room": person // 2}, {"x": rng.normal(size=len(item))}
    effects = canonical(model(terms))
    design = Design(rng.integers(0, 4, len(item)), factors, covariates, effects, np.full(len(item), 3))
    regression = Regression(design, design.cells.successes, effects)
    t, cells = rng.normal(size=(len(regression.axes), 2)), len(regression.trials)
    sites = Sites(rng.random((cells, 2)), rng.normal(size=(cells, 2)))
    moments = StandIn(regression, t, sites).moments()

    columns = np.hstack([regression.z.toarray(), regression.x @ np.eye(regression.dense)])
    axes = np.concatenate([np.repeat(regression.block_axes, regression.levels), regression.dense_axes])
    for k in range(2):
        precision = columns.T * sites.precision[:, k] @ columns + np.diag([*np.exp(-t[axes, k]), 0])
        covariance, shift = np.linalg.inv(precision), columns.T @ sites.shift[:, k]
        assert moments.mean[:, k] == pytest.approx(columns @ covariance @ shift)
        assert moments.variance[:, k] == pytest.approx(np.diag(columns @ covariance @ columns.T))
        assert moments.variances[:, k] == pytest.approx(np.bincount(axes, np.diag(covariance)[:-1]))
        log_det = np.linalg.slogdet(precision)[1] + t[axes, k].sum() - math.log(2 * math.pi)
        assert moments.log_likelihood[k] == pytest.approx((shift @ covariance @ shift - log_det) / 2)


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("shells", [4, 16])
def test_the_rule_for_blocks_is_unbiased(width, shells):
    """The integrand is a normal density that is shifted and stretched along one axis, so its integral is 1."""

    def integrand(scores):
        return np.exp(-(((scores[0] - 0.4) / 1.5) ** 2 + np.square(scores[1:]).sum(axis=0)) / 2) / 1.5

    nodes = block_rule.nodes(width, shells, (40_000,), np.float64, np.random.default_rng(0))
    estimates = sum(np.exp(log_weight) * (integrand(x) + integrand(-x)) / 2 for x, log_weight in nodes)
    assert estimates.std() < 0.5
    assert estimates.mean() == pytest.approx(1, abs=4 * estimates.std() / 200)
