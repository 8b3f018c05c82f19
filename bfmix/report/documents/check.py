"""The document of `bfmix check`."""

from bfmix.analyses.check import CheckResult
from bfmix.inference.tables.plans import BALANCE, CELL_COUNTS, CHECKED_MODELS, FACTORS, PLANNED_COMPARISONS, TERMS
from bfmix.report import provenance
from bfmix.report.columns import column, columns, shown_columns
from bfmix.report.document import Document, Table, document_of
from bfmix.report.documents.run import contrasts_table, decisions_table
from bfmix.report.durations import duration
from bfmix.report.kinds import Kind, counted, some
from bfmix.report.plan import audit_frame, audit_table, reference_row
from bfmix.report.rows import planned_step_facts, row_tables
from bfmix.report.term_labels import label_notes, mark_unidentified

PATHS = {"exact": "integrated exactly, by quadrature", "sampled": "sampled, by quasi-Monte Carlo"}


@document_of.register
def document(result: CheckResult) -> Document:
    plan, dataset = result.plan, result.dataset
    audit = audit_frame(result.audit)
    steps = list(planned_step_facts(plan.recipe))
    facts = (
        *(() if dataset else (("Data", _why_no_data(result)), *steps)),
        *provenance.facts(plan, dataset),
        ("Reference", plan.reference),
        ("Tolerance", f"{plan.tolerance:g}"),
        *_time_facts(result),
    )
    sides = shown_columns(PLANNED_COMPARISONS)
    tables = (
        *row_tables(dataset),
        _factors_table(result),
        _cells_table(result),
        _counts_table(result),
        Table(result.terms, "terms"),
        _terms_table(result),
        Table(result.models, "models"),
        _models_table(result),
        Table(result.comparisons, "comparisons"),
        Table(mark_unidentified(result.comparisons, "name"), None, "Comparisons", sides),
        *([Table(result.contrasts, "contrasts")] if plan.contrasts else []),
        contrasts_table(result.contrasts),
        Table(result.decisions, "decisions"),
        decisions_table(plan, result.decisions),
        audit_table(audit),
    )
    names = "factors", "cells", "counts", "terms", "models", "comparisons", "decisions"
    body = {name: getattr(result, name) for name in names}
    if steps:
        body["steps"] = [f"{label}: {words}" for label, words in steps]
    if plan.contrasts:
        body["contrasts"] = result.contrasts
    if result.time:
        body["time"] = {"seconds": result.time.seconds, "advice": list(result.time.advice)}
    payload = provenance.payload("check", plan, dataset, result.warnings, **body, audit=audit)
    return Document(provenance.title(plan), facts, tables, payload, warnings=result.warnings)


def _why_no_data(result: CheckResult) -> str:
    data = result.plan.data
    return ("none given" if data is None else f"{data.name} does not exist yet") + ", so only the spec was checked"


def _time_facts(result: CheckResult) -> list[tuple[str, str]]:
    if result.time is None:
        return []
    facts = [("Time", f"run will take about {duration(result.time.seconds)} on one core")]
    if result.time.advice:
        facts.append(("Why so long", " ".join(result.time.advice)))
    return facts


def _factors_table(result: CheckResult) -> Table:
    shown = shown_columns(FACTORS, levels=Kind(lambda levels: some(levels, 6), numeric=False))
    return Table(result.factors, "factors", "Factors", shown)


def _cells_table(result: CheckResult) -> Table:
    notes = ("Fewest rows leaves out the empty cells.",) if result.cells["empty"].any() else ()
    return Table(
        result.cells, "cells", "Balance", shown_columns(BALANCE, factors=Kind(" x ".join, numeric=False)), notes
    )


def _counts_table(result: CheckResult) -> Table:
    shown = column(CELL_COUNTS, "cell", ", ".join(result.plan.variables.factors)), column(CELL_COUNTS, "rows")
    return Table(result.counts, "counts", "Cell counts", shown, long=True)


def _terms_table(result: CheckResult) -> Table:
    notes = ("Prior is the prior probability that the term is included.", *label_notes(result.terms))
    return Table(mark_unidentified(result.terms), None, "Terms", shown_columns(TERMS), notes)


def _models_table(result: CheckResult) -> Table:
    models = result.full_models
    shown = list(columns(CHECKED_MODELS, "name", "prior"))
    notes: list[str] = []
    if result.dataset:
        shown.append(column(CHECKED_MODELS, "method"))
        counts = models["method"].value_counts()
        notes = [f"{counted(counts[path], 'model')} will be {text}." for path, text in PATHS.items() if path in counts]
    if result.plan.space is None:  # a space's names tell the terms
        shown.append(column(CHECKED_MODELS, "terms", "Terms"))
    shown.append(column(CHECKED_MODELS, "order", "Order"))
    return Table(models, None, "Models", tuple(shown), tuple(notes), long=True, pinned=reference_row(result.plan))
