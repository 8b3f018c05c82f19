"""The document of `bfmix estimate`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bfmix.inference.estimates.binomial import AVERAGED
from bfmix.inference.estimates.result import EstimateResult
from bfmix.inference.estimates.tables import table_names
from bfmix.inference.planned import planned_terms
from bfmix.inference.tables.estimates import ESTIMATES, LEVEL, RESIDUALS, STANDARDISED, STATISTICS
from bfmix.report import provenance
from bfmix.report.columns import column, columns, shown_columns
from bfmix.report.contrast_notes import contrast_notes
from bfmix.report.document import Column, Document, Table, document_of
from bfmix.report.documents.estimate_tables import (
    QUANTILES,
    USUAL,
    blank_notes,
    contrast_sizes_table,
    effects_table,
    has_random_terms,
    inclusion_column,
    inclusion_note,
    odds_ratios_table,
    random_units,
    rounded_statistics,
    with_marks,
)
from bfmix.report.documents.pilot import pilot_obstacle, pilot_snippets
from bfmix.report.figures.estimate import estimate_figures
from bfmix.report.kinds import PROBABILITY, Kind, counted, significant
from bfmix.report.plan import scales_table
from bfmix.report.prose.estimate import estimate_write_up
from bfmix.report.rows import row_tables
from bfmix.report.term_labels import label_notes

EFFECTS, MEANS, VARIATION, R_SQUARED, INDIVIDUALS, CONTRASTS = (
    ESTIMATES[name] for name in ("effects", "means", "variation", "r_squared", "individuals", "contrasts")
)
STANDARDISED_MEDIAN = column(STANDARDISED, "standardised_median", "Std.", Kind("{:z,.2f}".format))


@document_of.register
def document(result: EstimateResult) -> Document:
    plan, dataset = result.plan, result.dataset
    frames = {name: getattr(result, name) for name in ("models", *table_names(plan))}
    residuals = {name: getattr(result.residuals, name) for name in RESIDUALS if result.residuals}
    shown = with_marks(result)
    tables = (
        *row_tables(dataset),
        *(Table(frame, name) for name, frame in frames.items()),
        *(Table(frame, f"residual_{name}") for name, frame in residuals.items()),
        *(_binomial_tables(shown) if plan.recipe.is_binomial else _normal_tables(shown)),
        scales_table(planned_terms(plan)),
    )
    basis = {"model": result.model, "conditional": result.conditional, "samples": result.samples, "level": LEVEL}
    return Document(
        f"{provenance.title(plan)}: estimates",
        (*provenance.facts(plan, dataset), *_facts(result)),
        tables,
        provenance.payload(
            "estimate",
            plan,
            dataset,
            result.warnings,
            **basis,
            **frames,
            residuals=residuals or None,
            simulate=result.pilot.simulate,
        ),
        (*_notes(result), *label_notes(result.effects), *pilot_obstacle(result)),
        result.warnings,
        figures=lambda: estimate_figures(shown, basis_text(result)),
        write_up=lambda: estimate_write_up(result),
        draws=lambda: result.draws,
        snippets=pilot_snippets(result),
    )


def _normal_tables(result: EstimateResult) -> Iterator[Table]:
    yield effects_table(result)
    yield _standardised_table(result.effects)
    yield _means_table(result)
    yield from _contrasts_tables(result.contrasts, "Contrasts", STANDARDISED_MEDIAN)
    yield _variation_table(result, "Standard deviations", STANDARDISED_MEDIAN)
    yield _r_squared_table(result)
    yield from _individuals_tables(result.individuals, "Individual estimates of")
    if result.residuals:
        yield _residuals_table(result.residuals.checks)


def _binomial_tables(result: EstimateResult) -> Iterator[Table]:
    """The means in log odds, of cells and of individuals, are only in the files. People see them as probabilities."""
    yield effects_table(result)
    yield odds_ratios_table(result)
    yield from _probabilities_tables(result)
    yield from _contrasts_tables(result.contrasts, "Contrasts in log odds")
    yield _variation_table(result, "Standard deviations in log odds")
    effects = result.individuals[result.individuals["level"] != "mean"]
    yield from _individuals_tables(effects, "Individual effects (log odds) of")
    yield from _individuals_tables(result.individual_probabilities, "Individual probabilities of", "Level")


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
    tables = [getattr(result, name) for name in table_names(result.plan)]
    ratios = np.concatenate([(table["error"] / table["sd"])[table["sd"] > 0].to_numpy(float) for table in tables])
    error = (
        f"; each mean's Monte Carlo error is at most {significant(100 * ratios.max(), 2)}% of its SD"
        if len(ratios)
        else ""
    )
    yield "Draws", f"{result.samples:,}{error}"


def _notes(result: EstimateResult) -> Iterator[str]:
    if not result.plan.recipe.is_binomial:
        yield "Std. is in units of the residual SD, and for a slope per SD of the covariate."
    if not result.model and not result.conditional and (result.effects["inclusion"] < 0.999).any():
        yield "--conditional gives each effect's size given that it is present."


def _standardised_table(effects: pd.DataFrame) -> Table:
    standardised = effects[STANDARDISED.keys()].set_axis(STATISTICS.keys(), axis="columns")
    shown, numbers = rounded_statistics(effects.assign(**standardised), USUAL)
    notes = (
        "In residual SDs; a slope is per SD of its covariate.",
        *inclusion_note(effects),
        *blank_notes(effects, "standardised_mean"),
    )
    names = columns(EFFECTS, "term", "level")
    return Table(shown, None, "Standardised effects", (*names, *numbers, *inclusion_column(effects)), notes, long=True)


def _means_table(result: EstimateResult) -> Table:
    shown, numbers = rounded_statistics(result.means, ("observed", *USUAL))
    notes = (
        "Observed is the plain mean of the rows.",
        *_averaging_notes(result, "over other factors"),
        *blank_notes(result.means, "mean"),
    )
    return Table(shown, None, "Means", (*columns(MEANS, "term", "level"), *numbers), notes, long=True)


def _probabilities_tables(result: EstimateResult) -> Iterator[Table]:
    for person, rows in result.probabilities.groupby("person", sort=False):
        shown, numbers = rounded_statistics(rows, ("observed", *USUAL))
        notes = ["Observed is the plain proportion of the trials."]
        if person == AVERAGED:
            title = f"Probabilities averaged over {random_units(result)}"
            notes.append("These estimate the proportions in the whole population.")
            notes += _averaging_notes(result, None)
        elif has_random_terms(result):
            title = f"Probabilities for a typical {random_units(result)}"
            notes.append("Typical means that every random effect is 0. Averages lie nearer to 1/2.")
            notes += _averaging_notes(result, "the log odds over other factors")
        else:
            title = "Probabilities"
            notes += _averaging_notes(result, "the log odds over other factors")
        yield Table(shown, None, title, (*columns(MEANS, "term", "level"), *numbers), tuple(notes), long=True)


def _averaging_notes(result: EstimateResult, averaged: str | None) -> Iterator[str]:
    if averaged and len(result.plan.variables.factors) > 1:
        yield f"The estimates average {averaged} with equal weights, whatever the cell sizes."
    if result.plan.variables.covariates:
        yield "The estimates hold covariates at their means."


def _contrasts_tables(contrasts: pd.DataFrame, title: str, *more: Column) -> Iterator[Table]:
    names = columns(CONTRASTS, "name", "level")
    note = "Each is under the one model named below, and free to take either sign."
    yield contrast_sizes_table(contrasts, title, note, *more)
    keys = ["direction", "model", "log_bf", "log_bf_error"]
    notes = contrast_notes(contrasts)
    if contrasts["prior_odds"].notna().any():
        keys += ["prior_odds", "log_posterior_odds"]
        notes += ("Westfall's prior odds allow for testing all pairs. They do not change BF.",)
    yield Table(contrasts, None, "Contrasts against zero", (*names, *columns(CONTRASTS, *keys, "imprecise")), notes)


def _variation_table(result: EstimateResult, title: str, *more: Column) -> Table:
    variation = result.variation
    shown, numbers = rounded_statistics(variation, QUANTILES)
    slopes = any(effect.random and (effect.contrasts or effect.covariates) for effect in result.plan.effects.values())
    notes = ["A random slope's is the SD of the individual effects, in their own units."] if slopes else []
    shown_keys = (column(VARIATION, "term"), *numbers, *more, *inclusion_column(variation))
    return Table(shown, None, title, shown_keys, (*notes, *inclusion_note(variation)), long=True)


def _r_squared_table(result: EstimateResult) -> Table:
    order = None if len(result.variation) > 1 else [1]  # without random terms, the two rows are the same
    shown = columns(R_SQUARED, "term", "median", "lower", "upper")
    return Table(result.r_squared, None, "R squared", shown, order=order)


def _individuals_tables(individuals: pd.DataFrame, subject: str, heading: str | None = None) -> Iterator[Table]:
    keys = ("observed", *USUAL) if "observed" in individuals else USUAL
    for term, rows in individuals.groupby("term", sort=False):
        shown, numbers = rounded_statistics(rows, keys)
        title, names = f"{subject} {term}", [column(INDIVIDUALS, "unit")]
        if rows["level"].nunique() > 1:
            names.append(column(INDIVIDUALS, "level", heading))
        elif level := rows["level"].iloc[0]:
            title += f": {level}"
        yield Table(shown, None, title, (*names, *numbers), blank_notes(rows, "observed", "mean"), long=True)


def _residuals_table(checks: pd.DataFrame) -> Table:
    notes = ("Expected is for normal errors with one SD, which the models assume.",)
    return Table(checks, None, "Residuals", shown_columns(RESIDUALS["checks"]), notes)
