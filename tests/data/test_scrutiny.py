"""Unlisted codes for missing values, and rows that dominate a fit. All the data are simulated."""

import numpy as np
import pandas as pd
import pytest

from bfmix.data.load import load_dataset
from bfmix.data.steps import Filter, OutlierRule, RowRule
from bfmix.errors import DataError

SIZE = 240
SAMPLERS = {
    "ms": lambda rng, n: (250 + rng.lognormal(5.7, 0.5, n)).round(),
    "slow ms": lambda rng, n: rng.normal(1000, 80, n).round(),
    "long tail": lambda rng, n: (200 + rng.lognormal(6.5, 0.8, n)).round(),
    "seconds": lambda rng, n: (0.25 + rng.lognormal(-1.2, 0.5, n)).round(3),
    "1 to 5": lambda rng, n: rng.integers(1, 6, n),
    "1 to 7": lambda rng, n: rng.integers(1, 8, n),
    "1 to 9": lambda rng, n: rng.integers(1, 10, n),
    "ceiling": lambda rng, n: 7 - rng.binomial(6, 0.1, n),
    "-3 to 3": lambda rng, n: rng.integers(-3, 4, n),
    "percent": lambda rng, n: rng.integers(0, 101, n),
    "accuracy": lambda rng, n: 100 - rng.binomial(100, 0.03, n),
    "age": lambda rng, n: rng.integers(18, 81, n),
    "difference": lambda rng, n: rng.normal(20, 60, n).round(),
    "gain": lambda rng, n: rng.normal(8, 4, n).round(),
    "count": lambda rng, n: rng.poisson(2, n),
    "z": lambda rng, n: rng.normal(size=n).round(2),
}


