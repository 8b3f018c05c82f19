"""Choosing the factors between participants, among the columns that are constant within each.

Assignment makes groups of about equal size, which a handedness or a language seldom does. Since two experimenters may
also test half of the people each, names and labels count too. Whatever stays open becomes a doubt.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from bfmix.analyses.init import vocabulary as words
from bfmix.analyses.init.relations import MOST_FACTORS, NO_ROOM, WELL_FILLED, clash, names_condition
from bfmix.analyses.init.survey import Profile, cross_table, equivalent
from bfmix.errors import listing

# The size of the smallest group over that of the largest
_EQUAL = 0.9
_NEARLY_EQUAL = 0.75
_SIZEABLE = 0.25


class Hint(IntEnum):
    """What the name and labels of a column say of it, from the most likely manipulation to the least."""

    CONDITION = 0
    NOTHING = 1
    PROCEDURE = 2  # such as an order or a version, which may be counterbalanced or be the point of the study
    TRAIT = 3


_NOT_WANTED = {
    Hint.PROCEDURE: "Could be a factor, but seems to record the counterbalancing or the procedure",
    Hint.TRAIT: "Could be a factor, but seems to describe the participants and not a manipulation",
}


@dataclass(frozen=True, eq=False)
class Grouping:
    """A column that divides the participants into a few groups."""

    column: Profile
    hint: Hint
    sizes: np.ndarray

    @classmethod
    def of(cls, column: Profile, participants: Profile | None) -> "Grouping":
        sizes = column.counts if participants is None else np.count_nonzero(cross_table(participants, column), axis=0)
        if names_condition(column):
            return cls(column, Hint.CONDITION, sizes)
        if column.called(words.BACKGROUND):
            return cls(column, Hint.TRAIT, sizes)
        return cls(column, Hint.PROCEDURE if column.called(words.PROCEDURE) else Hint.NOTHING, sizes)

    @property
    def evenness(self) -> float:
        return float(self.sizes.min() / self.sizes.max()) if self.sizes.min() > 1 else 0.0

    @property
    def could_be_assigned(self) -> bool:
        """Whether the groups are as equal as assignment by lot would leave them: chi-squared under twice its df."""
        chi_squared = float(((self.sizes - self.sizes.mean()) ** 2).sum() / self.sizes.mean())
        return self.evenness >= _NEARLY_EQUAL or (self.evenness > 0 and chi_squared < 2 * (len(self.sizes) - 1))


def choose_between(
    groupings: Sequence[Grouping],
    within: Sequence[Profile],
    is_raw_export: bool,
    left_out: dict[str, str],
    doubts: list[str],
) -> list[Profile]:
    """The factors to add to those `within`. A raw export has traits such as sex whether or not they are studied."""
    room = max(MOST_FACTORS, min(len(within), MOST_FACTORS) + 1) - len(within)
    chosen: list[Grouping] = []
    rivals: list[Grouping] = []
    for grouping in sorted(groupings, key=_rank):
        column, factors = grouping.column, [*within, *(each.column for each in chosen)]
        reason = clash(column, factors)
        if reason is None and factors and not _is_wanted(grouping, chosen, is_raw_export):
            reason = _NOT_WANTED.get(grouping.hint, "Could be a factor, but does not stand out as the manipulation")
        if reason is None and len(chosen) < room:
            chosen.append(grouping)
            continue
        left_out[column.name] = reason or NO_ROOM
        if _is_rival(grouping, chosen) and not any(equivalent(column, factor) for factor in factors):
            rivals.append(grouping)

    hints = {grouping.hint for grouping in chosen}
    is_one_of_several = (bool(within) or is_raw_export) and len(chosen) > 1 and Hint.NOTHING in hints
    if rivals or is_one_of_several or not hints.isdisjoint({Hint.PROCEDURE, Hint.TRAIT}):
        taken = listing(grouping.column.name for grouping in chosen) or "nothing"
        others = f" Left out: {listing(grouping.column.name for grouping in rivals)}." if rivals else ""
        doubts.append(
            f"The data do not show what was manipulated between participants. Taken: {taken}.{others} "
            "Choose with --factors."
        )
    return [grouping.column for grouping in chosen]


def _rank(grouping: Grouping) -> tuple[int, bool, bool]:
    return grouping.hint, grouping.evenness < _NEARLY_EQUAL, not grouping.column.labelled


def _is_wanted(grouping: Grouping, chosen: Sequence[Grouping], is_raw_export: bool) -> bool:
    if grouping.hint == Hint.CONDITION:
        return True
    if grouping.hint == Hint.PROCEDURE or grouping.column.filled_share < WELL_FILLED:
        return False
    has_condition = any(each.hint == Hint.CONDITION for each in chosen)
    if grouping.hint == Hint.TRAIT:
        if grouping.column.called({"age"}) and (grouping.column.labelled or grouping.column.called(words.CONDITION)):
            return grouping.evenness >= _NEARLY_EQUAL  # age groups of equal size were recruited to be compared
        is_studied = grouping.column.called(words.SEX) and not is_raw_export and not has_condition
        return is_studied and grouping.evenness >= (_EQUAL if chosen else _SIZEABLE)
    if has_condition:  # then only a second manipulation, crossed with the first by design
        tables = [cross_table(grouping.column, each.column) for each in chosen]
        return grouping.evenness > _EQUAL and all(table.min() >= _NEARLY_EQUAL * table.max() for table in tables)
    return grouping.could_be_assigned or (not chosen and grouping.evenness >= _SIZEABLE)


def _is_rival(grouping: Grouping, chosen: Sequence[Grouping]) -> bool:
    """Whether a column that is left out could well be the manipulation."""
    if grouping.hint == Hint.PROCEDURE:
        return not chosen and grouping.could_be_assigned
    return grouping.hint == Hint.CONDITION or (grouping.hint == Hint.NOTHING and grouping.evenness >= _SIZEABLE)
