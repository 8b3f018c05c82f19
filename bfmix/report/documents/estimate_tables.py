"""The tables of estimates that both `estimate` and the reports of `run` show, and how estimates are rounded."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bfmix.inference.estimates.result import EstimateResult
from bfmix.inference.estimates.tables import BLANK_REASONS
from bfmix.inference.tables.estimates import ESTIMATES
from bfmix.report.columns import column, columns
from bfmix.report.document import Column, Table
from bfmix.report.kinds import Kind, from_log
from bfmix.report.term_labels import mark_unidentified
from bfmix.report.wording import wording

EFFECTS, INDIVIDUALS = ESTIMATES["effects"], ESTIMATES["individuals"]
USUAL = ("mean", "sd", "lower", "upper")
QUANTILES = ("median", "lower", "upper")


def with_marks(result: EstimateResult) -> EstimateResult:
    """The result as people see it: unidentified terms and contrasts say so in their names."""
    return replace(
        result,
        effects=mark_unidentified(result.effects),
        contrasts=mark_unidentified(result.contrasts, "name"),
        odds_ratios=mark_unidentified(result.odds_ratios),
        variation=mark_unidentified(result.variation),
        individuals=mark_unidentified(result.individuals),
    )


def rounded_statistics(
    frame: pd.DataFrame, keys: Sequence[str], *, as_ratios: bool = False
) -> tuple[pd.DataFrame, list[Column]]:
    """The frame and the columns for showing these statistics. Each row is rounded to suit the width of its interval.

    `as_ratios` shows the exponentials of values that are logs.
    """
    if "mean" in keys and frame["mean"].isna().any():
        keys = [*keys[: keys.index("sd") + 1], "median", *keys[keys.index("sd") + 1 :]]
    spread = np.fmax(frame["sd"].to_numpy(float), (frame["upper"] - frame["lower"]).to_numpy(float) / 4)
    spread = np.where(spread > 0, spread, spread.max(initial=0) or 1.0)
    decimals = (1 - np.floor(np.log10(spread))).astype(int).tolist()
    texts = {key: pd.Series(list(zip(frame[key].tolist(), decimals, strict=True)), frame.index, object) for key in keys}
    return frame.assign(**texts), [column(INDIVIDUALS, key, kind=RATIO if as_ratios else ROUNDED) for key in keys]


def _rounded(cell: tuple[float, int]) -> str:
    value, decimals = cell
    if not math.isfinite(value):
        return "-"
    if value and not -6 <= decimals <= 7:
        return f"{value:.{max(decimals + math.floor(math.log10(abs(value))), 0)}e}"
    return f"{value:z,.{max(decimals, 0)}f}" if value else "0"


def _ratio(cell: tuple[float, int]) -> str:
    """Near 1, as for a slope per small unit, a ratio needs the decimals of its log to show its interval."""
    log_ratio, decimals = cell
    return f"{math.exp(log_ratio):.{max(decimals, 2)}f}" if abs(log_ratio) < math.log(10) else from_log(log_ratio)


ROUNDED, RATIO = Kind(_rounded), Kind(_ratio)


def inclusion_column(frame: pd.DataFrame) -> list[Column]:
    return [column(EFFECTS, "inclusion")] if (frame["inclusion"] < 0.999).any() else []


def inclusion_note(frame: pd.DataFrame) -> list[str]:
    note = "Included is the posterior probability of the models with the term, whatever else they hold."
    return [note] if inclusion_column(frame) else []


def blank_notes(frame: pd.DataFrame, *keys: str) -> tuple[str, ...]:
    """The reason for each kind of dash among these columns."""
    return tuple(f"A dash means {BLANK_REASONS[key]}." for key in keys if key in frame and frame[key].isna().any())


def effects_table(result: EstimateResult) -> Table:
    shown, numbers = rounded_statistics(result.effects, USUAL)
    title, names = f"Effects on {wording(result.plan).linear}", columns(EFFECTS, "term", "level")
    return Table(shown, None, title, (*names, *numbers), blank_notes(result.effects, "mean"), long=True)


def odds_ratios_table(result: EstimateResult) -> Table:
    ratios, numbers = rounded_statistics(result.effects, QUANTILES, as_ratios=True)
    notes = ['For "b - a", the odds at b over those at a.'] if result.plan.variables.factors else []
    if ratios["level"].str.contains(" - mean", regex=False).any():
        notes.append('"mean" stands for the geometric mean of the odds at all levels.')
    if ratios["level"].str.contains(" x (", regex=False).any():
        notes.append("An interaction gives a ratio of odds ratios.")
    if result.plan.variables.covariates:
        notes.append("A slope is per unit of its covariate.")
    if has_random_terms(result):
        notes.append(f"They hold for a typical {random_units(result)}.")
    shown = (*columns(EFFECTS, "term", "level"), *numbers, *inclusion_column(ratios))
    return Table(ratios, None, "Odds ratios", shown, (*notes, *inclusion_note(ratios)), long=True)


def has_random_terms(result: EstimateResult) -> bool:
    return not result.variation.empty


def random_units(result: EstimateResult) -> str:
    """The random factors, as in "participant and word"."""
    return " and ".join(
        name for name in result.plan.variables.random if any(name in term for term in result.plan.effects)
    )


def contrast_sizes_table(contrasts: pd.DataFrame, title: str, note: str, *more: Column) -> Table:
    shown, numbers = rounded_statistics(contrasts, USUAL)
    names = columns(ESTIMATES["contrasts"], "name", "level")
    return Table(shown, None, title, (*names, *numbers, *more), (note, *blank_notes(contrasts, "mean")))
