"""Loading data. The steps are: read, `wide`, `where`, drop incomplete rows, `transform`, `aggregate`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bfmix.codes import representatives
from bfmix.data import binomial, checks, filters, grouping, limits
from bfmix.data.cell_reader import CellReader
from bfmix.data.dataset import Dataset, Factor, RowAccount
from bfmix.data.header import fold
from bfmix.data.numbers import CellType
from bfmix.data.read import Reading, Source
from bfmix.data.recipe import Recipe
from bfmix.data.request import label_columns, read_long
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
    verdicts = [filters.judge(test, cells) for test in recipe.where]
    return _build(reading, cells, recipe, verdicts, np.arange(cells.table.size, dtype=np.int32), extra)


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
    groups = cells.factor(by, rows)
    members = np.split(rows[np.argsort(groups.codes, kind="stable")], np.cumsum(np.bincount(groups.codes))[:-1])
    for level, group_rows in zip(groups.levels, members, strict=True):
        outcome: Dataset | DataError
        try:
            outcome = _build(reading, cells, recipe, verdicts, group_rows, ())
        except DataError as error:
            outcome = error
        yield level, outcome


def _build(
    reading: Reading,
    cells: CellReader,
    recipe: Recipe,
    verdicts: Sequence[filters.Verdict],
    rows: np.ndarray,
    extra: Sequence[str],
) -> Dataset:
    place = Place(reading.source)
    rows, account = _complete_rows(cells, recipe, verdicts, rows, place)
    if recipe.is_binomial:
        response, trials = binomial.read_proportions(cells, recipe, rows)
    else:
        response, trials = _transformed_response(cells, recipe, rows), None
    covariates = {name: cells.numbers(name, rows) for name in recipe.variables.covariates}
    for name in (*recipe.variables.factors, *recipe.variables.random):
        limits.check_levels(name, cells.label_count(name, rows), name in recipe.variables.random, place)
    factors = grouping.nest({name: cells.factor(name, rows) for name in label_columns(recipe)}, recipe.nested)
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
        factors = {name: Factor(factor.codes[first], factor.levels) for name, factor in factors.items()}
        extras = {name: _lowest_in_cell(factor, cell) for name, factor in extras.items()}
        account = replace(account, used=len(first), aggregated=len(rows))
    between = checks.find_between(recipe, factors, covariates)
    warnings = (*reading.warnings, *checks.warnings_about(recipe, factors, between))
    return Dataset(
        response, factors, covariates, account, reading.source, reading.sha256, between, warnings, extras, trials=trials
    )


def _complete_rows(
    cells: CellReader, recipe: Recipe, verdicts: Sequence[filters.Verdict], rows: np.ndarray, place: Place
) -> tuple[np.ndarray, RowAccount]:
    """The rows that pass the filters and lack no value."""
    account = RowAccount(read=len(rows), used=0)
    if cells.stacked is not None:
        columns = tuple(cells.stacked[1])
        read = 1 + int(np.count_nonzero(np.diff(rows // len(columns))))
        account = RowAccount(read=read, used=0, stacked=len(rows), wide_columns=columns)
    rows, filtered, reasons = filters.apply(verdicts, cells, rows)
    if recipe.family is None:
        binomial.refuse_two_labels(cells, recipe, rows)
    gaps = binomial.missing_responses(cells, recipe, rows) if recipe.is_binomial else {}
    for name in recipe.variables.covariates if recipe.is_binomial else (recipe.response, *recipe.variables.covariates):
        cells.require_numbers(name, rows)
        gaps[name] = cells.kinds(name, rows) == CellType.MISSING
    gaps |= {name: cells.missing_labels(name, rows) for name in label_columns(recipe)}
    missing = {name: int(gap.sum()) for name, gap in gaps.items() if gap.any()}
    complete = rows[~np.logical_or.reduce(list(gaps.values()))] if missing else rows
    if not len(complete):
        causes = [f"{reasons[words]} in {count:,}" for words, count in filtered.items() if count]
        causes += [f'column "{name}" is missing in {count:,}' for name, count in missing.items()]
        raise DataError(f"no rows are left: {', '.join(causes)}. Check the filters and the columns.", place)
    incomplete = len(rows) - len(complete)
    account = replace(account, filtered=filtered, filter_reasons=reasons)
    return complete, replace(account, used=len(complete), missing=missing, incomplete=incomplete)


def _transformed_response(cells: CellReader, recipe: Recipe, rows: np.ndarray) -> np.ndarray:
    values = cells.numbers(recipe.response, rows)
    if recipe.transform is None:
        return values
    with np.errstate(all="ignore"):
        result = -1 / values if recipe.transform == "inverse" else getattr(np, recipe.transform)(values)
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
    if _UNSORTABLE_DATE.match(text := factor.levels[factor.codes[0]]):
        raise DataError(
            f'dates such as "{text}" in column "{name}" cannot be ordered safely. Write them as 2024-01-31.',
            cells.table.place(int(rows[0])),
        )
    return factor


def _lowest_in_cell(factor: Factor, cell: np.ndarray) -> Factor:
    present, codes = np.unique(grouping.summarise(factor.codes, cell, "min"), return_inverse=True)
    return Factor(codes, tuple(factor.levels[code] for code in present))
