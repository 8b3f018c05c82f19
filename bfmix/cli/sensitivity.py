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
    import bfmix.report.documents.sensitivity  # noqa: F401 (it registers the document)
    from bfmix.analyses.sensitivity import sensitivity
    from bfmix.cli.watching import watching

    with watching(output, "Fitting") as watcher:
        result = sensitivity(
            spec, data, scales=scale or (), tolerance=tolerance, locked=locked, jobs=jobs, watcher=watcher
        )
    output.deliver(result)
    return result.status
