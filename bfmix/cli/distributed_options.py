"""The options of commands that do many analyses: where they run, and how they resume."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bfmix.inference.journal import Journal
    from bfmix.report.output import Output

FOLDER_OPTIONS = ("csv", "figures")

Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Resume = Annotated[
    bool, typer.Option("--resume", help="Skip the work that an interrupted run to the same output finished.")
]


def open_journal(output: "Output", resume: bool) -> "Journal":
    """The journal beside the command's first output: a hidden file, inside it if it is a folder."""
    from bfmix.inference.journal import Journal
    from bfmix.paths import STANDARD_OUTPUT

    def is_file(path: Path) -> bool:  # rather than a device or a pipe
        return path not in STANDARD_OUTPUT and (path.is_file() or not path.exists())

    places = [
        path / ".bfmix.journal" if option in FOLDER_OPTIONS else path.with_name(f".{path.name}.journal")
        for option, path in vars(output).items()
        if isinstance(path, Path) and (option in FOLDER_OPTIONS or is_file(path))
    ]
    if resume and not places:
        raise typer.BadParameter("--resume finds finished work beside the output. Add --json PATH or --csv DIR.")
    return Journal(places[0] if places else None, resume)