def trials(kind, size=SIZE, seed=1):
    rows = np.arange(size)
    values = SAMPLERS[kind](np.random.default_rng(seed), size).astype(float)
    return pd.DataFrame({"id": rows * 6 // size, "a": rows % 2, "y": values})


def with_values(kind, values):
    frame = trials(kind)
    frame.loc[10 : 9 + len(values), "y"] = values
    return frame.to_csv(index=False)


@pytest.mark.parametrize(
    ("kind", "codes"),
    [
        ("ms", [-999] * 3),
        ("ms", [-99]),
        ("ms", [-1]),
        ("ms", [9999]),
        ("ms", [-1] * 100),
        ("long tail", [-1, -1]),
        ("long tail", [9999] * 5),
        ("long tail", [99999]),
        ("seconds", [-1]),
        ("seconds", [999]),
        ("seconds", [99.99]),
        ("1 to 7", [99]),
        ("1 to 7", [-9]),
        ("1 to 7", [98, 99]),
        ("1 to 7", [-7, -8, -9]),
        ("1 to 5", [77]),
        ("-3 to 3", [-99]),
        ("percent", [999]),
        ("percent", [-99]),
        ("age", [999]),
        ("difference", [-999]),
        ("z", [99]),
    ],
)
def test_a_code_stops_the_run_until_it_is_listed(load, refusal, kind, codes):
    content = with_values(kind, codes)
    message = refusal(content)
    listed = tuple(f"{code:g}" for code in sorted(set(codes)))
    assert message.startswith("d.csv:12: ")
    assert f"read: {{missing: [{', '.join(listed)}]}}" in message
    assert load(content, read={"missing": listed}).account.used == SIZE - len(codes)
    assert load(content, read={"missing": ()}).account.used == SIZE


@pytest.mark.parametrize("listed", [(), ("NA",), ("-99",)])
def test_a_code_that_a_stated_list_lacks_gets_a_warning(load, listed):
    dataset = load(with_values("ms", [-999] * 3), read={"missing": listed})
    assert dataset.account.used == SIZE
    assert dataset.warnings[0].startswith('Column "y" has -999 in 3 rows, first at line 12')
    assert load(with_values("ms", [-999] * 3), read={"missing": (*listed, "-999")}).warnings == ()


@pytest.mark.parametrize("level", ["NA", "N/A", "-999"])
def test_a_level_that_a_stated_list_lacks_gets_a_warning(load, level):
    (warning,) = load(f"a,y\nu,1\nv,3\n{level},2\n", read={"missing": ("-99",)}).warnings
    assert warning.startswith(f'The factor "a" has the level "{level}"')


@pytest.mark.parametrize(("kind", "value"), [("slow ms", 999), ("ms", 999), ("percent", 99), ("age", 99), ("gain", -1)])
def test_a_code_among_the_other_values_is_a_value(load, kind, value):
    assert load(with_values(kind, [value])).warnings == ()


@pytest.mark.parametrize("kind", SAMPLERS)
def test_ordinary_data_are_never_stopped(recipe, kind):
    for seed in range(8):
        for size in 12, 40, 600:
            assert load_dataset(trials(kind, size, seed), recipe(random=("id",))).account.used == size


@pytest.mark.parametrize(("kind", "value"), [("1 to 5", 9), ("1 to 7", -1), ("ms", 0)])
def test_a_doubtful_value_gets_a_warning(load, kind, value):
    (warning,) = load(with_values(kind, [value] * 2)).warnings
    assert warning.startswith(f'Column "y" has {value} in 2 rows, first at line 12')


def test_one_odd_negative_time_only_gets_a_warning(load):
    assert load(with_values("ms", [-3])).warnings[0].startswith('Column "y" has -3 in 1 row')


def test_the_advice_keeps_the_markers_in_use(refusal):
    assert "read: {missing: [NA, -999]}" in refusal(with_values("ms", [-999]) + "5,0,NA\n")


def test_codes_in_a_covariate_and_in_a_wide_file(refusal):
    rows = "".join(f"{n},{20 + n},{n % 7 + 1},{n % 5 + 1}\n" for n in range(12))
    keys = {"random": ("id",), "covariates": ("age",), "wide": "y_{a}"}
    assert 'd.csv:14: column "age" has 999' in refusal(f"id,age,y_l,y_r\n{rows}12,999,1,2\n", **keys)
    assert 'd.csv:14: column "y_r" has 99 ' in refusal(f"id,age,y_l,y_r\n{rows}12,30,1,99\n", **keys)


def test_a_code_may_be_filtered_out_but_not_trimmed_as_an_outlier(load):
    content = with_values("ms", [-999])
    assert load(content, where=[("y", "above", "0")]).account.used == SIZE - 1
    trimming = OutlierRule("y", "sd", 2.5, ())
    assert load(content, exclude=(RowRule((Filter("y", "below", ("0",)),)), trimming)).account.used < SIZE
    with pytest.raises(DataError, match="-999"):
        load(content, exclude=(trimming,))


def test_a_row_that_dominates_is_named(load):
    content = with_values("seconds", [30])
    (warning,) = load(content, random=("id",)).warnings
    assert warning.startswith('One row holds 99% of the variance of "y"')
    assert '30.0 at line 12 (id "0")' in warning
    assert load(content, random=("id",), transform="inverse").warnings == ()
    assert load(content, random=("id",), aggregate="median").warnings == ()


@pytest.mark.parametrize("keys", [{}, {"transform": "log"}, {"aggregate": "mean"}])
@pytest.mark.parametrize(("people", "times"), [([2], 1e-3), ([2], 1e3), ([1, 4], 1e-3)])
def test_people_in_another_unit_are_named(recipe, keys, people, times):
    frame = trials("ms")
    frame.loc[frame["id"].isin(people), "y"] *= times
    (warning,) = load_dataset(frame, recipe(random=("id",), **keys)).warnings
    names = ", ".join(f'"{person}"' for person in people)
    assert f"for id {names}, starting at row" in warning


@pytest.mark.parametrize("kind", sorted(SAMPLERS.keys() - {"long tail"}))
def test_ordinary_data_get_no_warning(recipe, kind):
    for seed in range(8):
        assert load_dataset(trials(kind, seed=seed), recipe(random=("id",))).warnings == ()


@pytest.mark.parametrize(("count", "random"), [(15, ("id",)), (1, ())])
def test_some_rows_in_seconds_are_named(load, count, random):
    (warning,) = load(with_values("ms", [0.55] * count), random=random).warnings
    assert f"a thousandth of its usual size in {count} of the 240 rows, first 0.55 at line 12" in warning


@pytest.mark.parametrize("keys", [{}, {"aggregate": "mean"}])
def test_a_person_whose_rows_come_twice_in_one_file_is_named(recipe, keys):
    frame = trials("ms")
    (warning,) = load_dataset(pd.concat([frame, frame[frame["id"] == 4]]), recipe(random=("id",), **keys)).warnings
    assert warning.startswith('Every value of "y" comes twice for id "4".')


def test_a_large_share_of_missing_rows(load):
    assert load(with_values("ms", [np.nan] * 20)).warnings == ()
    (warning,) = load(with_values("ms", [np.nan] * 60)).warnings
    assert warning.startswith('60 of 240 rows (25%) were dropped for a missing value: "y" in 60.')
    assert 'If "NA" is a level of "a"' in load("a,y\nPA,1\nNA,2\nnone,3\n").warnings[0]


def test_many_times_of_minus_one_second_get_a_warning(load):
    assert load(with_values("ms", [-1000] * 40)).warnings[0].startswith('Column "y" has -1000 in 40 rows')
