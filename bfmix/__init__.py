"""JZS Bayes factors and model averaging for mixed models.

Names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import Any

from bfmix.version import __version__ as __version__

_MODULES = {
    "run": "bfmix.analyses.run",
    "check": "bfmix.analyses.check",
    "init": "bfmix.analyses.init.command",
    "sensitivity": "bfmix.analyses.sensitivity",
    "estimate": "bfmix.analyses.estimate.command",
    "sequential": "bfmix.analyses.sequential",
    "simulate": "bfmix.analyses.simulate.command",
    "batch": "bfmix.analyses.batch.command",
    "lock": "bfmix.analyses.lock",
    "verify": "bfmix.verification.command",
    "schema": "bfmix.report.schema",
    "save": "bfmix.report.api",
    "show": "bfmix.report.api",
    "to_json": "bfmix.report.api",
    "BfmixError": "bfmix.errors",
    "DataError": "bfmix.errors",
    "LockError": "bfmix.errors",
    "OutputError": "bfmix.errors",
    "SpecError": "bfmix.errors",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
