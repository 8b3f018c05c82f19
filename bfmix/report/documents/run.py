"""The document of `bfmix run`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from bfmix.inference.analysis import RunResult
from bfmix.inference.classical import Classical
from bfmix.inference.planned import planned_terms
from bfmix.inference.summary import Summary
from bfmix.report import provenance
from bfmix.report.bounds import BoundedTable, bound_note
from bfmix.report.document import Column, Document, Table, document_of
from bfmix.report.figures.run import run_figures
from bfmix.report.formats.json_text import records
from bfmix.report.kinds import (
    BAYES_FACTOR,
    COUNT,
    DECIMAL,
    ERROR,
    FINE_BAYES_FACTOR,
    FLAG,
    NAMES,
    NUMBER,
    PRIOR,
    PROBABILITY,
    TEXT,
    Kind,
    from_log,
    probability,
)
from bfmix.report.plan import audit_frame, audit_notes, legend_table, reference_row, scales_table
from bfmix.report.prose.write_up import run_write_up
from bfmix.report.term_labels import by_set, decided_across, decided_sets, label_notes, mark_unidentified
from bfmix.spec.plan import Plan

IMPRECISE = Column("imprecise", "", FLAG)
SMALL_PROBABILITY = Kind(lambda value: probability(value) if value >= 0.1 or not value else from_log(math.log(value)))


@document_of.register
def document(result: RunResult) -> Document:
    plan, dataset = result.plan, result.dataset
    terms, audit = planned_terms(plan), audit_frame(result.audit)
    tables = [
        provenance.rows_table(dataset),
        Table(terms, "terms"),
        scales_table(terms),
        *summary_tables(result),
        Table(audit, "audit"),
    ]
    body: dict[str, Any] = {**summary_payload(result), "terms": terms, "audit": audit}
    notes = audit_notes(audit)
    if plan.contrasts:
        notes = ("`bfmix estimate` gives the spec's contrasts, each with its interval and Bayes factor.", *notes)
    if result.criteria is not None:
        tables.append(_criteria_table(result.criteria, reference_row(plan)))
        body["criteria"] = result.criteria
    if result.classical is not None:
        tables.append(_classical_table(result.classical))
        body["classical"] = {"tests": result.classical.tests, "reason": result.classical.reason}
        if result.classical.reason:
            notes = (f"There are no F tests: {result.classical.reason.rstrip('.')}.", *notes)
    return Document(
        provenance.title(plan),
        provenance.facts(plan, dataset),
        tuple(tables),
        provenance.payload("run", plan, dataset, result.warnings, **body),
        notes,
        result.warnings,
        figures=lambda: run_figures(result),
        write_up=lambda: run_write_up(result),
    )


def summary_tables(summary: Summary) -> list[Table]:
    return [
        legend_table(summary.plan, summary.models),
        models_table(summary),
        constraints_table(summary.models),
        Table(summary.inclusion, "inclusion"),
        inclusion_table(summary.inclusion),
        Table(summary.comparisons, "comparisons"),
        comparisons_table(summary.comparisons),
        Table(summary.decisions, "decisions"),
        decisions_table(summary.plan, summary.decisions),
    ]


def summary_payload(summary: Summary) -> dict[str, pd.DataFrame]:
    tables = {name: getattr(summary, name) for name in ("models", "inclusion", "comparisons", "decisions")}
    if "order" in summary.models:
        flat = summary.models.filter(regex="^constraint_")
        nested = records(flat.rename(columns=lambda key: key.removeprefix("constraint_")))
        own = [found if order else None for found, order in zip(nested, summary.models["order"], strict=True)]
        tables["models"] = summary.models.drop(columns=flat.columns).assign(constraint=pd.Series(own, dtype=object))
    return tables


def models_table(summary: Summary) -> Table:
    models = summary.models
    columns = (
        Column("name", "Model", TEXT),
        Column("prior", "Prior", PRIOR),
        Column("posterior", "Posterior", PROBABILITY),
        Column("log_bf_m", "BF_M", BAYES_FACTOR),
        Column("log_bf", "BF", BAYES_FACTOR),
        Column("log_bf_error", "Error", ERROR),
        IMPRECISE,
    )
    notes = (
        f"BF above 1 favours the model over the reference, {summary.plan.reference}.",
        "BF_M above 1 favours the model over all the others together.",
        *imprecision_note(models),
        *bound_note(models),
    )
    # Posteriors underflow to 0, and the Bayes factors then keep the order.
    order = np.lexsort((-models["log_bf"], -models["posterior"])).tolist()
    pinned = reference_row(summary.plan)
    return BoundedTable(models, "models", "Models", columns, notes, order, long=True, pinned=pinned)


def constraints_table(models: pd.DataFrame) -> Table:
    if "order" not in models:
        return Table(models)
    columns = (
        Column("name", "Model", TEXT),
        Column("order", "Order", TEXT),
        Column("constraint_prior_probability", "Prior", SMALL_PROBABILITY),
        Column("constraint_posterior_probability", "Posterior", SMALL_PROBABILITY),
        Column("constraint_log_bf", "BF", BAYES_FACTOR),
        Column("constraint_error", "Error", ERROR),
    )
    notes = (
        "Prior and Posterior are the probabilities that the order holds in the same model without it. BF is their "
        "ratio; above 1 favours the order. Its error is that of simulation, which the tolerance does not cover.",
    )
    return BoundedTable(models[models["order"].notna()], None, "Order constraints", columns, notes)


def inclusion_table(inclusion: pd.DataFrame) -> Table:
    shown = by_set(inclusion)
    columns = (
        Column("term", "Term", TEXT),
        Column("prior", "Prior", PRIOR),
        Column("posterior", "Posterior", PROBABILITY),
        Column("log_bf", "BF", BAYES_FACTOR),
        Column("error", "Error", ERROR),
        Column("log_bf_matched", "Matched BF", BAYES_FACTOR),
        Column("error_matched", "Error", ERROR),
        IMPRECISE,
    )
    notes = (
        "BF above 1 favours the models with the term over those without it.",
        "Matched BF counts only models with its lower-order terms and no higher ones.",
        *label_notes(inclusion),
        *(["A dash means that one side has no such model."] if shown["log_bf_matched"].isna().any() else []),
        *imprecision_note(inclusion),
        *bound_note(inclusion),
    )
    return BoundedTable(shown, None, "Inclusion", columns, notes, figure="inclusion")


def comparisons_table(comparisons: pd.DataFrame) -> Table:
    columns = (
        Column("name", "Comparison", TEXT),
        Column("h1", "H1", NAMES),
        Column("h0", "H0", NAMES),
        Column("log_bf", "BF", BAYES_FACTOR),
        Column("error", "Error", ERROR),
        IMPRECISE,
    )
    notes = "BF above 1 favours H1 over H0.", *imprecision_note(comparisons), *bound_note(comparisons)
    return BoundedTable(mark_unidentified(comparisons, "name"), None, "Comparisons", columns, notes)


def decisions_table(plan: Plan, decisions: pd.DataFrame) -> Table:
    """The rules, with their outcomes if there are any yet."""
    shown = decisions.assign(on=decisions["inclusion"].where(decisions["inclusion"].notna(), decisions["comparison"]))
    sets, across = decided_sets(plan), decided_across(plan)
    shown["on"] = [
        f"{sets[name]} together" if name in sets else on for name, on in zip(shown["name"], shown["on"], strict=True)
    ]
    columns = [
        Column("name", "Decision", TEXT),
        Column("on", "On", TEXT),
        Column("support", "Support", NUMBER),
        Column("against", "Against", NUMBER),
        Column("require", "Required", TEXT),
    ]
    notes = ["Support and Against are the thresholds for BF; between them it is inconclusive."]
    if across:
        columns.insert(2, Column("across", "Across", TEXT))
        notes.append("Across matched models, BF is for the term itself; across all, its interactions count for it too.")
    if "outcome" in decisions:
        shown["outcome"] = decisions["outcome"].where(~decisions["undecidable"], "undecidable")
        columns += [Column("log_bf", "BF", FINE_BAYES_FACTOR), Column("outcome", "Outcome", TEXT)]
    return BoundedTable(shown, None, "Decisions", tuple(columns), tuple(notes))


def imprecision_note(table: pd.DataFrame) -> tuple[str, ...]:
    return ("! marks a value that missed the tolerance.",) if table["imprecise"].any() else ()


def _criteria_table(criteria: pd.DataFrame, reference: int) -> Table:
    columns = (
        Column("name", "Model", TEXT),
        Column("parameters", "Parameters", COUNT),
        Column("aic", "AIC", DECIMAL),
        Column("delta_aic", "Above best", DECIMAL),
        Column("bic", "BIC", DECIMAL),
        Column("delta_bic", "Above best", DECIMAL),
    )
    notes = ["By maximum likelihood. Smaller is better."]
    if criteria["aic"].isna().any():
        notes.append("A model that can fit every row has no maximum.")
    order = np.argsort(criteria["aic"].to_numpy(), kind="stable").tolist()
    return Table(
        criteria, "criteria", "Information criteria", columns, tuple(notes), order, long=True, pinned=reference
    )


def _classical_table(classical: Classical) -> Table:
    columns = (
        Column("term", "Term", TEXT),
        Column("error_term", "Tested against", TEXT),
        Column("df", "df", COUNT),
        Column("error_df", "Error df", COUNT),
        Column("f", "F", DECIMAL),
        Column("p", "p", PROBABILITY),
    )
    return Table(classical.tests, "classical", "F tests", columns)
