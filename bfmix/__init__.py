"""JZS Bayes factors and model averaging for mixed models.

Names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bfmix.version import __version__ as __version__

if TYPE_CHECKING:  # editors and type checkers see each name with its real type
    from bfmix.analyses.batch.command import batch as batch
    from bfmix.analyses.check import check as check
    from bfmix.analyses.estimate.command import estimate as estimate
    from bfmix.analyses.init.command import init as init
    from bfmix.analyses.lock import lock as lock
    from bfmix.analyses.run import run as run
    from bfmix.analyses.sensitivity import sensitivity as sensitivity
    from bfmix.analyses.sequential import sequential as sequential
    from bfmix.analyses.simulate.command import simulate as simulate
    from bfmix.errors import BfmixError as BfmixError
    from bfmix.errors import DataError as DataError
    from bfmix.errors import LockError as LockError
    from bfmix.errors import OutputError as OutputError
    from bfmix.errors import SpecError as SpecError
    from bfmix.report.api import save as save
    from bfmix.report.api import show as show
    from bfmix.report.api import to_json as to_json
    from bfmix.report.schema import schema as schema
    from bfmix.verification.command import verify as verify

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
