"""Freezing a plan before there are data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bfmix.errors import Place, SpecError
from bfmix.files import write_together
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.inputs import open_plan
from bfmix.inference.result import Result
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.spec.lock import compared_with_lock, lock_text, refusal


@dataclass(frozen=True, eq=False, repr=False)
class LockResult(Result):
    """The lock that now stands beside a spec."""

    path: Path
    digest: str
    action: Literal["written", "unchanged", "replaced"]

    def __repr__(self) -> str:
        return f"<bfmix lock {self.path.name} with the digest {self.digest}>"


@command
def lock(spec: str | Path, *, force: bool = False, watcher: Watcher = PYTHON) -> LockResult:
    """Write the resolved plan beside the spec, with the suffix .lock. A lock that differs needs `force`."""
    plan = open_plan(spec, None, watcher)
    path, earlier = plan.lock_file, plan.lock
    if path is None or path == plan.file:
        raise SpecError("a lock stands beside its spec. Save the spec as a .yaml file first.", Place(plan.source))
    warnings = Hypotheses(plan).warnings
    action: Literal["written", "unchanged", "replaced"] = "written"
    if earlier and earlier.status == "matches":
        action = "unchanged"
    elif earlier:
        if not force:
            raise refusal(plan, "The lock was kept. To replace it, and so change the digest, add --force.")
        action = "replaced"
        warnings = (f"{path.name} was replaced. Against the old lock: {'; '.join(earlier.departures)}.", *warnings)
    if action != "unchanged":
        write_together({path: lock_text(plan).encode()})
        plan = compared_with_lock(plan)
    assert plan.lock and plan.lock.digest
    return LockResult(plan, path, plan.lock.digest, action, warnings=(*warnings, *plan.warnings))
