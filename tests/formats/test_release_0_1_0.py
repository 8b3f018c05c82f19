"""Results that bfmix 0.1.0 saved from simulated, unbalanced data. Never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest
from jsonschema import validate

import bfmix

FOLDER = Path(__file__).parent / "release_0_1_0"
EDITS = [
    ("run", ("models", 0, "log_bf"), 0.02),
    ("run", ("models", 0, "error"), 0.2),
    ("run", ("models", 3, "constraint", "posterior_probability"), -0.1),
    ("sensitivity", ("settings", 4, "inclusion", 0, "posterior"), -0.01),
    ("sensitivity", ("summary", "bayes_factors", 0, "max_log_bf"), 0.02),
    ("estimate", ("effects", 0, "mean"), 0.1),
    ("estimate", ("contrasts", 0, "log_bf"), 0.02),
    ("sequential", ("models", 1, "posterior"), 0.01),
    ("sequential", ("crossings", 0, "final_log_bf"), 0.02),
    ("batch", ("results", 1, "log_bf"), 0.02),
    ("batch", ("analyses", 0, "rows_used"), 1),
]
COMMANDS = list(dict.fromkeys(command for command, *_ in EDITS))


def saved(command):
    return json.loads((FOLDER / f"{command}.json").read_text())


def verify(content, folder, **options):
    shutil.copy(FOLDER / "simulated.csv", folder)
    (folder / "result.json").write_text(json.dumps(content, **options))
    return bfmix.verify(folder / "result.json", jobs=1)


@pytest.mark.parametrize("command", COMMANDS)
def test_they_fit_the_schema_and_verify_even_with_sorted_keys(command, tmp_path):
    validate(saved(command), bfmix.schema("result"))
    assert bfmix.verify(FOLDER / f"{command}.json", jobs=1).found == ()
    assert verify(saved(command), tmp_path, sort_keys=True).found == ()


@pytest.mark.parametrize(("command", "path", "change"), EDITS)
def test_an_edited_number_is_found(command, path, change, tmp_path):
    holder = content = saved(command)
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] += change
    assert [each.where.rpartition(".")[2] for each in verify(content, tmp_path).found] == [path[-1]]


def test_an_inflated_error_excuses_little(tmp_path):
    content = saved("batch")
    row = content["results"][1]
    row |= {"log_bf": row["log_bf"] + 0.05, "error": 0.04}
    assert [each.where.rpartition(".")[2] for each in verify(content, tmp_path).found] == ["log_bf", "error"]


def test_a_missing_table_or_row_is_found(tmp_path):
    content = saved("run")
    del content["inclusion"], content["models"][1]
    assert {each.where for each in verify(content, tmp_path).found} == {"inclusion", "models[M3]"}


def test_values_that_are_only_bounds_verify():
    """A bound depends on the number of draws, and has no error that would excuse a change."""
    assert any(model["bound"] == "upper" for model in saved("bounds")["models"])
    assert bfmix.verify(FOLDER / "bounds.json", jobs=1).found == ()


def test_residuals_from_other_draws_verify():
    """Two cells are fitted almost alike, and the draws decide which counts among the high fitted values."""
    assert bfmix.verify(FOLDER / "residuals.json", jobs=1).found == ()


@pytest.mark.parametrize(("errors", "verified"), [(4.5, True), (7, False)])
def test_one_of_many_estimates_may_be_four_errors_off_by_chance(errors, verified, tmp_path):
    content, data = saved("residuals"), FOLDER / "simulated_wide.csv"
    fresh = bfmix.estimate(content["provenance"]["spec"], data, samples=1000, jobs=1).individuals.iloc[0]
    content["individuals"][0]["mean"] = fresh["mean"] + errors * 2**0.5 * fresh["error"]
    shutil.copy(data, tmp_path)
    assert verify(content, tmp_path).verified == verified
