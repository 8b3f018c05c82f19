import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration.split import draw_space, marginal_models
from bfmix.jzs.design import Design
from bfmix.jzs.fit import Path, fit_models, paths_for
from bfmix.jzs.model_set import ModelSet
from bfmix.jzs.sampled.sampling import sample_evidence
from bfmix.jzs.split import fitting
from bfmix.jzs.split.layout import split_of

from .dense import Data, crossing, effect, model, wiggle


@pytest.fixture(autouse=True)
def few_tied_models_split_too(monkeypatch):
    monkeypatch.setattr(fitting, "LEAST_TIED", 1)


def grouped(people=9, **levels):
    """Complete people in unequal groups: W has two, and G has three. The covariate z is constant within a person."""
    data = crossing(S=people, **levels)
    person = data.factors["S"]
    groups = {"W": (person % 3 == 0).astype(int), "G": np.minimum(person // 2, 2)}
    covariates = {**data.covariates, "z": wiggle(people, 0.6)[person]}
    return Data(data.y + 0.8 * groups["W"], data.factors | groups, covariates)


def path_of(data, scales):
    design = data.design(scales)
    return paths_for(design, ModelSet.of([scales]).merged(design))[0]


def space(text):
    scales = model(text)
    return [{effect: scales[effect] for effect in effects} for effects in marginal_models(list(scales))]


@pytest.mark.parametrize("text", ["G", "W:G!", "G S", "z S"])
def test_one_fixed_g_is_exact(text):
    data, scales = grouped(A=2), model(text)
    evidence = data.fit(scales)
    assert evidence.method == "exact" and evidence.error < 1e-7
    assert evidence.log_bf == pytest.approx(data.grid_log_bf(scales, top=34), abs=1e-6)


@pytest.mark.parametrize("text", ["K", "K W"])
def test_a_factor_with_too_many_levels_for_the_vectorised_cholesky_factor(text):
    data, scales = grouped(100, trial=1), model(text)
    data.factors["K"] = data.factors["S"] % 80
    evidence, other = data.fit(scales), sample_evidence(data.design(scales), scales, 1e-3)
    assert evidence.method == "exact" or evidence.deviations is not None  # and so not from the general sampler
    assert evidence.log_bf == pytest.approx(other.log_bf, abs=4 * math.hypot(evidence.error, other.error))


@pytest.mark.parametrize("text", ["W G", "A A:W", "A A:G", "z W", "A A:W A:S"])
def test_a_sampled_table_matches_a_plain_grid(text):
    data, scales = grouped(7, A=3), model(text)
    evidence = data.fit(scales, 1e-4)
    assert path_of(data, scales) == Path.SPLIT_SAMPLED and evidence.error < 1e-4
    expected = data.grid_log_bf(scales, step=0.4 if len(scales) < 3 else 0.6, top=22 if len(scales) < 3 else 13)
    assert evidence.log_bf == pytest.approx(expected, abs=4 * evidence.error + 1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "A B W A:B A:W B:W A:B:W S A:S B:S",
        "A G W G:W A:G A:W A:G:W S A:S A:W:S",  # an empty group, and an alias
        "A W A:W z W:z S A:S",
        "A W A:W z A:z B:z S A:S",  # the covariates' g ties three strata together
        "A B W A:B A:W B:W A:B:W S A:S B:S A:B:S",  # no residual degrees of freedom
    ],
)
def test_a_whole_model_matches_the_general_sampler(text):
    data, scales = grouped(10, A=3, B=2), model(text)
    data = replace(data, factors=data.factors | {"W": np.isin(data.factors["S"], [0, 4, 5, 6]).astype(int)})
    design, evidence = data.design(scales), data.fit(scales)
    other = sample_evidence(design, design.merged(scales), 1e-3)
    assert path_of(data, scales) == Path.SPLIT_SAMPLED
    assert evidence.log_bf == pytest.approx(other.log_bf, abs=4 * math.hypot(evidence.error, other.error))


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (grouped(A=2, trial=2).thinned(), "A W S"),  # people have unequal counts
        (grouped(A=2, trial=2), "A x S"),  # the covariate varies within and between people
        (grouped(8, A=2), "G S room"),  # two random effects around one block
    ],
)
def test_designs_that_do_not_split_take_the_general_path(data, text):
    assert path_of(data, model(text)) == Path.GENERAL


def test_a_within_factor_keeps_one_copy_of_its_regression():
    split = split_of(grouped(A=4, trial=2).design(model("A A:G S A:S")))
    assert [stratum.whole.cross.shape for stratum in split.unbalanced] == [(3, 3)]


def test_the_order_of_rows_and_models_changes_nothing():
    data, models = grouped(A=2, trial=2), space("A W G A:W A:G S A:S")
    shuffled = data.take(np.argsort(wiggle(len(data.y), 0.5)))
    first = fit_models(data.design(*models), models, 1e-3)
    second = fit_models(shuffled.design(*models[::-1]), models[::-1], 1e-3)[::-1]
    assert first == second and np.array_equal(first.deviations, second.deviations)


def test_the_other_models_matter_only_within_the_error(monkeypatch):
    data, models = grouped(A=2, trial=2), space("A W G A:W A:G S A:S")
    together = fit_models(data.design(*models), models, 1e-3)
    monkeypatch.setattr(fitting, "PARTS_AT_A_TIME", 4)
    for apart in fit_models(data.design(*models), models, 1e-3), [data.fit(scales) for scales in models]:
        for one, other in zip(together, apart, strict=True):
            assert one.log_bf == pytest.approx(other.log_bf, abs=4 * math.hypot(one.error, other.error))


def test_models_that_share_their_only_sampled_table_share_its_error():
    data, models = grouped(A=2, B=2), [model("A A:G S A:S"), model("A A:G B S A:S")]
    models = [scales | {effect("A:G"): 0.1} for scales in models]  # so that sampling, and not the grid, is the error
    evidence = fit_models(data.design(*models), models, 1e-3)
    assert np.linalg.norm(evidence.deviations, axis=1) == pytest.approx(evidence.error, rel=0.2)
    assert np.corrcoef(evidence.deviations)[0, 1] > 0.95


# Small scales and large effects with an empty cell, where two terms together can replace a third. The values are the
# independent reference's.
@pytest.mark.parametrize(("seed", "log_bf", "error"), [(33, 207.69935, 0.00025), (49, 20.61789, 0.00009)])
def test_a_peak_that_the_stand_in_lacks_is_not_missed(seed, log_bf, error):
    case = draw_space(seed).case
    evidence = fit_models(Design(case.response, case.factors, case.covariates, case.model), [case.model], 1e-3)[0]
    assert evidence.log_bf == pytest.approx(log_bf, abs=3.5 * math.hypot(evidence.error, error))
