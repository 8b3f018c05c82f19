"""The figures of `bfmix batch`: one Bayes factor across the analyses."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import pandas as pd

from bfmix.report.document import Column, Figure
from bfmix.report.figures import style

if TYPE_CHECKING:
    import matplotlib.figure

MOST_FIGURES = 12
MOST_NAMED = 40  # analyses; more are ranked without their names
TITLES = {"inclusion": "Inclusion of {}", "comparison": "Comparison {}", "contrast": "Contrast {}"}


def batch_figures(results: pd.DataFrame, labels: Sequence[Column]) -> list[Figure]:
    """The figures of a batch's Bayes factors. `labels` are the columns that tell analyses and settings apart."""
    naming = [column for column in labels if not column.kind.numeric]
    prefixes = [f"{column.heading} " if column.key == "group" else "" for column in naming]
    defined = results[results["kind"].isin(TITLES) & results["log_bf"].notna() & results["bound"].isna()]
    defined = defined[~defined["unidentified"]]
    figures: list[Figure] = []
    for (kind, name), rows in islice(defined.groupby(["kind", "name"], sort=False), MOST_FIGURES):
        names = [prefix + rows[column.key] for prefix, column in zip(prefixes, naming, strict=True)]
        spans = rows["log_bf"].groupby(names, sort=False).agg(["min", "max"])
        title = TITLES[str(kind)].format(name)
        caption = "The Bayes factor of each analysis, on a log axis. Above 1 favours the term, or H1."
        if len(spans) < len(rows):
            caption += " A line spans the settings of the prior scales."
        if results["bound"].notna().any():
            caption += " Bayes factors that are known only as bounds are left out."
        if results["unidentified"].any():
            caption += " An analysis whose design does not identify the term is left out."
        size = style.rows_size(_names(spans), 0.3) if len(spans) <= MOST_NAMED else (style.WIDTH, 4.5)
        figures.append(Figure(f"batch-{len(figures) + 1}", title, caption, size, partial(_draw, title, spans)))
    return figures


def _names(spans: pd.DataFrame) -> list[str]:
    return [", ".join(row) for row in spans.index.to_frame().itertuples(index=False)]


def _draw(title: str, spans: pd.DataFrame, figure: "matplotlib.figure.Figure") -> None:
    axes = figure.subplots()
    named = len(spans) <= MOST_NAMED
    spans = spans if named else spans.sort_values("max", kind="stable")
    rows = range(len(spans))
    axes.hlines(rows, spans["min"], spans["max"], color=style.BLUE)
    for end in "min", "max":
        axes.plot(spans[end], rows, "o", color=style.BLUE, markersize=5 if named else 2)
    style.bayes_factor_axis(axes.xaxis)
    axes.set_xlabel(f"{style.label(title, 70, 1)}: Bayes factor")
    if named:
        style.row_labels(axes, _names(spans))
    else:
        axes.set_ylabel("Analyses, ranked")
