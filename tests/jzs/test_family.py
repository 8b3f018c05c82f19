"""The path that shares a stand-in among models, held to plain matrices, exact sums and the general sampler."""

import itertools
import math

import numpy as np
import pytest

from bfmix.jzs.draws.posterior import Posterior
from bfmix.jzs.effects import PerfectFit
from bfmix.jzs.family import fitting, grouping
from bfmix.jzs.family.blend import Blend
from bfmix.jzs.family.fitting import fit_families
from bfmix.jzs.family.points import FamilyPoints
from bfmix.jzs.family.stand_in import StandIn
from bfmix.jzs.family.surfaces import Diagonal, Interpolated
from bfmix.jzs.fit import fit_models
from bfmix.jzs.sampled.sampling import sample_evidence
from tests.jzs.dense import crossing, effect, model, wiggle

AIM = 7e-4
TRIALS = crossing(S=14, A=2, B=2, trial=3).thinned(0.15)
CROSSED = crossing(S=12, I=10, A=2).thinned(0.15)
MANY_COLUMNS = crossing(S=10, A=3, B=2, C=3, trial=2).thinned(0.1)
ALL_FIXED = "A B C A:B A:C B:C A:B:C"


def scales(terms, slope=0.1):
    return {e: slope if e.random and (e.contrasts or e.covariates) else r for e, r in model(terms).items()}


def fit(design, models, aim=AIM, jobs=1):
    return fit_families(design, models, aim, jobs, lambda _: None)


def stand_in_for(data, terms):
    return grouping.family_stand_in(data.design(scales(terms)), grouping.family_of(scales(terms)))


def near_anchor(stand_in, spread):
    part, rng = stand_in.part, np.random.default_rng(0)
    centre = np.concatenate([np.full(part.fixed_axes, -1.0), part.t_of(stand_in.anchor)])
    return centre + spread * rng.standard_normal((12, len(centre)))


def test_the_stand_in_is_exact_in_a_balanced_design():
    data = crossing(S=8, I=7, A=3)
    stand_in = stand_in_for(data, "A S I A:S A:I")
    t = near_anchor(stand_in, 1.0)
    expected = data.terms(stand_in.part.evaluator.axes, t)
    assert stand_in(t.T) == pytest.approx(np.array(expected), rel=1e-6)


@pytest.mark.parametrize(("data", "terms"), [(TRIALS, "A B x S A:S x:S"), (CROSSED, "A S I A:S A:I")])
def test_the_stand_in_is_close_in_an_unbalanced_design(data, terms):
    stand_in = stand_in_for(data, terms)
    t = near_anchor(stand_in, 0.3)
    (log_det, residual), (true_log_det, true_residual) = stand_in(t.T), data.terms(stand_in.part.evaluator.axes, t)
    assert np.abs(log_det - true_log_det + len(data.y) * np.log(residual / true_residual)).max() < 0.01


def test_the_diagonal_surface_touches_the_stand_in_at_its_centre():
    stand_in = stand_in_for(MANY_COLUMNS, f"{ALL_FIXED} S A:S")
    centres, models = near_anchor(stand_in, 0.3).T, np.arange(12)
    centres[:3, :6] = -200  # models that lack some terms
    t = centres[:, :, None] + 1e-3 * np.random.default_rng(1).standard_normal((*centres.shape, 5))
    assert Diagonal(stand_in, centres)(models, t) == pytest.approx(Interpolated(stand_in)(models, t), abs=2e-5)


@pytest.mark.parametrize("terms", ["S", "S A", "S A:S"])
@pytest.mark.parametrize("aim", [AIM, 1e-5])
def test_values_match_a_grid_of_plain_matrices(terms, aim):
    data = crossing(S=10, A=2, trial=3).thinned(0.15)
    evidence = fit(data.design(scales("S A A:S")), [scales(terms)], aim)[0]
    assert evidence.error <= aim
    assert evidence.log_bf == pytest.approx(data.grid_log_bf(scales(terms), 0.4, 18), abs=4 * evidence.error + 1e-6)


def test_a_whole_space_matches_exact_sums(monkeypatch):
    """Strong effects move their slopes far from the anchor in the models that lack them."""
    data = crossing(S=20, A=3, B=2, C=3, trial=2)
    data = data.shifted(data.factors["A"] + 0.5 * wiggle(40, 3.3)[2 * data.factors["S"] + data.factors["B"]])
    terms = ["A", "C", "A:C", "A:B:C", "A:S", "B:S"]
    subsets = [subset for size in range(7) for subset in itertools.combinations(terms, size)]
    models = [scales(" ".join(["S", *subset])) for subset in subsets]
    design = data.design(*models)
    exact = fit_models(design, models, 1e-3, jobs=1)
    assert {evidence.method for evidence in exact} == {"exact"}
    monkeypatch.setattr(grouping, "has_strata", lambda *_: False)
    sampled = fit(design, models)
    z = np.array([(sampled[k].log_bf - exact[k].log_bf) / sampled[k].error for k in range(len(models))])
    assert np.abs(z).max() < 4
    assert 0.3 < z.std() < 1.3


@pytest.mark.parametrize(
    ("data", "terms"), [(CROSSED, "S I A:S A:I"), (TRIALS, "S A x z x:S"), (MANY_COLUMNS, "A B A:C A:B:C S A:S C:S")]
)
def test_values_match_the_general_sampler(data, terms):
    design = data.design(scales(terms), scales("A"))
    evidence, general = fit(design, [scales(terms)])[0], sample_evidence(design, scales(terms), AIM)
    assert evidence.log_bf == pytest.approx(general.log_bf, abs=4 * math.hypot(evidence.error, general.error))


