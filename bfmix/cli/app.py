"""The list of commands, and the one place where errors become exit statuses.

A command's module imports its analysis inside the function, so that `--help` needs no numpy.
"""

from collections.abc import Sequence
from typing import Annotated

import typer

from bfmix.cli import batch, check, estimate, init, lock, run, schema, sensitivity, sequential, simulate, verify
from bfmix.errors import BfmixError, LockError
from bfmix.inference.status import Status
from bfmix.streams import tell
from bfmix.version import __version__

COMMANDS = (
    run.run,
    check.check,
    init.init,
    sensitivity.sensitivity,
    estimate.estimate,
    sequential.sequential,
    simulate.simulate,
    batch.batch,
    lock.lock,
    verify.verify,
    schema.schema,
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,  # plain help starts in half the time
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 done; 1 a required decision, lock or verification did not hold; "
    "2 the command line, spec or data is wrong; 3 a number missed the tolerance.",
)
for command in COMMANDS:
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"bfmix {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Bayes factors for mixed models, with Jeffreys-Zellner-Siow (JZS) priors."""


def invoke(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        typer.main.get_command(app).main(list(arguments), prog_name="bfmix")
    except SystemExit as stop:
        return int(stop.code or 0)
    except BfmixError as error:
        tell(f"error: {error}")
        return Status.NOT_HELD if isinstance(error, LockError) else Status.WRONG_INPUT
    except MemoryError:
        tell("error: this analysis needs more memory than is free. Try --jobs 1, fewer models, or `aggregate: mean`.")
        return Status.WRONG_INPUT
    return Status.DONE
