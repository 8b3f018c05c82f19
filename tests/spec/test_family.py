import pytest

from bfmix.errors import SpecError
from bfmix.spec.digest import plan_digest
from bfmix.spec.load import load_plan
from bfmix.spec.resolved import resolved_spec

BASE = "response: y\nfactors: [A]\nrandom: [S]\nspace: A*S\n"
DESIGN = "participants: 10, within: {A: 2}"


@pytest.mark.parametrize(
    ("lines", "tolerance"),
    [
        ("", 0.001),
        ("family: normal", 0.001),
        ("family: Binomial", 0.01),
        ("family: binomial\ntolerance:", 0.01),
        ("family: binomial\ntolerance: 0.001", 0.001),
    ],
)
def test_each_family_has_its_default_tolerance(load_text, lines, tolerance):
    assert load_text(BASE + lines).tolerance == tolerance


def test_stating_the_normal_family_keeps_the_digest(load_text):
    plain, stated = (resolved_spec(load_text(BASE + lines)) for lines in ("", "family: normal"))
    assert plan_digest(plain) == plan_digest(stated)
    assert load_plan(stated).recipe.family == "normal"


@pytest.mark.parametrize("lines", ["success: yes", "out_of: n", f"simulate: {{{DESIGN}, baseline: [0.7, 0.9]}}"])
def test_the_resolved_spec_loads_to_the_same_plan(load_text, lines):
    plan = load_text(f"{BASE}family: binomial\n{lines}")
    again = load_plan(resolved_spec(plan))
    assert (again.recipe, again.simulation, again.tolerance) == (plan.recipe, plan.simulation, plan.tolerance)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("success: yes", ":5: `success` describes a binomial response"),
        ("family: normal\nout_of: n", ":6: `out_of` describes a binomial response"),
        ("family: binomial\ntransform: log", ":6: `transform` does not apply to a binomial response"),
        ("family: binomial\naggregate: mean", ":6: `aggregate` does not apply to a binomial response"),
        ("family: binomial\nsuccess: yes\nout_of: n", ":7: `success` is for single trials"),
        ("family: binomial\nout_of: y", ':6: "y" is the response'),
        ("family: poisson", ":5: .*binomial"),
        (f"family: binomial\nsimulate: {{{DESIGN}}}", ":6: `simulate` needs the probability"),
        (f"simulate: {{{DESIGN}, baseline: 0.8}}", ":5: `baseline` is the probability of a binomial response"),
        (f"family: binomial\nsimulate: {{{DESIGN}, baseline: 85}}", ":6: .*above 0 and below 1"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(load_text, lines, message):
    with pytest.raises(SpecError, match=message):
        load_text(BASE + lines)
