"""Reading Excel workbooks, SPSS files and DataFrames."""

import hashlib
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bfmix.data import limits
from bfmix.data.header import HEAD_ROWS, Header, find_header, fold, refuse_summary_row
from bfmix.data.numbers import shown_decimal
from bfmix.data.recipe import ReadOptions
from bfmix.data.table import TEXT, Dialect, RawColumn, RawTable, Select, cell_text
from bfmix.errors import DataError, Place, listing, suggestion

FRAME_NAME = "DataFrame"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SPSS_SIGNATURES = (b"$FL2", b"$FL3")

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')

_Sheet = list[tuple[int, Sequence[object]]]  # the rows that are not empty, each with its number


def read_frame(frame: pd.DataFrame, select: Select) -> RawTable:
    limits.check_count(len(frame), limits.MAX_ROWS, "rows", Place(FRAME_NAME))
    labels = frame.index
    if any(name is not None and name not in frame.columns for name in labels.names):
        frame = frame.reset_index(allow_duplicates=True)
    positions = select([cell_text(name) for name in frame.columns], Place(FRAME_NAME))
    columns = {name: _series_column(frame.iloc[:, position]) for name, position in positions.items()}
    return RawTable(columns, len(frame), lambda row: Place(f"{FRAME_NAME}, row {labels[row]}"), Dialect("."))


def content_hash(table: RawTable) -> str:
    """A hash of a table's values. It identifies a DataFrame, which has no file to hash."""
    digest = hashlib.sha256()
    for name, column in sorted(table.columns.items()):
        digest.update(json.dumps([name, None if column.texts is None else column.texts.tolist()]).encode())
        digest.update(column.codes.astype("<i4").tobytes())
        if column.numbers is not None:
            digest.update(np.where(np.isnan(column.numbers), np.nan, column.numbers).astype("<f8").tobytes())
    return digest.hexdigest()


def _series_column(series: pd.Series) -> RawColumn:
    if pd.api.types.is_float_dtype(series):
        codes, numbers = pd.factorize(series.to_numpy(dtype=float, na_value=np.nan), use_na_sentinel=False)
        return RawColumn(codes.astype(np.int32), numbers=numbers)
    try:
        codes, cells = pd.factorize(series)
    except TypeError:  # lists in cells, which cannot be hashed
        codes, cells = pd.factorize(series.map(str, na_action="ignore"))
    empty = [""] if (codes < 0).any() else []
    column = RawColumn.of_texts(np.where(codes < 0, len(cells), codes), [*map(cell_text, cells.tolist()), *empty])
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
        ranks = series.dtype.categories.get_indexer(cells).astype(float)
        return replace(column, ranks=np.append(ranks, np.nan) if empty else ranks)
    return column


def read_workbook(raw: bytes, source: str, options: ReadOptions, expected: Collection[str], select: Select) -> RawTable:
    sheets, has_others = _load_sheets(raw, source, options.sheet)
    heads = {name: [list(map(cell_text, row)) for _, row in rows[:HEAD_ROWS]] for name, rows in sheets.items()}
    headers = {name: find_header(head, expected, options.columns) for name, head in heads.items()}
    sheet = _choose_sheet(headers, bool(expected), source)
    header, head = headers[sheet], heads[sheet][headers[sheet].index + 1 :]
    label = f"{source}[{sheet}]" if has_others else source
    if not header.fits and options.columns is not None:
        raise DataError(f"read.columns has {len(options.columns)} names, which do not fit this sheet.", Place(label))
    positions = select(header.names, Place(label, sheets[sheet][header.index][0] if header.index >= 0 else None))
    body = sheets[sheet][header.index + 1 :]
    lines = [line for line, _ in body]
    if body:
        last = [list(map(cell_text, row)) for _, row in body[-2:]]
        refuse_summary_row(last[-1], [*head[:-1], *last[:-1]], Place(label, lines[-1]))
    columns = {name: _cells_column([row[position] for _, row in body]) for name, position in positions.items()}
    dialect = Dialect(shown_decimal(head))
    return RawTable(columns, len(body), lambda row: Place(label, lines[row]), dialect, sheet if has_others else None)


