import json
from dataclasses import replace
from pathlib import Path

import pytest

import bfmix
from bfmix.errors import LockError
from bfmix.spec import build

DEPARTURE = "scale of cond: changed from 0.5 to 1"


@pytest.fixture
def digest(write_study):
    write_study()
    return bfmix.lock("spec.yaml").digest


def test_a_plan_is_locked_without_data_and_the_same_each_time(write_study, cli):
    write_study()
    Path("trials.csv").unlink()
    done = cli("lock", "spec.yaml")
    text = Path("spec.lock").read_text()
    assert done.status == 0 and json.loads(text)["digest"] in done.out and "trials.csv" not in text
    Path("spec.lock").unlink()
    cli("lock", "spec.yaml")
    assert Path("spec.lock").read_text() == text


def test_another_spelling_is_the_same_plan(digest, write_study, cli):
    before = Path("spec.lock").read_bytes()
    models = {"M3": "id", "M6": "cond + id + id:cond", "M5": "id:cond + id", "M4": "cond + (1 | id)"}
    write_study(models=models, scales={"fixed": "medium"}, title="New", data="./trials.csv")
    assert cli("run", "spec.yaml", "--locked", "--json", "-").json["provenance"]["lock"]["status"] == "matches"
    assert digest in cli("lock", "spec.yaml").out and Path("spec.lock").read_bytes() == before


def test_a_different_lock_is_replaced_only_by_force(digest, write_study, cli):
    before = Path("spec.lock").read_bytes()
    write_study(scales={"fixed": 1})
    refused = cli("lock", "spec.yaml")
    assert refused.status == 1 and DEPARTURE in refused.err and Path("spec.lock").read_bytes() == before
    forced = cli("lock", "spec.yaml", "--force")
    assert forced.status == 0 and DEPARTURE in forced.err and digest not in forced.out
    assert cli("run", "spec.yaml", "--locked").status == 0


@pytest.mark.parametrize("command", ["run", "sensitivity", "check", "batch"])
def test_locked_refuses_before_reading_data(digest, cli, command):
    done = cli(command, "spec.yaml", "absent.csv", "--locked", "--scale", "fixed=1", "--json", "out.json")
    assert (done.status, done.out) == (1, "") and DEPARTURE in done.err and not Path("out.json").exists()


def test_locked_needs_a_lock(write_study, cli, four_models, trials):
    write_study()
    done = cli("run", "spec.yaml", "--locked")
    assert done.status == 2 and "spec.lock: there is no such lock" in done.err
    with pytest.raises(bfmix.SpecError, match="only a spec in a file"):
        bfmix.run(four_models, trials, locked=True)


def test_python_refuses_or_warns(digest):
    with pytest.raises(LockError, match=DEPARTURE):
        bfmix.run("spec.yaml", scales={"fixed": 1}, locked=True)
    with pytest.warns(UserWarning, match=DEPARTURE):
        bfmix.run("spec.yaml", scales={"fixed": 1})


@pytest.mark.parametrize("command", ["run", "sensitivity", "batch"])
def test_every_output_is_marked(digest, cli, command):
    outputs = "--json", "r.json", "--markdown", "r.md", "--html", "r.html", "--csv", "t"
    files = ["r.json", "r.md", "r.html", "t/provenance.json"]
    done = cli(command, "spec.yaml", *outputs)
    assert all(digest in text for text in (done.out, *(Path(file).read_text() for file in files)))
    done = cli(command, "spec.yaml", "--scale", "fixed=1", *outputs)
    texts = done.out, done.err, *(Path(file).read_text() for file in [*files, "t/warnings.csv"])
    assert done.status == 0 and all(DEPARTURE in text for text in texts)


@pytest.mark.parametrize(
    "edit", [lambda text: text.replace('"fixed": 0.5', '"fixed": 1'), lambda text: text[:100], lambda text: "[]"]
)
def test_an_edited_lock_vouches_for_nothing(digest, write_study, cli, edit):
    write_study(scales={"fixed": 1})
    Path("spec.lock").write_text(edit(Path("spec.lock").read_text()))
    refused = cli("run", "spec.yaml", "--locked")
    assert refused.status == 1 and "cannot be trusted" in refused.err
    assert cli("run", "spec.yaml", "--json", "-").json["provenance"]["lock"]["status"] == "invalid"
    assert cli("lock", "spec.yaml").status == 1


def test_a_lock_survives_reformatting(digest, cli):
    text = json.dumps(json.loads(Path("spec.lock").read_text()), indent=4, sort_keys=True)
    Path("spec.lock").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert cli("run", "spec.yaml", "--locked").status == 0


def test_a_changed_default_is_a_departure(digest, cli, monkeypatch):
    monkeypatch.setattr(build, "DEFAULT_SCALES", replace(build.DEFAULT_SCALES, fixed=1.0))
    done = cli("run", "spec.yaml", "--locked")
    assert done.status == 1 and DEPARTURE in done.err


def test_no_output_overwrites_the_lock(digest, cli):
    before = Path("spec.lock").read_bytes()
    assert cli("run", "spec.yaml", "--json", "spec.lock").status == 2
    assert Path("spec.lock").read_bytes() == before
