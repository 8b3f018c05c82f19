"""Figures of the data themselves. The first random factor is taken for the people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.inference.contrasts.directions import reversed_factors
from bfmix.report.document import Figure
from bfmix.report.figures import style
from bfmix.report.wording import Wording, wording
from bfmix.spec.plan import Plan

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

MOST_COLOURS, MOST_PANELS = 6, 9
COVARIATE_BINS, FEWEST_IN_BIN = 8, 20
MOST_PEOPLE, MOST_POINTS = 200, 1500  # more would be a blot, and a large file


@dataclass(frozen=True)
class Observed:
    dataset: Dataset
    words: Wording
    person: str | None
    factors: tuple[str, ...]  # those within people first
    covariates: tuple[str, ...]
    backwards: frozenset[str] = frozenset()  # factors whose effect is their first level minus their second

    @property
    def has_single_trials(self) -> bool:
        """Whether each row is a 0 or a 1, which is not worth a point in a figure."""
        return self.words.regression == "logistic" and self.dataset.trials is None

    def is_within(self, name: str) -> bool:
        return self.person is not None and name != self.person and name not in self.dataset.between.get(self.person, ())

    def levels(self, name: str) -> tuple[str, ...]:
        return self.dataset.factors[name].levels

    def means(self, factors: Sequence[str]) -> pd.Series:
        """The mean response in each observed cell, indexed by the factors' codes."""
        codes = [pd.Series(self.dataset.factors[name].codes, name=name) for name in factors]
        weights = pd.Series(self.dataset.weights)
        return (weights * self.dataset.response).groupby(codes).sum() / weights.groupby(codes).sum()


def observed_figures(plan: Plan, dataset: Dataset) -> Iterator[Figure]:
    variables, dataset = plan.variables, dataset.as_shown()
    person = variables.random[0] if variables.random else None
    between = dataset.between.get(person, ()) if person else ()
    factors = tuple(sorted(variables.factors, key=between.__contains__))
    data = Observed(dataset, wording(plan), person, factors, variables.covariates, reversed_factors(plan, dataset))
    if factors:
        yield _cell_means_figure(data)
    elif person and not data.covariates:  # the levels of the random factor are all that there is to show
        yield _cell_means_figure(Observed(dataset, data.words, None, (person,), ()))
    if effects := list(individual_effects(data)):
        yield _effects_figure(data, effects)
    if data.covariates:
        yield _covariates_figure(data)


