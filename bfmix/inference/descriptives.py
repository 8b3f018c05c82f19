"""The data before any model: who was analysed, and the mean and SD of each cell."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bfmix.codes import combine, representatives
from bfmix.data.dataset import Dataset, Member
from bfmix.inference.tables.plans import PARTICIPANTS
from bfmix.spec.plan import Plan


def participant_counts(plan: Plan, dataset: Dataset) -> pd.DataFrame:
    """For each random `factor`, a row for all its members, and one for each `level` of each factor `by` between them.

    Of those `read`, some lost all their rows: `filtered` by `where`, `excluded` by a rule, or to `missing` values. The
    rest are `analysed`. Of these, the `incomplete` lack some cell of the factors that vary within them, as those who
    drop out do. In the row for all members, `by` and `level` are empty.
    """
    names = sorted(dataset.account.rosters, key=lambda name: name != plan.participant)
    rows = [row for name in names if name in dataset.factors for row in _member_rows(plan, dataset, name)]
    return pd.DataFrame(rows, columns=PARTICIPANTS.keys())


def _member_rows(plan: Plan, dataset: Dataset, name: str) -> Iterator[tuple[str | int, ...]]:
    members, codes = dataset.account.rosters[name], dataset.factors[name].codes
    between = [factor for factor in _fixed_factors(plan, dataset) if factor in dataset.between[name]]
    cells = _cells(dataset, [factor for factor in _fixed_factors(plan, dataset) if factor not in between])
    cells_of_each = np.bincount(codes[representatives(combine([codes, cells], len(codes)))])
    incomplete = cells_of_each <= cells.max()
    yield name, "", "", *_fates(members), int(incomplete.sum())
    for by in between:
        factor = dataset.factors[by]
        incomplete_in = Counter(factor.levels[code] for code in factor.codes[representatives(codes)][incomplete])
        # A group may have lost all its members, and an excluded member's group may be unknown.
        for level in dict.fromkeys([*factor.shown_levels, *(member.groups[by] for member in members)]):
            group = [member for member in members if member.groups[by] == level]
            yield name, by, level or "(unknown)", *_fates(group), incomplete_in[level]


def _fates(members: Sequence[Member]) -> tuple[int, ...]:
    lost_at = Counter(member.lost_at for member in members)
    return len(members), lost_at["where"], lost_at["exclude"], lost_at["missing"], lost_at[None]


def cell_descriptives(plan: Plan, dataset: Dataset) -> pd.DataFrame:
    """A row for each observed cell of the fixed factors, whose `levels` are in the order of the spec's factors.

    With a random factor, `n` counts the participants in the cell, and `mean` and `sd` are those of their own means.
    Without one, they are those of the rows. A binomial response gives proportions, and has no `sd` without
    participants. `observations` counts the rows or trials. A transformed response also has `original_mean` and
    `original_sd`, in the units of the file, unless `aggregate` has replaced its rows.
    """
    dataset = dataset.as_shown()
    factors, weights = _fixed_factors(plan, dataset), dataset.weights
    cells = _cells(dataset, factors)
    if plan.participant and plan.participant in dataset.factors:
        units = combine([cells, dataset.factors[plan.participant].codes], len(cells))
    else:
        units = cells if plan.recipe.is_binomial else np.arange(len(cells))
    unit_cells = cells[representatives(units)]

    def mean_and_sd(response: np.ndarray) -> tuple[pd.Series, pd.Series]:
        by_cell = pd.Series(np.bincount(units, response * weights) / np.bincount(units, weights)).groupby(unit_cells)
        return by_cell.mean(), by_cell.std()

    levels = [
        tuple(dataset.factors[name].levels[dataset.factors[name].codes[row]] for name in factors)
        for row in representatives(cells)
    ]
    table = pd.DataFrame(
        {
            "levels": levels,
            "n": np.bincount(unit_cells if plan.participant in dataset.factors else cells),
            "observations": np.bincount(cells, weights).astype(int),
        }
    )
    table["mean"], table["sd"] = mean_and_sd(dataset.response)
    if plan.recipe.transform and not plan.recipe.aggregate:
        table["original_mean"], table["original_sd"] = mean_and_sd(plan.recipe.untransformed(dataset.response))
    return table


def _fixed_factors(plan: Plan, dataset: Dataset) -> list[str]:
    return [name for name in plan.variables.factors if name in dataset.factors]


def _cells(dataset: Dataset, factors: Sequence[str]) -> np.ndarray:
    """The number of each row's cell, with the last factor changing fastest."""
    return combine((dataset.factors[name].codes for name in factors), len(dataset.response))
