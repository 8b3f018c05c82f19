"""The tables that a report from `run` adds to those of the terminal: participants, descriptives and sizes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bfmix.inference.analysis import RunResult
from bfmix.report.document import Column, Table
from bfmix.report.documents.estimate_tables import contrast_sizes_table, effects_table, odds_ratios_table, with_marks
from bfmix.report.kinds import COUNT, TEXT, Kind
from bfmix.report.term_labels import label_notes
from bfmix.report.wording import wording

MOST_CELLS_UNFOLDED = 48
LOSSES = {
    "filtered": ("Filtered", "Filtered had no row that met `where`."),
    "excluded": ("Excluded", "Excluded lost all their rows to the exclusion rules."),
    "missing": ("No data", "No data means that each of their rows had a missing value."),
}


def size_tables(result: RunResult) -> Iterator[Table]:
    """The effects and contrasts with their intervals, or the reason why there are none."""
    if result.estimates is None:
        reason = pd.DataFrame({"reason": [result.estimates_obstacle]})
        yield Table(reason, None, "Effects", (Column("reason", "Why there are no estimates", TEXT),))
        return
    estimates = with_marks(result.estimates)
    notes = (_basis_note(result), *label_notes(estimates.effects), *estimates.warnings)
    if result.plan.recipe.is_binomial:
        table = odds_ratios_table(estimates)
    else:
        table = effects_table(estimates)
        if result.plan.variables.covariates:
            notes += ("A slope is per unit of its covariate.",)
    yield replace(table, notes=(*notes, *table.notes), long=len(table.frame) > MOST_CELLS_UNFOLDED)
    note = "Each is under the model in which it is tested, and free to take either sign."
    yield contrast_sizes_table(estimates.contrasts, f"Sizes of the contrasts in {wording(result.plan).linear}", note)


def _basis_note(result: RunResult) -> str:
    models = result.plan.models
    if len(models) == 1:
        return f"Posterior estimates under the model {models[0].name}."
    orders = " Models with an order hold the estimates to it." if any(model.order for model in models) else ""
    return (
        "Each estimate is averaged over the models that have its term, weighted by their posterior probabilities. "
        f"It is the size of the effect if there is one; the Bayes factor says whether there is.{orders}"
    )


def participants_table(result: RunResult) -> Table:
    counts = result.participants
    groups = [f"{by}: {level}" if by else "all" for by, level in zip(counts["by"], counts["level"], strict=True)]
    shown = [Column("factor", "Unit", TEXT), Column("group", "Group", TEXT), Column("read", "In the data", COUNT)]
    notes = []
    for key, (heading, note) in LOSSES.items():
        if counts[key].any():
            shown.append(Column(key, heading, COUNT))
            notes.append(note)
    shown.append(Column("analysed", "Analysed", COUNT))
    if counts["incomplete"].any():
        shown.append(Column("incomplete", "Incomplete", COUNT))
        notes.append("Incomplete are analysed, but lack some of the repeated conditions, as after dropping out.")
    title = "Participants" if counts["factor"].nunique() == 1 else "Participants and other random factors"
    return Table(counts.assign(group=groups), None, title, tuple(shown), tuple(notes))


def descriptives_table(result: RunResult) -> Table:
    plan, cells, words = result.plan, result.descriptives, wording(result.plan)
    factors = [name for name in plan.variables.factors if name in result.dataset.factors]
    levels = {f"level {k}": [cell[k] for cell in cells["levels"]] for k in range(len(factors))}
    number = _number_kind(cells)
    shown = [Column(key, name, TEXT) for key, name in zip(levels, factors, strict=True)]
    shown += [Column("n", "n", COUNT), Column("mean", words.mean.capitalize(), number)]
    if cells["sd"].notna().any():
        shown.append(Column("sd", "SD", number))
    has_trials = bool((cells["observations"] > cells["n"]).any())
    if has_trials:
        shown.append(Column("observations", "Observations", COUNT))
    notes = [f"n counts the levels of {plan.participant}." if plan.participant else "n counts the rows."]
    if plan.participant and has_trials:
        notes.append(f"Each {plan.participant} gives one {words.mean} to a cell, and the table has their mean and SD.")
    title = f"Descriptives of {words.observed}"
    return Table(cells.assign(**levels), None, title, tuple(shown), tuple(notes), long=len(cells) > MOST_CELLS_UNFOLDED)


def _number_kind(cells: pd.DataFrame) -> Kind:
    """One number of decimals for all the cells, which gives a typical SD three digits."""
    spreads = cells["sd"][cells["sd"] > 0]
    typical = spreads.median() if len(spreads) else cells["mean"].abs().max() or 1.0
    decimals = max(2 - int(np.floor(np.log10(typical))), 0)
    return Kind(lambda value: f"{value:z,.{decimals}f}")
