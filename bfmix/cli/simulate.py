from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bfmix.cli.distributed_options import Resume, Scheduler, open_journal
from bfmix.cli.options import Jobs, Locked, Scale, Spec, Tolerance, reporting
from bfmix.streams import tell

if TYPE_CHECKING:
    from bfmix.report.output import Output


@reporting
def simulate(
    spec: Spec,
    save_data: Annotated[
        Path | None,
        typer.Option("--save-data", metavar="DIR", help="Write the first data set of each cell as CSV."),
    ] = None,
    scale: Scale = None,
    tolerance: Tolerance = None,
    locked: Locked = False,
    jobs: Jobs = None,
    resume: Resume = False,
    scheduler: Scheduler = None,
    *,
    output: "Output",
) -> int:
    """Run a Monte Carlo study, or plan a sample size."""
    import bfmix.report.documents.simulate  # noqa: F401 (it registers the document)
    from bfmix.analyses.simulate.command import simulate
    from bfmix.cli.watching import watching
    from bfmix.paths import user_path
    from bfmix.report.simulated_data import check_examples, save_examples

    journal = open_journal(output, resume)
    save_data = save_data and user_path(save_data)
    checks = [partial(check_examples, save_data)] if save_data else []
    with watching(output, "Simulating", *checks) as watcher:
        result = simulate(
            spec,
            scales=scale or (),
            tolerance=tolerance,
            locked=locked,
            jobs=jobs,
            scheduler=scheduler,
            journal=journal,
            watcher=watcher,
        )
    if save_data:
        save_examples(result.experiment, save_data)
    output.deliver(result)
    journal.discard()
    if resume and not output.quiet:
        tell(f"Resumed: {result.resumed:,} of {result.experiment.data_sets:,} data sets were already finished.")
    return result.status
