"""Every mistake gives its line and a remedy."""

import json
import random

import pytest
import yaml

from bfmix.errors import BfmixError, SpecError
from bfmix.spec.load import load_plan
from bfmix.spec.resolved import resolved_spec

HEAD = """\
response: rt
factors: [cond, B]
random: [S]
"""
MODELS = """\
models:
  M3: S
  M6: cond*S
"""
SIMULATE = "simulate:\n  participants: 10\n  within: {cond: 2, B: 3}\n"


def message(load_text, text):
    """The error, which must be on the last line of `text`."""
    with pytest.raises(SpecError) as caught:
        load_text(text + "\n")
    assert str(caught.value.place).endswith(f"spec.yaml:{len(text.splitlines())}")
    return caught.value.message


@pytest.mark.parametrize(
    ("addition", "words"),
    [
        ("  M6: S + B", 'duplicate key "M6", first given on line 6'),
        ("  M7: S + cnd", 'the variable "cnd" is not declared. Did you mean "cond"?'),
        ("  M7: S + S:cond + cond", 'the models "M6" and "M7" are identical'),
        ("  M7: y ~ B", 'explains "y", but the response is "rt"'),
        ("  M7: S + rt", '"rt" is the response'),
        ("  M7: (1 | cond:S)", '"cond:S" is coded in two ways'),
        ("  M7:", "`models.M7` has no value"),
        ("  M7: [S, B]", "must be one name or one piece of text, not a list"),
        ("  M7: {formula: B, prio: 1}", 'unknown key "prio" under `models.M7`. Did you mean "prior"?'),
        ("  M7: {prior: 1}", "lacks the key `formula`"),
        ("  M7: {formula: B, prior: -1}", "must be 0 or more"),
        ("  M7: {formula: S, order: {cond: a > b}}", 'needs the term "cond"'),
        ("  M7: {formula: S + cond, order: {cond: a > b}, each: S}", 'needs the term "cond:S"'),
        ("  M7: {formula: S + cond, order: {S: a > b}}", 'no fixed factor "S"'),
        ("  M7: {formula: S + cond, order: {cond: a > b > a}}", "contradicts itself"),
        ("  M7: {formula: S + cond, each: S}", "Add `order`"),
        ("  M7: {formula: B, order: {B: a > b}}\n  M8: {formula: B, order: {B: b < a}}", "are identical"),
        ("covariates: [x, B]", '"B" is already under `factors`'),
        ("  M7: x\ncovariates: x\nscales: {terms: {x: 1}}", "Set the `covariate` scale"),
        ("space: {full: cond}", "both `models` and `space`"),
        ("scale: {fixed: 1}", 'unknown key "scale". Did you mean "scales"?'),
        ("scales: 0.5", "must be a mapping"),
        ("scales: {fixed:0.5}", "Put a space after the colon"),
        ("scales: {fixed: true}", "must be a number"),
        ("scales: {fixed: meduim}", 'Did you mean "medium"?'),
        ("scales: {fixed: 1/0}", "finite"),
        ("scales: {fixed: -1}", "positive scale"),
        ("scales: {covariate: nuisance}", "not a scale for covariates"),
        ("scales:\n  terms:\n    Scond: 1", 'no term "Scond" in any model. Did you mean "cond:S"?'),
        ("scales:\n  terms:\n    B: 1", 'no term "B" in any model'),
        ("scales:\n  terms:\n    cond:S: 1\n    S:cond: 2", "given twice"),
        ("unconstrained: [cond]", "not an interaction"),
        ("reference: M5", 'no model "M5"'),
        ("reference: S + B", "no model has exactly the terms"),
        ("model_prior: flat", 'must be "uniform" or a mapping'),
        ("model_prior: {bernoulli: 1}", "above 0 and below 1"),
        ("model_prior: {beta_binomial: [1]}", "two numbers"),
        ("model_prior: {wilson: 1, heredity: weak}", "Keep one kind"),
        ("model_prior: {heredity: strng}", 'Did you mean "strong"?'),
        ("model_prior: {relax: 0.1}", "Add `heredity"),
        ("model_prior: {terms: {S: 0.1}}", "that differs between the models"),
        ("comparisons:\n  c: {h1: M6}", "lacks the key `h0`"),
        ("comparisons:\n  c: {h1: [M6, M3], h0: M3}", '"M3" on both sides'),
        ("comparisons:\n  c: {h1: M6, h0: without S}", "no model fits"),
        ("comparisons:\n  c: {h1: M6, h0: {withot: cond}}", 'Did you mean "without"?'),
        ("sensitivity:\n  terms: {B: [1, 2]}", 'no term "B"'),
        ("decisions:\n  H: {support: 10}", "needs either"),
        ("decisions:\n  H: {inclusion: S}", "that differs between the models"),
        ("decisions:\n  H: {comparison: c}", 'no comparison "c"'),
        ("decisions:\n  H: {inclusion: cond, support: 10, against: 10}", "10 and 1/10"),
        ("decisions:\n  H:\n    inclusion: cond\n    support: 1,000", "reads two ways"),
        ("contrasts:\n  c: {factor: cond, weights: {a: 1, b: -0.99}}", "sum to 0.01"),
        ("contrasts:\n  c: {factor: cond}", "needs `factor` with `weights`"),
        ("contrasts:\n  c: {pairs: B}", 'no model has the factor "B"'),
        ("contrasts:\n  c: {pairs: cond, by: cond}", "twice"),
        ("  M7: B\ncontrasts:\n  c: {factors: [cond, B], weights: {a: 1, b: -1}}", "not a cell"),
        ("between: [S]", 'no fixed factor or covariate "S"'),
        ("nested: {S: S}", "nested in itself"),
        ("nested: {cond: S}", 'no random factor "cond"'),
        ("wide: cond_B", "in braces"),
        ("wide: '{cnd}'", 'Did you mean "cond"?'),
        ("wide:\n  a: {cond: 1}\n  b: {B: 1}", "same factors"),
        ("where:\n  rt: {abve: 1}", 'Did you mean "above"?'),
        ("where:\n  rt: {above: fast}", "`where.rt.above` must be a number"),
        ("where:\n  rt: {above: 2000, below: 200}", "rows to keep"),
        ("where:\n  rt:", "has no value"),
        ("where:\n  rt: []", "is empty"),
        ("read: {encoding: cp9999}", 'no encoding "cp9999"'),
        ("read: {delimiter: ';;'}", "one character"),
        ("transform: ln", "cannot be"),
        ("tolerance: 0", "above 0"),
        ("schema_version: 2", "Upgrade bfmix"),
        ("simulate: {participants: 10, within: {cond: 2}}", 'no levels for "B"'),
        ("simulate: {within: {cond: 2, B: 2}}", "needs a sample size"),
        (SIMULATE + "  trials: 2.5", "whole number"),
        (SIMULATE + "  items: 5", "second random factor"),
        (SIMULATE + "  effects: {B: 0.5}", "Give its cell means"),
        (SIMULATE + "  effects: {B: {means: [0, 1]}}", "3 cells but 2 means"),
        (SIMULATE + "  effects: {S: 1}", 'no fixed factor "S"'),
        (SIMULATE + "  variances: {B: 1}", "no random factor"),
        (SIMULATE + "  loss: 10", "below 1"),
        (SIMULATE + "  target: {decision: H}", 'no decision "H"'),
        (SIMULATE + "  sequential: {minimum: 10, maximum: 20}", "Add one under `decisions`"),
    ],
)
def test_wording_and_line(load_text, addition, words):
    assert words in message(load_text, HEAD + MODELS + addition)


