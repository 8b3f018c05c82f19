"""Recognising a wide file: several columns of one measure, and one row a participant."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.analyses.init import vocabulary
from bfmix.analyses.init.survey import Profile
from bfmix.data.wide import Layout, is_crossed, match_pattern, stray_columns

_SEPARATORS = "_.- "


@dataclass(frozen=True)
class Wide:
    layout: Layout
    pattern: str | None  # if one picks exactly these columns
    measure: str | None = None  # the part that their names share, such as "rt"


def guess_wide(profiles: Sequence[Profile]) -> Wide | None:
    if any((each.names_people or each.name == "file") and each.distinct <= each.filled / 2 for each in profiles):
        return None
    measures = [each for each in profiles if each.numbers is not None and each.distinct > 2 and not each.names_people]
    candidates = [wide for separator in _SEPARATORS for wide in _crossings(measures, separator)]
    candidates += _one_factor(measures)
    by_name = {each.name: each for each in measures}
    candidates = [wide for wide in candidates if _one_measure([by_name[name] for name in wide.layout], len(measures))]
    if not candidates:
        return None
    wide = max(candidates, key=lambda each: len(each.layout))
    others = [each.name for each in profiles]
    exact = wide.pattern is not None and match_pattern(wide.pattern, others) == wide.layout
    return wide if exact else Wide(wide.layout, None, wide.measure)


def _crossings(measures: Sequence[Profile], separator: str) -> list[Wide]:
    """Names with equally many parts, such as congruent_sit, whose parts cross completely."""
    families: dict[tuple[object, ...], dict[str, list[str]]] = {}
    for each in measures:
        parts = each.name.split(separator)
        if len(parts) > 1 and all(parts) and not {"{", "}"}.intersection(each.name):
            for key in ((len(parts),), (len(parts), parts[0])):
                families.setdefault(key, {})[each.name] = parts
    found = []
    for family in families.values():
        for stray in stray_columns(family):
            del family[stray]
        columns = list(zip(*family.values(), strict=True))
        varying = [position for position, parts in enumerate(columns) if len(set(parts)) > 1]
        names = {
            position: f"factor{rank + 1}" if len(varying) > 1 else "condition" for rank, position in enumerate(varying)
        }
        layout = {
            column: {names[position]: parts[position] for position in varying} for column, parts in family.items()
        }
        if varying and is_crossed(layout):
            pieces = [f"{{{names[at]}}}" if at in names else parts[0] for at, parts in enumerate(columns)]
            shared = [parts[0] for position, parts in enumerate(columns) if position not in names]
            found.append(Wide(layout, separator.join(pieces), "_".join(shared) or None))
    return found


def _one_factor(measures: Sequence[Profile]) -> list[Wide]:
    """Names of one family: t1 and t2, pre and post, congruent and incongruent, or codes such as LDLF."""
    families: dict[str, list[str]] = {}
    for each in measures:
        name = each.name
        if each.called(vocabulary.OCCASION):
            family = "occasions"
        elif re.search(r"\d", name):
            family = re.sub(r"\d+", "0", name)
        elif name.isupper() and len(name) > 2:
            family = f"codes of {len(name)}"
        else:
            family = re.sub(r"^(in|un|non)", "", name.lower())
        families.setdefault(family, []).append(name)
    return [Wide({name: {"condition": name} for name in names}, None) for names in families.values() if len(names) > 1]


def _one_measure(profiles: Sequence[Profile], measures: int) -> bool:
    # Two like names among many, such as bill_length and bill_depth, are weak evidence.
    hinted = any(
        each.called(vocabulary.OCCASION | vocabulary.CONDITION) or each.name[-1].isdigit() for each in profiles
    )
    return (hinted or len(profiles) > 2 or 2 * len(profiles) > measures) and _share_a_scale(profiles)


def _share_a_scale(profiles: Sequence[Profile]) -> bool:
    """Whether the columns' spreads are alike, and their centres no further apart than conditions plausibly are."""
    values = [each.numbers[~np.isnan(each.numbers)] for each in profiles if each.numbers is not None]
    if min(map(len, values)) < 2:
        return False
    centres, spreads = np.array([(np.median(each), np.ptp(each)) for each in values]).T
    return bool(spreads.max() <= 10 * spreads.min() and np.ptp(centres) <= 5 * spreads.max())
