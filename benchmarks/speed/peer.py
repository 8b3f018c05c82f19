"""R's BayesFactor at its default settings, under a cap on its time."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.processes import run_once


@dataclass(frozen=True)
class PeerResult:
    log_bf: list[float]  # of the models that it finished
    seconds: float  # for the whole analysis
    mark: str  # "" if that was measured, "~" if extrapolated, "~>" if extrapolated from a lower bound
    megabytes: float


def peer_is_installed() -> bool:
    return bool(shutil.which("Rscript")) and run_once(["Rscript", "-e", "library(BayesFactor)"]).status == 0


def run_peer(data: Path, random: Sequence[str], formulas: Sequence[str], models: int, cap: float) -> PeerResult:
    """Fit `formulas`, a sample of the analysis's `models`. The others are taken to need their mean time."""
    run = run_once(["Rscript", Path(__file__).with_name("peer.R"), data, ",".join(random), *formulas], cap)
    if run.status > 0:
        raise RuntimeError(f"BayesFactor failed: {run.output}")
    rows = [[float(value) for value in line.split()] for line in run.output.splitlines() if line]
    log_bf, fitting = [row[0] for row in rows], sum(row[1] for row in rows)
    if len(rows) == models:
        return PeerResult(log_bf, run.seconds, "", run.megabytes)
    if not rows:  # not even the first, which is the smallest
        return PeerResult(log_bf, cap * models, "~>", run.megabytes)
    if run.status:  # the unfinished model counts with the time that it had so far
        return PeerResult(log_bf, cap * models / (len(rows) + 1), "~", run.megabytes)
    return PeerResult(log_bf, run.seconds + fitting * (models / len(rows) - 1), "~", run.megabytes)
