"""The document of `bfmix run`."""

from typing import Any

import numpy as np
import pandas as pd

from bfmix.analyses.check import planned_terms
from bfmix.analyses.classical import Classical
from bfmix.analyses.run import RunResult
from bfmix.analyses.summary import Summary
from bfmix.report import provenance
from bfmix.report.cells import (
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
)
from bfmix.report.document import Column, Document, Table
from bfmix.report.plan import audit_frame, audit_notes, legend_table, reference_row, scales_table

CSV_TABLES = ("rows", "terms", "models", "inclusion", "comparisons", "decisions", "audit", "criteria", "classical")
IMPRECISE = Column("imprecise", "", FLAG)


def document(result: RunResult) -> Document:
    plan, dataset = result.plan, result.dataset
    terms, audit = planned_terms(plan), audit_frame(result.audit)
    tables = [
        provenance.rows_table(dataset),
        Table(terms, "terms"),
        scales_table(terms),
        legend_table(plan, result.models),
        models_table(result),
        inclusion_table(result.inclusion),
        comparisons_table(result.comparisons),
        Table(result.decisions, "decisions"),
        decisions_table(result.decisions),
        Table(audit, "audit"),
    ]
    body: dict[str, Any] = {**summary_payload(result), "terms": terms, "audit": audit}
    notes = audit_notes(audit)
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
    )


def summary_payload(summary: Summary) -> dict[str, pd.DataFrame]:
    return {name: getattr(summary, name) for name in ("models", "inclusion", "comparisons", "decisions")}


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
    )
    # Posteriors underflow to 0, and the Bayes factors then keep the order.
    order = np.lexsort((-models["log_bf"], -models["posterior"])).tolist()
    return Table(models, "models", "Models", columns, notes, order, long=True, pinned=reference_row(summary.plan))


def inclusion_table(inclusion: pd.DataFrame) -> Table:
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
        *(["A dash means that one side has no such model."] if inclusion["log_bf_matched"].isna().any() else []),
        *imprecision_note(inclusion),
    )
    return Table(inclusion, "inclusion", "Inclusion", columns, notes)


def comparisons_table(comparisons: pd.DataFrame) -> Table:
    columns = (
        Column("name", "Comparison", TEXT),
        Column("h1", "H1", NAMES),
        Column("h0", "H0", NAMES),
        Column("log_bf", "BF", BAYES_FACTOR),
        Column("error", "Error", ERROR),
        IMPRECISE,
    )
    notes = "BF above 1 favours H1 over H0.", *imprecision_note(comparisons)
    return Table(comparisons, "comparisons", "Comparisons", columns, notes)


def decisions_table(decisions: pd.DataFrame) -> Table:
    """The rules, with their outcomes if there are any yet."""
    shown = decisions.assign(on=decisions["inclusion"].where(decisions["inclusion"].notna(), decisions["comparison"]))
    columns = [
        Column("name", "Decision", TEXT),
        Column("on", "On", TEXT),
        Column("support", "Support", NUMBER),
        Column("against", "Against", NUMBER),
        Column("require", "Required", TEXT),
    ]
    if "outcome" in decisions:
        shown["outcome"] = decisions["outcome"].where(~decisions["undecidable"], "undecidable")
        columns += [Column("log_bf", "BF", FINE_BAYES_FACTOR), Column("outcome", "Outcome", TEXT)]
    notes = ("Support and Against are the thresholds for BF; between them it is inconclusive.",)
    return Table(shown, None, "Decisions", tuple(columns), notes)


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
