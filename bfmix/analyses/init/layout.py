"""Recognising a wide file: several columns of one measure, and one row a participant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bfmix.analyses.init import units, vocabulary
from bfmix.analyses.init.families import MEASURES, Family, families_of, whole_names
from bfmix.analyses.init.level_order import evident_order, time_order
from bfmix.analyses.init.survey import MOST_LEVELS, Profile, unused_name
from bfmix.data.wide import Layout, is_crossed, match_pattern
from bfmix.errors import listing

_NO_MEASURE = vocabulary.EQUIPMENT | (vocabulary.BACKGROUND - {"hand"})  # hand_left and hand_right may well be one
_ROUNDING = 0.1  # of its SD: how far a computed column may stray, as when it is rounded or a weighted mean


@dataclass(frozen=True)
class Wide:
    """The spec's `wide`."""

    layout: Layout
    pattern: str | None  # if one picks exactly these columns
    measure: str | None = None  # the part that their names share, such as "rt"
    other_measures: Sequence[str] = ()  # like columns that are not stacked, and are no predictors

    @property
    def factors(self) -> list[str]:
        return list(next(iter(self.layout.values())))

    def levels(self, factor: str) -> list[str]:
        return list(dict.fromkeys(levels[factor] for levels in self.layout.values()))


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
    families = [_without_summaries(family, measures) for family in families_of(list(measures))]
    layouts = [(wide, family) for family in families if (wide := _layout_of(family, all_names))]
    candidates = [(wide, family) for wide, family in layouts if _is_one_measure(wide, measures)]
    if not candidates:
        return _unlike_names(measures, [wide for wide, _ in layouts], row_names, all_names, doubts)

    def evidence(wide: Wide) -> tuple[bool, int, bool]:
        is_latency = any(measures[name].called(vocabulary.LATENCY) for name in wide.layout)
        return _names_conditions(wide), len(wide.layout), is_latency

    whole, family = max(candidates, key=lambda candidate: evidence(candidate[0]))
    parts = [part for each in _by_measure(family) if (part := _layout_of(each, all_names))]
    wide = max(parts, key=evidence, default=whole)
    others = [other for other in parts if other is not wide]
    others += [other for other, _ in candidates if other.layout.keys().isdisjoint(whole.layout)]
    if others:
        rival = max(others, key=evidence)
        doubt = (
            f"{listing(wide.layout, 4)} were stacked as the response, and {listing(rival.layout, 4)} were taken for "
            f"another measure. To analyse that one, {_how_to_stack(rival)}."
        )
        doubts.append(f"{doubt} If all are one measure, {_how_to_stack(whole)}." if parts else doubt)
    if not parts and not _is_evidently_one_measure(wide):
        doubts.append(_doubt_of_one_measure(wide, family, all_names))
    return replace(wide, other_measures=[name for name in measures if any(name in each.layout for each in others)])


def _without_summaries(family: Family, measures: Mapping[str, Profile]) -> Family:
    """Without columns such as rt_mean and rt_diff, if they follow from the others. "diff" may be a condition too."""
    shared = frozenset.intersection(*(measures[name].words for name in family.parts)) if family.parts else frozenset()
    named = [name for name in family.parts if measures[name].called(vocabulary.SUMMARY - shared)]
    sources = [name for name in family.parts if name not in named]
    if not named or len(sources) < 2:
        return family
    frame = pd.DataFrame({name: measures[name].numbers for name in family.parts}).dropna()
    if len(frame) <= 2 * len(sources):
        return family
    frame -= frame.mean()
    residuals = frame[named] - frame[sources].to_numpy() @ np.linalg.lstsq(frame[sources], frame[named], rcond=None)[0]
    return family.only([*sources, *(name for name in named if residuals[name].std() > _ROUNDING * frame[name].std())])


def _by_measure(family: Family) -> list[Family]:
    """A family for each measure, if one place of the names tells measures apart. Otherwise none.

    It does so if it names them, as in rt_easy and acc_easy. It probably does if the rest of the names give only the
    occasion, as in anxT1 and depT1.
    """
    places = [list(dict.fromkeys(parts)) for parts in family.places]
    if sum(len(parts) > 1 for parts in places) < 2:
        return []
    timeless = [place for place, parts in enumerate(places) if not (time_order(parts) or all(map(str.isdigit, parts)))]
    for place in timeless:
        parts = places[place]
        is_named = any(not vocabulary.words_in(part).isdisjoint(vocabulary.KINDS_OF_MEASURE) for part in parts)
        if len(parts) > 1 and (is_named or timeless == [place]) and not _are_conditions(parts):
            return [family.only([name for name, own in family.parts.items() if own[place] == part]) for part in parts]
    return []


def _is_evidently_one_measure(wide: Wide) -> bool:
    """The name of a measure usually comes first. So it is enough that the first factor's levels are conditions."""
    is_latency = not vocabulary.words_in(wide.measure or "").isdisjoint(vocabulary.LATENCY)
    return is_latency or _are_conditions(wide.levels(wide.factors[0]))


def _doubt_of_one_measure(wide: Wide, family: Family, all_names: Sequence[str]) -> str:
    factor = wide.factors[0]
    first = [name for name, levels in wide.layout.items() if levels[factor] == wide.levels(factor)[0]]
    part = _layout_of(family.only(first), all_names)
    remedy = f"take one at a time: {_how_to_stack(part)}" if part else "name one column with --response"
    return (
        f"{listing(wide.layout, 4)} were taken for one measure under {len(wide.layout)} conditions. If they are "
        f"different measures, or the items of a questionnaire, {remedy}."
    )


def _how_to_stack(wide: Wide) -> str:
    return f'draft again with --wide "{wide.pattern}"' if wide.pattern else "list the columns under `wide`"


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
    places = family.places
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
    return any(_are_conditions(wide.levels(factor)) for factor in wide.factors)


def _are_conditions(levels: Sequence[str]) -> bool:
    """Whether these are evidently times, amounts or conditions."""
    words = frozenset().union(*map(vocabulary.words_in, levels))
    return bool(evident_order(levels)) or not words.isdisjoint(vocabulary.CONDITION | vocabulary.CONDITION_LABELS)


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
