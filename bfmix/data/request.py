"""Which of a file's columns a recipe needs, and the long table that they give."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfmix.data import file_names, wide
from bfmix.data.cell_reader import CellReader
from bfmix.data.derive import with_derived
from bfmix.data.header import find_column, fold
from bfmix.data.numbers import is_number
from bfmix.data.read import FILE_COLUMN, Reading, Source, read_table
from bfmix.data.recipe import Recipe
from bfmix.data.steps import Derivation, Filter, Levels, Rule
from bfmix.data.table import compact
from bfmix.errors import DataError, Place, listing, nearest
from bfmix.paths import STANDARD_INPUT, source_files


@dataclass(frozen=True)
class _Request:
    recipe: Recipe
    names: tuple[str, ...]  # the columns that the spec names outright
    added: Mapping[str, str]  # a column that the spec makes -> the key that makes it

    @property
    def row_factor(self) -> str | None:
        """The random factor that may be absent from a wide file, whose rows are then its levels."""
        random = self.recipe.variables.random
        return random[0] if self.recipe.wide is not None and len(random) == 1 else None

    def select(self, header: Sequence[str], place: Place) -> dict[str, int]:
        declared = (self.recipe.response, *self.recipe.variables.names)
        self._refuse_clashes(header, place)
        positions = {}
        for name in self.names:
            position = find_column(name, header, place, others=declared if name in declared else ())
            if position is not None:
                positions[name] = position
            elif name != self.row_factor or nearest(name, header):
                raise self._no_column(name, header, place)
        if isinstance(self.recipe.wide, str):
            free = [name for position, name in enumerate(header) if name and position not in positions.values()]
            if free[-1:] == [FILE_COLUMN]:  # the column that a glob adds holds no measurements
                free.pop()
            for name in wide.pattern_layout(self.recipe.wide, free, place):
                position = find_column(name, header, place)
                assert position is not None
                positions[name] = position
        return positions

    def _refuse_clashes(self, header: Sequence[str], place: Place) -> None:
        for name, key in self.added.items():
            if clash := next((column for column in header if fold(column) == fold(name)), None):
                raise DataError(
                    f'the data already have a column "{clash}", and `{key}` would make another. Give the new column '
                    f"another name, or remove it from `{key}` to use the one in the data.",
                    place,
                )

    def _no_column(self, name: str, header: Sequence[str], place: Place) -> DataError:
        known = [column for column in header if column]
        if name in self.recipe.read.file_fields:
            advice = "These data have no file name for read.file_name to take it from, so they need it as a column."
        elif match := nearest(name, [column for column in (*known, *self.added) if column not in self.names]):
            advice = f'Did you mean "{match}"?'
        elif 2 * sum(map(is_number, known)) >= len(known) and self.recipe.read.columns is None:
            advice = f"This row holds {listing(known)}. If the file has no header, name its columns in read.columns."
        else:
            advice = f"The columns are {listing(known, 30)}."
        asked = self.recipe.variable_places.get(name) or _step_columns(self.recipe).get(name)
        return DataError(f'no column "{name}"{f" (named at {asked})" if asked else ""}. {advice}', place)


def read_long(source: Source, recipe: Recipe, extra: Sequence[str]) -> tuple[Reading, CellReader]:
    """Read the columns that the recipe and `extra` name. Add those of `read.file_name`, `wide` and `derive`."""
    is_file = isinstance(source, str | os.PathLike) and str(source) != STANDARD_INPUT
    # Data that have no file name must hold the pattern's fields as columns.
    pattern = recipe.read.file_name if is_file else None
    fields = file_names.require_fields(pattern, source_files(source)) if pattern else []
    added = dict.fromkeys(recipe.read.file_fields if pattern else (), "read.file_name")
    added |= {step.name: "derive" for step in recipe.derive}
    named = _named_columns(recipe, extra)
    names = [name for name in named if name not in added]
    if recipe.wide is not None:
        made = [recipe.response, *wide.wide_factors(recipe.wide, recipe.key_places.get("wide"))]
        names = [name for name in names if name not in made] + ([] if isinstance(recipe.wide, str) else [*recipe.wide])
    request = _Request(recipe, tuple(dict.fromkeys(names)), added)
    reading = read_table(source, recipe.read, request.names, request.select)
    if lacking := reading.table.asides.lacking:
        name, place = next(iter(lacking.items()))
        raise DataError(
            f'there is no column "{name}" here, but there is in other data. All need the same columns.', place
        )

    table, stacked = reading.table, None
    sizes = reading.file_sizes or (table.size,)
    file_of_row = np.repeat(compact(np.arange(len(sizes)), len(sizes)), sizes)
    if fields:
        table = replace(table, columns={**table.columns, **file_names.field_columns(fields, file_of_row)})
    if (layout := recipe.wide) is not None:
        if isinstance(layout, str):
            layout = wide.match_pattern(layout, [name for name in reading.table.columns if name not in request.names])
        if request.row_factor in request.names and request.row_factor not in table.columns:
            table = wide.number_rows(table, request.row_factor)
        table = wide.stack(table, layout, recipe.response, reading.source, kept=named)
        stacked, file_of_row = (recipe.response, tuple(layout)), np.repeat(file_of_row, len(layout))
    levels = {each.column: each for each in recipe.levels}
    cells = CellReader(table, recipe.read, stacked, levels, recipe.follows_stored_order)
    cells, warnings = with_derived(cells, recipe, file_of_row if len(sizes) > 1 else None)
    warnings += _unstacked_warnings(recipe, request.names, stacked[1] if stacked else ())
    name_columns = reading.name_columns.union(*fields[:1])
    return replace(
        reading, table=cells.table, warnings=(*reading.warnings, *warnings), name_columns=name_columns
    ), cells


def _step_columns(recipe: Recipe) -> dict[str, Place | None]:
    """The columns that the steps use, each with a place where the spec names it."""
    steps: list[Derivation | Rule] = [*recipe.derive, *recipe.exclude]
    tests: list[Filter | Levels] = [*recipe.where, *recipe.levels]
    return {name: step.place for step in steps for name in step.columns} | {test.column: test.place for test in tests}


def _named_columns(recipe: Recipe, extra: Sequence[str]) -> list[str]:
    names = [recipe.response, *recipe.label_columns, *recipe.variables.covariates, *_step_columns(recipe), *extra]
    return [*names, recipe.out_of] if recipe.out_of else names


def _unstacked_warnings(recipe: Recipe, names: Sequence[str], stacked: Sequence[str]) -> Iterator[str]:
    """Warn of a column that a rule takes out of a `wide` pattern, as "pre_score" out of "{time}_score"."""
    if isinstance(recipe.wide, str) and file_names.has_fixed_text(recipe.wide):
        for name in dict.fromkeys(name for rule in recipe.exclude for name in rule.columns if name in names):
            layout = wide.match_pattern(recipe.wide, [*stacked, name])
            if name in layout and wide.is_crossed(layout):
                yield (
                    f'The column "{name}" fits the wide pattern, but was not stacked, since `exclude` names it. '
                    "To stack it too, list the columns under `wide`, as in {column: {factor: level}}."
                )
