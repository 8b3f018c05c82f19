"""Reading a binomial response: single trials with two values, or counts of successes among a number of trials."""

from collections import Counter
from decimal import Decimal

import numpy as np

from bfmix.data import filters
from bfmix.data.cell_reader import CellReader
from bfmix.data.labels import in_order, likeness
from bfmix.data.level_labels import UNLISTED
from bfmix.data.numbers import CellType
from bfmix.data.recipe import Recipe
from bfmix.data.steps import Filter
from bfmix.errors import DataError, Place, listing

MOST_TRIALS = 10**9  # in one row; a larger number is surely an id or a time
TRUTH_VALUES: dict[str | Decimal, Decimal] = {"true": Decimal(1), "false": Decimal(0)}


def missing_responses(cells: CellReader, recipe: Recipe, rows: np.ndarray) -> dict[str, np.ndarray]:
    """For each column of the response, the rows that lack a value. A row with 0 trials has none."""
    name, out_of = recipe.response, recipe.out_of
    if out_of is None:
        return {name: cells.missing_labels(name, rows) | (cells.kinds(name, rows) == CellType.MISSING)}
    successes, trials = _counts(cells, name, rows), _counts(cells, out_of, rows)
    if (above := successes > trials).any():
        row = int(rows[above.argmax()])
        found, most = (cells.table.columns[column].text(row) for column in (name, out_of))
        raise DataError(
            f'column "{cells.heading(name, row)}" counts {found} successes, but "{out_of}" only {most} trials. '
            "Correct the row. `out_of` names the number of all trials, not of the failures.",
            cells.table.place(row),
        )
    return {name: np.isnan(successes), out_of: ~(trials > 0)}


