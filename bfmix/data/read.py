"""Reading any source of data into one table. The content tells the format, and the files of a glob are joined."""

import bisect
import hashlib
import itertools
import json
import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bfmix.data import frames, limits, sources, typed_files, workbooks
from bfmix.data.delimited import read_delimited, to_text
from bfmix.data.header import fold
from bfmix.data.recipe import ReadOptions
from bfmix.data.table import Asides, Dialect, RawColumn, RawTable, Select, join_columns
from bfmix.errors import DataError, Place
from bfmix.paths import STANDARD_INPUT, is_glob, short_names, source_files, user_path

FILE_COLUMN = "file"

Source = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Reading:
    table: RawTable
    source: str
    sha256: str
    warnings: tuple[str, ...] = ()
    file_sizes: tuple[int, ...] = ()  # the rows of each file, if the source is a glob
    files: tuple[Path, ...] = ()  # those files
    name_columns: frozenset[str] = frozenset()  # the columns whose values come from the files' names
    expected: Collection[str] = ()  # the names by which the header was found

    def position(self, place: Place) -> str:
        """A row's place for a warning. Warnings are saved with a result, so it does not say where the data lie."""
        if self.files:
            return str(Place(Path(place.source).name, place.line))
        return f"line {place.line}" if place.line else place.source.removeprefix(f"{self.source}, ")


def read_table(source: Source, options: ReadOptions, expected: Collection[str], select: Select) -> Reading:
    """Read the columns that `select` picks. The `expected` names help to find the header and the delimiter."""
    if frames.is_frame(source):
        table = frames.read_frame(source, options, select)
        reading = Reading(table, frames.FRAME_NAME, frames.content_hash(table))
    elif isinstance(source, str | os.PathLike):
        try:
            reading = _read_files(source, options, expected, select)
        except MemoryError:
            raise DataError(
                "the data do not fit in memory. Export fewer rows or columns.", Place(str(source))
            ) from None
    else:
        raise DataError(f"the data must be a path or a DataFrame of pandas or polars, not a {type(source).__name__}.")
    if reading.table.size == 0:
        raise DataError("there are column names but no rows. Export the data again.", Place(reading.source))
    return reading


def _read_files(source: str | Path, options: ReadOptions, expected: Collection[str], select: Select) -> Reading:
    digests: list[str] = []
    total_size = 0

    def content(path: Path | None, name: str) -> bytes:
        nonlocal total_size
        raw = sources.read_bytes(path, name)
        digests.append(hashlib.sha256(raw).hexdigest())
        raw = sources.unpacked(raw, name)
        total_size += len(raw)
        limits.check_bytes(total_size, str(source))
        return raw

    def read(path: Path | None, name: str, pick: Select) -> RawTable:
        held = [content(path, name)]  # handed over with pop, so that large bytes are freed once they are text
        if held[0].startswith(workbooks.SIGNATURES):
            return workbooks.read_workbook(held.pop(), name, options, expected, pick)
        if reader := typed_files.reader_for(held[0]):
            return reader(held.pop(), name, options, pick)
        return read_delimited(to_text(held.pop(), options.encoding, name), name, options, expected, pick)

    if str(source) == STANDARD_INPUT:
        return Reading(read(None, "standard input", select), "standard input", digests[0])
    files = source_files(source)
    if not files:
        raise DataError("no file matches this pattern. Check the folder and the extension.", Place(str(source)))
    if not is_glob(user_path(source)):
        return Reading(read(files[0], str(source), select), str(source), digests[0])

    limits.check_bytes(sum(file.stat().st_size for file in files), str(source))
    names = short_names(files)
    tables, aliases = zip(
        *(_with_file_column(read, file, name, select) for file, name in zip(files, names, strict=True)), strict=True
    )
    sha256 = hashlib.sha256(json.dumps(list(zip(names, digests, strict=True))).encode()).hexdigest()
    warnings, sizes = _file_warnings(names, digests, tables), tuple(table.size for table in tables)
    table = _join_tables(tables, files, str(source))
    return Reading(table, str(source), sha256, warnings, sizes, tuple(files), frozenset().union(*aliases), expected)


def _with_file_column(
    read: Callable[[Path, str, Select], RawTable], file: Path, name: str, select: Select
) -> tuple[RawTable, list[str]]:
    """Read one file of a glob as if it had a last column with its name. Also returns what `select` calls that."""
    aliases: list[str] = []

    def select_own(header: Sequence[str], place: Place) -> dict[str, int]:
        offered = header if FILE_COLUMN in map(fold, header) else [*header, FILE_COLUMN]
        positions = select(offered, place)
        aliases.extend(alias for alias, position in positions.items() if position == len(header))
        return {alias: position for alias, position in positions.items() if position < len(header)}

    table = read(file, str(file), select_own)
    column = RawColumn.of_texts(np.zeros(table.size), [name])
    return replace(table, columns={**table.columns, **dict.fromkeys(aliases, column)}), aliases


def _join_tables(tables: Sequence[RawTable], files: Sequence[Path], source: str) -> RawTable:
    """The rows of all the tables, in the columns that all of them have."""
    names = dict.fromkeys(name for table in tables for name in table.columns)
    lacking: dict[str, Place] = {}
    skipped: Counter[str] = Counter()
    for table, file in zip(tables, files, strict=True):
        lacking = (
            {name: Place(str(file)) for name in names if name not in table.columns}
            | dict(table.asides.lacking)
            | lacking
        )
        skipped.update(table.asides.skipped)
    if lacking and lacking.keys() >= names.keys() - {FILE_COLUMN}:
        name, where = next(iter(lacking.items()))
        raise DataError(
            f'this file has no column "{name}", and no column is in all the files. Narrow the pattern.', where
        )
    offsets = [0, *itertools.accumulate(table.size for table in tables)]
    limits.check_count(offsets[-1], limits.MAX_ROWS, "rows", Place(source))
    places = [table.place for table in tables]

    def place(row: int) -> Place:
        index = bisect.bisect_right(offsets, row) - 1
        return places[index](row - offsets[index])

    def shared(values: set[str | None]) -> str | None:
        return next(iter(values - {None})) if len(values - {None}) == 1 else None

    dialects = [table.dialect for table in tables]
    return RawTable(
        {name: join_columns([table.columns[name] for table in tables]) for name in names if name not in lacking},
        offsets[-1],
        place,
        Dialect(shared({each.decimal for each in dialects}), shared({each.delimiter for each in dialects})),
        tables[0].sheet,
        Asides(skipped, frozenset().union(*(table.asides.skipped_texts for table in tables)), lacking),
    )


def _file_warnings(names: Sequence[str], digests: Sequence[str], tables: Sequence[RawTable]) -> tuple[str, ...]:
    warnings = []
    first_with: dict[str, str] = {}
    for name, digest, table in zip(names, digests, tables, strict=True):
        if table.size == 0:
            warnings.append(f'The file "{name}" has no rows.')
        elif first_with.setdefault(digest, name) != name:
            warnings.append(f'The files "{first_with[digest]}" and "{name}" are identical, and both were read.')
    return tuple(warnings)
