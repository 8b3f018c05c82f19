from typing import TYPE_CHECKING, Annotated

import typer

from bfmix.cli.options import Jobs, reporting
from bfmix.streams import tell

if TYPE_CHECKING:
    from bfmix.report.output import Output


@reporting
def verify(
    result: Annotated[
        str,
        typer.Argument(
            metavar="RESULT", help="The JSON of run, sensitivity, estimate, sequential or batch.", show_default=False
        ),
    ],
    data: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATA",
            help="The data, if they are not found near the result. For a batch: its files, or their folder.",
        ),
    ] = None,
    jobs: Jobs = None,
    *,
    output: "Output",
) -> int:
    """Recompute a saved result and compare."""
    from bfmix.cli.watching import watching
    from bfmix.errors import listing
    from bfmix.verification.command import verify

    with watching(output, "Recomputing") as watcher:
        outcome = verify(result, data[0] if data and len(data) == 1 else data or None, jobs=jobs, watcher=watcher)
    output.deliver(outcome)
    if not outcome.verified:
        tell(f"error: {result}: not verified. It differs in {listing((each.where for each in outcome.found), 3)}.")
    return outcome.status
