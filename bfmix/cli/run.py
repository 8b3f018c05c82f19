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
    import bfmix.report.documents.run  # noqa: F401 (it registers the document)
    from bfmix.analyses.run import run
    from bfmix.cli.watching import watching

    with watching(output, "Fitting") as watcher:
        result = run(
            spec,
            data,
            scales=scale or (),
            tolerance=tolerance,
            locked=locked,
            jobs=jobs,
            criteria=criteria,
            classical=classical,
            watcher=watcher,
        )
    output.deliver(result)
    return result.status
