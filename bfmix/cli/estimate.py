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
    from bfmix.analyses.estimate.command import estimate_plan
    from bfmix.inference.inputs import input_paths, read_data
    from bfmix.report.documents.estimate import CSV_TABLES, document
    from bfmix.spec.load import load_plan

    plan = load_plan(spec, scales=scale or (), tolerance=tolerance, locked=locked)
    inputs = input_paths(plan, data)
    output = replace(output, draws=draws)
    output.check(inputs, CSV_TABLES)
    with output.progress("Estimating") as progress:
        dataset = read_data(plan, data)
        result = estimate_plan(
            plan, dataset, model=model, conditional=conditional, samples=samples, jobs=jobs, progress=progress
        )
    output.deliver(document(result), inputs)
    return result.status
