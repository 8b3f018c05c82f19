from pathlib import Path

import pandas as pd
import pytest

from bfmix.analyses.simulate import command as simulate

BLOCK = {
    "participants": [6, 9],
    "trials": 3,
    "within": {"cond": 2},
    "effects": {"cond": [0, {"means": [0, 0.5]}]},
    "variances": {"id": 0.5, "id:cond": 0.25},
    "replications": 5,
}
RULE = {"effect": {"inclusion": "cond", "support": 1.5, "against": 0.1}}
PLANNING = BLOCK | {"target": {"decision": "effect"}, "sequential": {"minimum": 4, "step": 2, "maximum": 8}}


def test_run_finds_the_same_numbers_in_the_saved_data(write_study, cli):
    write_study(simulate=BLOCK | {"replications": 1})
    cells = cli("simulate", "spec.yaml", "--save-data", "saved", "--json", "-").json["cells"]
    index = pd.read_csv("saved/simulated_index.csv")
    assert index["participants"].tolist() == [cell["participants"] for cell in cells] == [6, 6, 9, 9]
    assert cells[1]["effects"] == {"cond": {"means": [0, 0.5]}}
    assert cells[1]["variances"] == {"id": 0.5, "id:cond": 0.25}
    for cell, name in zip(cells, index["file"], strict=True):
        run = cli("run", "spec.yaml", f"saved/{name}", "--json", "-").json
        assert cell["mean_posterior"] == pytest.approx({m["name"]: m["posterior"] for m in run["models"]}, abs=1e-6)
        assert cell["comparisons"][0]["q50"] == pytest.approx(run["comparisons"][0]["log_bf"], abs=1e-5)


def test_saved_data_never_replace_the_specs_data(write_study, cli):
    folder = write_study(simulate=BLOCK, data="simulated_cell_1.csv")
    (folder / "simulated_cell_1.csv").write_text("mine")
    assert cli("simulate", "spec.yaml", "--save-data", ".").status == 2
    assert (folder / "simulated_cell_1.csv").read_text() == "mine"


def test_an_interrupted_simulation_resumes_with_the_same_result(write_study, cli, monkeypatch):
    folder = write_study(simulate=PLANNING, decisions=RULE)
    cli("simulate", "spec.yaml", "--json", "whole.json")
    work, calls = simulate.work, []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return work(*arguments)

    monkeypatch.setattr(simulate, "work", interrupted)
    assert cli("simulate", "spec.yaml", "--json", "out.json", "--jobs", 1).status == 130
    assert not (folder / "out.json").exists()
    assert "25 of 30 data sets" in cli("simulate", "spec.yaml", "--json", "out.json", "--resume").err
    assert len(calls) == 7
    assert (folder / "out.json").read_text() == (folder / "whole.json").read_text()
    assert not list(folder.glob(".*"))


def test_simulate_writes_every_output(write_study, cli):
    write_study(simulate=PLANNING, decisions=RULE, sensitivity={"fixed": [0.5, 1]})
    done = cli("simulate", "spec.yaml", "--csv", "tables", "--figures", "figures")
    assert done.status == 0
    assert max(map(len, done.out.splitlines())) <= 80
    for words in "Mean posterior", "Rates of the decision effect", "Sample size to settle effect", "N at stopping":
        assert words in done.out
    assert pd.read_csv("tables/models.csv").groupby(["cell", "setting"])["wins"].sum().tolist() == pytest.approx(
        [1] * 8
    )
    assert {path.stem.split("_")[0] for path in Path("figures").iterdir()} >= {
        "posterior",
        "bayes",
        "rates",
        "stopping",
    }


def test_sequential_ends_at_the_result_of_run(write_study, cli):
    write_study(decisions=RULE)
    run, traced = (cli(command, "spec.yaml", "--json", "-").json for command in ("run", "sequential"))
    assert traced["final"]["inclusion"] == run["inclusion"]
    assert traced["comparisons"][-1]["log_bf"] == run["comparisons"][0]["log_bf"]
    done = cli("sequential", "spec.yaml", "--csv", "tables", "--figures", "figures", "--top", 2)
    first = pd.read_csv("tables/crossings.csv")["participants"][0]
    assert any(line.split()[:1] == [str(first)] and line.endswith("effect") for line in done.out.splitlines())
    assert "of 11 rows" in done.out
    assert {path.stem for path in Path("figures").iterdir()} >= {"inclusion", "comparisons", "models"}


def test_sequential_holds_a_required_decision_to_the_whole_data(write_study, cli):
    write_study(decisions={"effect": {"inclusion": "cond", "support": 1e9, "against": 1e-9, "require": "support"}})
    assert cli("sequential", "spec.yaml").status == 1


def test_sequential_shows_a_bound_as_a_bound(write_study, cli, trials):
    models = {"free": "id + cond", "faster": {"formula": "id*cond", "order": {"cond": "easy > hard"}, "each": "id"}}
    write_study(
        trials.assign(rt=trials["rt"] + 5 * (trials["cond"] == "hard")),
        models=models,
        comparisons={"order": {"h1": ["faster"], "h0": ["free"]}},
        decisions={"rule": {"comparison": "order", "support": 10, "against": 0.1}},
    )
    arguments = "sequential", "spec.yaml", "--minimum", 10, "--step", 2
    assert [look["bound"] for look in cli(*arguments, "--json", "-").json["comparisons"]] == ["upper", "upper"]
    lines = cli(*arguments, "--figures", "figures").out.splitlines()
    assert next(line for line in lines if line.startswith("rule ")).count("<") == 2
