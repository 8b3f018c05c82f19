"""The columns that tell the cells of a simulation apart, and their names for people."""

from collections.abc import Iterable

import pandas as pd

from bfmix.report.kinds import NUMBER

LABELS = {"participants": "N", "effects": "Effect", "variances": "Var"}


def design_axes(frame: pd.DataFrame) -> list[str]:
    """In every table they stand between `cell` and what was found."""
    columns = list(frame.columns)
    return columns[1 : columns.index("setting") + 1]


def varied_axes(frame: pd.DataFrame) -> list[str]:
    return [axis for axis in design_axes(frame) if frame[axis].nunique() > 1]


def axis_label(axis: str) -> str:
    kind, _, term = axis.partition(".")
    return f"{LABELS.get(kind, kind.capitalize())} {term}".rstrip()


def axis_values(values: Iterable[object]) -> list[str]:
    return [NUMBER.text(value) if isinstance(value, float) else str(value) for value in values]
