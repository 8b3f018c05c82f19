"""The figures of `bfmix sensitivity`: a row of curves for each Bayes factor, and a column for each scale."""

import math
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfmix.inference.scale_grid import SensitivityResult
from bfmix.inference.tables.evidence import COMPARISONS, CONTRASTS, INCLUSION
from bfmix.inference.tables.series import SCALES
from bfmix.report.columns import without_bounds
from bfmix.report.document import Figure
from bfmix.report.figures import style
from bfmix.report.kinds import NUMBER
from bfmix.report.term_labels import by_set, mark_unidentified

if TYPE_CHECKING:
    import matplotlib.figure

MOST_ROWS, MOST_COLUMNS = 6, 4  # of one figure
MOST_CURVES = 50  # faint ones, in one panel


def sensitivity_figures(result: SensitivityResult) -> list[Figure]:
    scales, own = _grid(result)
    curves = list(_bayes_factors(result).items())
    if not curves:
        return []
    caption = "Each Bayes factor against the prior scale. Above 1 favours the models with the term, or H1."
    if any(model.order for model in result.plan.models):
        caption += " A value that is known only as a bound is left out."
    if len(scales.columns) > 1:
        caption += (
            " The bold line holds the other scales at the values nearest the spec's own; faint lines are their other "
            "settings."
        )
    height = math.ceil(len(curves) / math.ceil(len(curves) / MOST_ROWS))  # so that the figures are about equal
    parts = list(product(range(0, len(curves), height), range(0, len(scales.columns), MOST_COLUMNS)))
    figures = []
    for number, (row, column) in enumerate(parts, 1):
        rows, columns = curves[row : row + height], list(scales.columns[column : column + MOST_COLUMNS])
        suffix = f" {number}" if len(parts) > 1 else ""
        name, size = f"sensitivity{suffix}".replace(" ", "_"), (style.WIDTH, 0.9 + 1.6 * len(rows))
        draw = partial(_draw, rows, columns, scales, own)
        figures.append(Figure(name, f"Sensitivity curves{suffix}", caption, size, draw))
    return figures


def _grid(result: SensitivityResult) -> tuple[pd.DataFrame, dict[str, float]]:
    """Where each setting lies on each axis of the grid, and where the spec's own scales lie, by the axes' labels."""
    plan, scales = result.plan, result.scales
    own = plan.scales.by_class()
    if plan.sensitivity:
        own = {name: scale for name, scale in own.items() if name in plan.sensitivity}  # `slope` may follow `random`
        own |= {f"terms.{plan.variables.label(term)}": plan.scale(term) for term in plan.effects}
        names = {key: _scale_name(key) for key in own if key in scales}
        axes = {f"Scale of {name}": (scales[key], own[key]) for key, name in names.items()}
    else:  # terms' own scales move with their class, so what varies is a multiple
        axes = {f"Multiple of the {name} scales": (scales[name] / own[name], 1) for name in own}
    varied = {label: axis for label, axis in axes.items() if axis[0].nunique() > 1}
    places = pd.DataFrame({label: values for label, (values, _) in varied.items()})
    return places, {label: value for label, (_, value) in varied.items()}


def _scale_name(key: str) -> str:
    field = SCALES[key]
    return field.term_of(key) if field.per_term else f"{key} terms"


def _bayes_factors(result: SensitivityResult) -> dict[str, np.ndarray]:
    curves = {}
    inclusion, comparisons = by_set(result.full["inclusion"]), mark_unidentified(result.full["comparisons"], "name")
    for frame, table, kind in (
        (inclusion, INCLUSION, "Inclusion of"),
        (comparisons, COMPARISONS, "Comparison:"),
        (mark_unidentified(result.full["contrasts"], "label"), CONTRASTS, "Contrast:"),
    ):
        for name, rows in frame.groupby(table.label, sort=False):
            log_bf = without_bounds(rows, table, "log_bf")
            if log_bf.notna().any():
                curves[f"{kind} {name}"] = log_bf.to_numpy()
    return curves


def _draw(
    curves: list[tuple[str, np.ndarray]],
    columns: list[str],
    scales: pd.DataFrame,
    own: dict[str, float],
    figure: "matplotlib.figure.Figure",
) -> None:
    grid = figure.subplots(len(curves), len(columns), sharex="col", sharey="row", squeeze=False)
    distance = (scales / pd.Series(own)).apply(np.log).abs()
    for panels, column in zip(grid.T, columns, strict=True):
        others = [scales[name] for name in scales if name != column] or [pd.Series(0, scales.index)]
        lines = [group.index for _, group in scales.sort_values(column).groupby(others)]
        nearest = min(lines, key=lambda line: distance.loc[line].to_numpy().sum())
        x = scales[column].to_numpy()
        for axes, (_, log_bf) in zip(panels, curves, strict=True):
            for index in style.spread(len(lines), MOST_CURVES):
                axes.plot(x[lines[index]], log_bf[lines[index]], color=style.SKY, alpha=0.5, linewidth=0.8)
            axes.plot(x[nearest], log_bf[nearest], "o-", color=style.BLUE, markersize=4)
            axes.set_xscale("log")
            axes.grid(axis="y")
        values = np.unique(x)
        ticks = values[style.spread(len(values), 12 // len(columns))]
        panels[-1].set_xticks(ticks, [NUMBER.text(tick) for tick in ticks])
        panels[-1].minorticks_off()
        panels[-1].set_xlabel(style.label(column, 84 // len(columns)))
    for panels, (name, _) in zip(grid, curves, strict=True):
        style.bayes_factor_axis(panels[0].yaxis, most=6)
        for axes in panels[1:]:
            axes.axhline(0, color=style.GREY, linewidth=0.8, zorder=1)
        panels[0].set_title(style.label(name, 80, 1), loc="left")
    figure.supylabel("Bayes factor")
