"""A document as one web page, with no script and nothing to fetch."""

import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import jinja2
import yaml
from markupsafe import Markup

from bfmix.report.document import Column, Document, Figure, Table
from bfmix.report.kinds import COUNT, TEXT, Kind
from bfmix.report.plan import audit_notes, audit_table
from bfmix.streams import printable

MOST_FOLDED_ROWS = 10_000
ROW_STEPS = {
    "read": "Read",
    "stacked": "After stacking the columns",
    "filtered": "Excluded because",
    "missing": "With a missing value in",
    "incomplete": "Dropped for missing values",
    "aggregated": "Reduced to one row a cell",
    "used": "Used",
}


@dataclass(frozen=True)
class _Section:
    title: str
    table: Table | None = None
    figure: Figure | None = None


def render(document: Document) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bfmix.report.formats"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
    )
    environment.globals.update(svg=_svg, zip=zip, most_folded_rows=MOST_FOLDED_ROWS)
    audit = next((table for table in document.tables if table.name == "audit"), None)
    repeated = audit_notes(audit.frame) if audit else ()  # the page has the whole audit
    provenance = document.payload.get("provenance", {})
    return environment.get_template("page.html").render(
        document=document,
        sections=list(_sections(document)),
        notes=[note for note in document.notes if note not in repeated],
        provenance=list(_provenance_facts(provenance)),
        spec=_spec_lines(provenance["spec"]) if provenance.get("spec") else [],
        write_up=document.write_up(),
    )


def _sections(document: Document) -> Iterator[_Section]:
    """The page's sections: each table with its figure, the other figures, then the rows and the audit in full."""
    figures = {figure.name: figure for figure in document.figures()}
    for table in document.visible_tables:
        yield _Section(table.title, table, figures.pop(table.figure or table.name or "", None))
    yield from (_Section(figure.title, figure=figure) for figure in figures.values())
    for table in document.tables:
        if table.columns or table.frame.empty:
            continue
        if table.name == "rows":
            step = Kind(lambda name: ROW_STEPS.get(name, name), numeric=False)
            columns = Column("step", "Step", step), Column("detail", "Detail", TEXT), Column("rows", "Rows", COUNT)
            yield _Section("Account of the rows", replace(table, columns=columns))
        elif table.name == "audit":
            audit = audit_table(table.frame)
            yield _Section(audit.title, audit)


def _svg(figure: Figure, number: int) -> Markup:
    from bfmix.report.figures.render import inline_svg

    return Markup(inline_svg(figure, f"figure{number}-"))


def _provenance_facts(provenance: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    versions = {"bfmix": provenance.get("bfmix"), **provenance.get("libraries", {})}
    facts = {
        "Software": ", ".join(f"{name} {version}" for name, version in versions.items() if version),
        "Data SHA-256": provenance.get("data_sha256"),
        "Locked plan": (provenance.get("lock") or {}).get("digest"),
    }
    return ((label, text) for label, text in facts.items() if text)


def _spec_lines(spec: Mapping[str, Any]) -> list[str]:
    plain = json.loads(json.dumps(spec))  # so that no list is shared, which YAML would write as an alias
    return yaml.safe_dump(plain, allow_unicode=True, sort_keys=False, width=sys.maxsize).splitlines()
