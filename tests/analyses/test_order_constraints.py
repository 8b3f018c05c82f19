import math
from pathlib import Path

import numpy as np
import pytest

import bfmix
from bfmix.inference.fitting import Fit
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.summary import summarise
from bfmix.jzs.draws.order import ConstraintEvidence
from bfmix.jzs.draws.order_prior import Probability
from bfmix.jzs.effects import Evidence
from bfmix.jzs.model_set import EvidenceSet
from bfmix.spec.load import load_plan


def ordered(chain, **more):
    return {"formula": "id*cond", "order": {"cond": chain}, **more}


@pytest.fixture
def spec(four_models):
    models = {"null": "id", "free": "id*cond", "up": ordered("hard > easy"), "down": ordered("hard < easy")}
    pairs = {"up": ("up", "free"), "down": ("down", "free"), "way": ("up", "down"), "any": ("down", "null")}
    comparisons = {name: {"h1": [h1], "h0": [h0]} for name, (h1, h0) in pairs.items()}
    return {**four_models, "models": models, "comparisons": comparisons}


def invented(spec, log_bf, up, down, bounded=()):
    """The tables for these probabilities of the two orders, where the unconstrained model has an error of 0.0007."""
    plan, shared = load_plan(spec), Evidence(log_bf, 0.0007, "sampled")
    constraints = {
        k: ConstraintEvidence(
            Probability(math.log(0.5), 0), Probability(math.log(p), 0 if name in bounded else 0.004), name in bounded
        )
        for k, name, p in ((2, "up", up), (3, "down", down))
    }
    return summarise(
        plan, Hypotheses(plan), Fit(EvidenceSet.of([Evidence(0, 0, "exact"), shared, shared, shared]), constraints)
    )


def test_opposite_orders_average_to_the_unconstrained_model(spec, trials):
    result = bfmix.run(spec, trials.assign(rt=trials["rt"] - 0.4 * (trials["cond"] == "hard")))
    up, down = result.comparisons.iloc[:2].itertuples()
    error = math.hypot(math.exp(up.log_bf) * up.error, math.exp(down.log_bf) * down.error)
    assert math.exp(up.log_bf) + math.exp(down.log_bf) == pytest.approx(2, abs=4 * error)
    assert up.error > result.plan.tolerance
    assert result.status == 0


def test_the_result_ignores_the_order_of_rows_and_the_other_models(spec, trials):
    everyone = ordered("hard > easy", each="id")
    first = bfmix.run({**spec, "models": {"all": everyone}, "comparisons": {}}, trials).models
    second = bfmix.run({**spec, "models": {"null": "id", "all": everyone}, "comparisons": {}}, trials[::-1]).models
    assert first["constraint_log_bf"].iloc[0] == second["constraint_log_bf"].iloc[1]


def test_a_shared_error_cancels_or_adds_in_full(spec):
    result = invented(spec, 3.0, 0.6, 0.4)
    assert result.comparisons["error"].tolist() == pytest.approx(
        [0.004, 0.004, 0.004 * 2**0.5, math.hypot(0.004, 0.0007)]
    )
    assert result.inclusion["error"].iloc[0] == pytest.approx(math.hypot(0.0007, 0.4 * 0.004, 0.8 / 3 * 0.004))
    assert not result.imprecise


def test_what_depends_on_a_bound_is_a_bound(spec):
    result = invented(spec, 30.0, 1, 1e-4, ["down"])
    assert result.models["bound"].tolist() == [None, None, None, "upper"]
    assert result.comparisons["bound"].tolist() == [None, "upper", "lower", "upper"]
    assert np.exp(result.comparisons["log_bf"][1:3]).tolist() == pytest.approx([2e-4, 1e4])
    assert result.inclusion["bound"].isna().all()
    assert result.status == 0
    assert '"down" holds in too few' in result.doubts()[0]


def test_the_ratio_of_two_bounds_is_unknown(spec):
    result = invented(spec, 30.0, 1e-4, 1e-4, ["up", "down"])
    assert result.comparisons["bound"].iloc[2] == "unknown"
    assert np.isnan(result.comparisons["log_bf"].iloc[2])
    assert result.status == 3


