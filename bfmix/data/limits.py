"""The limits on the size of data, which docs/data.md states."""

from bfmix.errors import DataError, Place

MAX_BYTES = 10**9  # of all files together, unpacked
MAX_ROWS = 50_000_000  # also after `wide`
MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000  # of an Excel sheet
MAX_ROW_LENGTH = 16_000_000  # characters

_REMEDY = "Export only the rows and columns that the analysis needs."


def check_bytes(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise DataError(f"the data take more than the limit of {MAX_BYTES / 1e9:g} GB. {_REMEDY}", Place(source))


def check_count(count: int, limit: int, things: str, place: Place) -> None:
    if count > limit:
        raise DataError(f"more than the limit of {limit:,} {things}. {_REMEDY}", place)
