"""The figures of `bfmix estimate`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfmix.analyses.estimate.command import EstimateResult
from bfmix.inference.estimates.residuals import Residuals
from bfmix.inference.tables.estimates import ESTIMATES, LEVEL
from bfmix.report.document import Figure
from bfmix.report.figures import style
from bfmix.report.figures.terms import noting_left_out, term_figures
from bfmix.report.wording import wording

if TYPE_CHECKING:
    import matplotlib.figure

MOST_ROWS = 40
MOST_PANELS = 6
MOST_UNITS = 300


def estimate_figures(result: EstimateResult, basis: str) -> list[Figure]:
    intervals = f"Posterior means and {LEVEL:.0%} credible intervals"
    figures_of = _binomial_figures if result.plan.recipe.is_binomial else _normal_figures
    effects, *others = figures_of(result, f"{intervals}, {basis}.", f"{intervals}, each under its own model.")
    of_terms = filter(None, [effects, *term_figures(result.plan, result.profiles, result.model)])
    return [*noting_left_out(list(of_terms), result.profiles), *filter(None, others)]


def _binomial_figures(result: EstimateResult, caption: str, contrasts_caption: str) -> list[Figure | None]:
    log_odds = wording(result.plan).linear
    effects = result.individuals[result.individuals["level"] != "mean"]
    slopes = " A slope is per unit of its covariate." if result.plan.variables.covariates else ""
    return [
        _intervals("effects", result.effects, f"Effect on the {log_odds}", caption + slopes),
        _intervals("contrasts", result.contrasts, f"Contrast in the {log_odds}", contrasts_caption),
        _individuals("individuals", effects, "Effect in log odds", caption),
        _individuals("individual_probabilities", result.individual_probabilities, "Probability", caption),
    ]


def _normal_figures(result: EstimateResult, caption: str, contrasts_caption: str) -> list[Figure | None]:
    assert result.residuals is not None
    response = wording(result.plan).linear
    effects, effect_axis = result.effects, f"Effect on {response}"
    if result.plan.variables.covariates:  # slopes have units of their own
        effects = effects.assign(
            **{key: effects[f"standardised_{key}"] for key in ("mean", "median", "lower", "upper")}
        )
        effect_axis = "Effect in residual SDs (slopes per SD of the covariate)"
    return [
        _intervals("effects", effects, effect_axis, caption),
        _intervals("contrasts", result.contrasts, f"Contrast in {response}", contrasts_caption),
        _individuals("individuals", result.individuals, response, caption),
        Figure(
            "residuals",
            "Residual checks",
            "Left: the residuals' quantiles, which follow the line if they are normal. Right: their mean and SD in "
            "classes of fitted values, where the SD should be constant. Shrinkage makes the means rise a little.",
            (style.WIDTH, 3.1),
            partial(_draw_residuals, result.residuals, response),
        ),
    ]


def _centres(rows: pd.DataFrame) -> np.ndarray:
    """The point to draw for each row: its mean, or its median where the tails are too heavy for a mean."""
    return rows["mean"].fillna(rows["median"]).to_numpy(float)


def _median_note(rows: pd.DataFrame) -> str:
    if rows["mean"].isna().any():
        return " Where the tails are too heavy for a mean, the point is the median."
    return ""


def _intervals(name: str, table: pd.DataFrame, axis: str, caption: str) -> Figure | None:
    if table.empty:
        return None
    rows = table.iloc[:MOST_ROWS]
    labels = rows[ESTIMATES[name].identity(rows.columns)].itertuples(index=False)
    names = [": ".join(filter(None, parts)) for parts in labels]
    caption += _median_note(rows)
    if len(table) > MOST_ROWS:
        caption += f" The first {MOST_ROWS} of {len(table):,} are shown."

    def draw(figure: "matplotlib.figure.Figure") -> None:
        axes, y = figure.subplots(), np.arange(len(rows))
        axes.hlines(y, rows["lower"], rows["upper"], color=style.BLUE, linewidth=1.6)
        axes.plot(_centres(rows), y, "o", color=style.BLUE)
        axes.axvline(0, color=style.GREY, linewidth=0.8, zorder=1)
        style.row_labels(axes, names)
        axes.grid(axis="x")
        axes.set_xlabel(style.label(axis, 60))

    return Figure(name, name.capitalize(), caption, style.rows_size(names), draw)


def _individuals(name: str, table: pd.DataFrame, response: str, caption: str) -> Figure | None:
    groups = [rows for _, rows in table.groupby(["term", "level"], sort=False)]
    if not groups:
        return None
    groups.sort(key=lambda rows: rows["level"].iloc[0] == "mean")  # effects before mere means
    has_observed, is_effect = "observed" in table, name == "individuals"
    subject = "Observed values, in rising order, and their shrunken estimates" if has_observed else "In rising order"
    caption = f"{subject}. {caption}{_median_note(table)}"
    if len(groups) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} of {len(groups):,} panels are shown."
    if max(map(len, groups)) > MOST_UNITS:
        caption += f" Of more than {MOST_UNITS} units, an even selection is shown."
    groups = groups[:MOST_PANELS]

    def draw(figure: "matplotlib.figure.Figure") -> None:
        for axes, group in zip(style.panels(figure, len(groups)), groups, strict=True):
            ranks = style.spread(len(group), MOST_UNITS)
            rows = group.sort_values(["observed", "median"] if has_observed else "median").iloc[ranks]
            size = 4 if len(ranks) < 50 else 2
            axes.vlines(ranks + 1, rows["lower"], rows["upper"], color=style.SKY, linewidth=size / 4, alpha=0.6)
            if has_observed:
                axes.plot(ranks + 1, rows["observed"], "x", color=style.ORANGE, markersize=size + 0.5)
            axes.plot(ranks + 1, _centres(rows), "o", color=style.BLUE, markersize=size)
            handles = list(axes.lines)
            term, level = rows["term"].iloc[0], rows["level"].iloc[0]
            if is_effect and level != "mean":
                axes.axhline(0, color=style.GREY, linewidth=0.8, zorder=1)
            axes.set_title(f"{style.label(term, lines=1)}\n{style.label(level)}")
            axes.locator_params(axis="x", integer=True, nbins=5)
        figure.supxlabel("Rank of the observed value" if has_observed else "Rank")
        figure.supylabel(style.label(response, 40))
        if has_observed:
            style.legend(figure, handles, ["Observed", "Shrunken"], loc="outside upper right", ncols=2)

    title = "Individual effects" if is_effect else "Individual probabilities"
    return Figure(name, title, caption, style.panels_size(len(groups)), draw)


def _draw_residuals(residuals: Residuals, response: str, figure: "matplotlib.figure.Figure") -> None:
    left, right = figure.subplots(1, 2)
    quantiles, bins = residuals.quantiles, residuals.bins
    left.axline((0, 0), slope=1, color=style.GREY, linewidth=0.8)
    left.plot(quantiles["normal"], quantiles["residual"], "o", markersize=2.5)
    left.set(xlabel="Normal quantile", ylabel="Residual, in SDs")
    right.axhline(0, color=style.GREY, linewidth=0.8)
    right.errorbar(bins["fitted"], bins["mean"], bins["sd"], fmt="o", markersize=3.5, linewidth=1)
    right.set(xlabel=f"Fitted {style.label(response)}", ylabel="Residual: mean and SD")
