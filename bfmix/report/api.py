"""The command line's outputs, for results in Python.

A result of bfmix/analyses/NAME.py is described by `document` in bfmix/report/NAME.py.
"""

from importlib import import_module
from pathlib import Path
from typing import Protocol

from bfmix.report import output
from bfmix.report.document import Document
from bfmix.report.formats import json_text


class Result(Protocol):
    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files that it came from, which are never overwritten."""


def show(result: Result, *, top: int | None = None) -> None:
    """Print the tables, with the first `top` rows of long ones."""
    output.show(_document(result), top)


def to_json(result: Result) -> str:
    """The text that `--json` writes."""
    return json_text.render(_document(result).payload)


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
    destination.save(_document(result), result.inputs)


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)


def _document(result: Result) -> Document:
    module = type(result).__module__.split(".")
    if module[:2] == ["bfmix", "verification"]:
        return import_module("bfmix.verification.document").document(result)
    if module[:2] != ["bfmix", "analyses"]:
        raise TypeError(f"expected a result such as that of bfmix.run, not {type(result).__name__}")
    return import_module(f"bfmix.report.documents.{module[2]}").document(result)
