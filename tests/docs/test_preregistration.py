"""Runs the walk-through as written. Set BFMIX_COMMAND to try an installed `bfmix` in place of this checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

PAGE = (Path(__file__).parents[2] / "docs" / "preregistration.md").read_text(encoding="utf-8")
COMMAND = os.environ.get("BFMIX_COMMAND")
BFMIX = [os.path.abspath(shutil.which(COMMAND) or COMMAND)] if COMMAND else [sys.executable, "-m", "bfmix"]  # noqa: PTH100

pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="the walk-through is written for a POSIX shell")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def shell(script, folder):
    """Every command must succeed, unless its comment states another exit status."""
    script = re.sub(r"^(.*?) +# exit status (\d)$", r"s=0; \1 || s=$?; test $s = \2", script, flags=re.MULTILINE)
    script = f'set -e\nbfmix() {{ {shlex.join(BFMIX)} "$@"; }}\n{script}'
    environment = {**os.environ, "GITHUB_STEP_SUMMARY": str(folder / "step.md")}
    done = subprocess.run(["sh", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_walk_through_and_its_workflow(tmp_path):
    printed = shell("".join(blocks("sh")), tmp_path)
    digest = json.loads((tmp_path / "sleep.lock").read_text())["digest"]
    result = json.loads((tmp_path / "result.json").read_text())
    assert digest in printed and blocks("text")[0] in printed
    assert "Two sleeping drugs: verified" in printed and "decisions[H1].outcome" in printed
    assert result["provenance"]["lock"]["digest"] == digest
    assert result["decisions"][0]["outcome"] == "support"

    steps = yaml.safe_load(blocks("yaml")[0])["jobs"]["analysis"]["steps"]
    shell("\n".join(step["run"] for step in steps if step.get("run", "").startswith("bfmix")), tmp_path)
    assert (tmp_path / "fresh.json").read_bytes() == (tmp_path / "result.json").read_bytes()
    assert digest in (tmp_path / "step.md").read_text() and digest in (tmp_path / "report.html").read_text()
