"""How a command's function reports to its caller while it works.

Each command has one function, which serves both Python and the command line. They differ only in their watcher.
"""

import functools
import warnings
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numpy as np

from bfmix.inference.result import Result
from bfmix.spec.plan import Plan

Options = ParamSpec("Options")
AnyResult = TypeVar("AnyResult", bound=Result)


class Watcher:
    """Is told how a command is getting on. This one serves Python; the command line has a subclass."""

    def starting(self, plan: Plan) -> None:
        """Called once the plan and its input files are known, before any data are read."""

    def progress(self, done: int, total: int) -> None:
        """Called with the steps done and their total."""

    def finished(self, result: Result) -> None:
        """Python has no exit status to say that a number cannot be trusted, so it gets a warning."""
        departures = result.plan.lock.warnings if result.plan.lock else ()
        for message in (*departures, *result.doubts()):
            warnings.warn(message, stacklevel=3)


PYTHON = Watcher()


def default_float_errors() -> np.errstate:
    """numpy's own treatment of floating-point errors, whatever the caller has set. Tiny weights underflow by design."""
    return np.errstate(all="warn", under="ignore")


def command(function: Callable[Options, AnyResult]) -> Callable[Options, AnyResult]:
    """Mark a command's function, which takes the keyword `watcher`. What all commands do around their work is here."""

    @functools.wraps(function)
    def watched(*arguments: Options.args, **options: Options.kwargs) -> AnyResult:
        with default_float_errors():
            result = function(*arguments, **options)
        cast(Watcher, options.get("watcher", PYTHON)).finished(result)
        return result

    return watched
