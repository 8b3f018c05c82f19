import pytest

import bfmix


def warnings_for(formula, data, factors=("cond",), random=("id",)):
    spec = {"response": "rt", "factors": list(factors), "random": list(random), "models": {"a": "1", "b": formula}}
    return bfmix.check(spec, data).warnings


def test_the_plan_without_data(four_models):
    result = bfmix.check(four_models, scales={"id:cond": 0.1})
    assert result.dataset is None and list(result.audit) == ["M4", "M5"]
    assert result.terms.drop(columns="unidentified").to_numpy().tolist() == [
        ["id", "random", "free for each id", 1, 1],
        ["cond", "fixed", "sums to zero over cond", 0.5, 0.5],
        ["cond:id", "slope", "sums to zero over cond; free for each id", 0.1, 0.5],
    ]


def test_the_design_and_the_path(four_models, trials):
    assert set(bfmix.check(four_models, trials).models["method"]) == {"exact"}
    result = bfmix.check(four_models, trials.iloc[5:])
    assert result.models["method"].iloc[-1] == "sampled"
    assert result.cells.to_numpy().tolist() == [[("cond",), 2, 0, 44, 47], [("cond", "id"), 24, 1, 3, 4]]
    assert result.counts.to_numpy().tolist() == [[("easy",), 44], [("hard",), 47]]
    assert result.factors["count"].tolist() == [2, 12]


def test_an_ordinary_mixed_design_has_no_warning(trials):
    assert warnings_for("cond*age + id + cond:id", trials, ["cond", "age"]) == ()


def test_a_slope_with_one_row_a_cell(trials):
    (warning,) = warnings_for("cond*id", trials.groupby(["id", "cond"], as_index=False)["rt"].mean())
    assert 'one row in each cell of "cond:id"' in warning


def test_a_slope_of_a_between_factor(trials):
    (warning,) = warnings_for("age*id", trials, ["age"])
    assert '"age:id" is a slope of "age", which does not vary within "id"' in warning


def test_two_factors_that_are_one(trials):
    (warning,) = warnings_for("id + cond + hand", trials.assign(hand=trials["cond"] + "!"), ["cond", "hand"])
    assert '"cond", "hand" are the same' in warning


def test_an_interaction_confounded_with_blocks(trials):
    data = trials.assign(block=((trials["cond"] == "hard") == (trials["age"] == "old")) * 4 + trials.index % 4)
    (warning,) = warnings_for("cond*age + block", data, ["cond", "age"], ["block"])
    assert '"cond:age" is confounded with "block"' in warning


def test_only_the_specs_own_data_may_be_absent(four_models, tmp_path):
    assert bfmix.check({**four_models, "data": str(tmp_path / "*.csv")}).dataset is None
    with pytest.raises(bfmix.DataError):
        bfmix.check(four_models, tmp_path / "absent.csv")
