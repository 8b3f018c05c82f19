"""Locks and results of bfmix 0.1.0, and edits to a locked spec that the digest ignores. The data are simulated."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

import bfmix

PLAN = {
    "response": "rt",
    "factors": ["cond", "age"],
    "random": ["id"],
    "space": {"full": "cond*age + id + cond:id"},
    "sensitivity": {"random": [0.5, 2]},
    "decisions": {"H": {"inclusion": "cond"}},
}
DIGEST = "b6cb55f6683da09ae2f93047fac079d82359fc0b9a007bb2cab44c94c5afe78a"  # what bfmix 0.1.0 gave for PLAN
ACROSS_ALL = {"decisions": {"H": {"inclusion": "cond", "across": "all"}}}


def write_spec(spec):
    Path("spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))


def test_each_message_gives_the_line_that_restores_an_old_lock(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    locked = {**PLAN, "scales": {"random": 1}}  # that release wrote its defaults into the lock
    Path("spec.lock").write_text(json.dumps({"schema_version": 1, "bfmix": "0.1.0", "digest": DIGEST, "spec": locked}))
    for spec, status, expected in [
        (PLAN, 2, "`across: all`: that line restores"),
        (PLAN | ACROSS_ALL, 1, "add `scales: {random: 1}` to restore"),
        (PLAN | ACROSS_ALL | {"scales": {"fixed": 0.5}}, 1, "or `random: 1` under `scales`"),
        (locked | ACROSS_ALL, 0, DIGEST),
    ]:
        write_spec(spec)
        done = cli("check", "spec.yaml", "--locked")
        assert done.status == status and expected in done.out + done.err
    Path("spec.lock").unlink()
    assert bfmix.lock("spec.yaml").digest == DIGEST


def test_an_old_result_is_recomputed_on_the_old_default_grid(tmp_path, trials):
    """That grid moved slopes with `random`, as this list does. Its decisions had no `across`."""
    grid = {"scales": {"random": 1}, "sensitivity": {"fixed": [0.25, 0.5, 1], "random": [0.5, 1, 2]}}
    saved = json.loads(bfmix.to_json(bfmix.sensitivity(PLAN | ACROSS_ALL | grid, trials)))
    spec = saved["provenance"]["spec"]
    del spec["sensitivity"], spec["decisions"]["H"]["across"]
    saved["provenance"]["bfmix"] = "0.1.0"
    (tmp_path / "old.json").write_text(json.dumps(saved))
    assert bfmix.verify(tmp_path / "old.json", trials).verified


@pytest.mark.filterwarnings("ignore:Departure from the lock")
@pytest.mark.parametrize(("similar", "status"), [("merge", "matches"), ("distinct", "departs")])
def test_another_spelling_of_a_filter_keeps_the_lock(write_study, trials, similar, status):
    rows, read = trials.assign(correct="TRUE", block=2), {"similar_labels": similar}
    write_study(rows, read=read, where={"correct": "true", "block": "2"})
    digest = bfmix.lock("spec.yaml").digest
    write_study(rows, read=read, where={"correct": "True", "block": "2"})
    assert bfmix.run("spec.yaml", locked=True).plan.lock.digest == digest
    write_study(rows, read=read, where={"correct": "True", "block": "2.0"})
    assert bfmix.check("spec.yaml").plan.lock.status == status


@pytest.mark.filterwarnings("ignore:Departure from the lock")
@pytest.mark.parametrize(
    ("success", "block", "status"),
    [("True", "2", "matches"), ("true", "2.0", "matches"), ("false", "2", "departs"), ("true", "1", "departs")],
)
def test_another_spelling_of_success_or_an_exclusion_keeps_the_lock(write_study, trials, success, block, status):
    rows = trials.assign(correct=trials["rt"] > trials["rt"].median(), block=np.arange(len(trials)) % 3)
    binomial = {"response": "correct", "family": "binomial"}
    write_study(rows, **binomial, success="true", exclude=[{"rows": {"block": "2"}}])
    bfmix.lock("spec.yaml")
    write_study(rows, **binomial, success=success, exclude=[{"rows": {"block": block}}])
    assert bfmix.check("spec.yaml").plan.lock.status == status


def test_reordering_random_factors_does_not_change_a_locked_trace(write_study, trials):
    rows = trials.assign(item=np.arange(len(trials)) % 4)
    models = {"null": "id + item", "effect": "id + item + cond"}
    traces = []
    for random in ["id", "item"], ["item", "id"]:
        write_study(rows, random=random, models=models, comparisons={})
        bfmix.lock("spec.yaml")
        traces.append(bfmix.sequential("spec.yaml", step=4, locked=True, jobs=1))
    assert traces[1].inclusion["log_bf"].tolist() == pytest.approx(traces[0].inclusion["log_bf"].tolist())
    assert any('grows by "id"' in warning for warning in traces[1].warnings)
    bfmix.save(traces[1], json="trace.json")
    assert bfmix.verify("trace.json", jobs=1).found == ()


def test_reordering_wide_columns_does_not_change_a_locked_plan(write_study):
    wide = {"first": {"cond": "easy"}, "second": {"cond": "hard"}}
    write_study(wide=wide)
    bfmix.lock("spec.yaml")
    write_study(wide=dict(reversed(wide.items())))
    assert list(bfmix.lock("spec.yaml").plan.recipe.wide) == ["first", "second"]


@pytest.mark.parametrize("command", [["sensitivity"], ["batch", "--sensitivity"]])
def test_a_result_with_a_replaced_override_says_so_and_verifies(write_study, cli, command):
    write_study(sensitivity={"fixed": [0.25, 1]})
    done = cli(*command, "spec.yaml", "--scale", "fixed=2", "--json", "result.json")
    assert 'replace the scale given by --scale for "cond"' in " ".join((done.out + done.err).split())
    assert cli("verify", "result.json").status == 0
