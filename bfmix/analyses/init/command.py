"""A first spec for a data file."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bfmix.analyses.init import survey, units
from bfmix.analyses.init.layout import Wide, guess_wide
from bfmix.analyses.init.reading import read_everything, read_options, settle_missing_codes
from bfmix.analyses.init.roles import Choices, Roles, guess_roles
from bfmix.analyses.init.survey import Profile
from bfmix.analyses.init.terms import propose_space
from bfmix.analyses.init.text import spec_text, summary_lines
from bfmix.data.cell_reader import CellReader
from bfmix.data.derive import with_derived
from bfmix.data.load import build_dataset
from bfmix.data.read import Source
from bfmix.data.wide import number_rows, pattern_layout, stack, wide_factors
from bfmix.errors import Place, SpecError, listing, nearest
from bfmix.inference.watcher import default_float_errors
from bfmix.paths import STANDARD_INPUT, user_path
from bfmix.spec.load import load_plan

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Draft:
    """A spec, and what its user should be told about it."""

    text: str
    summary: Sequence[str]  # the roles, a line each
    doubts: Sequence[str]


def init(
    data: Source,
    *,
    response: str | None = None,
    random: Names = None,
    factors: Names = None,
    covariates: Names = None,
    wide: str | None = None,
    read: Mapping[str, object] | None = None,
    folder: str | Path = ".",
) -> str:
    """The text of a commented spec that runs on `data` as it is: give it to `run`, or save it in `folder`.

    The other arguments are the spec's keys of the same names. What is not given is guessed, and marked as a guess.
    A choice that the data leave open also gives a warning.
    """
    choices = Choices(response, _as_list(random), _as_list(factors), _as_list(covariates))
    with default_float_errors():
        draft = draft_spec(data, choices, wide, read, Path(folder))
    for doubt in draft.doubts:
        warnings.warn(doubt, stacklevel=2)
    return draft.text


def draft_spec(
    data: Source, choices: Choices, wide_pattern: str | None, read: Mapping[str, object] | None, folder: Path
) -> Draft:
    """Read the data, stack them if they are wide, guess the roles that `choices` leaves open, and write the spec."""
    given = choices.taken
    if repeated := sorted({name for name in given if given.count(name) > 1}):
        raise SpecError(f"{listing(repeated)} is given twice. A column has one role.")
    stated_options = read_options(read)
    doubts: list[str] = []
    reading, cells, profiles = read_everything(data, stated_options, given, doubts)

    wide = row_names = None
    if wide_pattern is not None:
        wide_factors(wide_pattern, Place("--wide"))
        unnamed = [name for name in profiles if name not in given]
        wide = Wide(pattern_layout(wide_pattern, unnamed, Place(reading.source)), wide_pattern)
    elif choices.response is None and not _has_repeated_units(choices, profiles):
        wide = guess_wide([column for column in profiles.values() if column.name not in given], list(profiles), doubts)
    if wide is not None:
        response = choices.response or survey.unused_name(wide.measure or "value", [*profiles, *wide.factors])
        cells, row_names = _with_row_names(cells, profiles, wide, choices.random)
        if row_names is not None and row_names not in profiles:  # a spec numbers the rows only for a sole random factor
            choices = replace(choices, random=[row_names])
        table = stack(cells.table, wide.layout, response, reading.source)
        cells = CellReader(table, cells.options, (response, tuple(wide.layout)))
        profiles = {name: column for name, column in survey.survey(cells).items() if name not in wide.other_measures}
        choices = replace(choices, response=response)

    choices = choices.resolved(profiles, reading.source)
    roles = guess_roles(cells, profiles, choices, wide.factors if wide else [], row_names, reading.source, doubts)
    lacking = {name: f"Missing from {Path(place.source).name}" for name, place in reading.table.asides.lacking.items()}
    unstacked = dict.fromkeys(wide.other_measures if wide else (), "Seems to be another repeated measure")
    roles = replace(roles, left_out={**unstacked, **roles.left_out, **lacking})
    cells, roles = settle_missing_codes(cells, roles, doubts)
    if lacking:
        doubts.append(f"Left out, since not all the files have them: {listing(lacking)}.")
    if cells.options.similar_labels is None and _has_similar_labels(cells, roles):
        cells = replace(cells, options=replace(cells.options, similar_labels="merge"))
    space = propose_space(roles)
    text = spec_text(_data_entry(data, folder), cells.options, stated_options, wide, roles, choices, space, doubts)

    recipe = load_plan(text).recipe  # and its rows, so that any fault shows now
    cells, _ = with_derived(replace(cells, levels={each.column: each for each in recipe.levels}), recipe, None)
    build_dataset(replace(reading, table=cells.table), cells, recipe)
    return Draft(text, summary_lines(wide, roles), doubts)


def _as_list(names: Names) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(names)


def _has_repeated_units(choices: Choices, profiles: Mapping[str, Profile]) -> bool:
    """Whether the user's random factors all repeat, so that the file is long already."""
    columns = [profiles[name] for name in choices.random or () if name in profiles]
    return bool(columns) and all(column.distinct <= column.filled / 2 for column in columns)


def _with_row_names(
    cells: CellReader, profiles: Mapping[str, Profile], wide: Wide, random: Sequence[str] | None
) -> tuple[CellReader, str | None]:
    """The column that names the people of a wide file. If there is none, the rows are numbered."""
    if random is None:
        others = [column for column in profiles.values() if column.name not in wide.layout]
        people = units.find_participants([column for column in others if units.names_people(column)])
        if column := people or units.find_row_names(others):
            return cells, column.name
        names: Sequence[str] = ("participant", "person", "id", "row_id")
    else:
        names = random if len(random) == 1 else ()
    # A name near a column's counts as misspelt.
    name = next((name for name in names if not nearest(name, cells.table.columns)), None)
    return (cells, None) if name is None else (replace(cells, table=number_rows(cells.table, name)), name)


def _has_similar_labels(cells: CellReader, roles: Roles) -> bool:
    rows = np.arange(cells.table.size)
    merged, distinct = (
        replace(cells, options=replace(cells.options, similar_labels=way)) for way in ("merge", "distinct")
    )
    names = survey.names_of([*roles.factors, *roles.random]) + [row_filter.column for row_filter in roles.filters]
    if roles.accuracy:
        names.append(roles.accuracy.column)
    names = [name for name in names if name in cells.table.columns]  # and not derived
    return any(len(merged.factor(name, rows).levels) < len(distinct.factor(name, rows).levels) for name in names)


def _data_entry(data: Source, folder: Path) -> str | None:
    """The path as a spec in `folder` gives it: relative if it is close by, so that the two can move together."""
    if not isinstance(data, str | Path) or str(data) == STANDARD_INPUT:
        return None
    path = user_path(data)
    path = path.parent.resolve() / path.name
    try:
        relative = Path(os.path.relpath(path, user_path(folder).resolve()))
    except ValueError:  # on another drive
        return path.as_posix()
    return (path if relative.parts.count("..") > 1 else relative).as_posix()
