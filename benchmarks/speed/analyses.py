"""`bfmix run` beside BayesFactor and lme4: time, peak memory and true error."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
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
from bfmix.data.load import load_dataset
from bfmix.spec.load import load_plan

JUDGED = 5  # models of each analysis whose error is measured
TIGHT = 1e-4  # the tolerance of the values that stand in for the truth where the reference cannot cope
TIGHT_BINOMIAL = 3e-3  # the same for logistic models, whose time grows with the inverse square of the tolerance
HEADINGS = (
    *("Analysis", "Rows", "Models", "Command (s)", "API (s)", "MB", "Error"),
    *("BayesFactor (s)", "MB", "Error", "Ratio", "lme4 (s)"),
)


def write_files(workload: Workload, folder: Path) -> tuple[Path, Path, pd.DataFrame]:
    frame = workload.data()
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


def measure(workload: Workload, folder: Path, caps: Mapping[str, float]) -> Iterator[str]:
    """The cells of one row. `caps` has the seconds allowed to each peer that takes part."""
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

    random = workload.spec["random"]
    peers = {
        peer: run_peer(peer, data, random, formulas, len(fitted), cap)
        for peer, cap in caps.items()
        if peer in workload.peers
    }
    if bayes_factor := peers.get("BayesFactor"):
        # BayesFactor is judged under its own prior, which gives slopes the scale 1.
        under_its_prior = replace(workload, spec=workload.spec | {"scales": {"random": 1}})
        yield from (f"{bayes_factor.mark}{bayes_factor.seconds:,.1f}", f"{bayes_factor.megabytes:.0f}")
        yield largest_error(bayes_factor.values, true_values(under_its_prior, frame, formulas))
        yield f"{bayes_factor.mark}{bayes_factor.seconds / command.seconds:,.0f}"
    else:
        yield from [""] * 4
    lme4 = peers.get("lme4")
    yield f"{lme4.mark}{lme4.seconds:,.1f}" if lme4 else ""
