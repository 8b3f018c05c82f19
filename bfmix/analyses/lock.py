"""Freezing a plan before there are data."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bfmix.errors import OutputError, Place, SpecError
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.inputs import open_plan
from bfmix.inference.result import Result
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.spec.lock import check_lock, lock_text, marked, refusal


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
        _write(path, lock_text(plan))
        plan = marked(plan, check_lock(plan))
    assert plan.lock and plan.lock.digest
    return LockResult(plan, path, plan.lock.digest, action, warnings=(*warnings, *plan.warnings))


def _write(path: Path, text: str) -> None:
    staged = path.with_name(f".{path.name}.tmp")
    try:
        staged.write_bytes(text.encode())
        staged.replace(path)
    except OSError as error:
        raise OutputError(f"cannot write the lock: {error.strerror}.", Place(str(path))) from None
    finally:
        with contextlib.suppress(OSError):
            staged.unlink()