@pytest.mark.parametrize(
    ("models", "words"),
    [
        ("models:\n  a: {formula: S, prior: 1}\n  b: cond", 'no `prior` for "b"'),
        ("models:\n  a: {formula: S, prior: 1}\nmodel_prior: uniform", "Keep one of them"),
        ("covariates: x\nmodels:\n  a: (1 | x)", "cannot be a grouping"),
        ("space:\n  full: cond*S\n  rule: seperate", 'Did you mean "separate"?'),
        ("space:\n  full: cond*S\n  always: age", '"age" is not declared'),
        ("space:\n  full: cond*S\n  test_intercepts: maybe", "true or false"),
        ("models:", "has no models"),
    ],
)
def test_wrong_models(load_text, models, words):
    assert words in message(load_text, HEAD + models)


def accepts(load, spec):
    """Whether it loads. What loads must survive being written out; what does not must raise bfmix's own error."""
    try:
        plan = load(spec)
    except BfmixError as error:
        assert error.place is not None
        return False
    resolved = json.loads(json.dumps(resolved_spec(plan), allow_nan=False))
    assert resolved_spec(load_plan(resolved)) == resolved
    return True


def test_mangled_text(load_text, every_key):
    rng = random.Random(2)
    outcomes = []
    for _ in range(600):
        text = every_key
        for _ in range(rng.randint(1, 2)):
            start = rng.randrange(len(text))
            text = text[:start] + rng.choice([*":,-[]{}&*!|>'\"%`#\n\t\0 01é", ""]) + text[start + rng.randint(0, 4) :]
        outcomes.append(accepts(load_text, text))
    assert 30 < sum(outcomes) < 570


def test_mangled_values(every_key):
    rng = random.Random(3)
    text = json.dumps(yaml.load(every_key, yaml.BaseLoader))
    odd = [
        None,
        "",
        " ",
        [],
        {},
        [[]],
        [None],
        {"": ""},
        {"A": None},
        -1,
        0,
        1e308,
        1e-320,
        float("nan"),
        True,
        "A",
        "S",
        "A:S",
        "`",
        "null",
        object(),
    ]
    outcomes = []
    for _ in range(1500):
        spec = parent = json.loads(text)
        while True:
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if isinstance(parent[key], str) or rng.random() < 0.25:
                break
            parent = parent[key]
        parent[key] = rng.choice(odd)
        outcomes.append(accepts(load_plan, spec))
    assert 50 < sum(outcomes) < 1450
