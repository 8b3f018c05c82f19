"""A document as one web page, or as a notebook's output. Neither has a script or anything to fetch."""

import json
import sys
from collections.abc import Mapping
from typing import Any

import jinja2
import yaml
from markupsafe import Markup, escape

from bfmix.report.document import CODE_SPAN, Document, Figure
from bfmix.report.formats import outline
from bfmix.streams import printable

MOST_FOLDED_ROWS = 10_000
MOST_FOLDED_NOTEBOOK_ROWS = 200  # a notebook stores its outputs, and the result has the whole table as a DataFrame


def render(document: Document) -> str:
    spec = document.payload.get("provenance", {}).get("spec")
    return _template("page.html").render(
        document=document,
        sections=list(outline.sections(document)),
        notes=outline.remaining_notes(document),
        provenance=list(outline.provenance_facts(document)),
        spec=_spec_lines(spec) if spec else [],
        write_up=document.write_up(),
        most_folded_rows=MOST_FOLDED_ROWS,
    )


def render_for_notebook(document: Document) -> str:
    """What the terminal shows, as one element whose styles reach nothing outside it."""
    return _template("notebook.html").render(document=document, most_folded_rows=MOST_FOLDED_NOTEBOOK_ROWS)


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bfmix.report.formats"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
    )
    environment.globals.update(svg=_svg, zip=zip)
    environment.filters.update(with_code=_with_code)
    return environment.get_template(name)


def _with_code(text: str) -> Markup:
    return Markup(CODE_SPAN.sub(r"<code>\1</code>", str(escape(printable(text)))))


def _svg(figure: Figure, number: int) -> Markup:
    from bfmix.report.figures.render import inline_svg

    return Markup(inline_svg(figure, f"figure{number}-"))


def _spec_lines(spec: Mapping[str, Any]) -> list[str]:
    plain = json.loads(json.dumps(spec))  # so that no list is shared, which YAML would write as an alias
    return yaml.safe_dump(plain, allow_unicode=True, sort_keys=False, width=sys.maxsize).splitlines()
