from itertools import product

import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.jzs.logistic.engine import LogisticEngine
from bfmix.jzs.normal import NormalEngine

CELL_MEANS = {"full": "A*B*C*D*S - A:B:C:D:S", "rule": "maximal"}


def simulated(lost=0.0, people=30):
    """One row for each person in each cell of four factors. K groups the people in sixes."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(product(range(people), *["ab"] * 4), columns=list("SABCD"))
    data = data.assign(K=data["S"] // 6, Y=rng.normal(size=len(data)))
    return data[rng.random(len(data)) >= lost]


def forecast(data, space=CELL_MEANS, random=("S",), **keys):
    spec = {"response": "Y", "factors": list("ABCD"), "random": list(random), "space": space, **keys}
    return bfmix.check(spec, data).time


@pytest.fixture(autouse=True)
def no_fitting(monkeypatch):
    for engine in NormalEngine, LogisticEngine:
        monkeypatch.setattr(engine, "fit", lambda *_, **__: pytest.fail("check fitted a model"))


def test_there_is_no_forecast_without_data():
    assert forecast(None) is None


def test_a_balanced_design_is_quick_and_gets_no_advice():
    time = forecast(simulated())
    assert time.seconds < 2 and time.advice == ()


def test_lost_cells_are_named_as_the_cause():
    few, many = forecast(simulated(0.03)), forecast(simulated(0.12))
    assert many.seconds > 4 * few.seconds
    assert "cells are lost" in many.advice[0]
    assert "--tolerance" not in many.advice[-1]  # which would save little here


def test_the_forecast_does_not_depend_on_the_order_of_rows():
    data = simulated(0.12)
    assert forecast(data) == forecast(data.iloc[::-1])


def test_the_advice_shortens_the_forecast():
    data = simulated(0.12)
    seconds = forecast(data).seconds
    assert forecast(data, CELL_MEANS | {"rule": "top"}).seconds < seconds / 2


def test_a_tight_tolerance_is_named():
    tight = forecast(simulated(0.03), tolerance=0.0001)
    assert "--tolerance 0.001" in tight.advice[-1]
    assert forecast(simulated(0.03)).seconds < tight.seconds / 2


def test_nested_factors_are_named_as_the_cause():
    time = forecast(simulated(0.1), {"full": "A*B*C*D + S + K"}, random=("S", "K"))
    assert "nested" in time.advice[0]


def test_a_binomial_response_is_named_as_the_cause():
    data = simulated()
    time = forecast(data.assign(Y=(data["Y"] > 0).astype(int)), {"full": "A*B*C*D + S"}, family="binomial")
    assert "binomial" in time.advice[0] and "167 models" in time.advice[0]
