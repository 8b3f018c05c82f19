"""Kinds of design that defeat a simpler sampler, against the independent reference in benchmarks/calibration."""

import math

import pytest

from benchmarks.calibration.balanced import draw_balanced, exact_reference, sample_anyway
from benchmarks.calibration.designs import draw_case
from bfmix.jzs.design import Design
from bfmix.jzs.fit import fit_models


@pytest.mark.parametrize(
    ("seed", "log_bf", "error"),
    [
        pytest.param(179, 190.07966, 4.8e-4, id="a long ridge without residual df"),
        pytest.param(137, 363.29784, 4.3e-4, id="the same with large effects"),
        pytest.param(381, 520.41166, 2.1e-4, id="cell means with slopes and missing cells"),
        pytest.param(24, 105.83141, 2.6e-4, id="three nearly aliased fixed factors"),
        pytest.param(513, 357.42384, 1.5e-4, id="a shoulder where one of two like factors gives way"),
        pytest.param(555, 208.56319, 1.6e-4, id="a shoulder between two probes"),
        pytest.param(600, 1.52256, 1.6e-4, id="a flat ridge that ends just short of rounding noise"),
        pytest.param(125, -3.53942, 2.0e-4, id="several ridges"),
    ],
)
def test_hard_designs(seed, log_bf, error):
    case = draw_case(seed)
    (found,) = fit_models(Design(case.response, case.factors, case.covariates, case.model), [case.model], 1e-3, jobs=1)
    assert found.error <= 1e-3
    assert found.log_bf == pytest.approx(log_bf, abs=3.5 * math.hypot(found.error, error))


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(242, id="a peak that needs two g's to rise together"),
        pytest.param(6169, id="exchanges in several terms at once"),
        pytest.param(2026, id="the highest peak far above a tiny prior scale"),
        pytest.param(11855, id="a dormant g that must rise above all the others"),
        pytest.param(2237, id="curves that move only far above the centre"),
        pytest.param(3188, id="a false peak of the summed curves"),
        pytest.param(1123, id="a ridge on which a dormant g takes over"),
        pytest.param(4103, id="a small component as a control variate"),
    ],
)
def test_the_sampler_against_the_exact_path(seed):
    case = draw_balanced(seed)
    found = sample_anyway(Design(case.response, case.factors, {}, case.model), case, 1e-3)
    assert found.error <= 1e-3
    assert found.log_bf == pytest.approx(exact_reference(case).log_bf, abs=3.5 * found.error)
