"""From the description of a table to the columns that people see, and the notes that explain their marks."""

import math
from collections.abc import Mapping

import pandas as pd

from bfmix.inference.tables.description import Quantity, Record, Shape
from bfmix.inference.tables.evidence import COMPARISONS, CONTRASTS, INCLUSION
from bfmix.report import kinds
from bfmix.report.document import Column
from bfmix.report.kinds import Kind
from bfmix.report.term_labels import by_set, mark_unidentified, marked


def _small_probability(value: float) -> str:
    return kinds.probability(value) if value >= 0.1 or not value else kinds.from_log(math.log(value))


WRITTEN = Kind(str)  # a number that is already text
KINDS: dict[Shape, Kind] = {
    Quantity.TEXTS: kinds.LIST,
    Quantity.TERMS: kinds.TERMS,
    Quantity.MODELS: kinds.NAMES,
    Quantity.YES_NO: kinds.YES_NO,
    Quantity.DOUBT: kinds.FLAG,
    Quantity.COUNT: kinds.COUNT,
    Quantity.NUMBER: kinds.NUMBER,
    Quantity.SCALE: kinds.NUMBER,
    Quantity.PRIOR: kinds.PRIOR,
    Quantity.STATISTIC: kinds.DECIMAL,
    Quantity.P_VALUE: kinds.PROBABILITY,
    Quantity.CRITERION: kinds.DECIMAL,
    Quantity.LOG_BF: kinds.BAYES_FACTOR,
    Quantity.LOG_ERROR: kinds.ERROR,
    Quantity.POSTERIOR: kinds.PROBABILITY,
    Quantity.ORDER_PROBABILITY: Kind(_small_probability),
    Quantity.MEAN: kinds.DECIMAL,
    Quantity.SD: kinds.DECIMAL,
    Quantity.QUANTILE: kinds.DECIMAL,
    Quantity.DRAWS: kinds.COUNT,
    Quantity.RESIDUAL: kinds.DECIMAL,
    Quantity.RATE: kinds.DECIMAL,
    Quantity.STUDY_ERROR: kinds.DECIMAL,
}
"""How each quantity is written. Any other is plain text."""


def column(table: Record, key: str, heading: str | None = None, kind: Kind | None = None) -> Column:
    """One column of a table, as it is described unless another heading or kind is given."""
    field = table[key]
    if heading is None:
        heading = f"{field.heading} {field.term_of(key)}".strip() if field.per_term else field.heading or ""
    return Column(key, heading, kind or KINDS.get(field.holds, kinds.TEXT), table.bound_of(key))


def columns(table: Record, *keys: str) -> tuple[Column, ...]:
    return tuple(column(table, key) for key in keys)


def shown_columns(table: Record, **other_kinds: Kind) -> tuple[Column, ...]:
    """All the columns that have a heading. A keyword gives one of them another kind."""
    return tuple(
        column(table, field.key, kind=other_kinds.get(field.key)) for field in table if field.heading is not None
    )


def imprecision_note(frame: pd.DataFrame) -> tuple[str, ...]:
    return ("! marks a value that missed the tolerance.",) if frame["imprecise"].any() else ()


def bound_note(frame: pd.DataFrame, shown: tuple[Column, ...]) -> tuple[str, ...]:
    if any(frame[each.bound].notna().any() for each in shown if each.bound):
        return ("A BF with < or > is a bound, since an order held in too few draws.",)
    return ()


def bayes_factor_columns(stacked: Mapping[str, pd.DataFrame]) -> tuple[dict[str, list[str]], list[Column]]:
    """From the stacked tables of several analyses, a column for each inclusion Bayes factor, comparison and contrast.

    The first value has each column's text, with a row for each analysis.
    """
    texts, shown = {}, []
    inclusion, comparisons = by_set(stacked["inclusion"]), mark_unidentified(stacked["comparisons"], "name")
    # A contrast may be identified in some analyses and not in others, so its mark goes beside each value.
    for frame, table in (inclusion, INCLUSION), (comparisons, COMPARISONS), (stacked["contrasts"], CONTRASTS):
        for name, rows in frame.groupby(table.label, sort=False):
            key = f"{table.label} {name}"
            texts[key] = column(table, "log_bf").texts(rows)
            if table is CONTRASTS:
                texts[key] = list(map(marked, texts[key], rows["unidentified"]))
            shown.append(Column(key, f"BF {name}", WRITTEN))
    return texts, shown


def without_bounds(frame: pd.DataFrame, table: Record, key: str) -> pd.Series:
    """A column with gaps where it is only a bound, which a figure must not draw as if it were a value."""
    return frame[key].where(frame[table[key].bound].isna())
