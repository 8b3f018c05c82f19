"""Which of a file's columns a recipe needs, and the long table that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bfmix.data import wide
from bfmix.data.cell_reader import CellReader
from bfmix.data.header import find_column
from bfmix.data.numbers import is_number
from bfmix.data.read import Reading, Source, read_table
from bfmix.data.recipe import Recipe
from bfmix.errors import DataError, Place, listing, nearest


@dataclass(frozen=True)
class _Request:
    recipe: Recipe
    names: tuple[str, ...]  # the columns that the spec names outright

    @property
    def row_factor(self) -> str | None:
        """The random factor that may be absent from a wide file, whose rows are then its levels."""
        random = self.recipe.variables.random
        return random[0] if self.recipe.wide is not None and len(random) == 1 else None

    def select(self, header: Sequence[str], place: Place) -> dict[str, int]:
        declared = (self.recipe.response, *self.recipe.variables.names)
        positions = {}
        for name in self.names:
            position = find_column(name, header, place, others=declared if name in declared else ())
            if position is not None:
                positions[name] = position
            elif name != self.row_factor or nearest(name, header):
                raise self._no_column(name, header, place)
        if isinstance(self.recipe.wide, str):
            free = [name for position, name in enumerate(header) if name and position not in positions.values()]
            for name in wide.pattern_layout(self.recipe.wide, free, place):
                position = find_column(name, header, place)
                assert position is not None
                positions[name] = position
        return positions

    def _no_column(self, name: str, header: Sequence[str], place: Place) -> DataError:
        known = [column for column in header if column]
        if match := nearest(name, [column for column in known if column not in self.names]):
            advice = f'Did you mean "{match}"?'
        elif 2 * sum(map(is_number, known)) >= len(known) and self.recipe.read.columns is None:
            advice = f"This row holds {listing(known)}. If the file has no header, name its columns in read.columns."
        else:
            advice = f"The columns are {listing(known, 30)}."
        asked = self.recipe.variable_places.get(name)
        asked = asked or next((test.place for test in self.recipe.where if test.column == name), None)
        return DataError(f'no column "{name}"{f" (named at {asked})" if asked else ""}. {advice}', place)


def label_columns(recipe: Recipe) -> tuple[str, ...]:
    """The factors, fixed and random, and the columns in which a random factor is nested."""
    parents = [parent for parents in recipe.nested.values() for parent in parents]
    return tuple(dict.fromkeys([*recipe.variables.factors, *recipe.variables.random, *parents]))


def read_long(source: Source, recipe: Recipe, extra: Sequence[str]) -> tuple[Reading, CellReader]:
    """Read the columns that the recipe and `extra` name, and apply `wide`."""
    names = [recipe.response, *label_columns(recipe), *recipe.variables.covariates]
    names += [*(test.column for test in recipe.where), *extra]
    if recipe.out_of:
        names.append(recipe.out_of)
    if recipe.wide is not None:
        made = [recipe.response, *wide.wide_factors(recipe.wide, recipe.key_places.get("wide"))]
        names = [name for name in names if name not in made] + ([] if isinstance(recipe.wide, str) else [*recipe.wide])
    request = _Request(recipe, tuple(dict.fromkeys(names)))
    reading = read_table(source, recipe.read, request.names, request.select)
    if recipe.wide is None:
        return reading, CellReader(reading.table, recipe.read)

    table, layout = reading.table, recipe.wide
    if isinstance(layout, str):
        layout = wide.match_pattern(layout, [name for name in table.columns if name not in request.names])
    if request.row_factor in request.names and request.row_factor not in table.columns:
        table = wide.number_rows(table, request.row_factor)
    table = wide.stack(table, layout, recipe.response, reading.source)
    return replace(reading, table=table), CellReader(table, recipe.read, (recipe.response, tuple(layout)))
