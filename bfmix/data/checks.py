"""Checks that refuse, or warn of, data that cannot be analysed or that contradict the spec."""

from collections.abc import Callable, Mapping
from itertools import compress

import numpy as np

from bfmix.codes import representatives
from bfmix.data.dataset import Factor
from bfmix.data.grouping import constant_within
from bfmix.data.recipe import Recipe
from bfmix.errors import DataError, Place, listing

_LOOK_MISSING = ("NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", ".")
_LOOK_LIKE_CODES = ("NA", "-99", "-999", "-9999", "99", "999", "9999")  # NA is a level as a value label, or if unlisted
_FEW_LEVELS = 10
_STRAY = 10  # times fewer rows than the typical level


def require_levels(name: str, factor: Factor, place: Place) -> None:
    if len(factor.levels) < 2:
        raise DataError(
            f'the factor "{name}" has only one level, "{factor.levels[0]}", in the rows used. '
            "Check the column and any filters, or remove it from the spec.",
            place,
        )


def require_variation(role: str, name: str, values: np.ndarray, place: Place, rounding: float = 0.0) -> None:
    if values.max() <= values.min() + rounding:
        raise DataError(
            f'the {role} "{name}" is constant: it is {values[0]:g} in all rows used. '
            "Check the column, and any filters or aggregation.",
            place,
        )


def find_between(
    recipe: Recipe, factors: Mapping[str, Factor], covariates: Mapping[str, np.ndarray]
) -> dict[str, tuple[str, ...]]:
    values = {name: factor.codes for name, factor in factors.items()} | dict(covariates)
    return {
        unit: tuple(
            name for name in recipe.variables.names if name != unit and constant_within(values[name], values[unit])
        )
        for unit in recipe.variables.random
    }


def require_between(
    recipe: Recipe, factors: Mapping[str, Factor], covariates: Mapping[str, np.ndarray], place: Callable[[int], Place]
) -> None:
    """Refuse a variable under `between` unless it is constant within the levels of some random factor."""
    for name in recipe.between or ():
        units = [unit for unit in recipe.variables.random if unit != name]
        values = factors[name].codes if name in factors else covariates[name]
        if not units or any(constant_within(values, factors[unit].codes) for unit in units):
            continue
        unit = factors[units[0]]
        first_rows = representatives(unit.codes)[unit.codes]
        second = int((values != values[first_rows]).argmax())
        first = int(first_rows[second])
        shown = [factors[name].levels[values[row]] if name in factors else values[row] for row in (second, first)]
        raise DataError(
            f'"{name}" is declared between, but {units[0]} "{unit.levels[unit.codes[second]]}" has "{shown[0]}" here '
            f'and "{shown[1]}" at {place(first)}. If the ids restart in each group and name different people, add '
            f"nested: {{{units[0]}: {name}}}. Otherwise correct the data, or remove it from between.",
            place(second),
        )


def _odd_levels(name: str, levels: list[str]) -> str:
    advice = "If that marks a missing value, list it under read.missing."
    return f'The factor "{name}" has the level {listing(levels)}. {advice}'


def warnings_about(recipe: Recipe, factors: Mapping[str, Factor], between: Mapping[str, tuple[str, ...]]) -> list[str]:
    doubts_labels = recipe.read.knows_exports or recipe.read.missing is None
    warnings = [
        _odd_levels(name, odd)
        for name, factor in factors.items()
        if doubts_labels and (odd := [level for level in _LOOK_MISSING if level in factor.levels])
    ]
    for name in recipe.variables.factors:
        levels = factors[name].levels
        codes = [level for level in _LOOK_LIKE_CODES if level in levels and len(levels) <= _FEW_LEVELS]
        if codes and recipe.read.knows_exports:
            warnings.append(_odd_levels(name, codes))
        counts = np.bincount(factors[name].codes)
        if strays := list(compress(factors[name].levels, (counts <= 2) & (counts * _STRAY <= np.median(counts)))):
            warnings.append(
                f'The factor "{name}" has only one or two rows of {listing(strays)}, and many of its other levels. '
                "If that is a typing error, correct it or leave it out with `where`."
            )
    if recipe.between and len(between) == 1:
        ((unit, constant),) = between.items()
        warnings += [
            f'"{name}" is not listed under between, but it is constant within each level of "{unit}".'
            for name in recipe.variables.factors
            if name in constant and name not in recipe.between
        ]
    return warnings