def _cells_column(cells: Sequence[object]) -> RawColumn:
    if all(isinstance(cell, float) or cell == "" for cell in cells):
        return _series_column(pd.Series([np.nan if cell == "" else cell for cell in cells], dtype=float))
    return _series_column(pd.Series(list(map(cell_text, cells)), dtype=object))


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
            rows = sheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if knows_merges else ():
                for row in rows[top + 1 : bottom + 1]:  # a label merged down a column belongs to each of its rows
                    row[left : left + 1] = rows[top][left : left + 1]
            if filled := [(line, row) for line, row in enumerate(rows, start=1) if any(map(cell_text, row))]:
                sheets[name] = list(filled)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, OSError, ValueError, EOFError) as error:
        raise DataError(
            f"cannot read this as an Excel workbook ({error}). Unpack it if it is an archive, or else save it again "
            "without a password.",
            Place(source),
        ) from None
    if not sheets:
        raise DataError("the sheet is empty. Name the one with the data in read.sheet.", Place(source))
    return sheets, len(workbook.sheet_names) > 1


def _check_workbook_size(archive: zipfile.ZipFile, source: str) -> None:
    """Refuse a sheet that is too large. One stray cell far away makes the reader hold every cell up to it."""
    limits.check_bytes(sum(part.file_size for part in archive.infolist()), source)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (corner := _LAST_CELL.search(archive.open(name).read(4096))):
            letters, rows = corner[1].decode(), int(corner[2])
            columns = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
            limits.check_count(
                rows * columns, limits.MAX_CELLS, f"cells, as a sheet reaches {letters}{rows}", Place(source)
            )


def _choose_sheet(headers: Mapping[str, Header], names_expected: bool, source: str) -> str:
    best = max((header.matches, header.fits) for header in headers.values())
    names = [name for name, header in headers.items() if (header.matches, header.fits) == best]
    if len(names) > 1 and names_expected and any(best):
        raise DataError(f"the sheets {listing(names)} could all hold the data. Name one in read.sheet.", Place(source))
    return names[0]


def read_spss(raw: bytes, source: str, select: Select) -> RawTable:
    try:
        import pyreadstat
    except ImportError:
        raise DataError('SPSS files need an extra. Install it: pip install "bfmix[spss]"', Place(source)) from None
    try:
        _, about = pyreadstat.read_sav(io.BytesIO(raw), metadataonly=True)
        limits.check_count(about.number_rows or 0, limits.MAX_ROWS, "rows", Place(source))
        positions = select(about.column_names, Place(source))
        originals = {name: about.column_names[position] for name, position in positions.items()}
        limits.check_bytes(8 * (about.number_rows or 0) * len(originals), source)
        frame, _ = pyreadstat.read_sav(io.BytesIO(raw), usecols=list(dict.fromkeys(originals.values())))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DataError(f"cannot read this as an SPSS file ({error}). Save it again.", Place(source)) from None
    columns = {
        name: _with_value_labels(_series_column(frame[original]), about.variable_value_labels.get(original))
        for name, original in originals.items()
    }
    return RawTable(columns, len(frame), lambda row: Place(f"{source}, case {row + 1}"))


def _with_value_labels(column: RawColumn, labels: Mapping[float, str] | None) -> RawColumn:
    """An SPSS column with its value labels as text. Its codes remain, for a response and for `where`."""
    if not labels or column.numbers is None:
        return column
    uses = Counter(labels.values())
    names = {code: label if uses[label] == 1 else f"{label} ({cell_text(code)})" for code, label in labels.items()}
    texts = [cell_text(names.get(code) or code) for code in column.numbers.tolist()]
    return replace(column, texts=np.array(texts, dtype=TEXT), ranks=column.numbers)
