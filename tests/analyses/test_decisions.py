import math

import pytest

import bfmix
from bfmix.jzs import normal
from bfmix.jzs.effects import Evidence


def spec(**rule):
    return {
        "response": "rt",
        "factors": ["cond"],
        "models": {"null": "1", "effect": "cond"},
        "decisions": {"H1": {"inclusion": "cond", "support": 10, "against": "1/10", **rule}},
    }


@pytest.fixture
def engine(monkeypatch):
    """A stand-in that is always one error too high, and records the tolerances that it is asked for."""

    def install(log_bf, finest=0.0):
        asked = []

        def fit_models(design, models, tolerance, **options):
            asked.append(tolerance)
            error = max(tolerance / 2, finest)
            return [
                Evidence(log_bf + error, error, "sampled") if model else Evidence(0, 0, "exact") for model in models
            ]

        monkeypatch.setattr(normal, "fit_models", fit_models)
        return asked

    return install


@pytest.mark.parametrize(
    ("bf", "outcome", "status"), [(11, "support", 0), (2, "inconclusive", 1), (0.09, "against", 1)]
)
def test_a_clear_decision_needs_no_refit(engine, trials, bf, outcome, status):
    asked = engine(math.log(bf))
    result = bfmix.run(spec(require="support"), trials)
    assert (result.decisions["outcome"][0], result.status, len(asked)) == (outcome, status, 1)
    assert bfmix.run(spec(), trials).status == 0


@pytest.mark.parametrize(("threshold", "outcome"), [(10, "inconclusive"), (0.1, "against")])
def test_a_close_decision_is_refined_to_the_true_side(engine, trials, threshold, outcome):
    asked = engine(math.log(threshold) - 3e-4)
    result = bfmix.run(spec(), trials)
    assert result.decisions["outcome"][0] == outcome and result.status == 0
    assert len(asked) > 1 and result.inclusion["log_bf"][0] == result.decisions["log_bf"][0] < math.log(threshold)


@pytest.mark.parametrize("finest", [0, 4e-4])
def test_a_tie_is_undecidable_and_meets_no_requirement(engine, trials, finest):
    engine(math.log(10), finest)
    with pytest.warns(UserWarning, match='"H1" is undecidable'):
        result = bfmix.run(spec(require="inconclusive"), trials)
    assert result.decisions.loc[0, ["outcome", "undecidable", "held"]].tolist() == ["inconclusive", True, False]
    assert result.status == 3


def test_the_real_engine_refines_a_close_decision(four_models, trials):
    unbalanced = trials.assign(rt=trials["rt"] + (trials["cond"] == "hard")).iloc[3:]
    first = bfmix.run(four_models, unbalanced).comparisons.iloc[0]
    rule = {"comparison": "strict", "support": math.exp(first["log_bf"] - 3.9 * first["error"]), "against": 0.001}
    decision = bfmix.run({**four_models, "decisions": {"H1": rule}}, unbalanced).decisions.iloc[0]
    assert decision["outcome"] == "support" and decision["error"] < first["error"]
