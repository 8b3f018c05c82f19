"""How long `run` will take, and what makes it slow. Nothing is fitted, and no clock is read."""

from collections.abc import Iterator
from dataclasses import dataclass

from bfmix.inference.fitting import Fitter, unconstrained_scales
from bfmix.inference.scale_conflict import ROUGH_TOLERANCE, could_be_overruled
from bfmix.jzs.cost import Cause
from bfmix.models.averaging import Averaging
from bfmix.spec.plan import Plan

# Seconds on one core of an ordinary machine.
START_UP = 0.9
ROW = 2e-6  # to read and reduce one row
MODEL = 2e-5  # to name, weigh and print one model
ORDER = 0.3  # for the draws behind one order constraint
SLOW = 5.0  # from which the causes are worth telling

NOTABLE_SHARE = 0.2  # of the time, from which a cause is named
LOOSER = 10  # times the tolerance, which is suggested if it saves a third of the time ...
WORTHWHILE_SHARE = 2 / 3
LOOSEST = 0.01  # ... and is no more than this

ADVICE = {
    Cause.MODELS: "Unbalanced data need sampling, and there are {models}. Fewer would be faster, as with `rule: top`.",
    Cause.CROSSING: (
        "Random factors are crossed, as participants are with items, and the time grows with the cube of the smaller "
        "one's columns. Fewer random slopes on that factor, or fewer models, would be faster."
    ),
    Cause.LOST_CELLS: (
        "There is about one row a cell and some cells are lost, so slopes are hard to tell from noise. Trials in place "
        "of cell means, or fewer models, would be faster."
    ),
    Cause.GENERAL: (
        "Models are sampled one by one, as with nested random factors, empty cells, or covariates in unbalanced data. "
        "Fewer models would be faster, as with `rule: top`."
    ),
    Cause.BINOMIAL: (
        "With a binomial response each model is sampled on its own, and there are {models}. Fewer models or fewer "
        "random slopes would be faster."
    ),
}
REFITS = "Each random term whose prior scale could overrule the data is refitted. Fewer random slopes would be faster."
ORDERS = "Each order constraint needs its own posterior draws. Fewer of them would be faster."


@dataclass(frozen=True)
class RunningTime:
    """A forecast for `run`. It leaves out reports, and the refits that settle a close decision."""

    seconds: float  # on one core, with the start-up
    advice: tuple[str, ...]  # what makes it slow and what would help, the largest cause first; empty unless it is slow


def running_time(plan: Plan, averaging: Averaging, fitter: Fitter, contrasts: int) -> RunningTime:
    """The forecast for a plan with this many lines of contrasts."""
    overhead = START_UP + ROW * fitter.design.cells.rows + MODEL * len(plan.models)

    def by_cause(tolerance: float) -> dict[str, float]:
        with fitter.explaining(plan, plan.models):
            return dict(_causes(plan, averaging, fitter, contrasts, tolerance))

    causes = by_cause(plan.tolerance)
    total = overhead + sum(causes.values())
    advice = []
    if total >= SLOW:
        largest_first = sorted(causes, key=lambda sentence: -causes[sentence])
        advice = [sentence for sentence in largest_first if causes[sentence] >= NOTABLE_SHARE * total]
        looser = min(LOOSER * plan.tolerance, LOOSEST)
        if looser > plan.tolerance:
            share = (overhead + sum(by_cause(looser).values())) / total
            if share < WORTHWHILE_SHARE:
                advice.append(f"For a first look, --tolerance {looser:g} would take about {share:.0%} of the time.")
    return RunningTime(float(f"{total:.2g}"), tuple(advice))


def _causes(
    plan: Plan, averaging: Averaging, fitter: Fitter, contrasts: int, tolerance: float
) -> Iterator[tuple[str, float]]:
    """The sentence for each cause, and its seconds."""
    models = unconstrained_scales(plan)
    largest = [models[int(models.present.sum(axis=1).argmax())]]  # it stands for the model of a refit or a contrast
    fits = fitter.engine.foresee(models, tolerance)
    if contrasts:
        for cause, seconds in fitter.engine.foresee(largest, tolerance).items():
            fits[cause] = fits.get(cause, 0.0) + contrasts * seconds
    count = "only 1 model" if len(models) == 1 else f"{len(models):,} models"
    for cause, seconds in fits.items():
        yield ADVICE[cause].format(models=count), seconds
    if refits := sum(could_be_overruled(term, plan, averaging, fitter) for term in averaging.terms):
        yield REFITS, refits * sum(fitter.engine.foresee(largest, ROUGH_TOLERANCE).values())
    yield ORDERS, ORDER * sum(model.order is not None for model in plan.models)
