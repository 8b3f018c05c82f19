"""What speaks for a column as a fixed factor, or against it, beside the other columns."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bfmix.analyses.init import vocabulary as words
from bfmix.analyses.init.level_order import time_order
from bfmix.analyses.init.survey import Profile, cell_count, complete, determines, equivalent

MOST_FACTORS = 3  # more would make a first run slow and its tables long; a manipulation between people may be a fourth
POSSIBLE_FACTOR = "Could be a factor"  # how every reason begins that leaves out a possible one
NO_ROOM = "Could be a factor, and is left out only to keep the first run short"
WELL_FILLED = 0.8  # a predictor with more gaps costs too many rows
_FEWEST_TO_CUT = 50  # values of a response; with fewer, groups may just touch by chance


def clash(column: Profile, factors: Sequence[Profile]) -> str | None:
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


def names_condition(column: Profile) -> bool:
    """Whether the column's name or its labels speak of a manipulation. Those of "age_group" do not."""
    if column.called(words.BACKGROUND | words.LOGISTICS):
        return False
    if column.called(words.CONDITION):
        return True
    return column.labelled and bool(column.levels_called(words.CONDITION_LABELS).any() or time_order(column.labels))


def have_same_labels(first: Profile, second: Profile) -> bool:
    return first.labelled and set(first.labels) == set(second.labels)


def make_up(first: Profile, second: Profile, condition: Profile) -> bool:
    """Whether two columns settle a condition that neither does alone, as a word and its colour settle congruency."""
    if first is second or any(determines(column, condition) for column in (first, second)):
        return False
    return cell_count([first, second, condition]) == cell_count([first, second])


def cuts(column: Profile, response: Profile) -> bool:
    """Whether a column's values are adjoining ranges of the response. A strong effect leaves overlap, or else a gap."""
    if response.numbers is None or response.distinct < _FEWEST_TO_CUT or not determines(response, column):
        return False
    ranges = pd.Series(response.numbers).groupby(column.codes).agg(["min", "max"]).sort_values("min").to_numpy()
    gaps = ranges[1:, 0] - ranges[:-1, 1]
    return bool(((gaps > 0) & (gaps < 0.02 * np.ptp(ranges))).all())
