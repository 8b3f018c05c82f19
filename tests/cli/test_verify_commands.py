"""`verify` on each command's results, with sorted keys, with locks, and across releases."""

import json
import shutil
from pathlib import Path

import pytest

import bfmix

SPEC = {
    "models": {"M6": "id*cond", "M3": "id", "M4": "id + cond"},
    "where": {"rt": {"below": 7}, "id": {"not": "p03"}},
    "sensitivity": {"random": [0.5, 1], "fixed": [0.5, 1]},
    "contrasts": {"z": {"pairs": "cond"}, "a": {"factors": ["cond"], "weights": {"hard": 1, "easy": -1}}},
}


def rewrite(change=lambda content: None, **options):
    content = json.loads(Path("result.json").read_text())
    change(content)
    Path("result.json").write_text(json.dumps(content, **options))


@pytest.mark.parametrize(
    "line",
    [
        "run",
        "sensitivity",
        "estimate --model M4 --samples 400",
        "sequential --order age --step 4 --minimum 3",
        "batch --by age --sensitivity",
    ],
)
def test_a_result_verifies_with_its_keys_sorted(write_study, cli, line):
    write_study(**SPEC)
    assert cli(*line.split(), "spec.yaml", "--jobs", "1", "--json", "result.json").status == 0
    rewrite(sort_keys=True)
    assert bfmix.verify("result.json", jobs=1).found == ()


def test_a_batch_finds_each_of_its_files(write_study, cli, trials):
    write_study()
    for site in "ab":
        Path(f"sites/{site}").mkdir(parents=True)
        trials.assign(rt2=trials["rt"] ** 2 + (site == "a")).to_csv(f"sites/{site}/rows.csv", index=False)
    Path("sites/broken.csv").write_text("other,columns\n1,2\n")
    cli("lock", "spec.yaml")
    files = "sites/a/rows.csv", "sites/b/rows.csv", "sites/broken.csv", "sites/absent.csv"
    cli("batch", "spec.yaml", *files, "--response", "rt", "--response", "rt2", "--jobs", "1", "--json", "result.json")
    assert cli("verify", "result.json", "--jobs", "1").status == 0

    Path("far/away/down").mkdir(parents=True)
    shutil.move("sites", "far/away/down")
    lost = cli("verify", "result.json")
    assert lost.status == 2 and "sites/a/rows.csv" in lost.err
    assert cli("verify", "result.json", "far/away/down", "--jobs", "1").status == 0
    moved = [f"far/away/down/{file}" for file in files[:3]]
    assert cli("verify", "result.json", *moved, "--jobs", "1").status == 0
    shutil.copy(moved[0], moved[1])
    changed = cli("verify", "result.json", *moved, "--jobs", "1")
    assert changed.status == 1 and "analyses[b/rows.csv, rt].data_sha256" in changed.err


@pytest.mark.parametrize("result", ["result.json", "out/result.json"])
def test_a_replaced_lock_fails(write_study, cli, result):
    write_study()
    Path("out").mkdir()
    cli("lock", "spec.yaml")
    cli("run", "spec.yaml", "--json", result)
    assert "the plan matches spec.lock" in cli("verify", result).out
    shutil.copy("spec.lock", "out")  # a copy of the old lock does not hide the new one
    write_study(scales={"fixed": 1})
    cli("lock", "spec.yaml", "--force")
    done = cli("verify", result)
    assert done.status == 1 and "provenance.lock.digest" in done.err and "matches" not in done.out


def test_a_lock_that_is_gone_is_mentioned(write_study, cli):
    write_study()
    cli("lock", "spec.yaml")
    cli("run", "spec.yaml", "--json", "result.json")
    Path("spec.lock").unlink()
    done = cli("verify", "result.json")
    assert done.status == 0 and "not found" in done.out


@pytest.mark.parametrize(("release", "shift", "status"), [("0.2.99", 0.001, 0), ("0.2.99", 0.02, 1), (None, 0.001, 1)])
def test_another_release_may_have_sampled_what_is_now_exact(write_study, cli, release, shift, status):
    write_study()
    cli("run", "spec.yaml", "--json", "result.json")

    def sample(content):
        content["provenance"]["bfmix"] = release or bfmix.__version__
        model = content["models"][3]
        assert model["method"] == "exact"
        model |= {"method": "sampled", "error": 0.0005, "log_bf_intercept": model["log_bf_intercept"] + shift}

    rewrite(sample)
    assert cli("verify", "result.json").status == status


def test_a_damaged_option_gets_a_clear_message(write_study, cli):
    write_study()
    cli("sequential", "spec.yaml", "--step", "6", "--json", "result.json")
    rewrite(lambda content: content["accrual"].update(step="six"))
    done = cli("verify", "result.json")
    assert done.status == 2 and 'record of "step" is damaged' in done.err
