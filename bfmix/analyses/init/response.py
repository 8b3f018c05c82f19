"""Guessing the response, and whether it is a measurement, a yes or no, or a count of successes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.analyses.init import vocabulary as words
from bfmix.analyses.init.survey import MOST_LEVELS, Profile, determines, equivalent, is_balanced, names_of
from bfmix.analyses.init.units import names_identifiers
from bfmix.data.labels import in_order, likeness
from bfmix.errors import DataError, Place, listing

_NO_MEASURE = words.BOOKKEEPING | words.BACKGROUND | words.CONDITION | words.ITEM | words.CLUSTER
_JUDGEMENTS = words.OUTCOME | {"response", "answer"}


@dataclass(frozen=True)
class Binomial:
    """The keys of a binomial response. Both are None for single trials coded as 0 and 1, or as true and false."""

    success: str | None = None
    out_of: str | None = None


def guess_response(columns: Sequence[Profile], units: Sequence[Profile], source: str, doubts: list[str]) -> Profile:
    """The column that is most like a measure: it is not fixed by the design, and it is no counter or clock."""

    def evidence(column: Profile) -> tuple[bool, ...]:
        many = column.distinct > MOST_LEVELS
        named_latency = many and (column.called(words.LATENCY) or (bool(units) and column.called(words.DURATION)))
        is_clock = bool(units) and column.rises
        is_latency = named_latency and not is_clock
        is_outcome = column.called(words.OUTCOME)
        # With one row a person, a duration is that of the whole survey.
        has_other_role = column.called(_NO_MEASURE | words.DURATION) or names_identifiers(column)
        return (
            not any(determines(unit, column) for unit in units),
            is_latency or is_outcome or column.called(words.ACCURACY) or not has_other_role,
            not column.called(words.PRACTICE) and column not in totals,
            column.filled >= most_filled / 5,
            is_latency and column.called(words.LATENCY),
            is_latency and not column.called(words.SUMMARY),  # such as OpenSesame's running avg_rt
            is_outcome and column.distinct > 2,
            not is_clock and not (units and is_balanced(column, units[0])),
            is_latency,
            many,
            column.called(words.OUTCOME | words.ACCURACY | words.ERROR),
            column.distinct > 2,
            column.numbers is not None,
            column.called(words.ANSWER),
        )

    candidates = [column for column in columns if column.numbers is not None or column.distinct == 2]
    if not candidates:
        raise DataError("found no column of numbers to analyse. Name it with --response.", Place(source))
    most_filled = max(column.filled for column in candidates)
    totals = [total for column in candidates if (total := _total_of(column, columns))]
    ranks = [evidence(column) for column in candidates]
    best = [column for column, rank in zip(candidates, ranks, strict=True) if rank == max(ranks)]
    if best[0].called(words.LATENCY):
        response = max(best, key=lambda column: (column.filled, -len(column.name)))  # rt before log_rt
    else:
        response = best[-1]  # outcomes tend to come last

    def is_rival(column: Profile) -> bool:
        if column is response or (column.distinct > MOST_LEVELS and equivalent(column, response)):  # as a log is
            return False
        if column in best:
            return True
        if any(determines(unit, column) for unit in units) or column.called(_NO_MEASURE):
            return False
        if response.called(words.LATENCY):  # which software records whether or not it is of interest
            return column.distinct > 2 and column.numbers is not None and column.called(_JUDGEMENTS)
        if response.called(words.OUTCOME | words.ACCURACY) or names_identifiers(column):
            return False
        if units:
            return response.distinct == 2 and not is_balanced(column, units[0])
        return column.distinct > MOST_LEVELS // 2 and not column.labelled and not column.called(words.DURATION)

    if rivals := list(filter(is_rival, candidates)):
        doubts.append(
            f'The response could be "{response.name}", which was taken, or {listing(names_of(rivals))}. '
            "Choose with --response."
        )
    return response


def guess_binomial(response: Profile, columns: Sequence[Profile], doubts: list[str]) -> Binomial | None:
    if total := _total_of(response, columns):
        if not response.called(words.ACCURACY | words.ERROR):
            doubts.append(
                f'"{response.name}" was taken for a count of successes out of "{total.name}", which it never exceeds. '
                "If it is a measurement, delete `family` and `out_of`."
            )
        return Binomial(out_of=total.name)
    if response.distinct != 2:
        return None
    if {likeness(label) for label in response.labels} in ({0, 1}, {"true", "false"}):
        return Binomial()
    affirmative = [label for label in response.labels if label.lower() in words.YES - {"1"}]
    if not affirmative and response.labelled:
        return Binomial(success=response.labels[response.counts.argmax()])  # as right answers usually are the commoner
    return Binomial(success=(affirmative or in_order(response.labels))[-1])


def _total_of(count: Profile, columns: Sequence[Profile]) -> Profile | None:
    """The column with the number of trials, if this one counts successes among them."""
    for total in columns:
        is_named = total.called(words.TOTAL) and total.words <= words.TOTAL | words.QUALIFIERS | {"out", "items"}
        if not is_named or total.counts_up or not _is_count_within(count, total):
            continue
        # The total score of a questionnaire exceeds each of its items too.
        is_fixed = total.distinct == 1 or total.called({"trials", "ntrials"})
        rivals = [
            column for column in columns if column.distinct > MOST_LEVELS // 2 and _is_count_within(column, total)
        ]
        if is_fixed or count.called(words.ACCURACY) or rivals in ([], [count]):
            return total
    return None


def _is_count_within(count: Profile, total: Profile) -> bool:
    if count is total or count.numbers is None or total.numbers is None or count.distinct <= 2:
        return False
    if count.called(words.LATENCY | words.BACKGROUND | words.CONDITION | words.TIME | {"rating"}):
        return False
    is_outside = (count.numbers < 0) | (count.numbers > total.numbers)
    return count.whole and total.whole and not count.counts_up and not np.any(is_outside)
