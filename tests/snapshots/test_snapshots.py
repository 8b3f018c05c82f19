"""What each command prints for the simulated study in `study/`, held to the text in `expected/`.

After a deliberate change, rewrite the snapshots and read the difference before committing it:

    UPDATE_SNAPSHOTS=1 .venv/bin/pytest tests/snapshots

Numbers that come from random draws are masked here. test_shown_values.py holds them to the results' DataFrames.
"""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

import bfmix

HERE = Path(__file__).parent
DECIMAL_NUMBER = re.compile(
    r"(?<![\d.])(?!2\.5% +97\.5%|97\.5%)-?\d[\d,]*\.\d+(e-?\d+)?"
)  # but not the heading of an interval


@dataclass(frozen=True)
class Case:
    command: str
    before: tuple[str, ...] = ()  # commands whose files this one needs
    file: str | None = None  # a file that it writes, which is part of the snapshot
    drawn: bool = False  # whether its numbers come from random draws


CASES = {
    "init": Case("init trials_simulated.csv", file="trials_simulated.yaml"),
    "check": Case("check spec.yaml"),
    "run": Case("run spec.yaml --criteria --classical"),
    "run_markdown": Case("run spec.yaml --quiet --markdown summary.md", file="summary.md"),
    "run_order": Case("run order.yaml", drawn=True),
    "sensitivity": Case("sensitivity spec.yaml"),
    "estimate": Case("estimate spec.yaml", drawn=True),
    "sequential": Case("sequential spec.yaml --step 2"),
    "simulate": Case("simulate planning.yaml"),
    "batch": Case("batch spec.yaml --by lab"),
    "lock": Case("lock spec.yaml"),
    "verify": Case("verify result.json", before=("lock spec.yaml", "run spec.yaml --locked --json result.json")),
}


def without_machine_details(text, folder):
    text = text.replace(str(folder), "FOLDER").replace(f"bfmix {bfmix.__version__}", "bfmix VERSION")
    text = re.sub(r"\b(Python|numpy|NumPy|scipy|SciPy|pandas|formulaic) \d+\.\d+[\w.]*\w", r"\1 VERSION", text)
    return re.sub(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?(Z|\+00:00| UTC)?)?", "DATE", text)


def without_drawn_numbers(text):
    """Mask the numbers, and the widths of columns, which depend on them."""
    text = DECIMAL_NUMBER.sub("#", text)
    text = re.sub(r"(?m)^ +", "", text)
    return re.sub("─+", "───", re.sub(" {2,}", " | ", text))


@pytest.mark.parametrize("name", CASES)
def test_a_command_prints_its_snapshot(name, cli, tmp_path, monkeypatch):
    case = CASES[name]
    shutil.copytree(HERE / "study", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for command in case.before:
        assert cli(*command.split()).status == 0

    finished = cli(*case.command.split())
    text = f"$ bfmix {case.command}\n{finished.out}"
    if finished.err:
        text += f"--- standard error\n{finished.err}"
    if case.file:
        text += f"--- {case.file}\n{Path(case.file).read_text(encoding='utf-8')}"
    text = without_machine_details(f"{text}--- exit status {finished.status}\n", tmp_path)
    if case.drawn:
        text = without_drawn_numbers(text)
    text = re.sub(r"0\.00\d\d%", "0.00##%", text)  # the error of a contrast, which is itself sampled

    snapshot = HERE / "expected" / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(text, encoding="utf-8", newline="\n")
    assert text == snapshot.read_text(encoding="utf-8"), "if this is meant, run again with UPDATE_SNAPSHOTS=1"
