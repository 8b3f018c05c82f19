import json
from pathlib import Path

import pytest
import yaml

import bfmix
from scripts import make_sample_data

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("path", sorted((ROOT / "specs").glob("*.yaml")), ids=lambda path: path.stem)
def test_each_spec_runs(path, cli):
    spec = yaml.safe_load(path.read_text(encoding="utf-8"))
    if "simulate" in spec:
        block = spec["simulate"]
        few = {key: block[key][:2] for key in ("participants", "trials") if isinstance(block[key], list)}
        result = bfmix.simulate({**spec, "simulate": block | few | {"replications": 2}})
        assert result.status == 0
        assert result.models["mean_posterior"].sum() == pytest.approx(len(result.cells))
    else:
        done = cli("run", path, "--json", "-")
        assert done.status == 0
        assert sum(model["posterior"] for model in done.json["models"]) == pytest.approx(1)


@pytest.mark.parametrize(("rule", "count"), [("all", 64), ("marginal", 14), ("separate", 25), ("paired", 5)])
def test_the_two_by_two_spaces_have_the_papers_sizes(rule, count):
    assert len(bfmix.run(ROOT / "specs" / f"two_by_two_{rule}.yaml").models) == count


def test_the_truth_effect_has_its_27_settings():
    assert len(bfmix.sensitivity(ROOT / "specs" / "truth_effect.yaml").settings) == 27


def test_the_simulated_files_are_the_generators():
    folder = ROOT / "sample_data"
    paths = [*folder.glob("*_simulated.csv"), *folder.glob("*_simulated/*.csv")]
    found = {path.relative_to(folder).as_posix(): path.read_text() for path in paths}
    assert found == make_sample_data.files()


def test_raw_files_lead_to_a_locked_result(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("init", "--example", "raw_files").err.startswith("Wrote raw_files.yaml and 32 files in raw_simulated.\n")
    assert cli("lock", "raw_files.yaml").status == 0
    assert cli("run", "raw_files.yaml", "--locked", "--json", "result.json").status == 0
    verified = cli("verify", "result.json", "--json", "-")
    assert verified.status == 0
    result = json.loads(Path("result.json").read_text())
    assert result["provenance"]["lock"]["status"] == "matches"
    assert [(row["rule"], row["name"]) for row in result["data"]["excluded"]] == [(1, "07"), (1, "20"), (5, "26")]

    spec = Path("raw_files.yaml")
    spec.write_text(spec.read_text().replace("sd: 2.5", "sd: 3"))
    refused = cli("run", spec, "--locked")
    assert refused.status == 1 and "exclusion 4: changed" in refused.err
