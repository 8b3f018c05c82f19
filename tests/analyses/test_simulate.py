import json

import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.analyses.simulate import monte_carlo
from bfmix.analyses.simulate.generator import Study
from bfmix.analyses.simulate.truth import generating_terms

RULE = {"effect": {"inclusion": "cond", "support": 3, "against": 1 / 3}}


@pytest.fixture
def spec(four_models):
    """A function that gives the four models' spec, with keys of `simulate` changed and other keys added."""

    def make(top=(), /, **changes):
        block = {
            "participants": 8,
            "trials": 4,
            "within": {"cond": 2},
            "effects": {"cond": 0.5},
            "variances": {"id": 0.5, "cond:id": 0.25},
            "replications": 20,
        }
        return {**four_models, "decisions": RULE, **dict(top), "simulate": block | changes}

    return make


MIXED = {
    "response": "y",
    "factors": ["dose", "group"],
    "random": ["id"],
    "space": {"full": "dose*group + id + dose:id"},
    "simulate": {
        "participants": 4,
        "trials": 2,
        "within": {"dose": 3},
        "between": {"group": 2},
        "effects": {"dose": {"means": [0, 0.5, 1]}, "group": 0.4},
        "variances": {"id": 1},
    },
}
BETWEEN = {
    "response": "y",
    "factors": ["a", "b"],
    "space": {"full": "a*b"},
    "simulate": {"participants": 6, "between": {"a": 2, "b": 2}, "effects": {"a:b": 1}},
}
ITEMS = {
    "response": "y",
    "factors": ["cond"],
    "random": ["id", "item"],
    "models": {"none": "1", "people": "id", "both": "id + item", "slopes": "cond*id + cond*item"},
    "simulate": {"participants": 5, "items": 4, "within": {"cond": 2}, "variances": {"item": 1, "cond:item": 0.5}},
}


def assert_agrees_with_run(spec):
    spec = {**spec, "simulate": spec["simulate"] | {"replications": 3}}
    result = bfmix.simulate(spec)
    runs = [bfmix.run(spec, result.data(1, replication)) for replication in (1, 2, 3)]
    posterior = np.array([run.models["posterior"] for run in runs])
    log_bf = np.array([run.inclusion["log_bf"] for run in runs])
    assert result.models["mean_posterior"].tolist() == pytest.approx(posterior.mean(axis=0), abs=1e-5)
    assert result.inclusion["mean_log_bf_error"].tolist() == pytest.approx(log_bf.std(0, ddof=1) / 3**0.5, abs=1e-5)
    assert result.models["wins"].tolist() == [
        sum(run.best == name for run in runs) / 3 for name in result.models["model"]
    ]
    assert result.inclusion["q50"].tolist() == pytest.approx(np.median(log_bf, axis=0), abs=1e-5)
    assert result.inclusion["mean_log_bf"].tolist() == pytest.approx(log_bf.mean(axis=0), abs=1e-5)


@pytest.mark.parametrize("design", [MIXED, BETWEEN, ITEMS], ids=["mixed", "between", "items"])
def test_other_designs_give_the_numbers_of_run(design):
    assert_agrees_with_run(design)


@pytest.mark.parametrize(
    ("top", "changes"),
    [
        ({}, {}),
        ({}, {"trials": 1}),
        ({}, {"participants": 300, "variances": {"id": 50, "cond:id": 10}}),
        ({}, {"loss": 0.3}),
        ({"aggregate": "mean"}, {}),
        ({"aggregate": "median"}, {"loss": 0.5, "trials": 3}),
        ({"unconstrained": ["cond:id"], "model_prior": {"bernoulli": 0.3}}, {}),
    ],
)
def test_two_conditions_give_the_numbers_of_run(spec, top, changes):
    assert_agrees_with_run(spec(top, **changes))


def test_mean_posteriors_match_an_independent_simulation(spec):
    """The reference is from a separate implementation, with 4,000 data sets."""
    models = bfmix.simulate(spec(participants=20, trials=5, replications=1000), scales={"random": 1}).models
    errors = models["mean_posterior_error"] * np.sqrt(1 + 1000 / 4000)
    assert (abs(models["mean_posterior"] - [0.098, 0.538, 0.131, 0.232]) < 3 * errors).all()


def test_a_cell_does_not_depend_on_the_others(spec):
    alone = bfmix.simulate(spec()).models
    among = bfmix.simulate(spec(participants=[6, 8], effects={"cond": [0, 0.5]})).models
    assert among[among["cell"] == 4]["mean_posterior"].tolist() == alone["mean_posterior"].tolist()
    assert bfmix.simulate(spec(seed=2)).models["mean_posterior"].tolist() != alone["mean_posterior"].tolist()


def test_workers_do_not_change_the_result(spec, monkeypatch):
    study = spec(trials=[2, 3, 4], replications=260)
    here = bfmix.to_json(bfmix.simulate(study, jobs=1))
    monkeypatch.setattr("bfmix.parallel.WORTHWHILE", 0)
    monkeypatch.setattr("bfmix.parallel.WARM_UP", 0)
    assert bfmix.to_json(bfmix.simulate(study, jobs=2)) == here


def test_each_setting_sees_the_same_data(spec):
    both = bfmix.simulate(spec({"sensitivity": {"fixed": [0.5, 2]}})).inclusion
    wide = bfmix.simulate(spec(), scales={"fixed": 2}).inclusion
    assert both[both["setting"] == 2]["mean_log_bf"].tolist() == pytest.approx(wide["mean_log_bf"].tolist(), abs=1e-5)
    assert abs(both["mean_log_bf"][0] - wide["mean_log_bf"][0]) > 0.1


