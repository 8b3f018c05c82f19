import numpy as np
import pytest

from bfmix.jzs.draws.grid_posterior import GridPosterior
from bfmix.jzs.draws.posterior import Posterior
from tests.jzs.dense import crossing, effect, model

SHARES = np.array([0.025, 0.25, 0.5, 0.75, 0.975])


@pytest.mark.parametrize("trials", [1, 3])
@pytest.mark.parametrize("terms", ["S A A:S", "S A W A:W A:S", "S A A:S!", "S A W A:S A:W:S W:S"])
def test_g_has_the_distribution_that_importance_sampling_gives(terms, trials):
    data, models = crossing(S=10, A=3, trial=trials), [model("S"), model(terms)]
    design, rng = data.design(*models), np.random.default_rng(0)
    grid = GridPosterior.of(design, models)
    t = grid.draws(np.repeat([0, 1], 20_000), rng)
    for own, scales in zip(np.split(t, 2), models, strict=True):
        other = Posterior(design, scales).draws(20_000, rng, blocks=False)
        for drawn, term in zip(own.T, grid.effects, strict=True):
            if term not in scales:
                assert np.isneginf(drawn).all()
            elif term.random:
                below = np.log(other.g[term])[:, None] < np.quantile(drawn, SHARES)
                assert below.mean(axis=0) == pytest.approx(SHARES, abs=0.02)
            else:  # a fixed term's g is on a coarse grid, which serves only for smooth functions of it
                assert np.mean(1 / (1 + np.exp(drawn))) == pytest.approx(np.mean(1 / (1 + other.g[term])), abs=0.01)


def test_unbalanced_designs_and_covariates_have_no_grid():
    data, scales = crossing(S=6, A=2, trial=2), model("S A")
    assert GridPosterior.of(data.thinned().design(scales), [scales]) is None
    scales = {**scales, effect("x"): 0.3}
    assert GridPosterior.of(data.design(scales), [scales]) is None
