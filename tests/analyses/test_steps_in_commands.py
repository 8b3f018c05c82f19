"""What the commands make of `levels` and `exclude`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from jsonschema import Draft202012Validator

import bfmix

pytestmark = pytest.mark.filterwarnings("ignore")

RULES = [{"each": "id", "mean": {"correct": {"below": 0.7}}}, {"outliers": "rt", "sd": 1.8}]


@pytest.fixture
def scored(trials):
    return trials.assign(correct=np.where(trials["id"].isin(["p02", "p09"]), np.arange(len(trials)) % 2, 1))


def cleaned(rows):
    rows = rows[rows.groupby("id")["correct"].transform("mean") >= 0.7]
    return rows[(rows["rt"] - rows["rt"].mean()).abs() <= 1.8 * rows["rt"].std()]


@pytest.mark.parametrize("keys", [{}, {"aggregate": "median", "models": {"M3": "id", "M6": "id + cond"}}])
def test_each_look_equals_a_run_on_those_who_had_arrived(scored, four_models, keys):
    spec = four_models | keys
    rows = scored.assign(day=100 - scored["id"].str[1:].astype(int))
    trace = bfmix.sequential(spec | {"exclude": RULES}, rows, order="day", minimum=4, step=4, jobs=1)
    assert trace.looks[["participants", "latest", "analysed"]].to_numpy().tolist() == [
        [4, "p08", 3],
        [8, "p04", 7],
        [12, "p00", 10],
    ]
    for size, look in trace.models.groupby("participants"):
        alone = bfmix.run(spec, cleaned(rows[rows["day"] < 89 + size]))
        assert look["log_bf"].tolist() == alone.models["log_bf"].tolist()


def test_a_batch_excludes_within_each_group(scored, four_models):
    result = bfmix.batch(four_models | {"exclude": RULES, "levels": {"age": ["young", "old"]}}, scored, by="age")
    assert result.excluded[["group", "name"]].to_numpy().tolist() == [["young", "p02"], ["old", "p09"]]
    for age, rows in scored.groupby("age"):
        alone = bfmix.run(four_models, cleaned(rows))
        assert result.models.query("group == @age")["log_bf"].tolist() == alone.models["log_bf"].tolist()
        assert result.analyses.set_index("group")["rows_excluded"][age] == len(rows) - len(cleaned(rows))


@pytest.mark.parametrize("command", ["run", "sequential --step 5", "batch --by age"])
def test_a_result_with_exclusions_fits_the_schema_and_verifies(scored, write_study, cli, command):
    write_study(scored, exclude=RULES, levels={"cond": {"hard": "H", "easy": "E"}})
    assert cli(*command.split(), "spec.yaml", "--json", "r.json", "--csv", "t", "--jobs", 1).status == 0
    Draft202012Validator(bfmix.schema("result")).validate(json.loads(Path("r.json").read_text()))
    assert pd.read_csv("t/excluded.csv", index_col="name")["value"].to_dict() == {"p02": 0.5, "p09": 0.5}
    assert cli("verify", "r.json", "--jobs", 1).status == 0


def test_each_exclusion_is_told_with_its_count_and_share(scored, write_study, cli):
    write_study(scored, exclude=RULES)
    outliers = 80 - len(cleaned(scored))
    phrases = [
        "2 of 12 participants (16.7%; 16 rows) whose mean of correct was below 0.7",
        f"{outliers} of 80 rows ({outliers / 80:.1%}) in which rt was more than 1.8 SDs from its overall mean",
    ]
    terminal = " ".join(cli("run", "spec.yaml", "--html", "r.html").out.split())
    page = Path("r.html").read_text(encoding="utf-8")
    assert all(phrase in terminal for phrase in phrases) and "0.7: p02, p09" in terminal
    assert f"We excluded, in this order, {phrases[0]}; and {phrases[1]}." in page


def test_check_words_the_steps_before_there_are_data(write_study, cli):
    write_study(data="later.csv", exclude=RULES, derive={"correct": {"same": ["key", "answer"]}})
    assert cli("check", "spec.yaml", "--json", "-").json["steps"] == [
        "Derived: correct was whether key and answer agreed",
        "Exclusion 1: participants whose mean of correct was below 0.7",
        "Exclusion 2: rows in which rt was more than 1.8 SDs from its overall mean",
    ]


def test_simulate_says_that_the_steps_do_not_apply(four_models):
    design = {"participants": 6, "trials": 2, "within": {"cond": 2}, "replications": 2}
    result = bfmix.simulate(four_models | {"exclude": RULES, "simulate": design}, jobs=1)
    assert any('"exclude" did not apply' in warning for warning in result.warnings)


@pytest.fixture
def therapy():
    """Unbalanced, so that the models are sampled."""
    rng = np.random.default_rng(3)
    person, time, _ = np.indices((10, 3, 3)).reshape(3, -1)
    y = rng.normal(size=10)[person] - 0.8 * time + rng.normal(size=len(time))
    return pd.DataFrame({"id": person, "group": person % 2, "time": time, "y": y}).sample(frac=0.85, random_state=1)


def therapy_spec(**keys):
    models = {
        "none": "id",
        "all": "time*group + time*id",
        "falls": {"formula": "time + id", "order": {"time": "0 > 1 > 2"}},
    }
    contrasts = {"steps": {"pairs": "time"}, "gap": {"pairs": "group", "by": "time"}}
    return {
        "response": "y",
        "factors": ["time", "group"],
        "random": "id",
        "models": models,
        "contrasts": contrasts,
    } | keys


LABELS = {"time": {2: "c", 0: "z", 1: "a"}, "group": {1: "waiting", 0: "drug"}}


def test_labels_and_their_order_change_no_bayes_factor(therapy):
    plain = bfmix.run(therapy_spec(), therapy, jobs=1)
    labelled = bfmix.run(therapy_spec(levels=LABELS), therapy, jobs=1)
    assert "sampled" in set(plain.models["method"])
    pd.testing.assert_frame_equal(
        plain.models.drop(columns="order"), labelled.models.drop(columns="order"), check_exact=True
    )


def test_the_order_governs_tables_and_the_direction_of_differences(therapy):
    options = {"model": "all", "samples": 1000, "jobs": 1}
    plain = bfmix.estimate(therapy_spec(), therapy, **options)
    labelled = bfmix.estimate(therapy_spec(levels=LABELS), therapy, **options)
    means = labelled.means.query("term == 'time'")
    assert means["level"].tolist() == ["c", "z", "a"]
    assert means["observed"].tolist() == pytest.approx(therapy.groupby("time")["y"].mean()[[2, 0, 1]].tolist())

    before, after = (each.effects.set_index("level")["mean"] for each in (plain, labelled))
    assert after["drug - waiting"] == pytest.approx(-before["1 - 0"])
    assert after["(c - mean) x (drug - waiting)"] == pytest.approx(-before["(2 - mean) x (1 - 0)"])

    before, after = (each.contrasts.set_index("level") for each in (plain, labelled))
    assert after.index[:4].tolist() == ["z - c", "a - c", "a - z", "drug - waiting at time = c"]
    assert after["mean"]["z - c"] == pytest.approx(-before["mean"]["2 - 0"])
    assert sorted(after["log_bf"]) == sorted(before["log_bf"])
    assert bfmix.check(therapy_spec(levels=LABELS), therapy).counts["cell"][0] == ("c", "waiting")
