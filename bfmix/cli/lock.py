from typing import TYPE_CHECKING, Annotated

import typer

from bfmix.cli.options import Spec, reporting

if TYPE_CHECKING:
    from bfmix.report.output import Output


@reporting
def lock(
    spec: Spec,
    force: Annotated[bool, typer.Option("--force", help="Replace a lock that holds another plan.")] = False,
    *,
    output: "Output",
) -> int:
    """Freeze the analysis plan, and print its digest."""
    import bfmix.report.documents.lock  # noqa: F401 (it registers the document)
    from bfmix.analyses.lock import lock
    from bfmix.cli.watching import watching

    with watching(output, "Locking") as watcher:
        result = lock(spec, force=force, watcher=watcher)
    output.deliver(result)
    return result.status
