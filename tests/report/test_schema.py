import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import bfmix


def errors(kind, content):
    return [error.message for error in Draft202012Validator(bfmix.schema(kind)).iter_errors(content)]


def closed(shape):
    """The schema with no room for fields that it does not describe."""
    if not isinstance(shape, dict):
        return shape
    shape = {key: closed(value) for key, value in shape.items()}
    return {"additionalProperties": False, **shape} if "required" in shape else shape


@pytest.mark.parametrize("kind", ["spec", "result", "lock"])
def test_the_schemas_are_valid_and_versioned(cli, kind):
    schema = cli("schema", kind).json
    Draft202012Validator.check_schema(schema)
    assert schema["$id"] == f"urn:bfmix:schema:{kind}:1" and schema["properties"]["schema_version"]


def test_an_unknown_schema_is_named(cli):
    done = cli("schema", "results")
    assert done.status == 2 and 'Did you mean "result"?' in done.err


@pytest.mark.parametrize(
    "command",
    [
        ["run", "spec.yaml", "--criteria", "--classical", "--scale", "cond=1"],
        ["sensitivity", "spec.yaml"],
        ["batch", "spec.yaml", "trials.csv", "absent.csv", "--by", "age", "--sensitivity", "--scale", "cond=1"],
        ["verify", "result.json", "other.csv"],
    ],
)
def test_every_field_is_described(write_study, cli, trials, command):
    write_study(decisions={"H1": {"inclusion": "cond"}}, where={"rt": {"below": 100}})
    trials.iloc[8:].to_csv("other.csv")
    cli("lock", "spec.yaml")
    cli("run", "spec.yaml", "--json", "result.json")
    content, schema = cli(*command, "--json", "-").json, bfmix.schema("result")
    assert errors("result", content) == []
    body = next(case["then"] for case in schema["allOf"] if case["if"]["properties"]["command"]["const"] == command[0])
    whole = closed({"properties": schema["properties"] | body["properties"], "required": []})
    Draft202012Validator({**whole, "$defs": schema["$defs"]}).validate(content)


@pytest.mark.parametrize("command", ["check", "lock", "estimate", "sequential", "simulate"])
def test_other_commands_share_the_envelope(write_study, cli, command):
    write_study(simulate={"participants": [6], "trials": [2], "within": {"cond": 2}, "replications": 3})
    assert errors("result", cli(command, "spec.yaml", "--json", "-").json) == []


def test_a_wrong_result_or_lock_is_rejected(write_study, cli):
    write_study()
    cli("lock", "spec.yaml")
    result, lock = cli("run", "spec.yaml", "--json", "-").json, json.loads(Path("spec.lock").read_text())
    del result["models"][0]["log_bf"]
    assert errors("result", result) == ["'log_bf' is a required property"]
    assert errors("lock", lock) == [] and errors("lock", {**lock, "spec": {"modles": {}}})
