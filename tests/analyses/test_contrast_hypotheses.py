"""Contrasts in `run`, in decisions, and in every command that repeats an analysis."""

import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.errors import SpecError
from bfmix.spec.load import load_plan
from bfmix.spec.release import Release

# R's ToothGrowth (Crampton, 1947) at doses 1 and 2.
LENGTHS = [
    [16.5, 16.5, 15.2, 17.3, 22.5, 17.3, 13.6, 14.5, 18.8, 15.5],
    [23.6, 18.5, 33.9, 25.5, 26.4, 32.5, 26.7, 21.5, 23.3, 29.5],
    [19.7, 23.3, 23.6, 26.4, 20.0, 25.2, 25.8, 21.2, 14.5, 27.3],
    [25.5, 26.4, 22.4, 24.5, 24.8, 30.9, 26.4, 27.3, 29.4, 23.0],
]
TEETH = pd.DataFrame(
    {"len": np.ravel(LENGTHS), "supp": np.repeat(["VC", "OJ"], 20), "dose": np.repeat([1, 2, 1, 2], 10)}
)
CATCH_UP = {"factors": ["supp", "dose"], "weights": {"VC:2": 1, "VC:1": -1, "OJ:2": -1, "OJ:1": 1}}
JUICE = {"factor": "supp", "weights": {"OJ": 1, "VC": -1}}
SLOWER = {"factor": "cond", "weights": {"hard": 1, "easy": -1}}


def teeth(**changes):
    return {
        "response": "len",
        "factors": ["supp", "dose"],
        "space": {"full": "supp*dose", "rule": "marginal"},
        "contrasts": {"up": {**CATCH_UP, "direction": "positive"}},
        "decisions": {"H": {"contrast": "up", "support": 6}},
        **changes,
    }


def test_the_interaction_in_tooth_growth_with_and_without_a_direction():
    contrasts = {"up": {**CATCH_UP, "direction": "positive"}, "any": CATCH_UP}
    spec = teeth(contrasts={**contrasts, "down": {**CATCH_UP, "direction": "negative"}})
    result = bfmix.run(spec, TEETH)
    up, either, down = np.exp(result.contrasts["log_bf"])
    assert (up, either) == pytest.approx((7.9737, 4.0561), rel=0.001)  # from a product grid over the three g's
    assert (up + down) / 2 == pytest.approx(either, rel=0.004)
    assert result.decisions["outcome"].tolist() == ["support"]
    assert result.contrasts["log_bf"].tolist() == bfmix.estimate(spec, TEETH, samples=400).contrasts["log_bf"].tolist()


def test_a_decision_near_its_threshold_is_refined_until_it_is_certain():
    exact = math.exp(bfmix.run(teeth(tolerance=2e-5), TEETH).contrasts["log_bf"][0])
    for factor, outcome in (0.9997, "support"), (1.0003, "inconclusive"):
        result = bfmix.run(teeth(decisions={"H": {"contrast": "up", "support": exact * factor}}), TEETH)
        assert result.decisions.loc[0, ["outcome", "undecidable"]].tolist() == [outcome, False]
        assert result.contrasts["log_bf"][0] == result.decisions["log_bf"][0]


def test_the_slope_stays_in_the_model_even_if_the_data_would_drop_it(four_models, trials):
    result = bfmix.run({**four_models, "contrasts": {"c": SLOWER}, "scales": {"random": 1}}, trials)
    log_bf = result.models.set_index("name")["log_bf"]
    assert (result.best, result.contrasts["model"][0]) == ("M4", "M6")
    assert result.contrasts["log_bf"][0] == pytest.approx(log_bf["M6"] - log_bf["M5"], abs=0.003)


def test_by_takes_several_factors_and_none_is_hidden(write_study, cli, trials):
    rows = trials.assign(half=np.arange(len(trials)) % 2)
    models = {"none": "id", "all": "cond*age*half + id"}
    contrasts = {"c": {**SLOWER, "by": ["age", "half"]}, "one": {**SLOWER, "at": {"age": "old", "half": 1}}}
    write_study(rows, factors=["cond", "age", "half"], models=models, comparisons={}, contrasts=contrasts)
    log_bf = bfmix.run("spec.yaml").contrasts.set_index("label")["log_bf"]
    assert len(log_bf) == 5
    assert log_bf["c: age = old, half = 1"] == log_bf["one"]
    for command in "run", "estimate":
        assert "age = young, half = 1" in cli(command, "spec.yaml", "--top", "1").out


