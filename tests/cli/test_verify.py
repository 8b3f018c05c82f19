import copy
import json
import shutil
from pathlib import Path

import pytest
from jsonschema import validate

import bfmix
from bfmix.verification.agreement import differences

RULES = {"H1": {"inclusion": "cond", "support": 3}}


@pytest.fixture
def saved(write_study, cli, trials):
    """A result on unbalanced data, whose models are sampled."""
    write_study(trials.iloc[3:], decisions=RULES)
    assert cli("run", "spec.yaml", "--criteria", "--json", "result.json").status == 0
    return json.loads(Path("result.json").read_text())


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def edited(content, path, value):
    holder = content = copy.deepcopy(content)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return content


def verify(cli, content):
    Path("edited.json").write_text(json.dumps(content))
    return cli("verify", "edited.json")


@pytest.mark.parametrize(
    "command",
    [
        ["run", "--criteria", "--classical"],
        ["sensitivity"],
        ["estimate", "--samples", "400", "--conditional"],
        ["sequential", "--step", "6", "--minimum", "5"],
        ["batch", "--by", "age"],
    ],
)
@pytest.mark.parametrize("dropped", [0, 3])
def test_an_edit_to_any_value_is_found(write_study, cli, trials, command, dropped):
    write_study(trials.iloc[dropped:], decisions=RULES, sensitivity={"fixed": [0.5, 1]})
    cli(*command, "spec.yaml", "--json", "result.json")
    assert cli("verify", "result.json").status == 0
    content = json.loads(Path("result.json").read_text())
    plan = bfmix.check("spec.yaml").plan
    del content["provenance"]
    for path, value in leaves(content):
        if path[0] in ("individuals", "residuals") and any(isinstance(step, int) and step > 3 for step in path):
            continue  # the first rows of these long tables stand for the rest
        if isinstance(value, float):
            changed = value + (0.0001 if "error" in path[-1] else 0.01)
        else:
            changed = "x" if value is None else (not value) if isinstance(value, bool) else value * 2 or 1
        assert differences(edited(content, path, changed), content, plan, same_release=True), path


def test_an_inflated_error_excuses_nothing(saved, cli):
    model = saved["models"][3]
    model |= {"log_bf": model["log_bf"] + 0.5, "log_bf_error": 1.0}
    done = verify(cli, saved)
    assert done.status == 1 and "models[M6].log_bf " in done.out and "models[M6].log_bf_error" in done.out


def test_a_difference_within_the_error_passes(saved, cli):
    model = saved["models"][3]
    assert model["method"] == "sampled"
    model |= {"log_bf": model["log_bf"] + 2 * model["log_bf_error"], "log_bf_error": 1.5 * model["log_bf_error"]}
    assert verify(cli, saved).status == 0


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("provenance", "spec", "scales", "fixed"), 1),
        (("provenance", "data_sha256"), "0" * 64),
        (("provenance", "lock"), {"file": "spec.lock", "status": "matches", "digest": "0" * 64, "departures": []}),
        (("models", 1, "log_bf"), float("nan")),
        (("models", 1), None),
        (("inclusion",), []),
        (("warnings",), ["All is well."]),
    ],
)
def test_other_edits_are_found(saved, cli, path, value):
    assert verify(cli, edited(saved, path, value)).status == 1


def test_changed_data_are_found_even_if_a_good_copy_is_near(saved, cli):
    Path("copy").mkdir()
    shutil.copy("trials.csv", "copy")
    Path("trials.csv").write_bytes(Path("trials.csv").read_bytes().replace(b"\n", b"\r\n"))
    done = cli("verify", "result.json")
    assert done.status == 1 and "hash differs. They give the same results" in done.err
    Path("trials.csv").write_text("other,columns\n1,2\n")
    assert cli("verify", "result.json").status == 1
    assert cli("verify", "result.json", "copy/trials.csv").status == 0
    assert cli("verify", "result.json", "absent.csv").status == 2


@pytest.mark.parametrize("data", ["../data/trials.csv", "../data/*.csv", None])
def test_the_bytes_are_the_same_anywhere_and_verify_after_a_move(write_study, cli, monkeypatch, data):
    root = write_study(data=data)
    for file, folder in ("spec.yaml", "specs"), ("trials.csv", "data"):
        (root / "study" / folder).mkdir(parents=True)
        shutil.move(file, root / "study" / folder)
    (root / "study" / "out").mkdir()
    cli("run", "study/specs/spec.yaml", *([] if data else ["study/data/trials.csv"]), "--json", "study/out/r.json")
    moved = (root / "study").rename(root / "moved")
    monkeypatch.chdir(moved / "data")
    again = cli("run", moved / "specs" / "spec.yaml", *([] if data else [moved / "data" / "trials.csv"]), "--json", "-")
    assert again.out == (moved / "out" / "r.json").read_text() and root.name not in again.out
    monkeypatch.chdir(root)
    assert cli("verify", "moved/out/r.json").status == 0


def test_missing_data_are_asked_for(saved, cli):
    Path("trials.csv").rename("renamed.csv")
    done = cli("verify", "result.json")
    assert done.status == 2 and 'cannot find "trials.csv"' in done.err
    assert cli("verify", "result.json", "renamed.csv").status == 0


def test_a_dataframe_is_verified_against_a_dataframe(tmp_path, four_models, trials):
    path = tmp_path / "r.json"
    bfmix.save(bfmix.run(four_models, trials), json=path)
    assert bfmix.verify(path, trials).verified
    assert "data.rows_used" in set(bfmix.verify(path, trials.iloc[1:]).differences["where"])
    with pytest.raises(bfmix.DataError, match="did not come from a file"):
        bfmix.verify(path)


def test_other_files_get_a_clear_message(saved, cli):
    cli("check", "spec.yaml", "--json", "check.json")
    cli("lock", "spec.yaml")
    Path("later.json").write_text(json.dumps({**saved, "schema_version": 2}))
    messages = dict.fromkeys(["spec.yaml", "spec.lock", "trials.csv"], "not a complete bfmix result")
    messages |= {"check.json": 'a result of "check"', "later.json": "format version 2", "no.json": "no such file"}
    for file, message in messages.items():
        done = cli("verify", file)
        assert done.status == 2 and message in done.err


def test_the_report_never_replaces_the_result(saved, cli):
    assert cli("verify", "result.json", "--json", "result.json").status == 2


def test_a_constrained_model_is_verified(write_study, cli):
    ordered = {"formula": "id + cond", "order": {"cond": "hard > easy"}}
    write_study(models={"M3": "id", "ordered": ordered}, comparisons={})
    content = cli("run", "spec.yaml", "--json", "-").json
    validate(content, bfmix.schema("result"))
    assert verify(cli, content).status == 0
    path = next(path for path, value in leaves(content) if value and str(path[-1]).endswith("posterior_probability"))
    assert verify(cli, edited(content, path, 0.8)).status == 1
