"""Guessing the fixed factors and the covariates.

A manipulation within participants gives everyone its levels about equally often, which what people do themselves does
not. Names decide among the columns that look alike.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from bfmix.analyses.init import vocabulary as words
from bfmix.analyses.init.between import Grouping, choose_between
from bfmix.analyses.init.level_order import evident_order
from bfmix.analyses.init.relations import (
    MOST_FACTORS,
    NO_ROOM,
    POSSIBLE_FACTOR,
    WELL_FILLED,
    clash,
    cuts,
    have_same_labels,
    make_up,
    names_condition,
)
from bfmix.analyses.init.survey import (
    MOST_LEVELS,
    Profile,
    cell_count,
    determines,
    equivalent,
    is_balanced,
    names_of,
    unevenness,
)
from bfmix.analyses.init.trials import has_short_first_block
from bfmix.analyses.init.units import may_restart_in, names_identifiers
from bfmix.errors import listing

_MOST_CODES = 4  # a column with more distinct numbers is more likely a measure than a factor
_LONGEST_SCALE = 11  # points, as from 0 to 10
_RARE = 0.15  # a share of the rows; that of invalid cues is usually 0.2 or more
_BY_LOT = 0.5  # an `unevenness` that a fixed list of trials does not give
_BEHAVIOUR = 3.0  # an `unevenness` that no random assignment of trials gives

_MANY_GAPS = "Could be a factor, but is empty in many rows"
_LIKE_ERRORS = "Could be a factor, but one value is rare and comes by chance, as errors do"
_POOLED = "Could be a factor; the sessions are pooled"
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

    def guess_factors(self, certain: Sequence[Profile]) -> list[Profile]:
        """The `certain` factors, such as those that `wide` made, are always among them."""
        candidates = [column for column in self.columns if column not in certain and self._admit(column)]
        candidates = [column for column in candidates if not self._is_product(column, candidates)]
        within = [column for column in candidates if not self._is_between(column)]
        between = [column for column in candidates if column not in within and not self._numbers_members(column)]
        groupings = [Grouping.of(column, self.participants) for column in between]
        factors = list(certain)
        self._add_within(within, factors)
        is_raw_export = any(column.called(words.LOGISTICS - {"year"}) for column in self.columns)
        groups = choose_between(groupings, factors, is_raw_export, self.left_out, self.doubts)
        self.doubts += [
            f'The sessions in "{name}" are pooled. If the groups should differ in their change, add it with --factors.'
            for name, reason in self.left_out.items()
            if groups and reason == _POOLED
        ]
        return [*groups, *factors]

    def agreeing_pair(self) -> tuple[Profile, Profile] | None:
        """Two columns whose agreement is the factor, as in a Stroop task that has no column of conditions."""
        within = [column for column in self.columns if self._admit(column) and not self._is_between(column)]
        for first, second in itertools.combinations(within, 2):
            is_pair = first.distinct > 2 and have_same_labels(first, second) and not evident_order(first.labels)
            if is_pair and not any(names_condition(other) or make_up(first, second, other) for other in within):
                return None if determines(first, second) else (first, second)
        return None

    def guess_covariates(self, factors: Sequence[Profile]) -> list[Profile]:
        """A time that runs within each participant if no factor does; else one measure if there is no factor at all."""
        measures = [
            column
            for column in self.columns
            if column not in factors
            and self.reason(column) == POSSIBLE_COVARIATE
            and column.filled_share >= WELL_FILLED
        ]
        if all(map(self._is_between, factors)):
            times = [each for each in measures if each.called(words.TIME) and not self._is_between(each)]
            if times:
                return times[:1]
        return [] if factors else measures[:1]

    def doubt_short_scales(self, unused: Sequence[Profile]) -> None:
        """A few numbers that change from trial to trial may be ratings, or amounts such as set sizes."""
        scales = [
            column.name
            for column in unused
            if column.distinct <= _LONGEST_SCALE
            and self.reason(column) == POSSIBLE_COVARIATE
            and not (column.counts_up or column.called(words.OUTCOME))  # the doubt about the response names outcomes
            and not any(determines(unit, column) for unit in self.units)
        ]
        if scales and self.units:
            self.doubts.append(
                f"Left out, though varying within participants as ratings or a factor's amounts do: {listing(scales)}. "
                "Choose with --response, --factors or --covariates."
            )

    def reason(self, column: Profile) -> str:
        """Why a column is not used."""
        return self.left_out.get(column.name) or self._no_factor(column) or POSSIBLE_FACTOR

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
        if few and names_condition(column):
            return None
        if few and cuts(column, self.response):
            return f"Made by cutting {self.response.name} into ranges"
        # A column such as "response_hand" or "attention" is part of the design if it is distributed like one.
        is_set = few and self._is_set_by_design(column)
        if column.called(words.ACCURACY | words.ERROR | words.ANSWER) and not (is_set or column.called({"type"})):
            return "Answers or their accuracy, which are outcomes"
        # "trial_type" and a "block" with labels such as easy and hard say what a trial was, and not when.
        says_what = few and (column.called({"type"}) or (column.labelled and not any(map(_has_digit, column.labels))))
        is_session = few and column.called({"session"})
        if column.called(words.COUNTER | words.SITTING) and not (says_what or is_session):
            return "Counts trials or blocks"
        is_logistic = column.called(words.EQUIPMENT) or (column.called(words.PROCEDURE) and not is_set)
        if is_logistic or (names_identifiers(column) and not says_what):
            return "Records how the study was run"
        if few and (column.labelled or column.distinct <= _MOST_CODES or self._has_equal_counts(column)):
            return None
        return "Text with too many values for a factor" if column.labelled else POSSIBLE_COVARIATE

    def _is_set_by_design(self, column: Profile) -> bool:
        if self.participants is not None and not self._is_between(column):
            return is_balanced(column, self.participants)
        if self.participants is None and not column.called(words.PROCEDURE):
            return False  # with one row each, an answer divides people into groups as a manipulation does
        return Grouping.of(column, self.participants).could_be_assigned

    def _has_equal_counts(self, column: Profile) -> bool:
        """Whether numbers such as set sizes or doses come equally often, as those of a measure do not."""
        if self.participants is None or self._is_between(column):
            return Grouping.of(column, self.participants).evenness == 1 and not column.called(words.BACKGROUND)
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

    def _numbers_members(self, column: Profile) -> bool:
        """Whether bare letters or numbers tell apart the members of each cluster, such as pupils 1, 2, 3 of a class."""
        is_bare = all(len(label) == 1 or label.isdigit() for label in column.labels)
        if not is_bare or names_condition(column) or column.called(words.BACKGROUND):
            return False
        for cluster in self.units[1:]:
            member = self.units[0]
            if determines(member, cluster) and cell_count([cluster, column]) == member.distinct:
                self.left_out[column.name] = f"Seems to number each {member.name} within its {cluster.name}"
                self.doubts.append(
                    f'"{column.name}" was left out, since it seems only to number each "{member.name}" within its '
                    f'"{cluster.name}". If its levels mean the same in every one, add it with --factors.'
                )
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
            is_drawn = spread[column] > _BY_LOT
            return bool(weakness[column]), not names_condition(column), not column.labelled, is_drawn, is_trialwise

        rivals = []
        for column in sorted(candidates, key=rank):
            reason = clash(column, factors) or (weakness[column] if factors else None)
            if reason is None and len(factors) < MOST_FACTORS:
                factors.append(column)
                continue
            self.left_out[column.name] = reason or NO_ROOM
            is_implied = any(determines(factor, column) for factor in factors)
            if weakness[column] in (None, _MANY_GAPS, _LIKE_ERRORS) and not is_implied:
                rivals.append(column)
        self.doubts += [
            f'"{factor.name}" was taken to vary within participants, since the same "{self.participants.name}" is in '
            f"several of its groups. If the ids restart in each, remove its slopes and add `nested`."
            for factor in factors
            if factor in candidates and may_restart_in(factor, self.participants)
        ]
        self.doubts += [
            f'"{factor.name}" was taken for a factor. If its levels are different measures, remove it and keep one, '
            f"as with `where: {{{factor.name}: {factor.labels[0]}}}`."
            for factor in factors
            if factor in candidates and factor.called_only(words.VARIABLE)
        ]
        if rivals:
            self.doubts.append(
                f"Left out, though varying within participants as a factor does: {listing(names_of(rivals))}. "
                "The spec says why. Choose with --factors."
            )

    def _weakness(self, column: Profile, spread: float, candidates: Sequence[Profile]) -> str | None:
        """Why a column that varies within participants is a factor only if there is no other."""
        if names_condition(column):
            return None
        if column.filled_share < WELL_FILLED:
            return _MANY_GAPS
        for partner, condition in itertools.permutations(candidates, 2):
            is_condition = names_condition(condition) or have_same_labels(column, partner)
            if is_condition and make_up(column, partner, condition):
                return f"Together with {partner.name}, it makes up {condition.name}"
        if column.called({"session"}) and (not column.labelled or any(map(_has_digit, column.labels))):
            return _POOLED
        has_phases = column.labelled and column.distinct > 2  # such as habituation, acquisition and extinction
        if not has_phases and self.participants is not None and has_short_first_block(column, self.participants):
            return "Could be a factor, but its first level is short, as practice is"
        if column.called(words.ACCURACY | words.ANSWER) and not column.called({"type"}):
            return "Could be a factor, but seems to give the right answer"
        if column.called(words.PROCEDURE) and not column.labelled:
            return "Could be a factor, but seems to record the procedure"
        if column.called(words.ITEM) and column.distinct > 2:
            return "Could be a factor, but seems to name stimuli"
        if spread > _BEHAVIOUR:
            return "Could be a factor, but its shares differ between participants, as those of answers do"
        if column.is_flag and spread > _BY_LOT and column.counts.min() < _RARE * column.filled:
            return _LIKE_ERRORS
        return None


def _has_digit(label: str) -> bool:
    return any(character.isdigit() for character in label)
