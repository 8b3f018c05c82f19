"""The document of `bfmix run`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bfmix.inference.analysis import RunResult
from bfmix.inference.classical import Classical
from bfmix.inference.planned import planned_terms
from bfmix.inference.summary import Summary
from bfmix.inference.tables.evidence import (
    COMPARISONS,
    CONSTRAINT,
    CONSTRAINT_COLUMNS,
    CONTRASTS,
    CRITERIA,
    DECISIONS,
    F_TESTS,
    INCLUSION,
    MODELS,
)
from bfmix.report import provenance
from bfmix.report.columns import bound_note, column, columns, imprecision_note, shown_columns
from bfmix.report.contrast_notes import contrast_notes, contrast_remarks
from bfmix.report.document import Column, Document, Figure, Table, document_of
from bfmix.report.formats.json_text import records
from bfmix.report.kinds import FINE_BAYES_FACTOR, TEXT
from bfmix.report.plan import audit_frame, audit_notes, legend_table, reference_row, scales_table
from bfmix.report.prose.term_phrases import confounding_note
from bfmix.report.rows import row_tables
from bfmix.report.term_labels import by_set, decided_across, decided_sets, label_notes, mark_unidentified
from bfmix.spec.plan import Plan

NOTABLE_WEIGHT = 0.2  # models with less posterior probability than this, together, seldom sway a conclusion


@document_of.register
def document(result: RunResult) -> Document:
    plan, dataset = result.plan, result.dataset
    terms, audit = planned_terms(plan), audit_frame(result.audit)
    further = []
    body: dict[str, Any] = {**summary_payload(result), "terms": terms, "audit": audit}
    notes = _audit_notes(result, audit)
    if result.criteria is not None:
        further.append(_criteria_table(result.criteria, reference_row(plan)))
        body["criteria"] = result.criteria
    if (classical := result.classical) is not None:
        further.append(_classical_table(classical))
        body["classical"] = {
            "tests": classical.tests,
            "reason": classical.reason,
            "sums_of_squares": classical.sums_of_squares,
        }
        if classical.reason:
            notes = (f"There are no F tests: {classical.reason.rstrip('.')}.", *notes)
    settings = [*further, scales_table(terms)]
    files = [*row_tables(dataset), Table(terms, "terms"), *_file_tables(result), Table(audit, "audit")]
    return Document(
        provenance.title(plan),
        provenance.facts(plan, dataset),
        (*_evidence_tables(result, {}), *_model_tables(result), *settings, *files),
        provenance.payload("run", plan, dataset, result.warnings, **body),
        notes,
        result.warnings,
        figures=lambda: _figures(result),
        write_up=lambda: _write_up(result),
        answer=lambda: [*_evidence_tables(result, result.directions), *_model_tables(result), *settings],
        whole_analysis=lambda: [*_report_tables(result), *settings],
        further_files=lambda: _sample_files(result),
    )


def _audit_notes(result: RunResult, audit: pd.DataFrame) -> tuple[str, ...]:
    """The notes on each kind of poor specification whose models hold enough weight to affect a conclusion."""
    models = result.full["models"]
    posterior = dict(zip(models["name"].tolist(), models["posterior"].tolist(), strict=True))
    weights = pd.Series([sum(posterior[name] for name in names) for names in audit["models"]], audit.index, float)
    return audit_notes(audit[weights >= NOTABLE_WEIGHT])


def _report_tables(result: RunResult) -> Iterator[Table]:
    from bfmix.report.documents import whole_analysis

    yield from _evidence_tables(result, result.directions)
    yield from whole_analysis.size_tables(result)
    yield whole_analysis.participants_table(result)
    yield whole_analysis.descriptives_table(result)
    yield from _model_tables(result)


def _sample_files(result: RunResult) -> list[Table]:
    from bfmix.report.documents import whole_analysis

    return whole_analysis.sample_files(result)


def summary_tables(summary: Summary) -> list[Table]:
    """The tables of one analysis: first as people see them, then as programs get them."""
    return [*_evidence_tables(summary, {}), *_model_tables(summary), *_file_tables(summary)]


def _evidence_tables(summary: Summary, directions: Mapping[str, str]) -> list[Table]:
    """The answer: the decisions, and the evidence on each hypothesis."""
    full = summary.full
    return [
        decisions_table(summary.plan, full["decisions"]),
        inclusion_table(summary.plan, full["inclusion"], directions),
        comparisons_table(full["comparisons"]),
        contrasts_table(full["contrasts"]),
        constraints_table(full["models"]),
    ]


def _model_tables(summary: Summary) -> list[Table]:
    return [models_table(summary), legend_table(summary.plan, summary.full["models"])]


def _file_tables(summary: Summary) -> list[Table]:
    return [Table(frame, name) for name, frame in summary.written_tables.items()]


def summary_payload(summary: Summary) -> dict[str, pd.DataFrame]:
    """The tables as they stand in the JSON, where the columns of a model's constraint are nested."""
    tables = summary.written_tables
    models = summary.full["models"]
    if models["order"].notna().any():
        flat = CONSTRAINT_COLUMNS.keys()
        nested = records(models[flat].set_axis(CONSTRAINT.keys(), axis="columns"))
        constraints = [row if order else None for row, order in zip(nested, models["order"], strict=True)]
        tables["models"] = models.drop(columns=flat).assign(constraint=pd.Series(constraints, dtype=object))
    return tables


