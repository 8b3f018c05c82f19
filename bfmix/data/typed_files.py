"""Reading the files that store a type with each column: SPSS, Stata, Parquet and R's .rds."""

import contextlib
import importlib
import io
import warnings
import zoneinfo
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from bfmix.data import limits
from bfmix.data.frames import series_column
from bfmix.data.recipe import ReadOptions
from bfmix.data.table import TEXT, Dialect, RawColumn, RawTable, Select, cell_text
from bfmix.errors import DataError, Place

Reader = Callable[[bytes, str, ReadOptions, Select], RawTable]

# Files of Stata 8 to 12 begin with the format's number, the byte order, and a 1.
_OLD_STATA = tuple(bytes([version, order, 1]) for version in (113, 114, 115) for order in (1, 2))
_SECONDS_A_DAY = 86_400.0
_MOST_SECONDS = 6e10  # from 1970, which keeps a year between 1 and 9999; a time beyond, such as R's Inf, is missing


def reader_for(raw: bytes) -> Reader | None:
    """The reader of a file with these bytes, if it is one of these formats."""
    if raw.startswith((b"$FL2", b"$FL3")):
        return _read_spss
    if raw.startswith((b"<stata_dta>", *_OLD_STATA)):
        return _read_stata
    if raw.startswith(b"PAR1") and b"\x00" in raw:  # a text file's first column may be called PAR1
        return _read_parquet
    if raw.startswith(b"X\n\x00\x00\x00"):
        return _read_rds
    if raw.startswith((b"RDX2\n", b"RDX3\n")):
        return _refuse_workspace
    return None


