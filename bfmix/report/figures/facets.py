"""Grids of panels over the cells of a simulation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from bfmix.report.figures import style
from bfmix.report.simulation_axes import axis_label, axis_values, varied_axes

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

MOST_LEVELS = 6  # along one side of a grid
MOST_SLICES = 9  # figures of one kind


class FacetRoles:
    """Decides which axes of a design become a figure's x axis, lines and panels. Any others get separate figures."""

    def __init__(self, frame: pd.DataFrame, table: str) -> None:
        self._frame = frame
        self.left = varied_axes(frame, table)

    def take(self, *kinds: str, most: float = MOST_LEVELS) -> str | None:
        """Use up one axis with at most `most` levels, trying these kinds of axis in order. None if there is none."""
        for kind in kinds:
            for axis in self.left:
                if axis.partition(".")[0] == kind and self._frame[axis].nunique() <= most:
                    self.left.remove(axis)
                    return axis
        return None

    def slices(self) -> Iterator[tuple[Mapping[str, Any], pd.DataFrame, str]]:
        """The levels and the rows of each figure, and a sentence if some are left out."""
        if not self.left:
            yield {}, self._frame, ""
            return
        groups = self._frame.groupby(self.left, sort=False)
        more = ""
        if len(groups) > MOST_SLICES:
            more = f" The first {MOST_SLICES} of {len(groups):,} such figures are drawn."
        for _, (levels, rows) in zip(range(MOST_SLICES), groups, strict=False):
            yield dict(zip(self.left, levels, strict=True)), rows, more


@dataclass(frozen=True)
class Grid:
    frame: pd.DataFrame
    row: str | None
    column: str | None

    @property
    def size(self) -> tuple[float, float]:
        rows = len(levels_of(self.frame, self.row))
        return style.WIDTH, 1 + rows * (1.5 if rows > 1 else 2.4)

    def panels(self, figure: "matplotlib.figure.Figure", share_y: Any = True) -> Iterator[tuple["Axes", pd.DataFrame]]:
        rows = levels_of(self.frame, self.row)
        shape = len(rows), len(levels_of(self.frame, self.column))
        grid = figure.subplots(*shape, sharex=True, sharey=share_y, squeeze=False)
        for line, (side, across) in zip(grid, rows, strict=True):
            line[-1].yaxis.set_label_position("right")
            line[-1].set_ylabel(style.label(side, 22, 3))
            for axes, (top, cell) in zip(line, levels_of(across, self.column), strict=True):
                if axes in grid[0]:
                    axes.set_title(style.label(top, 90 // shape[1], 3))
                axes.tick_params(labelsize=8)
                yield axes, cell


def levels_of(frame: pd.DataFrame, axis: str | None) -> list[tuple[str, pd.DataFrame]]:
    """The rows at each level of an axis, under its label. The axis `panel` holds ready-made labels."""
    if axis is None:
        return [("", frame)]
    groups = frame.groupby(axis, sort=False)
    return [(str(level) if axis == "panel" else level_label(axis, level), rows) for level, rows in groups]


def level_label(axis: str, level: object) -> str:
    return f"{axis_label(axis)} = {axis_values([level])[0]}"


def along(frame: pd.DataFrame, x: str) -> pd.DataFrame:
    """The rows in the order in which to join their points. Patterns of means keep the spec's order."""
    return frame.sort_values(x) if frame[x].dtype.kind in "if" else frame


def finish(figure: "matplotlib.figure.Figure", x: str, y: str, lines: Sequence[Any], names: Sequence[str]) -> None:
    figure.supxlabel(style.label(x, 80))
    figure.supylabel(y)
    if any(names):
        columns = min(len(names), 4 if max(map(len, names)) < 22 else 2)
        style.legend(figure, lines, names, loc="outside upper center", ncols=columns)
