"""The parts of a report with figures, in the order that the web page and the Word file share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bfmix.report.document import Column, Document, Figure, Table
from bfmix.report.kinds import COUNT, TEXT, Kind
from bfmix.report.plan import audit_notes, audit_table

ROW_STEPS = {
    "skipped": "Skipped as not data",
    "read": "Read",
    "stacked": "After stacking the columns",
    "filtered": "Excluded because",
    "excluded": "Excluded by a rule",
    "missing": "With a missing value in",
    "incomplete": "Dropped for missing values",
    "aggregated": "Reduced to one row a cell",
    "used": "Used",
}


@dataclass(frozen=True)
class Section:
    """A table, a figure, or a table with its figure."""

    title: str
    table: Table | None = None
    figure: Figure | None = None


def sections(document: Document) -> Iterator[Section]:
    """Each table with its figure, the other figures, then the rows and the audit in full."""
    figures = {figure.name: figure for figure in document.figures()}
    for table in document.report_tables:
        yield Section(table.title, table, figures.pop(table.figure or table.name or "", None))
        if prefix := table.further_figures:
            for name in [name for name in figures if name.startswith(prefix)]:
                yield Section(figures[name].title, figure=figures.pop(name))
    yield from (Section(figure.title, figure=figure) for figure in figures.values())
    for table in document.tables:
        if table.columns or table.frame.empty:
            continue
        if table.name == "rows":
            step = Kind(ROW_STEPS.__getitem__, numeric=False)
            columns = Column("step", "Step", step), Column("detail", "Detail", TEXT), Column("rows", "Rows", COUNT)
            yield Section("Account of the rows", replace(table, columns=columns))
        elif table.name == "audit":
            audit = audit_table(table.frame)
            weighty = tuple(note for note in audit.notes if note in document.notes)
            yield Section(audit.title, replace(audit, notes=weighty))


def remaining_notes(document: Document) -> list[str]:
    """The document's notes, without those that only summarise the audit, which the sections hold whole."""
    audit = next((table for table in document.tables if table.name == "audit"), None)
    repeated = audit_notes(audit.frame) if audit else ()
    return [note for note in document.notes if note not in repeated]


def provenance_facts(document: Document) -> Iterator[tuple[str, str]]:
    """The software, the data and the lock that the result came from, as labelled lines."""
    provenance = document.payload.get("provenance", {})
    versions = {"bfmix": provenance.get("bfmix"), **provenance.get("libraries", {})}
    facts = {
        "Software": ", ".join(f"{name} {version}" for name, version in versions.items() if version),
        "Data SHA-256": provenance.get("data_sha256"),
        "Locked plan": (provenance.get("lock") or {}).get("digest"),
    }
    return ((label, text) for label, text in facts.items() if text)
