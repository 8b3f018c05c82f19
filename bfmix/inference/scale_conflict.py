"""The warning that a prior scale overrules the data.

The prior of a variance all but excludes values far below its scale r. How hard r pushes against the data is
d log BF / d log r: near 0 the scale suits them, and far below 0 it overrules them. Here that derivative is followed
downwards, by refitting one model with the term's scale lowered step by step until the fit stops improving.

A smaller scale also fits better when a term's true variance is 0, and evidence against the term is then right. So a
term is named only if a smaller scale turns up support for it, or if it is a slope with a scale above the default,
which imposes differences between people that distort the other Bayes factors.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfmix.inference.fitting import Fit, Fitter
from bfmix.models.averaging import Averaging
from bfmix.models.terms import Model, Term
from bfmix.spec.plan import Plan, ScaleName, scale_class
from bfmix.spec.scales import DEFAULT_SCALES, with_scales

STEPS = (10, 3, 1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)  # the scales to try, and to suggest
SMALL_GAIN = 1.0  # in the log Bayes factor; a step that gains less has reached a scale that suits the data
LARGE_GAIN = math.log(20)  # a scale overrules the data if a smaller one makes them this much more probable
SUPPORT = math.log(3)  # the Bayes factor from which the data count as showing a term
ROUGH_TOLERANCE = 0.2  # far below the gains that matter, and cheap
# The variance r^2 lies about r^2 N / sqrt(cells) standard errors above 0, or fewer. Below this many, the data cannot
# show a variance that is both clearly above 0 and far below r^2.
LEAST_RESOLUTION = 4
MOST_NAMED = 8


@dataclass
class _Descent:
    """The fits of one model as the scale of one of its terms is lowered."""

    term: Term
    model: Model
    scales: list[float]
    log_bf: list[float]

    def next_scale(self) -> float | None:
        """The next scale to try, which is at most half of the last. None once the fit has stopped improving."""
        if len(self.log_bf) > 1 and self.log_bf[-1] - self.log_bf[-2] < SMALL_GAIN:
            return None
        return next((step for step in STEPS if step <= self.scales[-1] / 2), None)

    def suitable_scale(self, floor: float = 0) -> float | None:
        """The largest scale, down to `floor`, that fits about as well as any. None if the plan's own is good enough."""
        tried = [(scale, value) for scale, value in zip(self.scales, self.log_bf, strict=True) if scale >= floor]
        best = max((value for _, value in tried), default=-math.inf)
        if best - self.log_bf[0] < LARGE_GAIN:
            return None
        return next(scale for scale, value in tried if value > best - SMALL_GAIN)


def scale_warnings(plan: Plan, averaging: Averaging, fit: Fit, fitter: Fitter) -> Iterator[str]:
    """Warnings about the slopes and tested random terms whose scales overrule the data."""
    descents = _starting_points(plan, averaging, fit, fitter)
    while steps := [(descent, scale) for descent in descents if (scale := descent.next_scale())]:
        lowered = [_alone(plan, descent.model, {descent.term: scale}) for descent, scale in steps]
        for (descent, scale), value in zip(steps, _log_bf(lowered, fitter), strict=True):
            descent.scales.append(scale)
            descent.log_bf.append(value)

    conflicts = [descent for descent in descents if descent.suitable_scale()]
    without_term = [_alone(plan, replace(each.model, terms=each.model.terms - {each.term}), {}) for each in conflicts]
    present, absent = {}, {}
    for descent, without in zip(conflicts, _log_bf(without_term, fitter), strict=True):
        shown_by_data = max(descent.log_bf) - without > SUPPORT
        is_slope = scale_class(descent.term, plan.variables) == "slope"
        if shown_by_data and (suitable := descent.suitable_scale()):
            present[descent.term] = suitable
        elif is_slope and (suitable := descent.suitable_scale(floor=DEFAULT_SCALES.slope)):
            absent[descent.term] = suitable
    if present:
        yield (
            f"The prior scale overrules the data for {_terms_and_scales(plan, present)}. The data show variation, but "
            "much less than the scale expects, so the evidence for it is understated or reversed, and other Bayes "
            "factors can be distorted. Try the smaller scale with --scale, and report both results."
        )
    if absent:
        yield (
            f"The prior scale is far too wide for {_terms_and_scales(plan, absent)}. The data show no clear variation, "
            "but the scale expects a lot, so the evidence against it is overstated, and models that include it can "
            "hide an average effect. Try the smaller scale with --scale, and report both results."
        )


def _starting_points(plan: Plan, averaging: Averaging, fit: Fit, fitter: Fitter) -> list[_Descent]:
    """Each term that could be overruled, in the most probable model that has it."""
    log_posterior = averaging.log_posterior(fit.log_bf)
    descents = []
    for term in averaging.terms:
        with_term = averaging.inclusion(term).h1  # empty if all such models have prior 0
        if len(with_term) and could_be_overruled(term, plan, averaging, fitter):
            best = int(with_term[np.argmax(log_posterior[with_term])])
            model = replace(plan.models[best], order=None)
            descents.append(_Descent(term, model, [plan.scale(term)], [fit.evidence[best].log_bf]))
    return descents


def could_be_overruled(term: Term, plan: Plan, averaging: Averaging, fitter: Fitter) -> bool:
    """Whether a term is worth refitting. At the default scale, a slope is so only in a large data set."""
    kind, scale = scale_class(term, plan.variables), plan.scale(term)
    if kind == "slope" and scale > DEFAULT_SCALES.slope:
        return True
    if kind == "slope" or (kind == "random" and term in averaging.varying):
        cells = math.prod(len(fitter.dataset.factors[name].levels) for name in plan.effects[term].factors)
        return scale**2 * fitter.design.cells.rows / math.sqrt(cells) >= LEAST_RESOLUTION
    return False


def _alone(plan: Plan, model: Model, scales: dict[ScaleName, float]) -> Plan:
    """A plan for a rough fit of one model, with some scales changed."""
    return replace(plan, models=(model,), scales=with_scales(plan.scales, scales), tolerance=ROUGH_TOLERANCE)


def _log_bf(plans: Sequence[Plan], fitter: Fitter) -> list[float]:
    return [float(fit.log_bf[0]) for fit in fitter.fit_each(plans)] if plans else []


def _terms_and_scales(plan: Plan, suitable: dict[Term, float]) -> str:
    named = [
        f'"{plan.variables.label(term)}" (scale {plan.scale(term):g}, where {scale:g} would suit the data)'
        for term, scale in suitable.items()
    ]
    more = f" and {len(named) - MOST_NAMED} more terms" if len(named) > MOST_NAMED else ""
    return ", ".join(named[:MOST_NAMED]) + more
