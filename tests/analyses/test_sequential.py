import numpy as np
import pytest

import bfmix
from bfmix.analyses.sequential import Accrual


def log_bf_at(result, size):
    return result.inclusion[result.inclusion["participants"] == size]["log_bf"].tolist()


def test_each_look_is_run_on_the_first_participants_in_the_file(four_models, trials):
    rows = trials.sample(frac=1, random_state=1)
    arrivals = rows["id"].unique().tolist()
    result = bfmix.sequential(four_models, rows)
    assert result.looks["latest"].tolist() == arrivals[1:]
    for size in 2, 7, 12:
        expected = bfmix.run(four_models, rows[rows["id"].isin(arrivals[:size])])
        assert log_bf_at(result, size) == expected.inclusion["log_bf"].tolist()


def test_a_column_orders_participants_by_its_lowest_value(four_models, trials):
    day = 12 - trials["id"].str[1:].astype(int) + 20 * (trials["cond"] == "hard")
    result = bfmix.sequential(four_models, trials.assign(day=day), order="day", minimum=3, step=4)
    assert result.looks["participants"].tolist() == [3, 7, 11, 12]
    assert result.looks["latest"].tolist() == ["p09", "p05", "p01", "p00"]
    assert log_bf_at(result, 3) == bfmix.run(four_models, trials[day % 20 <= 3]).inclusion["log_bf"].tolist()


def test_the_first_crossing_is_marked(four_models, trials):
    rules = {
        "met": {"inclusion": "cond", "support": 1.5, "against": 0.01},
        "never": {"inclusion": "cond", "support": 1e9, "against": 1e-9},
    }
    result = bfmix.sequential({**four_models, "decisions": rules}, trials)
    trace = result.inclusion[result.inclusion["term"] == "cond"]
    first = trace["participants"][trace["log_bf"] > np.log(1.5)].min()
    assert result.crossings.loc[0, ["participants", "outcome"]].tolist() == [first, "support"]
    assert result.crossings["participants"].isna().tolist() == [False, True]


def test_looks_before_every_group_has_arrived_are_skipped(four_models, trials):
    spec = {**four_models, "factors": ["cond", "age"], "models": {"M3": "id", "M6": "id + age"}}
    result = bfmix.sequential(spec, trials)
    assert result.skipped["participants"].tolist() == [2, 3, 4, 5, 6]
    assert set(result.skipped["reason"]) == {'not every level of "age" has appeared'}
    assert result.looks["participants"].tolist() == list(range(7, 13))


def test_without_a_random_factor_rows_accrue_and_perfect_fits_are_skipped(trials):
    rows = trials.head(8).assign(cond=["a", "b"] * 4, rt=[1, 2, 1, 2, 3, 5, 4, 7])
    spec = {"response": "rt", "factors": ["cond"], "space": {"full": "cond"}}
    result = bfmix.sequential(spec, rows, minimum=3)
    assert result.skipped["participants"].tolist() == [3, 4]
    assert "perfectly" in result.skipped["reason"][0]
    assert log_bf_at(result, 6) == bfmix.run(spec, rows.head(6)).inclusion["log_bf"].tolist()


def test_large_samples_get_few_looks_by_default():
    sizes = Accrual().sizes(100_000)
    assert Accrual().sizes(200) == list(range(2, 200))
    assert sizes[:19] == list(range(2, 21))
    assert len(sizes) < 200
    assert 95_000 < sizes[-1] < 100_000


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"unit": "idd"}, 'Did you mean "id"'),
        ({"minimum": 13}, "above the sample size, 12"),
        ({"step": 0}, "at least 1"),
        ({"order": "cond"}, "cannot order the participants"),
        ({"order": "day"}, "day"),
    ],
)
def test_wrong_options_are_explained(four_models, trials, options, words):
    with pytest.raises(bfmix.BfmixError, match=words):
        bfmix.sequential(four_models, trials, **options)
