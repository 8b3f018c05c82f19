"""`bfmix run`: the Bayes factors of a spec's models."""

from bfmix.inference.analysis import RunResult, analyse
from bfmix.inference.inputs import DataSource, ScaleOverrides, SpecSource, open_plan, read_data
from bfmix.inference.watcher import PYTHON, Watcher, command


@command
def run(
    spec: SpecSource,
    data: DataSource = None,
    *,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    jobs: int | None = None,
    criteria: bool = False,
    classical: bool = False,
    watcher: Watcher = PYTHON,
) -> RunResult:
    """Fit a spec's models. The result has the DataFrames `models`, `inclusion`, `comparisons` and `decisions`.

    `spec` is a path or a mapping. `data` is a path, a glob or a DataFrame, and replaces the spec's `data`.
    With `locked`, a departure from the spec's lock raises `LockError`.
    """
    plan = open_plan(spec, data, watcher, scales=scales, tolerance=tolerance, locked=locked)
    dataset = read_data(plan, data)
    return analyse(plan, dataset, jobs=jobs, criteria=criteria, classical=classical, progress=watcher.progress)
