"""The document of `bfmix check`."""

from bfmix.analyses.check import CheckResult
from bfmix.report import provenance
from bfmix.report.document import Column, Document, Table, document_of
from bfmix.report.documents.run import decisions_table
from bfmix.report.kinds import COUNT, LIST, NAMES, NUMBER, PRIOR, TERMS, TEXT, Kind, counted, some
from bfmix.report.plan import audit_frame, audit_table, reference_row
from bfmix.report.term_labels import label_notes, mark_unidentified

PATHS = {"exact": "integrated exactly, by quadrature", "sampled": "sampled, by quasi-Monte Carlo"}


@document_of.register
def document(result: CheckResult) -> Document:
    plan, dataset = result.plan, result.dataset
    audit = audit_frame(result.audit)
    facts = (
        *(() if dataset else (("Data", _why_no_data(result)),)),
        *provenance.facts(plan, dataset),
        ("Reference", plan.reference),
        ("Tolerance", f"{plan.tolerance:g}"),
    )
    sides = Column("name", "Comparison", TEXT), Column("h1", "H1", NAMES), Column("h0", "H0", NAMES)
    tables = (
        provenance.rows_table(dataset),
        _factors_table(result),
        _cells_table(result),
        _counts_table(result),
        Table(result.terms, "terms"),
        _terms_table(result),
        _models_table(result),
        Table(result.comparisons, "comparisons"),
        Table(mark_unidentified(result.comparisons, "name"), None, "Comparisons", sides),
        Table(result.decisions, "decisions"),
        decisions_table(plan, result.decisions),
        audit_table(audit),
    )
    names = "factors", "cells", "counts", "terms", "models", "comparisons", "decisions"
    body = {name: getattr(result, name) for name in names}
    payload = provenance.payload("check", plan, dataset, result.warnings, **body, audit=audit)
    return Document(provenance.title(plan), facts, tables, payload, warnings=result.warnings)


def _why_no_data(result: CheckResult) -> str:
    data = result.plan.data
    return ("none given" if data is None else f"{data.name} does not exist yet") + ", so only the spec was checked"


def _factors_table(result: CheckResult) -> Table:
    columns = (
        Column("name", "Factor", TEXT),
        Column("type", "Type", TEXT),
        Column("count", "Levels", COUNT),
        Column("levels", "Labels", Kind(lambda levels: some(levels, 6), numeric=False)),
    )
    return Table(result.factors, "factors", "Factors", columns)


def _cells_table(result: CheckResult) -> Table:
    columns = (
        Column("factors", "Crossing", Kind(" x ".join, numeric=False)),
        Column("cells", "Cells", COUNT),
        Column("empty", "Empty", COUNT),
        Column("min_rows", "Fewest rows", COUNT),
        Column("max_rows", "Most rows", COUNT),
    )
    notes = ("Fewest rows leaves out the empty cells.",) if result.cells["empty"].any() else ()
    return Table(result.cells, "cells", "Balance", columns, notes)


def _counts_table(result: CheckResult) -> Table:
    columns = Column("cell", ", ".join(result.plan.variables.factors), LIST), Column("rows", "Rows", COUNT)
    return Table(result.counts, "counts", "Cell counts", columns, long=True)


def _terms_table(result: CheckResult) -> Table:
    columns = (
        Column("term", "Term", TEXT),
        Column("type", "Type", TEXT),
        Column("scale", "Scale", NUMBER),
        Column("prior", "Prior", PRIOR),
        Column("coding", "Coding", TEXT),
    )
    notes = ("Prior is the prior probability that the term is included.", *label_notes(result.terms))
    return Table(mark_unidentified(result.terms), None, "Terms", columns, notes)


def _models_table(result: CheckResult) -> Table:
    models = result.models
    columns = [Column("name", "Model", TEXT), Column("prior", "Prior", PRIOR)]
    notes: list[str] = []
    if "method" in models:
        columns.append(Column("method", "Path", TEXT))
        counts = models["method"].value_counts()
        notes = [f"{counted(counts[path], 'model')} will be {text}." for path, text in PATHS.items() if path in counts]
    if result.plan.space is None:  # a space's names tell the terms
        columns.append(Column("terms", "Terms", TERMS))
    if "order" in models:
        columns.append(Column("order", "Order", TEXT))
    return Table(models, "models", "Models", tuple(columns), tuple(notes), long=True, pinned=reference_row(result.plan))
