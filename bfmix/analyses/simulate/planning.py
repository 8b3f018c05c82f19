"""The smallest simulated sample size at which a decision reaches its target."""

import numpy as np
import pandas as pd

from bfmix.inference.tables.simulation import FINDINGS, SIMULATED
from bfmix.spec.plan import PlanningTarget

MARGIN = 2  # Monte Carlo errors above the target, for a size to reach it surely


def plan_sizes(decisions: pd.DataFrame, target: PlanningTarget | None) -> pd.DataFrame:
    """A row for each combination of everything but the sample size. Where H0 is true, the aim is evidence against.

    If no size reaches the target, `participants` is missing, and `cell` and `probability` are those of the largest.
    """
    design = SIMULATED["planning"].identity(decisions.columns)
    keys, columns = [*design, "decision"], ["cell", *design, *FINDINGS["planning"].keys()]
    if target is None:
        return pd.DataFrame(columns=columns)
    rows = []
    for values, group in decisions[decisions["decision"] == target.decision].groupby(keys, sort=False):
        outcome = "against" if group["truth"].iloc[0] == "h0" else "support"
        ordered = group.sort_values("participants")
        cells, sizes, rate, error = (
            ordered[k].to_numpy() for k in ("cell", "participants", outcome, f"{outcome}_error")
        )
        reached, sure = (np.flatnonzero(low >= target.probability) for low in (rate, rate - MARGIN * error))
        size, sure_size = (int(sizes[found[0]]) if len(found) else None for found in (reached, sure))
        shown = reached[0] if len(reached) else -1
        rows.append((cells[shown], *values, outcome, target.probability, size, rate[shown], error[shown], sure_size))
    return pd.DataFrame(rows, columns=columns).astype({"participants": "Int64", "participants_sure": "Int64"})
