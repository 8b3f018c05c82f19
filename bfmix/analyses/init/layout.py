"""Recognising a wide file: several columns of one measure, and one row a participant."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.analyses.init import units, vocabulary
from bfmix.analyses.init.families import MEASURES, Family, families_of, whole_names
from bfmix.analyses.init.level_order import evident_order, time_order
from bfmix.analyses.init.survey import MOST_LEVELS, Profile, unused_name
from bfmix.data.wide import Layout, is_crossed, match_pattern
from bfmix.errors import listing

_NO_MEASURE = vocabulary.EQUIPMENT | (vocabulary.BACKGROUND - {"hand"})  # hand_left and hand_right may well be one


@dataclass(frozen=True)
class Wide:
    """The spec's `wide`."""

    layout: Layout
    pattern: str | None  # if one picks exactly these columns
    measure: str | None = None  # the part that their names share, such as "rt"

    @property
    def factors(self) -> list[str]:
        return list(next(iter(self.layout.values())))


def guess_wide(columns: Sequence[Profile], all_names: Sequence[str], doubts: list[str]) -> Wide | None:
    """The largest family of columns that have like names and a like scale, unless the rows are trials."""
    row_names = units.find_row_names(columns)
    if not (row_names and units.names_people(row_names)) and _has_repeated_people(columns):
        return None
    measures = {
        column.name: column
        for column in columns
        if column.numbers is not None and column.distinct > 2 and not _has_other_role(column)
    }
    layouts = [wide for family in families_of(list(measures)) if (wide := _layout_of(family, all_names))]
    candidates = [wide for wide in layouts if _is_one_measure(wide, measures)]
    if not candidates:
        return _unlike_names(measures, layouts, row_names, all_names, doubts)

    def evidence(wide: Wide) -> tuple[bool, int, bool]:
        is_latency = any(measures[name].called(vocabulary.LATENCY) for name in wide.layout)
        return _names_conditions(wide), len(wide.layout), is_latency

    wide = max(candidates, key=evidence)
    others = [other for other in candidates if other.layout.keys().isdisjoint(wide.layout)]
    if others:
        rival = max(others, key=evidence)
        doubts.append(
            f"{listing(wide.layout, 4)} were stacked as the response, but {listing(rival.layout, 4)} "
            "look like repeated measures too. Choose with --wide."
        )
    return wide


def _has_repeated_people(columns: Sequence[Profile]) -> bool:
    """A site or a town may repeat in a wide file too, but it is not named like a person and has no trial numbers."""
    people = units.find_participants(columns)
    if people is None or people.distinct > people.filled / 2:
        return False
    has_trials = any(column.called({"trial"}) for column in columns if column.counts_up)
    return (
        units.names_identifiers(people)
        or has_trials
        or (people.runs == people.distinct and not people.called(vocabulary.CLUSTER))
    )


def _has_other_role(column: Profile) -> bool:
    is_counter = column.counts_up and column.distinct > MOST_LEVELS
    return is_counter or column.called(_NO_MEASURE) or units.names_identifiers(column)


def _layout_of(family: Family, all_names: Sequence[str]) -> Wide | None:
    """The family as a layout, if the parts of its names cross completely."""
    places = list(zip(*family.parts.values(), strict=True))
    varying = [place for place, parts in enumerate(places) if len(set(parts)) > 1]
    factors: dict[int, str] = {}
    for rank, place in enumerate(varying, start=1):
        name = "condition" if len(varying) == 1 else f"factor{rank}"
        name = "time" if time_order(sorted(set(places[place]))) else name
        name = name if unused_name(name, all_names) == name else f"within_{name}"
        factors[place] = unused_name(name, [*all_names, *factors.values()])
    layout = {column: {factors[place]: parts[place] for place in varying} for column, parts in family.parts.items()}
    if not varying or not is_crossed(layout):
        return None
    shared = [parts[0] for place, parts in enumerate(places) if place not in factors]
    pattern = None
    if family.separator is not None:
        pieces = [f"{{{factors[place]}}}" if place in factors else parts[0] for place, parts in enumerate(places)]
        pattern = family.separator.join(pieces)
    is_exact = pattern is not None and match_pattern(pattern, all_names) == layout
    measure = "_".join(shared)
    return Wide(layout, pattern if is_exact else None, measure if len(measure) > 1 else None)


def _names_conditions(wide: Wide) -> bool:
    """Whether some factor's levels are evidently times, amounts or conditions."""
    for factor in wide.factors:
        levels = sorted({levels[factor] for levels in wide.layout.values()})
        words = frozenset().union(*map(vocabulary.words_in, levels))
        if evident_order(levels) or not words.isdisjoint(vocabulary.CONDITION | vocabulary.CONDITION_LABELS):
            return True
    return False


def _is_one_measure(wide: Wide, measures: dict[str, Profile]) -> bool:
    if not _share_a_scale([measures[name] for name in wide.layout]):
        return False
    if _names_conditions(wide) or not vocabulary.words_in(wide.measure or "").isdisjoint(MEASURES):
        return True
    others = [column for name, column in measures.items() if name not in wide.layout]
    if any(column.called_only(vocabulary.OUTCOME) for column in others):  # x1, x2 and x3 beside y are predictors
        return False
    # Two like names among many, such as bill_length and bill_depth, are weak evidence.
    is_numbered = all(name[-1].isdigit() for name in wide.layout)
    return is_numbered or len(wide.layout) > 2 or 2 * len(wide.layout) > len(measures)


def _unlike_names(
    measures: dict[str, Profile],
    weak_layouts: Sequence[Wide],
    row_names: Profile | None,
    all_names: Sequence[str],
    doubts: list[str],
) -> Wide | None:
    """Columns such as placebo and caffeine have only their scale in common. They are stacked if there are no others."""
    if any(column.called(vocabulary.OUTCOME) for column in measures.values()):
        return None
    for names in (list(measures), *(list(wide.layout) for wide in weak_layouts)):
        if len(names) < 2 or not _share_a_scale([measures[name] for name in names], closely=True):
            continue
        wide = _layout_of(whole_names(names), all_names)
        if wide and len(names) == len(measures) and (row_names or _names_conditions(wide)):
            doubts.append(
                f"{listing(names)} share a scale, and were taken for one measure under {len(names)} conditions. "
                "If they are different measures, name one with --response."
            )
            return wide
        doubts.append(f"{listing(names)} share a scale. If they are repeated measures, stack them with `wide`.")
        break
    return None


def _share_a_scale(columns: Sequence[Profile], closely: bool = False) -> bool:
    """Whether the columns' ranges are alike, and their medians no further apart than conditions plausibly are."""
    values = [column.numbers[~np.isnan(column.numbers)] for column in columns if column.numbers is not None]
    if min(map(len, values)) < 2:
        return False
    medians, ranges = np.array([(np.median(each), np.ptp(each)) for each in values]).T
    range_ratio, median_gap = (2.5, 0.75) if closely else (10, 5)
    return bool(ranges.max() <= range_ratio * ranges.min() and np.ptp(medians) <= median_gap * ranges.max())
