import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from bfmix import parallel
from bfmix.jzs.effects import CollinearCovariates, DesignTooLarge, PerfectFit
from bfmix.jzs.fit import fit_models, methods_for
from bfmix.jzs.sampled.sampling import sample_evidence
from bfmix.jzs.sobol import Sobol, _digits, _reverse
from tests.jzs.dense import Data, crossing, effect, model, wiggle

BALANCED = crossing(S=8, A=3, B=2, trial=2)
UNBALANCED = BALANCED.thinned()
CROSSED = crossing(S=8, I=5, A=2).thinned()


def assert_agrees(evidence, expected, other_error=0.0):
    assert evidence.error <= 1e-3
    assert evidence.log_bf == pytest.approx(expected, abs=4 * math.hypot(evidence.error, other_error))


# BayesFactor 0.9.12-4.4: lmBF(..., method = "simple", iterations = 1e6), with its stated error.
@pytest.mark.parametrize(
    ("data", "terms", "log_bf", "error"),
    [
        (BALANCED, "A", -1.036682, 7.8e-5),
        (BALANCED, "S A B A:B", 4.522139, 2.9e-3),
        (BALANCED, "S A A:S", 2.348132, 4.8e-3),
        (UNBALANCED, "S A W A:W", 2.969632, 2.8e-3),
        (UNBALANCED, "S A A:S", 2.216958, 4.4e-3),
        (UNBALANCED, "x z", -0.406526, 3.1e-5),
        (UNBALANCED, "A x z", -1.752834, 1.5e-3),
        (CROSSED, "S I A", -1.731696, 3.8e-3),
    ],
)
def test_values_frozen_from_r(data, terms, log_bf, error):
    assert_agrees(data.fit(model(terms)), log_bf, error)


@pytest.mark.parametrize(("size", "difference"), [(3, 0.0), (20, 0.8), (5000, 0.05), (10, 30.0)])
def test_two_groups_give_the_jzs_t_test(size, difference):
    data = crossing(A=2, trial=size)
    data = data.shifted(difference * data.factors["A"])
    t, df = stats.ttest_ind(data.y[:size], data.y[size:]).statistic, 2 * size - 2

    def integrand(log_g):  # Rouder et al. (2009), with a Cauchy scale of sqrt(2) / 2
        spread = 1 + size / 2 * math.exp(log_g)
        ratio = spread**-0.5 * ((1 + t**2 / spread / df) / (1 + t**2 / df)) ** (-(df + 1) / 2)
        return ratio * stats.invgamma.pdf(math.exp(log_g), 0.5, scale=0.25) * math.exp(log_g)

    expected = math.log(integrate.quad(integrand, -10, 50, points=[0, 5, 10], epsabs=0, epsrel=1e-11)[0])
    evidence = data.fit(model("A"))
    assert evidence.method == "exact"
    assert abs(evidence.log_bf - expected) <= evidence.error + 1e-9 < 1e-6


@pytest.mark.parametrize(("terms", "trials"), [("S A", 1), ("S A:S", 1), ("A A:S!", 2)])
@pytest.mark.parametrize("scale", [0.05, 4])
def test_quadrature_matches_a_dense_grid(terms, trials, scale):
    data, scales = crossing(S=4, A=2, trial=trials), dict.fromkeys(model(terms), scale)
    assert data.fit(scales).log_bf == pytest.approx(data.grid_log_bf(scales, top=24), abs=1e-6)


@pytest.mark.parametrize(
    ("data", "terms"),
    [
        (BALANCED, "S W A B A:B A:S B:S A:B:S"),
        (BALANCED, "S W A A:S!"),
        (crossing(S=30, A=2, B=2), "S A B A:B A:S B:S A:B:S"),
        (crossing(S=8, I=5, A=2), "S I A A:S A:I"),
    ],
)
def test_the_two_paths_agree(data, terms):
    scales = model(terms)
    exact = data.fit(scales)
    assert (exact.method, exact.error < 1e-6) == ("exact", True)
    assert_agrees(sample_evidence(data.design(scales), scales, 7e-4), exact.log_bf)


def test_deeply_nested_orthogonal_models_are_sampled():
    scales = model("S W A:S! B:S! A:B:S!")
    assert methods_for(BALANCED.design(scales), [scales])[0] == BALANCED.fit(scales).method == "sampled"


@pytest.mark.parametrize("size", [3, 100])
def test_both_arms_of_two_nearly_identical_factors_are_found(size):
    data = crossing(S=6, trial=5)
    twin = data.factors["S"].copy()
    twin[:2] = 1, 2
    data = replace(data, factors={**data.factors, "I": twin})
    data = data.shifted(size * np.array([0, 0.02, 0.01, 1, -1, 2])[data.factors["S"]])
    scales = dict.fromkeys(model("S I"), 0.05)
    assert_agrees(data.fit(scales), data.grid_log_bf(scales))