def test_a_model_known_only_by_a_bound_is_not_the_best(spec):
    spec = {**spec, "models": {**spec["models"], "free": "id + cond:id"}}
    plan, shared = load_plan(spec), Evidence(30, 0, "exact")
    rare = ConstraintEvidence(Probability(math.log(0.5), 0), Probability(math.log(1e-4), 0), True)
    fit = Fit(EvidenceSet.of([Evidence(0, 0, "exact"), Evidence(1, 0, "exact"), shared, shared]), {2: rare, 3: rare})
    result = summarise(plan, Hypotheses(plan), fit)
    assert result.best == "free"
    assert result.models["bound_posterior"].tolist() == ["lower", "lower", "upper", "upper"]


@pytest.mark.parametrize(
    ("comparison", "against", "outcome"),
    [("down", 0.1, "against"), ("down", 1e-5, None), ("way", 0.1, "support"), ("any", 0.1, None)],
)
def test_a_bound_makes_a_decision_only_if_it_settles_it(spec, comparison, against, outcome):
    decisions = {"H": {"comparison": comparison, "support": 10, "against": against}}
    row = invented({**spec, "decisions": decisions}, 30.0, 1, 1e-4, ["down"]).decisions.iloc[0]
    assert (row["outcome"], row["undecidable"]) == (outcome or "inconclusive", outcome is None)


def test_the_json_and_the_tables_show_the_constraint_and_the_bound(spec, trials, write_study, cli, monkeypatch):
    monkeypatch.setattr("bfmix.jzs.draws.order.WORK", 2e7)
    write_study(trials.assign(rt=trials["rt"] + 30 * (trials["cond"] == "hard")), **spec)
    finished = cli("run", "spec.yaml", "--json", "-")
    _, free, up, down = finished.json["models"]
    assert finished.status == 0
    assert free["constraint"] is None
    assert (up["constraint"]["prior_probability"], up["constraint"]["posterior_probability"]) == (0.5, 1)
    assert down["constraint"]["bound"] == "upper"
    assert 0 < down["constraint"]["posterior_probability"] < 0.01
    lines = cli("run", "spec.yaml").out.splitlines()
    assert all("<" in line for line in lines if line.startswith("down") and "id + " not in line)
    assert any("cond: hard > easy, on average" in line for line in lines)


@pytest.mark.parametrize("command", ["run", "check", "estimate"])
def test_an_unknown_level_is_named_with_the_nearest(spec, write_study, cli, command):
    write_study(**{**spec, "models": {**spec["models"], "up": ordered("hrad > easy")}})
    finished = cli(command, "spec.yaml")
    assert finished.status == 2
    assert "spec.yaml:" in finished.err
    assert 'Did you mean "hard"?' in finished.err


def test_estimates_under_an_order_obey_it(spec, trials):
    spec = {**spec, "models": {**spec["models"], "all": ordered("hard > easy", each="id")}}
    drawn = {name: bfmix.estimate(spec, trials, model=name, samples=8000).draws for name in ("free", "all")}
    people = {name: draws.filter(like="individual[cond:id") for name, draws in drawn.items()}
    assert people["all"].min(axis=None) > 0
    kept = people["free"][people["free"].min(axis=1) > 0]
    assert people["all"].mean(axis=None) == pytest.approx(kept.mean(axis=None), abs=0.03)


def test_an_order_that_never_holds_has_no_estimates(spec, trials, monkeypatch):
    monkeypatch.setattr("bfmix.jzs.draws.order.WORK", 2e7)
    strong = trials.assign(rt=trials["rt"] + 30 * (trials["cond"] == "hard"))
    with pytest.raises(bfmix.SpecError, match="too few posterior draws"):
        bfmix.estimate(spec, strong, model="down")
    assert sorted(bfmix.estimate(spec, strong, samples=400).models["name"]) == ["free", "up"]


def test_an_order_that_rarely_holds_is_named_with_its_error():
    root = Path(__file__).parents[2]
    with pytest.warns(UserWarning, match='order of "everyone positive" could be weighed only to'):
        result = bfmix.run(root / "specs/does_everyone.yaml", root / "sample_data/stroop_simulated.csv")
    assert result.models["constraint_error"].max() > 0.01
