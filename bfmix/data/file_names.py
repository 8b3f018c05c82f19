"""The spec's `read.file_name`: columns whose values stand in the name of each file."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bfmix.data.table import RawColumn
from bfmix.errors import DataError, Place

_FIELD = re.compile(r"\{([^{}]*)\}")


def field_names(pattern: str) -> list[str]:
    """The names in braces, as `id` in "P{id}.csv"."""
    return [name.strip() for name in _FIELD.findall(pattern)]


def has_fixed_text(pattern: str) -> bool:
    return bool(_FIELD.sub("", pattern))


def fields_of(pattern: str, file: str | Path) -> dict[str, str] | None:
    """The value of each field in a file's name, or None if the pattern does not fit it.

    A field takes as little text as it can, `*` stands for any text, and each `/` reaches one folder further up.
    """
    literals = ("[^/]*?".join(map(re.escape, text.split("*"))) for text in _FIELD.split(pattern)[::2])
    regex = re.compile("([^/]+?)".join(literals), re.IGNORECASE)
    name = "/".join(Path(file).absolute().parts[-1 - pattern.count("/") :])
    unpacked = name.removesuffix(".gz")
    # If the pattern leaves out the extension, it must not end up in the last field.
    spellings = [unpacked, name] if Path(unpacked).suffix.lower() in pattern.lower() else [_stem(unpacked), name]
    for spelling in spellings:
        if match := regex.fullmatch(spelling):
            return dict(zip(field_names(pattern), map(str.strip, match.groups()), strict=True))
    return None


def _stem(name: str) -> str:
    return name.removesuffix(Path(name).suffix)


def require_fields(pattern: str, files: Sequence[Path]) -> list[dict[str, str]]:
    """The fields of each file. A file that does not fit is refused, since skipping it could lose a participant."""
    by_file = {file: fields_of(pattern, file) for file in files}
    if misfits := [file for file, fields in by_file.items() if fields is None]:
        others = f" ({len(misfits):,} of the {len(files):,} files do not)" if len(misfits) > 1 else ""
        raise DataError(
            f'the name of this file does not fit read.file_name, "{pattern}"{others}. Correct the name or the '
            "pattern, or move the file away if it holds no data of this study.",
            Place(str(misfits[0])),
        )
    return [fields for fields in by_file.values() if fields is not None]


def field_columns(by_file: Sequence[dict[str, str]], file_of_row: np.ndarray) -> dict[str, RawColumn]:
    """A column for each field."""
    return {name: RawColumn.of_texts(file_of_row, (fields[name] for fields in by_file)) for name in by_file[0]}
