"""From a user's spec to a validated plan that has been compared with its lock."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bfmix.spec.build import build_plan
from bfmix.spec.lock import compared_with_lock, require_lock
from bfmix.spec.plan import Plan


def load_plan(
    spec: str | Path | Mapping | Plan,
    *,
    scales: Sequence[str] | Mapping[str, object] = (),
    tolerance: float | None = None,
    locked: bool = False,
) -> Plan:
    """Validate a spec. `scales` and `tolerance` override it, as `--scale` and `--tolerance` do.

    The plan records whether it matches the lock beside the spec. With `locked`, it must match.
    A plan, such as that of a saved result, is taken as it is.
    """
    if isinstance(spec, Plan):
        return spec
    plan = compared_with_lock(build_plan(spec, scales=scales, tolerance=tolerance))
    if locked:
        require_lock(plan)
    return plan
