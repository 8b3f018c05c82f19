from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bfmix.analyses.status import Status
from bfmix.cli.options import Spec, reporting
from bfmix.report.streams import tell

if TYPE_CHECKING:
    from bfmix.report.output import Output

Locked = Annotated[bool, typer.Option("--locked", help="Refuse any departure from the spec's lock.")]


@contextmanager
def departures_refused() -> Iterator[None]:
    """A lock that does not hold has an exit status of its own."""
    from bfmix.spec.lock import LockError

    try:
        yield
    except LockError as error:
        tell(f"error: {error}")
        raise typer.Exit(Status.NOT_HELD) from None


@reporting
def lock(
    spec: Spec,
    force: Annotated[bool, typer.Option("--force", help="Replace a lock that holds another plan.")] = False,
    *,
    output: "Output",
) -> int:
    """Freeze the analysis plan, and print its digest."""
    from bfmix.analyses.inputs import input_paths
    from bfmix.analyses.lock import lock_plan
    from bfmix.errors import OutputError, Place
    from bfmix.report.lock import CSV_TABLES, document
    from bfmix.spec.load import load_plan

    plan = load_plan(spec)
    output.check(input_paths(plan, None), CSV_TABLES)
    for path in vars(output).values():
        if isinstance(path, Path) and plan.lock_file and path.resolve() == plan.lock_file.resolve():
            raise OutputError("the lock itself goes here. Choose another path.", Place(str(path)))
    with departures_refused():
        result = lock_plan(plan, force=force)
    output.deliver(document(result), result.inputs)
    return Status.DONE
