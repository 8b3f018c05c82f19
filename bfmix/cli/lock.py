from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bfmix.cli.options import Spec, reporting
from bfmix.inference.status import Status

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
    from bfmix.analyses.lock import lock_plan
    from bfmix.errors import OutputError, Place
    from bfmix.inference.inputs import input_paths
    from bfmix.report.documents.lock import CSV_TABLES, document
    from bfmix.spec.load import load_plan

    plan = load_plan(spec)
    output.check(input_paths(plan, None), CSV_TABLES)
    for path in vars(output).values():
        if isinstance(path, Path) and plan.lock_file and path.resolve() == plan.lock_file.resolve():
            raise OutputError("the lock itself goes here. Choose another path.", Place(str(path)))
    result = lock_plan(plan, force=force)
    output.deliver(document(result), result.inputs)
    return Status.DONE
