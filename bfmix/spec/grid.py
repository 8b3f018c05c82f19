"""The settings of a sensitivity analysis."""

from itertools import product

from bfmix.spec.plan import Plan, PriorScales, ScaleName, scale_class
from bfmix.spec.scales import CLASSES, with_scales


def sensitivity_settings(plan: Plan) -> list[PriorScales]:
    """The crossed lists under `sensitivity`; without them, each class of scale halved, as it is, and doubled."""
    axes = [[{name: value} for value in values] for name, values in plan.sensitivity.items()] or _default_axes(plan)
    return [
        with_scales(plan.scales, {name: value for changes in setting for name, value in changes.items()})
        for setting in product(*axes)
    ]


def _default_axes(plan: Plan) -> list[list[dict[ScaleName, float]]]:
    axes = []
    for name in CLASSES:
        members = [term for term, effect in plan.effects.items() if scale_class(effect) == name]
        if members:
            # A term's own scale moves with its class: held still, it would make any result look robust.
            current: dict[ScaleName, float] = {name: getattr(plan.scales, name)}
            current |= {term: plan.scales.terms[term] for term in members if term in plan.scales.terms}
            axes.append([{key: value * multiple for key, value in current.items()} for multiple in (0.5, 1, 2)])
    return axes
