"""`bfmix run` beside BayesFactor: time, peak memory and true error."""

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

import bfmix
from benchmarks.calibration.likelihood import Likelihood
from benchmarks.calibration.reference import integrate
from benchmarks.speed.peer import run_peer
from benchmarks.speed.processes import BFMIX, run_typically
from benchmarks.speed.workloads import Workload
from bfmix.analyses.simulate.generator import generate
from bfmix.data.load import load_dataset
from bfmix.spec.load import load_plan

JUDGED = 5  # models of each analysis whose error is measured
TIGHT = 1e-4  # the tolerance of the values that stand in for the truth where the reference cannot cope
TIGHT_BINOMIAL = 3e-3  # the same for logistic models, whose time grows with the inverse square of the tolerance
HEADINGS = (
    *("Analysis", "Rows", "Models", "Command (s)", "API (s)", "MB", "Error"),
    *("BayesFactor (s)", "MB", "Error", "Ratio"),
)


def write_files(workload: Workload, folder: Path) -> tuple[Path, Path, pd.DataFrame]:
    frame = generate(workload.study).round({"y": 4})
    spec, data = folder / "spec.yaml", folder / "data.csv"
    frame.to_csv(data, index=False)
    spec.write_text(yaml.safe_dump({"data": data.name, **workload.spec}, sort_keys=False))
    return spec, data, frame


def true_values(workload: Workload, frame: pd.DataFrame, formulas: Sequence[str]) -> np.ndarray:
    spec = {key: value for key, value in workload.spec.items() if key != "space"}
    spec["models"] = {f"m{number}": formula for number, formula in enumerate(formulas)}
    if not workload.independent:
        tolerance = TIGHT if workload.study.baseline is None else TIGHT_BINOMIAL
        return bfmix.run(spec, frame, tolerance=tolerance).models["log_bf_intercept"].to_numpy()
    plan = load_plan(spec)
    dataset = load_dataset(frame, plan.recipe)
    codes = {name: factor.codes.astype(int) for name, factor in dataset.factors.items()}
    models = [{plan.effects[t]: plan.scale(t) for t in plan.variables.sorted(model.terms)} for model in plan.models]
    with threadpool_limits(1):
        return np.array([integrate(Likelihood(dataset.response, codes, {}, model), 0).log_bf for model in models])


def largest_error(values: Sequence[float], truth: np.ndarray) -> str:
    if not len(values):
        return ""
    return f"{np.abs(np.expm1(np.array(values) - truth[: len(values)])).max():.3%}"


def measure(workload: Workload, folder: Path, cap: float) -> Iterator[str]:
    """The cells of one row. A `cap` of 0 leaves BayesFactor out."""
    spec, data, frame = write_files(workload, folder)
    command = run_typically([BFMIX, "run", spec, "--json", "-"])
    start = time.perf_counter()
    bfmix.run(workload.spec, frame)
    api = time.perf_counter() - start

    models = json.loads(command.output)["models"]
    fitted = sorted((model for model in models if model["terms"]), key=lambda model: len(model["terms"]))
    judged = [fitted[k] for k in np.unique(np.linspace(0, len(fitted) - 1, JUDGED).round().astype(int))]
    formulas = ["y ~ " + " + ".join(model["terms"]) for model in judged]
    truth = true_values(workload, frame, formulas)
    yield from (workload.name, f"{len(frame):,}", f"{len(models):,}", f"{command.seconds:.2f}", f"{api:.2f}")
    yield from (f"{command.megabytes:.0f}", largest_error([model["log_bf_intercept"] for model in judged], truth))
    if not (cap and workload.peer):
        yield from [""] * 4
        return
    peer = run_peer(data, workload.spec["random"], formulas, len(fitted), cap)
    yield from (f"{peer.mark}{peer.seconds:,.1f}", f"{peer.megabytes:.0f}", largest_error(peer.log_bf, truth))
    yield f"{peer.mark}{peer.seconds / command.seconds:,.0f}"
