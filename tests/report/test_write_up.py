import math
from dataclasses import replace

import pytest

import bfmix
from bfmix.report.prose.phrases import number
from bfmix.report.prose.sensitivity import sensitivity_write_up
from bfmix.report.prose.write_up import run_write_up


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
    assert "favoured “M6” over “M3” in the comparison" in results
    assert f"” (BF₁₀ = {number(math.log(bf['M6'] / bf['M3']))})." in results
    slope = math.log((bf["M5"] + bf["M6"]) / (bf["M3"] + bf["M4"]))
    assert -math.log(3) < slope < 0
    assert (
        f"inconclusive about differences between participants in the effect of cond (BF₁₀ = {number(slope)})" in results
    )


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
    assert words in " ".join(run_write_up(bfmix.run({**four_models, **changes}, trials)))


@pytest.mark.filterwarnings("ignore:.*upper bound")
def test_order_constraints_are_stated_and_bounds_stay_bounds(trials, four_models, tmp_path):
    rows = trials.assign(rt=trials["rt"] + 3 * (trials["cond"] == "hard"))
    models = {
        "free": "id*cond",
        "slower": {"formula": "id*cond", "order": {"cond": "hard > easy"}, "each": "id"},
        "faster": {"formula": "id*cond", "order": {"cond": "easy > hard"}, "each": "id"},
    }
    spec = {**four_models, "models": models, "comparisons": {"wrong way": {"h1": ["faster"], "h0": ["free"]}}}
    result = bfmix.run(spec, rows, tolerance=0.01)
    design, results = run_write_up(result)
    assert "slower required hard > easy (cond) for every id" in design
    assert "favoured “free” over “faster” in the comparison “wrong way” (BF₀₁ above " in results
    assert f"over the unconstrained model was {number(result.models['constraint_log_bf'][1])}" in results
    varied = bfmix.sensitivity({**spec, "sensitivity": {"fixed": [0.5, 1]}}, rows, tolerance=0.01)
    assert "“wrong way” was known only as a bound" in sensitivity_write_up(varied)[1]
    bfmix.save(varied, html=tmp_path / "page.html")
    assert '<td class="n">&lt;' in (tmp_path / "page.html").read_text(encoding="utf-8").partition("BF wrong way")[2]


def test_a_missed_tolerance_is_stated_beside_the_value(trials, four_models):
    result = bfmix.run(four_models, trials)
    inclusion = result.full["inclusion"].assign(error=0.05, error_matched=0.05, imprecise=True)
    _, results = run_write_up(replace(result, full={**result.full, "inclusion": inclusion}))
    assert "± 5.0%): rt was higher" in results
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
    assert f"from {number(low)} to {number(high)} for an effect of cond" in results
    assert "direction of the evidence depended on the scales for an effect of cond" in results


@pytest.mark.filterwarnings("ignore:.*upper bound")
def test_a_bound_that_settles_nothing_is_not_called_inconclusive(trials, four_models):
    rows = trials.assign(rt=trials["rt"] + 3 * (trials["cond"] == "hard"))
    models = {"none": "id", "faster": {"formula": "id + cond", "order": {"cond": "easy > hard"}}}
    spec = {**four_models, "models": models, "comparisons": {"wrong way": {"h1": ["faster"], "h0": ["none"]}}}
    _, results = run_write_up(bfmix.run(spec, rows, tolerance=0.01))
    assert "“faster” over “none” was known only as a bound" in results
    assert "only a bound on the evidence for an effect of cond (BF₁₀ below " in results
    assert "inconclusive" not in results
