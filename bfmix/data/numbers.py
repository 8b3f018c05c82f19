"""Parsing cells as numbers with a decimal point or comma. A cell that reads both ways is never guessed."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from bfmix.data.recipe import ReadOptions
from bfmix.data.table import Dialect, RawColumn

MISSING_NUMBERS = ("NA", "NaN", "N/A", "null", ".")
# A spreadsheet's failed formula, in any language (#DIV/0!, #NAME?, #WERT!, #N/A, Err:502), and PsychoPy's empty list.
NO_VALUE = re.compile(r"#[¡¿]?[A-ZÀ-Ý][A-ZÀ-Ý0_/.]+[!?]|#(N/[ABD]|NV|SAKNAS)|Err:\d{3}|\[\]")
_PSYCHOPY_NONE = "None"  # it is missing only where a number is needed: in a factor it may well be a level
_LIST = re.compile(r"\[(.*)\]")
_LIST_ITEM = re.compile(r"""\s*(?:np\.\w+\(|u?['"])?([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)[)'"]?\s*""")

_MINUS = "\u2212"
_GROUP_SPACES = " \u00a0\u2009\u202f'\u2019"
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[-+{_MINUS}]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_GROUP_SPACES}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_PLAIN = {
    mark: str.maketrans({mark: ".", _MINUS: "-"} | dict.fromkeys(other + _GROUP_SPACES, ""))
    for mark, other in _OTHER_MARK.items()
}
_EITHER_WAY = re.compile(rf"[-+{_MINUS}]?[1-9]\d{{0,2}}[.,]\d{{3}}")  # 1,234 is about one, or over a thousand
_INFINITE = re.compile(rf"[-+{_MINUS}]?(inf|infinity|\u221e)", re.IGNORECASE)
_CHUNK = 1 << 14


class CellType(IntEnum):
    NUMBER = 0
    MISSING = 1
    TEXT = 2
    AMBIGUOUS = 3
    OTHER_MARK = 4
    INFINITE = 5
    SEVERAL = 6  # a list of numbers


@dataclass(frozen=True)
class Numbers:
    """A value and a `CellType` for each entry of a column. Only the rows that are used need to be numbers."""

    values: np.ndarray
    kinds: np.ndarray


def is_number(text: str) -> bool:
    return plain_number(text) is not None


def plain_number(text: str) -> str | None:
    """One cell respelt as a Python number, or None. A single comma or point is taken as the decimal mark."""
    for mark in ",." if "," in text else ".,":
        if _NUMBER[mark].fullmatch(text):
            return text.translate(_PLAIN[mark])
    return None


def shown_decimal(rows: Iterable[Sequence[str]]) -> str | None:
    """The decimal mark of these rows, if they show exactly one."""
    cells = list(itertools.chain.from_iterable(rows))
    marks = [mark for mark in ".," if any(_shows(cell, mark) for cell in cells if mark in cell)]
    return marks[0] if len(marks) == 1 else None


def _shows(text: str, mark: str) -> bool:
    """Whether the text is a number only if `mark` is its decimal mark."""
    return bool(_NUMBER[mark].fullmatch(text)) and not _NUMBER[_OTHER_MARK[mark]].fullmatch(text)


def parse_numbers(column: RawColumn, options: ReadOptions, dialect: Dialect) -> Numbers:
    markers = MISSING_NUMBERS if options.missing is None else options.missing
    if column.numbers is not None:
        values = column.numbers
        kinds = np.isnan(values).astype(np.int8)
    else:
        texts = column.stored_texts()
        mark, doubted = (options.decimal, "") if options.decimal else _decimal_mark(texts, markers, dialect)
        words = {"", *(marker.casefold() for marker in markers)}
        values, kinds = np.empty(len(texts)), np.empty(len(texts), dtype=np.int8)
        for start in range(0, len(texts), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            values[chunk], kinds[chunk] = _parse_chunk(texts[chunk], mark, doubted, words)
        if options.knows_exports:
            unread = np.flatnonzero(kinds == CellType.TEXT)
            for index, text in zip(unread.tolist(), _each(texts[unread]), strict=True):
                values[index], kinds[index] = _parse_export_cell(text)
    kinds[np.isinf(values)] = CellType.INFINITE
    kinds[np.isin(values, missing_codes(options))] = CellType.MISSING
    for marker in options.missing or ():
        if column.texts is not None:
            kinds[column.texts == marker] = CellType.MISSING
    return Numbers(values + 0.0, kinds)  # -0.0 becomes 0.0


def missing_codes(options: ReadOptions) -> list[float]:
    """The missing-value markers that are numbers. They match by value, so -99 also marks -99.0."""
    return [float(plain) for marker in options.missing or () if (plain := plain_number(marker))]


def _each(texts: np.ndarray, holding: str = "") -> Iterator[str]:
    for start in range(0, len(texts), _CHUNK):
        chunk = texts[start : start + _CHUNK].tolist()
        if holding in "".join(chunk):
            yield from (text for text in chunk if holding in text)


def _decimal_mark(texts: np.ndarray, markers: Sequence[str], dialect: Dialect) -> tuple[str, str]:
    """A column's decimal mark, and the marks with which a number such as 1,234 stays in doubt."""
    shown = [mark for mark in ".," if any(_shows(text, mark) for text in _each(texts, mark))]
    if len(shown) == 2:
        return max(shown, key=lambda mark: sum(1 for _ in _each(texts, mark))), ".,"
    for mark in shown or ".,":
        if any(_shows(text, mark) for text in _each(texts, _OTHER_MARK[mark])):  # 1,234.5 or 1,234,567
            return mark, ""
    if mark := (shown[0] if shown else dialect.decimal or ""):
        return mark, _OTHER_MARK[mark]
    # Nothing shows the mark. If every number has three digits after it, they are decimals as programs print them.
    for mark in ".," if dialect.delimiter == ";" else ".":
        if all(mark in text or text in markers or not is_number(text) for text in _each(texts)):
            return mark, _OTHER_MARK[mark]
    return ".", ".,"


def _parse_chunk(texts: np.ndarray, mark: str, doubted: str, missing: set[str]) -> tuple[np.ndarray, np.ndarray]:
    cells = texts.tolist()
    joined = "\n".join(cells)
    values, kinds = np.full(len(cells), np.nan), np.zeros(len(cells), dtype=np.int8)
    if mark not in doubted and _OTHER_MARK[mark] not in joined and "_" not in joined:  # float() takes 1_000
        plain = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
        try:
            values[:] = list(map(float, plain))
        except ValueError:
            values[:] = list(map(_float_or_nan, plain))
    for index in np.flatnonzero(np.isnan(values)).tolist():
        values[index], kinds[index] = _parse_cell(cells[index], mark, doubted, missing)
    return values, kinds


def _float_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _parse_cell(text: str, mark: str, doubted: str, missing: set[str]) -> tuple[float, CellType]:
    if text.casefold() in missing:
        return np.nan, CellType.MISSING
    if _EITHER_WAY.fullmatch(text) and text[-4] in doubted:
        return np.nan, CellType.AMBIGUOUS
    if _NUMBER[mark].fullmatch(text):
        return float(text.translate(_PLAIN[mark])), CellType.NUMBER
    if _INFINITE.fullmatch(text):
        return np.nan, CellType.INFINITE
    return np.nan, CellType.OTHER_MARK if is_number(text) else CellType.TEXT


def _parse_export_cell(text: str) -> tuple[float, CellType]:
    """A cell that is no plain number, but may be what PsychoPy or a spreadsheet writes in the place of one."""
    if text == _PSYCHOPY_NONE or NO_VALUE.fullmatch(text):
        return np.nan, CellType.MISSING
    listed = _LIST.fullmatch(text)
    numbers = [_LIST_ITEM.fullmatch(item) for item in listed[1].split(",")] if listed else []
    if not numbers or not all(numbers):
        return np.nan, CellType.TEXT
    assert numbers[0] is not None
    return (float(numbers[0][1]), CellType.NUMBER) if len(numbers) == 1 else (np.nan, CellType.SEVERAL)


def complaint(kind: CellType, text: str, column: str) -> str:
    """Why a cell cannot be used as a number, and what to do."""
    cell = f'"{text if len(text) <= 40 else text[:40] + "..."}" in column "{column}"'
    if kind == CellType.AMBIGUOUS:
        decimal, whole = text.replace(",", "."), text.replace(text[-4], "")
        return (
            f'{cell} could be {decimal} or {whole}. Set read.decimal to "{text[-4]}" for the first, '
            f'or to "{_OTHER_MARK[text[-4]]}" for the second.'
        )
    if kind == CellType.SEVERAL:
        return (
            f"{cell} holds several numbers, as PsychoPy writes when several keys are pressed. Keep the one that "
            "counts, or leave such rows out with `where`."
        )
    if kind == CellType.OTHER_MARK:
        return f"{cell} has another decimal mark than the column is read with. Use one mark, and check read.decimal."
    found = "is infinite" if kind == CellType.INFINITE else "is not a number"
    return f"{cell} {found}. Correct it, or list it under read.missing if it marks a missing value."
