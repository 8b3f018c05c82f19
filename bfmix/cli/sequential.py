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
    from bfmix.analyses.sequential import Accrual, trace
    from bfmix.inference.inputs import input_paths
    from bfmix.report.documents.sequential import CSV_TABLES, document
    from bfmix.spec.load import load_plan

    plan = load_plan(spec, scales=scale or (), tolerance=tolerance, locked=locked)
    inputs = input_paths(plan, data)
    output.check(inputs, CSV_TABLES)
    with output.progress("Fitting") as progress:
        result = trace(plan, data, Accrual(unit, order, minimum, step), jobs=jobs, progress=progress)
    output.deliver(document(result, output.top), inputs)
    return result.status
