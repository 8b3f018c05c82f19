"""Where a saved result differs from its recomputation by more than numerical error.

Every allowance comes from the recomputed errors, since the saved ones may have been edited.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

MARGIN = 4 * math.sqrt(2)  # four standard errors of the difference between two computations
ROUNDING = 1e-6  # in a log, between machines
ERROR_RATIO = 4  # between the errors of two computations, one of which may have used more points
OPTIMISED = ("log_likelihood", "aic", "bic", "delta_aic", "delta_bic")
OPTIMISER_SLACK = 1e-4
PROSE = ("warnings", "audit", "reason", "coding")  # which another release may word differently
ABSENT = "(absent)"


@dataclass(frozen=True)
class Difference:
    where: str
    saved: Any
    recomputed: Any
    allowed: float | None = None


def differences(saved: Mapping[str, Any], fresh: Mapping[str, Any], *, same_release: bool) -> Iterator[Difference]:
    """A result of another release may lack the newer fields of a table or section, but never a whole one."""

    def in_mapping(where: str, old: Mapping, new: Mapping, outer: Mapping) -> Iterator[Difference]:
        for key in {**new, **old}:
            here = f"{where}.{key}" if where else key
            if not same_release and (key in PROSE or (where and key not in old)):
                continue
            if key not in old or key not in new:
                yield Difference(here, old.get(key, ABSENT), new.get(key, ABSENT))
            elif isinstance(new[key], float) and _is_number(old[key]):
                allowed = _allowance(key, old, new, outer)
                if not abs(old[key] - new[key]) <= allowed:
                    yield Difference(here, old[key], new[key], allowed)
            else:
                yield from in_value(here, old[key], new[key], new)

    def in_value(where: str, old: Any, new: Any, outer: Mapping) -> Iterator[Difference]:
        if old == new:
            return
        if isinstance(old, dict) and isinstance(new, dict):
            yield from in_mapping(where, old, new, outer)
        elif isinstance(old, list) and isinstance(new, list) and any(isinstance(row, dict) for row in (*new, *old)):
            if len(old) != len(new):
                yield Difference(f"{where}, number of rows", len(old), len(new))
                return
            for number, (old_row, new_row) in enumerate(zip(old, new, strict=True), 1):
                yield from in_value(
                    f"{where}[{new_row.get('name', new_row.get('term', number))}]", old_row, new_row, {}
                )
        else:
            yield Difference(where, old, new)

    return in_mapping("", saved, fresh, {})


def _is_number(value: Any) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) < 1e300)


def _allowance(key: str, old: Mapping, new: Mapping, outer: Mapping) -> float:
    value = new[key]
    if key in OPTIMISED:
        return OPTIMISER_SLACK + 1e-10 * abs(value)
    if key.startswith("error") or key.endswith("_error"):
        # Equal values come from the same points, and then the errors must be equal too.
        same_points = all(_same(old.get(name), number) for name, number in new.items() if _is_log_bf(name))
        if same_points:
            return ROUNDING + 0.01 * value
        return ROUNDING + value * (ERROR_RATIO - 1 if old[key] > value else 1 - 1 / ERROR_RATIO)
    if _is_log_bf(key):
        return MARGIN * _error_of(key, new) + ROUNDING + 1e-10 * abs(value)
    if key.endswith("_probability"):  # of a model's constraint, whose error is part of the model's
        return value * (math.expm1(MARGIN * min(_error_of("log_bf_intercept", outer or new), 1)) + ROUNDING)
    if key.startswith("posterior"):  # the error belongs to its log odds
        spread = math.expm1(MARGIN * min(_error_of(key, new), 1) + ROUNDING)
        return value * (1 - value) * spread + 1e-9 * value + 1e-300
    return (ROUNDING if key in ("f", "p") else 1e-9) * abs(value)


def _same(old: Any, new: Any) -> bool:
    return old == new or (_is_number(old) and _is_number(new) and abs(old - new) <= 1e-9 + 1e-13 * abs(new))


def _error_of(key: str, row: Mapping) -> float:
    """The standard error that goes with a log Bayes factor, or with the log odds of a probability."""
    if key.endswith("_matched"):
        return row.get("error_matched") or 0.0
    own = "log_bf_m_error" if key == "posterior" else f"{key}_error"
    return row.get(own, row.get("error")) or 0.0


def _is_log_bf(key: str) -> bool:
    return "log_bf" in key and not key.endswith("_error")
