"""The order of a spec's keys, written down beside it.

The order of models, filters and grid axes shows in a result, but JSON objects have none: programs freely sort them.
"""

from collections.abc import Iterator, Mapping
from typing import Any


def key_order(spec: Mapping[str, Any]) -> dict[str, list[str]]:
    """The keys of each mapping inside a spec that sorting would change, under its path such as `/models`."""
    return {path: list(mapping) for path, mapping in _mappings(spec, "") if path and list(mapping) != sorted(mapping)}


def reordered(value: Any, order: Mapping[str, Any], path: str = "") -> Any:
    """A spec with the keys of its mappings in the order that `key_order` recorded."""
    if isinstance(value, list):
        return [reordered(item, order, f"{path}/{position}") for position, item in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    keys = order.get(path)
    if not isinstance(keys, list) or sorted(map(str, keys)) != sorted(value):
        keys = list(value)
    return {str(key): reordered(value[str(key)], order, f"{path}/{key}") for key in keys}


def _mappings(value: Any, path: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if isinstance(value, Mapping):
        yield path, value
        for key, item in value.items():
            yield from _mappings(item, f"{path}/{key}")
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _mappings(item, f"{path}/{position}")