def test_effects_of_hundreds_of_sds_on_a_huge_mean():
    data = crossing(S=6, A=3, trial=2).thinned()
    data = data.shifted(1e9 + 100 * data.factors["A"] + 300 * wiggle(6, 1.0)[data.factors["S"]])
    assert_agrees(data.fit(model("S A")), data.grid_log_bf(model("S A"), top=24))


def test_aliased_terms_are_merged_exactly():
    data, scales = crossing(S=6, trial=4).thinned(), {effect("S"): 0.3, effect("S:W"): 2.0}
    assert data.design(scales).aliases == [(effect("S"), effect("S:W"))]
    assert_agrees(data.fit(scales), data.grid_log_bf(scales, top=26))


def test_confounding_is_found_with_and_without_balance():
    for data in BALANCED, UNBALANCED:
        design = data.design(model("S W A A:S"))
        assert design.confounded(effect("W"), effect("S"))
        assert design.confounded(effect("A"), effect("A:S"))
        assert not design.confounded(effect("A"), effect("S"))
        assert not design.confounded(effect("S"), effect("W"))


MODELS = [model(terms) for terms in ("", "S A", "S A B A:B A:S", "S x x:S")]


def values(data, models=MODELS):
    return [evidence.log_bf for evidence in fit_models(data.design(*models), models, 1e-3, jobs=1)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("data", [BALANCED, UNBALANCED])
def test_what_must_not_matter(data, seed):
    rng, expected = np.random.default_rng(seed), values(data)
    assert values(data.take(rng.permutation(len(data.y)))) == expected
    backwards = [dict(reversed(scales.items())) for scales in reversed(MODELS)]
    assert values(data, backwards)[::-1] == pytest.approx(expected, abs=1e-9)
    rescaled = replace(data, y=rng.choice([-1e-6, 1e150]) * (data.y + rng.normal(0, 100)))
    assert values(rescaled) == pytest.approx(expected, abs=1e-9)
    relabelled = {name: rng.permutation(codes.max() + 1)[codes] for name, codes in data.factors.items()}
    assert values(replace(data, factors=relabelled)) == pytest.approx(expected, abs=1e-9)


def test_workers_change_nothing(monkeypatch):
    design, alone = UNBALANCED.design(*MODELS), values(UNBALANCED)
    monkeypatch.setattr(parallel, "WORTHWHILE", 0)
    assert [evidence.log_bf for evidence in fit_models(design, MODELS, 1e-3, jobs=2)] == alone


def test_a_tighter_tolerance_is_met_and_a_hopeless_one_is_not_faked():
    assert UNBALANCED.fit(model("S A A:S"), 2e-5).error <= 2e-5
    assert UNBALANCED.fit(model("S A A:S"), 1e-13).error > 1e-13


@pytest.mark.parametrize("data", [BALANCED, UNBALANCED])
def test_a_perfect_fit_names_its_model(data):
    data = replace(data, y=0.1 * data.factors["A"] + 0.7 * data.factors["S"] ** 2)
    with pytest.raises(PerfectFit) as raised:
        values(data, [model("S"), model("S A")])
    assert raised.value.model == 1


@pytest.mark.parametrize("share", [0, 0.1])
def test_a_saturated_model_over_a_perfect_smaller_one_is_infinite(share):
    data = crossing(S=12, A=2).thinned(share)
    with pytest.raises(PerfectFit):
        replace(data, y=0.1 * data.factors["A"] + 0.7 * data.factors["S"] ** 2).fit(model("S A A:S"))


def test_collinear_covariates_are_named():
    data = replace(BALANCED, covariates={"x": BALANCED.covariates["x"], "z": 1 - 2 * BALANCED.covariates["x"]})
    with pytest.raises(CollinearCovariates) as raised:
        data.fit(model("x z A:x"))
    assert raised.value.effects == (effect("x"), effect("z"))


def test_a_continuous_column_as_a_factor_is_refused():
    rows = np.arange(60_001)
    with pytest.raises(DesignTooLarge) as raised:
        Data(wiggle(len(rows), 1.0), {"A": rows // 2, "S": rows % 50}, {}).fit(model("S A A:S"))
    assert raised.value.effects[0] in (effect("A"), effect("A:S"))


def test_two_large_crossed_factors_are_refused():
    rows = np.arange(20_001)
    with pytest.raises(DesignTooLarge):
        Data(wiggle(len(rows), 1.0), {"S": rows // 4, "I": rows % 4500}, {}).fit(model("S I"))


def test_sobol_points_are_scipys():
    ours, theirs = _reverse(_digits(0, 1024, 260)) / 2**32, stats.qmc.Sobol(260, scramble=False).random(1024)
    index = np.arange(1024)
    assert np.array_equal(ours[index ^ (index >> 1)], theirs)


def test_scrambles_keep_one_point_in_each_box():
    points = Sobol(2, np.random.default_rng(0)).points(0, 64)
    boxes = (points[..., 0] * 8).astype(int) * 8 + (points[..., 1] * 8).astype(int)
    assert (np.sort(boxes, axis=1) == np.arange(64)).all()
    assert len(np.unique(points)) == points.size
