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
    from bfmix.analyses.simulate.command import prepare, run_experiment
    from bfmix.inference.inputs import input_paths
    from bfmix.report.documents.simulate import CSV_TABLES, document
    from bfmix.report.simulated_data import check_examples, save_examples
    from bfmix.spec.load import load_plan

    experiment = prepare(load_plan(spec, scales=scale or (), tolerance=tolerance, locked=locked))
    inputs = input_paths(experiment.plan, None)
    output.check(inputs, CSV_TABLES)
    if save_data:
        check_examples(experiment, save_data, inputs)
    journal = open_journal(output, resume)
    with output.progress("Simulating") as progress:
        result = run_experiment(experiment, journal, jobs=jobs, scheduler=scheduler, progress=progress)
    if save_data:
        save_examples(experiment, save_data)
    output.deliver(document(result), inputs)
    journal.discard()
    if resume and not output.quiet:
        tell(f"Resumed: {result.resumed:,} of {experiment.data_sets:,} data sets were already finished.")
    return result.status
