"""Reusing the folder of --csv or --figures."""

import json
import os
import shutil
from pathlib import Path

import pytest

from bfmix.report.folders import FILE_LIST

OUT = Path("out")


def visible(folder):
    return {path.name for path in Path(folder).glob("[!.]*")}


@pytest.fixture
def run(write_study, cli):
    write_study()

    def call(*arguments, command="run"):
        finished = cli(command, "spec.yaml", "--quiet", *arguments)
        assert finished.status == 0, finished.err

    return call


def test_a_reused_folder_is_as_a_fresh_one(run):
    run("--criteria", "--csv", OUT, "--figures", OUT)
    assert {"criteria.csv", "models.svg"} <= visible(OUT)
    for folder in OUT, "fresh":
        run("--csv", folder, "--figures", Path(folder).absolute(), command="sensitivity")
    assert {path.name: path.read_bytes() for path in OUT.iterdir()} == {
        path.name: path.read_bytes() for path in Path("fresh").iterdir()
    }


def test_the_users_files_copies_and_edits_stay(run):
    run("--criteria", "--classical", "--csv", OUT, "--json", OUT / "result.json")
    (OUT / "summary.csv").write_text("mine")
    shutil.copy(OUT / "classical.csv", OUT / "table 2.csv")
    (OUT / "criteria.csv").write_text("edited")
    run("--csv", OUT)
    assert {"summary.csv", "table 2.csv", "criteria.csv", "result.json"} <= visible(OUT)
    assert "classical.csv" not in visible(OUT)


def test_a_labs_own_list_of_participants_is_not_replaced(run, cli):
    run("--csv", OUT)
    (OUT / FILE_LIST).unlink()
    run("--csv", OUT)  # bfmix knows its own table by the header
    (OUT / FILE_LIST).unlink()
    (OUT / "participants.csv").write_text("id,age\n1,24\n")
    before = {path.name: path.read_bytes() for path in OUT.iterdir()}
    finished = cli("run", "spec.yaml", "--csv", OUT, "--criteria")
    assert finished.status == 2
    assert "participants.csv: bfmix did not write this file" in finished.err
    assert {path.name: path.read_bytes() for path in OUT.iterdir()} == before


def test_a_table_that_has_become_the_data_stays(run, cli):
    run("--csv", OUT, command="estimate")
    Path("second.yaml").write_text(
        "{data: out/residual_quantiles.csv, response: residual, covariates: [normal], space: {full: normal}}"
    )
    assert cli("run", "second.yaml", "--csv", OUT).status == 0
    assert "residual_quantiles.csv" in visible(OUT) and "residual_bins.csv" not in visible(OUT)
    run("--csv", OUT)
    assert "residual_quantiles.csv" in visible(OUT)


def test_tables_and_figures_share_a_folder_while_the_analysis_is_the_same(run):
    run("--figures", OUT)
    run("--csv", OUT)
    assert {"models.svg", "models.csv"} <= visible(OUT)
    run("--csv", OUT, "--scale", "fixed=wide")
    assert not list(OUT.glob("*.svg"))


@pytest.mark.parametrize("damage", ["", "[]", '{"provenance": 1, "files": 2}', "outside"])
def test_a_damaged_list_removes_nothing(run, damage):
    run("--criteria", "--csv", OUT)
    shutil.copy(OUT / "criteria.csv", "criteria.csv")
    if damage == "outside":
        damage = (OUT / FILE_LIST).read_text().replace("criteria.csv", "../criteria.csv")
    (OUT / FILE_LIST).write_text(damage)
    run("--csv", OUT)
    assert Path("criteria.csv").exists() and "criteria.csv" in visible(OUT)


def test_tables_of_the_first_release_are_known_without_a_list(run):
    OUT.mkdir()
    files = {
        "criteria.csv": "name,parameters,log_likelihood,aic\n",
        "summary.csv": "the user's own\n",
        "classical.csv": "term,f,df,error_df\nedited afterwards\n",
        "provenance.json": json.dumps({"bfmix": "0.1.0"}),
    }
    for name, text in files.items():
        (OUT / name).write_text(text)
        os.utime(OUT / name, (0, 2000 if name == "classical.csv" else 1000))
    run("--csv", OUT)
    assert set(files) - visible(OUT) == {"criteria.csv"}
