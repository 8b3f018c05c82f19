"""The warning that a prior scale overrules the data. All data are simulated."""

import re

import pytest

import bfmix
from bfmix.analyses.simulate.generator import Study, generate

SPEC = {"response": "y", "factors": "cond", "random": "id", "space": "cond*id"}


def trials(slope_variance, intercept_variance=0.5):
    variances = {("id",): intercept_variance, ("cond", "id"): slope_variance}
    return generate(Study(60, 100, {"cond": 2}, effects={("cond",): 0.3}, variances=variances))


def scale_warnings(result):
    return [warning for warning in result.warnings if "prior scale" in warning]


def slope_log_bf(result):
    return result.inclusion.set_index("term")["log_bf"]["cond:id"]


def test_a_scale_that_reverses_the_evidence_is_named_with_one_that_does_not():
    data = trials(0.02)
    wide = bfmix.run(SPEC, data, scales={"random": 1})
    (warning,) = scale_warnings(wide)
    suggested = re.search(r'overrules the data for "cond:id" \(scale 1, where (\S+) would', warning)[1]
    narrow = bfmix.run(SPEC, data, scales={"slope": suggested})
    assert slope_log_bf(wide) < 0 < slope_log_bf(narrow)
    assert scale_warnings(narrow) == []


@pytest.mark.parametrize("slope_variance", [0, 0.02, 4])
def test_the_default_suits_no_small_and_large_differences(slope_variance):
    assert scale_warnings(bfmix.run(SPEC, trials(slope_variance))) == []


def test_the_default_is_overruled_by_tiny_differences_in_huge_data():
    variances = {("id",): 0.5, ("cond", "id"): 0.001}
    (warning,) = scale_warnings(bfmix.run(SPEC, generate(Study(100, 2000, {"cond": 2}, variances=variances))))
    assert 'overrules the data for "cond:id" (scale 0.1, where 0.03 would' in warning


def test_a_wide_slope_without_variation_is_not_said_to_hide_any():
    spec = {**SPEC, "space": {"full": "cond*id", "rule": "maximal"}, "scales": {"random": 1}}
    (warning,) = scale_warnings(bfmix.run(spec, trials(0)))
    assert 'too wide for "cond:id" (scale 1, where 0.1 would' in warning and "no clear variation" in warning


@pytest.mark.parametrize(("variance", "tested", "warned"), [(0.01, True, True), (0.01, False, False), (0, True, False)])
def test_an_intercept_is_named_only_if_it_is_tested_and_varies(variance, tested, warned):
    spec = {**SPEC, "space": {"full": "cond + id", "test_intercepts": tested}}
    assert bool(scale_warnings(bfmix.run(spec, trials(0, variance)))) == warned


@pytest.mark.parametrize("scales", [{}, {"random": 1}])
def test_the_default_grid_shows_the_conflict_from_either_side(scales):
    summary = bfmix.sensitivity(SPEC, trials(0.02), scales=scales).summary.set_index(["kind", "name"])
    assert summary["direction_changes"]["inclusion", "cond:id"]