def test_rates_count_the_outcomes_of_run(spec):
    study = spec(effects={"cond": [0, 0.5]}, replications=12)
    result = bfmix.simulate(study)
    for row, wrong in zip(result.decisions.to_dict("records"), ["support", "against"], strict=True):
        found = [bfmix.run(study, result.data(row["cell"], k)).decisions["outcome"][0] for k in range(1, 13)]
        for outcome in "support", "inconclusive", "against":
            assert row[outcome] == found.count(outcome) / 12
        assert row["misleading"] == row[wrong]


def test_the_truth_of_each_cell(spec):
    pairs = {"balanced": {"h1": ["M6"], "h0": ["M5"]}, "crossed": {"h1": ["M4"], "h0": ["M5"]}}
    rules = {name: {"comparison": name, "support": 3, "against": 1 / 3} for name in pairs}
    top = {"comparisons": pairs, "decisions": rules}
    result = bfmix.simulate(spec(top, effects={"cond": [0, 1]}, variances={"id": 1, "cond:id": [0, 1]}, replications=2))
    assert result.cells["true_model"].tolist() == ["M3", "M5", "M4", "M6"]
    truth = result.decisions.fillna({"truth": "none"}).groupby("decision")["truth"].agg(list)
    assert truth["balanced"] == ["h0", "h0", "h1", "h1"]
    assert truth["crossed"] == ["none", "h0", "h1", "none"]
    assert result.decisions["misleading"].isna().sum() == 2


@pytest.mark.parametrize(
    ("means", "terms"), [((0.1, 0.3, 0.1, 0.3), ["b"]), ((1, 0, 0, 1), ["ab"]), ((0, 0, 0, 1), ["a", "b", "ab"])]
)
def test_a_pattern_of_means_is_split_into_its_terms(means, terms):
    study = Study(2, within={"a": 2, "b": 2}, effects={("a", "b"): means})
    assert generating_terms(study) == set(map(frozenset, terms))


def test_planning_takes_the_smallest_size_that_reaches_the_target(spec):
    target = {"decision": "effect", "probability": 0.7}
    result = bfmix.simulate(spec(participants=[80, 4, 40], effects={"cond": [0.01, 0.6]}, target=target))
    rates = result.decisions[result.decisions["effects.cond"] == 0.6].set_index("participants")["support"]
    assert rates[4] < 0.7 <= rates[40]
    hopeless, planned = json.loads(bfmix.to_json(result))["planning"]
    assert (hopeless["participants"], planned["participants"], planned["probability"]) == (None, 40, rates[40])


def test_a_sequential_design_stops_where_the_trace_of_its_data_first_crosses(spec):
    study = spec(participants=[], sequential={"minimum": 4, "step": 3, "maximum": 12}, replications=10)
    result = bfmix.simulate(study)
    traces = [bfmix.sequential(study, result.data(1, k), minimum=4, step=3).crossings for k in range(1, 11)]
    stops = pd.concat(traces).fillna({"participants": 12, "outcome": "inconclusive"})
    assert stops["participants"].nunique() > 2
    assert result.sequential["mean_participants"][0] == pytest.approx(stops["participants"].mean())
    assert result.stopping["participants"].tolist() == [4, 7, 10, 12]
    for outcome in "support", "inconclusive", "against":
        sizes = stops["participants"][stops["outcome"] == outcome].tolist()
        assert result.stopping[outcome].tolist() == [sizes.count(size) / 10 for size in (4, 7, 10, 12)]
        assert result.sequential[outcome][0] == len(sizes) / 10


def test_monte_carlo_errors_match_the_spread_over_repeats():
    draws = np.random.default_rng(1).normal(size=(200, 2000))
    found = monte_carlo.mean("mean", draws) | monte_carlo.rate("rate", draws > 1) | monte_carlo.quantiles(draws)
    for name in "mean", "rate", "q05", "q50":
        assert found[f"{name}_error"].mean() == pytest.approx(found[name].std(), rel=0.1)
    assert monte_carlo.rate("never", np.zeros(200, bool))["never_error"] > 0.004
    assert monte_carlo.mean_probability("tiny", np.full(200, 1e-9))["tiny_error"] == 0.005


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"participants": 1_000_000, "trials": 100}, "200,000,000 rows in one data set"),
        ({"replications": 10**7, "trials": list(range(1, 21))}, "200,000,000 analyses"),
        ({"sequential": {"minimum": 2, "maximum": 10**7}}, "Raise `step`"),
        ({"participants": 2, "trials": 1, "loss": 0.9}, "too few trials were left"),
    ],
)
def test_impossible_studies_are_refused(spec, changes, words):
    with pytest.raises(bfmix.SpecError, match=words):
        bfmix.simulate(spec(**changes))


def test_a_spec_without_the_block_or_with_an_order_is_refused(spec, four_models):
    with pytest.raises(bfmix.SpecError, match="no `simulate` block"):
        bfmix.simulate(four_models)
    models = four_models["models"] | {"up": {"formula": "id + cond", "order": {"cond": "b > a"}}}
    with pytest.raises(bfmix.SpecError, match='Remove `order` from "up"'):
        bfmix.simulate(spec({"models": models}))
