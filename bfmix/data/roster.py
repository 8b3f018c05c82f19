"""Who was in the data before any row was left out, and which step took the last rows of those who are gone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bfmix.codes import combine
from bfmix.data.cell_reader import CellReader
from bfmix.data.dataset import Member
from bfmix.data.grouping import lineage
from bfmix.data.recipe import Recipe
from bfmix.data.row_groups import NO_GROUP, RowGroups, a_member_of_each

FILTERED = 0  # the stage of a row that `where` removed. Rule k has stage k, and then come incomplete and used rows.


def rosters(
    cells: CellReader, recipe: Recipe, rows: np.ndarray, stages: np.ndarray, between: Mapping[str, Sequence[str]]
) -> dict[str, tuple[Member, ...]]:
    """Every level of each random factor among `rows`. `stages` says how far each of the rows got."""
    # Rows that were left out may spell a label in several ways, which is no reason to refuse the data.
    options = replace(cells.options, similar_labels=cells.options.similar_labels or "distinct")
    cells = replace(cells, options=options)
    by_factor = {}
    for name in recipe.variables.random:
        telling = _telling_rows(cells, recipe, name, rows, stages)
        groups = RowGroups(cells, rows[telling], recipe.nested)
        fixed = [factor for factor in recipe.variables.factors if factor in between[name]]
        by_factor[name] = _members(name, groups, stages[telling], fixed, len(recipe.exclude))
    return by_factor


def _telling_rows(cells: CellReader, recipe: Recipe, name: str, rows: np.ndarray, stages: np.ndarray) -> np.ndarray:
    """The position of one row for each spelling of a member's name: a row that got as far as any of its rows did."""
    columns = lineage(name, recipe.nested)
    spellings = combine(
        (cells.entry_labels(each).codes[cells.table.columns[each].codes[rows]] for each in columns), len(rows)
    )
    return _furthest(spellings, stages)


def _furthest(groups: np.ndarray, stages: np.ndarray) -> np.ndarray:
    """For each group that has rows, the position of one with the group's highest stage."""
    highest = np.zeros(int(groups.max()) + 1, dtype=stages.dtype)
    np.maximum.at(highest, groups, stages)
    positions = np.flatnonzero(stages == highest[groups])
    return positions[a_member_of_each(groups[positions], len(highest))][np.bincount(groups) > 0]


def _members(name: str, groups: RowGroups, stages: np.ndarray, fixed: Sequence[str], rules: int) -> tuple[Member, ...]:
    numbers = groups.numbers([name])
    positions = _furthest(numbers, stages)
    positions = positions[numbers[positions] != NO_GROUP]
    levels = {factor: groups.labels([factor], positions) for factor in fixed}
    members = []
    for index, (label, stage) in enumerate(
        zip(groups.labels([name], positions), stages[positions].tolist(), strict=True)
    ):
        own_levels = {factor: labels[index] for factor, labels in levels.items()}
        if stage == FILTERED:
            members.append(Member(label, own_levels, "where"))
        elif stage <= rules:
            members.append(Member(label, own_levels, "exclude", stage))
        else:
            members.append(Member(label, own_levels, "missing" if stage == rules + 1 else None))
    return tuple(members)
