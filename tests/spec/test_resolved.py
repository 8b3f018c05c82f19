import json
from dataclasses import replace

import jsonschema
import pytest
import yaml

from bfmix.spec.load import load_plan
from bfmix.spec.resolved import resolved_spec
from bfmix.spec.schema import spec_schema

HEAD = {"response": "rt (ms)", "factors": ["A", "my factor"], "random": "S", "covariates": "x"}
SPECS = [
    {**HEAD, "models": {"a": {"formula": 1, "prior": "1/3"}, "b": {"formula": "(x + A | `my factor`:S)", "prior": 2}}},
    {**HEAD, "space": "A*S", "model_prior": {"beta_binomial": [1, 2]}, "wide": {"a1": {"A": 1}, "a2": {"A": 2}}},
    {
        **HEAD,
        "space": {"full": "A*`my factor`*S", "rule": "top", "always": "x + x:S", "test_intercepts": True},
        "unconstrained": ["my factor:S"],
        "model_prior": {"wilson": 1},
        "comparisons": {"c": {"h1": "full model", "h0": ["without A", {"without": "my factor"}]}},
        "read": {"columns": ["a", "b"], "missing": [], "delimiter": "tab"},
    },
]


def check_round_trip(plan):
    resolved = json.loads(json.dumps(resolved_spec(plan), allow_nan=False))
    assert resolved == resolved_spec(plan)
    assert load_plan(resolved) == replace(plan, source="spec", data=None)
    jsonschema.validate(resolved, spec_schema())


@pytest.mark.parametrize("spec", SPECS)
def test_round_trip(spec):
    check_round_trip(load_plan(spec))
    jsonschema.validate(spec, spec_schema())


def test_round_trip_of_every_key(load_text, every_key):
    check_round_trip(load_text(every_key, scales=["B=0.3"], tolerance=0.01))


def test_defaults_are_filled_in_and_paths_left_out():
    resolved = resolved_spec(load_plan({**HEAD, "data": "/home/data.csv", "space": "A*S"}))
    assert "data" not in resolved
    assert resolved["space"] == {"full": "S + A + A:S", "rule": "separate", "always": [], "test_intercepts": False}
    assert resolved["scales"] == {"fixed": 0.5, "random": 1, "slope": 0.1, "covariate": 2**0.5 / 4, "terms": {}}
    assert (resolved["reference"], resolved["model_prior"], resolved["tolerance"]) == ("null model", "uniform", 0.001)


def test_a_large_space_stays_small():
    spec = {"response": "y", "factors": list("ABCDE"), "space": "A*B*C*D*E"}
    plan = load_plan({**spec, "comparisons": {"c": {"h1": "with A:B", "h0": "without A:B"}}})
    assert len(plan.models) == 7580
    assert len(json.dumps(resolved_spec(plan))) < 1000


def test_the_schema_takes_a_spec_as_an_editor_reads_it(every_key):
    jsonschema.Draft202012Validator.check_schema(spec_schema())
    jsonschema.validate(yaml.safe_load(every_key.replace("  null:", "  'null':") + "covariates:\n"), spec_schema())


@pytest.mark.parametrize(
    "wrong",
    [{"scale": {}}, {"scales": {"fixed": "huge"}}, {"space": {"full": "A", "rule": "x"}}, {"schema_version": 2}],
)
def test_the_schema_marks_mistakes(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**HEAD, **wrong}, spec_schema())
