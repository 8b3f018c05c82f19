"""Reference values on disk, so that a rerun only refits bfmix."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path

from benchmarks.calibration.binary.integration import integrate_binary
from benchmarks.calibration.designs import Case
from benchmarks.calibration.likelihood import Likelihood
from benchmarks.calibration.reference import Reference, integrate

REFERENCE_SOURCES = ("likelihood.py", "proposals.py", "reference.py")
BINOMIAL_SOURCES = ("binary/integrands.py", "binary/integration.py")


def fingerprint(case: Case) -> str:
    """Changes with the data, the model and the reference's code."""
    digest = hashlib.sha256(repr(case.model).encode() + case.response.tobytes())
    for name, values in (case.factors | case.covariates).items():
        digest.update(name.encode() + values.tobytes())
    sources: tuple[str, ...] = REFERENCE_SOURCES
    if case.trials is not None:
        digest.update(case.trials.tobytes())
        sources += BINOMIAL_SOURCES
    for source in sources:
        digest.update((Path(__file__).parent / source).read_bytes())
    return digest.hexdigest()[:16]


def cached_reference(case: Case, folder: Path) -> Reference:
    path = folder / f"{case.seed}-{fingerprint(case)}.json"
    if path.exists():
        return Reference(**json.loads(path.read_text()))
    if case.trials is None:
        reference = integrate(Likelihood(case.response, case.factors, case.covariates, case.model), case.seed)
    else:
        reference = integrate_binary(case)
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{os.getpid()}")
    unfinished.write_text(json.dumps(asdict(reference)))
    unfinished.replace(path)
    return reference
