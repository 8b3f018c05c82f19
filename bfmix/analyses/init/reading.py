"""Reading every column of the data, and settling the spec's `read`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bfmix.analyses.init.file_names import doubts_about, guess_pattern
from bfmix.analyses.init.roles import Roles
from bfmix.analyses.init.survey import Profile, equivalent, profile_of, survey, unlisted_markers
from bfmix.analyses.init.trials import RowFilter
from bfmix.analyses.init.units import names_people
from bfmix.data import file_names
from bfmix.data.cell_reader import CellReader
from bfmix.data.labels import in_order
from bfmix.data.numbers import is_number
from bfmix.data.read import FILE_COLUMN, Reading, Source, read_table
from bfmix.data.recipe import ReadOptions
from bfmix.errors import DataError, Place
from bfmix.paths import is_glob, source_files, user_path
from bfmix.spec.load import load_plan


def read_options(read: Mapping[str, object] | None) -> ReadOptions:
    """The options, checked as the `read` key of a spec is."""
    return load_plan({"read": dict(read or {}), "response": "y", "factors": ["x"], "space": {"full": "x"}}).recipe.read


def read_everything(
    source: Source, options: ReadOptions, expected: Sequence[str], doubts: list[str]
) -> tuple[Reading, CellReader, dict[str, Profile]]:
    """All columns that a spec could name, with those from the files' names. The reader has the options to draft."""
    files = source_files(source)
    has_file_column = bool(files) and is_glob(user_path(str(source)))

    def select(header: Sequence[str], place: Place) -> dict[str, int]:
        header = [" ".join(name.split()) for name in header]  # a formula cannot hold a line break
        if options.columns is None and not expected:
            _require_header(header[:-1] if has_file_column and header[-1] == FILE_COLUMN else header, place)
        uses = Counter(header)
        return {name: position for position, name in enumerate(header) if name and uses[name] == 1}

    reading = read_table(source, options, expected, select)
    cells = CellReader(reading.table, replace(options, sheet=reading.table.sheet))
    profiles = survey(cells)
    pattern = options.file_name or guess_pattern(files, profiles)
    if pattern is None or not files:
        return reading, cells, profiles

    sizes = reading.file_sizes or (reading.table.size,)
    columns = file_names.field_columns(
        file_names.require_fields(pattern, files), np.repeat(np.arange(len(sizes)), sizes)
    )
    cells = replace(cells, table=replace(cells.table, columns={**cells.table.columns, **columns}))
    fields = {name: profile_of(cells, name, np.arange(cells.table.size)) for name in columns}
    if options.file_name is None:
        for name in [name for name, field in fields.items() if name not in expected and _is_inside(field, profiles)]:
            pattern = pattern.replace(f"{{{name}}}", "*")
            del fields[name]
        doubts += doubts_about({name: field.labels for name, field in fields.items()})
    profiles |= fields
    table = replace(cells.table, columns={name: cells.table.columns[name] for name in profiles})
    options = replace(cells.options, file_name=pattern if fields else None)
    reading = replace(reading, name_columns=reading.name_columns.union(fields))
    return reading, replace(cells, table=table, options=options), profiles


def settle_missing_codes(cells: CellReader, roles: Roles, doubts: list[str]) -> tuple[CellReader, Roles]:
    """List the codes such as -999 of the draft's columns under `read.missing`.

    That key holds for all columns. So if another has the code as a real value, as with participant 99, they are left
    out with `where` instead.
    """
    variables = [roles.response, *roles.covariates, *roles.factors, *roles.random]
    listed = {column: column.markers for column in variables}
    for column in () if roles.binomial else (roles.response, *roles.covariates):
        listed[column] += unlisted_markers(cells, column.name, roles.rows)  # these may stand out only among the trials
    codes = {column: in_order(set(filter(is_number, markers))) for column, markers in listed.items() if markers}
    if not codes:
        return cells, roles
    doubts += [
        f'{" or ".join(markers)} in "{column.name}" was taken for a missing value, since it is far from the others.'
        for column, markers in codes.items()
    ]
    all_markers = in_order(set().union(*listed.values()))
    is_ambiguous = any(
        (column.numbers == float(marker)).any()
        for column in variables
        for marker in filter(is_number, all_markers)
        if column.numbers is not None and marker not in codes.get(column, ())
    )
    if is_ambiguous:
        filters = [RowFilter(column.name, markers, "not", "missing values") for column, markers in codes.items()]
        return cells, replace(roles, filters=[*roles.filters, *filters])
    options = replace(cells.options, missing=tuple(all_markers))
    return CellReader(cells.table, options, cells.stacked), roles


def _require_header(first_row: Sequence[str], place: Place) -> None:
    cells = [cell for cell in first_row if cell]
    if 2 * sum(map(is_number, cells)) > len(cells):
        width = max(position for position, cell in enumerate(first_row, start=1) if cell)
        raise DataError(
            "the first row holds numbers, not column names. If the file has no header, name its columns: "
            f"--read columns={','.join(f'c{number + 1}' for number in range(width))}",
            place,
        )


def _is_inside(field: Profile, profiles: Mapping[str, Profile]) -> bool:
    """Whether a column in the files says what a field of their names says. A date does not stand for a person."""
    return any(
        column.filled_share > 0.9 and equivalent(field, column)
        for column in profiles.values()
        if column.name != FILE_COLUMN and (names_people(column) or not names_people(field))
    )
