"""Guessing the fixed factors and the covariates.

A manipulation within participants gives everyone its levels about equally often. One between participants makes groups
of about equal size, which a browser or a handedness seldom does. Names decide among the columns that look alike.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bfmix.analyses.init import vocabulary as words
from bfmix.analyses.init.level_order import time_order
from bfmix.analyses.init.survey import (
    MOST_LEVELS,
    Profile,
    cell_count,
    complete,
    cross_table,
    determines,
    equivalent,
    is_balanced,
    names_of,
    unevenness,
)
from bfmix.analyses.init.units import names_identifiers
from bfmix.errors import listing

MOST_FACTORS = 3  # more would make a first run slow and its tables long; a manipulation between people may be a fourth
_MOST_CODES = 4  # a column with more distinct numbers is more likely a measure than a factor
_WELL_FILLED = 0.8  # a predictor with more gaps costs too many rows
_EQUAL_GROUPS = 0.75  # the smallest group over the largest, if people were assigned to them
_SIZEABLE_GROUPS = 0.25
_FEWEST_TO_CUT = 50  # values of a response; with fewer, groups may just touch by chance
_BEHAVIOUR = 3.0  # an `unevenness` that no random assignment of trials gives

_MANY_GAPS = "Could be a factor, but is empty in many rows"
POSSIBLE_COVARIATE = "Numbers, which could be a covariate or another response"


@dataclass
class Predictors:
    """Sorts the columns that have no role yet. Each ends as a factor, as a covariate, or in `left_out`."""

    columns: Sequence[Profile]
    response: Profile
    units: Sequence[Profile]
    doubts: list[str]
    left_out: dict[str, str] = field(default_factory=dict)  # column -> reason

    @property
    def participants(self) -> Profile | None:
        return self.units[0] if self.units else None

    def guess_factors(self, stacked: Sequence[Profile]) -> list[Profile]:
        """The `stacked` factors, which `wide` made, are always among them."""
        candidates = [column for column in self.columns if column not in stacked and self._admit(column)]
        candidates = [column for column in candidates if not self._is_product(column, candidates)]
        within = [column for column in candidates if not self._is_between(column)]
        between = [column for column in candidates if column not in within]
        factors = list(stacked)
        self._add_within(within, factors)
        return [*self._add_between(between, factors), *(each for each in factors if each not in between)]

    def guess_covariates(self, factors: Sequence[Profile]) -> list[Profile]:
        """A time that runs within each participant if no factor does; else one measure if there is no factor at all."""
        measures = [
            column
            for column in self.columns
            if column not in factors
            and self.reason(column) == POSSIBLE_COVARIATE
            and column.filled_share >= _WELL_FILLED
        ]
        if all(map(self._is_between, factors)):
            times = [each for each in measures if each.called(words.TIME) and not self._is_between(each)]
            if times:
                return times[:1]
        return [] if factors else measures[:1]

    def reason(self, column: Profile) -> str:
        """Why a column is not used."""
        return self.left_out.get(column.name) or self._no_factor(column) or "Could be a factor"

    def _is_between(self, column: Profile) -> bool:
        return self.participants is None or determines(self.participants, column)

    def _admit(self, column: Profile) -> bool:
        return self._no_factor(column) is None

    def _no_factor(self, column: Profile) -> str | None:
        """Why a column cannot be a factor, if it cannot."""
        if column.distinct < 2:
            return "Constant or empty in the rows used"
        if "`" in column.name:
            return "A formula cannot spell a name with a backtick"
        for unit in self.units:
            if equivalent(column, unit):
                return f"The same grouping as {unit.name}"
        few = column.distinct <= min(MOST_LEVELS, column.filled / 2)
        if few and any(determines(column, unit) for unit in self.units):
            return "Each of its values belongs to one participant or item"
        if few and _names_condition(column):
            return None
        if few and _cuts(column, self.response):
            return f"Made by cutting {self.response.name} into ranges"
        if column.called(words.ACCURACY | words.ERROR | words.ANSWER) and not column.called({"type"}):
            return "Answers or their accuracy, which are outcomes"
        # "trial_type" and a "block" with labels such as easy and hard say what a trial was, and not when.
        says_what = few and (column.called({"type"}) or (column.labelled and not any(map(_has_digit, column.labels))))
        is_session = few and column.called({"session"})
        if column.called(words.COUNTER | words.SITTING) and not (says_what or is_session):
            return "Counts trials or blocks"
        if column.called(words.LOGISTICS) or names_identifiers(column):
            return "Records how the study was run"
        if few and (column.labelled or column.distinct <= _MOST_CODES or self._is_designed(column)):
            return None
        return "Text with too many values for a factor" if column.labelled else POSSIBLE_COVARIATE

    def _is_designed(self, column: Profile) -> bool:
        """Whether numbers such as set sizes or doses come equally often, as those of a measure do not."""
        if self.participants is None or self._is_between(column):
            return self._evenness(column) == 1 and not column.called(words.BACKGROUND)
        is_bare_counter = column.counts_up and not column.called(words.TIME)
        is_even = bool(column.counts.min() >= column.counts.max() / 2)
        return is_even and is_balanced(column, self.participants) and not is_bare_counter

    def _is_product(self, column: Profile, candidates: Sequence[Profile]) -> bool:
        """Whether a column only names the cells of two others, which then make the better factors."""
        parts = [other for other in candidates if other.distinct < column.distinct and determines(column, other)]
        for first, second in itertools.combinations(parts, 2):
            if first.distinct * second.distinct == column.distinct == cell_count([first, second]):
                self.left_out[column.name] = f"Combines {first.name} and {second.name}"
                return True
        return False

    def _add_within(self, candidates: Sequence[Profile], factors: list[Profile]) -> None:
        if self.participants is None:
            return
        spread = {column: unevenness(column, self.participants) for column in candidates}
        weakness = {column: self._weakness(column, spread[column], candidates) for column in candidates}

        def rank(column: Profile) -> tuple[bool, ...]:
            # What changes from block to block was set on purpose; what changes with each trial may only be varied.
            is_trialwise = column.runs > column.filled / 5
            is_drawn = spread[column] > 0.5
            return bool(weakness[column]), not _names_condition(column), not column.labelled, is_drawn, is_trialwise

        rivals = []
        for column in sorted(candidates, key=rank):
            reason = self._clash(column, factors) or (weakness[column] if factors else None)
            if reason is None and len(factors) < MOST_FACTORS:
                factors.append(column)
                continue
            self.left_out[column.name] = reason or f"Could be a factor, but a draft has {MOST_FACTORS} at most"
            is_implied = any(determines(factor, column) for factor in factors)
            if weakness[column] in (None, _MANY_GAPS) and not is_implied:
                rivals.append(column)
        if rivals:
            self.doubts.append(
                f"Left out, though varying within participants as a factor does: {listing(names_of(rivals))}. "
                "The spec says why. Choose with --factors."
            )
        self._doubt_agreement(candidates)

    def _doubt_agreement(self, candidates: Sequence[Profile]) -> None:
        """In a Stroop or flanker task without a column of conditions, the factor is whether two others agree."""
        if any(map(_names_condition, candidates)):
            return
        for first, second in itertools.combinations(candidates, 2):
            if first.labelled and first.distinct > 2 and set(first.labels) == set(second.labels):
                self.doubts.append(
                    f'"{first.name}" and "{second.name}" have the same values. If the factor is whether they agree, '
                    f"add it as in `derive: {{congruent: {{same: [{first.name}, {second.name}]}}}}`."
                )
                return

    def _weakness(self, column: Profile, spread: float, candidates: Sequence[Profile]) -> str | None:
        """Why a column that varies within participants is a factor only if there is no other."""
        if _names_condition(column):
            return None
        if column.filled_share < _WELL_FILLED:
            return _MANY_GAPS
        for condition in filter(_names_condition, candidates):
            if partner := next((other for other in candidates if _make_up(column, other, condition)), None):
                return f"Together with {partner.name}, it makes up {condition.name}"
        if column.called({"session"}) and (not column.labelled or any(map(_has_digit, column.labels))):
            return "Could be a factor; the sessions are pooled"
        if column.called(words.ITEM) and column.distinct > 2:
            return "Could be a factor, but seems to name stimuli"
        if spread > _BEHAVIOUR:
            return "Could be a factor, but its shares differ between participants, as those of answers do"
        return None

    def _add_between(self, candidates: Sequence[Profile], factors: list[Profile]) -> list[Profile]:
        evenness = {column: self._evenness(column) for column in candidates}
        named = [column for column in candidates if _names_condition(column)]
        traits = [column for column in candidates if column.called(words.BACKGROUND) and column not in named]
        unknown = [column for column in candidates if column not in named and column not in traits]
        unknown.sort(key=lambda column: (evenness[column] < _EQUAL_GROUPS, not column.labelled))
        is_raw_export = any(column.called(words.LOGISTICS - {"year"}) for column in self.columns)
        limit = max(MOST_FACTORS, min(len(factors), MOST_FACTORS) + 1)

        def is_wanted(column: Profile) -> bool:
            if column in named or not factors:
                return True
            if column.filled_share < _WELL_FILLED:
                return False
            if column in traits:
                is_studied = evenness[column] >= _SIZEABLE_GROUPS and not is_raw_export
                return column.called(words.SEX) and is_studied and not named and (not chosen or evenness[column] > 0.9)
            if named:
                return evenness[column] > 0.9 and all(_crosses_evenly(column, other) for other in chosen)
            return evenness[column] >= (_EQUAL_GROUPS if chosen else _SIZEABLE_GROUPS)

        chosen: list[Profile] = []
        rivals = []
        for column in [*sorted(named, key=lambda each: not each.labelled), *unknown, *traits]:
            clash = self._clash(column, factors)
            if not clash and len(factors) < limit and is_wanted(column):
                chosen.append(column)
                factors.append(column)
                continue
            kind = "a trait of the participants" if column in traits else "a factor"
            self.left_out[column.name] = clash or f"Could be {kind}, but does not stand out as the manipulation"
            is_plausible = column in named or (column in unknown and evenness[column] >= _SIZEABLE_GROUPS)
            if is_plausible and not any(equivalent(column, factor) for factor in factors):
                rivals.append(column)
        self._doubt_between(chosen, rivals, [column for column in chosen if column in traits])
        return chosen

    def _doubt_between(self, chosen: Sequence[Profile], rivals: Sequence[Profile], traits: Sequence[Profile]) -> None:
        are_several = self.participants is not None and len(chosen) > 1 and not all(map(_names_condition, chosen))
        if rivals or traits or are_several:
            others = f" Left out: {listing(names_of(rivals))}." if rivals else ""
            self.doubts.append(
                "The data do not show what was manipulated between participants. "
                f"Taken: {listing(names_of(chosen)) or 'nothing'}.{others} Choose with --factors."
            )

    def _evenness(self, column: Profile) -> float:
        """The size of the smallest group over that of the largest, in participants."""
        sizes = column.counts
        if self.participants is not None:
            sizes = np.count_nonzero(cross_table(self.participants, column), axis=0)
        return float(sizes.min() / sizes.max()) if sizes.min() > 1 else 0.0

    def _clash(self, column: Profile, factors: Sequence[Profile]) -> str | None:
        """Why a column cannot stand beside these factors. With an empty cell, one would partly stand for another."""
        for factor in factors:
            if equivalent(column, factor):
                return f"The same grouping as {factor.name}"
        together = [*factors, column]
        cells = cell_count(together)
        if cells < math.prod(each.distinct for each in together):
            return "Could be a factor, but would leave empty cells beside the others"
        if cells >= np.count_nonzero(complete(together)):
            return "Could be a factor, but would leave one row in each cell"
        return None


def _names_condition(column: Profile) -> bool:
    """Whether the column's name or its labels speak of a manipulation. Those of "age_group" do not."""
    if column.called(words.BACKGROUND | words.LOGISTICS):
        return False
    if column.called(words.CONDITION):
        return True
    return column.labelled and bool(column.levels_called(words.CONDITION_LABELS).any() or time_order(column.labels))


def _make_up(first: Profile, second: Profile, condition: Profile) -> bool:
    """Whether two columns settle a condition that neither does alone, as a word and its colour settle congruency."""
    if first is second or any(determines(column, condition) for column in (first, second)):
        return False
    return cell_count([first, second, condition]) == cell_count([first, second])


def _cuts(column: Profile, response: Profile) -> bool:
    """Whether a column's values are adjoining ranges of the response. A strong effect leaves overlap, or else a gap."""
    if response.numbers is None or response.distinct < _FEWEST_TO_CUT or not determines(response, column):
        return False
    ranges = pd.Series(response.numbers).groupby(column.codes).agg(["min", "max"]).sort_values("min").to_numpy()
    gaps = ranges[1:, 0] - ranges[:-1, 1]
    return bool(((gaps > 0) & (gaps < 0.02 * np.ptp(ranges))).all())


def _crosses_evenly(first: Profile, second: Profile) -> bool:
    table = cross_table(first, second)
    return bool(table.min() >= _EQUAL_GROUPS * table.max())


def _has_digit(label: str) -> bool:
    return any(character.isdigit() for character in label)