def _cell_means_figure(data: Observed) -> Figure:
    across, *others = data.factors
    hue = next((name for name in others if len(data.levels(name)) <= MOST_COLOURS), None)
    panels: list[str] = []
    count = 1
    for name in others:
        if name != hue and count * len(data.levels(name)) <= MOST_PANELS:
            panels.append(name)
            count *= len(data.levels(name))
    shown = [*panels, *([hue] if hue else []), across]
    if data.person:
        units = data.means([*shown, data.person])
        means = units.groupby(level=shown).mean()
        people = len(data.levels(data.person))
        most = min(MOST_PEOPLE, max(MOST_POINTS * people // len(units), 1))
        units = units[units.index.get_level_values(data.person).isin(_choose(most, people))]
        caption = f"Faint marks are the {data.words.mean}s of each {data.person}{_sample(most, people)}"
        caption += f"; large points are the averages of all such {data.words.mean}s."
    else:
        total = len(data.dataset.response)
        means, rows = data.means(shown), _choose(0 if data.has_single_trials else MOST_POINTS, total)
        index = pd.MultiIndex.from_arrays([data.dataset.factors[name].codes[rows] for name in shown], names=shown)
        units = pd.Series(data.dataset.response[rows], index)
        caption = f"Faint points are rows{_sample(MOST_POINTS, total)}; large ones are cell {data.words.mean}s."
        if data.has_single_trials:
            caption = "Points are the proportions in each cell."
    if hidden := [name for name in others if name not in shown]:
        caption += f" The rows are pooled over {', '.join(hidden)}."

    def draw(figure: "matplotlib.figure.Figure") -> None:
        grid = style.panels(figure, count, sharey=True)
        hues = data.levels(hue) if hue else ("",)
        for axes, cell in zip(grid, np.ndindex(*(len(data.levels(name)) for name in panels)), strict=True):
            place = dict(zip(panels, cell, strict=True))
            for index in range(len(hues)):
                at = {**place, hue: index} if hue else place
                shift = (index - (len(hues) - 1) / 2) * 0.36 / len(hues)
                _draw_series(axes, data, _select(units, at), _select(means, at), index, shift)
            titles = [
                style.label(f"{name}: {data.levels(name)[code]}", style.panel_room(count))
                for name, code in place.items()
            ]
            axes.set_title("\n".join(titles))
            style.level_ticks(axes, data.levels(across), room=style.panel_room(count))
        figure.supxlabel(style.label(across, 80, 1))
        figure.supylabel(style.label(data.words.observed, 36))
        _hue_legend(figure, grid[0], data, hue)

    size = style.panels_size(count, style.level_ticks_height(data.levels(across), style.panel_room(count)))
    return Figure("cell_means", f"Observed {data.words.mean}s", caption, size, draw)


def _select(cells: pd.Series, at: dict[str, int]) -> pd.Series:
    for name, code in at.items():
        cells = cells[cells.index.get_level_values(name) == code]
    return cells


def _draw_series(axes: "Axes", data: Observed, units: pd.Series, means: pd.Series, index: int, shift: float) -> None:
    across, colour = data.factors[0], style.colour(index)
    x = units.index.get_level_values(across).to_numpy() + shift
    if len(units) and data.is_within(across):
        people = units.index.get_level_values(str(data.person))
        lines = pd.DataFrame({"x": x, "y": units.to_numpy(), "person": people}).pivot(index="x", columns="person")
        alpha = 0.18 if len(lines.columns) > 20 else 0.35
        axes.plot(lines.index, lines.to_numpy(), ".-", color=colour, alpha=alpha, linewidth=0.7, markersize=5, mew=0)
    else:
        jitter = (np.arange(len(x)) * 0.618 % 1 - 0.5) * 0.12
        axes.plot(x + jitter, units.to_numpy(), ".", color=colour, alpha=0.3, markeredgewidth=0, markersize=6)
    x = means.index.get_level_values(across).to_numpy() + shift
    joined = "-" if data.person or len(data.factors) > 1 else ""
    axes.plot(x, means.to_numpy(), style.marker(index) + joined, color=colour, lw=2, ms=8, mec="white", zorder=3)


def _hue_legend(figure: "matplotlib.figure.Figure", axes: "Axes", data: Observed, hue: str | None) -> None:
    if hue:
        levels = data.levels(hue)
        keys = [axes.plot([], [], style.marker(index), color=style.colour(index))[0] for index in range(len(levels))]
        columns = len(levels) if sum(map(len, levels)) < 50 else 3
        style.legend(figure, keys, levels, title=style.label(hue, 60, 1), loc="outside upper right", ncols=columns)


def individual_effects(data: Observed) -> Iterator[tuple[str, str, np.ndarray]]:
    """For each predictor that varies within people: its name, what is measured, and each person's value."""
    if data.person is None:
        return
    within = [name for name in data.factors if data.is_within(name)]
    cells = data.means([data.person, *within])
    for name in within:
        levels = data.levels(name)
        if len(levels) > MOST_COLOURS:
            continue
        # Differences come before averages, so that unequal counts do not let other factors' effects in.
        by_level = cells.unstack(name)
        pairs = [(0, 1)] if name in data.backwards else [(code, 0) for code in range(1, len(levels))]
        for code, baseline in pairs:
            effects = (by_level[code] - by_level[baseline]).dropna().groupby(level=data.person).mean()
            if len(effects):
                yield name, f"{levels[code]} \N{MINUS SIGN} {levels[baseline]}", effects.to_numpy()
    people = data.dataset.factors[data.person].codes
    for name in filter(data.is_within, data.covariates):
        slopes = _lines(data.dataset.covariates[name], data.dataset, people)["slope"].dropna()
        yield name, "slope", slopes.to_numpy()


def _lines(x: np.ndarray, dataset: Dataset, groups: np.ndarray) -> pd.DataFrame:
    """Each group's least-squares line, through its means `x` and `y`. Its `slope` is NaN where x is constant."""
    y, weights = dataset.response, dataset.weights
    totals = np.bincount(groups, weights)
    lines = pd.DataFrame(
        {"x": np.bincount(groups, weights * x) / totals, "y": np.bincount(groups, weights * y) / totals}
    )
    dx, dy = x - lines["x"].to_numpy()[groups], y - lines["y"].to_numpy()[groups]
    lines[["low", "high"]] = pd.Series(x).groupby(groups).agg(["min", "max"])
    squares = pd.Series(np.bincount(groups, weights * dx * dx)).where(lines["low"] < lines["high"])
    return lines.assign(slope=np.bincount(groups, weights * dx * dy) / squares)


def _effects_figure(data: Observed, effects: list[tuple[str, str, np.ndarray]]) -> Figure:
    caption = (
        f"The observed effect for each {data.person}, in rising order, with their mean as a dashed line. "
        "Observed effects include the noise of single rows, so they vary more than true effects do."
    )
    if max(len(values) for *_, values in effects) > MOST_PEOPLE:
        caption += f" {MOST_PEOPLE} evenly spaced ranks are drawn."
    if len(effects) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} of {len(effects)} effects are shown."
    effects = effects[:MOST_PANELS]

    def draw(figure: "matplotlib.figure.Figure") -> None:
        width = 84 // style.panel_columns(len(effects))
        for axes, (name, measure, values) in zip(style.panels(figure, len(effects)), effects, strict=True):
            ranks = style.spread(len(values), MOST_PEOPLE)
            axes.axhline(0, color=style.GREY, linewidth=0.8)
            axes.axhline(values.mean(), color=style.ORANGE, linewidth=1, linestyle="--")
            axes.plot(ranks + 1, np.sort(values)[ranks], "o", color=style.BLUE, markersize=3.5)
            axes.locator_params("x", integer=True)
            axes.set_title(f"{style.label(name, width, 1)}\n{style.label(measure, width)}")
        figure.supxlabel(f"Rank of {style.label(data.person, 60, 1)}")
        figure.supylabel(style.label(f"Effect on {data.words.observed}", 36))

    return Figure("individual_effects", "Individual effects", caption, style.panels_size(len(effects)), draw)


def _covariates_figure(data: Observed) -> Figure:
    hue = next((name for name in data.factors if len(data.levels(name)) <= MOST_COLOURS), None)
    count = min(len(data.covariates), MOST_PANELS)
    caption = (
        f"Points are rows{_sample(MOST_POINTS, len(data.dataset.response))}. Lines are least-squares fits to all rows"
        f"{f' at each level of {hue}' if hue else ''}, and ignore the other predictors."
    )
    if data.has_single_trials:
        caption = (
            f"Points are the proportions in up to {COVARIATE_BINS} classes of the covariate with about equal numbers "
            f"of trials{f', at each level of {hue}' if hue else ''}. They ignore the other predictors."
        )
    if count < len(data.covariates):
        caption += f" The first {count} of {len(data.covariates)} covariates are shown."
    return Figure("covariates", "Covariates", caption, style.panels_size(count), partial(_draw_covariates, data, hue))


def _draw_covariates(data: Observed, hue: str | None, figure: "matplotlib.figure.Figure") -> None:
    names, y = data.covariates[:MOST_PANELS], data.dataset.response
    groups = data.dataset.factors[hue].codes if hue else np.zeros(len(y), int)
    rows = _choose(MOST_POINTS, len(y))
    grid = style.panels(figure, len(names), sharey=True)
    for axes, name in zip(grid, names, strict=True):
        x = data.dataset.covariates[name]
        for group, line in enumerate(_lines(x, data.dataset, groups).to_dict("records")):
            colour = style.colour(group)
            if data.has_single_trials:
                binned = _binned(x[groups == group], y[groups == group])
                axes.plot(binned["x"], binned["y"], style.marker(group) + "-", color=colour, linewidth=1)
                continue
            drawn, ends = rows[groups[rows] == group], np.array([line["low"], line["high"]])
            axes.plot(x[drawn], y[drawn], style.marker(group), color=colour, alpha=0.35, markersize=4, mew=0)
            axes.plot(ends, line["y"] + line["slope"] * (ends - line["x"]), color=colour, linewidth=2, zorder=3)
        axes.set_xlabel(style.label(name, style.panel_room(len(names))))
    figure.supylabel(style.label(data.words.observed, 36))
    _hue_legend(figure, grid[0], data, hue)


def _binned(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """The means of x and y in classes of x with about equal numbers of rows. Equal values stay together."""
    count = int(np.clip(len(x) // FEWEST_IN_BIN, 2, COVARIATE_BINS))
    edges = np.quantile(x, np.arange(1, count) / count)
    return pd.DataFrame({"x": x, "y": y}).groupby(np.searchsorted(edges, x)).mean()


def _choose(most: int, total: int) -> np.ndarray:
    """Which points to draw when there are too many. They are sampled, since a stride could follow the conditions."""
    return np.sort(np.random.default_rng(0).choice(total, min(total, most), replace=False))


def _sample(most: int, total: int) -> str:
    return f" ({most:,} of {total:,} are drawn)" if total > most else ""
