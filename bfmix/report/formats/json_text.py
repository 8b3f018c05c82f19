"""JSON with one row of a table a line, so that it is quick to write and diffs cleanly."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bfmix.report.document import values

_compact = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def render(payload: Mapping[str, Any]) -> str:
    return _encode(payload, "") + "\n"


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    keys = list(frame.columns)
    return [dict(zip(keys, row, strict=True)) for row in zip(*(values(frame[key]) for key in keys), strict=True)]


def _encode(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, pd.DataFrame):
        return _block("[]", [_compact(row) for row in records(value)], indent)
    if isinstance(value, Mapping):
        return _block("{}", [f"{_compact(key)}: {_encode(item, inner)}" for key, item in value.items()], indent)
    if isinstance(value, list | tuple) and any(isinstance(item, Mapping | pd.DataFrame) for item in value):
        return _block("[]", [_encode(item, inner) for item in value], indent)
    return _compact(value)


def _block(brackets: str, items: list[str], indent: str) -> str:
    if not items:
        return brackets
    body = f",\n{indent}  ".join(items)
    return f"{brackets[0]}\n{indent}  {body}\n{indent}{brackets[1]}"
