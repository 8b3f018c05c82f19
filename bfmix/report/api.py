"""The command line's outputs, for results in Python."""

from pathlib import Path

from bfmix.inference.result import Result
from bfmix.inference.watcher import default_float_errors
from bfmix.report import output
from bfmix.report.document import document_of
from bfmix.report.documents import batch, check, estimate, lock, run, sensitivity, sequential, simulate  # noqa: F401 (each registers its document)
from bfmix.report.formats import json_text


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
    figures: str | Path | None = None,
    figure_format: str | None = None,
) -> None:
    """Write the files that the options of the same names write: all of them or none."""
    if json is csv is markdown is html is figures is None:
        raise TypeError("save() needs at least one of json=, csv=, markdown=, html= and figures=")
    destination = output.Output(_path(json), _path(csv), _path(markdown), _path(html), _path(figures), figure_format)
    with default_float_errors():
        destination.save(document_of(result), result.plan)


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)