def _library(module: str, files: str, extra: str, source: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise DataError(
            f'{files} files need an extra. Install it: pip install "bfmix[{extra}]"', Place(source)
        ) from None


def _unreadable(kind: str, error: Exception, source: str) -> DataError:
    return DataError(f"cannot read this as {kind} file ({error}). Save it again.", Place(source))


def _read_spss(raw: bytes, source: str, options: ReadOptions, select: Select) -> RawTable:
    readstat = _library("pyreadstat", "SPSS", "spss", source)
    try:
        return _read_labelled(readstat.read_sav, raw, source, options, select)
    except (readstat.ReadstatError, readstat.PyreadstatError, UnicodeError) as error:
        raise _unreadable("an SPSS", error, source) from None


def _read_stata(raw: bytes, source: str, options: ReadOptions, select: Select) -> RawTable:
    readstat = _library("pyreadstat", "Stata", "stata", source)
    try:
        return _read_labelled(readstat.read_dta, raw, source, options, select)
    except (readstat.ReadstatError, readstat.PyreadstatError, UnicodeError) as error:
        raise _unreadable("a Stata", error, source) from None


def _read_labelled(read: Callable, raw: bytes, source: str, options: ReadOptions, select: Select) -> RawTable:
    _, about = read(io.BytesIO(raw), metadataonly=True)
    limits.check_count(about.number_rows or 0, limits.MAX_ROWS, "rows", Place(source))
    positions = select(about.column_names, Place(source))
    originals = {name: about.column_names[position] for name, position in positions.items()}
    limits.check_bytes(8 * (about.number_rows or 0) * len(originals), source)
    wanted = list(dict.fromkeys(originals.values()))
    try:
        frame, _ = read(io.BytesIO(raw), usecols=wanted)
    except (OverflowError, ValueError):  # a date that no calendar has
        frame, _ = read(io.BytesIO(raw), usecols=wanted, disable_datetime_conversion=True)
    columns = {}
    for name, original in originals.items():
        series, labels = frame[original], about.variable_value_labels.get(original)
        if labels and not isinstance(next(iter(labels)), str):
            series = pd.to_numeric(series, errors="coerce").astype(float)  # Stata's codes come as integers
        columns[name] = _with_value_labels(series_column(series), labels, options)
    return RawTable(columns, len(frame), lambda row: Place(f"{source}, case {row + 1}"))


def _with_value_labels(column: RawColumn, labels: Mapping[object, str] | None, options: ReadOptions) -> RawColumn:
    """A column with its value labels as text. Its codes remain, for a response and for `where`."""
    if not labels or (column.numbers is None and not options.knows_exports):
        return column
    uses = Counter(labels.values())
    names = {
        cell_text(code): label if uses[label] == 1 else f"{label} ({cell_text(code)})" for code, label in labels.items()
    }
    codes = column.entry_texts().tolist()
    texts = np.array([cell_text(code and names.get(code)) or code for code in codes], dtype=TEXT)
    stored = np.array([code if names.get(code) else "" for code in codes], dtype=TEXT)
    return replace(column, texts=texts, ranks=column.numbers, stored=stored if options.knows_exports else None)


def _read_parquet(raw: bytes, source: str, options: ReadOptions, select: Select) -> RawTable:
    arrow = _library("pyarrow", "Parquet", "parquet", source)
    try:
        file = importlib.import_module("pyarrow.parquet").ParquetFile(io.BytesIO(raw))
        limits.check_count(file.metadata.num_rows, limits.MAX_ROWS, "rows", Place(source))
        names = file.schema_arrow.names
        originals = {name: names[position] for name, position in select(names, Place(source)).items()}
        limits.check_bytes(8 * file.metadata.num_rows * len(originals), source)
        table = file.read(list(dict.fromkeys(originals.values())))
        columns = {name: table[original].to_pandas(integer_object_nulls=True) for name, original in originals.items()}
    except (arrow.ArrowException, OSError) as error:
        raise _unreadable("a Parquet", error, source) from None
    return _table_of(columns, table.num_rows, source)


def _read_rds(raw: bytes, source: str, options: ReadOptions, select: Select) -> RawTable:
    rdata = _library("rdata", "R's .rds", "rds", source)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of classes that it does not know, such as a tibble's
            classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": _r_dates, "POSIXct": _r_times}
            frame = rdata.read_rds(io.BytesIO(raw), constructor_dict=classes)
    except Exception as error:  # the library has no error class of its own
        raise _unreadable("an .rds", error, source) from None
    if not isinstance(frame, pd.DataFrame):
        raise DataError("this .rds file holds no data frame. Save one with saveRDS.", Place(source))
    limits.check_count(len(frame), limits.MAX_ROWS, "rows", Place(source))
    positions = select(list(map(cell_text, frame.columns)), Place(source))
    columns = {name: _in_order_of_levels(frame.iloc[:, position]) for name, position in positions.items()}
    return _table_of(columns, len(frame), source)


def _r_dates(days: np.ndarray, attributes: Mapping[str, Any]) -> pd.DatetimeIndex:
    """R's class Date, which counts days from 1970."""
    return _r_times(np.floor(days) * _SECONDS_A_DAY, {})


def _r_times(seconds: np.ndarray, attributes: Mapping[str, Any]) -> pd.DatetimeIndex:
    """R's class POSIXct, which counts seconds from 1970, as the clock of its time zone shows them."""
    seconds = np.ma.filled(seconds.astype(float), np.nan)
    milliseconds = np.where(np.abs(seconds) < _MOST_SECONDS, np.round(1000 * seconds), np.nan)
    times = pd.DatetimeIndex(milliseconds.astype("datetime64[ms]"), tz="UTC")
    with contextlib.suppress(KeyError, ValueError):  # no zone, or an unknown one
        times = times.tz_convert(zoneinfo.ZoneInfo(str(attributes["tzone"][0])))
    return times.tz_localize(None)


def _refuse_workspace(raw: bytes, source: str, options: ReadOptions, select: Select) -> RawTable:
    raise DataError("this is an R workspace, which may hold many things. Save the data with saveRDS.", Place(source))


def _in_order_of_levels(series: pd.Series) -> pd.Series:
    """An R factor as an ordered one, unless its levels are merely in R's alphabetical order."""
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return series
    levels = [str(level).casefold() for level in series.dtype.categories]
    return series if levels == sorted(levels) else series.cat.as_ordered()


def _table_of(series_by_name: Mapping[str, pd.Series], size: int, source: str) -> RawTable:
    columns = {}
    for name, series in series_by_name.items():
        column = series_column(series)
        # These formats have missing values of their own, so a factor's level NA is a level.
        columns[name] = replace(column, stored=column.texts) if series.dtype == "category" else column
    return RawTable(columns, size, lambda row: Place(f"{source}, row {row + 1}"), Dialect("."))
