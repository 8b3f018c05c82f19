"""A term's own scale outranks `slope`, which outranks a stated `random`."""

import json

import pytest

from bfmix.spec.digest import plan_digest
from bfmix.spec.grid import override_warnings, sensitivity_settings
from bfmix.spec.load import load_plan
from bfmix.spec.resolved import resolved_spec

SPEC = {"response": "y", "factors": "A", "random": ["S", "I"], "models": {"m": "A*S + S:I"}}
SLOPE, INTERCEPT = frozenset("AS"), frozenset("SI")


@pytest.mark.parametrize(
    ("stated", "options", "slope", "intercept"),
    [
        ({}, [], 0.1, 1),
        ({"random": 1}, [], 1, 1),
        ({"random": 2, "slope": 0.3}, [], 0.3, 2),
        ({"random": 2, "slope": 0.3, "terms": {"S:A": 0.4}}, [], 0.4, 2),
        ({}, ["random=2"], 2, 2),
        ({"slope": 0.1}, ["random=2"], 0.1, 2),
        ({"random": 2}, ["slope=wide"], 2**-0.5, 2),
        ({"terms": {"A:S": 0.4}}, ["slope=1"], 0.4, 1),
    ],
)
def test_precedence(stated, options, slope, intercept):
    plan = load_plan({**SPEC, "scales": stated}, scales=options)
    assert (plan.scale(SLOPE), plan.scale(INTERCEPT)) == pytest.approx((slope, intercept))


@pytest.mark.parametrize(
    ("stated", "lists", "slopes"),
    [
        ({}, {"random": [0.5, 2]}, [0.5, 2]),
        ({"random": 1}, {"random": [0.5, 2]}, [0.5, 2]),
        ({"slope": 0.1}, {"random": [0.5, 2]}, [0.1, 0.1]),
        ({"random": 1, "slope": 1}, {"random": [0.5, 2]}, [1, 1]),
        ({"random": 1}, {"random": [0.5, 2], "slope": [0.3]}, [0.3, 0.3]),
        ({}, {"fixed": [0.5, 2]}, [0.1, 0.1]),
    ],
)
def test_precedence_in_a_grid_survives_saving(stated, lists, slopes):
    plan = load_plan({**SPEC, "scales": stated, "sensitivity": lists})
    saved = load_plan(json.loads(json.dumps(resolved_spec(plan))))
    assert saved.scales == plan.scales
    for each in plan, saved:
        assert [setting.slope for setting in sensitivity_settings(each)] == slopes


@pytest.mark.parametrize("terms", [{}, {"A:S": 1}, {"S": 1, "S:I": 1}, {"A:S": 1, "S": 1, "S:I": 1}])
def test_a_saved_plan_has_the_same_warnings(terms):
    plan = load_plan({**SPEC, "scales": {"random": 0.5, "terms": terms}})
    assert load_plan(resolved_spec(plan)).warnings == plan.warnings
    assert len(plan.warnings) == (len(terms) == 3)


def test_the_digest_covers_each_terms_scale_and_not_how_it_is_given():
    ways = {"random": 1}, {"slope": 1}, {"terms": {"A:S": 1}}, {}
    first, *others = (plan_digest(resolved_spec(load_plan({**SPEC, "scales": scales}))) for scales in ways)
    assert [digest == first for digest in others] == [True, True, False]


@pytest.mark.parametrize(
    ("option", "lists", "named"),
    [
        ("fixed=1", {"fixed": [1, 2]}, '"A"'),
        ("fixed=1", {"terms": {"A": [1, 2]}}, '"A"'),
        ("random=1", {"slope": [1, 2]}, '"A:S"'),
        ("A=1", {"fixed": [1, 2]}, None),
        ("slope=1", {"random": [1, 2]}, None),
        ("fixed=1", {}, None),
    ],
)
def test_an_override_that_the_grid_replaces_is_named(option, lists, named):
    warnings = list(override_warnings(load_plan({**SPEC, "sensitivity": lists}, scales=[option])))
    assert [f"for {named}." in warning for warning in warnings] == ([True] if named else [])
