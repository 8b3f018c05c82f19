"""No key of the spec escapes the lock: each one changes the digest, or is exempt for a stated reason.

A new key fails here until it has a line in CHANGES, and that line passes only once the key is in the digest.
"""

import typing

import pytest
import yaml
from pydantic import BaseModel

from bfmix.spec.digest import plan_digest
from bfmix.spec.load import load_plan
from bfmix.spec.resolved import resolved_spec
from bfmix.spec.schema import Spec

EXEMPT = {
    "schema_version": "it has one allowed value",
    "title": "it changes no number",
    "data": "a plan is locked before there are data",
}

BASE = "{response: y, factors: [A, B], random: [S], space: A*B*S}"
LISTED = "space: null, models: {none: S, full: %s}"
DESIGN = "participants: 10, within: {A: 2, B: 2}"
DECIDED = "decisions: {H: {inclusion: 'A:B'}, G: {inclusion: 'A:B'}}, simulate: {" + DESIGN + ", %s}"
COMPARED = "comparisons: {c: {h1: A, h0: B}, d: {h1: B, h0: A}}, decisions: {H: {%s}}"
GAIN = "{factor: A, weights: {a: 1, b: -1}}"
CONTRASTED = f"contrasts: {{c: {GAIN}, d: {GAIN}}}, decisions: {{H: {{contrast: %s}}}}"

