"""Fixtures shared by the tests of analyses, reports and commands. All data are simulated."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import yaml

from bfmix.cli.app import invoke


@pytest.fixture
def trials():
    """12 people with 4 trials in each of two conditions; people 6 to 11 are old."""
    rng = np.random.default_rng(1)
    person, slow, _ = np.indices((12, 2, 4)).reshape(3, -1)
    rt = 5 + rng.normal(0, 0.7, 12)[person] + 0.6 * slow + rng.normal(size=len(person))
    return pd.DataFrame(
        {
            "id": [f"p{number:02}" for number in person],
            "cond": np.where(slow, "hard", "easy"),
            "age": np.where(person < 6, "young", "old"),
            "rt": rt.round(4),
        }
    )


@pytest.fixture
def four_models():
    return {
        "response": "rt",
        "factors": ["cond"],
        "random": ["id"],
        "models": {"M3": "id", "M4": "id + cond", "M5": "id + cond:id", "M6": "id*cond"},
        "comparisons": {"strict": {"h1": ["M6"], "h0": ["M3"]}},
    }


@pytest.fixture
def write_study(tmp_path, monkeypatch, trials, four_models):
    """A function that writes spec.yaml, with any keys changed, and trials.csv into an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(rows=trials, /, **changes):
        rows.to_csv("trials.csv", index=False)
        spec = {"data": "trials.csv", **four_models, **changes}
        (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
        return tmp_path

    return write


@dataclass(frozen=True)
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda constant: pytest.fail(f"{constant} is not JSON"))


@pytest.fixture
def cli(capsys):
    """A function that runs a command line in this process."""

    def call(*arguments):
        status = invoke([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return call
