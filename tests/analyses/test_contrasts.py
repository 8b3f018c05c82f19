import math

import numpy as np
import pytest
from scipy import special, stats

import bfmix
from tests.analyses import estimate_designs


@pytest.mark.parametrize(("model", "nested"), [("M4", "M3"), ("M6", "M5")])
def test_a_two_level_contrast_is_the_bayes_factor_between_the_nested_models(four_models, trials, model, nested):
    spec = {**four_models, "contrasts": {"c": {"factor": "cond", "weights": {"hard": 3, "easy": -3}}}}
    models = bfmix.run(spec, trials[3:]).models.set_index("name")
    result = bfmix.estimate(spec, trials[3:], model=model, samples=400)
    found = result.contrasts.iloc[0]
    error = math.hypot(found["log_bf_error"], models["error"][nested])
    assert found["log_bf"] == pytest.approx(models["log_bf"][model] - models["log_bf"][nested], abs=4 * error)
    assert found["mean"] == pytest.approx(3 * result.effects["mean"].iloc[0])


def test_pairs_match_a_savage_dickey_ratio_on_a_grid():
    data, spec = estimate_designs.between()
    found = bfmix.estimate({**spec, "models": {"A": "A"}, "contrasts": {"all": {"pairs": "A"}}}, data).contrasts
    x = np.eye(3)[data["A"].str[1].astype(int) - 1]
    x, y, df = x - x.mean(axis=0), data["y"].to_numpy() - data["y"].mean(), len(data) - 1
    t = np.arange(-10, 25, 0.1)
    covariance = np.linalg.inv(x.T @ x + np.exp(-t)[:, None, None] * np.eye(3))
    theta = covariance @ (x.T @ y)
    squares = y @ y - theta @ (x.T @ y)
    weights = special.softmax((np.linalg.slogdet(covariance)[1] - 4 * t - df * np.log(squares) - 0.25 * np.exp(-t)) / 2)
    for row, c in zip(found.itertuples(), np.array([[-1, 1, 0], [-1, 0, 1], [0, -1, 1]]), strict=True):
        # The density of theta at 0 is that of the effect, weighted by sigma.
        variance = covariance @ c @ c
        at_zero = (2 * np.pi * variance) ** -0.5 * (1 + (theta @ c) ** 2 / (variance * squares)) ** (-df / 2)
        expected = math.log(stats.cauchy.pdf(0, scale=0.5 * math.sqrt(2)) / (weights @ at_zero))
        assert row.log_bf == pytest.approx(expected, abs=4 * row.log_bf_error + 1e-6)
        assert row.mean == pytest.approx(weights @ theta @ c, abs=4 * row.error)
        assert row.log_posterior_odds - row.log_bf == pytest.approx(math.log(2 ** (2 / 3) - 1))
    assert found["level"].tolist() == ["a2 - a1", "a3 - a1", "a3 - a2"]


def test_each_contrast_gets_the_fullest_model():
    data, spec = estimate_designs.between()
    contrasts = {
        "main": {"factor": "B", "weights": {"b2": 1, "b1": -1}},
        "simple": {"factor": "B", "weights": {"b2": 1, "b1": -1}, "by": "A"},
        "cells": {"factors": ["A", "B"], "weights": {"a3:b2": 1, "a3:B1": -1}},
    }
    spec = {
        **spec,
        "models": {"null": "1", "B": "B", "full": "A*B"},
        "scales": {"terms": {"A:B": 5}},
        "contrasts": contrasts,
    }
    found = bfmix.estimate(spec, data, samples=4000).contrasts
    assert found["model"].tolist() == ["full"] * 5
    assert found["level"][3] == "A = a3"
    assert found.loc[3, ["mean", "log_bf"]].tolist() == pytest.approx(found.loc[4, ["mean", "log_bf"]].tolist())

    assert bfmix.estimate(spec, data, model="null", samples=400).contrasts["log_bf"].isna().all()
    assert "overall contrast" in bfmix.estimate(spec, data, model="B", samples=400).contrasts["remark"][1]


@pytest.mark.parametrize("command", ["check", "estimate"])
def test_an_unknown_level_is_named_with_its_place(write_study, cli, command):
    write_study(contrasts={"c": {"factor": "cond", "weights": {"hard": 1, "eazy": -1}}})
    finished = cli(command, "spec.yaml")
    assert finished.status == 2
    assert "spec.yaml:" in finished.err
    assert 'Did you mean "easy"?' in finished.err
