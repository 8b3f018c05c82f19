"""The figure of each tested term: its estimated means with their intervals, as an interaction plot."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from bfmix.errors import listing
from bfmix.inference.estimates.profiles import MOST_PROFILES, Profile, Profiles
from bfmix.inference.tables.estimates import LEVEL
from bfmix.report.document import Figure
from bfmix.report.figures import style
from bfmix.report.term_labels import UNIDENTIFIED_NOTE, marked
from bfmix.report.wording import wording
from bfmix.spec.plan import Plan

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

NARROW = 4.6  # inches, for a single panel with few levels
MOST_LEVELS_IN_NARROW = 4
KEY_WIDTH = 8  # characters that a legend needs beside each name
LONGEST_FILE_NAME = 60


def term_figures(plan: Plan, profiles: Profiles, model: str | None = None) -> list[Figure]:
    """`model` names the one model to which the user has confined the estimates."""
    if len(plan.models) == 1:
        model = plan.models[0].name
    axis = wording(plan).observed
    if plan.recipe.is_binomial:
        axis = f"Probability of {axis.removeprefix('proportion ')}"
    figures: list[Figure] = []
    for profile in profiles.terms:
        caption = " ".join(_caption(plan, profile, model))
        name = _file_name(profile.term, [figure.name for figure in figures])
        subject = "probabilities" if plan.recipe.is_binomial else "means"
        title = f"Estimated {subject} by {marked(profile.term, profile.unidentified)}"
        figures.append(Figure(name, title, caption, _size(profile), partial(_draw, profile, axis)))
    return figures


def noting_left_out(figures: list[Figure], profiles: Profiles) -> list[Figure]:
    """The figures, with the last one's caption naming any tested term that has none."""
    if not figures or not profiles.left_out:
        return figures
    caption = (
        f"{figures[-1].caption} There is no figure of the estimated means for {listing(profiles.left_out)}. At most "
        f"{MOST_PROFILES} terms get one: those with a decision, then the most probable, and none with too many levels."
    )
    return [*figures[:-1], replace(figures[-1], caption=caption)]


def _file_name(term: str, taken: list[str]) -> str:
    """A name that any file system takes, also one that ignores case."""
    name = "term_" + re.sub(r"[^\w-]+", "_", term.replace(":", "_x_"))[:LONGEST_FILE_NAME]
    while name.casefold() in map(str.casefold, taken):
        name += "_"
    return name


def _caption(plan: Plan, profile: Profile, model: str | None) -> Iterator[str]:
    variables, binomial = plan.variables, plan.recipe.is_binomial
    if model:
        basis = f"under the model {model}"
    elif profile.conditional:
        basis = f"averaged over the models that have {profile.term}"
    else:
        basis = "averaged over all the models, so that a doubtful effect shrinks towards 0"
    marks, spans = ("Lines", "bands") if _is_slope(profile) else ("Points", "bars")
    yield f"{marks} are posterior means and {spans} are {LEVEL:.0%} credible intervals, {basis}."
    if profile.conditional:
        yield "They show the effect if it is present, and are no test of it."

    modelled = {name for term in plan.effects for name in term}.difference(profile.variables)
    if pooled := [name for name in variables.factors if name in modelled]:
        yield f"They are pooled over {_joined(pooled)} with equal weights."
    if held := [name for name in variables.covariates if name in modelled]:
        yield f"They hold {_joined(held)} at the mean."
    if random := [name for name in variables.random if name in modelled]:
        if binomial:
            yield f"The probabilities are averaged over the population of {_joined(random)}."
        yield (
            f"The intervals include the uncertainty from sampling {_joined(random)}, "
            "so they can overlap where a difference is clear."
        )
    if not _is_slope(profile):
        yield f"Crosses are the observed {wording(plan).mean}s, without weighting or adjustment."
    if profile.unidentified:
        yield UNIDENTIFIED_NOTE


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _is_slope(profile: Profile) -> bool:
    return not isinstance(profile.points[profile.variables[0]].dtype, pd.CategoricalDtype)


def _panels(profile: Profile) -> list[tuple[str, pd.DataFrame]]:
    """The title and the points of each panel."""
    names = list(profile.variables[2:])
    if not names:
        return [("", profile.points)]
    groups = profile.points.groupby(names, observed=True)
    width = style.panel_room(groups.ngroups)
    return [
        ("\n".join(style.label(f"{name}: {level}", width) for name, level in zip(names, levels, strict=True)), points)
        for levels, points in groups
    ]


