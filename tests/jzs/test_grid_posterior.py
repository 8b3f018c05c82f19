import numpy as np
import pytest

from bfmix.jzs.draws.grid_posterior import draw_log_g
from bfmix.jzs.draws.posterior import Posterior
from bfmix.jzs.draws.together import draw_together
from bfmix.jzs.model_set import ModelSet
from tests.jzs.dense import crossing, model
from tests.jzs.test_split import few_tied_models_split_too, grouped  # noqa: F401

SHARES = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
DRAWS = 20_000


def assert_g_agrees_with_importance_sampling(data, models):
    design, rng, models = data.design(*models), np.random.default_rng(0), ModelSet.of(models)
    t = draw_log_g(design, models, np.repeat(np.arange(len(models)), DRAWS), rng)
    for log_g, scales in zip(np.split(t, len(models)), models, strict=True):
        other = Posterior(design, scales).draws(DRAWS, rng, blocks=False)
        for drawn, term in zip(log_g.T, models.effects, strict=True):
            if term not in scales:
                assert np.isneginf(drawn).all()
            elif term.random:
                below = np.log(other.g[term])[:, None] < np.quantile(drawn, SHARES)
                assert below.mean(axis=0) == pytest.approx(SHARES, abs=0.02)
            else:  # a fixed term's g is on a coarse grid, which serves only for smooth functions of it
                assert np.mean(1 / (1 + np.exp(drawn))) == pytest.approx(np.mean(1 / (1 + other.g[term])), abs=0.01)


@pytest.mark.parametrize("trials", [1, 3])
@pytest.mark.parametrize("terms", ["S A A:S", "S A W A:W A:S", "S A A:S!", "S A W A:S A:W:S W:S"])
def test_g_in_a_balanced_design(terms, trials):
    assert_g_agrees_with_importance_sampling(crossing(S=10, A=3, trial=trials), [model("S"), model(terms)])


@pytest.mark.parametrize("terms", ["S A G A:G A:S A:G:S", "S W G G:W A", "S A z A:z A:S", "z A:z"])
def test_g_with_unequal_groups_and_covariates(terms):
    data = grouped(10, A=2, trial=2)
    data.factors["W"] = np.isin(data.factors["S"], [0, 4, 5, 6]).astype(int)  # which leaves two groups empty
    assert_g_agrees_with_importance_sampling(data, [model("S G"), model(terms)])


def test_each_model_keeps_its_own_prior_on_correlated_covariates():
    data, models = crossing(A=2, trial=12).thinned(), [model("x"), model("z A"), model("x z")]
    design, rng = data.design(*models), np.random.default_rng(0)
    together = draw_together(design, models, np.repeat([0, 1, 2], DRAWS), DRAWS)
    for scales, draws in zip(models, together, strict=True):
        other = Posterior(design, scales).draws(DRAWS, rng)
        assert draws.sigma.mean() == pytest.approx(other.sigma.mean(), rel=0.01)
        assert draws.vector.mean(axis=1) == pytest.approx(other.vector.mean(axis=1), abs=0.01)
        assert draws.vector.std(axis=1) == pytest.approx(other.vector.std(axis=1), rel=0.04)


def test_a_design_with_lost_rows_has_no_grid():
    data, models = crossing(S=6, A=2, trial=2).thinned(), ModelSet.of([model("S A")])
    assert draw_log_g(data.design(*models), models, np.zeros(16, int), np.random.default_rng(0)) is None