# A key -> the lines that replace those of BASE, and two values for the %s in them.
CHANGES = {
    "response": ("response: %s", "y", "z"),
    "family": ("family: %s", "normal", "binomial"),
    "success": ("family: binomial, success: %s", "hit", "miss"),
    "out_of": ("family: binomial, out_of: %s", "n", "m"),
    "factors": ("factors: %s", "[A, B]", "[A, B, C]"),
    "random": ("random: %s", "[S]", "[S, I]"),
    "covariates": ("covariates: %s", "[]", "[x]"),
    "between": ("between: %s", "A", "B"),
    "nested": ("nested: {S: %s}", "A", "B"),
    "read.columns": ("read: {columns: %s}", "[y, A]", "[A, y]"),
    "read.sheet": ("read: {sheet: %s}", "one", "two"),
    "read.missing": ("read: {missing: %s}", "[]", "[-99]"),
    "read.delimiter": ("read: {delimiter: %s}", "tab", "space"),
    "read.decimal": ("read: {decimal: %s}", "'.'", "','"),
    "read.encoding": ("read: {encoding: %s}", "cp1250", "cp1252"),
    "read.similar_labels": ("read: {similar_labels: %s}", "merge", "distinct"),
    "wide": ("wide: {c: {A: %s}}", "low", "high"),
    **{
        f"where.{test}": (f"where: {{x: {{{test}: %s}}}}", "1", "2")
        for test in ("in", "not", "above", "below", "at_least", "at_most")
    },
    "read.file_name": ("read: {file_name: '%s.csv'}", "P{S}", "{S}"),
    "derive.previous": ("derive: {d: {previous: %s}}", "y", "A"),
    "derive.within": ("derive: {d: {previous: y, within: %s}}", "S", "[S, A]"),
    "derive.same": ("derive: {d: {same: [A, %s]}}", "B", "C"),
    "levels": ("levels: {A: %s}", "{1: a, 2: b}", "{2: b, 1: a}"),
    "exclude.each": ("exclude: [{each: %s, rows_per_cell: {below: 2}}]", "S", "A"),
    **{
        f"exclude.{kind}.{test}": (f"exclude: [{{{rule % f'{{{test}: %s}}'}}}]", "1", "2")
        for kind, rule, tests in (
            ("rows", "rows: {x: %s}", ("in", "not", "above", "below", "at_least", "at_most")),
            ("mean", "each: S, mean: {x: %s}", ("above", "below", "at_least", "at_most")),
            ("rows_per_cell", "each: S, rows_per_cell: %s", ("below", "at_most")),
        )
        for test in tests
    },
    "exclude.outliers": ("exclude: [{outliers: %s, sd: 2}]", "y", "x"),
    "exclude.sd": ("exclude: [{outliers: y, sd: %s}]", "2", "3"),
    "exclude.mad": ("exclude: [{outliers: y, %s: 3}]", "sd", "mad"),
    "exclude.within": ("exclude: [{outliers: y, sd: 2, within: %s}]", "S", "[S, A]"),
    "transform": ("transform: %s", "log", "sqrt"),
    "aggregate": ("aggregate: %s", "mean", "median"),
    "models.formula": (LISTED, "A*S", "B*S"),
    "models.prior": ("space: null, models: {a: {formula: A, prior: 1}, b: {formula: B, prior: %s}}", "2", "3"),
    "models.order": (LISTED % "{formula: A*S, order: {A: %s}}", "a > b", "b > a"),
    "models.each": (LISTED % "{formula: A*S, order: {A: a > b}, each: %s}", "S", "null"),
    "space.full": ("space: {full: %s}", "A*B", "A + B"),
    "space.rule": ("space: {full: A*B, rule: %s}", "all", "marginal"),
    "space.always": ("space: {full: A*B, always: %s}", "A", "B"),
    "space.test_intercepts": ("space: {full: A*S, test_intercepts: %s}", "true", "false"),
    "reference": ("reference: %s", "A", "B"),
    **{
        f"{key}.{name}": (f"covariates: x, space: A*S + x, {key}: {{{name}: {value}}}", "0.2", "0.3")
        for key in ("scales", "sensitivity")
        for name, value in {"fixed": "%s", "random": "%s", "slope": "%s", "covariate": "%s", "terms": "{A: %s}"}.items()
    },
    "unconstrained": ("unconstrained: %s", "[]", "['A:B']"),
    "model_prior.beta_binomial": ("model_prior: {beta_binomial: [1, %s]}", "1", "2"),
    "model_prior.bernoulli": ("model_prior: {bernoulli: %s}", "0.2", "0.3"),
    "model_prior.wilson": ("model_prior: {wilson: %s}", "1", "2"),
    "model_prior.castillo": ("model_prior: {castillo: %s}", "1", "2"),
    "model_prior.heredity": ("model_prior: {heredity: %s}", "strong", "weak"),
    "model_prior.relax": ("model_prior: {heredity: weak, relax: %s}", "0.1", "0.2"),
    "model_prior.terms": ("model_prior: {terms: {A: %s}}", "0.1", "0.2"),
    **{
        f"comparisons.{side}.{key}": (f"comparisons: {{c: {{{side}: {{{key}: %s}}, {other}: {model}}}}}", "A", "B")
        for side, other in (("h1", "h0"), ("h0", "h1"))
        for key, model in (("with", "S"), ("without", "A*B"))
    },
    "decisions.inclusion": ("decisions: {H: {inclusion: %s, across: all}}", "A", "B"),
    "decisions.across": ("decisions: {H: {inclusion: A, across: %s}}", "all", "matched"),
    "decisions.comparison": (COMPARED % "comparison: %s", "c", "d"),
    "decisions.support": (COMPARED % "comparison: c, against: 0.1, support: %s", "3", "6"),
    "decisions.against": (COMPARED % "comparison: c, against: %s", "0.1", "0.2"),
    "decisions.require": (COMPARED % "comparison: c, require: %s", "support", "against"),
    "contrasts.factor": ("contrasts: {c: {factor: %s, weights: {a: 1, b: -1}}}", "A", "B"),
    "contrasts.factors": ("contrasts: {c: {factors: %s, weights: {'a:b': 1, 'b:a': -1}}}", "[A, B]", "[B, A]"),
    "contrasts.direction": ("contrasts: {c: {factor: A, weights: {a: 1, b: -1}, direction: %s}}", "positive", "null"),
    "contrasts.covariate": ("covariates: [x, z], space: x + z + A*B*S, contrasts: {c: {covariate: %s}}", "x", "z"),
    "decisions.contrast": (CONTRASTED, "c", "d"),
    "contrasts.pairs": ("contrasts: {c: {pairs: %s}}", "A", "B"),
    "contrasts.weights": ("contrasts: {c: {factor: A, weights: {a: 1, %s: -1}}}", "b", "c"),
    "contrasts.at": ("contrasts: {c: {pairs: A, at: {B: %s}}}", "a", "b"),
    "contrasts.by": ("contrasts: {c: {pairs: A, by: %s}}", "B", "null"),
    "simulate.participants": ("simulate: {within: {A: 2, B: 2}, participants: %s}", "10", "20"),
    "simulate.trials": (DECIDED % "trials: %s", "1", "2"),
    "simulate.items": ("random: [S, I], " + DECIDED % "items: %s", "10", "20"),
    "simulate.within": ("simulate: {participants: 10, within: {A: 2, B: %s}}", "2", "3"),
    "simulate.between": ("simulate: {participants: 10, within: {A: 2}, between: {B: %s}}", "2", "3"),
    "simulate.effects.means": (DECIDED % "effects: {A: {means: [0, %s]}}", "1", "2"),
    "simulate.variances": (DECIDED % "variances: {S: %s}", "1", "2"),
    "simulate.baseline": ("family: binomial, " + DECIDED % "baseline: %s", "0.8", "0.9"),
    "simulate.loss": (DECIDED % "loss: %s", "0", "0.1"),
    "simulate.replications": (DECIDED % "replications: %s", "10", "20"),
    "simulate.seed": (DECIDED % "seed: %s", "0", "1"),
    "simulate.target.decision": (DECIDED % "target: {decision: %s}", "H", "G"),
    "simulate.target.probability": (DECIDED % "target: {decision: H, probability: %s}", "0.8", "0.9"),
    "simulate.sequential.minimum": (DECIDED % "sequential: {maximum: 40, minimum: %s}", "10", "20"),
    "simulate.sequential.step": (DECIDED % "sequential: {minimum: 10, maximum: 40, step: %s}", "1", "2"),
    "simulate.sequential.maximum": (DECIDED % "sequential: {minimum: 10, maximum: %s}", "30", "40"),
    "tolerance": ("tolerance: %s", "0.01", "0.02"),
}


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {annotation}
    return set().union(*map(sections_in, typing.get_args(annotation)))


def keys_of(section):
    """The dotted path of each key that holds a value, however deeply it is nested."""
    for name, field in section.model_fields.items():
        key = field.alias or name
        inner = [f"{key}.{path}" for nested in sections_in(field.annotation) for path in keys_of(nested)]
        yield from inner or [key]


def test_every_key_is_tried_or_exempt():
    assert set(keys_of(Spec)) == CHANGES.keys() | EXEMPT.keys()


@pytest.mark.parametrize("key", CHANGES)
def test_the_key_changes_the_digest(key):
    lines, *values = CHANGES[key]
    specs = [yaml.safe_load(BASE) | yaml.safe_load(f"{{{lines % value}}}") for value in values]
    first, second = (plan_digest(resolved_spec(load_plan(spec))) for spec in specs)
    assert first != second
