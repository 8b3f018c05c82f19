"""Loading data. `request` reads the columns, `selection` chooses the rows, and here they get their types."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bfmix.codes import representatives
from bfmix.data import binomial, checks, filters, grouping, limits, scrutiny
from bfmix.data.cell_reader import CellReader
from bfmix.data.dataset import Dataset, Factor
from bfmix.data.header import fold
from bfmix.data.read import Reading, Source
from bfmix.data.recipe import Recipe
from bfmix.data.request import read_long
from bfmix.data.roster import rosters
from bfmix.data.selection import Chosen, Selection
from bfmix.errors import DataError, Place

# Dates that begin with the day or month, or that spell the month, do not sort by time.
_UNSORTABLE_DATE = re.compile(
    r"\d\d?[-/.]\d\d?[-/.]\d\d|\d+[-_ ](jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-_ ]\d", re.IGNORECASE
)


def load_dataset(source: Source, recipe: Recipe, extra: Sequence[str] = ()) -> Dataset:
    """Load a path, a glob, "-" or a DataFrame. The `extra` columns are carried along, to order the rows by."""
    return build_dataset(*read_long(source, recipe, extra), recipe, extra)


def build_dataset(reading: Reading, cells: CellReader, recipe: Recipe, extra: Sequence[str] = ()) -> Dataset:
    """The dataset from a table that has been read already, and stacked if it was wide."""
    return whole_dataset(reading, select_rows(reading, cells, recipe), extra)


def select_rows(reading: Reading, cells: CellReader, recipe: Recipe) -> Selection:
    verdicts = [filters.judge(test, cells) for test in recipe.where]
    return Selection(cells, recipe, verdicts, np.arange(cells.table.size, dtype=np.int32), Place(reading.source))


def load_groups(source: Source, recipe: Recipe, by: str) -> Iterator[tuple[str, Dataset | DataError]]:
    """One dataset, or its error, for each level of a column. A fault of the whole file is raised."""
    reading, cells = read_long(source, recipe, [by])
    verdicts = [filters.judge(test, cells) for test in recipe.where]
    rows = np.arange(cells.table.size, dtype=np.int32)
    # A level that `where` excludes by name is no group.
    rows, *_ = filters.apply([each for each in verdicts if fold(each.test.column) == fold(by)], cells, rows)
    missing = cells.missing_labels(by, rows)
    if missing.all():
        raise DataError(f'column "{by}" has no values to group by.', Place(reading.source))
    if missing.any():
        warning = f'{missing.sum():,} rows have no value in "{by}" and belong to no group.'
        reading, rows = replace(reading, warnings=(*reading.warnings, warning)), rows[~missing]
    if by in cells.levels:
        cells.require_listed(by, rows)
    groups = cells.factor(by, rows).as_shown()
    members = np.split(rows[np.argsort(groups.codes, kind="stable")], np.cumsum(np.bincount(groups.codes))[:-1])
    for level, group_rows in zip(groups.levels, members, strict=True):
        outcome: Dataset | DataError
        try:
            outcome = whole_dataset(reading, Selection(cells, recipe, verdicts, group_rows, Place(reading.source)))
        except DataError as error:
            outcome = error
        yield level, outcome


def whole_dataset(reading: Reading, selection: Selection, extra: Sequence[str] = ()) -> Dataset:
    """The dataset from all the rows of a selection, with everything that the account and the warnings say of them."""
    cells, recipe, chosen = selection.cells, selection.recipe, selection.choose()
    doubts = scrutiny.refuse_faults(reading, selection, chosen)
    dataset = typed_rows(selection, chosen, extra)
    between = checks.find_between(recipe, dataset.factors, dataset.covariates)
    members = rosters(cells, recipe, selection.rows, selection.stages(chosen), between)
    warnings = (
        *reading.warnings,
        *selection.screening.warnings(chosen.screened, chosen.rows),
        *checks.warnings_about(recipe, dataset.factors, between),
        *doubts,
        *scrutiny.warnings_about(reading, selection, chosen, dataset),
    )
    account = replace(dataset.account, rosters=members, skipped=cells.table.asides.skipped)
    return replace(dataset, account=account, sha256=reading.sha256, between=between, warnings=warnings)


def typed_rows(selection: Selection, chosen: Chosen, extra: Sequence[str] = ()) -> Dataset:
    """The chosen rows as numbers and factors, transformed and aggregated. This is all that a fit needs."""
    cells, recipe, place = selection.cells, selection.recipe, selection.place
    rows, account = chosen.rows, chosen.account
    if recipe.is_binomial:
        response, trials = binomial.read_proportions(cells, recipe, rows)
    else:
        response, trials = _transformed_response(cells, recipe, rows), None
    covariates = {name: cells.numbers(name, rows) for name in recipe.variables.covariates}
    for name in (*recipe.variables.factors, *recipe.variables.random):
        limits.check_levels(name, cells.label_count(name, rows), name in recipe.variables.random, place)
    factors = grouping.nest({name: cells.factor(name, rows) for name in recipe.label_columns}, recipe.nested)
    factors = {name: factors[name] for name in (*recipe.variables.factors, *recipe.variables.random)}
    extras = {name: _ordering(cells, name, rows) for name in extra}
    for name, factor in factors.items():
        checks.require_levels(name, factor, place)
    checks.require_between(recipe, factors, covariates, lambda index: cells.table.place(int(rows[index])))

    cell = grouping.cell_codes(factors.values(), len(rows)) if recipe.aggregate else None

    def final(role: str, name: str, values: np.ndarray) -> np.ndarray:
        rounding = 0.0
        if recipe.aggregate and cell is not None:
            rounding = 4 * np.finfo(float).eps * np.abs(values).max()  # equal means may differ in the last digit
            values = grouping.summarise(values, cell, recipe.aggregate)
        checks.require_variation(role, name, values, place, rounding)
        return values

    if not recipe.is_binomial:
        response = final("response", recipe.response, response)
    if recipe.family is None:
        binomial.refuse_two_numbers(recipe, response, place)
    covariates = {name: final("covariate", name, values) for name, values in covariates.items()}
    if cell is not None:
        first = representatives(cell)
        factors = {name: replace(factor, codes=factor.codes[first]) for name, factor in factors.items()}
        extras = {name: _lowest_in_cell(factor, cell) for name, factor in extras.items()}
        account = replace(account, used=len(first), aggregated=len(rows))
    return Dataset(response, factors, covariates, account, place.source, sha256="", extra=extras, trials=trials)


def _transformed_response(cells: CellReader, recipe: Recipe, rows: np.ndarray) -> np.ndarray:
    values = cells.numbers(recipe.response, rows)
    if recipe.transform is None:
        return values
    with np.errstate(all="ignore"):
        result = recipe.transformed(values)
    # -1/y keeps the order only on one side of zero.
    if (outside := ~np.isfinite(result) | (values < 0)).any():
        row = int(rows[outside.argmax()])
        text, name = cells.table.columns[recipe.response].text(row), cells.heading(recipe.response, row)
        bound = "at_least" if recipe.transform == "sqrt" else "above"
        raise DataError(
            f'the transform "{recipe.transform}" needs values {bound.replace("_", " ")} 0, but column "{name}" has '
            f"{text}. Correct it, or leave such rows out with where: {{{recipe.response}: {{{bound}: 0}}}}.",
            cells.table.place(row),
        )
    return result


def _ordering(cells: CellReader, name: str, rows: np.ndarray) -> Factor:
    """A column to order the rows by. A missing value is an error, so that ordering never changes the rows used."""
    if (missing := cells.missing_labels(name, rows)).any():
        place = cells.table.place(int(rows[missing.argmax()]))
        raise DataError(f'column "{name}" has no value to order by. Fill it in, or use another column.', place)
    factor = cells.factor(name, rows)
    if factor.order is None and _UNSORTABLE_DATE.match(text := factor.levels[factor.codes[0]]):
        raise DataError(
            f'dates such as "{text}" in column "{name}" cannot be ordered safely. Write them as 2024-01-31.',
            cells.table.place(int(rows[0])),
        )
    return factor.as_shown()


def _lowest_in_cell(factor: Factor, cell: np.ndarray) -> Factor:
    present, codes = np.unique(grouping.summarise(factor.codes, cell, "min"), return_inverse=True)
    return Factor(codes, tuple(factor.levels[code] for code in present))
