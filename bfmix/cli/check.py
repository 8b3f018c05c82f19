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
    import bfmix.report.documents.check  # noqa: F401 (it registers the document)
    from bfmix.analyses.check import check
    from bfmix.cli.watching import watching

    with watching(output, "Checking") as watcher:
        result = check(spec, data, scales=scale or (), tolerance=tolerance, locked=locked, watcher=watcher)
    output.deliver(result)
    return result.status
