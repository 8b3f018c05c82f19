import numpy as np
import pandas as pd
import pytest

from bfmix.analyses.simulate.generator import Study, generate, responses


def test_two_conditions_follow_the_papers_equation():
    study = Study(40_000, 4, {"cond": 2}, effects={("cond",): 0.5}, variances={("id",): 0.5, ("cond", "id"): 1})
    cells = generate(study).groupby(["id", "cond"])["y"]
    means = cells.mean().unstack()
    level, difference = means.mean(axis=1), means[2] - means[1]
    assert cells.var().mean() == pytest.approx(1, abs=0.012)
    assert difference.mean() == pytest.approx(0.5, abs=0.025)
    assert difference.var() == pytest.approx(1 + 2 / 4, rel=0.03)
    assert level.var() == pytest.approx(0.5 + 1 / 8, rel=0.03)
    assert abs(level.corr(difference)) < 0.02


def test_a_slope_of_three_levels_gives_each_difference_the_variance():
    rows = generate(Study(40_000, 1, {"dose": 3}, variances={("dose", "id"): 3}))
    y = rows.pivot(index="id", columns="dose", values="y")
    assert [(y[a] - y[b]).var() for a, b in [(1, 2), (1, 3), (2, 3)]] == pytest.approx([3 + 2] * 3, rel=0.03)


def test_an_interaction_is_a_difference_of_differences():
    study = Study(40_000, 1, {"a": 2, "b": 2}, effects={("a", "b"): 0.8}, variances={("a", "b", "id"): 2})
    y = generate(study).pivot(index="id", columns=["a", "b"], values="y")
    contrast = y[2, 2] - y[2, 1] - y[1, 2] + y[1, 1]
    assert (contrast.mean(), contrast.var()) == pytest.approx((0.8, 2 + 4), rel=0.05)


def test_cell_means_follow_the_order_of_the_term_in_a_mixed_design():
    pattern = (0, 1, 2, 4, 8, 16)
    rows = generate(Study(5_000, 2, {"time": 2}, {"group": 3}, {("time", "group"): pattern}))
    assert rows.groupby(["time", "group"])["y"].mean().tolist() == pytest.approx(pattern, abs=0.04)
    assert (rows.groupby("id")["group"].nunique() == 1).all()
    assert rows.groupby("group")["id"].nunique().tolist() == [5_000] * 3


def test_items_are_crossed_with_participants():
    rows = generate(Study(3, 1, {"cond": 2}, variances={("item",): 2, ("cond", "item"): 1}, items=20_000))
    assert len(rows) == len(rows.drop_duplicates(["id", "cond", "item"])) == 3 * 2 * 20_000
    means = rows.groupby(["item", "cond"])["y"].mean().unstack()
    assert means.mean(axis=1).var() == pytest.approx(2 + 1 / 6, rel=0.04)
    assert (means[2] - means[1]).var() == pytest.approx(1 + 2 / 3, rel=0.04)


def test_trials_are_lost_at_the_stated_rate():
    rows = generate(Study(128, 400, {"cond": 2}, loss=0.2))
    assert len(rows) / (128 * 400 * 2) == pytest.approx(0.8, abs=0.005)
    assert rows["y"].notna().all()
    assert rows["id"].unique().tolist() == list(range(1, 129))


def test_a_data_set_depends_only_on_the_study_the_seed_and_its_number():
    study = Study(5, 2, {"a": 2, "b": 3}, variances={("id",): 1, ("a", "id"): 0.5})
    respelt = Study(5, 2, {"b": 3, "a": 2}, {}, {("b",): 0}, {("id", "a"): 0.5, ("b", "id"): 0, ("id",): 1.0})
    pd.testing.assert_frame_equal(generate(study, 7, 3), generate(respelt, 7, 3), check_exact=True)
    assert np.array_equal(responses(study, 7, range(5))[3].ravel(), generate(study, 7, 3)["y"])
    assert len({generate(study, *key)["y"][0] for key in [(7, 3), (3, 7), (7, 4), (8, 3)]}) == 4
