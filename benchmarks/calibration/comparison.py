"""bfmix beside the reference, and the criteria that it must meet."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.calibration.designs import Case
from benchmarks.calibration.reference import Reference
from bfmix.jzs.design import Design
from bfmix.jzs.effects import Evidence
from bfmix.jzs.engine import Rows
from bfmix.jzs.fit import fit_models
from bfmix.jzs.logistic.engine import LogisticEngine

TOLERANCE, BINOMIAL_TOLERANCE = 0.001, 0.01  # the defaults
MAX_Z = 3.5
MAX_DIFFERENCE, MAX_BINOMIAL_DIFFERENCE = 0.01, 0.03
MIN_SHARE = 0.99
WORST_SHOWN = 5


@dataclass(frozen=True)
class Comparison:
    seed: int
    kind: str
    rows: int
    effects: int
    method: str  # or the exception, if bfmix raised one
    difference: float  # bfmix minus the reference; infinite if bfmix gave no number
    error: float
    reference_error: float
    seconds: float  # of CPU time in bfmix
    tolerance: float
    max_difference: float

    @property
    def z(self) -> float:
        if not math.isfinite(self.difference + self.error):
            return math.inf
        return self.difference / math.hypot(self.error, self.reference_error)

    @property
    def covered(self) -> bool:
        return abs(self.z) <= MAX_Z

    @property
    def close(self) -> bool:
        return abs(self.difference) <= self.max_difference

    @property
    def precise(self) -> bool:
        return self.error <= self.tolerance


def fit_as_usual(design: Design, case: Case, tolerance: float) -> Evidence:
    if case.trials is not None:
        engine = LogisticEngine(Rows(case.response, case.factors, case.covariates, case.trials), case.model)
        return engine.fit([case.model], tolerance, jobs=1)[0]
    return fit_models(design, [case.model], tolerance, jobs=1)[0]


def compare(case: Case, reference: Reference, fit: Callable[[Design, Case, float], Evidence]) -> Comparison:
    limits = (TOLERANCE, MAX_DIFFERENCE) if case.trials is None else (BINOMIAL_TOLERANCE, MAX_BINOMIAL_DIFFERENCE)
    start = time.process_time()
    method: str
    try:
        design = Design(case.response, case.factors, case.covariates, case.model, case.trials)
        evidence = fit(design, case, limits[0])
        method, difference, error = evidence.method, evidence.log_bf - reference.log_bf, evidence.error
    except Exception as failure:  # Every design has a finite Bayes factor, so this is a miss like any other.
        method, difference, error = repr(failure), math.inf, math.inf
    seconds = time.process_time() - start
    size = len(case.response), len(case.model)
    return Comparison(case.seed, case.kind, *size, method, difference, error, reference.error, seconds, *limits)


def criteria(results: Sequence[Comparison]) -> list[tuple[str, int, int]]:
    """Each criterion, how many designs meet it, and how many must."""
    most = math.ceil(MIN_SHARE * len(results))
    return [
        (f"Within {MAX_Z} stated errors", sum(result.covered for result in results), most),
        (f"Off by {results[0].max_difference} at most", sum(result.close for result in results), len(results)),
        (f"Stated error of {results[0].tolerance} at most", sum(result.precise for result in results), most),
    ]


def group_line(name: str, group: Sequence[Comparison]) -> str:
    covered, close, precise = (met / len(group) for _, met, _ in criteria(group))
    rms_z = np.sqrt(np.mean([result.z**2 for result in group]))
    largest = np.max([abs(result.difference) for result in group])
    reference_share = np.mean([1 / (1 + (result.error / result.reference_error) ** 2) for result in group])
    return (
        f"{name:18}{len(group):8}{covered:9.1%}{close:8.1%}{precise:9.1%}{rms_z:7.2f}{largest:10.5f}"
        f"{reference_share:11.0%}{np.mean([result.seconds for result in group]):8.2f}"
    )


def summary_table(results: Sequence[Comparison]) -> list[str]:
    groups = {kind: [r for r in results if r.kind == kind] for kind in sorted({r.kind for r in results})}
    groups |= {f"all {method}": [r for r in results if r.method == method] for method in ("exact", "sampled")}
    groups["all"] = list(results)
    errors = [result.reference_error for result in results]
    return [
        "Kind               Designs  Covered   Close  Precise  RMS z   Largest  Reference   CPU s",
        *(group_line(name, group) for name, group in groups.items() if group),
        "",
        "Covered, close and precise are the three criteria below. z is the difference over both errors combined.",
        "Largest is the largest difference. Reference is its mean share of the combined variance.",
        f"The reference's standard error has a median of {np.median(errors):.5f} and a maximum of {max(errors):.5f}.",
    ]


def worst_table(results: Sequence[Comparison]) -> list[str]:
    """Every miss, and the largest z's in any case."""
    ranked = sorted(results, key=lambda result: -abs(result.z))
    shown = [r for rank, r in enumerate(ranked) if rank < WORST_SHOWN or not (r.covered and r.close and r.precise)]
    return [
        "  Seed  Kind                Rows  Terms  Difference     Error  Reference error        z  Method",
        *(
            f"{r.seed:6}  {r.kind:18}{r.rows:6}{r.effects:7}{r.difference:12.5f}{r.error:10.5f}"
            f"{r.reference_error:17.5f}{r.z:9.1f}  {r.method}"
            for r in shown
        ),
    ]


def report(results: Sequence[Comparison]) -> str:
    verdicts = [
        f"{'pass' if met >= needed else 'FAIL'}  {name}: {met} of {len(results)} (needs {needed})"
        for name, met, needed in criteria(results)
    ]
    return "\n".join([*summary_table(results), "", *worst_table(results), "", *verdicts])
