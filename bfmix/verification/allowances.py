"""How far a saved value may lie from its recomputation, for each quantity.

Within one release, allowances come from the recomputed errors alone, since the saved ones may have been edited.
Another release may have sampled a value that is now exact, so its saved errors count too, up to a ceiling.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bfmix.inference.status import Status
from bfmix.inference.tables.description import Field, Quantity, Record, Row
from bfmix.inference.tables.estimates import LEVEL, WEIGHTS
from bfmix.spec.plan import Plan

MARGIN = 4 * math.sqrt(2)  # four standard errors of the difference between two computations
ROUNDING = 1e-6  # in a log, between machines
ERROR_RATIO = 4  # between the errors of two computations, one of which may have used more points
OPTIMISER_SLACK = 1e-4

# The ceiling on the saved errors of another release.
TOLERANCES_CREDITED = 1.5  # an error that combines two within the tolerance is under this many tolerances
MOST_CREDITED = 0.05  # where the tolerance was missed, or does not apply because of an order constraint
UNDERSTATEMENT = 3  # a saved error is itself an estimate, and among thousands some are this much too small
BOUND_ERROR = 0.25  # a bound states no error, but moves with the number of draws and with the few that kept the order

# Between two sets of posterior draws.
DRAWS_MARGIN = 6 * math.sqrt(2)  # among the thousands of individual estimates, chance exceeds four standard errors
QUANTILE_ERROR = 2  # times a quantile's distance from the median, over the root of the draws: 1.4 for a normal
DRAWS_SLACK = 32  # draws are dealt to the models in small blocks

_WORDING = (Quantity.PROSE, Quantity.SENTENCES, Quantity.METHOD, Quantity.DOUBT)
_FROM_DRAWS = (Quantity.MEAN, Quantity.SD, Quantity.QUANTILE, Quantity.DRAW_ERROR)


@dataclass(frozen=True)
class RowPair:
    """A saved row and its recomputation."""

    record: Record
    saved: Row
    fresh: Row
    follows_draws: bool = False  # whether other posterior draws would make the two incomparable

    def of_draws(self) -> "RowPair":
        return replace(self, follows_draws=True)

    def agreement(self, *quantities: Quantity) -> list[bool]:
        """For each value of these quantities other than 0, whether the two are equal but for rounding."""
        floor = 1e-9 if Quantity.LOG_BF in quantities else 0
        return [
            is_number(self.saved[key]) and math.isclose(self.saved[key], self.fresh[key], rel_tol=1e-11, abs_tol=floor)
            for key in self.record.keys(*quantities)
            if self.fresh.get(key) and self.saved.get(key) is not None
        ]

    @property
    def same_points(self) -> bool:
        """Whether the Bayes factors are equal, as they are only if they come from the same points."""
        return all(self.agreement(Quantity.LOG_BF))

    @property
    def same_draws(self) -> bool:
        """Whether the row's estimates come from the same draws. One edited number does not hide that."""
        agreement = self.agreement(Quantity.MEAN, Quantity.SD) or self.agreement(Quantity.QUANTILE)
        return 2 * sum(agreement) >= len(agreement)


