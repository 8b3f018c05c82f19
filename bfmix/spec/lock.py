"""The lock file beside a spec, and how a plan stands to it."""

import json
from dataclasses import replace
from pathlib import Path

from bfmix.errors import LockError, Place, SpecError
from bfmix.spec.digest import plan_differences, plan_digest
from bfmix.spec.plan import LockCheck, Plan
from bfmix.spec.resolved import resolved_spec
from bfmix.spec.schema import SCHEMA_VERSION
from bfmix.text import decode
from bfmix.version import __version__


def lock_text(plan: Plan) -> str:
    spec = resolved_spec(plan)
    content = {"schema_version": SCHEMA_VERSION, "bfmix": __version__, "digest": plan_digest(spec), "spec": spec}
    return json.dumps(content, indent=2) + "\n"


def check_lock(plan: Plan) -> LockCheck | None:
    """Compare the plan with the lock beside its spec, if there is one."""
    path = plan.lock_file
    if path is None or not path.exists():
        return None
    try:
        digest, locked = _read_lock(path)
    except LockError as fault:
        return LockCheck(path.name, "invalid", None, (fault.message,))
    current = resolved_spec(plan)
    departures = () if current == locked else tuple(plan_differences(locked, current))
    return LockCheck(path.name, "departs" if departures else "matches", digest, departures)


def marked(plan: Plan, check: LockCheck | None) -> Plan:
    """The plan with this verdict in place of any earlier one, among its warnings too."""
    earlier = plan.lock.warnings if plan.lock else ()
    others = (warning for warning in plan.warnings if warning not in earlier)
    return replace(plan, lock=check, warnings=(*(check.warnings if check else ()), *others))


def require_lock(plan: Plan) -> None:
    """Refuse a plan that is not the locked one."""
    if plan.file is None:
        raise SpecError("only a spec in a file has a lock. Give its path.", Place(plan.source))
    if plan.lock is None:
        raise SpecError("there is no such lock. Write it with `bfmix lock`.", Place(str(plan.lock_file)))
    if plan.lock.status == "departs":
        raise refusal(plan, "Restore the plan, or leave out --locked to have the departures marked in the outputs.")
    if plan.lock.status == "invalid":
        raise refusal(plan, "Restore the original lock, from version control or the preregistration.")


def refusal(plan: Plan, remedy: str) -> LockError:
    assert plan.lock is not None
    fault = "the plan departs from this lock" if plan.lock.status == "departs" else "this lock cannot be trusted"
    lines = [f"{fault}:", *(f"  - {departure}" for departure in plan.lock.departures), remedy]
    return LockError("\n".join(lines), Place(str(plan.lock_file)))


def _read_lock(path: Path) -> tuple[str, dict]:
    """The digest and the resolved spec, once they are known to belong together."""
    try:
        content = json.loads(decode(path.read_bytes()))
        version, digest, spec = content["schema_version"], content["digest"], content["spec"]
    except OSError as error:
        raise LockError(f"it cannot be read ({error.strerror})") from None
    except (ValueError, TypeError, KeyError, RecursionError):
        raise LockError("it is damaged, or was not written by `bfmix lock`") from None
    if version != SCHEMA_VERSION:
        raise LockError(f"it has format version {version}, and this bfmix reads version {SCHEMA_VERSION}")
    try:
        intact = isinstance(spec, dict) and plan_digest(spec) == digest
    except SpecError as error:
        raise LockError(f"the plan in it is not valid ({error.message.rstrip('.')})") from None
    if not intact:
        raise LockError("it was edited: the plan in it does not have the digest that it states")
    return digest, spec
