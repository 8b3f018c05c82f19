"""The tables of estimates, and that of the draws."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from bfmix.inference.estimates.quantities import QuantityGroup
from bfmix.inference.estimates.summaries import summarise_draws
from bfmix.inference.tables.estimates import BINOMIAL_ONLY, ESTIMATES, NORMAL_ONLY, STANDARDISED, STATISTICS
from bfmix.parallel import map_threads
from bfmix.spec.plan import Plan

TABLES = tuple(ESTIMATES)
CHUNK_VALUES = 200_000  # summarised at a time, so that they stay in the processor's cache
DRAW_PREFIXES = {
    "effects": "effect",
    "means": "mean",
    "variation": "sd",
    "individuals": "individual",
    "contrasts": "contrast",
    "odds_ratios": "odds_ratio",
    "probabilities": "probability",
    "individual_probabilities": "individual_probability",
}
HEAVY_TAILS = "the posterior's tails are too heavy for the draws to fix them, so report the median and the interval"
BLANK_REASONS = {
    "mean": f"no mean or SD: {HEAVY_TAILS}",
    "standardised_mean": f"no standardised mean or SD: {HEAVY_TAILS}",
    "observed": "no observed value: that needs rows in each cell, and a slope needs a single covariate that varies",
}


def table_names(plan: Plan) -> list[str]:
    """The tables that apply to the plan's family. The others are empty."""
    return [name for name in TABLES if name not in (NORMAL_ONLY if plan.recipe.is_binomial else BINOMIAL_ONLY)]


def group_table(group: QuantityGroup, values: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    """A group's labels beside the summaries of its `rows` of `values`.

    `values` is (quantities, draws), with the grand mean first and the residual SD last. `counts` gives the draws from
    each model.
    """
    step = max(CHUNK_VALUES // values.shape[1], 1)
    chunks = np.split(rows, range(step, len(rows), step))
    raw = np.vstack(map_threads(lambda chunk: summarise_draws(values[chunk], counts, bounded=group.bounded), chunks))
    raw /= group.covariate_sd
    columns = {name: group.labels[name].to_numpy() for name in group.labels}
    if "observed" in columns:
        columns["observed"] = columns["observed"] / group.covariate_sd
    columns |= dict(zip(STATISTICS.keys(), raw.T, strict=True))
    if group.standardised:
        origin, residual_sd = values[0] if group.is_mean else 0, values[-1]
        standardised = map_threads(
            lambda chunk: summarise_draws((values[chunk] - origin) / residual_sd, counts), chunks
        )
        columns |= dict(zip(STANDARDISED.keys(), np.vstack(standardised).T, strict=True))
    return pd.DataFrame(columns)


def joined(table: str, groups: Sequence[pd.DataFrame], plan: Plan) -> pd.DataFrame:
    """One table from those of its groups. Without any, it has the columns that they would have had."""
    if groups:
        return pd.concat(groups, ignore_index=True)
    keys = ESTIMATES[table].keys()
    keys = list(takewhile(lambda key: key not in ("model", "unidentified", "note"), keys))  # the rest are added later
    if plan.recipe.is_binomial:
        keys = [key for key in keys if not STANDARDISED.find(key) and (table, key) != ("individuals", "observed")]
    return pd.DataFrame(columns=keys)


def with_notes(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a `note` that gives the reason for each blank in a row."""
    blanks = table.filter(list(BLANK_REASONS)).isna()
    notes = np.full(len(table), None, object)
    for row in np.flatnonzero(blanks.any(axis=1)):
        notes[row] = "; ".join(BLANK_REASONS[column] for column in blanks.columns[blanks.iloc[row]])
    return table.assign(note=pd.Series(notes, table.index, object))


def draws_frame(
    models: Sequence[str], counts: np.ndarray, groups: Sequence[QuantityGroup], values: np.ndarray
) -> pd.DataFrame:
    """A row for each joint draw, and a column for each quantity, named as in `effect[A, b - a]`."""
    names = [
        f"{DRAW_PREFIXES.get(group.table, group.table)}[{', '.join(filter(None, labels))}]"
        for group in groups
        for labels in group.labels.filter(["name", "term", "level", "unit", "person"]).itertuples(index=False)
    ]
    covariate_sds = np.concatenate([np.full(len(group.labels), group.covariate_sd) for group in groups])
    order = np.random.default_rng(0).permutation(values.shape[1])  # so that any part is a sample of the whole
    frame = pd.DataFrame(values.T[order] / covariate_sds, columns=names, copy=False)
    frame.insert(0, "model", np.repeat(np.array(models, object), counts)[order])
    return frame
