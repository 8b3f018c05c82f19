"""A first spec for a data file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bfmix.analyses.init import survey
from bfmix.analyses.init.layout import Wide, guess_wide
from bfmix.analyses.init.roles import Choices, Roles, guess_roles
from bfmix.analyses.init.terms import propose_space
from bfmix.analyses.init.text import spec_text
from bfmix.data.cell_reader import CellReader
from bfmix.data.load import build_dataset
from bfmix.data.read import Source
from bfmix.data.recipe import Filter, ReadOptions, Recipe
from bfmix.data.table import RawTable
from bfmix.data.wide import number_rows, pattern_layout, stack, wide_factors
from bfmix.errors import Place, SpecError, listing, nearest
from bfmix.models.terms import Variables
from bfmix.paths import STANDARD_INPUT, user_path
from bfmix.spec.load import load_plan

Names = str | Sequence[str] | None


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
    """The text of a commented spec that runs on `data` as it is, when saved in `folder`.

    The other arguments are the spec's keys of the same names. What is not given is guessed, and marked as a guess.
    """
    given = [_as_list(names) for names in (random, factors, covariates)]
    expected = [name for names in ([response] if response else [], *given) for name in names or ()]
    if repeated := sorted({name for name in expected if expected.count(name) > 1}):
        raise SpecError(f"{listing(repeated)} is given twice. A column has one role.")
    reading, options = survey.read_everything(data, _read_options(read), expected)
    cells = CellReader(reading.table, options)
    profiles = survey.survey(cells)

    layout = None
    if wide is not None:
        wide_factors(wide, Place("--wide"))
        unnamed = [name for name in profiles if name not in expected]
        layout = Wide(pattern_layout(wide, unnamed, Place(reading.source)), wide)
    elif response is None:
        layout = guess_wide([each for each in profiles.values() if each.name not in expected])
    if layout is not None:
        response = response or _unused(layout.measure or "value", reading.table)
        table = _with_row_factor(reading.table, profiles, given[0])
        cells = CellReader(
            stack(table, layout.layout, response, reading.source), options, (response, tuple(layout.layout))
        )
        profiles = survey.survey(cells)

    def resolved(names: Sequence[str] | None) -> list[survey.Profile] | None:
        return None if names is None else [survey.resolve(name, profiles, reading.source) for name in names]

    choices = Choices(survey.resolve(response, profiles, reading.source) if response else None, *map(resolved, given))
    made = list(next(iter(layout.layout.values()))) if layout else []
    roles = guess_roles(list(profiles.values()), choices, made, cells, reading.source)
    if options.similar_labels is None and _has_similar_labels(cells, roles):
        options = replace(options, similar_labels="merge")
    build_dataset(reading, replace(cells, options=options), _recipe(roles))  # so that any fault shows now
    return spec_text(_data_entry(data, Path(folder)), options, layout, roles, choices, propose_space(roles))


def _as_list(names: Names) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(names)


def _read_options(read: Mapping[str, object] | None) -> ReadOptions:
    """Checked as the `read` key of a spec is."""
    return load_plan({"read": dict(read or {}), "response": "y", "factors": ["x"], "space": {"full": "x"}}).recipe.read


def _unused(name: str, table: RawTable) -> str:
    return _unused(f"{name}_", table) if name.casefold() in map(str.casefold, table.columns) else name


def _with_row_factor(table: RawTable, profiles: Mapping[str, survey.Profile], random: Sequence[str] | None) -> RawTable:
    """Number the rows of a wide file that has no column to name them. A name near a column's counts as misspelt."""
    if random is None and any(each.names_people and each.distinct == each.filled for each in profiles.values()):
        return table
    names = ("participant", "person", "id", "row_id") if random is None else random if len(random) == 1 else ()
    name = next((name for name in names if not nearest(name, table.columns)), None)
    return table if name is None else number_rows(table, name)


def _has_similar_labels(cells: CellReader, roles: Roles) -> bool:
    rows = np.arange(cells.table.size)
    merged, distinct = (
        CellReader(cells.table, replace(cells.options, similar_labels=way)) for way in ("merge", "distinct")
    )
    names = [*(each.name for each in (*roles.factors, *roles.random)), *roles.where]
    return any(len(merged.factor(name, rows).levels) < len(distinct.factor(name, rows).levels) for name in names)


def _recipe(roles: Roles) -> Recipe:
    names = (tuple(each.name for each in group) for group in (roles.factors, roles.random, roles.covariates))
    where = tuple(Filter(column, "in", (value,)) for column, value in roles.where.items())
    return Recipe(roles.response.name, Variables(*names), where=where)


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
