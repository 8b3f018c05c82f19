import json
from pathlib import Path

import numpy as np
from pytest import approx
from scipy import stats

import bfmix
from tests.analyses.test_shared_errors import unequal_groups


def test_criteria_of_fixed_models_follow_from_least_squares(trials):
    spec = {"response": "rt", "factors": ["cond"], "models": {"null": "1", "effect": "cond"}}
    rt, rows = trials["rt"], len(trials)
    fitted = [rt.mean(), rt.groupby(trials["cond"]).transform("mean")]
    deviance = np.array([rows * (np.log(2 * np.pi * ((rt - means) ** 2).mean()) + 1) for means in fitted])
    aic, bic = deviance + 2 * np.array([2, 3]), deviance + np.log(rows) * np.array([2, 3])
    criteria = bfmix.run(spec, trials, criteria=True).criteria
    expected = np.column_stack([aic, bic, aic - aic.min(), bic - bic.min()])
    assert criteria[["aic", "bic", "delta_aic", "delta_bic"]].to_numpy() == approx(expected)


def test_a_within_factor_gets_the_paired_t_test(four_models, trials):
    means = trials.pivot_table("rt", "id", "cond")
    paired = stats.ttest_rel(means["hard"], means["easy"])
    test = bfmix.run(four_models, trials, classical=True).classical.tests.set_index("term").loc["cond"]
    assert (test["df"], test["error_df"], test["error_term"]) == (1, 11, "cond:id")
    assert (test["f"], test["p"]) == approx((paired.statistic**2, paired.pvalue))


def test_an_unbalanced_mixed_design_says_why_it_has_no_f_tests(write_study, cli, trials):
    write_study(trials.iloc[3:])
    result = cli("run", "spec.yaml", "--classical", "--criteria", "--json", "-").json
    assert result["classical"]["tests"] == [] and len(result["criteria"]) == 4
    text = " ".join(cli("run", "spec.yaml", "--classical").out.split())
    assert f"There are no F tests: {result['classical']['reason']}" in text


def test_unequal_groups_have_type_three_tests_except_in_a_result_of_the_first_release(write_study, cli):
    spec = "data: data.csv\nresponse: y\nfactors: [group, time]\nrandom: [id]\nmodels: {full: group*time + id}\n"
    Path("spec.yaml").write_text(spec)
    unequal_groups().to_csv("data.csv", index=False)
    assert "F tests (Type III)" in cli("run", "spec.yaml", "--classical", "--json", "result.json").out
    result = json.loads(Path("result.json").read_text())
    assert result["classical"]["sums_of_squares"] == "III"
    tests = {test["term"]: (test["df"], test["error_df"], test["error_term"]) for test in result["classical"]["tests"]}
    assert tests["group"] == (2, 12, "id") and tests["group:time"] == (2, 42, "residual")

    result["provenance"]["bfmix"], result["classical"] = "0.1.0", {"tests": [], "reason": "They are not exact."}
    Path("result.json").write_text(json.dumps(result))
    assert cli("verify", "result.json").status == 0
