"""Files of each format version must stay usable. Never regenerate them: add a folder for a new version."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema import validate

import bfmix
from bfmix.spec.schema import SCHEMA_VERSION

pytestmark = pytest.mark.parametrize(
    "folder", [Path(__file__).parent / f"v{version}" for version in range(1, SCHEMA_VERSION + 1)], ids=lambda p: p.name
)


def test_the_files_fit_the_schemas(folder):
    validate(yaml.safe_load((folder / "spec.yaml").read_text()), bfmix.schema("spec"))
    validate(json.loads((folder / "spec.lock").read_text()), bfmix.schema("lock"))
    validate(json.loads((folder / "result.json").read_text()), bfmix.schema("result"))


def test_the_spec_still_matches_its_lock(folder):
    digest = json.loads((folder / "spec.lock").read_text())["digest"]
    assert bfmix.run(folder / "spec.yaml", locked=True).plan.lock.digest == digest


def test_a_later_release_verifies_the_result(folder, monkeypatch):
    monkeypatch.setattr("bfmix.verification.command.__version__", "99")
    assert bfmix.verify(folder / "result.json").found == ()
