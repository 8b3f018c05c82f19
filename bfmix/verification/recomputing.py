"""Repeating the command of a saved result, with the options that the result records."""

from collections.abc import Mapping
from typing import Any

from bfmix.analyses.batch.command import batch
from bfmix.analyses.estimate.command import estimate
from bfmix.analyses.run import run
from bfmix.analyses.sensitivity import sensitivity
from bfmix.analyses.sequential import sequential
from bfmix.data.dataset import Dataset
from bfmix.data.read import Source
from bfmix.errors import BfmixError, Place
from bfmix.inference.result import Result
from bfmix.inference.watcher import Watcher
from bfmix.verification.saved import SavedResult


class _ProgressOnly(Watcher):
    """Passes on the progress of the repeated command. Its warnings are compared, and not issued again."""

    def __init__(self, outer: Watcher) -> None:
        self._outer = outer

    def progress(self, done: int, total: int) -> None:
        self._outer.progress(done, total)

    def finished(self, result: Result) -> None:
        pass


def recompute(
    saved: SavedResult, sources: Mapping[str, Source], jobs: int | None, watcher: Watcher
) -> tuple[Result, Dataset | None]:
    """The fresh result, and its rows unless it is a batch."""
    plan, content = saved.plan, saved.content
    shared: dict[str, Any] = {"jobs": jobs, "watcher": _ProgressOnly(watcher)}
    if saved.command == "batch":
        options = _options(saved, content, by=str | None, sensitivity=bool)
        return batch(plan, sources, responses=saved.responses, **options, **shared), None
    (source,) = sources.values()
    if saved.command == "sequential":
        options = _options(
            saved, content.get("accrual"), unit=str | None, order=str | None, minimum=int, step=int | None
        )
        trace = sequential(plan, source, **options, **shared)
        return trace, trace.final.dataset
    if saved.command == "estimate":
        options = _options(saved, content, model=str | None, conditional=bool, samples=int)
        estimates = estimate(plan, source, **options, **shared)
        return estimates, estimates.dataset
    if saved.command == "sensitivity":
        grid = sensitivity(plan, source, **shared)
        return grid, grid.dataset
    analysis = run(plan, source, criteria="criteria" in content, classical="classical" in content, **shared)
    return analysis, analysis.dataset


def _options(saved: SavedResult, recorded: Any, **types: Any) -> dict[str, Any]:
    """The recorded options of these names, once each is known to have its type."""
    for name, expected in types.items():
        if not isinstance(recorded, dict) or not isinstance(recorded.get(name), expected):
            raise BfmixError(f'this result\'s record of "{name}" is damaged. Restore the file.', Place(str(saved.path)))
    return {name: recorded.get(name) for name in types}
