import math
from pathlib import Path

import numpy as np
import pytest

from bfmix.data.recipe import Filter, ReadOptions
from bfmix.errors import SpecError
from bfmix.models.effects import Effect
from bfmix.models.terms import Order, Variables
from bfmix.spec.load import load_plan
from bfmix.spec.plan import Comparison, Contrast, Decision, PlanningTarget, SequentialDesign, SimulatedEffect

term = frozenset
SPACE = {"response": "y", "factors": ["A", "B"], "random": ["S"], "space": {"full": "A*B*S"}}


def listed(*formulas, **keys):
    models = {f"M{index}": formula for index, formula in enumerate(formulas)}
    return {"response": "y", "factors": ["A", "B"], "random": ["S"], "covariates": ["x"], "models": models, **keys}


def test_recipe(load_text, every_key, tmp_path):
    plan = load_text(every_key)
    recipe = plan.recipe
    assert (plan.data, plan.title, plan.tolerance) == (tmp_path / "trials.csv", "Größe and colour", 0.002)
    assert recipe.variables == Variables(("A", "B", "W"), ("S", "item"))
    assert (recipe.between, recipe.nested, recipe.wide) == (("W",), {"S": ("W",)}, "{A}_{B}")
    assert recipe.read == ReadOptions(missing=("-99", "NA"), delimiter=";", decimal=",", similar_labels="merge")
    assert recipe.where == (
        Filter("correct", "in", ("true",)),
        Filter("block", "in", ("2", "3")),
        Filter("cond", "not", ("neutral",)),
        Filter("rt", "above", ("200",)),
        Filter("rt", "at_most", ("2000",)),
    )
    assert [test.place.line for test in recipe.where] == [12, 13, 14, 15, 15]
    assert (recipe.variable_places["item"].line, recipe.key_places["transform"].line) == (6, 16)


def test_hypotheses(load_text, every_key):
    plan = load_text(every_key)
    assert plan.reference == "null"
    assert plan.models[3].terms == plan.models[2].terms
    assert plan.models[3].order == Order((("A", "high", "medium"), ("A", "medium", "low")), each="S")
    assert plan.comparisons[1] == Comparison("interaction", ("slopes", "everyone"), ("null", "main"))
    assert plan.decisions == (
        Decision("H1", 10, 0.1, term("AB"), None, "support", "all"),
        Decision("H2", 6, 1 / 6, None, "effect"),
    )
    assert plan.contrasts == (
        Contrast("linear", ("A",), {("low",): -1, ("high",): 1}, by=("B",)),
        Contrast("cells", ("A", "B"), {("low", "b1"): 1, ("high", "b2"): -1}, at={"W": "young"}),
        Contrast("all", ("A",), None),
    )


def test_simulation(load_text, every_key):
    study = load_text(every_key).simulation
    assert (study.participant, study.item, study.participants, study.trials, study.items) == (
        "S",
        "item",
        (20, 40),
        (5,),
        (10,),
    )
    assert study.effects == (SimulatedEffect("A", ("A",), ((0, 0.2, 0.5),)), SimulatedEffect("B", ("B",), (0, 0.5)))
    assert [(v.label, v.term, v.values) for v in study.variances] == [
        ("S", term("S"), (0.5,)),
        ("S:B", term("BS"), (0, 0.25)),
    ]
    assert (study.target, study.sequential, study.loss) == (PlanningTarget("H1", 0.8), SequentialDesign(10, 5, 40), 0.1)


