"""The lock file beside a spec, and the comparison of a plan with it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from bfmix.data.labels import label_number
from bfmix.data.steps import Filter, RowRule
from bfmix.errors import LockError, Place, SpecError
from bfmix.spec.build import build_plan
from bfmix.spec.digest import plan_differences, plan_digest
from bfmix.spec.plan import LockCheck, Plan
from bfmix.spec.release import SLOPE_CLASS, release_of
from bfmix.spec.resolved import resolved_spec
from bfmix.spec.scales import terms_set_by
from bfmix.spec.schema import SCHEMA_VERSION
from bfmix.text import decode
from bfmix.version import __version__

SLOPE_DEFAULT_CHANGED = (
    "the lock is from bfmix 0.1.0, when slopes had the default scale 1; add `scales: {random: 1}` to restore that"
    ", or `random: 1` under `scales` if the spec has that key"
)


@dataclass(frozen=True)
class _Lock:
    """The content of a lock file whose digest is that of its plan."""

    digest: str
    spec: dict
    plan: Plan


def lock_text(plan: Plan) -> str:
    """The content of the plan's lock file."""
    spec = resolved_spec(plan)
    content = {"schema_version": SCHEMA_VERSION, "bfmix": __version__, "digest": plan_digest(spec), "spec": spec}
    return json.dumps(content, indent=2) + "\n"


def compared_with_lock(plan: Plan) -> Plan:
    """The plan with the result of comparing it with the lock beside its spec, if there is one."""
    path = plan.lock_file
    if path is None or not path.exists():
        return marked(plan, None)
    try:
        lock = _read_lock(path)
    except LockError as fault:
        return marked(plan, LockCheck(path.name, "invalid", None, (fault.message,)))
    plan = _with_locked_wide_order(_with_locked_spelling(plan, lock.plan), lock.plan)
    plan = replace(plan, locked_random=lock.plan.variables.random)
    current = resolved_spec(plan)
    departures = [] if current == lock.spec else plan_differences(lock.spec, current, lock.plan.release)
    if _departs_by_slope_default(plan, lock.plan):
        departures.append(SLOPE_DEFAULT_CHANGED)
    return marked(plan, LockCheck(path.name, "departs" if departures else "matches", lock.digest, tuple(departures)))


def _with_locked_spelling(plan: Plan, locked: Plan) -> Plan:
    """The plan with `success` and the filters spelt as in the lock, where both mean the same, as `2.0` and `2` do.

    The digest covers the spelling, and cannot stop doing so without changing the digests that were published.
    """
    distinct = plan.recipe.read.similar_labels == "distinct"  # then 2 and 2.0 can be two labels

    def meaning(value: str) -> object:
        if value.lower() in ("true", "false"):
            return value.lower()
        number = label_number(value)
        return value if number is None or distinct else number

    def filter_meaning(test: Filter) -> object:
        return test.column, test.test, frozenset(map(meaning, test.values))

    def respelt(tests: Iterable[Filter], locked_tests: Iterable[Filter]) -> tuple[Filter, ...]:
        spellings = {filter_meaning(test): test.values for test in locked_tests}
        return tuple(replace(test, values=spellings.get(filter_meaning(test), test.values)) for test in tests)

    recipe, success, rules = plan.recipe, plan.recipe.success, list(plan.recipe.exclude)
    for position, (rule, other) in enumerate(zip(recipe.exclude, locked.recipe.exclude, strict=False)):
        if isinstance(rule, RowRule) and isinstance(other, RowRule):
            rules[position] = replace(rule, tests=respelt(rule.tests, other.tests))
    if success and locked.recipe.success and meaning(success) == meaning(locked.recipe.success):
        success = locked.recipe.success
    where = respelt(recipe.where, locked.recipe.where)
    return replace(plan, recipe=replace(recipe, where=where, exclude=tuple(rules), success=success))


def _with_locked_wide_order(plan: Plan, locked: Plan) -> Plan:
    """The plan with its wide columns in the lock's order. The digest ignores it, but `sequential` follows the rows."""
    if plan.recipe.wide != locked.recipe.wide:
        return plan
    return replace(plan, recipe=replace(plan.recipe, wide=locked.recipe.wide))


def _departs_by_slope_default(plan: Plan, locked: Plan) -> bool:
    """Whether a slope has another scale than in the lock only because its default has changed since."""
    scales = plan.scales
    has_new_default = not scales.slope_stated and scales.slope != scales.random
    if locked.release >= SLOPE_CLASS or not has_new_default:
        return False
    slopes = terms_set_by("slope", scales, plan)
    return any(term in locked.effects and locked.scale(term) == scales.random for term in slopes)


def marked(plan: Plan, check: LockCheck | None) -> Plan:
    """The plan with `check` and its warnings, in place of those of any earlier comparison with a lock."""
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
    """The error that lists how the plan fails its lock."""
    assert plan.lock is not None
    fault = "the plan departs from this lock" if plan.lock.status == "departs" else "this lock cannot be trusted"
    lines = [f"{fault}:", *(f"  - {departure}" for departure in plan.lock.departures), remedy]
    return LockError("\n".join(lines), Place(str(plan.lock_file)))


def _read_lock(path: Path) -> _Lock:
    """Read a lock, and refuse one that is damaged or was edited."""
    try:
        content = json.loads(decode(path.read_bytes()))
        version, digest, spec = content["schema_version"], content["digest"], content["spec"]
    except OSError as error:
        raise LockError(f"it cannot be read ({error.strerror})") from None
    except (ValueError, TypeError, KeyError, RecursionError):
        raise LockError("it is damaged, or was not written by `bfmix lock`") from None
    if version != SCHEMA_VERSION:
        raise LockError(f"it has format version {version}, and this bfmix reads version {SCHEMA_VERSION}")
    release = release_of(content.get("bfmix"))
    try:
        intact = isinstance(spec, dict) and plan_digest(spec, release) == digest
    except SpecError as error:
        raise LockError(f"the plan in it is not valid ({error.message.rstrip('.')})") from None
    if not intact:
        raise LockError("it was edited: the plan in it does not have the digest that it states")
    return _Lock(digest, spec, build_plan(spec, release=release))
