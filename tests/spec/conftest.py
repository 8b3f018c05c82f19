import pytest

from bfmix.spec.load import load_plan

EVERY_KEY = """\
# A spec that uses nearly every key.
title: Größe and colour
data: trials.csv
response: rt
factors: [A, B, W]
random: [S, item]
between: [W]
nested: {S: W}
read: {missing: [-99, NA], delimiter: ";", decimal: ",", similar_labels: merge}
wide: "{A}_{B}"
where:
  correct: true
  block: [2, 3]
  cond: {not: neutral}
  rt: {above: 200, at_most: 2000}
transform: log
aggregate: mean
models:
  null: S + item
  main: S + item + A + B + W
  slopes: rt ~ A*B + (A | S) + (1 | item) + (1 | W:item)
  everyone:
    formula: A*B + (A | S) + item + (1 | W:item)
    order: {A: high > medium > low}
    each: S
reference: null
scales:
  fixed: medium
  random: 0.75
  terms: {"A:S": 50/200}
unconstrained: ["A:B"]
model_prior: {heredity: weak, relax: 0.01, terms: {A: 0.2}}
comparisons:
  effect: {h1: [main, slopes], h0: [null]}
  interaction: {h1: "all models with A:B", h0: {without: "A:B"}}
sensitivity:
  fixed: [0.25, 0.5, 1]
  terms: {"A:S": [0.1, 0.2]}
decisions:
  H1: {inclusion: "A:B", support: 10, against: 1/10, require: support}
  H2: {comparison: effect, support: 6}
contrasts:
  linear: {factor: A, weights: {low: -1, high: 1}, by: B}
  cells: {factors: [A, B], weights: {"low:b1": 1, "high:b2": -1}, at: {W: young}}
  all: {pairs: A}
simulate:
  participants: [20, 40]
  trials: 5
  items: [10]
  within: {A: 3, B: 2}
  between: {W: 2}
  effects: {B: [0, 0.5], A: {means: [0, 0.2, 0.5]}}
  variances: {S: 0.5, "S:B": [0, 0.25]}
  loss: 0.1
  target: {decision: H1, probability: 0.8}
  sequential: {minimum: 10, step: 5, maximum: 40}
tolerance: 0.002
"""


@pytest.fixture
def every_key():
    return EVERY_KEY


@pytest.fixture
def load_text(tmp_path):
    def load(text, **overrides):
        path = tmp_path / "spec.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_plan(path, **overrides)

    return load
