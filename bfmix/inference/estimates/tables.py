"""The tables of estimates, and that of the draws."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bfmix.inference.estimates.quantities import Block
from bfmix.inference.estimates.summaries import STATISTICS, summarise_draws

CHUNK_VALUES = 200_000
STANDARDISED = tuple(f"standardised_{name}" for name in STATISTICS)
SUMMARIES = [*STATISTICS, *STANDARDISED]
EMPTY = {
    "effects": ["term", "level", *SUMMARIES, "average", "inclusion"],
    "individuals": ["term", "level", "unit", "observed", *SUMMARIES, "average", "inclusion"],
    "contrasts": ["name", "level", *SUMMARIES],
}
PREFIXES = {
    "effects": "effect",
    "means": "mean",
    "variation": "sd",
    "individuals": "individual",
    "contrasts": "contrast",
}


def block_table(block: Block, values: np.ndarray, rows: np.ndarray) -> pd.DataFrame:
    """From these rows of joint draws, whose first row is the grand mean and whose last is the residual SD."""
    parts = np.split(rows, range(step := max(CHUNK_VALUES // values.shape[1], 1), len(rows), step))
    raw = np.vstack([summarise_draws(values[part]) for part in parts]) / block.per
    columns = {name: block.labels[name].to_numpy() for name in block.labels}
    if "observed" in columns:
        columns["observed"] = columns["observed"] / block.per
    columns |= dict(zip(STATISTICS, raw.T, strict=True))
    if block.table != "r_squared":
        origin = values[0] if block.is_mean else 0
        standardised = np.vstack([summarise_draws((values[part] - origin) / values[-1]) for part in parts])
        columns |= dict(zip(STANDARDISED, standardised.T, strict=True))
    return pd.DataFrame(columns)


def joined(table: str, parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=EMPTY[table])


def draws_frame(models: Sequence[str], counts: np.ndarray, blocks: Sequence[Block], values: np.ndarray) -> pd.DataFrame:
    """Shuffled, so that any part of it is a sample of the whole. A column is named as in `effect[A, b - a]`."""
    names = [
        f"{PREFIXES.get(block.table, block.table)}[{', '.join(filter(None, labels))}]"
        for block in blocks
        for labels in block.labels.filter(["name", "term", "level", "unit"]).itertuples(index=False)
    ]
    per = np.concatenate([np.full(len(block.labels), block.per) for block in blocks])
    order = np.random.default_rng(0).permutation(values.shape[1])
    frame = pd.DataFrame(values.T[order] / per, columns=names, copy=False)
    frame.insert(0, "model", np.repeat(np.array(models, object), counts)[order])
    return frame
