"""The tables that a report from `run` adds to those of the terminal: participants, descriptives and sizes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bfmix.inference.analysis import RunResult
from bfmix.inference.tables.description import Quantity
from bfmix.inference.tables.plans import DESCRIPTIVES, PARTICIPANTS
from bfmix.report.columns import column, columns
from bfmix.report.document import Column, Table
from bfmix.report.documents.estimate_tables import (
    EFFECTS,
    QUANTILES,
    contrast_sizes_table,
    effects_table,
    odds_ratios_table,
    rounded_statistics,
    with_marks,
)
from bfmix.report.kinds import TEXT, Kind
from bfmix.report.term_labels import label_notes
from bfmix.report.wording import wording

MOST_UNFOLDED_ROWS = 48  # about a page
COUNT_NOTES = {  # of the columns that are shown only if they count somebody
    "filtered": "Filtered counts those with no row that passed the spec's filters.",
    "excluded": "Excluded counts those whom the exclusion rules left without rows.",
    "missing": "No data counts those with a missing value in every remaining row.",
    "incomplete": "Incomplete counts those analysed who lack some condition, by design or after dropping out.",
}


def size_tables(result: RunResult) -> Iterator[Table]:
    """The effects and contrasts with their intervals, or the reason why there are none."""
    if result.estimates is None:
        reason = pd.DataFrame({"reason": [str(result.estimates_obstacle).replace("`", "")]})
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
    is_long = len(table.frame) > MOST_UNFOLDED_ROWS
    yield replace(table, notes=(*notes, *table.notes), long=is_long, further_figures="term_")
    if result.plan.recipe.transform == "log":
        yield _ratios_table(estimates.effects, result.plan.recipe.response)
    note = "Each is under the model in which it is tested, and free to take either sign."
    yield contrast_sizes_table(estimates.contrasts, f"Sizes of the contrasts in {wording(result.plan).linear}", note)


def _ratios_table(effects: pd.DataFrame, response: str) -> Table:
    """Effects on the log of the response, as the factors by which they multiply the response itself."""
    ratios, numbers = rounded_statistics(effects, QUANTILES, as_ratios=True)
    shown = *columns(EFFECTS, "term", "level"), *numbers
    note = f'For "b - a", the geometric mean of {response} at b over that at a. An interaction gives a ratio of ratios.'
    slope_note = ["A slope's is per unit of its covariate."] if effects["level"].str.startswith("slope").any() else []
    return Table(
        ratios,
        None,
        f"Effects as ratios of {response}",
        shown,
        (note, *slope_note, *label_notes(effects)),
        long=len(effects) > MOST_UNFOLDED_ROWS,
    )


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
    notes = {key: note for key, note in COUNT_NOTES.items() if counts[key].any()}
    keys = [key for key in PARTICIPANTS.keys(Quantity.COUNT) if key in notes or key not in COUNT_NOTES]
    shown = column(PARTICIPANTS, "factor"), Column("group", "Group", TEXT), *columns(PARTICIPANTS, *keys)
    groups = [f"{by}: {level}" if by else "all" for by, level in zip(counts["by"], counts["level"], strict=True)]
    title = "Participants" if counts["factor"].nunique() == 1 else "Participants and other random factors"
    return Table(counts.assign(group=groups), None, title, shown, tuple(notes.values()))


def sample_files(result: RunResult) -> list[Table]:
    """The participants and the descriptives, for programs."""
    return [Table(result.participants, "participants"), Table(_tidy_descriptives(result), "descriptives")]


def _tidy_descriptives(result: RunResult) -> pd.DataFrame:
    """The descriptives with a column `levels.FACTOR` for each fixed factor, in place of `levels`."""
    cells = result.descriptives
    keys = [f"levels.{name}" for name in result.plan.variables.factors if name in result.dataset.factors]
    return pd.DataFrame(cells["levels"].tolist(), cells.index, keys).join(cells.drop(columns="levels"))


def descriptives_table(result: RunResult) -> Table:
    plan, cells, words = result.plan, _tidy_descriptives(result), wording(result.plan)
    levels = DESCRIPTIVES["levels"]
    shown = [column(DESCRIPTIVES, key, levels.term_of(key)) for key in cells.columns if levels.describes(key)]
    shown.append(column(DESCRIPTIVES, "n"))
    if "original_mean" in cells:
        shown += _mean_and_sd(cells, "original_", f"Mean {plan.recipe.response}")
        shown += _mean_and_sd(cells, "", f"Mean {words.observed}")
    else:
        shown += _mean_and_sd(cells, "", words.mean.capitalize())
    has_trials = bool((cells["observations"] > cells["n"]).any())
    if has_trials:
        shown.append(column(DESCRIPTIVES, "observations"))
    notes = [f"n counts the levels of {plan.participant}." if plan.participant else "n counts the rows."]
    if plan.participant and has_trials:
        notes.append(f"Each {plan.participant} gives one {words.mean} to a cell, and the table has their mean and SD.")
    if plan.recipe.aggregate:
        notes.append(f"The rows were first reduced to cell {plan.recipe.aggregate}s.")
    title = "Descriptives" if "original_mean" in cells else f"Descriptives of {words.observed}"
    long = len(cells) > MOST_UNFOLDED_ROWS
    return Table(cells, None, title, tuple(shown), tuple(notes), long=long, figure="cell_means")


def _mean_and_sd(cells: pd.DataFrame, prefix: str, heading: str) -> list[Column]:
    """The two columns, with as many decimals as give a typical SD three digits."""
    means, sds = cells[f"{prefix}mean"], cells[f"{prefix}sd"]
    typical = sds[sds > 0].median() if (sds > 0).any() else means.abs().max() or 1.0
    decimals = max(2 - int(np.floor(np.log10(typical))), 0)
    number = Kind(lambda value: f"{value:z,.{decimals}f}")
    mean = Column(f"{prefix}mean", heading, number)
    return [mean, Column(f"{prefix}sd", "SD", number)] if sds.notna().any() else [mean]
