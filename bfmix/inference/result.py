"""The base of every command's result."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from bfmix.inference.status import Status
from bfmix.spec.plan import Plan

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What all results have: the plan that was followed, the warnings, the input files and the exit status."""

    plan: Plan
    warnings: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files that the result came from, which saving it never overwrites.

        The plan holds them, so that a result inside another, such as the final look of `sequential`, has them too.
        """
        return self.plan.inputs

    @property
    def status(self) -> Status:
        """The exit status of the command."""
        return Status.DONE

    def doubts(self) -> tuple[str, ...]:
        """The warnings that say a number is missing or cannot be trusted. Python issues these as warnings too."""
        return ()

    @cached_property
    def figures(self) -> dict[str, "matplotlib.figure.Figure"]:
        """The report's figures by name. They are drawn once, so a change to one is kept for its `savefig`."""
        return _reports().figures_of(self)

    @property
    def paragraphs(self) -> list[str]:
        """The report's paragraphs of methods and results, for a paper."""
        return _reports().paragraphs_of(self)

    def _repr_html_(self) -> str:
        """The tables, which a notebook displays."""
        return _reports().notebook_html(self)


def _reports() -> ModuleType:
    """The layer that presents results. It lies above this one, so like `bfmix.save` it is found on first use."""
    return import_module("bfmix.report.api")
