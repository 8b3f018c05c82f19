"""The example data sets of `bfmix simulate --save-data`."""

from pathlib import Path

from bfmix.analyses.simulate.command import Experiment, prepare
from bfmix.analyses.simulate.tables import design_frame
from bfmix.errors import OutputError, Place
from bfmix.files import check_paths, write_together
from bfmix.paths import STANDARD_OUTPUT
from bfmix.report.formats import csv_text
from bfmix.spec.plan import Plan

INDEX = "simulated_index.csv"
MAX_ROWS = 10_000_000  # in all files


def check_examples(folder: Path, plan: Plan) -> None:
    """Refuse a folder that cannot be written, or too many rows, before the simulation starts."""
    experiment, place = prepare(plan), Place("--save-data")
    if folder in STANDARD_OUTPUT:
        raise OutputError("this writes one file a cell, so it needs a folder.", place)
    if (rows := sum(cell.study.rows for cell in experiment.cells)) > MAX_ROWS:
        raise OutputError(f"this would write {rows:,} rows; the limit is {MAX_ROWS:,}. Simulate fewer cells.", place)
    check_paths([folder / name for name in (INDEX, *_names(experiment))], plan.inputs, folders=[folder])


def save_examples(experiment: Experiment, folder: Path) -> None:
    """Write a data set of each cell. Responses keep every digit, so that `run` reproduces the simulation's numbers."""
    names = _names(experiment)
    files = {
        folder / name: experiment.data(cell).to_csv(index=False, lineterminator="\n").encode()
        for cell, name in enumerate(names, 1)
    }
    write_together(
        files | {folder / INDEX: csv_text.render(design_frame(experiment.cells).assign(file=names)).encode()}
    )


def _names(experiment: Experiment) -> list[str]:
    count = len(experiment.cells)
    return [f"simulated_cell_{cell:0{len(str(count))}}.csv" for cell in range(1, count + 1)]
