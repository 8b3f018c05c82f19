"""What all figures share. Matplotlib itself is imported only while one is drawn.

A figure arrives at its `draw` with a constrained layout and these settings in force, so `draw` starts with
`figure.subplots()`.
"""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bfmix.report.figures.labels import label

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

WIDTH = 7.0  # inches: a journal's two columns, and the page's one
ROW_LABEL, ROW_LINES = 42, 4  # characters in a line of a row's name, and its lines
LINE_HEIGHT = 0.16  # inches
CHARACTERS_AN_INCH = 12
MOST_TICKS = 40
LONGEST_PLAIN_AXIS = math.log(10_000)  # of Bayes factors; a longer one is compressed
BLUE, ORANGE, GREEN, PURPLE, SKY, YELLOW = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00"
INK, GREY, PALE = "#22272e", "#8a939e", "#dfe3e8"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, SKY, YELLOW, INK, GREY)  # Okabe and Ito's, for colour-blind readers too
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")  # beside the colours, for black-and-white print
DASHES = ("-", "--", ":", "-.", (0, (7, 2)), (0, (4, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (3, 4)))

SETTINGS: dict[str, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.titlesize": 9,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": PALE,
    "grid.linewidth": 0.6,
    "lines.markersize": 5,
    "legend.frameon": False,
    "figure.labelsize": 9,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # text stays text, in whatever font has its characters
    "svg.hashsalt": "bfmix",  # else the ids are random
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
}


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def marker(index: int) -> str:
    return MARKERS[(index + index // len(PALETTE)) % len(MARKERS)]


def dashes(index: int) -> Any:
    return DASHES[index % len(DASHES)]


def legend(owner: "Axes | Figure", handles: Sequence["Artist"], labels: Iterable[object], **options: Any) -> None:
    """A legend of users' labels. Matplotlib's own leaves out those that start with an underscore."""
    box = owner.legend(handles, ["-"] * len(handles), **options)
    for text, name in zip(box.get_texts(), labels, strict=True):
        text.set_text(label(name))


def row_labels(axes: "Axes", names: Sequence[object], width: int = ROW_LABEL) -> None:
    """Name the rows at y = 0, 1, ..., from the top down."""
    axes.set_yticks(range(len(names)), [label(name, width, ROW_LINES) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def rows_size(names: Sequence[object], row: float = 0.28) -> tuple[float, float]:
    """The size of a figure with `row_labels`, whose rows are at least `row` inches apart."""
    lines = max((label(name, ROW_LABEL, ROW_LINES).count("\n") + 1 for name in names), default=1)
    return WIDTH, 0.85 + len(names) * max(row, 0.06 + LINE_HEIGHT * lines)


def level_ticks(axes: "Axes", levels: Sequence[str], room: int) -> None:
    """Label the x axis with a factor's levels. `room` is the width of the axes in characters."""
    labels, is_slanted = _level_labels(levels, room)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
    axes.set_xticks(list(labels), list(labels.values()), **slant)
    axes.set_xlim(-0.5, len(levels) - 0.5)


def level_ticks_height(levels: Sequence[str], room: int) -> float:
    """The inches that `level_ticks` takes beyond those of one line."""
    labels, is_slanted = _level_labels(levels, room)
    folded = [text.split("\n") for text in labels.values()]
    if is_slanted:
        return max(len(line) for lines in folded for line in lines) / CHARACTERS_AN_INCH / math.sqrt(2)
    return LINE_HEIGHT * (max(map(len, folded)) - 1)


def _level_labels(levels: Sequence[str], room: int) -> tuple[dict[int, str], bool]:
    """The label at each tick, and whether they must be slanted to fit."""
    ticks = range(0, len(levels), math.ceil(len(levels) / min(MOST_TICKS, room // 2)))
    width = room // len(ticks) - 1
    upright = {tick: label(levels[tick], width, 3) for tick in ticks}
    if all(len(line) <= width and "…" not in line for text in upright.values() for line in text.split("\n")):
        return upright, False
    fits_two_lines = width >= 5
    return {tick: label(levels[tick], 18, 2) if fits_two_lines else label(levels[tick], 32, 1) for tick in ticks}, True


def panel_columns(count: int) -> int:
    return 2 if count == 4 else 4 if count == 8 else min(count, 3)


def panel_room(count: int, width: float = WIDTH) -> int:
    """The width of each of `count` panels, in characters."""
    return int(CHARACTERS_AN_INCH * width) // panel_columns(count)


def panels_size(count: int, labels: float = 0) -> tuple[float, float]:
    """`labels` is the extra height that each row of panels needs for its text."""
    rows = math.ceil(count / panel_columns(count))
    return WIDTH, 1.1 + (2.1 + labels) * rows


def panels(figure: "Figure", count: int, sharey: bool = False) -> list["Axes"]:
    columns = panel_columns(count)
    grid = figure.subplots(math.ceil(count / columns), columns, sharey=sharey, squeeze=False).ravel()
    for spare in grid[count:]:
        spare.remove()
    return list(grid[:count])


def spread(total: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions among `total`, from the first to the last."""
    return np.linspace(0, total - 1, min(total, most)).round().astype(int)


def bayes_factor_axis(axis: "Axis", most: int = 7) -> None:
    """Mark an axis with at most `most` Bayes factors, and draw a line at 1. Call it after plotting.

    What is plotted must be the natural logs, since the Bayes factors themselves may overflow.
    """
    axes = axis.axes
    if axis is axes.xaxis:
        line, limits = axes.axvline, axes.set_xlim
    else:
        line, limits = axes.axhline, axes.set_ylim  # type: ignore[assignment]
    low, high = axis.get_view_interval()
    low, high = min(low, 0), max(high, 0)
    margin = 0.05 * (high - low)
    low, high = min(low - margin, -1.25), max(high + margin, 1.25)  # wide enough for the ticks 1/3 and 3
    ticks = bayes_factor_ticks(low, high, most)
    axis.set_ticks(list(ticks), list(ticks.values()))
    line(0, color=GREY, linewidth=0.8, zorder=1)
    limits(low, high)


def compressed_bayes_factor_axis(axes: "Axes", log_bf: np.ndarray) -> None:
    """An x axis of natural logs of Bayes factors that is logarithmic near 1, and ever more compressed away from it."""
    unit = math.log(3)  # the position of a log Bayes factor x is asinh(x / unit)
    low, high = np.arcsinh(np.array([min(log_bf.min(), -unit), max(log_bf.max(), unit)]) / unit)
    low, high = low - 0.05 * (high - low), high + 0.05 * (high - low)
    candidates = {math.log(value): f"{value}" for value in (1, 3, 10, 100)}
    for exponent in 5, *(multiple * 10**power for power in range(1, 8) for multiple in (1, 3)):
        candidates[exponent * math.log(10)] = f"1e{exponent}"
    ticks: dict[float, str] = {}
    for size, text in candidates.items():
        inverse = text.replace("e", "e-") if "e" in text else f"1/{text}"
        for tick, name in (size, text), (-size, inverse):
            position = math.asinh(tick / unit)
            # About 50 characters fit along the axis when the rows have long names.
            is_clear = all(
                abs(position - math.asinh(other / unit)) > (high - low) * (len(name) + len(ticks[other]) + 2) / 100
                for other in ticks
            )
            if low <= position <= high and is_clear:
                ticks[tick] = name
    axes.set_xscale("asinh", linear_width=unit)
    axes.minorticks_off()
    axes.set_xticks(sorted(ticks), [ticks[tick] for tick in sorted(ticks)])
    axes.set_xlim(unit * math.sinh(low), unit * math.sinh(high))
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=1)


def bayes_factor_ticks(low: float, high: float, most: int = 7) -> dict[float, str]:
    """The ticks of an axis from `low` to `high`, which includes 0: round Bayes factors, placed at their logs."""
    decades = (high - low) / math.log(10)
    if decades < most / 2:
        ticks = {math.log(value): f"{value:,}" for value in (1, 3, 10, 30, 100, 300, 1000)}
        ticks |= {-position: f"1/{text}" for position, text in ticks.items() if position}
        return {position: ticks[position] for position in sorted(ticks) if low <= position <= high}
    magnitude = 10 ** max(math.floor(math.log10(decades / most)), 0)
    step = next(magnitude * multiple for multiple in (1, 2, 5, 10) if decades / (magnitude * multiple) < most)
    first, last = math.ceil(low / math.log(10) / step), math.floor(high / math.log(10) / step)
    return {index * step * math.log(10): _power_of_ten(index * step, step) for index in range(first, last + 1)}


def _power_of_ten(exponent: int, step: int) -> str:
    if exponent and (step > 2 or abs(exponent) > 4):
        return f"1e{exponent}"
    return f"{'1/' * (exponent < 0)}{10 ** abs(exponent):,}"
