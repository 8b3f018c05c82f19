"""Which stand-in serves which model.

A family's own stand-in is anchored at its own peak. Where exact values are cheap, building one for each family would
take most of the time. So there a single stand-in with all the design's terms is tried first, on which a model that
lacks a random term has g = 0. Neither depends on which other models are fitted.
"""

from collections.abc import Sequence

import numpy as np

from bfmix.jzs.design import Design, canonical
from bfmix.jzs.effects import ModelError, Scales
from bfmix.jzs.evaluators import BlockEvaluator, grouping_of
from bfmix.jzs.family.random_part import MAX_INFLATION, RandomPart, Unsuitable, find_anchor
from bfmix.jzs.family.stand_in import StandIn
from bfmix.jzs.target import has_strata
from bfmix.models.effects import Effect

MAX_FIXED_COLUMNS = 250  # with more, the stand-in is hardly cheaper than the exact values
CHEAP_POINT = 25_000  # rough nanoseconds; up to this, a family's exact points cost less than its own stand-in would
MAX_COMMON_TERMS = 4  # random ones; with more, families have so many models that each repays its own
COMMON_SCALE = 0.1  # for the anchor of the common stand-in: so small that the data decide
MAX_DROP = 2  # in x: the common stand-in serves models without a random term if its anchor is no further from g = 0

Family = tuple[tuple[Effect, float], ...]
"""The terms that a family's models share, with their scales: the random ones, and the covariates, which share a g."""


def family_of(model: Scales, least_scale: float = 0.0) -> Family:
    """The model's own family, or the one in which no scale is below `least_scale`."""
    shared = (effect for effect in canonical(model) if effect.random or effect.pooled)
    return tuple((effect, max(model[effect], least_scale)) for effect in shared)


def families_to_try(model: Scales) -> list[Family]:
    """Scales below `COMMON_SCALE` seldom move the peak far, so they first try the stand-in that they all can share."""
    return list(dict.fromkeys([family_of(model, COMMON_SCALE), family_of(model)]))


def _find_separable(design: Design) -> list[Effect]:
    effects = [effect for effect in design.effects if not effect.random and not effect.pooled]
    effects = [effect for effect in effects if design.codings[effect].count <= MAX_FIXED_COLUMNS]
    ends = np.cumsum([1] + [design.codings[effect].count for effect in effects])  # the intercept comes first
    effects = effects[: np.searchsorted(ends, MAX_FIXED_COLUMNS + 1, side="right") - 1]
    columns = np.concatenate([[design.gram.shape[0] - 2], *(design.columns[effect] for effect in effects)])
    gram = design.gram[columns][:, columns].toarray()
    unexplained = gram - np.outer(gram[0], gram[0]) / gram[0, 0]
    kept = []
    for effect, start, stop in zip(effects, ends, ends[1:], strict=False):
        block = unexplained[start:stop, start:stop]
        if np.linalg.eigvalsh(block)[0] > np.diag(gram)[start:stop].mean() / MAX_INFLATION:
            kept.append(effect)
            unexplained = unexplained - unexplained[:, start:stop] @ np.linalg.solve(block, unexplained[start:stop])
    return kept


def separable_effects(design: Design) -> list[Effect]:
    """The fixed factor terms of every stand-in: all the design's, but for those that simpler ones nearly span."""
    return design.latest("separable effects", None, lambda: _find_separable(design))


def suits_a_family(design: Design, model: Scales) -> bool:
    """A model without a random term has no costly step to share, and neither has one of an orthogonal design."""
    if not any(effect.random for effect in model) or has_strata(design, model):
        return False
    separable = set(separable_effects(design))
    return all(effect.random or effect.pooled or effect in separable for effect in model)


def _build(design: Design, family: Family) -> StandIn | None:
    """None if the family does not suit a stand-in. Refusing its models is left to the general sampler."""
    effects = [*separable_effects(design), *(effect for effect, _ in family)]
    try:
        with np.errstate(all="ignore"):
            part = RandomPart(design, design.latest("evaluator", effects, lambda: BlockEvaluator(design, effects)))
            return StandIn(part, find_anchor(part, np.array([scale for effect, scale in family if effect.random])))
    except (Unsuitable, ModelError, np.linalg.LinAlgError):
        return None


def family_stand_in(design: Design, family: Family) -> StandIn | None:
    return design.latest("family's stand-in", family, lambda: _build(design, family))


def common_stand_in(design: Design) -> StandIn | None:
    """The stand-in with all the design's random terms, if they are few and its exact values are cheap."""

    def build() -> StandIn | None:
        random = [effect for effect in design.effects if effect.random]
        if not 1 < len(random) <= MAX_COMMON_TERMS:
            return None
        if (grouping := grouping_of(design, random)).dense or grouping.cost > CHEAP_POINT:
            return None
        return _build(design, tuple((effect, COMMON_SCALE) for effect in random))

    return design.latest("common stand-in", None, build)


def serves(common: StandIn, model: Scales) -> bool:
    """Whether the common stand-in is worth trying for a model that suits a family."""
    random = common.part.evaluator.axes[common.part.fixed_axes :]
    drops = [x for (effect,), x in zip(random, common.anchor.tolist(), strict=True) if effect not in model]
    return max(drops, default=0) <= MAX_DROP and not any(effect.pooled for effect in model)


def scales_on(stand_in: StandIn, models: Sequence[Scales]) -> np.ndarray:
    """Each model's scale on each of the stand-in's axes, as (axes, models), with 0 where it lacks the term."""
    return np.array([[model.get(axis[0], 0.0) for model in models] for axis in stand_in.part.evaluator.axes])
