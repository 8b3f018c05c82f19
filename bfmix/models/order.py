"""Order constraints on a factor's levels, such as `high > medium > low`."""

import re
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from bfmix.errors import SpecError
from bfmix.models.terms import Order

MAX_INEQUALITIES = 1000


def ordered_pairs(chains: Iterable[str]) -> list[tuple[str, str]]:
    """The (higher, lower) pairs of levels. Implied pairs are left out, so that one order has only one form."""
    pairs = sorted({pair for chain in chains for pair in _pairs(chain)})
    if len(pairs) > MAX_INEQUALITIES:
        raise SpecError(f"the order has more than {MAX_INEQUALITIES:,} inequalities. Leave some out.")
    next_below: dict[str, list[str]] = {}
    for higher, lower in pairs:
        next_below.setdefault(higher, []).append(lower)
    try:
        ascending = list(TopologicalSorter(next_below).static_order())
    except CycleError as error:
        cycle = " < ".join(error.args[1])
        raise SpecError(f"the order contradicts itself: {cycle}. Remove one of these inequalities.") from None
    below: dict[str, set[str]] = {}
    for level in ascending:
        direct = next_below.get(level, [])
        below[level] = set(direct).union(*(below[lower] for lower in direct))
    return [(high, low) for high, low in pairs if not any(low in below[middle] for middle in next_below[high])]


def order_text(order: Order) -> str:
    """The order in words, as in `A: high > medium > low, for each S`."""
    parts = []
    for factor in dict.fromkeys(pair[0] for pair in order.pairs):
        chains = [list(pair[1:]) for pair in order.pairs if pair[0] == factor]
        for chain in chains.copy():
            if before := next((other for other in chains if other[-1] == chain[0]), None):
                before += chain[1:]
                chains.remove(chain)
        parts.append(f"{factor}: {', '.join(map(' > '.join, chains))}")
    return f"{'; '.join(parts)}, {f'for each {order.each}' if order.each else 'on average'}"


def _pairs(chain: str) -> list[tuple[str, str]]:
    parts = [part.strip() for part in re.split(r"([<>])", chain)]
    levels, signs = parts[::2], parts[1::2]
    if not signs or not all(levels) or any(level.startswith("=") or level.endswith("=") for level in levels):
        raise SpecError(f'"{chain}" is not an order. Join levels with > or <, as in high > medium > low.')
    return [(a, b) if sign == ">" else (b, a) for a, sign, b in zip(levels, signs, levels[1:], strict=False)]
