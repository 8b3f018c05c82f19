from typing import TYPE_CHECKING, Annotated

import typer

from bfmix.cli.options import Data, Jobs, Locked, Scale, Spec, Tolerance, reporting

if TYPE_CHECKING:
    from bfmix.report.output import Output


@reporting
def run(
    spec: Spec,
    data: Data = None,
    scale: Scale = None,
    tolerance: Tolerance = None,
    locked: Locked = False,
    jobs: Jobs = None,
    criteria: Annotated[bool, typer.Option("--criteria", help="Add maximum-likelihood AIC and BIC.")] = False,
    classical: Annotated[bool, typer.Option("--classical", help="Add the conventional F tests.")] = False,
    *,
    output: "Output",
) -> int:
    """Fit the models and report their Bayes factors."""
    from bfmix.analyses.run import analyse
    from bfmix.inference.inputs import input_paths, read_data
    from bfmix.report.documents.run import CSV_TABLES, document
    from bfmix.spec.load import load_plan

    plan = load_plan(spec, scales=scale or (), tolerance=tolerance, locked=locked)
    inputs = input_paths(plan, data)
    output.check(inputs, CSV_TABLES)
    with output.progress("Fitting") as progress:
        dataset = read_data(plan, data)
        result = analyse(plan, dataset, jobs=jobs, criteria=criteria, classical=classical, progress=progress)
    output.deliver(document(result), inputs)
    return result.status
