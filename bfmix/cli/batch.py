from typing import TYPE_CHECKING, Annotated

import typer

from bfmix.cli.distributed_options import Resume, Scheduler, open_journal
from bfmix.cli.options import Jobs, Locked, Scale, Spec, Tolerance, reporting
from bfmix.streams import tell

if TYPE_CHECKING:
    from bfmix.report.output import Output


@reporting
def batch(
    spec: Spec,
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="DATA...", help="Files or quoted globs. Each file is analysed on its own."),
    ] = None,
    by: Annotated[
        str | None, typer.Option("--by", metavar="COLUMN", help="Analyse each level of this column on its own.")
    ] = None,
    response: Annotated[
        list[str] | None,
        typer.Option("--response", metavar="COLUMN", help="Analyse this column, not the spec's response. Repeatable."),
    ] = None,
    sensitivity: Annotated[
        bool, typer.Option("--sensitivity", help="Repeat each analysis over the grid of prior scales.")
    ] = False,
    scale: Scale = None,
    tolerance: Tolerance = None,
    locked: Locked = False,
    jobs: Jobs = None,
    resume: Resume = False,
    scheduler: Scheduler = None,
    *,
    output: "Output",
) -> int:
    """Apply one spec to many files, groups or responses."""
    import bfmix.report.documents.batch  # noqa: F401 (it registers the document)
    from bfmix.analyses.batch.command import batch
    from bfmix.cli.watching import watching

    journal = open_journal(output, resume)
    with watching(output, "Analysing") as watcher:
        result = batch(
            spec,
            data or None,
            by=by,
            responses=response or (),
            sensitivity=sensitivity,
            scales=scale or (),
            tolerance=tolerance,
            locked=locked,
            jobs=jobs,
            scheduler=scheduler,
            journal=journal,
            watcher=watcher,
        )
    output.deliver(result)
    total, failed = len(result.analyses), len(result.failed)
    if resume and not output.quiet:
        tell(f"Resumed: {result.resumed:,} of {total:,} analyses were already finished.")
    if failed:  # the journal stays, so that only the mended files need a second run
        tell(f"error: {failed:,} of {total:,} analyses failed. The results of the others are complete.")
    else:
        journal.discard()
    return result.status