class Allowances:
    """The allowances for one saved result, given all its rows."""

    def __init__(self, plan: Plan, pairs: Sequence[RowPair], *, same_release: bool) -> None:
        self._plan, self._pairs, self._same_release = plan, pairs, same_release

    @cached_property
    def same_draws(self) -> bool:
        """Whether all estimates come from the same posterior draws."""
        return all(pair.same_draws for pair in self._pairs if pair.saved != pair.fresh)

    def excuses(self, field: Field, pair: RowPair) -> bool:
        """Whether two unequal values of this column need no further comparison."""
        saved, fresh = pair.saved.get(field.key), pair.fresh.get(field.key)
        # Residuals state no error, and have no bound: the least change in the fit can swap the high and the low cells.
        if (pair.follows_draws or field.follows_draws or field.holds is Quantity.RESIDUAL) and not self.same_draws:
            return True
        if field.redefined_in and self._plan.release < field.redefined_in:
            return True
        if field.holds in (Quantity.MEAN, Quantity.SD, Quantity.DRAW_ERROR) and None in (saved, fresh):
            # Whether the tails are too heavy for a mean is judged from the draws, by a rule that releases refine.
            return not self._same_release or not any(pair.agreement(Quantity.QUANTILE))
        if field.holds is Quantity.MODELS:
            return isinstance(saved, list) and sorted(map(str, saved)) == sorted(fresh or ())
        if self._same_release:
            return False
        if field.holds in (Quantity.OUTCOME, Quantity.HELD):
            return _decided_only_once(pair)
        if field.holds is Quantity.STATUS:
            return Status.IMPRECISE in (saved, fresh)
        return field.holds in _WORDING

    def allowed(self, field: Field, key: str, pair: RowPair) -> float:
        """The largest difference between the two numbers under this key that does not count."""
        value = pair.fresh[key]
        match field.holds:
            case Quantity.COUNT | Quantity.STATUS:
                return 0.0
            case Quantity.CRITERION:
                return OPTIMISER_SLACK + 1e-10 * abs(value)
            case Quantity.STATISTIC | Quantity.P_VALUE:
                return ROUNDING * abs(value) + (1e-12 if field.holds is Quantity.STATISTIC else 0)
            case Quantity.LOG_BF:
                return MARGIN * self._error(field, pair) + ROUNDING + 1e-10 * abs(value)
            case Quantity.LOG_ERROR:
                return self._of_error(pair.saved[key], value, pair.same_points)
            case Quantity.POSTERIOR:
                return value * (1 - value) * self._factor(field, pair) + 1e-9 * value + 1e-300
            case Quantity.ORDER_PROBABILITY:
                return value * self._factor(field, pair)
            case Quantity.DRAWS:
                return 0.0 if self.same_draws else DRAWS_SLACK + value * self._factor(field, pair)
            case Quantity.RESIDUAL:
                return ROUNDING * max(abs(value), 1)
            case quantity if quantity in _FROM_DRAWS:
                return self._of_estimate(field, pair)
        return 1e-9 * abs(value)

    def _error(self, field: Field, pair: RowPair) -> float:
        """The standard error of a log, or of the log odds of a probability."""
        if not self._same_release and _is_bound(field, pair):
            return BOUND_ERROR
        if field.error not in pair.fresh:
            return self._unstated_error
        return self._credited(pair.saved.get(field.error), pair.fresh[field.error] or 0.0)

    def _factor(self, field: Field, pair: RowPair) -> float:
        return math.expm1(MARGIN * min(self._error(field, pair), 1) + ROUNDING)

    def _credited(self, saved: Any, fresh: float) -> float:
        """The larger of two errors, as far as the saved one can be trusted."""
        if self._same_release or not is_number(saved):
            return fresh
        cautious = max(saved, min(UNDERSTATEMENT * saved, self._plan.tolerance))
        return max(fresh, min(cautious, max(self._ceiling, ERROR_RATIO * fresh)))

    @cached_property
    def _ceiling(self) -> float:
        """The largest error that the saved result can have had."""
        usual = TOLERANCES_CREDITED * self._plan.tolerance
        flagged = any(pair.saved.get("imprecise") is True for pair in self._pairs)
        return max(usual, MOST_CREDITED) if flagged or any(model.order for model in self._plan.models) else usual

    @cached_property
    def _unstated_error(self) -> float:
        """For a value without an error beside it. It combines at most two errors, neither above the largest."""
        if any(pair.record is WEIGHTS for pair in self._pairs):  # an estimate states no error of any model
            return self._plan.tolerance if self.same_draws else self._ceiling
        errors = [
            (pair.saved.get(key), pair.fresh.get(key))
            for pair in self._pairs
            for key in pair.record.keys(Quantity.LOG_ERROR)
        ]
        return math.sqrt(2) * self._credited(_largest(saved for saved, _ in errors), _largest(e for _, e in errors))

    def _of_error(self, saved: float, fresh: float, same_points: bool) -> float:
        if same_points and self._same_release:
            return ROUNDING + 0.01 * fresh
        lowest, highest = fresh / ERROR_RATIO, fresh * ERROR_RATIO
        if not (same_points or self._same_release):  # another method has an unrelated error
            lowest, highest = 0, max(highest, self._ceiling)
        return ROUNDING + (highest - fresh if saved > fresh else fresh - lowest)

    def _of_estimate(self, field: Field, pair: RowPair) -> float:
        row, value = pair.fresh, pair.fresh[field.key]
        error_key = field.error or field.key
        quantiles = [
            row[each.key] for each in pair.record if each.holds is Quantity.QUANTILE and each.error == error_key
        ]
        lower, median, upper = sorted(quantiles)
        error = row[error_key] or 0.0
        spread = max((upper - lower) / 4, error * math.sqrt(self._samples))
        if pair.same_draws:
            if field.holds is Quantity.DRAW_ERROR and not self._same_release:
                return value / 2  # the formula for it may have changed
            return ROUNDING * spread + 1e-9 * abs(value)
        # A term has draws other than 0 only from the models that include it.
        share = max(row.get("inclusion") or 1.0, (1 - LEVEL) / 2) if row.get("average") == "all models" else 1.0
        if field.holds is Quantity.DRAW_ERROR:
            return (ERROR_RATIO - 1) * value / share
        if field.holds is Quantity.QUANTILE:
            error = max(error, QUANTILE_ERROR * max(abs(value - median), spread) / math.sqrt(self._samples)) / share
        elif field.holds is Quantity.SD:
            error *= ERROR_RATIO / share  # an SD rests on the tails, which are rarely drawn
        return DRAWS_MARGIN * error + ROUNDING * spread

    @cached_property
    def _samples(self) -> int:
        return next(pair.fresh["samples"] for pair in self._pairs if "samples" in pair.fresh)


def is_number(value: Any) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) < 1e300)


def _largest(values: Iterable[Any]) -> float:
    return max((value for value in values if is_number(value) and math.isfinite(value)), default=0.0)


def _is_bound(field: Field, pair: RowPair) -> bool:
    """Whether either computation gives only a bound. If its own flag is nested elsewhere, any in the row counts."""
    if field.bound is None:
        return False
    flags = [field.bound] if field.bound in pair.fresh else pair.record.keys(Quantity.BOUND)
    return any(row.get(flag) for row in (pair.saved, pair.fresh) for flag in flags)


def _decided_only_once(pair: RowPair) -> bool:
    """Whether numerical error left a decision open in one computation, and not in the other."""
    doubts = pair.record.keys(Quantity.DOUBT)
    undecided = [
        any(row.get(key) is True for key in doubts) and row.get("outcome") == "inconclusive"
        for row in (pair.saved, pair.fresh)
    ]
    return undecided.count(True) == 1
