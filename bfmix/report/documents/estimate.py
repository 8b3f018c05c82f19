"""The document of `bfmix estimate`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bfmix.analyses.estimate.command import EstimateResult
from bfmix.inference.estimates.tables import BLANK_REASONS, TABLES
from bfmix.inference.planned import planned_terms
from bfmix.inference.tables.estimates import ESTIMATES, LEVEL, RESIDUALS, STANDARDISED, STATISTICS
from bfmix.report import provenance
from bfmix.report.columns import column, columns, imprecision_note, shown_columns
from bfmix.report.document import Column, Document, Table, document_of
from bfmix.report.figures.estimate import estimate_figures
from bfmix.report.kinds import PROBABILITY, Kind, counted, significant
from bfmix.report.plan import scales_table
from bfmix.report.term_labels import label_notes, mark_unidentified
from bfmix.report.wording import wording

EFFECTS, MEANS, VARIATION, R_SQUARED, INDIVIDUALS, CONTRASTS = (
    ESTIMATES[name] for name in ("effects", "means", "variation", "r_squared", "individuals", "contrasts")
)
STANDARDISED_MEDIAN = column(STANDARDISED, "standardised_median", "Std.", Kind("{:z,.2f}".format))


@document_of.register
def document(result: EstimateResult) -> Document:
    plan, dataset = result.plan, result.dataset
    frames = {name: getattr(result, name) for name in ("models", *TABLES)}
    residuals = {name: getattr(result.residuals, name) for name in RESIDUALS}
    shown = _with_marks(result)
    tables = (
        provenance.rows_table(dataset),
        scales_table(planned_terms(plan)),
        *(Table(frame, name) for name, frame in frames.items()),
        *(Table(frame, f"residual_{name}") for name, frame in residuals.items()),
        *_effects_tables(shown),
        _means_table(shown),
        *_contrasts_tables(result.contrasts),
        *_variation_tables(shown),
        *_individuals_tables(shown),
        _residuals_table(residuals["checks"]),
    )
    basis = {"model": result.model, "conditional": result.conditional, "samples": result.samples, "level": LEVEL}
    return Document(
        f"{provenance.title(plan)}: estimates",
        (*provenance.facts(plan, dataset), *_facts(result)),
        tables,
        provenance.payload("estimate", plan, dataset, result.warnings, **basis, **frames, residuals=residuals),
        (*_notes(result), *label_notes(result.effects)),
        result.warnings,
        figures=lambda: estimate_figures(shown, basis_text(result)),
        draws=lambda: result.draws,
    )


def _with_marks(result: EstimateResult) -> EstimateResult:
    """The result as people see it: unidentified terms, and the means of their empty cells, say so in their names."""
    return replace(
        result,
        effects=mark_unidentified(result.effects),
        means=mark_unidentified(result.means, "level"),
        variation=mark_unidentified(result.variation),
        individuals=mark_unidentified(result.individuals),
    )


def basis_text(result: EstimateResult) -> str:
    if result.model or len(result.plan.models) == 1:
        return f"under the model {result.model or result.plan.models[0].name}"
    if result.conditional:
        return "averaged over the models that have the term: conditional on its inclusion"
    return "averaged over all the models, with 0 for a term that a model lacks: not conditional on inclusion"


def _facts(result: EstimateResult) -> Iterator[tuple[str, str]]:
    yield "Estimates", basis_text(result)
    models = result.models
    if not result.model and len(result.plan.models) > 1:
        shown = [
            f"{name} {PROBABILITY.text(weight)}" for name, weight in zip(models["name"], models["weight"], strict=True)
        ]
        most = 4 if max(map(len, shown)) < 30 else 1
        if len(shown) > most:
            shown[most:] = [counted(len(shown) - most, "more model")]
        yield "Weights", "; ".join(shown)
    tables = [getattr(result, name) for name in TABLES]
    ratios = np.concatenate([(table["error"] / table["sd"])[table["sd"] > 0].to_numpy(float) for table in tables])
    error = (
        f"; each mean's Monte Carlo error is at most {significant(100 * ratios.max(), 2)}% of its SD"
        if len(ratios)
        else ""
    )
    yield "Draws", f"{result.samples:,}{error}"


def _notes(result: EstimateResult) -> Iterator[str]:
    yield "Std. is in units of the residual SD, and for a slope per SD of the covariate."
    if not result.model and not result.conditional and (result.effects["inclusion"] < 0.999).any():
        yield "--conditional gives each effect's size given that it is present."


def _numbers(frame: pd.DataFrame, keys: Sequence[str]) -> tuple[pd.DataFrame, list[Column]]:
    """The frame and the columns for showing these statistics. Each row is rounded to suit the width of its interval."""
    if "mean" in keys and frame["mean"].isna().any():
        keys = [*keys[: keys.index("sd") + 1], "median", *keys[keys.index("sd") + 1 :]]
    spread = np.fmax(frame["sd"].to_numpy(float), (frame["upper"] - frame["lower"]).to_numpy(float) / 4)
    spread = np.where(spread > 0, spread, spread.max(initial=0) or 1.0)
    decimals = (1 - np.floor(np.log10(spread))).astype(int).tolist()
    texts = {key: pd.Series(list(zip(frame[key].tolist(), decimals, strict=True)), frame.index, object) for key in keys}
    return frame.assign(**texts), [column(INDIVIDUALS, key, kind=ROUNDED) for key in keys]


def _rounded(cell: tuple[float, int]) -> str:
    value, decimals = cell
    if not math.isfinite(value):
        return "-"
    if value and not -6 <= decimals <= 7:
        return f"{value:.{max(decimals + math.floor(math.log10(abs(value))), 0)}e}"
    return f"{value:z,.{max(decimals, 0)}f}" if value else "0"


ROUNDED = Kind(_rounded)


def _inclusion(frame: pd.DataFrame) -> list[Column]:
    return [column(EFFECTS, "inclusion")] if (frame["inclusion"] < 0.999).any() else []


def _inclusion_note(frame: pd.DataFrame) -> list[str]:
    return ["Included is the posterior probability of the term."] if _inclusion(frame) else []


def _blank_notes(frame: pd.DataFrame, *keys: str) -> tuple[str, ...]:
    """The reason for each kind of dash among these columns."""
    return tuple(f"A dash means {BLANK_REASONS[key]}." for key in keys if frame[key].isna().any())


def _effects_tables(result: EstimateResult) -> Iterator[Table]:
    effects, keys = result.effects, ("mean", "sd", "lower", "upper")
    shown, numbers = _numbers(effects, keys)
    names = columns(EFFECTS, "term", "level")
    title = f"Effects on {wording(result.plan).linear}"
    yield Table(shown, None, title, (*names, *numbers), _blank_notes(effects, "mean"), long=True)
    standardised = effects[STANDARDISED.keys()].set_axis(STATISTICS.keys(), axis="columns")
    shown, numbers = _numbers(effects.assign(**standardised), keys)
    notes = (
        "In residual SDs; a slope is per SD of its covariate.",
        *_inclusion_note(effects),
        *_blank_notes(effects, "standardised_mean"),
    )
    yield Table(shown, None, "Standardised effects", (*names, *numbers, *_inclusion(effects)), notes, long=True)


def _means_table(result: EstimateResult) -> Table:
    shown, numbers = _numbers(result.means, ("observed", "mean", "sd", "lower", "upper"))
    notes = ["Observed is the plain mean of the rows."]
    if len(result.plan.variables.factors) > 1:
        notes.append("The estimates average over other factors with equal weights, whatever the cell sizes.")
    if result.plan.variables.covariates:
        notes.append("The estimates hold covariates at their means.")
    notes += _blank_notes(result.means, "mean")
    return Table(shown, None, "Means", (*columns(MEANS, "term", "level"), *numbers), tuple(notes), long=True)


def _contrasts_tables(contrasts: pd.DataFrame) -> Iterator[Table]:
    names = columns(CONTRASTS, "name", "level")
    shown, numbers = _numbers(contrasts, ("mean", "sd", "lower", "upper"))
    notes: tuple[str, ...] = ("Each is under the one model named below.", *_blank_notes(contrasts, "mean"))
    yield Table(shown, None, "Contrasts", (*names, *numbers, STANDARDISED_MEDIAN), notes, long=True)
    keys = ["model", "log_bf", "log_bf_error"]
    notes = ("BF above 1 favours the model over the same model with the contrast at 0.",)
    if contrasts["prior_odds"].notna().any():
        keys += ["prior_odds", "log_posterior_odds"]
        notes += ("Westfall's prior odds allow for testing all pairs. They do not change BF.",)
    remarks = contrasts[["name", "remark"]].dropna().drop_duplicates().to_numpy()
    notes += (*(f"{name}: {remark}." for name, remark in remarks), *imprecision_note(contrasts))
    yield Table(
        contrasts, None, "Contrasts against zero", (*names, *columns(CONTRASTS, *keys, "imprecise")), notes, long=True
    )


def _variation_tables(result: EstimateResult) -> Iterator[Table]:
    variation, keys = result.variation, ("median", "lower", "upper")
    shown, numbers = _numbers(variation, keys)
    numbers += [STANDARDISED_MEDIAN, *_inclusion(variation)]
    slopes = any(effect.random and (effect.contrasts or effect.covariates) for effect in result.plan.effects.values())
    notes = ["A random slope's is the SD of the individual effects, in their own units."] if slopes else []
    yield Table(
        shown,
        None,
        "Standard deviations",
        (column(VARIATION, "term"), *numbers),
        (*notes, *_inclusion_note(variation)),
        long=True,
    )
    yield Table(
        result.r_squared,
        None,
        "R squared",
        columns(R_SQUARED, "term", *keys),
        order=None if len(variation) > 1 else [1],
    )


def _individuals_tables(result: EstimateResult) -> Iterator[Table]:
    for term, rows in result.individuals.groupby("term", sort=False):
        shown, numbers = _numbers(rows, ("observed", "mean", "sd", "lower", "upper"))
        title, names = f"Individual estimates of {term}", [column(INDIVIDUALS, "unit")]
        if rows["level"].nunique() > 1:
            names.append(column(INDIVIDUALS, "level"))
        else:
            title += f": {rows['level'].iloc[0]}"
        yield Table(shown, None, title, (*names, *numbers), _blank_notes(rows, "observed", "mean"), long=True)


def _residuals_table(checks: pd.DataFrame) -> Table:
    notes = ("Expected is for normal errors with one SD, which the models assume.",)
    return Table(checks, None, "Residuals", shown_columns(RESIDUALS["checks"]), notes)