@pytest.mark.parametrize(
    ("formula", "keys", "effect", "scale"),
    [
        ("A:B", {}, Effect(("A", "B")), 0.5),
        ("A:S", {}, Effect(("A",), ("S",), random=True), 0.1),
        ("A:S", {"unconstrained": "S:A"}, Effect((), ("A", "S"), random=True), 0.1),
        ("(1 | A:S)", {}, Effect((), ("A", "S"), random=True), 0.1),
        ("(1 | A:B)", {}, Effect((), ("A", "B")), 0.5),
        ("(1 | A)", {}, Effect(("A",)), 0.5),
        ("(1 | new)", {}, Effect((), ("new",), random=True), 1),
        ("(0 + B | A:S)", {}, Effect(("B",), ("A", "S"), random=True), 0.1),
        ("(0 + x | A:S)", {}, Effect((), ("A", "S"), ("x",), random=True), 0.1),
        ("A:x", {}, Effect(("A",), (), ("x",)), math.sqrt(2) / 4),
        ("x", {"scales": {"covariate": "wide"}}, Effect((), (), ("x",)), 0.5),
        ("A", {"scales": {"fixed": "Wide"}}, Effect(("A",)), math.sqrt(2) / 2),
        ("A", {"scales": {"fixed": "sqrt(2)/2"}}, Effect(("A",)), math.sqrt(2) / 2),
        ("x:S", {"scales": {"terms": {"S:x": "50/200"}}}, Effect((), ("S",), ("x",), random=True), 0.25),
    ],
)
def test_coding_and_scale(formula, keys, effect, scale):
    plan = load_plan(listed(formula, **keys))
    ((only, found),) = plan.effects.items()
    assert (found, plan.scale(only)) == (effect, scale)


@pytest.mark.parametrize(
    "scales", [["fixed=wide", "S:A = 1/10"], {"fixed": "wide", "S:A": 0.1}, {"fixed": "wide", "terms": {"A:S": 0.1}}]
)
def test_overrides(scales):
    plan = load_plan({**SPACE, "scales": {"random": 2, "terms": {"A:S": 3}}}, scales=scales, tolerance=0.01)
    assert [plan.scale(term(text)) for text in ("A", "S", "AS")] == [math.sqrt(2) / 2, 2, 0.1]
    assert plan.tolerance == 0.01


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("SA=1", '--scale SA=1: no term "SA" in any model. Did you mean "A:S"?'),
        ("fixd=1", 'Did you mean "fixed"?'),
        ("fixed", "write NAME=VALUE"),
        ("fixed=0", "positive scale"),
        ("x=1", "Set the `covariate` scale"),
    ],
)
def test_wrong_overrides(option, words):
    with pytest.raises(SpecError) as caught:
        load_plan(listed("A*S + x"), scales=[option])
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("side", "count"),
    [
        ("A + B", 1),
        ("y ~ B + A + (1 | S)", 1),
        ("A, B", 2),
        (["A", "S + A", "with B:A"], 6),
        ("all models with A:B", 5),
        ("models with A and B but without A:B", 5),
        ("with A, without B and A:S", 2),
        ({"with": ["A", "B:S"], "without": "B"}, 3),
    ],
)
def test_sides_of_a_comparison(side, count):
    plan = load_plan({**SPACE, "comparisons": {"test": {"h1": side, "h0": "1"}}})
    assert (len(plan.comparisons[0].h1), plan.comparisons[0].h0) == (count, ("null model",))


def test_reference():
    assert load_plan(SPACE).reference == "null model"
    assert load_plan({**SPACE, "reference": "B*A*S"}).reference == "A*B + (A*B):S"
    assert load_plan(listed("A*S", "S")).reference == "M0"
    assert load_plan(listed("A*S", "S", reference="(1 | S)")).reference == "M1"


def test_the_formulas_can_name_the_response_and_random_factors():
    recipe = load_plan({"factors": "A", "models": {"a": "A + S", "b": "rt ~ (1 | S)"}}).recipe
    assert (recipe.response, recipe.variables) == ("rt", Variables(("A",), ("S",)))


def test_python_values():
    plan = load_plan(listed(1, "A", data=Path("x.csv"), where={"ok": True, "n": np.arange(2)}, title=None))
    assert (plan.data, plan.models[0].terms) == (Path("x.csv"), frozenset())
    assert [test.values for test in plan.recipe.where] == [("true",), ("0", "1")]
    with pytest.raises(SpecError, match=r'^spec, models.M0.formula: the variable "C"'):
        load_plan(listed("C"))


def test_parts_without_effect_are_reported():
    assert load_plan(listed("A*S", scales={"covariate": 1})).warnings == ()
    (unused,) = load_plan(listed("A")).warnings
    (shadowed,) = load_plan(listed("A*S", scales={"fixed": 1, "terms": {"A": 2}})).warnings
    (idle,) = load_plan(listed("A*S", sensitivity={"covariate": [1, 2]})).warnings
    assert 'random factor "S"' in unused
    assert "fixed scale has no effect" in shadowed
    assert "`sensitivity` have no effect" in idle
