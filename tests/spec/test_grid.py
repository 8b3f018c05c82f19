from itertools import product

import pytest

from bfmix.errors import SpecError
from bfmix.spec.grid import sensitivity_settings
from bfmix.spec.load import load_plan

SLOPE = frozenset("AS")


def settings(formula, **keys):
    spec = {"response": "y", "factors": "A", "random": "S", "covariates": "x", "models": {"m": formula}, **keys}
    return sensitivity_settings(load_plan(spec))


def test_lists_are_crossed_and_other_scales_stay():
    grid = settings(
        "A*S", scales={"random": 2}, sensitivity={"terms": {"S:A": [0.1, 0.2]}, "fixed": [1, "medium", 0.5]}
    )
    assert [(s.fixed, s.random, s.terms[SLOPE]) for s in grid] == list(product([1, 0.5], [2], [0.1, 0.2]))


def test_the_default_has_an_axis_for_each_class_in_use():
    grid = [(s.fixed, s.random, s.slope) for s in settings("A*S")]
    assert grid == list(product([0.25, 0.5, 1], [0.5, 1, 2], [0.05, 0.1, 0.2, 1]))
    assert [len(settings(formula)) for formula in ("1", "A", "x", "A + S", "A*S + x")] == [1, 3, 3, 9, 108]


@pytest.mark.parametrize(
    ("scales", "expected"), [({"random": 1}, [0.1, 0.5, 1, 2]), ({"slope": 0.3}, [0.1, 0.15, 0.3, 0.6, 1])]
)
def test_the_slope_axis_spans_both_defaults(scales, expected):
    assert [s.slope for s in settings("A:S", scales=scales)] == pytest.approx(expected)


def test_by_default_a_terms_own_scale_moves_with_its_class():
    grid = settings("A:S", scales={"terms": {"A:S": 0.5}})
    assert [s.terms[SLOPE] for s in grid] == pytest.approx([0.1, 0.25, 0.5, 1])


def test_a_scale_that_no_term_has_stays_still():
    assert {s.slope for s in settings("A + S")} == {0.1}


def test_a_huge_grid_is_refused():
    with pytest.raises(SpecError, match="1,000,000 settings"):
        settings("A*S + x", sensitivity=dict.fromkeys(["fixed", "random", "covariate"], range(1, 101)))
