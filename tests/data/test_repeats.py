"""Rows that come twice through a glob. All the data are simulated."""

import numpy as np
import pandas as pd
import pytest

from bfmix.data.load import load_dataset
from bfmix.errors import DataError

ANSWERS = {
    "seconds": lambda rng, n: rng.uniform(0.3, 0.9, n),
    "ms": lambda rng, n: rng.normal(500, 40, n).round(),
    "ratings": lambda rng, n: rng.integers(1, 8, n),
}


def people(kind, count=10, rows=40, seed=1):
    rng = np.random.default_rng(seed)
    trial = np.arange(rows)
    return [
        pd.DataFrame({"id": f"{number:02}", "trial": trial, "a": trial % 2, "y": ANSWERS[kind](rng, rows)})
        for number in range(count)
    ]


@pytest.fixture
def folder(save, recipe):
    def load(parts, others=None, **keys):
        files = {f"p{number}": part for number, part in enumerate(parts)} | (others or {})
        for name, frame in files.items():
            save(frame.to_csv(index=False), f"raw/{name}.csv")
        return load_dataset("raw/*.csv", recipe(**keys))

    return load


MERGES = {
    "as they are": lambda merged: merged,
    "other columns": lambda merged: merged[["y", "a", "id"]].assign(z=1, row=range(len(merged))),
    "sorted": lambda merged: merged.sort_values("y"),
    "respelt": lambda merged: merged.assign(id=merged["id"].astype(int), y=merged["y"].map("{:.10f}".format)),
    "out of date": lambda merged: merged[merged["id"] < "06"],
    "cleaned": lambda merged: merged[merged["trial"] >= 12],
}


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize("merge", MERGES)
def test_a_merged_file(folder, kind, merge):
    parts = people(kind)
    with pytest.raises(DataError, match=r'"all.csv".* would count twice'):
        folder(parts, {"all": MERGES[merge](pd.concat(parts))}, random=("id",), read={"similar_labels": "merge"})


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize("merged_count", [7, 10])
def test_a_merged_file_if_only_the_names_tell_people_apart(folder, kind, merged_count):
    parts = people(kind)
    with pytest.raises(DataError, match=r'"p0.csv".* also in "all.csv"'):
        folder([part.drop(columns="id") for part in parts], {"all": pd.concat(parts[:merged_count])}, random=("file",))


@pytest.mark.parametrize("kind", ANSWERS)
def test_a_merged_file_beside_files_of_one_row(folder, kind):
    parts = [part.assign(a=number % 2) for number, part in enumerate(people(kind, count=40, rows=1))]
    assert folder(parts).account.used == 40
    with pytest.raises(DataError, match=r'also in "all.csv"'):
        folder(parts, {"all": pd.concat(parts)})


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize(("unit", "rows"), [("id", 2), ("id", 40), ("file", 40)])
def test_one_person_saved_twice(folder, kind, unit, rows):
    parts = people(kind, rows=rows)
    with pytest.raises(DataError) as caught:
        folder(parts, {"p3 (copy)": parts[3]}, random=(unit,))
    assert '"p3.csv"' in str(caught.value)
    assert '"p3 (copy).csv"' in str(caught.value)


@pytest.mark.parametrize("kind", ANSWERS)
def test_one_person_in_two_waves(folder, kind):
    parts = people(kind)
    with pytest.raises(DataError, match="would count twice"):
        folder([pd.concat(parts[:5]), pd.concat(parts[4:])], random=("id",))


def test_a_filter_on_the_file_settles_it(folder):
    parts = people("ms")
    dataset = folder(parts, {"all": pd.concat(parts)}, random=("id",), where=[("file", "not", "all.csv")])
    assert dataset.account.used == 400


@pytest.mark.parametrize("rows", [2, 4, 10])
def test_two_people_with_the_same_few_answers(folder, rows):
    parts = [part.drop(columns="id") for part in people("ratings", rows=rows)]
    assert folder([*parts, parts[0]], random=("file",)).account.used == 11 * rows


def test_two_people_with_the_same_many_answers(folder):
    parts = people("ratings")
    assert folder([*parts, parts[0].assign(id="10")], random=("file",)).account.used == 440
    assert folder([*parts, parts[0].assign(id="10")], random=("id",)).account.used == 440


def test_people_who_are_always_right(folder):
    parts = [part.drop(columns="id").assign(y=1) for part in people("ratings", count=3, rows=300)]
    parts[2].loc[::7, "y"] = 0
    assert folder(parts, random=("file",), family="binomial").account.used == 900


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize(("count", "rows"), [(100, 2), (10, 8), (3, 200)])
def test_two_sessions_of_the_same_people(folder, kind, count, rows):
    sessions = [pd.concat(people(kind, count, rows, seed)) for seed in (1, 2)]
    assert folder(sessions, random=("id",)).account.used == 2 * count * rows


def test_two_sessions_with_equally_many_errors(folder):
    first = people("ratings", count=2, rows=100)
    first = [part.drop(columns="trial").assign(y=(part["y"] > 1).astype(int)) for part in first]
    second = [part.sample(frac=1, random_state=1) for part in first]
    assert folder([*first, *second], random=("id",), family="binomial").account.used == 400


@pytest.mark.parametrize("kind", ANSWERS)
def test_large_files_of_which_a_sample_is_compared(folder, kind):
    parts = people(kind, count=4, rows=1000)
    assert folder(parts, random=("file",)).account.used == 4000
    with pytest.raises(DataError, match="would count twice"):
        folder([*parts, parts[1]], random=("file",))


def test_two_people_with_the_same_mean_ratings(folder):
    parts = [pd.DataFrame({"a": range(4), "y": np.array(sums) / 3}) for sums in ([13, 17, 10, 8], [9, 4, 11, 20])]
    assert folder([*parts, parts[0]], random=("file",)).account.used == 12


def accuracies(seed=1):
    return [part.assign(y=(part["y"] > 1).astype(int), date="2024-01-31") for part in people("ratings", seed=seed)]


@pytest.mark.parametrize("merged_count", [7, 10])
def test_a_merged_file_of_accuracies_in_which_another_column_was_rewritten(folder, merged_count):
    parts = accuracies()
    merged = pd.concat(parts[:merged_count]).assign(date="31/01/2024")
    with pytest.raises(DataError, match=r'"p0.csv".* also in "all.csv"'):
        folder(parts, {"all": merged}, random=("id",), family="binomial")


def test_a_merged_file_whose_values_differ_gets_a_warning(folder):
    parts = people("seconds")
    (warning,) = folder(parts, {"all": pd.concat(parts).round(2)}, random=("id",)).warnings
    assert warning.startswith('The file "all.csv" has the same people in the same conditions as "p0.csv", ')


def test_a_second_session_in_one_file_is_no_copy(folder):
    first, second = accuracies(), pd.concat(accuracies(seed=2))
    assert folder(first, {"all": second}, random=("id",), family="binomial").account.used == 800
    other_conditions = second.assign(a=second["a"] + 2)
    assert folder(first, {"all": other_conditions}, random=("id",), family="binomial").warnings == ()
