"""Reading Excel and OpenDocument workbooks."""

import contextlib
import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfmix.data import limits
from bfmix.data.frames import series_column
from bfmix.data.header import HEAD_ROWS, Header, find_header, fold, refuse_summary_row
from bfmix.data.numbers import shown_decimal
from bfmix.data.recipe import ReadOptions
from bfmix.data.sections import Sections
from bfmix.data.table import Dialect, RawColumn, RawTable, Select, cell_text
from bfmix.errors import DataError, Place, listing, suggestion

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*(?<!/)>\s*<(?!/)""")
_STYLES = "xl/styles.xml"

_Sheet = list[tuple[int, Sequence[object]]]  # the rows that are not empty, each with its number


def read_workbook(raw: bytes, source: str, options: ReadOptions, expected: Collection[str], select: Select) -> RawTable:
    sheets, has_others = _load_sheets(raw, source, options.sheet)
    heads = {name: [list(map(cell_text, row)) for _, row in rows[:HEAD_ROWS]] for name, rows in sheets.items()}
    headers = {name: find_header(head, expected, options.columns) for name, head in heads.items()}
    sheet = _choose_sheet(headers, bool(expected), source)
    header, head = headers[sheet], heads[sheet][headers[sheet].index + 1 :]
    label = f"{source}[{sheet}]" if has_others else source
    if not header.fits and options.columns is not None:
        raise DataError(f"read.columns has {len(options.columns)} names, which do not fit this sheet.", Place(label))
    place = Place(label, sheets[sheet][header.index][0] if header.index >= 0 else None)
    sections = Sections(header.names, head, options, select, place)
    first_data = sections.first_data(head)
    below = sheets[sheet][header.index + 1 :]
    lines = np.array([line for line, _ in below], dtype=np.int32)
    candidates = {
        index: list(map(cell_text, row))
        for index, (_, row) in enumerate(below)
        if not sections.known_cells.isdisjoint([cell.strip().casefold() for cell in row if isinstance(cell, str)])
    }
    kept, layouts = sections.follow(lines, candidates)
    body, lines = [below[index][1] for index in kept.tolist()], lines[kept]
    if body:
        last = [list(map(cell_text, row)) for row in body[-2:]]
        refuse_summary_row(last[-1], [*first_data[:-1], *last[:-1]], Place(label, int(lines[-1])))
    columns = {}
    for name in sections.names:
        positions = np.broadcast_to(sections.places_of(name, layouts), len(body)).tolist()
        columns[name] = _cells_column([row[position] for row, position in zip(body, positions, strict=True)])
    return RawTable(
        columns,
        len(body),
        lambda row: Place(label, int(lines[row])),
        Dialect(shown_decimal(first_data)),
        sheet if has_others else None,
        sections.asides,
    )


def _cells_column(cells: Sequence[object]) -> RawColumn:
    if all(isinstance(cell, float) or cell == "" for cell in cells):
        return series_column(pd.Series([np.nan if cell == "" else cell for cell in cells], dtype=float))
    return series_column(pd.Series(list(map(cell_text, cells)), dtype=object))


def _load_sheets(raw: bytes, source: str, wanted: str | None) -> tuple[dict[str, _Sheet], bool]:
    """The sheets that may hold the data, and whether the workbook has more than one."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if raw.startswith(b"PK"):
            _check_workbook_size(zipfile.ZipFile(io.BytesIO(raw)), source)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = workbook.sheet_names
        if wanted is not None:
            names = [name for name in names if fold(name) == fold(wanted)]
            if not names:
                raise DataError(f'no sheet "{wanted}". {suggestion(wanted, workbook.sheet_names)}', Place(source))
        sheets: dict[str, _Sheet] = {}
        knows_merges = b"opendocument" not in raw[:100]  # the reader cannot tell them in an .ods file
        for name in names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=knows_merges)
            try:
                rows = sheet.to_python(skip_empty_area=False)
            except (OverflowError, ValueError):
                rows = _rows_despite_impossible_dates(sheet, raw)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if knows_merges else ():
                for row in rows[top + 1 : bottom + 1]:  # a label merged down a column belongs to each of its rows
                    row[left : left + 1] = rows[top][left : left + 1]
            if filled := [(line, row) for line, row in enumerate(rows, start=1) if any(map(cell_text, row))]:
                sheets[name] = list(filled)
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        OSError,
        ValueError,
        OverflowError,
        EOFError,
    ) as error:
        raise DataError(
            f"cannot read this as an Excel workbook ({error}). Unpack it if it is an archive, or else save it again "
            "without a password.",
            Place(source),
        ) from None
    if not sheets:
        raise DataError("the sheet is empty. Name the one with the data in read.sheet.", Place(source))
    return sheets, len(workbook.sheet_names) > 1


def _rows_despite_impossible_dates(sheet: "CalamineSheet", raw: bytes) -> list[list]:
    """The rows of a sheet in which some cell has the format of a date or duration, and a number that is neither.

    The reader fails on that cell's whole row. Such a row is taken from a copy without formats, where dates are numbers.
    """
    from python_calamine import CalamineWorkbook

    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(raw)) as original, zipfile.ZipFile(copy, "w") as unformatted:
        for name in set(original.namelist()) - {_STYLES}:
            unformatted.writestr(name, original.read(name))
    copy.seek(0)
    plain = CalamineWorkbook.from_filelike(copy).get_sheet_by_name(sheet.name, load_merged_cells=False)
    rows: list[list] = plain.to_python(skip_empty_area=False)
    formatted, failed = sheet.iter_rows(), []
    day_zero: dict[int, datetime.date | datetime.timedelta] = {}  # by column of dates: what its number 0 stands for
    for row in rows:
        try:
            cells = next(formatted)
        except (OverflowError, ValueError):
            failed.append(row)
            continue
        for position, cell in enumerate(cells, start=len(row) - len(cells)):
            if isinstance(cell, datetime.date | datetime.timedelta) and isinstance(row[position], float):
                day_zero[position] = cell - datetime.timedelta(days=row[position])
            row[position] = cell
    for row in failed:
        for position, zero in day_zero.items():
            with contextlib.suppress(
                OverflowError, TypeError
            ):  # the impossible one stays a number, and text stays text
                row[position] = zero + datetime.timedelta(days=row[position])
    return rows


def _check_workbook_size(archive: zipfile.ZipFile, source: str) -> None:
    """Refuse a sheet that is too large. One stray value far away makes the reader hold every cell up to it."""
    limits.check_bytes(sum(part.file_size for part in archive.infolist()), source)
    for name in archive.namelist():
        corner = _LAST_CELL.search(archive.open(name).read(4096)) if name.startswith("xl/worksheets/") else None
        if corner is None or _column_number(corner[1]) * int(corner[2]) <= limits.MAX_CELLS:
            continue
        # The stated corner includes cells that are merely formatted, and those cost nothing.
        letters, rows = b"A", 1
        for cell in _FILLED_CELL.finditer(archive.read(name)):
            letters, rows = max(letters, cell[1], key=_column_number), max(rows, int(cell[2]))
        things = f"cells, as a sheet reaches {letters.decode()}{rows}"
        limits.check_count(rows * _column_number(letters), limits.MAX_CELLS, things, Place(source))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(headers: Mapping[str, Header], names_expected: bool, source: str) -> str:
    best = max((header.matches, header.fits) for header in headers.values())
    names = [name for name, header in headers.items() if (header.matches, header.fits) == best]
    if len(names) > 1 and names_expected and any(best):
        raise DataError(f"the sheets {listing(names)} could all hold the data. Name one in read.sheet.", Place(source))
    return names[0]
