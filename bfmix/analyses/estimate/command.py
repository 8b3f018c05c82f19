"""After the test: how much, which way and for whom."""

from dataclasses import replace

from bfmix.errors import BfmixError, Place, SpecError, suggestion
from bfmix.inference.analysis import setup_warnings
from bfmix.inference.contrasts.lines import contrast_lines
from bfmix.inference.estimates.basis import check_samples
from bfmix.inference.estimates.estimation import estimate_tables
from bfmix.inference.estimates.result import EstimateResult, estimate_result
from bfmix.inference.fitting import Fitter
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.inputs import DataSource, ScaleOverrides, SpecSource, open_plan, read_data
from bfmix.inference.scale_conflict import scale_warnings
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.models.averaging import Averaging
from bfmix.spec.plan import Plan


@command
def estimate(
    spec: SpecSource,
    data: DataSource = None,
    *,
    model: str | None = None,
    conditional: bool = False,
    samples: int | None = None,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    jobs: int | None = None,
    watcher: Watcher = PYTHON,
) -> EstimateResult:
    """Posterior effects, means, variation, individual effects and contrasts: under `model`, or averaged over all.

    With `conditional`, each term's estimates average over only the models that have that term.
    """
    plan = open_plan(spec, data, watcher, scales=scales, tolerance=tolerance, locked=locked)
    dataset = read_data(plan, data)
    check_samples(samples)
    fitted_plan = plan if model is None else _one_model(plan, model, conditional)
    contrast_lines(plan, dataset)  # refuses a level that the data lack, before any fitting
    fitter = Fitter(fitted_plan, dataset, jobs=jobs, progress=watcher.progress)
    fit = fitter.fit(fitted_plan)
    conflicts = tuple(scale_warnings(fitted_plan, Averaging(fitted_plan.models, plan.variables), fit, fitter))
    estimates = estimate_tables(
        fitted_plan,
        fitter,
        fit,
        conditional=conditional,
        named_model=model is not None,
        samples=samples,
        jobs=jobs,
        progress=watcher.progress,
    )
    warnings = (*setup_warnings(plan, Hypotheses(plan), fitter), *conflicts)
    return estimate_result(plan, dataset, estimates, model=model, conditional=conditional, warnings=warnings)


def _one_model(plan: Plan, name: str, conditional: bool) -> Plan:
    """The plan with only the named model."""
    models = {model.name: model for model in plan.models}
    if name not in models:
        raise SpecError(f'no model "{name}". {suggestion(name, models)}', Place("--model"))
    if conditional:
        raise BfmixError("--conditional is a kind of average over models, so it cannot go with --model. Give one.")
    return replace(plan, models=(replace(models[name], prior=1.0),))
