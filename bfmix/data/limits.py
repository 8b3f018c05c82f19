"""The limits on the size of data, which docs/data.md states."""

from bfmix.errors import DataError, Place

MAX_BYTES = 10**9  # of all files together, unpacked
MAX_ROWS = 50_000_000  # also after `wide`
MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000  # of an Excel sheet
MAX_FIXED_LEVELS = 1000
MAX_RANDOM_LEVELS = 200_000
MAX_ROW_LENGTH = 16_000_000  # characters

_REMEDY = "Export only the rows and columns that the analysis needs."


def check_bytes(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise DataError(f"the data take more than the limit of {MAX_BYTES / 1e9:g} GB. {_REMEDY}", Place(source))


def check_count(count: int, limit: int, things: str, place: Place) -> None:
    if count > limit:
        raise DataError(f"more than the limit of {limit:,} {things}. {_REMEDY}", place)


def check_levels(name: str, count: int, random: bool, place: Place) -> None:
    kind, limit = ("random", MAX_RANDOM_LEVELS) if random else ("fixed", MAX_FIXED_LEVELS)
    if count > limit:
        other = "" if random else " If it names participants or items, declare it under `random`."
        raise DataError(
            f'the {kind} factor "{name}" has {count:,} levels, more than the limit of {limit:,}. '
            f"If the column is continuous, declare it under `covariates`.{other}",
            place,
        )