def test_a_covariate_takes_a_direction():
    contrasts = {"any": {"covariate": "dose"}, "up": {"covariate": "dose", "direction": "positive"}}
    spec = {"response": "len", "covariates": ["dose"], "models": {"none": "1", "dose": "dose"}, "contrasts": contrasts}
    result = bfmix.run(spec, TEETH)
    slope = result.models["log_bf"][1]
    assert result.contrasts["log_bf"].tolist() == pytest.approx([slope, slope + math.log(2)], abs=0.003)
    estimates = bfmix.estimate(spec, TEETH, model="dose")
    assert estimates.contrasts["mean"][0] == pytest.approx(estimates.effects["mean"][0])


def test_a_binomial_response_takes_a_direction():
    rows = pd.DataFrame({"cond": ["easy", "hard"], "hits": [31, 18], "n": [40, 40]})
    contrasts = {"any": SLOWER} | {side: {**SLOWER, "direction": side} for side in ("positive", "negative")}
    spec = {"response": "hits", "family": "binomial", "out_of": "n", "factors": ["cond"], "space": "cond"}
    result = bfmix.run({**spec, "contrasts": contrasts}, rows)
    either, up, down = np.exp(result.contrasts["log_bf"])
    assert either == pytest.approx(math.exp(result.models["log_bf"][1]), rel=0.03)
    assert (up + down) / 2 == pytest.approx(either, rel=0.03)
    assert up < 0.2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"contrasts": {"up": {"pairs": "supp"}}}, "stands for several"),
        ({"contrasts": {"up": {**JUICE, "by": "dose"}}}, "stands for several"),
        ({"contrasts": {"up": {"pairs": "supp", "direction": "positive"}}}, "takes no `direction`"),
        ({"contrasts": {"upp": JUICE}}, 'Did you mean "upp"'),
        ({"contrasts": {"up": {**JUICE, "at": {"dose": 1}}}, "space": "supp + dose"}, 'lacks "supp:dose"'),
        (
            {
                "contrasts": {"up": JUICE},
                "random": ["id"],
                "space": None,
                "models": {"a": "id + supp", "b": "id + supp:id"},
            },
            'lacks "supp:id"',
        ),
    ],
)
def test_a_decision_that_could_mislead_is_refused_without_data(changes, message):
    with pytest.raises(SpecError, match=message):
        bfmix.check(teeth(**changes))


@pytest.mark.parametrize("contrast", [CATCH_UP, JUICE, {**JUICE, "at": {"dose": 2}}])
def test_a_contrast_that_needs_an_empty_cell_is_marked_and_takes_no_decision(contrast):
    rows, contrasts = TEETH[:30], {"up": contrast, "seen": {**JUICE, "at": {"dose": 1}}}
    result = bfmix.run(teeth(contrasts=contrasts, decisions={"H": {"contrast": "seen"}}), rows)
    assert result.contrasts["unidentified"].tolist() == [True, False]
    assert any(warning.startswith('Not identified: the contrast "up"') for warning in result.warnings)
    for command in bfmix.run, bfmix.check, bfmix.sensitivity:
        with pytest.raises(SpecError, match="cannot be tested"):
            command(teeth(contrasts=contrasts), rows)