def read_proportions(cells: CellReader, recipe: Recipe, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row's proportion of successes, and its number of trials unless the rows are single trials."""
    if recipe.out_of is None:
        proportions, trials = _successes(cells, recipe, rows).astype(float), None
    else:
        trials = cells.numbers(recipe.out_of, rows)
        proportions = cells.numbers(recipe.response, rows) / trials
    if proportions.max() == 0 or proportions.min() == 1:
        lacking = "successes" if proportions.max() == 0 else "failures"
        raise DataError(
            f'"{recipe.response}" has no {lacking} in the {len(rows):,} rows used, which start here, so there is '
            "nothing to explain. Check the column, `success`, and any filters or exclusions.",
            cells.table.place(int(rows[0])),
        )
    return proportions, trials


def refuse_two_labels(cells: CellReader, recipe: Recipe, rows: np.ndarray) -> None:
    """Ask for a `family` if the response has two values that are not numbers, such as yes and no."""
    kinds = cells.kinds(recipe.response, rows)
    if (kinds == CellType.TEXT).any() and not (kinds == CellType.NUMBER).any():
        values, labels = _values(cells, recipe.response, rows[kinds != CellType.MISSING])
        if len(present := np.unique(values)) == 2:
            first, second = in_order([labels[value] for value in present])
            needs_success = {_meaning(first), _meaning(second)} != {0, 1}
            success = f", and say which value counts as 1, {_either(first, second)}" if needs_success else ""
            raise DataError(
                f'the response "{recipe.response}" has only the values "{first}" and "{second}", so the spec needs a '
                f"`family`. Add `family: binomial` for a logistic model{success}. `family: normal` needs numbers.",
                _response_place(recipe, cells.table.place(int(rows[0]))),
            )


def refuse_two_numbers(recipe: Recipe, response: np.ndarray, place: Place) -> None:
    """Ask for a `family` if the response that would be fitted has only two values."""
    low, high = response.min(), response.max()
    if ((response == low) | (response == high)).all():
        success = "" if (low, high) == (0, 1) or recipe.transform or recipe.aggregate else f" and `success: {high:g}`"
        raise DataError(
            f'the response "{recipe.response}" has only the values {low:g} and {high:g}, so the spec needs a `family`. '
            f"Add `family: binomial`{success} for a logistic model, which suits accuracy and other yes-or-no "
            "responses. Or add `family: normal` to treat the two values as measurements with normal errors, which "
            "can mislead when proportions are near 0 or 1, but keeps the result and the lock of bfmix 0.1.0.",
            _response_place(recipe, place),
        )


def _response_place(recipe: Recipe, otherwise: Place) -> Place:
    return recipe.variable_places.get(recipe.response, otherwise)


def _counts(cells: CellReader, name: str, rows: np.ndarray) -> np.ndarray:
    """A column of whole numbers from 0, with NaN where one is missing."""
    cells.require_numbers(name, rows)
    counts = np.where(cells.kinds(name, rows) == CellType.MISSING, np.nan, cells.numbers(name, rows))
    for faulty, fault in (
        (counts < 0, "negative. Correct it, or list it under read.missing if it marks a missing value"),
        (counts % 1 > 0, "not a whole number. Give the number of successes and of trials, not a proportion"),
        (counts > MOST_TRIALS, f"above the limit of {MOST_TRIALS:,}. Check the column"),
    ):
        if faulty.any():
            row = int(rows[faulty.argmax()])
            count = f'the count {cells.table.columns[name].text(row)} in column "{cells.heading(name, row)}"'
            raise DataError(f"{count} is {fault}.", cells.table.place(row))
    return counts


def _values(cells: CellReader, name: str, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A code for each row's value, and the label of each code. Spellings of one value, as 1 and 1.0, share a code."""
    labels = list(cells.entry_labels(name).levels)
    for code, position in enumerate(cells.label_positions(name).tolist()):
        if position != UNLISTED:
            labels[code] = cells.levels[name].labels[position]
    first_codes: dict[str | Decimal, int] = {}
    merged = np.array([first_codes.setdefault(_meaning(label), code) for code, label in enumerate(labels)])
    return merged[cells.label_codes(name, rows)], labels


def _meaning(label: str) -> str | Decimal:
    key = likeness(label)
    return TRUTH_VALUES.get(key, key)


def _successes(cells: CellReader, recipe: Recipe, rows: np.ndarray) -> np.ndarray:
    """Whether each trial is a success. All other trials must have one and the same value."""
    name = recipe.response
    values, labels = _values(cells, name, rows)
    if recipe.success is None:
        amounts = cells.entry_amounts(name, truth=True)  # an SPSS file has the numbers behind its labels
        numbers = np.where(amounts.kinds == CellType.NUMBER, amounts.values, np.nan)[
            cells.table.columns[name].codes[rows]
        ]
        is_success, is_failure = (
            (numbers == number) | np.array([_meaning(label) == number for label in labels])[values] for number in (1, 0)
        )
        if not (is_success | is_failure).all() and (len(np.unique(values)) <= 2 or not is_failure.any()):
            raise _no_success_named(recipe, [labels[value] for value in np.unique(values)], cells, int(rows[0]))
    else:
        test = Filter(name, "in", (recipe.success,), recipe.key_places.get("success"))
        matches = filters.judge(test, cells).passes[cells.table.columns[name].codes[rows]]
        is_success = np.isin(values, values[matches])
        commonest = Counter(values[~is_success].tolist()).most_common(1)
        is_failure = np.isin(values, [value for value, _ in commonest])
    if (stray := ~(is_success | is_failure)).any():
        row = int(rows[stray.argmax()])
        usual = [labels[values[kind.argmax()]] for kind in (is_failure, is_success) if kind.any()]
        raise DataError(
            f'column "{cells.heading(name, row)}" has "{cells.table.columns[name].text(row)}" beside '
            f"{listing(usual)}, but a binomial response has only two values. Correct it, leave such rows out with "
            "`where`, or list it under read.missing. If the column counts successes, name the trials with `out_of`.",
            cells.table.place(row),
        )
    return is_success


def _no_success_named(recipe: Recipe, labels: list[str], cells: CellReader, row: int) -> DataError:
    ordered = in_order(labels)
    advice = "A proportion will not do. Give single trials, or count the successes and name the trials with `out_of`."
    if len(ordered) == 2:
        advice = f"Say which counts as 1, {_either(*ordered)}. If it counts successes, name the trials with `out_of`."
    return DataError(
        f'the response "{recipe.response}" has the values {listing(ordered)}, not 0 and 1. {advice}',
        cells.table.place(row),
    )


def _either(first: str, second: str) -> str:
    """Both choices, since the wrong one reverses every effect."""
    return f"as in `success: {second}` or `success: {first}`"
