"""The spec's `wide`: reshaping a table with a column for each condition into one with a row for each."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bfmix.data import limits
from bfmix.data.header import fold
from bfmix.data.table import RawColumn, RawTable, join_columns
from bfmix.errors import DataError, Place, SpecError, listing

Layout = Mapping[str, Mapping[str, str]]  # column -> factor -> level

_FIELD = re.compile(r"\{([^{}]+)\}")


def wide_factors(wide: str | Layout, place: Place | None) -> list[str]:
    if not isinstance(wide, str):
        factors = list(dict.fromkeys(factor for levels in wide.values() for factor in levels))
        for column, levels in wide.items():
            if lacking := [factor for factor in factors if factor not in levels]:
                raise SpecError(f'the wide column "{column}" has no level of {listing(lacking)}. Give it one.', place)
        return factors
    factors = [name.strip() for name in _FIELD.findall(wide)]
    if not factors or len(set(factors)) < len(factors):
        raise SpecError('a wide pattern names each factor once, in braces, as in "{congruency}_{posture}".', place)
    return factors


def match_pattern(pattern: str, columns: Sequence[str]) -> dict[str, dict[str, str]]:
    """The levels of each column that the pattern fits."""
    pieces = _FIELD.split(pattern)
    regex = re.compile("(.+?)".join(map(re.escape, pieces[::2])), re.IGNORECASE)
    factors = [name.strip() for name in pieces[1::2]]
    matches = {column: regex.fullmatch(column) for column in columns}
    return {
        column: dict(zip(factors, map(str.strip, match.groups()), strict=True))
        for column, match in matches.items()
        if match
    }


def is_crossed(layout: Layout) -> bool:
    cells = {tuple(map(fold, levels.values())) for levels in layout.values()}
    return len(layout) == len(cells) == math.prod(len(set(levels)) for levels in zip(*cells, strict=True))


def stray_columns(levels: Mapping[str, Sequence[str]]) -> list[str]:
    """The columns that share no level with any other, when some do."""
    keys = {name: list(enumerate(map(fold, parts))) for name, parts in levels.items()}
    uses = Counter(key for each in keys.values() for key in each)
    strays = [name for name, each in keys.items() if all(uses[key] == 1 for key in each)]
    return strays if len(strays) < len(levels) else []


def pattern_layout(pattern: str, columns: Sequence[str], place: Place) -> Layout:
    layout = match_pattern(pattern, columns)
    if len(layout) < 2:
        found = f"only {listing(layout)}" if layout else "no column"
        raise DataError(f'the wide pattern "{pattern}" fits {found}. The columns are {listing(columns)}.', place)
    if not is_crossed(layout):
        strays = stray_columns({name: list(levels.values()) for name, levels in layout.items()})
        cause = (
            f"{listing(strays)} shares no level with the others"
            if strays
            else f"{listing(layout)} lack or repeat a combination of levels"
        )
        raise DataError(
            f'the columns that fit "{pattern}" are not a complete crossing: {cause}. Make the pattern stricter, '
            "or list the columns under wide, as in {column: {factor: level}}.",
            place,
        )
    return layout


def number_rows(table: RawTable, name: str) -> RawTable:
    """Add a column that counts the rows from 1."""
    rows = np.arange(table.size, dtype=np.int32)
    return replace(table, columns={**table.columns, name: RawColumn(rows, numbers=rows + 1.0)})


def stack(table: RawTable, layout: Layout, response: str, source: str, kept: Collection[str] = ()) -> RawTable:
    """The long table, in which each row has become one row for each column of the layout.

    The columns in `kept` are repeated in each of those rows even if they are stacked too.
    """
    count, place = len(layout), table.place
    limits.check_count(table.size * count, limits.MAX_ROWS, "rows after wide", Place(source))
    columns = {
        name: replace(column, codes=np.repeat(column.codes, count))
        for name, column in table.columns.items()
        if name not in layout or name in kept
    }
    values = join_columns([table.columns[name] for name in layout])
    columns[response] = replace(values, codes=values.codes.reshape(count, -1).T.ravel(), ranks=None)
    origin = np.tile(np.arange(count, dtype=np.int32), table.size)
    for factor in next(iter(layout.values())):
        columns[factor] = RawColumn.of_texts(origin, (levels[factor] for levels in layout.values()))
    return RawTable(columns, table.size * count, lambda row: place(row // count), table.dialect, asides=table.asides)
