"""Models that share a table or points have correlated errors, which every derived Bayes factor must allow for."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bfmix
from bfmix.inference.fitting import Fit
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.summary import summarise
from bfmix.jzs.effects import Evidence
from bfmix.jzs.model_set import EvidenceSet
from bfmix.spec.load import load_plan

SPEC = {
    "response": "y",
    "factors": ["A", "B"],
    "models": {"null": "1", "a": "A", "b": "B", "both": "A + B", "full": "A*B"},
    "reference": "b",
    "comparisons": {"pair": {"h1": ["a", "full"], "h0": ["both"]}},
    "decisions": {"H1": {"comparison": "pair"}},
}


@pytest.mark.parametrize("log_bf", [[0, 1.4, -0.7, 1.1, 2.2], [0, 1, 80, 2, 3]])
def test_errors_follow_from_the_covariance_of_the_models(log_bf):
    plan, rng = load_plan(SPEC), np.random.default_rng(0)
    deviations, own = 1e-4 * (rng.normal(size=(5, 16)) + rng.normal(size=16)), 1e-4 * rng.random(5)
    covariance = deviations @ deviations.T + np.diag(own**2)

    def tables(values):
        fields = zip(values, np.sqrt(np.diag(covariance)), deviations, strict=True)
        evidence = EvidenceSet.of([Evidence(value, error, "sampled", 1, shared) for value, error, shared in fields])
        return summarise(plan, Hypotheses(plan), Fit(evidence))

    stated = tables(log_bf)
    above, below = ([tables(log_bf + sign * step) for step in 1e-5 * np.eye(5)] for sign in (1, -1))
    for table, value, error in [
        ("models", "log_bf", "log_bf_error"),
        ("models", "log_bf_m", "log_bf_m_error"),
        ("inclusion", "log_bf", "error"),
        ("inclusion", "log_bf_matched", "error_matched"),
        ("comparisons", "log_bf", "error"),
        ("decisions", "log_bf", "error"),
    ]:
        ends = [np.array([each.full[table][value] for each in side]) for side in (above, below)]
        slopes = (ends[0] - ends[1]) / 2e-5
        expected = np.sqrt(np.einsum("ak,ab,bk->k", slopes, covariance, slopes))
        assert stated.full[table][error].tolist() == approx(expected, rel=1e-5), (table, value)


def unequal_groups():
    rng, person = np.random.default_rng(1), np.repeat(np.arange(15), 4)
    group, time = np.minimum(person // 3, 2), np.tile([0, 1], 30)
    y = rng.normal(size=60) + rng.normal(size=15)[person] + 0.5 * time
    return pd.DataFrame({"y": y, "id": person, "group": group, "time": time})


MIXED = {"response": "y", "factors": ["group", "time"], "random": ["id"]}


def test_a_table_that_both_sides_share_cancels():
    models = {"small": "id + time + group:time + time:id", "large": "id + group*time + time:id"}
    table = bfmix.run({**MIXED, "models": models}, unequal_groups()).models
    assert table["method"].tolist() == ["sampled", "sampled"]
    assert table["log_bf_error"][1] < table["error"].min() / 3


def test_a_close_decision_is_settled_by_refitting():
    spec = {**MIXED, "space": {"full": "group*time + id + time:id", "rule": "maximal"}}
    spec["scales"] = {"fixed": 0.1}  # which leaves more to sampling
    rough = bfmix.run(spec, unequal_groups()).inclusion.set_index("term").loc["group:time"]
    close = bfmix.run({**spec, "tolerance": 1e-5}, unequal_groups()).inclusion.set_index("term").loc["group:time"]
    against = float(np.exp(close["log_bf"] + 2 * rough["error"]))
    rule = {"inclusion": "group:time", "support": 100, "against": against}
    decision = bfmix.run({**spec, "decisions": {"H1": rule}}, unequal_groups()).decisions.iloc[0]
    assert decision["outcome"] == "against" and decision["error"] < rough["error"]
