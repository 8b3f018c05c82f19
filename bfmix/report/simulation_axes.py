"""The columns that tell the cells of a simulation apart, and their names for people."""

from collections.abc import Iterable

import pandas as pd

from bfmix.inference.tables.simulation import DESIGN, SIMULATED
from bfmix.report.columns import column
from bfmix.report.kinds import NUMBER


def design_axes(frame: pd.DataFrame, table: str) -> list[str]:
    """The columns of the design, in the rows of the table of this name."""
    return SIMULATED[table].identity(frame.columns)


def varied_axes(frame: pd.DataFrame, table: str) -> list[str]:
    return [axis for axis in design_axes(frame, table) if frame[axis].nunique() > 1]


def axis_label(axis: str) -> str:
    return column(DESIGN, axis).heading


def axis_values(values: Iterable[object]) -> list[str]:
    return [NUMBER.text(value) if isinstance(value, float) else str(value) for value in values]
