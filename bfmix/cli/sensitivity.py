from typing import TYPE_CHECKING

from bfmix.cli.options import Data, Jobs, Locked, Scale, Spec, Tolerance, reporting

if TYPE_CHECKING:
    from bfmix.report.output import Output


@reporting
def sensitivity(
    spec: Spec,
    data: Data = None,
    scale: Scale = None,
    tolerance: Tolerance = None,
    locked: Locked = False,
    jobs: Jobs = None,
    *,
    output: "Output",
) -> int:
    """Rerun the analysis over a grid of prior scales."""
    from bfmix.analyses.sensitivity import vary_scales
    from bfmix.inference.inputs import input_paths, read_data
    from bfmix.report.documents.sensitivity import CSV_TABLES, document
    from bfmix.spec.load import load_plan

    plan = load_plan(spec, scales=scale or (), tolerance=tolerance, locked=locked)
    inputs = input_paths(plan, data)
    output.check(inputs, CSV_TABLES)
    with output.progress("Fitting") as progress:
        result = vary_scales(plan, read_data(plan, data), jobs=jobs, progress=progress)
    output.deliver(document(result), inputs)
    return result.status