@pytest.mark.parametrize("terms", ["S A", "S A A:S B:S"])
def test_a_poor_stand_in_costs_points_and_not_accuracy(terms, monkeypatch):
    expected = fit(TRIALS.design(scales(terms)), [scales(terms)])[0]
    interpolate = StandIn.__call__

    def distorted(stand_in, t):
        values = interpolate(stand_in, t)
        values[0] += 0.4 + 0.2 * np.tanh(t[-1] - stand_in.part.t_of(stand_in.anchor)[-1])
        return values

    monkeypatch.setattr(StandIn, "__call__", distorted)
    evidence = fit(TRIALS.design(scales(terms)), [scales(terms)])[0]
    assert evidence.points > expected.points
    assert evidence.log_bf == pytest.approx(expected.log_bf, abs=4 * math.hypot(evidence.error, expected.error))


def test_neither_order_nor_threads_matter():
    fixed = [" ".join(subset) for size in range(4) for subset in itertools.combinations("ABC", size)]
    models = [scales(f"{terms} {random}") for terms in fixed for random in ("S", "S A:S B:S", "S C:S A:B:S")]
    expected = fit(MANY_COLUMNS.design(*models), models)
    backwards = fit(MANY_COLUMNS.design(*models), [dict(reversed(each.items())) for each in models[::-1]], jobs=2)
    assert len(expected) == len(models)
    assert {len(models) - 1 - k: evidence for k, evidence in backwards.items()} == expected


@pytest.mark.parametrize(
    ("data", "terms"),
    [
        pytest.param(crossing(S=12, A=2).thinned(0.1), "S A A:S", id="no residual"),
        pytest.param(crossing(S=12, A=2, trial=2).thinned(), "room S A", id="nested"),
        pytest.param(TRIALS.take((TRIALS.factors["A"] + TRIALS.factors["B"]) > 0), "S A B A:B", id="empty cell"),
    ],
)
def test_awkward_models_are_left_to_the_general_sampler(data, terms):
    assert fit(data.design(scales(terms)), [scales(terms)]) == {}


def test_a_second_peak_far_from_the_first_is_not_missed():
    """The tiny scale holds the g of W near 0 at one peak, and the data put it near 300 at another."""
    data = crossing(S=20, trial=4).thinned(0.1)
    data = data.shifted(22 * data.factors["W"] + 14 * wiggle(20, 0.4)[data.factors["S"]])
    tiny = {effect("W"): 0.003, effect("S"): 0.08}
    evidence = data.fit(tiny)
    assert evidence.log_bf == pytest.approx(data.grid_log_bf(tiny, 0.5, 16), abs=4 * evidence.error)


def test_scales_below_the_default_share_its_stand_in(monkeypatch):
    models = [scales("S I A A:S A:I", slope) for slope in (0.1, 0.03, 0.003)]
    design, built = CROSSED.design(*models), []
    build = grouping._build
    monkeypatch.setattr(grouping, "_build", lambda *arguments: built.append(build(*arguments)) or built[-1])
    fitted = fit(design, models)
    assert len(built) == 1
    for position, wanted in enumerate(models):
        evidence, general = fitted[position], sample_evidence(design, wanted, AIM)
        assert evidence.log_bf == pytest.approx(general.log_bf, abs=4 * math.hypot(evidence.error, general.error))


def test_two_slopes_that_compete_for_a_missing_effect(monkeypatch):
    """Either slope can take over the effect of A, which gives two peaks of similar mass."""
    data = crossing(S=20, I=20, A=2)
    data = data.take((data.factors["S"] + data.factors["I"]) % 2 == data.factors["A"])
    data = data.shifted(2 * data.factors["A"])
    wanted = scales("S I A:S A:I")
    design = data.design(wanted, scales("A"))
    general = sample_evidence(design, wanted, AIM)
    blends = []
    monkeypatch.setattr(grouping, "has_strata", lambda *_: False)
    monkeypatch.setattr(fitting, "Blend", lambda *arguments: blends.append(Blend(*arguments)) or blends[-1])
    evidence = fit(design, [wanted])[0]
    assert blends
    assert evidence.log_bf == pytest.approx(general.log_bf, abs=4 * math.hypot(evidence.error, general.error))


def test_a_perfect_fit_is_refused_however_small_the_scale():
    perfect = TRIALS.shifted(wiggle(14, 0.4)[TRIALS.factors["S"]] - TRIALS.y)
    with pytest.raises(PerfectFit):
        perfect.fit({effect("S"): 0.001})


@pytest.mark.parametrize("terms", ["S A", "S A:S"])
def test_posterior_draws_of_g_match_a_grid_of_plain_matrices(terms):
    data, wanted = crossing(S=10, A=2, trial=3).thinned(0.15), scales(terms)
    design = data.design(scales("S A A:S"))
    assert FamilyPoints.of(design, wanted, 0.01)
    r = np.array(list(wanted.values()))
    t = np.array(list(itertools.product(np.arange(-9, 14, 0.5), repeat=2)))
    log_det, residual = data.terms([(e,) for e in wanted], t)
    logs = -(log_det + (len(data.y) - 1) * np.log(residual) + (t + r**2 * np.exp(-t)).sum(axis=1)) / 2
    expected = np.average(t, axis=0, weights=np.exp(logs - logs.max()))

    draws = Posterior(design, wanted).draws(4000, np.random.default_rng(0))
    log_g = np.log([draws.g[e] for e in wanted])
    assert set(draws.g) == set(wanted)
    assert (np.abs(log_g.mean(axis=1) - expected) < 4 * log_g.std(axis=1) / math.sqrt(2000)).all()
    for absent in set(design.effects) - set(wanted):
        assert not draws.vector[design.columns[absent]].any()
