import json

import pytest

from bfmix.spec.digest import plan_differences, plan_digest
from bfmix.spec.load import load_plan
from bfmix.spec.resolved import resolved_spec


@pytest.fixture
def edited(load_text, every_key):
    def edit(old, new):
        assert old in every_key
        return resolved_spec(load_text(every_key)), resolved_spec(load_text(every_key.replace(old, new)))

    return edit


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# A spec", "# One spec"),
        ("Größe and colour", "Another title"),
        ("trials.csv", "elsewhere/final.csv"),
        ("[A, B, W]", "[W, B, A]"),
        ("S + item + A + B + W", "W + B + A + (1 | item) + S"),
        ("  null: S + item\n  main: S + item + A + B + W", "  main: S + item + A + B + W\n  null: S + item"),
        ("reference: null\n", ""),
        ("A:S", "S:A"),
        ("A:B", "B:A"),
        ("fixed: medium", "fixed: 1/2"),
        ("  fixed: medium\n", ""),
        ("50/200", "0.25"),
        ("  correct: true\n  block: [2, 3]", "  block: [3, 2]\n  correct: true"),
        ("above: 200, at_most: 2000", "at_most: 2e3, above: 200.0"),
        ("high > medium > low", "low < medium < high"),
        ("[main, slopes]", "[slopes, main]"),
        ('"all models with A:B"', "[everyone, slopes]"),
        ("[0.25, 0.5, 1]", "[1, medium, 1/4]"),
        ('[A, B], weights: {"low:b1": 1, "high:b2": -1}', '[B, A], weights: {"b2:high": -1, "b1:low": 1}'),
        ('"S:B"', '"B:S"'),
    ],
)
def test_the_same_analysis(edited, old, new):
    locked, current = edited(old, new)
    assert plan_differences(locked, current) == []
    assert plan_digest(locked) == plan_digest(current)


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("50/200", "0.3", "scale of A:S: changed from 0.25 to 0.3"),
        ("random: 0.75", "random: 1", "scale of S: changed from 0.75 to 1"),
        ("above: 200", "above: 250", 'filter "rt" above: changed from 200 to 250'),
        ("  correct: true\n", "", 'filter "correct" in: removed; it was "true"'),
        ("transform: log", "transform: sqrt", "transform: changed from log to sqrt"),
        ("aggregate: mean\n", "", "aggregate: removed; it was mean"),
        ("-99, NA", "-99", "read.missing: changed"),
        ("{A}_{B}", "{B}_{A}", "wide: changed"),
        ("nested: {S: W}\n", "", 'nesting of "S": removed'),
        ("reference: null", "reference: main", 'reference: changed from "null" to "main"'),
        ("A + B + W", "A + W", 'model "main": changed from S + item + A + B + W to S + item + A + W'),
        ('unconstrained: ["A:B"]\n', "", 'model "slopes": changed'),
        ("    each: S\n", "", 'order of model "everyone": changed'),
        ("high > medium", "medium > high", 'order of model "everyone": changed'),
        ("{A: 0.2}", "{A: 0.3}", 'prior probability of "main": changed'),
        ("[main, slopes]", "[main]", 'comparison "effect": changed'),
        ("[0.1, 0.2]", "[0.1, 0.3]", "sensitivity to the scale of A:S: changed"),
        ("support: 10", "support: 3", 'decision "H1", support: changed from 10 to 3'),
        ("support: 6", "support: 6, require: against", 'decision "H2", require: added as against'),
        ("by: B", "by: W", 'contrast "linear": changed'),
        ("loss: 0.1", "loss: 0.2", "simulate.loss: changed"),
        ("0.002", "0.01", "tolerance: changed from 0.002 to 0.01"),
    ],
)
def test_another_analysis(edited, old, new, line):
    locked, current = edited(old, new)
    assert any(found.startswith(line) for found in plan_differences(locked, current))
    assert plan_digest(locked) != plan_digest(current)


def space_digest(factors="A, B, C", full="(A + B + C)^2*S", rule="separate", **keys):
    comparisons = {"c": {"h1": "with A:B", "h0": ["without B:A"]}}
    spec = {"response": "y", "factors": factors, "random": "S", "space": {"full": full, "rule": rule}, **keys}
    resolved = resolved_spec(load_plan({**spec, "comparisons": comparisons}))
    return plan_digest(json.loads(json.dumps(resolved, sort_keys=True)))


@pytest.mark.parametrize("rule", ["separate", "paired", "top", "bottom"])
def test_a_space_does_not_depend_on_the_order_of_variables(rule):
    assert space_digest(rule=rule) == space_digest("C, B, A", "S*(C + A + B)^2", rule)


def test_changes_to_a_space():
    priors = [{"bernoulli": 0.3}, {"bernoulli": 0.4}, {"heredity": "strong"}, {"terms": {"A": 0.2}}]
    digests = [space_digest(), space_digest(rule="marginal"), space_digest(full="A*B*C*S"), space_digest(reference="A")]
    digests += [space_digest(model_prior=prior) for prior in priors]
    assert len(set(digests)) == len(digests)


def test_the_first_model_is_the_reference():
    head = {"response": "y", "factors": "A"}
    first, second = (resolved_spec(load_plan({**head, "models": m})) for m in ({"a": 1, "b": "A"}, {"b": "A", "a": 1}))
    assert plan_differences(first, second) == ['reference: changed from "a" to "b"']
