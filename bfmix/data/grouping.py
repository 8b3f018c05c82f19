"""How factors group the rows: nesting, within and between, and aggregation."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from bfmix.codes import combine
from bfmix.data.dataset import Factor


def cell_codes(factors: Iterable[Factor], size: int) -> np.ndarray:
    """A code for each combination of levels, numbered in order of first appearance."""
    return pd.factorize(combine((factor.codes for factor in factors), size))[0]


def constant_within(values: np.ndarray, codes: np.ndarray) -> bool:
    by_level = np.empty(codes.max() + 1, dtype=values.dtype)
    by_level[codes] = values
    return bool((by_level[codes] == values).all())


def lineage(name: str, nested: Mapping[str, tuple[str, ...]]) -> list[str]:
    """A factor, and then those in which its labels restart, from the inside out."""
    names = [name]
    for child in names:  # grows, since a group's own labels may restart in a larger group
        names += [parent for parent in reversed(nested.get(child, ())) if parent not in names]
    return names


def nest(factors: Mapping[str, Factor], nested: Mapping[str, tuple[str, ...]]) -> dict[str, Factor]:
    """Give each nested factor one level for each group and label, such as "control/1"."""
    result = dict(factors)
    for name in nested:
        factor = factors[name]
        for parent in (factors[each] for each in lineage(name, nested)[1:]):
            count = len(factor.levels)
            codes, pairs = pd.factorize(parent.codes * count + factor.codes, sort=True)
            levels = (f"{parent.levels[pair // count]}/{factor.levels[pair % count]}" for pair in pairs.tolist())
            factor = Factor(codes, tuple(levels))
        result[name] = factor
    return result


def summarise(values: np.ndarray, cells: np.ndarray, statistic: str) -> np.ndarray:
    """The mean, median or min of each cell."""
    return pd.Series(values, copy=False).groupby(cells).agg(statistic).to_numpy(copy=True)
