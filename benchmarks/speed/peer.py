"""The peers, R's BayesFactor and lme4, at their default settings and under a cap on their time."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.processes import run_once

PEERS = "BayesFactor", "lme4"  # each has an R script of its name beside this file


@dataclass(frozen=True)
class PeerResult:
    values: list[float]  # of the models that it finished: log Bayes factors, or lme4's log likelihoods
    seconds: float  # for the whole analysis
    mark: str  # "" if that was measured, "~" if extrapolated, "~>" if extrapolated from a lower bound
    megabytes: float


def is_installed(peer: str) -> bool:
    return bool(shutil.which("Rscript")) and run_once(["Rscript", "-e", f"library({peer})"]).status == 0


def run_peer(
    peer: str, data: Path, random: Sequence[str], formulas: Sequence[str], models: int, cap: float
) -> PeerResult:
    """Fit `formulas`, a sample of the analysis's `models`. The others are taken to need their mean time."""
    run = run_once(["Rscript", Path(__file__).with_name(f"{peer}.R"), data, ",".join(random), *formulas], cap)
    if run.status > 0:
        raise RuntimeError(f"{peer} failed: {run.output}")
    rows = [[float(value) for value in line.split()] for line in run.output.splitlines() if line]
    values, fitting = [row[0] for row in rows], sum(row[1] for row in rows)
    if len(rows) == models:
        return PeerResult(values, run.seconds, "", run.megabytes)
    if not rows:  # not even the first, which is the smallest
        return PeerResult(values, cap * models, "~>", run.megabytes)
    if run.status:  # the unfinished model counts with the time that it had so far
        return PeerResult(values, cap * models / (len(rows) + 1), "~", run.megabytes)
    return PeerResult(values, run.seconds + fitting * (models / len(rows) - 1), "~", run.megabytes)
