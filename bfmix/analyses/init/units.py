"""Guessing the random factors: the participants, and the items or clusters beside them.

A participant column shows itself by its structure. Its values repeat, their rows stand together, they have about
equally many rows, and other columns such as age are constant within them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bfmix.analyses.init import vocabulary as words
from bfmix.analyses.init.level_order import time_order
from bfmix.analyses.init.survey import MOST_LEVELS, Profile, cell_count, determines, equivalent
from bfmix.codes import combine
from bfmix.data.read import FILE_COLUMN
from bfmix.errors import listing

_FEWEST_UNNAMED = 5  # fewer values, without a telling name, are more likely conditions than people
_MOST_SITTINGS = 3  # a person's rows may come in so many stretches, and still count as standing together
_SUFFIXED_ID = re.compile(r"(\D*\d+)(?:[-_ ]\w+|[A-Za-z])?")
_MEASURES = words.LATENCY | words.DURATION | words.OUTCOME | words.ACCURACY | words.ANSWER
_OTHER_ROLES = _MEASURES | words.CONDITION | words.TIME | words.BACKGROUND | words.COUNTER | words.LOGISTICS


def names_people(column: Profile) -> bool:
    """True of "subject_nr", "PROLIFIC_PID" and "workerId", but not of "subject_age" or "Participant Browser"."""
    if column.called_only(words.PARTICIPANT | words.IDENTIFIER):
        return True
    return column.called(words.PARTICIPANT) and column.called({"id", "pid"})


def names_identifiers(column: Profile) -> bool:
    """True also of "ResponseId" and "run_id", but not of "stim_id" or "trial_id"."""
    is_id = column.called({"id", "uid"}) and not column.called(words.ITEM | words.COUNTER | words.CONDITION)
    return is_id or names_people(column)


def find_participants(columns: Sequence[Profile]) -> Profile | None:
    """The column that groups the rows by person, if there is one."""

    def evidence(column: Profile) -> tuple[int, ...]:
        many = column.distinct > MOST_LEVELS
        structure = 2 * _stands_together(column) + 2 * many + _has_equal_counts(column) + _looks_like_codes(column)
        name = 3 * names_people(column) + column.called(words.PARTICIPANT) + names_identifiers(column)
        if not many and not _stands_together(column):  # such as the subjects that pupils are taught
            name = min(name, 1)
        # An item, a sitting or a file may group the rows as neatly as a person does.
        is_other_unit = column.called(words.ITEM | words.SITTING) or column.name == FILE_COLUMN
        return structure + name - 2 * is_other_unit, column.distinct, column.filled

    candidates = [column for column in columns if _repeats(column) and _could_be_people(column, columns)]
    return max(candidates, key=evidence, default=None)


def guess_participants(columns: Sequence[Profile], doubts: list[str]) -> Profile | None:
    """The same, with a doubt if no name confirms the column and its structure is weak or has a rival."""
    people = find_participants(columns)
    if people is None or names_people(people) or people.called(words.CLUSTER):
        return people
    rivals = [
        column.name
        for column in columns
        if MOST_LEVELS < column.distinct < people.distinct
        and not column.called(words.CLUSTER)
        and determines(people, column)
        and _could_be_people(column, columns)
    ]
    is_weak = people.distinct <= MOST_LEVELS or people.runs > people.distinct
    if rivals or is_weak or people.called(words.LOGISTICS | words.SITTING | words.ITEM):
        others = f", though {listing(rivals)} could be too" if rivals else ""
        doubts.append(
            f'"{people.name}" was taken for the participants, since its {people.distinct:,} values group the rows'
            f"{others}. If that is wrong, choose with --random."
        )
    return people


def doubts_about_ids(people: Profile) -> Iterator[str]:
    """Ids such as S01_1 and S01_2, or 7a and 7b, may be one person's sessions."""
    ids_of: dict[str, list[str]] = {}
    for label in people.labels if people.labelled else ():
        if match := _SUFFIXED_ID.fullmatch(label):
            ids_of.setdefault(match[1], []).append(label)
    twins = [ids for ids in ids_of.values() if len(ids) > 1]
    if twins and max(map(len, twins)) <= _MOST_SITTINGS:
        yield (
            f'{listing(twins[0])} in "{people.name}" were taken for different people. If they are sessions of one '
            "person, give them one id in the data, and the session a column of its own."
        )


def find_row_names(columns: Sequence[Profile]) -> Profile | None:
    """The column that names the person in a file with one row each. A few people may have taken part twice."""
    unique = [column for column in columns if column.distinct >= 0.9 * len(column.codes)]
    named = [column for column in unique if names_identifiers(column)]
    unnamed = [column for column in unique if column.numbers is None and not column.called(_OTHER_ROLES)]
    return max(named, key=names_people, default=None) or next(filter(_looks_like_codes, unnamed), None)


def find_other_units(participants: Profile, columns: Sequence[Profile]) -> list[Profile]:
    """The items that the participants meet, and the clusters that they belong to: at most one column of each."""
    many = [
        column
        for column in columns
        if column.distinct > MOST_LEVELS and _repeats(column) and not determines(column, participants)
    ]
    clusters = [column for column in many if column.called_only(words.CLUSTER)]
    items = [
        column
        for column in many
        if column not in clusters
        and not determines(participants, column)
        and _could_be_items(column, participants, columns)
    ]
    items.sort(key=lambda column: (not column.called(words.ITEM), -column.distinct))
    return [*items[:1], *clusters[:1]]


