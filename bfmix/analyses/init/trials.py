"""Guessing which rows are to be analysed: no instructions, practice or fillers, and for times no errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bfmix.analyses.init import vocabulary as words
from bfmix.analyses.init.relations import names_condition
from bfmix.analyses.init.survey import Profile, determines
from bfmix.codes import representatives
from bfmix.data.labels import likeness

_MOST_SCREENS = 30  # kinds of row that a column may name
_EARLY = 0.35  # a mean position in the session; that of a counterbalanced condition is 0.5
_MOST_SESSIONS = 3  # each of which may begin with practice
_NEARLY_ALL = 0.9
_NEARLY_NONE = 0.05
_MOSTLY_RIGHT = 0.6
_MOST_MARKED = 0.3


@dataclass(frozen=True)
class RowFilter:
    """One entry of `where`."""

    column: str
    labels: Sequence[str]
    test: Literal["in", "not", "at_least"]
    reason: str  # what the rows that are left out seem to be


@dataclass(frozen=True)
class Screening:
    """A filter, and whether each row passes it."""

    filter: RowFilter
    passes: np.ndarray

    @property
    def removed(self) -> int:
        return int(np.count_nonzero(~self.passes))


@dataclass(frozen=True)
class Accuracy:
    """The column that says whether each answer was right."""

    column: str
    right: str
    wrong: str | None  # unless there are several other values, or gaps
    has_mean: bool  # whether its mean is the share of right answers
    passes: np.ndarray


def next_filter(columns: Sequence[Profile], response: Profile, participants: Profile | None) -> Screening | None:
    """The filter that removes the most rows that are not trials of the experiment itself."""
    ranked_screenings = []
    for column in columns:
        is_answer = column.called(words.ANSWER | words.ACCURACY) and not column.called(words.SCREEN)
        if column.distinct == 0 or column.distinct > _MOST_SCREENS or is_answer:
            continue
        if column.is_flag and column.called_only(words.EXCLUDED | words.INCLUDED):
            screening = _marked(column)
        elif participants is not None and column.filled_share == 1 and determines(participants, column):
            # A group of people called "training" is no practice block. The preview of a survey is no person, though.
            screening = _filter(column, np.append(column.levels_called({"preview"}), False), "previews")
        else:
            screening = _screens(column, columns, response, participants) or _practice(column, participants)
            if screening is None and participants is not None:
                screening = _fillers(column)
        if screening is not None and (response.codes[screening.passes] >= 0).any():
            ranked_screenings.append((screening.removed, column.called(words.SCREEN), -column.distinct, screening))
    return max(ranked_screenings, key=lambda entry: entry[:-1])[-1] if ranked_screenings else None


def loop_filter(columns: Sequence[Profile], response: Profile, participants: Profile) -> Screening | None:
    """Keeps the rows of the main loop of trials.

    PsychoPy gives each loop a counter that is empty in all other rows. Other programs count practice from below 0.
    """
    counters = [
        column
        for column in columns
        if column.called(words.COUNTER) and not column.called(words.PRACTICE) and column.whole and column.counts_up
    ]
    if not counters or any(column.filled_share == 1 for column in counters if column.called({"this"})):
        return None
    has_response = response.codes >= 0
    loop = max(counters, key=lambda column: np.count_nonzero(column.codes[has_response] >= 0))
    if loop.numbers is None or (passes := loop.numbers >= 0).all():
        return None
    lost = has_response & ~passes
    is_practice = lost.sum() < has_response.sum() / 3 and _mean_position(lost, participants) < _EARLY
    if lost.any() and not is_practice:
        return None
    return Screening(RowFilter(loop.name, ["0"], "at_least", "rows outside the main loop of trials"), passes)


def has_short_first_block(column: Profile, participants: Profile) -> bool:
    """Whether a column's first value is that of a short block with which everyone begins, as practice is."""
    if not 2 <= column.distinct <= _MOST_SCREENS or column.filled_share < 1 or names_condition(column):
        return False
    is_first = column.codes == column.codes[0]
    rows = np.count_nonzero(is_first)
    if rows > np.delete(column.counts, column.codes[0]).min() / 2:
        return False
    everyone_begins = is_first[representatives(participants.codes + 1)[1:]].all()
    blocks = np.count_nonzero(np.diff(is_first.astype(int), prepend=0) == 1)
    return bool(everyone_begins and blocks <= _MOST_SESSIONS * participants.distinct and 2 * blocks <= rows)


def practice_doubt(column: Profile) -> str:
    label = column.labels[column.codes[0]]
    return (
        f'"{column.name}" {label} comes first and is short. If it is practice, leave it out with '
        f"`where: {{{column.name}: {{not: {label}}}}}`."
    )


