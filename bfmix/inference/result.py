"""The base of every command's result."""

from dataclasses import dataclass, field
from pathlib import Path

from bfmix.inference.status import Status
from bfmix.spec.plan import Plan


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
