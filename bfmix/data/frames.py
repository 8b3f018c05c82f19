"""Reading DataFrames of pandas and polars."""

import hashlib
import json
import sys
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from bfmix.data import limits
from bfmix.data.recipe import ReadOptions
from bfmix.data.sections import Sections
from bfmix.data.table import Dialect, RawColumn, RawTable, Select, cell_text
from bfmix.errors import Place

FRAME_NAME = "DataFrame"

_TOP_ROWS = 12  # enough to tell Qualtrics's descriptions from the data below them


def is_frame(source: object) -> TypeGuard[pd.DataFrame]:
    """Whether this is a DataFrame. One of polars is treated as one of pandas until it is read."""
    polars = sys.modules.get("polars")  # whoever holds one of its frames has imported it
    return isinstance(source, pd.DataFrame) or (polars is not None and isinstance(source, polars.DataFrame))


def read_frame(frame: Any, options: ReadOptions, select: Select) -> RawTable:
    """A user's DataFrame. If it holds a Qualtrics export, the descriptions in its first rows are skipped."""
    limits.check_count(len(frame), limits.MAX_ROWS, "rows", Place(FRAME_NAME))
    if not isinstance(frame, pd.DataFrame):
        frame = pd.DataFrame({series.name: _from_polars(series) for series in frame})
    labels = frame.index
    if any(name is not None and name not in frame.columns for name in labels.names):
        frame = frame.reset_index(allow_duplicates=True)
    top = [list(map(cell_text, row)) for row in frame.head(_TOP_ROWS).itertuples(index=False, name=None)]
    sections = Sections(list(map(cell_text, frame.columns)), top, options, select, Place(FRAME_NAME))
    descriptions = top[: sections.description_count]
    sections.follow(np.arange(len(descriptions)), dict(enumerate(descriptions)))
    frame, labels = frame.iloc[len(descriptions) :], labels[len(descriptions) :]
    columns = {name: series_column(frame.iloc[:, position]) for name, position in sections.positions[0].items()}
    return RawTable(
        columns, len(frame), lambda row: Place(f"{FRAME_NAME}, row {labels[row]}"), Dialect("."), asides=sections.asides
    )


def _from_polars(series: Any) -> pd.Series:
    """A polars column as one of pandas. Its own `to_pandas` would need pyarrow."""
    if series.dtype == sys.modules["polars"].Enum:
        return pd.Series(pd.Categorical(series.to_list(), series.dtype.categories.to_list(), ordered=True))
    if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
        return pd.Series(series.to_numpy())
    return pd.Series(series.to_list(), dtype=object)


def content_hash(table: RawTable) -> str:
    """A hash of a table's values. It identifies a DataFrame, which has no file to hash."""
    digest = hashlib.sha256()
    for name, column in sorted(table.columns.items()):
        digest.update(json.dumps([name, None if column.texts is None else column.texts.tolist()]).encode())
        digest.update(column.codes.astype("<i4").tobytes())
        if column.numbers is not None:
            digest.update(np.where(np.isnan(column.numbers), np.nan, column.numbers).astype("<f8").tobytes())
    return digest.hexdigest()


def series_column(series: pd.Series) -> RawColumn:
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
