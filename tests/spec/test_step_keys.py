"""The keys `read.file_name`, `derive`, `levels` and `exclude`: their errors, and how a lock holds them."""

import json

import pytest
import yaml

from bfmix.errors import SpecError
from bfmix.spec.build import build_plan
from bfmix.spec.digest import plan_digest
from bfmix.spec.release import Release
from bfmix.spec.resolved import resolved_spec

BASE = {"response": "rt", "factors": ["cond"], "random": ["id"], "space": "cond + id"}
STEPS = """
read: {file_name: "P{id}.csv"}
derive: {z: {same: [a, b]}, before: {previous: z, within: [id, block]}}
levels: {cond: {2: hard, 0: easy, 1: hard}, time: [pre, post]}
exclude:
  - {each: id, mean: {z: {below: 3/4}}}
  - {rows: {before: false, rt: {below: 200}}}
  - {outliers: rt, mad: 3, within: [id, cond]}
  - {each: id, rows_per_cell: {at_most: 9}}
"""


def plan(text):
    return build_plan(BASE | yaml.load(text, yaml.BaseLoader))


def digest(text):
    return plan_digest(resolved_spec(plan(text)))


def test_the_resolved_spec_keeps_the_steps_even_if_its_keys_are_sorted():
    resolved = resolved_spec(plan(STEPS))
    assert build_plan(resolved).recipe == plan(STEPS).recipe
    assert plan_digest(json.loads(json.dumps(resolved, sort_keys=True))) == digest(STEPS)


@pytest.mark.parametrize(
    ("old", "new"),
    [("[id, cond]", "[cond, id]"), ("[a, b]", "[b, a]"), ("false", "False"), ("at_most: 9", "below: 10")],
)
def test_another_spelling_keeps_the_digest(old, new):
    assert digest(STEPS.replace(old, new)) == digest(STEPS)


def test_the_order_of_the_rules_is_in_the_digest():
    rules = ["{rows: {a: 0}}", "{outliers: rt, sd: 2}"]
    assert digest(f"exclude: [{', '.join(rules)}]") != digest(f"exclude: [{', '.join(rules[::-1])}]")


def test_a_plan_of_the_first_release_ignores_the_order_that_the_data_store():
    assert not build_plan(BASE, release=Release(0, 1)).recipe.follows_stored_order


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("read: {file_name: P.csv}", "name each new column once"),
        ("read: {file_name: '{id}{s}.csv'}", "cannot tell where a field ends"),
        ("{read: {file_name: 'P{a}'}, derive: {a: {previous: rt}}}", 'make the column "a"'),
        ("derive: {a: {previous: a}}", "derived from itself"),
        ("derive: {a: {same: [b]}}", "must be two columns"),
        ("derive: {a: {same: [b, c], within: id}}", "must be either"),
        ("derive: {a: {previus: b}}", 'Did you mean "previous"'),
        ("levels: {cond: [a, b, a]}", 'list "a" twice'),
        ("levels: {rt: [1, 2]}", "analysed as a number"),
        ("exclude: [{mean: {a: {below: 1}}}]", "needs `each`"),
        ("exclude: [{each: id}]", "must be one rule"),
        ("exclude: [{each: id, rows: {a: 0}}]", "`each` does not go with `rows`"),
        ("exclude: [{outliers: rt}]", "either `sd` or `mad`"),
        ("exclude: [{outliers: rt, sd: 2, mad: 3}]", "either `sd` or `mad`"),
        ("exclude: [{rows: {rt: {below: 200, above: 2000}}}]", "one rule for each"),
        ("exclude: [{each: id, rows_per_cell: {}}]", "either `below` or `at_most`"),
        ("{family: binomial, exclude: [{outliers: rt, sd: 2}]}", "has no outliers"),
    ],
)
def test_a_wrong_step_is_explained(text, message):
    with pytest.raises(SpecError, match=message):
        plan(text)


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("{where: {ok: 1}, exclude: [%s]}", True),
        ("{where: {ok: {not: false}}, exclude: [%s]}", True),
        ("exclude: [{rows: {ok: 0}}, %s]", True),
        ("exclude: [%s, {rows: {ok: 0}}]", False),
        ("exclude: [{rows: {ok: -1}}, %s]", False),
    ],
)
def test_accuracy_that_is_judged_after_the_errors_are_gone_is_warned_of(text, warned):
    warnings = plan(text % "{each: id, mean: {ok: {below: 0.75}}}").warnings
    assert any("everyone may have the same mean" in warning for warning in warnings) == warned