def models_table(summary: Summary) -> Table:
    models, shown = summary.full["models"], shown_columns(MODELS)
    notes = (
        f"BF above 1 favours the model over the reference, {summary.plan.reference}.",
        "BF_M above 1 favours the model over all the others together.",
        *imprecision_note(models),
        *bound_note(models, shown),
    )
    # Posteriors underflow to 0, and the Bayes factors then keep the order.
    order = np.lexsort((-models["log_bf"], -models["posterior"])).tolist()
    pinned = reference_row(summary.plan)
    return Table(models, None, "Models", shown, notes, order, long=True, pinned=pinned, figure="models")


def constraints_table(models: pd.DataFrame) -> Table:
    shown = column(MODELS, "name"), column(MODELS, "order", "Order"), *shown_columns(CONSTRAINT_COLUMNS)
    notes = (
        "Prior and Posterior are the probabilities that the order holds in the same model without it. BF is their "
        "ratio; above 1 favours the order. Its error is that of simulation, which the tolerance does not cover.",
    )
    return Table(models[models["order"].notna()], None, "Order constraints", shown, notes)


def inclusion_table(plan: Plan, inclusion: pd.DataFrame, directions: Mapping[str, str]) -> Table:
    rows, shown = by_set(inclusion), shown_columns(INCLUSION)
    notes = (
        "BF above 1 favours the models with the term over those without it.",
        "Matched BF counts only models with its lower-order terms and no higher ones.",
        *label_notes(inclusion),
        *confounding_note(plan, inclusion),
        *(["A dash means that one side has no such model."] if rows["log_bf_matched"].isna().any() else []),
        *imprecision_note(inclusion),
        *bound_note(inclusion, shown),
    )
    if directions:
        rows = rows.assign(direction=[directions.get(term, "") for term in rows["term"]])
        shown = (*shown, Column("direction", "Direction", TEXT))
        notes += ("Direction is that of the estimate, where Matched BF is above 1. It is no test.",)
    return Table(rows, None, "Inclusion", shown, notes, figure="inclusion")


def comparisons_table(comparisons: pd.DataFrame) -> Table:
    shown = shown_columns(COMPARISONS)
    notes = "BF above 1 favours H1 over H0.", *imprecision_note(comparisons), *bound_note(comparisons, shown)
    return Table(mark_unidentified(comparisons, "name"), None, "Comparisons", shown, notes)


def contrasts_table(contrasts: pd.DataFrame) -> Table:
    """The contrasts and their models, with their Bayes factors if there are any yet. None is ever cut."""
    shown = tuple(each for each in shown_columns(CONTRASTS) if each.key in contrasts)
    notes = contrast_notes(contrasts) if "log_bf" in contrasts else contrast_remarks(contrasts)
    return Table(mark_unidentified(contrasts, "label"), None, "Contrasts", shown, notes)


def decisions_table(plan: Plan, decisions: pd.DataFrame) -> Table:
    """The rules, with their outcomes if there are any yet."""
    subjects = [rule.comparison or f"contrast {rule.contrast}" for rule in plan.decisions]
    shown = decisions.assign(on=decisions["inclusion"].where(decisions["inclusion"].notna(), subjects))
    sets, across = decided_sets(plan), decided_across(plan)
    shown["on"] = [
        f"{sets[name]} together" if name in sets else on for name, on in zip(shown["name"], shown["on"], strict=True)
    ]
    seen = [column(DECISIONS, "name"), Column("on", "On", TEXT), *columns(DECISIONS, "support", "against", "require")]
    notes = ["Support and Against are the thresholds for BF; between them it is inconclusive."]
    if across:
        seen.insert(2, column(DECISIONS, "across"))
        notes.append("Across matched models, BF is for the term itself; across all, its interactions count for it too.")
    if "outcome" in decisions:
        shown["outcome"] = decisions["outcome"].where(~decisions["undecidable"], "undecidable")
        # Beside the name, so that a narrow screen moves the rule to a second panel and not the answer.
        seen[1:1] = [column(DECISIONS, "outcome"), column(DECISIONS, "log_bf", kind=FINE_BAYES_FACTOR)]
    return Table(shown, None, "Decisions", tuple(seen), tuple(notes))


def _criteria_table(criteria: pd.DataFrame, reference: int) -> Table:
    notes = ["By maximum likelihood. Smaller is better."]
    if criteria["aic"].isna().any():
        notes.append("A model that can fit every row has no maximum.")
    order = np.argsort(criteria["aic"].to_numpy(), kind="stable").tolist()
    return Table(
        criteria,
        "criteria",
        "Information criteria",
        shown_columns(CRITERIA),
        tuple(notes),
        order,
        long=True,
        pinned=reference,
    )


def _classical_table(classical: Classical) -> Table:
    title = f"F tests (Type {classical.sums_of_squares})" if classical.sums_of_squares else "F tests"
    return Table(classical.tests, "classical", title, shown_columns(F_TESTS))


def _figures(result: RunResult) -> list[Figure]:
    from bfmix.report.figures.run import run_figures  # only reports pay for this import

    return run_figures(result)


def _write_up(result: RunResult) -> tuple[str, ...]:
    from bfmix.report.prose.write_up import run_write_up  # only reports pay for this import

    return run_write_up(result)
