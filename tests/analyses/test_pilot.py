"""A simulated study, once estimated, gives back the block that made it."""

import numpy as np
import pytest
import yaml

import bfmix
from bfmix.analyses.simulate.command import prepare
from bfmix.spec.load import load_plan


def round_trip(spec, block):
    """The block that `estimate` writes for a large study drawn from `block`."""
    rows = prepare(load_plan({**spec, "simulate": block})).data(1)
    pilot = bfmix.estimate(spec, rows, samples=400, jobs=1).pilot
    assert yaml.safe_load(pilot.yaml) == {"simulate": pilot.simulate}
    assert prepare(load_plan({**spec, "simulate": pilot.simulate})).data(1).shape == rows.shape
    return pilot.simulate


def one_model(formula, factors, random=(), **more):
    return {"response": "y", "factors": factors, "random": list(random), "models": {"full": formula}, **more}


def test_three_levels_interactions_and_slopes():
    pattern = [0.2, -0.2, -0.5, 0.5, 0.3, -0.3]
    block = {
        "participants": 300,
        "trials": 6,
        "within": {"A": 3, "B": 2},
        "between": {"G": 2},
        "effects": {"A": {"means": [-0.5, 0.1, 0.4]}, "B": 0.6, "G": -0.5, "A:B": {"means": pattern}, "B:G": 0.8},
        "variances": {"id": 0.3, "A:id": 0.5, "B:id": 0.8, "A:B:id": 1.2},
    }
    estimated = round_trip(one_model("A*B*id + G + B:G", ["A", "B", "G"], ["id"]), block)
    for key in "participants", "trials", "within", "between":
        assert estimated[key] == block[key]
    assert estimated["variances"] == pytest.approx(block["variances"], rel=0.15)
    assert estimated["effects"].keys() == block["effects"].keys()
    for term, size in block["effects"].items():
        if isinstance(size, dict):
            assert estimated["effects"][term]["means"] == pytest.approx(size["means"], abs=0.05)
        else:
            assert estimated["effects"][term] == pytest.approx(size, abs=0.16)


def test_items_with_their_slopes():
    variances = {"id": 0.2, "item": 0.6, "A:id": 0.3, "A:item": 0.9}
    block = {"participants": 150, "items": 200, "within": {"A": 2}, "effects": {"A": 1}, "variances": variances}
    estimated = round_trip(one_model("A*id + A*item", ["A"], ["id", "item"], tolerance=0.05), block)
    assert estimated["effects"] == pytest.approx(block["effects"], abs=0.2)
    assert estimated["variances"] == pytest.approx(variances, rel=0.3)


def test_free_effects_in_each_cell_become_an_intercept_and_a_slope():
    variances = {"id": 0.5 + 0.4 / 3, "A:id": 2 * 0.4}
    block = {"participants": 600, "trials": 5, "within": {"A": 3}, "variances": variances}
    estimated = round_trip(one_model("A + (1 | id) + (1 | A:id)", ["A"], ["id"]), block)
    assert estimated["variances"] == pytest.approx(variances, rel=0.15)


def test_an_effect_keeps_its_sign_when_a_contrast_reverses_the_tables():
    contrasts = {"drop": {"factor": "A", "weights": {1: 1, 2: -1}}}
    block = {"participants": 2000, "between": {"A": 2}, "effects": {"A": 0.5}}
    estimated = round_trip(one_model("A", ["A"], contrasts=contrasts), block)
    assert estimated == {**block, "effects": {"A": pytest.approx(0.5, abs=0.1)}}


def test_a_binomial_response_is_in_log_odds():
    block = {"participants": 200, "trials": 40, "within": {"A": 2}, "baseline": 0.8, "effects": {"A": -0.7}}
    spec = one_model("A + id", ["A"], ["id"], family="binomial", tolerance=0.05)
    estimated = round_trip(spec, {**block, "variances": {"id": 0.5}})
    assert estimated["trials"] == 40
    assert estimated["baseline"] == pytest.approx(0.8, abs=0.025)
    assert estimated["effects"] == pytest.approx(block["effects"], abs=0.13)
    assert estimated["variances"] == pytest.approx({"id": 0.5}, rel=0.3)


def test_the_block_is_the_same_in_every_output(write_study, cli):
    folder = write_study()
    printed = cli("estimate", "spec.yaml", "--csv", "out", "--json", "out.json", "--html", "out.html").out
    text = (folder / "out" / "simulate.yaml").read_text()
    assert text in printed
    assert "cond: easy, hard" in " ".join(printed.split())
    assert "  participants: 12\n" in (folder / "out.html").read_text()
    assert yaml.safe_load((folder / "out.json").read_text())["simulate"] == yaml.safe_load(text)["simulate"]
    assert cli("verify", "out.json").status == 0
    (folder / "spec.yaml").write_text((folder / "spec.yaml").read_text() + text + "  replications: 5\n")
    assert cli("simulate", "spec.yaml").status == 0


def test_items_of_one_condition_give_a_reason_and_no_block(trials):
    rows = trials.assign(word=np.arange(len(trials)) % 8).rename(columns={"rt": "y"})
    pilot = bfmix.estimate(one_model("cond + id + word", ["cond"], ["id", "word"]), rows, samples=400).pilot
    assert pilot.simulate is None
    assert '"cond" is constant within each "word"' in pilot.reason
