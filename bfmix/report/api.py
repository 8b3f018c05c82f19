"""The command line's outputs, for results in Python."""

from pathlib import Path
from typing import TYPE_CHECKING

from bfmix.inference.result import Result
from bfmix.inference.watcher import default_float_errors
from bfmix.report import output
from bfmix.report.document import document_of
from bfmix.report.documents import batch, check, estimate, lock, run, sensitivity, sequential, simulate  # noqa: F401 (each registers its document)
from bfmix.report.formats import json_text

if TYPE_CHECKING:
    import matplotlib.figure


def show(result: Result, *, top: int | None = None) -> None:
    """Print the tables, with the first `top` rows of long ones."""
    with default_float_errors():
        output.show(document_of(result), top)


def to_json(result: Result) -> str:
    """The text that `--json` writes."""
    with default_float_errors():
        return json_text.render(document_of(result).payload)


def save(
    result: Result,
    *,
    json: str | Path | None = None,
    csv: str | Path | None = None,
    markdown: str | Path | None = None,
    html: str | Path | None = None,
    docx: str | Path | None = None,
    figures: str | Path | None = None,
    figure_format: str | None = None,
) -> None:
    """Write the files that the options of the same names write: all of them or none."""
    if json is csv is markdown is html is docx is figures is None:
        raise TypeError("save() needs at least one of json=, csv=, markdown=, html=, docx= and figures=")
    destination = output.Output(
        _path(json), _path(csv), _path(markdown), _path(html), _path(figures), figure_format, docx=_path(docx)
    )
    with default_float_errors():
        destination.save(document_of(result), result.plan)


def notebook_html(result: Result) -> str:
    """The tables as a notebook displays them."""
    from bfmix.report.formats import html

    with default_float_errors():
        return html.render_for_notebook(document_of(result))


def figures_of(result: Result) -> dict[str, "matplotlib.figure.Figure"]:
    """The figures, newly drawn, under the names of their files."""
    from bfmix.report.figures.render import drawn

    with default_float_errors():
        return {figure.name: drawn(figure) for figure in document_of(result).figures()}


def paragraphs_of(result: Result) -> list[str]:
    """The paragraphs of methods and results."""
    with default_float_errors():
        return list(document_of(result).write_up())


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)