def _levels(profile: Profile, role: int) -> list[str]:
    """Those along the x axis (0) or of the lines (1). There are none for a slope, or without a second variable."""
    if role >= len(profile.variables) or (role == 0 and _is_slope(profile)):
        return []
    return list(profile.points[profile.variables[role]].cat.categories)


def _legend_columns(hues: list[str], width: float) -> int:
    widest = max(len(line) for hue in hues for line in style.label(hue).split("\n"))
    return min(len(hues), max(style.panel_room(1, width) // (widest + KEY_WIDTH), 1))


def _size(profile: Profile) -> tuple[float, float]:
    panels, levels, hues = len(_panels(profile)), _levels(profile, 0), _levels(profile, 1)
    width = style.WIDTH
    if panels == 1 and len(levels) <= MOST_LEVELS_IN_NARROW:
        fits_ticks = not levels or not style.level_ticks_height(levels, style.panel_room(1, NARROW))
        if fits_ticks and (not hues or _legend_columns(hues, NARROW) == len(hues)):
            width = NARROW
    ticks = style.level_ticks_height(levels, style.panel_room(panels, width)) if levels else 0
    titles = max(len(title.splitlines()) for title, _ in _panels(profile))
    legend = 1 + math.ceil(len(hues) / _legend_columns(hues, width)) if hues else 0
    return width, style.panels_size(panels, ticks + style.LINE_HEIGHT * titles)[1] + style.LINE_HEIGHT * legend


def _draw(profile: Profile, response: str, figure: "matplotlib.figure.Figure") -> None:
    across, panels, width = profile.variables[0], _panels(profile), _size(profile)[0]
    hue = profile.variables[1] if len(profile.variables) > 1 else None
    hues, room = _levels(profile, 1) or [""], style.panel_room(len(panels), width)
    keys = {}
    for axes, (title, points) in zip(style.panels(figure, len(panels), sharey=True), panels, strict=True):
        for index, level in enumerate(hues):
            line = points[points[hue] == level] if hue else points
            summary = profile.summary.loc[line.index]
            if _is_slope(profile):
                keys[level] = _draw_band(axes, line[across], summary, index)
            else:
                shift = (index - (len(hues) - 1) / 2) * min(0.16, 0.6 / len(hues))
                keys[level] = _draw_means(axes, line[across].cat.codes + shift, summary, index, joined=bool(hue))
        if not _is_slope(profile):
            style.level_ticks(axes, _levels(profile, 0), room)
        axes.set_title(title)
        axes.grid(axis="y")
        axes.ticklabel_format(axis="y", useOffset=False)
    if len(panels) == 1:
        figure.axes[0].set(xlabel=style.label(across, room), ylabel=style.label(response, 36))
    else:
        figure.supxlabel(style.label(across, 80))
        figure.supylabel(style.label(response, 36))
    if hue:
        columns = _legend_columns(hues, width)
        title = style.label(hue, 60)
        style.legend(
            figure, list(keys.values()), hues, title=title, loc="outside upper center", ncols=columns, handlelength=3
        )


def _draw_means(axes: "Axes", x: pd.Series, summary: pd.DataFrame, index: int, joined: bool) -> "Line2D":
    colour = style.colour(index)
    axes.vlines(x, summary["lower"], summary["upper"], color=colour, linewidth=1.2)
    axes.plot(x + 0.05, summary["observed"], "x", color=colour, markersize=4, markeredgewidth=0.7)
    (line,) = axes.plot(
        x,
        summary["mean"],
        marker=style.marker(index),
        linestyle=style.dashes(index) if joined else "none",
        color=colour,
        markerfacecolor="white" if index % 2 else colour,
        markersize=6,
        linewidth=1.2,
        zorder=3,
    )
    return line


def _draw_band(axes: "Axes", x: pd.Series, summary: pd.DataFrame, index: int) -> "Line2D":
    colour, dashes = style.colour(index), style.dashes(index)
    axes.fill_between(x, summary["lower"], summary["upper"], color=colour, alpha=0.12, linewidth=0)
    # In grey, only the dashes of its edges tell whose band it is.
    axes.plot(x, summary[["lower", "upper"]], color=colour, linestyle=dashes, linewidth=0.4)
    (line,) = axes.plot(x, summary["mean"], color=colour, linestyle=dashes, linewidth=1.8)
    return line
