from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bfmix.cli.options import Data, Jobs, Locked, Scale, Spec, Tolerance, reporting

if TYPE_CHECKING:
    from bfmix.report.output import Output

Model = Annotated[str | None, typer.Option("--model", metavar="NAME", help="Estimate under one model, not an average.")]
Conditional = Annotated[bool, typer.Option("--conditional", help="Average each term over only the models with it.")]
Samples = Annotated[int | None, typer.Option("--samples", metavar="N", help="The number of posterior draws.")]
Draws = Annotated[Path | None, typer.Option("--draws", metavar="PATH", help="Write the joint draws as CSV.")]


@reporting
def estimate(
    spec: Spec,
    data: Data = None,
    model: Model = None,
    conditional: Conditional = False,
    samples: Samples = None,
    draws: Draws = None,
    scale: Scale = None,
    tolerance: Tolerance = None,
    locked: Locked = False,
    jobs: Jobs = None,
    *,
    output: "Output",
) -> int:
    """Estimate effects, means, contrasts and individual effects."""
    import bfmix.report.documents.estimate  # noqa: F401 (it registers the document)
    from bfmix.analyses.estimate.command import estimate
    from bfmix.cli.watching import watching

    output = replace(output, draws=draws)
    with watching(output, "Estimating") as watcher:
        result = estimate(
            spec,
            data,
            model=model,
            conditional=conditional,
            samples=samples,
            scales=scale or (),
            tolerance=tolerance,
            locked=locked,
            jobs=jobs,
            watcher=watcher,
        )
    output.deliver(result)
    return result.status
