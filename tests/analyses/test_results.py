"""What all results share."""

import json
from pathlib import Path

import pytest

import bfmix
from bfmix.errors import DataError
from bfmix.inference.result import Result
from bfmix.inference.watcher import Watcher

ON_DATA = ["run", "check", "sensitivity", "estimate", "sequential", "batch"]


class Recorder(Watcher):
    def __init__(self):
        self.events = []

    def starting(self, plan):
        self.events.append("starting")

    def finished(self, result):
        self.events.append(result)


@pytest.mark.parametrize("command", ON_DATA)
def test_a_result_protects_its_inputs_and_tells_its_watcher(write_study, command):
    folder = write_study(data="other.csv")
    watcher = Recorder()
    result = getattr(bfmix, command)("spec.yaml", "trials.csv", watcher=watcher)
    assert isinstance(result, Result) and result.status == 0
    assert watcher.events == ["starting", result]
    assert {folder / name for name in ("spec.yaml", "trials.csv", "other.csv")} <= set(result.inputs)


@pytest.mark.parametrize(
    "inner",
    [
        lambda: bfmix.sequential("spec.yaml", "trials.csv").final,
        lambda: bfmix.sensitivity("spec.yaml", "trials.csv").settings[0],
    ],
)
def test_a_result_inside_another_never_overwrites_the_data(write_study, inner):
    write_study(data="other.csv")
    before = Path("trials.csv").read_bytes()
    with pytest.raises(bfmix.OutputError, match="never overwrites"):
        bfmix.save(inner(), json="trials.csv")
    assert Path("trials.csv").read_bytes() == before


def test_one_setting_of_a_sensitivity_analysis_can_be_shown(write_study, capsys):
    write_study(sensitivity={"fixed": [0.125, 2]})
    result = bfmix.sensitivity("spec.yaml")
    bfmix.show(result.settings[0])
    assert "0.125 cond" in " ".join(capsys.readouterr().out.split())
    assert json.loads(bfmix.to_json(result.settings[1])) == json.loads(bfmix.to_json(result))["settings"][1]


def test_top_chooses_the_looks_shown(write_study, capsys):
    write_study()
    result = bfmix.sequential("spec.yaml")
    bfmix.show(result, top=3)
    assert "3 of 11 rows" in capsys.readouterr().out


def test_markdown_holds_every_look(write_study, trials):
    write_study(trials.assign(id=trials["id"] + (trials.index % 2).astype(str)))
    result = bfmix.sequential("spec.yaml")
    bfmix.save(result, markdown="looks.md")
    lines = Path("looks.md").read_text().splitlines()
    assert len(result.looks) == 23
    assert all(any(line.startswith(f"| {size} |") for line in lines) for size in result.looks["participants"])


@pytest.mark.parametrize("command", ON_DATA)
def test_every_command_warns_of_a_prior_of_zero(write_study, command):
    priors = {"id": 1, "id + cond": 1, "id*cond": 0}
    write_study(models={f"M{k}": {"formula": f, "prior": p} for k, (f, p) in enumerate(priors.items())}, comparisons={})
    assert any("prior probability 0" in warning for warning in getattr(bfmix, command)("spec.yaml").warnings)


def test_only_results_have_documents():
    with pytest.raises(TypeError, match="not dict"):
        bfmix.to_json({})


def test_a_finding_is_not_cut_within_a_name():
    error = DataError('model "A vs. B" fits "resp. time" to 0.5 of a digit. Remove the model.')
    assert error.finding == 'model "A vs. B" fits "resp. time" to 0.5 of a digit'
