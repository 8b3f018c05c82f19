"""What the result of `run` holds beside its Bayes factors, checked against pandas on simulated data."""

import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.errors import DataError
from bfmix.report.api import document_of

SPEC = {"response": "rt", "factors": ["group", "cond"], "random": ["id"], "space": "group*cond + id"}


@pytest.fixture(scope="module")
def trials():
    """24 people with unequal numbers of trials. Person 0 guesses, 1 has no times, and 2 and 13 miss a condition."""
    rng = np.random.default_rng(1)
    frame = pd.MultiIndex.from_product([range(24), ["easy", "hard"], range(10)], names=["id", "cond", "trial"])
    frame = frame.to_frame(index=False).sample(frac=0.8, random_state=1)
    frame["group"] = np.where(frame["id"] < 12, "old", "young")
    hard, old = frame["cond"] == "hard", frame["group"] == "old"
    person = rng.normal(0, 20, 24)[frame["id"]]
    frame["rt"] = 500 + 30 * hard + 80 * old + 60 * hard * old + person + rng.normal(0, 40, len(frame))
    frame["correct"] = (rng.random(len(frame)) < np.where(hard, 0.6, 0.9)) * (frame["id"] != 0)
    frame["correct"] = frame["correct"].astype(int)
    frame.loc[frame["id"] == 1, "rt"] = np.nan
    return frame[~(frame["id"].isin([2, 13]) & hard)]


def by_person(frame, response):
    means = frame.groupby(["group", "cond", "id"])[response].mean().dropna()
    return means.groupby(["group", "cond"]).agg(["size", "mean", "std"]).to_numpy()


def test_participants_are_counted_by_group(trials):
    result = bfmix.run({**SPEC, "exclude": [{"each": "id", "mean": {"correct": {"below": 0.1}}}]}, trials)
    counts = result.participants.set_index("level")[["read", "excluded", "missing", "analysed", "incomplete"]]
    assert counts.T.to_dict("list") == {"": [24, 1, 1, 22, 2], "old": [12, 1, 1, 10, 1], "young": [12, 0, 0, 12, 1]}


@pytest.mark.parametrize("transform", ["log", "sqrt", "inverse"])
def test_descriptives_are_over_participants_means_in_both_units(trials, transform):
    cells = bfmix.run({**SPEC, "transform": transform}, trials).descriptives
    transformed = {"log": np.log(trials["rt"]), "sqrt": np.sqrt(trials["rt"]), "inverse": -1 / trials["rt"]}
    assert cells["levels"].tolist() == [("old", "easy"), ("old", "hard"), ("young", "easy"), ("young", "hard")]
    np.testing.assert_allclose(cells[["n", "mean", "sd"]], by_person(trials.assign(rt=transformed[transform]), "rt"))
    np.testing.assert_allclose(cells[["n", "original_mean", "original_sd"]], by_person(trials, "rt"))


def test_descriptives_without_participants_are_over_rows(trials):
    cells = bfmix.run({"response": "rt", "factors": ["cond"], "space": "cond"}, trials).descriptives
    np.testing.assert_allclose(cells[["n", "mean", "sd"]], trials.groupby("cond")["rt"].agg(["count", "mean", "std"]))


def test_binomial_descriptives_and_direction(trials):
    result = bfmix.run({**SPEC, "response": "correct", "family": "binomial", "tolerance": 0.05}, trials, jobs=1)
    np.testing.assert_allclose(result.descriptives[["n", "mean", "sd"]], by_person(trials, "correct"))
    assert result.directions["cond"] == "easy > hard"
    assert "Odds ratios" in [table.title for table in document_of(result).report_tables]


def test_estimates_are_those_of_estimate(trials):
    expected = bfmix.estimate(SPEC, trials, conditional=True)
    pd.testing.assert_frame_equal(bfmix.run(SPEC, trials).estimates.effects, expected.effects)


def test_directions_use_the_labels(trials):
    directions = {"group": "old > young", "cond": "hard > easy", "group:cond": "(young - old) higher at easy"}
    assert bfmix.run(SPEC, trials).directions == directions


def test_direction_follows_the_estimate_under_simpsons_paradox():
    rng = np.random.default_rng(2)
    severe = np.repeat([0, 1], 100)
    treated = rng.random(200) < 0.15 + 0.7 * severe
    frame = pd.DataFrame({"severe": severe, "arm": np.where(treated, "drug", "placebo")})
    frame["y"] = 5 * severe - treated + rng.normal(size=200)
    result = bfmix.run({"response": "y", "factors": ["arm"], "covariates": ["severe"], "space": "arm + severe"}, frame)
    assert frame["y"][treated].mean() > frame["y"][~treated].mean()
    assert result.directions == {"arm": "placebo > drug", "severe": "positive"}


@pytest.mark.parametrize("seed", range(8))
def test_no_direction_contradicts_an_estimate(seed):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=40)
    frame = pd.DataFrame({name: shared + rng.normal(0, 0.4, 40) for name in "abc"})
    frame["y"] = frame.to_numpy() @ [1.5, *rng.normal(size=2)] + rng.normal(size=40)
    result = bfmix.run({"response": "y", "covariates": list("abc"), "space": "a + b + c"}, frame)
    slopes = result.estimates.effects.set_index("term")["median"]
    assert all((slopes[term] > 0) == (words == "positive") for term, words in result.directions.items())


def test_a_plain_run_estimates_nothing_and_a_report_says_why_it_cannot(trials, monkeypatch):
    calls = []

    def refuse(*arguments, **options):
        calls.append(arguments)
        raise DataError("the model is too large.")

    monkeypatch.setattr("bfmix.inference.estimates.estimation.estimate_tables", refuse)
    result = bfmix.run(SPEC, trials)
    bfmix.show(result)
    bfmix.to_json(result)
    assert not calls
    tables = {table.title: table for table in document_of(result).report_tables}
    assert tables["Effects"].frame["reason"].tolist() == ["the model is too large."]
    assert "Participants" in tables


@pytest.mark.parametrize(("slope_sd", "noted"), [(0, True), (150, False)])
def test_the_audit_is_noted_only_when_its_models_have_weight(trials, slope_sd, noted):
    slopes = np.random.default_rng(3).normal(300, slope_sd, 24)[trials["id"]]
    frame = trials.assign(rt=trials["rt"] + slopes * (trials["cond"] == "hard"))
    result = bfmix.run({**SPEC, "space": "group*cond + cond*id"}, frame)
    assert result.audit
    assert any("Rouder" in note for note in document_of(result).notes) == noted


def test_only_csv_pays_for_the_files_of_participants_and_descriptives(trials, tmp_path):
    result = bfmix.run(SPEC, trials, jobs=1)
    bfmix.save(result, json=tmp_path / "result.json")
    assert not {"participants", "descriptives"} & set(vars(result))
    bfmix.save(result, csv=tmp_path)
    assert "_estimation" not in vars(result)
    everybody = pd.read_csv(tmp_path / "participants.csv").iloc[0]
    assert everybody[["factor", "read", "missing", "analysed", "incomplete"]].tolist() == ["id", 24, 1, 23, 2]
    cells = pd.read_csv(tmp_path / "descriptives.csv", index_col=["levels.group", "levels.cond"])
    expected = trials.groupby(["group", "cond", "id"])["rt"].mean().groupby(["group", "cond"])
    assert cells["mean"].to_dict() == pytest.approx(expected.mean().to_dict())
    assert cells["sd"].to_dict() == pytest.approx(expected.std().to_dict())