def test_series_of_analyses_give_what_run_gives():
    rows = TEETH.iloc[np.arange(40).reshape(4, 10).T.ravel()]

    def by_run(data, **changes):
        return bfmix.run(teeth(**changes), data).contrasts["log_bf"][0]

    grid = bfmix.sensitivity(teeth(sensitivity={"fixed": [0.5, 1]}), rows)
    assert grid.contrasts["log_bf"].tolist() == [by_run(rows), by_run(rows, scales={"fixed": 1})]
    looks = bfmix.sequential(teeth(), rows, minimum=3, step=17)
    assert looks.skipped["participants"].tolist() == [3]
    assert looks.decisions["log_bf"].tolist() == [by_run(rows[:size]) for size in (20, 37, 40)]
    parts = bfmix.batch(teeth(), rows.assign(lab=np.arange(40) // 20), by="lab")
    assert parts.contrasts["log_bf"].tolist() == [by_run(rows[:20]), by_run(rows[20:])]


@pytest.mark.parametrize("command", ["run", "sensitivity", "sequential", "batch"])
def test_verify_checks_the_contrasts(write_study, cli, command):
    contrasts = {"c": {**SLOWER, "direction": "negative"}}
    folder = write_study(contrasts=contrasts, decisions={"H": {"contrast": "c"}}, sensitivity={"fixed": [0.5]})
    more = {"sequential": ["--minimum", "11"], "batch": ["trials.csv"]}.get(command, [])
    assert cli(command, "spec.yaml", *more, "--json", "out.json", "--html", "out.html").status == 0
    assert cli("verify", "out.json").status == 0
    saved = json.loads((folder / "out.json").read_text())
    table = saved["results"] if command == "batch" else saved.get("settings", [saved])[0]["contrasts"]
    next(row for row in table if row["name"] == "c")["log_bf"] += 0.05
    (folder / "out.json").write_text(json.dumps(saved))
    assert cli("verify", "out.json").status != 0


def test_a_spec_without_contrasts_writes_no_such_table(write_study, cli):
    write_study()
    assert "contrasts" not in cli("run", "spec.yaml", "--json", "-").json


def test_a_plan_of_the_first_release_keeps_its_rules(four_models, trials):
    spec = {**four_models, "contrasts": {"c": SLOWER}, "scales": {"random": 1}}
    old = replace(load_plan(spec), release=Release(0, 1))
    assert bfmix.run(old, trials).contrasts.empty
    assert bfmix.estimate(old, trials, samples=400).contrasts["model"].tolist() == ["M4"]


def test_a_plan_of_the_first_release_keeps_looks_with_an_unidentified_term():
    plan = load_plan(teeth(contrasts={}, decisions={}))
    assert bfmix.sequential(plan, TEETH, minimum=25, step=10).looks["participants"].tolist() == [35, 40]
    old = replace(plan, release=Release(0, 1))
    assert bfmix.sequential(old, TEETH, minimum=25, step=10).looks["participants"].tolist() == [25, 35, 40]


def simulated(**changes):
    design = {"participants": 10, "between": {"supp": 2, "dose": 2}, "replications": 6}
    labels = {"supp": ["OJ", "VC"]}
    return teeth(levels=labels, simulate={**design, "effects": {"supp:dose": [-2, 0, 2]}, **changes})


def test_a_simulated_decision_has_the_outcomes_of_run():
    result = bfmix.simulate(simulated(), jobs=1)
    assert result.decisions["truth"].tolist() == ["h0", "h0", "h1"]
    for cell, row in enumerate(result.decisions.to_dict("records"), 1):
        studies = [result.data(cell, number) for number in range(1, 7)]
        outcomes = pd.Series([bfmix.run(teeth(), rows).decisions["outcome"][0] for rows in studies])
        assert [row[key] for key in ("support", "against")] == [outcomes.eq(k).mean() for k in ("support", "against")]


def test_a_simulated_sequential_design_stops_on_a_contrast():
    looks = {"minimum": 10, "step": 30, "maximum": 40}
    result = bfmix.simulate(simulated(sequential=looks, participants=[], effects={"supp:dose": [-3, 3]}), jobs=1)
    assert result.sequential["against"].tolist() == [1, 0]
    assert result.sequential["support"].tolist() == [0, 1]


def test_a_simulation_asks_for_the_names_of_levels():
    with pytest.raises(SpecError, match="Simulated levels are numbered"):
        bfmix.simulate({**simulated(), "levels": {}})


def test_a_simulation_warns_that_numbers_are_taken_as_positions():
    spec = simulated(between={"supp": 2, "dose": 3}, effects={}, replications=2)
    assert any('levels of "dose" to be 1 to 3' in warning for warning in bfmix.simulate(spec, jobs=1).warnings)
    spec["levels"]["dose"] = [0.5, 1, 2]
    assert not bfmix.simulate(spec, jobs=1).warnings
