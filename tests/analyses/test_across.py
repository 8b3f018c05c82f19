"""A decision on a term that has a higher-order relative says which inclusion Bayes factor it means."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bfmix
from bfmix.errors import SpecError

SPEC = {"response": "y", "factors": ["A", "B"], "space": "A*B"}
BOTH = {across: {"inclusion": "A", "across": across} for across in ("all", "matched")}


@pytest.fixture
def crossover():
    """Simulated data with an interaction and no main effect."""
    a, b, _ = np.indices((2, 2, 50)).reshape(3, -1)
    return pd.DataFrame({"A": a, "B": b, "y": (a == b) + np.random.default_rng(1).normal(size=len(a))})


def test_an_interaction_alone_supports_the_factor_but_not_its_main_effect(crossover):
    result = bfmix.run({**SPEC, "decisions": BOTH}, crossover)
    bf = np.exp(result.models.set_index("name")["log_bf"])
    without = bf["null model"] + bf["B"]
    expected = [(bf["A"] + bf["A + B"] + bf["A*B"]) / 3 / (without / 2), (bf["A"] + bf["A + B"]) / without]
    assert np.exp(result.decisions["log_bf"]).tolist() == approx(expected)
    assert result.decisions["across"].tolist() == ["all", "matched"]
    assert expected[0] > 10 and expected[1] < 1


def test_sequential_follows_the_choice(crossover):
    shuffled = crossover.sample(frac=1, random_state=1)
    result = bfmix.sequential({**SPEC, "decisions": BOTH}, shuffled, minimum=50, step=50, jobs=1)
    term = result.inclusion.query("term == 'A'")
    for name, column in ("all", "log_bf"), ("matched", "log_bf_matched"):
        assert result.decisions["log_bf"][result.decisions["name"] == name].tolist() == approx(term[column].tolist())


def test_simulate_follows_the_choice():
    design = {"participants": 50, "between": {"A": 2, "B": 2}, "effects": {"A:B": 2}, "replications": 40}
    rates = bfmix.simulate({**SPEC, "decisions": BOTH, "simulate": design}, jobs=1).decisions.set_index("decision")
    assert rates["support"]["all"] > 0.9 and rates["support"]["matched"] < 0.1


@pytest.mark.parametrize(
    ("space", "term", "required"),
    [("A*B*S", "A", True), ("A*B*S", "A:S", True), ("A*B*S", "A:B", False), ("A*S + B", "A", False)],
)
def test_it_is_required_beside_a_higher_order_relative(space, term, required):
    spec = {**SPEC, "random": "S", "space": space, "decisions": {"H": {"inclusion": term}}}
    if required:
        with pytest.raises(SpecError, match=r"(?s)`across: matched`.*`across: all`"):
            bfmix.check(spec)
    else:
        assert bfmix.check(spec).decisions["across"].tolist() == ["all"]


def test_a_matched_decision_needs_matched_models():
    spec = {**SPEC, "space": None, "models": {"none": "1", "full": "A*B"}, "decisions": BOTH}
    with pytest.raises(SpecError, match="no matched Bayes factor"):
        bfmix.check(spec)


def test_it_does_not_go_with_a_comparison():
    keys = {"comparisons": {"c": {"h1": "A", "h0": "B"}}, "decisions": {"H": {"comparison": "c", "across": "all"}}}
    with pytest.raises(SpecError, match="goes with `inclusion`"):
        bfmix.check({**SPEC, **keys})
