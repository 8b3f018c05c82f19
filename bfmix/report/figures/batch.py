"""The figures of `bfmix batch`: one Bayes factor across the analyses."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfmix.report.cells import from_log
from bfmix.report.document import Column, Figure

if TYPE_CHECKING:
    import matplotlib.figure

MOST_FIGURES = 12
MOST_NAMED = 40  # analyses; more are ranked without their names
LONGEST_NAME = 45
TITLES = {"inclusion": "Inclusion of {}", "comparison": "Comparison {}"}


def batch_figures(results: pd.DataFrame, labels: Sequence[Column]) -> list[Figure]:
    """`labels` are the columns that tell analyses and settings apart."""
    naming = [column for column in labels if not column.kind.numeric]
    defined = results[results["kind"].isin(TITLES) & results["log_bf"].notna()]
    figures = []
    for number, ((kind, name), rows) in enumerate(
        list(defined.groupby(["kind", "name"], sort=False))[:MOST_FIGURES], 1
    ):
        analyses = rows.groupby([column.key for column in naming], sort=False)["log_bf"]
        spans = analyses.agg(["min", "max"])
        caption = "The Bayes factor of each analysis, on a log axis. Above 1 favours the term, or H1."
        if len(spans) < len(rows):
            caption += " A line spans the settings of the prior scales."
        size = 7.0, 1.2 + 0.25 * len(spans) if len(spans) <= MOST_NAMED else 4.5
        figures.append(Figure(f"batch-{number}", TITLES[str(kind)].format(name), caption, size, partial(_draw, spans)))
    return figures


def _draw(spans: pd.DataFrame, figure: "matplotlib.figure.Figure") -> None:
    from matplotlib.ticker import MaxNLocator

    axes = figure.subplots()
    named = len(spans) <= MOST_NAMED
    spans = (spans if named else spans.sort_values("max", ascending=False)) / np.log(10)
    rank = np.arange(1, len(spans) + 1)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.hlines(rank, spans["min"], spans["max"], color="C0")
    for end in "min", "max":
        axes.plot(spans[end], rank, "o", color="C0", markersize=5 if named else 2)
    low, high = axes.get_xlim()
    axes.set(xlim=(min(low, -1), max(high, 1)), ylim=(len(spans) + 0.7, 0.3), xlabel="Bayes factor")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.xaxis.set_major_formatter(lambda power, _: from_log(power * np.log(10), 2))
    if named:
        names = [", ".join(row) for row in spans.index.to_frame().itertuples(index=False)]
        axes.set_yticks(rank, [name if len(name) <= LONGEST_NAME else f"...{name[-LONGEST_NAME:]}" for name in names])
    else:
        axes.set_ylabel("Analyses, ranked")
