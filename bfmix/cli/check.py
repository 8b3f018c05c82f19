from typing import TYPE_CHECKING

from bfmix.cli.options import Data, Locked, Scale, Spec, Tolerance, reporting

if TYPE_CHECKING:
    from bfmix.report.output import Output


@reporting
def check(
    spec: Spec,
    data: Data = None,
    scale: Scale = None,
    tolerance: Tolerance = None,
    locked: Locked = False,
    *,
    output: "Output",
) -> int:
    """Validate a spec and show its plan, with or without data."""
    from bfmix.analyses.check import check_plan
    from bfmix.inference.inputs import input_paths
    from bfmix.inference.status import Status
    from bfmix.report.documents.check import CSV_TABLES, document
    from bfmix.spec.load import load_plan

    plan = load_plan(spec, scales=scale or (), tolerance=tolerance, locked=locked)
    inputs = input_paths(plan, data)
    output.check(inputs, CSV_TABLES)
    output.deliver(document(check_plan(plan, data)), inputs)
    return Status.DONE
