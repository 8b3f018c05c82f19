"""`bfmix sensitivity`: how the Bayes factors depend on the prior scales."""

from bfmix.inference.inputs import DataSource, ScaleOverrides, SpecSource, open_plan, read_data
from bfmix.inference.scale_grid import SensitivityResult, vary_scales
from bfmix.inference.watcher import PYTHON, Watcher, command


@command
def sensitivity(
    spec: SpecSource,
    data: DataSource = None,
    *,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    jobs: int | None = None,
    watcher: Watcher = PYTHON,
) -> SensitivityResult:
    """Fit a spec's models at each setting of its `sensitivity` grid, or else with its scales halved and doubled."""
    plan = open_plan(spec, data, watcher, scales=scales, tolerance=tolerance, locked=locked)
    return vary_scales(plan, read_data(plan, data), jobs=jobs, progress=watcher.progress)
