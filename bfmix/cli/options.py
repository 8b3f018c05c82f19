"""The arguments and options that commands share."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from bfmix.report.output import Output

Spec = Annotated[str, typer.Argument(metavar="SPEC", help="The YAML spec.", show_default=False)]
Data = Annotated[
    str | None,
    typer.Argument(metavar="DATA", help="A file, a quoted glob, or - for standard input. Replaces the spec's data."),
]
Scale = Annotated[
    list[str] | None,
    typer.Option("--scale", metavar="NAME=VALUE", help="Set a prior scale: fixed, random, slope, covariate or a term."),
]
Tolerance = Annotated[
    float | None,
    typer.Option("--tolerance", metavar="X", help="The standard error to reach in each log Bayes factor."),
]
Locked = Annotated[bool, typer.Option("--locked", help="Refuse any departure from the spec's lock.")]
Jobs = Annotated[int | None, typer.Option("--jobs", metavar="N", min=1, help="Use at most N cores.")]


def _output(
    json: Annotated[
        Path | None, typer.Option("--json", metavar="PATH", help="Write JSON; - is standard output.")
    ] = None,
    csv: Annotated[Path | None, typer.Option("--csv", metavar="DIR", help="Write one CSV file a table.")] = None,
    markdown: Annotated[
        Path | None, typer.Option("--markdown", metavar="PATH", help="Write Markdown; - is standard output.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option("--html", metavar="PATH", help="Write a self-contained web page with figures.")
    ] = None,
    docx: Annotated[
        Path | None, typer.Option("--docx", metavar="PATH", help="Write a Word file with APA tables and figures.")
    ] = None,
    figures: Annotated[Path | None, typer.Option("--figures", metavar="DIR", help="Write one file a figure.")] = None,
    figure_format: Annotated[
        str | None, typer.Option("--figure-format", metavar="FORMAT", help="svg (the default), pdf or png.")
    ] = None,
    top: Annotated[
        int | None, typer.Option("--top", metavar="N", min=1, help="Print the first N rows of long tables.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Print every row of long tables.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")] = False,
) -> "Output":
    from bfmix.report.output import Output

    if everything and top:
        raise typer.BadParameter("give --top or --all, not both.")
    rows = sys.maxsize if everything else top
    return Output(json, csv, markdown, html, figures, figure_format, rows, quiet, docx=docx)


def reporting(command: Callable[..., int]) -> Callable[..., None]:
    """Give a command the options of `_output`, gathered in its parameter `output`. It returns its exit status."""
    shared = inspect.signature(_output).parameters
    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "output"]

    @functools.wraps(command)
    def with_output(**options: Any) -> None:
        output = _output(**{name: options.pop(name) for name in shared})
        raise typer.Exit(int(command(**options, output=output)))

    # typer reads a command's options from these two.
    parameters = [*own, *shared.values()]
    vars(with_output)["__signature__"] = inspect.Signature(parameters)
    with_output.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_output
