"""The figures of `bfmix simulate`. The first two kinds are laid out as Heck and Bockting's Figures 2 and 3."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bfmix.analyses.simulate.command import SimulationResult
from bfmix.inference.tables.series import SCALES
from bfmix.report.columns import column
from bfmix.report.document import Figure
from bfmix.report.figures import style
from bfmix.report.figures.facets import FacetRoles, Grid, along, finish, level_label, levels_of
from bfmix.report.simulation_axes import axis_label
from bfmix.report.term_labels import by_set, decision_labels, mark_unidentified

if TYPE_CHECKING:
    import matplotlib.figure

SIZES = ("trials", "participants", "items")
ANY = ("effects", "variances", *SIZES)
OUTCOME_COLOURS = {"support": style.BLUE, "inconclusive": style.GREY, "against": style.ORANGE}
MOST_BAYES_FACTORS = 6
STRONG = math.log(10)

Draw = Callable[[Grid, "matplotlib.figure.Figure"], None]


def simulation_figures(result: SimulationResult) -> list[Figure]:
    figures = []
    if len(result.cells):
        figures += [*_posterior_figures(result), *_bayes_factor_figures(result)]
    for number, rule in enumerate(result.plan.decisions, 1):
        if len(result.cells):
            figures += _rate_figures(result, rule.name, number)
        if len(result.stopping):
            figures += _stopping_figures(result, rule.name, number)
    return figures


def _series(
    result: SimulationResult,
    roles: FacetRoles,
    sides: Sequence[str | None],
    name: str,
    title: str,
    caption: str,
    draw: Draw,
) -> Iterator[Figure]:
    """A series of like figures: one for each combination of the axes that are not shown within a figure."""
    scales = result.scales.set_index("setting")
    scales = scales.loc[:, scales.nunique() > 1]
    for number, (levels, rows, more) in enumerate(roles.slices(), 1):
        words = [level_label(axis, level) for axis, level in levels.items() if axis != "setting"]
        if "setting" in levels:
            words += [
                f"scale {column(SCALES, key).heading} = {scales[key][levels['setting']]:.4g}" for key in scales.columns
            ]
        grid = Grid(rows, *sides)
        stem = f"{name}_{number}" if levels else name
        yield Figure(
            stem, ", ".join([title, *words]), f"Simulated data. {caption}{more}", grid.size, partial(draw, grid)
        )


def _posterior_figures(result: SimulationResult) -> Iterator[Figure]:
    frame = result.models.merge(result.cells[["cell", "setting", "true_model"]])
    highest = frame.groupby("model", sort=False)["mean_posterior"].max()
    names = highest.index[highest.rank(ascending=False, method="first") <= len(style.PALETTE)].tolist()
    roles = FacetRoles(frame[frame["model"].isin(names)], "models")
    x = roles.take(*SIZES, "effects", "variances", most=math.inf) or "participants"
    column, row = roles.take(*ANY), roles.take("variances", *ANY)
    caption = "The mean posterior probability of each model over the data sets. The true model has a bold line."
    if len(names) < len(highest):
        caption += f" These are the {len(names)} of {len(highest):,} models that reach the highest values."
    draw = partial(_draw_posteriors, x, names)
    return _series(result, roles, (row, column), "posterior", "Mean posterior probabilities", caption, draw)


def _draw_posteriors(x: str, names: Sequence[str], grid: Grid, figure: "matplotlib.figure.Figure") -> None:
    for axes, cell in grid.panels(figure):
        thin = []
        for index, name in enumerate(names):
            rows = along(cell[cell["model"] == name], x)
            look: dict[str, Any] = {"color": style.colour(index), "marker": style.marker(index)}
            y = rows["mean_posterior"]
            thin += axes.plot(rows[x], y, linewidth=0.8, markersize=3, **look)
            axes.plot(rows[x], y.where(rows["true_model"] == name), linewidth=2.4, markersize=4.5, **look)
        axes.set_ylim(-0.04, 1.04)
    finish(figure, axis_label(x), "Mean posterior probability", thin, names)


def _bayes_factor_figures(result: SimulationResult) -> Iterator[Figure]:
    comparisons = mark_unidentified(result.comparisons, "name")
    parts = [rows.assign(panel=name) for name, rows in comparisons.groupby("name", sort=False)]
    parts += [
        rows.assign(panel=f"inclusion of {term}") for term, rows in by_set(result.inclusion).groupby("term", sort=False)
    ]
    parts = [rows for rows in parts if rows["mean_log_bf"].notna().all()]
    if not parts:
        return
    roles = FacetRoles(pd.concat(parts[:MOST_BAYES_FACTORS]), "inclusion")
    x = roles.take(*ANY, most=math.inf) or "participants"
    line, column = roles.take("variances", "effects"), roles.take(*SIZES, *ANY)
    caption = (
        "The geometric mean of each Bayes factor over the data sets. Above 1 favours H1, or the models with the term. "
        "Dashed lines are at 10 and 1/10, and each row has its own scale."
    )
    if len(parts) > MOST_BAYES_FACTORS:
        caption += f" The first {MOST_BAYES_FACTORS} of {len(parts)} Bayes factors are shown."
    draw = partial(_draw_bayes_factors, x, line)
    yield from _series(result, roles, ("panel", column), "bayes_factors", "Average Bayes factors", caption, draw)


def _draw_bayes_factors(x: str, line: str | None, grid: Grid, figure: "matplotlib.figure.Figure") -> None:
    for axes, cell in grid.panels(figure, share_y="row"):
        for index, (_, rows) in enumerate(levels_of(cell, line)):
            look: dict[str, Any] = {
                "color": style.colour(index),
                "marker": style.marker(index),
                "markersize": 3,
                "linewidth": 1,
            }
            rows = along(rows, x)
            axes.plot(rows[x], rows["mean_log_bf"], **look)
        lines = list(axes.lines)
        for level in STRONG, -STRONG:
            axes.axhline(level, color=style.GREY, linestyle="--", linewidth=0.7)
    for axes in figure.axes:
        style.bayes_factor_axis(axes.yaxis)
    finish(figure, axis_label(x), "Bayes factor", lines, [name for name, _ in levels_of(grid.frame, line)])


def _rate_figures(result: SimulationResult, decision: str, number: int) -> Iterator[Figure]:
    roles = FacetRoles(result.decisions[result.decisions["decision"] == decision], "decisions")
    x = roles.take("participants", *SIZES, *ANY, most=math.inf) or "participants"
    column, row = roles.take(*ANY), roles.take("variances", *ANY)
    target = result.experiment.simulation.target
    aim = target.probability if target and target.decision == decision else None
    caption = "How often the decision has each outcome. Bars are one Monte Carlo standard error to either side."
    caption += " The dashed line is the target." if aim else ""
    draw = partial(_draw_rates, x, aim)
    title = f"Outcomes of {decision_labels(result.plan)[decision]}"
    return _series(result, roles, (row, column), f"rates_{number}", title, caption, draw)


def _draw_rates(x: str, aim: float | None, grid: Grid, figure: "matplotlib.figure.Figure") -> None:
    for axes, cell in grid.panels(figure):
        rows = along(cell, x)
        for index, (outcome, colour) in enumerate(OUTCOME_COLOURS.items()):
            look: dict[str, Any] = {"color": colour, "marker": style.marker(index), "markersize": 3, "linewidth": 1}
            axes.plot(rows[x], rows[outcome], **look)
            error = rows[f"{outcome}_error"]
            axes.vlines(rows[x], rows[outcome] - error, rows[outcome] + error, color=colour, linewidth=1)
        lines = list(axes.lines)
        if aim:
            axes.axhline(aim, color=style.INK, linestyle="--", linewidth=0.7)
        axes.set_ylim(-0.04, 1.04)
    finish(figure, axis_label(x), "Share of data sets", lines, list(OUTCOME_COLOURS))


def _stopping_figures(result: SimulationResult, decision: str, number: int) -> Iterator[Figure]:
    roles = FacetRoles(result.stopping[result.stopping["decision"] == decision], "stopping")
    column, row = roles.take(*ANY), roles.take("variances", *ANY)
    caption = "The share of studies that stop at each look of the sequential design, by their outcome."
    title = f"Stopping sizes for {decision_labels(result.plan)[decision]}"
    return _series(result, roles, (row, column), f"stopping_{number}", title, caption, _draw_stopping)


def _draw_stopping(grid: Grid, figure: "matplotlib.figure.Figure") -> None:
    for axes, rows in grid.panels(figure):
        sizes, bottom = rows["participants"].to_numpy(), np.zeros(len(rows))
        width = 0.8 * (np.diff(sizes).min() if len(sizes) > 1 else 1)
        for outcome, colour in OUTCOME_COLOURS.items():
            axes.bar(sizes, rows[outcome], width, bottom=bottom, color=colour)
            bottom = bottom + rows[outcome].to_numpy()
        axes.use_sticky_edges = False
        axes.locator_params(axis="x", integer=True)
    axes.set_ylim(bottom=0)
    finish(figure, "N at stopping", "Share of studies", axes.containers, list(OUTCOME_COLOURS))
