import csv
import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import bfmix
from bfmix.inference.tables import estimates, evidence, plans, series, simulation
from bfmix.inference.tables.description import Record

ORDERED = {
    "M3": "id",
    "M4": "id + cond",
    "M6": "id*cond",
    "up": {"formula": "id + cond", "order": {"cond": "hard > easy"}},
}
SIMULATION = {
    "participants": [6],
    "trials": [2],
    "within": {"cond": 2},
    "effects": {"cond": [0.5]},
    "variances": {"id": 0.5},
    "replications": 3,
    "target": {"decision": "H1", "probability": 0.8},
    "sequential": {"minimum": 4, "step": 2, "maximum": 6},
}
COMMANDS = [
    ("run spec.yaml --criteria --classical --scale cond=1", False),
    ("run spec.yaml", True),
    ("check spec.yaml", True),
    ("lock spec.yaml", False),
    ("sensitivity spec.yaml --scale cond=1", True),
    ("estimate spec.yaml --samples 400", False),
    ("sequential spec.yaml --step 5", True),
    ("simulate spec.yaml", False),
    ("batch spec.yaml trials.csv absent.csv --by age --sensitivity --scale cond=1", False),
    ("verify result.json other.csv", False),
]
CSV_FILES = {
    "run": {
        **evidence.EVIDENCE,
        "criteria": evidence.CRITERIA,
        "classical": evidence.F_TESTS,
        "participants": plans.PARTICIPANTS,
        "descriptives": plans.DESCRIPTIVES,
    },
    "check": {
        "factors": plans.FACTORS,
        "cells": plans.BALANCE,
        "counts": plans.CELL_COUNTS,
        "models": plans.CHECKED_MODELS,
        "comparisons": plans.PLANNED_COMPARISONS,
        "contrasts": plans.PLANNED_CONTRASTS,
        "decisions": plans.PLANNED_DECISIONS,
    },
    "lock": {"facts": plans.LOCKED_FACTS},
    "sensitivity": {
        "summary": series.RANGES,
        "settings": series.SETTINGS,
        **{name: Record(series.SETTING, *table) for name, table in evidence.EVIDENCE.items()},
    },
    "estimate": {
        "models": estimates.WEIGHTS,
        **estimates.ESTIMATES,
        **{f"residual_{name}": table for name, table in estimates.RESIDUALS.items()},
    },
    "sequential": {"looks": series.LOOKS, "skipped": series.SKIPPED, "crossings": series.CROSSINGS, **series.TRACES},
    "simulate": {"settings": series.SETTINGS, **simulation.SIMULATED},
    "batch": {"analyses": series.BATCH_ANALYSES, "results": series.BATCH_RESULTS, **series.BATCH_EXCLUSION_TABLES},
    "verify": {"differences": plans.DIFFERENCES},
}
SHARED_CSV_FILES = {"rows": plans.ROW_ACCOUNT, "terms": plans.TERMS, "audit": plans.AUDIT, "warnings": plans.WARNINGS}
SHARED_CSV_FILES |= plans.EXCLUSION_TABLES


def errors(kind, content):
    return [error.message for error in Draft202012Validator(bfmix.schema(kind)).iter_errors(content)]


def closed(shape):
    """The schema with no room for fields that it does not describe."""
    if not isinstance(shape, dict):
        return shape
    shape = {key: closed(value) for key, value in shape.items()}
    return {"additionalProperties": False, **shape} if isinstance(shape.get("required"), list) else shape


@pytest.mark.parametrize("kind", ["spec", "result", "lock"])
def test_the_schemas_are_valid_and_versioned(cli, kind):
    schema = cli("schema", kind).json
    Draft202012Validator.check_schema(schema)
    assert schema["$id"] == f"urn:bfmix:schema:{kind}:1" and schema["properties"]["schema_version"]


def test_an_unknown_schema_is_named(cli):
    done = cli("schema", "results")
    assert done.status == 2 and 'Did you mean "result"?' in done.err


@pytest.mark.parametrize(("line", "ordered"), COMMANDS)
def test_every_field_and_column_is_described(write_study, cli, trials, line, ordered):
    """If this fails for a new column, describe it in bfmix/inference/tables; for a new key, in report/shapes.py."""
    write_study(
        decisions={"H1": {"inclusion": "cond"}},
        where={"rt": {"below": 100}},
        contrasts={"gain": {"pairs": "cond"}},
        sensitivity={"random": [0.5, 1]},
        **({"models": ORDERED} if ordered else {"simulate": SIMULATION}),
    )
    trials.iloc[8:].to_csv("other.csv")
    cli("lock", "spec.yaml")
    command = line.split()[0]
    if command == "verify":
        cli("run", "spec.yaml", "--json", "result.json")
    content, schema = cli(*line.split(), "--json", "-", "--csv", "tables").json, bfmix.schema("result")
    assert errors("result", content) == []
    body = next(case["then"] for case in schema["allOf"] if case["if"]["properties"]["command"]["const"] == command)
    whole = closed({"properties": schema["properties"] | body["properties"], "required": []})
    Draft202012Validator({**whole, "$defs": schema["$defs"]}).validate(content)

    descriptions = SHARED_CSV_FILES | CSV_FILES[command]
    files = sorted(Path("tables").glob("*.csv"))
    assert files
    for file in files:
        header = next(csv.reader(file.read_text(encoding="utf-8-sig").splitlines()))
        assert [key for key in header if descriptions[file.stem].find(key) is None] == [], file.name


@pytest.mark.parametrize("table", [*evidence.EVIDENCE.values(), *estimates.ESTIMATES.values(), series.BATCH_RESULTS])
def test_errors_and_bounds_are_columns_of_the_same_table(table):
    linked = {key for field in table for key in (field.error, field.bound) if key}
    assert linked and linked <= set(table.keys())


def test_a_wrong_result_or_lock_is_rejected(write_study, cli):
    write_study()
    cli("lock", "spec.yaml")
    result, lock = cli("run", "spec.yaml", "--json", "-").json, json.loads(Path("spec.lock").read_text())
    del result["models"][0]["log_bf"]
    assert errors("result", result) == ["'log_bf' is a required property"]
    assert errors("lock", lock) == [] and errors("lock", {**lock, "spec": {"modles": {}}})