def find_accuracy(columns: Sequence[Profile], response: Profile) -> Accuracy | None:
    """Response times are usually analysed for right answers only."""
    if not (response.called(words.LATENCY) or response.called_only(frozenset({"time"}))):
        return None
    # Of "practice.corr" and "key_resp.corr", the second belongs to "key_resp.rt".
    for column in sorted(columns, key=lambda column: -len(column.words & response.words)):
        if not 2 <= column.distinct <= 3:
            continue
        # Labels such as correct and incorrect show it too, unless they seem to be conditions.
        is_condition = names_condition(column) or column.counts.max() < _MOSTLY_RIGHT * column.filled
        is_labelled = column.levels_called({"correct"}).any() and not is_condition
        if not (is_labelled or column.called(words.ACCURACY | words.ERROR)):
            continue
        labels = [label.removesuffix(".0") for label in column.labels]
        usual = int(column.counts.argmax())
        counts_errors = not (is_labelled or column.called(words.ACCURACY))
        if labels[usual].lower() in (words.NO if counts_errors else words.YES) and column.filled_share > 0.5:
            wrong = labels[1 - usual] if column.distinct == 2 and column.filled_share == 1 else None
            has_mean = not counts_errors and set(map(likeness, labels)) in ({0, 1}, {"true", "false"})
            return Accuracy(column.name, labels[usual], wrong, has_mean, column.codes == usual)
    return None


def _screens(
    column: Profile, columns: Sequence[Profile], response: Profile, participants: Profile | None
) -> Screening | None:
    """Leaves out the kinds of row that lack what trials have: a response, or a value in some other column."""
    if not column.labelled or (column.called(words.CONDITION) and not column.levels_called(words.NO_TRIAL).any()):
        return None
    named = np.append(column.levels_called(words.NO_TRIAL), False)
    is_screen_column = named.any() or column.called(words.SCREEN)
    if participants is None and not named.any():
        return None
    kind = np.where(column.codes < 0, column.distinct, column.codes)  # an empty cell is the last kind
    sizes = np.bincount(kind, minlength=len(named))

    def filled_shares(other: Profile) -> np.ndarray:
        return np.bincount(kind[other.codes >= 0], minlength=len(named)) / np.maximum(sizes, 1)

    dropped = named | (filled_shares(response) <= _NEARLY_NONE)
    shares = np.array([filled_shares(other) for other in columns if 0 < other.filled_share < 1 and other is not column])
    if len(shares) and not dropped.all():
        trial_kind = np.argmax(np.where(dropped, 0, sizes * (1 + shares.sum(axis=0))))
        lacking = (shares[shares[:, trial_kind] >= _NEARLY_ALL] <= _NEARLY_NONE).any(axis=0)
        # A neutral condition may lack a value too, but then several other conditions have it.
        stands_alone = np.count_nonzero(~dropped & ~lacking) == 1
        if named.any() or (stands_alone and (is_screen_column or column.filled_share == 1)):
            dropped |= lacking
    if not is_screen_column and np.count_nonzero(~dropped) > 1:
        return None
    return _filter(column, dropped, "rows that are not trials")


def _practice(column: Profile, participants: Profile | None) -> Screening | None:
    """Leaves out rows that are called practice, if they come early or are few. Else practice is a condition."""
    dropped = column.levels_called(words.PRACTICE)
    if column.is_flag and column.called(words.PRACTICE):
        dropped = np.array([label.lower() in words.YES for label in column.labels])
    screening = _filter(column, np.append(dropped, False), "practice trials")
    if screening is None:
        return None
    share = screening.removed / len(column.codes)
    if participants is None:
        return screening if share < 0.25 and not column.called(words.CONDITION) else None
    is_few = share < 0.2 or screening.removed <= column.counts[~dropped].min() / 2
    return screening if is_few or _mean_position(~screening.passes, participants) < _EARLY else None


def _marked(column: Profile) -> Screening | None:
    """Leaves out the rows that the file marks as excluded. If they are many, being excluded is a condition."""
    marks = words.YES if column.called(words.EXCLUDED) else words.NO
    dropped = np.array([label.lower() in marks for label in column.labels])
    if column.counts[dropped].sum() > _MOST_MARKED * len(column.codes):
        return None
    return _filter(column, np.append(dropped, False), "rows marked as excluded")


def _fillers(column: Profile) -> Screening | None:
    """Leaves out filler and catch trials, unless they are one of only two conditions."""
    if column.distinct == 2 and names_condition(column):
        return None
    return _filter(column, np.append(column.levels_called(words.FILLER), False), "filler or catch trials")


def _mean_position(rows: np.ndarray, participants: Profile) -> float:
    """How far into their participants' rows these ones come on average, from 0 to 1."""
    by_person = pd.Series(participants.codes).groupby(participants.codes)
    position = ((by_person.cumcount() + 0.5) / by_person.transform("size")).to_numpy()
    return float(position[rows].mean()) if rows.any() else 0.0


def _filter(column: Profile, dropped: np.ndarray, reason: str) -> Screening | None:
    """The filter that drops some values of a column. The last place of `dropped` stands for its empty cells."""
    passes = ~dropped[column.codes]
    if passes.all() or not passes.any():
        return None
    if column.filled_share == 1:
        keeps = bool(np.count_nonzero(~dropped[:-1]) <= np.count_nonzero(dropped[:-1]))
    else:
        keeps = bool(dropped[-1])  # an empty cell passes only a filter that lists what to leave out
    labels = [label for label, drop in zip(column.labels, dropped[:-1], strict=True) if drop != keeps]
    return Screening(RowFilter(column.name, labels, "in" if keeps else "not", reason), passes)
