import csv
import hashlib
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import bfmix
from bfmix.jzs import normal

COMMANDS = ["run", "check", "sensitivity"]
RULE = {"inclusion": "cond", "support": 1e9, "against": "1/10"}


def process(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "bfmix", *arguments], text=True, stderr=subprocess.PIPE, **options)


def read_csv(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_help_imports_no_heavy_library():
    code = "import sys; from bfmix.cli.app import invoke; invoke(['--help']); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "sensitivity" in words and not {"numpy", "pandas", "pydantic", "rich.console"} & set(words)


def test_version(cli):
    assert cli("--version").out == f"bfmix {bfmix.__version__}\n"


def test_run_tells_the_rows_the_design_the_scales_and_the_direction(write_study, cli, trials):
    write_study(trials.assign(rt=trials["rt"].mask(trials.index < 2)))
    done = cli("run", "spec.yaml", "--scale", "id:cond=0.125")
    text = " ".join(done.out.split())
    assert (done.status, done.err) == (0, "")
    assert "96 read; 2 dropped for missing values (2 in rt); 94 used" in text
    assert "id, 12 levels; within: cond" in text and "0.125 cond:id" in text
    assert "above 1 favours the model over the reference, M3" in text and "poorly specified" in text


@pytest.mark.parametrize("command", COMMANDS)
def test_tables_fit_80_columns_with_long_names(write_study, cli, four_models, command):
    models = {f"{name} " + "with a very long name " * 4: text for name, text in four_models["models"].items()}
    write_study(models=models, comparisons={}, decisions={"a long name " * 5: RULE})
    done = cli(command, "spec.yaml")
    assert done.status == 0 and max(map(len, done.out.splitlines())) <= 80


@pytest.mark.parametrize("command", COMMANDS)
def test_python_and_the_command_write_the_same_files_in_any_folder(write_study, cli, command):
    folder = write_study(decisions={"H1": RULE})
    assert cli(command, "spec.yaml", "--json", "a.json", "--csv", "a", "--markdown", "a.md", "--quiet").out == ""
    result = getattr(bfmix, command)(folder / "spec.yaml")
    bfmix.save(result, json="b.json", csv="b", markdown="b.md")
    assert Path("a.json").read_text() == Path("b.json").read_text() == bfmix.to_json(result)
    assert Path("a.md").read_text() == Path("b.md").read_text()
    assert all(path.read_text() == Path("b", path.name).read_text() for path in Path("a").iterdir())
    assert str(folder) not in bfmix.to_json(result)
    with pytest.raises(bfmix.OutputError, match="never overwrites"):
        bfmix.save(result, json="trials.csv")


def test_json_and_csv_hold_the_same_numbers_and_the_provenance(write_study, cli):
    write_study()
    result = cli("run", "spec.yaml", "--json", "-", "--csv", "out", "--top", "1").json
    for table in "models", "inclusion", "comparisons":
        assert [float(row["log_bf"]) for row in read_csv(f"out/{table}.csv")] == [
            row["log_bf"] for row in result[table]
        ]
    assert len(result["models"]) == 4 and result["data"]["rows_used"] == 96
    assert result["provenance"] == json.loads(Path("out/provenance.json").read_text())
    assert result["provenance"]["data_sha256"] == hashlib.sha256(Path("trials.csv").read_bytes()).hexdigest()
    again = bfmix.run(result["provenance"]["spec"], "trials.csv").models
    assert dict(zip(again["name"], again["log_bf"], strict=True)) == {m["name"]: m["log_bf"] for m in result["models"]}


def test_json_is_byte_identical_whatever_the_hash_seed(write_study, trials):
    write_study(trials.iloc[3:])
    first, second = (
        process("run", "spec.yaml", "--json", "-", stdout=subprocess.PIPE, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first.returncode == 0 and first.stdout == second.stdout


def test_an_unmet_requirement_gives_status_1_and_still_writes(write_study, cli):
    write_study(decisions={"H1": {**RULE, "require": "support"}})
    done = cli("run", "spec.yaml", "--json", "-")
    assert done.status == 1 and done.json["decisions"][0]["outcome"] == "inconclusive"
    assert '"H1" requires the outcome support' in done.err


@pytest.mark.parametrize("command", ["run", "sensitivity"])
def test_a_missed_tolerance_gives_status_3_and_is_in_every_output(write_study, cli, monkeypatch, command):
    fit_models = normal.fit_models

    def rough(design, models, *arguments, **options):
        pairs = zip(models, fit_models(design, models, *arguments, **options), strict=True)
        return [replace(found, error=0.05) if len(model) == 3 else found for model, found in pairs]

    monkeypatch.setattr(normal, "fit_models", rough)
    write_study()
    done = cli(command, "spec.yaml", "--json", "r.json", "--csv", "r", "--markdown", "r.md")
    assert done.status == 3 and "! marks" in done.out
    for text in done.out, done.err, *(Path(name).read_text() for name in ("r.json", "r.md", "r/warnings.csv")):
        assert "Not computed to the tolerance" in " ".join(text.split())
    assert {row["name"] for row in read_csv("r/models.csv") if row["imprecise"] == "True"} == {"M6"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["absent.csv"],
        ["--scale", "nothing=1"],
        ["--top", "0"],
        ["--top", "2", "--all"],
        ["--json", "spec.yaml"],
        ["other.csv", "--json", "trials.csv"],
        ["--markdown", "nowhere/r.md"],
    ],
)
def test_a_mistake_gives_status_2_before_any_fit_and_writes_nothing(write_study, cli, monkeypatch, arguments):
    monkeypatch.setattr(normal, "fit_models", None)
    folder = write_study()
    Path("other.csv").write_text(Path("trials.csv").read_text())
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = cli("run", "spec.yaml", "--csv", "out", *arguments)
    assert (done.status, done.out) == (2, "") and "error:" in done.err.lower()
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_data_redirected_to_standard_input_are_protected(write_study):
    write_study()
    with Path("trials.csv").rename("piped.csv").open() as data:
        done = process("run", "spec.yaml", "-", "--json", "piped.csv", stdin=data)
    assert done.returncode == 2 and "never overwrites" in done.stderr


def test_ctrl_c_leaves_nothing(write_study, cli, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(normal, "fit_models", interrupt)
    write_study()
    assert cli("run", "spec.yaml", "--csv", "out").status == 130 and not Path("out").exists()


def test_a_closed_pipe_is_no_error_and_the_files_are_written(write_study):
    write_study()
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        done = process("run", "spec.yaml", "--json", "r.json", stdout=closed)
    assert (done.returncode, done.stderr) == (0, "") and len(json.loads(Path("r.json").read_text())["models"]) == 4


def test_check_says_when_the_data_do_not_exist_yet(write_study, cli):
    write_study(data="later.csv")
    done = cli("check", "spec.yaml")
    assert done.status == 0 and "later.csv does not exist yet" in done.out
