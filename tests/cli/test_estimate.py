import pandas as pd
import pytest

QUICK = "estimate", "spec.yaml", "--samples", 400


def test_every_output_is_written(write_study, cli):
    folder = write_study(contrasts={"all": {"pairs": "cond"}})
    finished = cli(*QUICK, "--draws", "out/draws.csv", "--csv", "out", "--figures", "figures", "--html", "page.html")
    assert finished.status == 0
    assert max(map(len, finished.out.splitlines())) <= 80
    assert "not conditional on inclusion" in " ".join(finished.out.split())
    draws, effects = pd.read_csv("out/draws.csv"), pd.read_csv("out/effects.csv")
    assert len(draws) == 400
    assert draws["effect[cond, hard - easy]"].mean() == pytest.approx(effects["mean"][0])
    figures = {path.stem for path in (folder / "figures").glob("*.svg")}
    assert figures == {"effects", "term_cond", "contrasts", "individuals", "residuals"}


def test_the_json_says_what_was_averaged(write_study, cli):
    write_study()
    result = cli(*QUICK, "--conditional", "--json", "-").json
    assert (result["conditional"], result["model"], result["samples"]) == (True, None, 400)
    assert result["effects"][0]["average"] == "models with the term"
    assert sum(model["draws"] for model in result["models"]) == 400


@pytest.mark.parametrize(
    "path", ["trials.csv", "spec.yaml", "out.json", "tables/effects.csv", "missing/draws.csv", "-"]
)
def test_the_draws_overwrite_nothing(write_study, cli, path):
    folder = write_study()
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert cli(*QUICK, "--draws", path, "--json", "out.json", "--csv", "tables").status == 2
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_names_in_the_draws_stay_text(write_study, cli):
    write_study(models={'=1+1, "so"': "id + cond"}, comparisons={})
    assert cli(*QUICK, "--draws", "draws.csv").status == 0
    assert set(pd.read_csv("draws.csv")["model"]) == {'\'=1+1, "so"'}


def test_a_model_without_terms_has_a_mean_and_an_sd(write_study, cli, trials):
    write_study(models={"null": "1", "both": "id + cond"}, comparisons={})
    result = cli(*QUICK, "--model", "null", "--json", "-", "--html", "page.html").json
    assert result["effects"] == result["individuals"] == []
    assert result["means"][0]["mean"] == pytest.approx(trials["rt"].mean(), abs=0.03)
