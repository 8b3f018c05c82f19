"""The spec's `derive`: new columns made from others, before any row is left out."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from bfmix.data.cell_reader import CellReader
from bfmix.data.labels import likeness
from bfmix.data.numbers import missing_codes
from bfmix.data.recipe import Recipe
from bfmix.data.row_groups import NO_GROUP, RowGroups
from bfmix.data.steps import Previous, Same
from bfmix.data.table import TEXT, RawColumn, compact
from bfmix.errors import Place

NO_ROW = -1
# The entries of a column made by `same`. Its numbers let a filter say 1 for true, and make it a covariate.
_AGREEMENT_TEXTS, _AGREEMENT_NUMBERS = ("false", "true", ""), (0.0, 1.0, np.nan)
_UNKNOWN = 2


def with_derived(cells: CellReader, recipe: Recipe, file_of_row: np.ndarray | None) -> tuple[CellReader, list[str]]:
    """The table with the recipe's derived columns, and warnings about them."""
    warnings: list[str] = []
    for step in recipe.derive:
        if isinstance(step, Same):
            column = _agreement(step, cells)
            warnings += _never_agree(step, column)
        else:
            earlier = _earlier_rows(step, cells, recipe)
            column = _shifted(cells.table.columns[step.column], earlier)
            warnings += _crossings(step, earlier, cells, recipe, file_of_row)
        cells = replace(cells, table=replace(cells.table, columns={**cells.table.columns, step.name: column}))
    return cells, warnings


def _earlier_rows(step: Previous, cells: CellReader, recipe: Recipe) -> np.ndarray:
    """For each row, the one before it in its group, or `NO_ROW`."""
    rows = np.arange(cells.table.size, dtype=np.int32)
    groups = RowGroups(cells, rows, recipe.nested).numbers(step.within)
    groups = compact(groups, int(groups.max()))  # small integers are sorted in linear time
    order = np.argsort(groups, kind="stable")
    groups = groups[order]
    continues = (groups[1:] == groups[:-1]) & (groups[1:] != NO_GROUP)
    earlier = np.full_like(rows, NO_ROW)
    earlier[order[1:]] = np.where(continues, order[:-1], NO_ROW)
    return earlier


def _shifted(column: RawColumn, earlier: np.ndarray) -> RawColumn:
    """The column's values in the `earlier` rows. One more entry, an empty one, serves the rows that have none."""
    codes = column.codes.astype(np.int32)[earlier]
    codes[earlier == NO_ROW] = column.entry_count
    return column.with_empty_entry(codes)


def _crossings(
    step: Previous, earlier: np.ndarray, cells: CellReader, recipe: Recipe, file_of_row: np.ndarray | None
) -> Iterator[str]:
    """Warn where the row before belongs to another participant or file, and so cannot be the previous trial."""
    linked = earlier != NO_ROW

    def changes(values: np.ndarray) -> np.ndarray:
        return linked & (values != values[earlier])

    random = [name for name in recipe.variables.random if name in cells.table.columns]
    if random and not set(random).intersection(step.within):
        # Items change from trial to trial, so a row counts only if every random factor changes.
        codes = map(cells.label_codes, random)
        if (crossing := np.logical_and.reduce(list(map(changes, codes)))).any():
            yield _crossing_warning(step, crossing, cells, f'another level of "{random[0]}"', random[0])
            return
    if file_of_row is not None and (crossing := changes(file_of_row)).any():
        yield _crossing_warning(step, crossing, cells, "another file", "the session, or `file`,")


def _crossing_warning(step: Previous, crossing: np.ndarray, cells: CellReader, origin: str, remedy: str) -> str:
    first = cells.table.place(int(crossing.argmax()))
    return (
        f'The derived column "{step.name}" takes {crossing.sum():,} of its values from {origin}, first at '
        f"{Place(Path(first.source).name, first.line)}. If a sequence of trials ends there, add {remedy} to "
        "its `within`."
    )


def _agreement(step: Same, cells: CellReader) -> RawColumn:
    first, second = (cells.table.columns[name] for name in step.columns)
    if first.numbers is not None and second.numbers is not None and (first.texts is None or second.texts is None):
        agree = first.numbers[first.codes] == second.numbers[second.codes]  # at most one has value labels
    else:
        known: dict[object, int] = {}
        agree = np.equal(*(_value_numbers(name, cells, known) for name in step.columns))
    codes = agree.astype(np.int8)
    rows = np.arange(cells.table.size, dtype=np.int32)
    for name in step.columns:
        codes[cells.missing_labels(name, rows)] = _UNKNOWN
    texts, numbers = np.array(_AGREEMENT_TEXTS, dtype=TEXT), np.array(_AGREEMENT_NUMBERS)
    if np.isin(numbers, missing_codes(cells.options)).any():  # `read.missing: 0` must not make false missing
        return RawColumn(codes, texts)
    return RawColumn(codes, texts, numbers)


def _value_numbers(name: str, cells: CellReader, known: dict[object, int]) -> np.ndarray:
    """A number for each row's value, which `known` keeps the same across columns. The word RED agrees with red."""
    labels = cells.entry_labels(name)
    keys = labels.levels if cells.options.similar_labels == "distinct" else map(likeness, labels.levels)
    numbers = np.array([known.setdefault(key, len(known)) for key in keys], dtype=np.int32)
    return numbers[cells.label_codes(name)]


def _never_agree(step: Same, column: RawColumn) -> Iterator[str]:
    if not (column.codes == _AGREEMENT_TEXTS.index("true")).any():
        first, second = step.columns
        yield (
            f'The derived column "{step.name}" is never true, since "{first}" and "{second}" agree in no row. '
            "Check that they spell their values alike."
        )
