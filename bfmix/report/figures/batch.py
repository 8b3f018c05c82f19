"""The figures of `bfmix batch`: one Bayes factor across the analyses."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from bfmix.report.document import Column, Figure
from bfmix.report.figures import style

if TYPE_CHECKING:
    import matplotlib.figure

MOST_FIGURES = 12
MOST_NAMED = 40  # analyses; more are ranked without their names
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
        size = style.WIDTH, 1.2 + 0.3 * len(spans) if len(spans) <= MOST_NAMED else 4.5
        figures.append(Figure(f"batch-{number}", TITLES[str(kind)].format(name), caption, size, partial(_draw, spans)))
    return figures


def _draw(spans: pd.DataFrame, figure: "matplotlib.figure.Figure") -> None:
    axes = figure.subplots()
    named = len(spans) <= MOST_NAMED
    spans = spans if named else spans.sort_values("max", kind="stable")
    rows = range(len(spans))
    axes.hlines(rows, spans["min"], spans["max"], color=style.BLUE)
    for end in "min", "max":
        axes.plot(spans[end], rows, "o", color=style.BLUE, markersize=5 if named else 2)
    style.bayes_factor_axis(axes.xaxis)
    axes.set_xlabel("Bayes factor")
    if named:
        style.row_labels(axes, [", ".join(row) for row in spans.index.to_frame().itertuples(index=False)])
    else:
        axes.set_ylabel("Analyses, ranked")
