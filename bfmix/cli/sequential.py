from typing import TYPE_CHECKING, Annotated

import typer

from bfmix.cli.options import Data, Jobs, Locked, Scale, Spec, Tolerance, reporting

if TYPE_CHECKING:
    from bfmix.report.output import Output


@reporting
def sequential(
    spec: Spec,
    data: Data = None,
    order: Annotated[
        str | None,
        typer.Option("--order", metavar="COLUMN", help="Add participants by this column, not in the file's order."),
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option("--unit", metavar="FACTOR", help="The random factor that accrues. By default the spec's first."),
    ] = None,
    minimum: Annotated[int, typer.Option("--minimum", metavar="N", min=2, help="Look first at N participants.")] = 2,
    step: Annotated[
        int | None,
        typer.Option("--step", metavar="N", min=1, help="Look after every N more. By default 1, or 5% for over 200."),
    ] = None,
    scale: Scale = None,
    tolerance: Tolerance = None,
    locked: Locked = False,
    jobs: Jobs = None,
    *,
    output: "Output",
) -> int:
    """Trace the evidence as participants accrue."""
    import bfmix.report.documents.sequential  # noqa: F401 (it registers the document)
    from bfmix.analyses.sequential import sequential
    from bfmix.cli.watching import watching

    with watching(output, "Fitting") as watcher:
        result = sequential(
            spec,
            data,
            order=order,
            unit=unit,
            minimum=minimum,
            step=step,
            scales=scale or (),
            tolerance=tolerance,
            locked=locked,
            jobs=jobs,
            watcher=watcher,
        )
    output.deliver(result)
    return result.status