def find_restart(participants: Profile, groups: Sequence[Profile], columns: Sequence[Profile]) -> Profile | None:
    """The column of groups in which the ids restart, as shown by an id that has another age or sex in each group."""
    traits = [
        column for column in columns if column.called_only(words.SEX | {"age"}) and not determines(participants, column)
    ]
    for group in groups if traits else ():
        if group in traits or group.distinct > MOST_LEVELS or group.called(words.TIME | words.BOOKKEEPING):
            continue
        people = nested_in(participants, group)
        if people.runs == people.distinct < people.filled and all(determines(people, trait) for trait in traits):
            return group
    return None


def may_restart_in(factor: Profile, participants: Profile) -> bool:
    """Whether a factor that looks within could be groups with their own ids: by its name, or as they come in turn."""
    if factor.called_only(frozenset({"group", "arm"})):
        return True
    if factor.runs > factor.distinct or factor.called(words.TIME | words.SITTING) or time_order(factor.labels):
        return False
    people = nested_in(participants, factor)
    return people.runs == people.distinct < people.filled


def nested_in(unit: Profile, group: Profile) -> Profile:
    """The unit with a value of its own in each group."""
    present = (unit.codes >= 0) & (group.codes >= 0)
    codes = np.full(len(present), -1)
    if present.any():
        codes[present] = combine([unit.codes[present], group.codes[present]], int(present.sum()))
    return replace(unit, codes=codes)


def sign_of_repeats(columns: Sequence[Profile], response: Profile) -> str | None:
    """Why the rows look like repeated measures, in a file in which no participants were found."""
    if find_row_names([column for column in columns if names_identifiers(column)]):
        return None
    for column in columns:
        repeats = 1 < column.distinct <= column.filled / 2
        if repeats and (names_identifiers(column) or column.name == FILE_COLUMN):
            return f'the values of "{column.name}" repeat'
        if column.distinct > 1 and column.called(words.SITTING | {"trial", "trials"}):
            return f'there is a column "{column.name}"'
        if repeats and column.distinct >= _FEWEST_UNNAMED and column.counts_up and column.runs > column.distinct:
            return f'"{column.name}" counts up and starts again'
    if response.called(words.LATENCY) and response.filled > 100:
        return f"there are {response.filled:,} response times"
    return None


def _repeats(column: Profile) -> bool:
    is_discrete = column.labelled or column.whole
    return 2 <= column.distinct <= column.filled / 1.5 and column.filled_share >= 0.5 and is_discrete


def _could_be_people(column: Profile, columns: Sequence[Profile]) -> bool:
    if names_people(column) or column.name == FILE_COLUMN:
        return column.distinct > 2 or column.called(words.PARTICIPANT)
    if names_identifiers(column) and column.distinct > 2 and _stands_together(column):
        return True
    if column.called(_OTHER_ROLES) or column.distinct < _FEWEST_UNNAMED:
        return False
    if column.distinct <= MOST_LEVELS:
        has_conditions = any(2 <= other.distinct <= MOST_LEVELS and not determines(column, other) for other in columns)
        is_numbered = column.whole and (column.counts_up or _looks_like_codes(column))
        is_coded = column.labelled and _looks_like_codes(column)
        return _stands_together(column) and has_conditions and (is_numbered or is_coded)
    if column.labelled or column.called_only(words.CLUSTER | words.ITEM) or _has_equal_counts(column):
        return True
    # A measure by which the file is sorted stands together too.
    return _stands_together(column) and (column.counts_up or not column.rises or _has_properties(column, columns))


def _could_be_items(column: Profile, participants: Profile, columns: Sequence[Profile]) -> bool:
    if column.called_only(words.ITEM) or (column.called(words.ITEM) and column.labelled):
        return True
    if column.called(_OTHER_ROLES | words.SITTING | words.SCREEN) or (column.rises and column.counts_up):
        return False
    if column.labelled:
        return column.filled >= 3 * column.distinct
    # Numbers name items if each person meets each once or equally often. Those of a measure recur by chance.
    if column.called(words.ITEM) or any(equivalent(column, other) for other in columns if other.called(words.COUNTER)):
        return False
    if column.counts.min() >= 0.8 * column.counts.max() and column.counts.min() >= participants.distinct / 2:
        return True
    return _has_properties(column, columns) and cell_count([column, participants]) == column.filled


def _stands_together(column: Profile) -> bool:
    return column.runs <= min(_MOST_SITTINGS * column.distinct, column.filled / 1.5)


def _has_equal_counts(column: Profile) -> bool:
    """Whether most values have about the same number of rows."""
    typical = np.median(column.counts)
    return bool(typical > 1 and np.mean(np.abs(column.counts - typical) <= 0.15 * typical) >= 0.75)


def _looks_like_codes(column: Profile) -> bool:
    """Whether the values are such as P07, 5f3a9c or 9000407."""
    sample = column.cells.entry_texts(column.cells.codes[column.codes >= 0][:: max(1, column.filled // 50)]).tolist()
    shape = r"(?=.*\d)[\w-]+" if column.labelled else r"\d{4,}"
    return all(re.fullmatch(shape, text) for text in sample)


def _has_properties(column: Profile, columns: Sequence[Profile]) -> bool:
    """Whether a coarser column is constant within its values, as a department is within a lecturer."""
    return column.filled >= 3 * column.distinct and any(
        2 <= other.distinct < column.distinct and other.filled_share > 0.5 and determines(column, other)
        for other in columns
    )
