import math
from dataclasses import replace

import pytest

import bfmix
from bfmix.models.terms import Order
from bfmix.report.methods import methods
from bfmix.report.write_up import number, run_write_up, sensitivity_write_up


def test_numbers_are_typeset():
    assert number(math.log(3.9) - 428 * math.log(10)) == "3.9 \N{MULTIPLICATION SIGN} 10⁻⁴²⁸"
    assert number(math.log(12.34)) == "12.3"


@pytest.mark.parametrize("reference", ["M3", "M4"])
def test_bayes_factors_point_the_way_that_the_words_say(trials, four_models, reference):
    result = bfmix.run({**four_models, "reference": reference}, trials)
    log_bf = result.models.set_index("name")["log_bf_intercept"]
    assert log_bf.nlargest(2).index.tolist() == ["M4", "M6"]
    bf = log_bf.map(math.exp)
    _, results = run_write_up(result)
    rival, words = ("M3", "the reference, “M3”,") if reference == "M3" else ("M6", "“M6”")
    assert f"for “M4” over {words} was {number(math.log(bf['M4'] / bf[rival]))}." in results
    assert f"for “M6” over “M3” was {number(math.log(bf['M6'] / bf['M3']))}." in results
    slope = math.log((bf["M5"] + bf["M6"]) / (bf["M3"] + bf["M4"]))
    assert f"{number(slope)} for cond:id ({number(-slope)} to 1 against)" in results


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"scales": {"terms": {"id:cond": 0.25}}}, "r = 1 for id; r = 0.5 for cond; r = 0.25 for cond:id."),
        ({"model_prior": {"bernoulli": 0.3}}, "a Bernoulli prior (p = 0.3)"),
        ({"model_prior": {"beta_binomial": [1, 2]}}, "a beta-binomial prior (a = 1, b = 2)"),
        ({"model_prior": {"terms": {"cond": 0.2}}}, "entered with probability 0.5 (0.2 for cond)"),
        ({"unconstrained": ["cond:id"]}, "except in cond:id, with one free effect per cell"),
        ({"transform": "log", "aggregate": "median"}, "median of each cell after the transformation, leaving 24 "),
    ],
)
def test_the_methods_follow_the_spec(trials, four_models, changes, words):
    assert words in run_write_up(bfmix.run({**four_models, **changes}, trials))[0]


def test_order_constraints_are_stated(trials, four_models):
    result = bfmix.run(four_models, trials)
    *others, full = result.plan.models
    plan = replace(result.plan, models=(*others, replace(full, order=Order((("cond", "hard", "easy"),), "id"))))
    assert "M6 required hard > easy (cond) for every id." in " ".join(methods(plan, result.dataset, [result]))


def test_a_missed_tolerance_is_stated_beside_the_value(trials, four_models):
    result = bfmix.run(four_models, trials)
    _, results = run_write_up(replace(result, inclusion=result.inclusion.assign(error=0.05, imprecise=True)))
    assert "± 5.0% for cond" in results
    assert "was 5.0%, and some values missed the tolerance of 0.1%." in results


def test_departures_from_the_lock_reach_the_markdown(write_study, cli):
    write_study()
    cli("lock", "spec.yaml")
    assert "matched the locked plan" in cli("run", "spec.yaml", "--markdown", "-").out
    text = cli("run", "spec.yaml", "--scale", "fixed=0.7", "--markdown", "-").out
    assert "0.7" in text.partition("The analysis departed from the locked plan")[2].partition("\n")[0]
    assert "Departure from the lock" in cli("check", "spec.yaml", "--scale", "fixed=0.7").err


def test_sensitivity_gives_the_ranges(trials, four_models):
    result = bfmix.sensitivity({**four_models, "sensitivity": {"terms": {"cond": [0.5, 1000]}}}, trials)
    high, low = (bfmix.run(four_models, trials, scales={"cond": r}).inclusion["log_bf"][0] for r in (0.5, 1000))
    design, results = sensitivity_write_up(result)
    assert "2 settings of the scales" in design
    assert f"from {number(low)} to {number(high)} for cond" in results
    assert "direction of the evidence depended on the scales for cond" in results
