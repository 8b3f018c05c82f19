import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import bfmix
from bfmix.inference.analysis import analyse
from bfmix.inference.inputs import read_data
from bfmix.jzs import normal
from bfmix.jzs.effects import Evidence
from bfmix.models.terms import Order
from bfmix.spec.load import load_plan

TWO_GROUPS = {"response": "rt", "factors": ["cond"], "models": {"null": "1", "effect": "cond"}}


def test_two_groups_give_the_jzs_t_test(trials):
    t = stats.ttest_ind(*(rows for _, rows in trials.groupby("cond")["rt"])).statistic
    n, df = len(trials) / 4, len(trials) - 2

    def likelihood_ratio(g):
        return (1 + n * g) ** -0.5 * ((1 + t**2 / ((1 + n * g) * df)) / (1 + t**2 / df)) ** (-(df + 1) / 2)

    # A scale of 1/2 on the contrast is one of sqrt(2)/2 on Cohen's d.
    bf = integrate.quad(lambda g: likelihood_ratio(g) * stats.invgamma.pdf(g, 0.5, scale=0.25), 0, np.inf)[0]
    result = bfmix.run(TWO_GROUPS, trials)
    assert result.models["log_bf"].tolist() == approx([0, math.log(bf)], abs=1e-6)
    assert result.models["posterior"].tolist() == approx([1 / (1 + bf), bf / (1 + bf)], abs=1e-6)
    assert result.status == 0 and result.comparisons.empty and result.decisions.empty


def test_tables_follow_from_the_models(four_models, trials):
    result = bfmix.run({**four_models, "reference": "M4"}, trials.iloc[3:])
    models = result.models.set_index("name")
    bf, error = np.exp(models["log_bf_intercept"]), models["error"]
    assert np.exp(models["log_bf"]).tolist() == approx((bf / bf["M4"]).tolist())
    assert models["log_bf_error"][["M4", "M6"]].tolist() == approx([0, math.hypot(error["M4"], error["M6"])])
    assert models["terms"]["M6"] == ("id", "cond", "cond:id")
    assert result.inclusion["term"].tolist() == ["cond", "cond:id"]
    assert math.exp(result.inclusion["log_bf"][0]) == approx((bf["M4"] + bf["M6"]) / (bf["M3"] + bf["M5"]))
    assert math.exp(result.comparisons["log_bf"][0]) == approx(bf["M6"] / bf["M3"])


def test_a_model_with_prior_zero_is_named(four_models, trials):
    weights = {"M3": 0, "M4": 1, "M5": 1, "M6": 2}
    models = {name: {"formula": four_models["models"][name], "prior": prior} for name, prior in weights.items()}
    spec = {**four_models, "models": models}
    result = bfmix.run(spec, trials)
    assert result.models["posterior"][0] == 0 and math.isnan(result.comparisons["log_bf"][0])
    assert 'take no part in averaging: "M3"' in result.warnings[0]
    with pytest.raises(bfmix.SpecError, match="has no Bayes factor"):
        bfmix.run({**spec, "decisions": {"H1": {"comparison": "strict", "support": 10, "against": 0.1}}}, trials)


def test_a_missed_tolerance_warns_in_python(monkeypatch, trials):
    evidence = [Evidence(0, 0, "exact"), Evidence(1, 0.02, "sampled")]
    monkeypatch.setattr(normal, "fit_models", lambda *_, **__: evidence)
    with pytest.warns(UserWarning, match='tolerance of 0.001: models "effect"; inclusion of "cond"'):
        result = bfmix.run(TWO_GROUPS, trials)
    assert result.status == 3 and result.models["imprecise"].tolist() == [False, True]


def test_a_perfect_fit_names_the_model(trials):
    with pytest.raises(bfmix.DataError, match='model "effect" fits "rt" perfectly'):
        bfmix.run({**TWO_GROUPS, "family": "normal"}, trials.assign(rt=(trials["cond"] == "hard") * 1.0))


def test_collinear_covariates_are_named(trials):
    x = np.arange(len(trials)) % 7
    spec = {"response": "rt", "covariates": ["cm", "inch"], "models": {"one": "cm", "both": "cm + inch"}}
    with pytest.raises(bfmix.DataError, match='"cm", "inch" of model "both" are collinear'):
        bfmix.run(spec, trials.assign(cm=2.54 * x, inch=x))


def test_a_continuous_column_declared_a_factor_is_named():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.normal(size=12_000), **{name: rng.integers(6000, size=12_000) for name in "ab"}})
    with pytest.raises(bfmix.DataError, match=r'"[ab]" has 5,\d+.*`covariates`'):
        bfmix.run({"response": "y", "factors": ["a", "b"], "models": {"null": "1", "both": "a + b"}}, data)


def test_an_order_constraint_is_never_ignored(trials):
    plan = load_plan(TWO_GROUPS)
    ordered = replace(plan.models[1], order=Order((("cond", "hard", "easy"),)))
    with pytest.raises(bfmix.SpecError, match="order constraint"):
        analyse(replace(plan, models=(plan.models[0], ordered)), read_data(plan, trials), criteria=True)


def test_no_data_says_how_to_give_them():
    with pytest.raises(bfmix.SpecError, match="add `data: FILE`"):
        bfmix.run(TWO_GROUPS)


def test_a_continuous_column_as_a_factor_is_refused_by_its_levels():
    rows = pd.DataFrame({"dose": np.arange(1200) / 7, "y": np.arange(1200) % 5})
    with pytest.raises(bfmix.DataError, match=r'"dose" has 1,200 levels.*`covariates`'):
        bfmix.run({"response": "y", "factors": ["dose"], "models": {"dose": "dose"}}, rows)


@pytest.mark.parametrize("command", [bfmix.run, bfmix.check])
def test_too_large_a_dense_part_names_its_model(command):
    index = np.arange(20_001)
    rows = pd.DataFrame({"id": index // 4, "item": index % 4500, "y": index % 7})
    spec = {"response": "y", "random": ["id", "item"], "models": {"people": "id", "both": "id + item"}}
    with pytest.raises(bfmix.DataError, match='model "both" is too large'):
        command(spec, rows)


def test_a_stray_level_is_named(four_models, trials):
    assert not any("typing error" in warning for warning in bfmix.run(four_models, trials).warnings)
    trials.loc[0, "cond"] = "esay"
    assert any('rows of "esay"' in warning for warning in bfmix.run(four_models, trials).warnings)
