"""The grid of a sensitivity analysis: the settings of the prior scales at which the models are fitted."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from bfmix.errors import listing
from bfmix.spec.plan import SCALE_CLASSES, Plan, PriorScales, ScaleClass, ScaleName, scale_class
from bfmix.spec.release import SLOPE_CLASS
from bfmix.spec.scales import terms_on_axis, terms_set_by, with_scales

MULTIPLES = (0.5, 1.0, 2.0)
# Every slope is also tried at our default and at BayesFactor's. They can give opposite answers, which halving and
# doubling either one does not show.
NARROW_SLOPE, WIDE_SLOPE = 0.1, 1.0
OVERRIDE_WARNING = "The `sensitivity` lists replace the scale given by --scale for"

Axis = list[dict[ScaleName, float]]
"""One dimension of the grid. Each of its steps sets one or more scales."""


def sensitivity_settings(plan: Plan) -> list[PriorScales]:
    """The crossed lists under `sensitivity`, or without them the default grid, which has an axis for each class."""
    axes = [[{name: value} for value in values] for name, values in plan.sensitivity.items()] or _default_axes(plan)
    start = plan.scales
    if not any(scale_class(term, plan.variables) == "slope" for term in plan.effects):
        start = replace(start, slope_stated=True)  # so that a scale which no term has does not appear to vary
    return [
        with_scales(start, {name: value for step in setting for name, value in step.items()})
        for setting in product(*axes)
    ]


def override_warnings(plan: Plan) -> Iterator[str]:
    """A warning that names the terms for which `--scale` has no effect on the grid."""
    on_grid = {term for name in plan.sensitivity for term in terms_on_axis(name, plan)}
    overridden = {term for name in plan.scale_overrides for term in terms_set_by(name, plan.scales, plan)}
    if terms := plan.variables.sorted(on_grid & overridden):
        yield f"{OVERRIDE_WARNING} {listing(map(plan.variables.label, terms))}. To try that scale, add it to a list."


def _default_axes(plan: Plan) -> list[Axis]:
    groups: list[tuple[ScaleClass, ...]] = [(name,) for name in SCALE_CLASSES]
    if plan.release < SLOPE_CLASS:
        groups = [("fixed",), ("random", "slope"), ("covariate",)]
    axes = []
    for classes in groups:
        members = [term for term in plan.effects if scale_class(term, plan.variables) in classes]
        if not members:
            continue
        # A term's own scale moves with its class: held still, it would make any result look robust.
        current: dict[ScaleName, float] = {name: getattr(plan.scales, name) for name in classes}
        current |= {term: plan.scales.terms[term] for term in members if term in plan.scales.terms}
        multiples = _slope_multiples([plan.scale(term) for term in members]) if classes == ("slope",) else MULTIPLES
        axes.append([{name: scale * multiple for name, scale in current.items()} for multiple in multiples])
    return axes


def _slope_multiples(scales: list[float]) -> tuple[float, ...]:
    """Half, once and twice, and further where that is needed for every slope to span the narrow and the wide scale."""
    lowest, highest = min(NARROW_SLOPE / max(scales), *MULTIPLES), max(WIDE_SLOPE / min(scales), *MULTIPLES)
    return tuple(sorted({lowest, *MULTIPLES, highest}))
