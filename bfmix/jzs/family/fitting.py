"""Group models into families, and integrate those that suit a stand-in."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from bfmix.jzs.design import Design, canonical
from bfmix.jzs.effects import Evidence, ModelError, Scales
from bfmix.jzs.family.proposal import SEGMENTS, Proposals
from bfmix.jzs.family.random_part import MAX_INFLATION, RandomPart, Unsuitable, find_anchor
from bfmix.jzs.family.stand_in import StandIn
from bfmix.jzs.family.survey import survey
from bfmix.jzs.family.weighing import Weighing
from bfmix.jzs.target import has_strata
from bfmix.models.effects import Effect
from bfmix.parallel import map_threads, threads

MAX_FIXED_COLUMNS = 250  # with more, the stand-in is hardly cheaper than the exact values
TRAPEZOID_SHARE = 0.01  # of the aim: the error that the sum over v may add
CHUNK_ROWS = 30_000 // SEGMENTS  # axes of all the models that are worked on together, which bounds their tables
# What the general sampler would spend on one model, which is therefore the limit here.
GENERAL_OVERHEAD = 1e8  # rough nanoseconds, where its first proposal fails too
GENERAL_POINTS = 4000  # at the usual aim
USUAL_AIM = 7e-4

Family = tuple[tuple[Effect, float], ...]
"""The terms that a family's models share: the random ones with their scales, and the covariates, which share a g."""


def family_of(model: Scales) -> Family:
    return tuple((effect, model[effect]) for effect in canonical(model) if effect.random or effect.pooled)


def separable_effects(design: Design) -> list[Effect]:
    """The fixed factor terms, simplest first, without those that the terms before them nearly span."""
    effects = [effect for effect in design.effects if not effect.random and not effect.pooled]
    effects = [effect for effect in effects if design.codings[effect].count <= MAX_FIXED_COLUMNS]
    counts = np.cumsum([1] + [design.codings[effect].count for effect in effects])
    effects = effects[: np.searchsorted(counts, MAX_FIXED_COLUMNS + 1, side="right") - 1]
    columns = np.concatenate([[design.gram.shape[0] - 2], *(design.columns[effect] for effect in effects)])
    gram = design.gram[columns][:, columns].toarray()
    unexplained = gram - np.outer(gram[0], gram[0]) / gram[0, 0]
    kept = []
    for effect, start, stop in zip(effects, counts, counts[1:], strict=False):
        block = unexplained[start:stop, start:stop]
        if np.linalg.eigvalsh(block)[0] > np.diag(gram)[start:stop].mean() / MAX_INFLATION:
            kept.append(effect)
            unexplained = unexplained - unexplained[:, start:stop] @ np.linalg.solve(block, unexplained[start:stop])
    return kept


def group_models(design: Design, models: Sequence[Scales]) -> tuple[list[Effect], dict[Family, list[int]]]:
    """The fixed terms of the stand-ins, and the positions of each family's models, in an order of their own.

    Left out are models that have nothing to share: those without a random term, and those of orthogonal designs.
    """
    wanted = [k for k, model in enumerate(models) if any(e.random for e in model) and not has_strata(design, model)]
    fixed = separable_effects(design) if wanted else []
    allowed = set(fixed)
    families: dict[Family, list[int]] = {}
    for position in sorted(wanted, key=lambda position: [models[position].get(effect, 0) for effect in fixed]):
        if all(effect.random or effect.pooled or effect in allowed for effect in models[position]):
            families.setdefault(family_of(models[position]), []).append(position)
    return fixed, dict(sorted(families.items(), key=lambda item: (-len(item[0]), item[0])))  # the slowest first


def build_stand_in(design: Design, fixed: Sequence[Effect], family: Family) -> StandIn | None:
    """None if the family does not suit one. Refusing its models is left to the general sampler."""
    try:
        part = RandomPart(design, [*fixed, *(effect for effect, _ in family)])
        return StandIn(part, find_anchor(part, np.array([scale for effect, scale in family if effect.random])))
    except (Unsuitable, ModelError, np.linalg.LinAlgError):
        return None


def weigh(stand_in: StandIn, models: Sequence[Scales], aim: float) -> tuple[Weighing | None, np.ndarray]:
    """The weighted points of some models of the family, and which of them met the aim."""
    scales = np.array([[model.get(axis[0], 0.0) for model in models] for axis in stand_in.part.evaluator.axes])
    try:
        members, peaks, places = survey(stand_in, scales)
    except np.linalg.LinAlgError:
        return None, np.zeros(len(models), dtype=bool)
    weighing = Weighing(Proposals(members, peaks, -math.log(TRAPEZOID_SHARE * min(aim, USUAL_AIM))), places)
    limit = (GENERAL_OVERHEAD + GENERAL_POINTS * stand_in.part.evaluator.cost) * max(USUAL_AIM / aim, 1)
    return weighing, weighing.refine(aim, limit)


def fit_families(
    design: Design, models: Sequence[Scales], aim: float, jobs: int | None, report: Callable[[int], None]
) -> dict[int, Evidence]:
    """The evidence, by position, for those merged models that this path can give to within `aim`.

    `report` gets the number of models finished, a chunk at a time.
    """
    fixed, families = group_models(design, models)
    reporting = threading.Lock()

    def fit_chunk(stand_in: StandIn, positions: list[int]) -> dict[int, Evidence]:
        weighing, met = weigh(stand_in, [models[position] for position in positions], aim)
        if weighing is None:
            return {}
        with reporting:
            report(int(met.sum()))
        rows = zip(
            positions,
            weighing.log_integrals.tolist(),
            weighing.errors.tolist(),
            weighing.points.tolist(),
            met,
            strict=True,
        )
        return {
            position: Evidence(value, error, "sampled", points) for position, value, error, points, ok in rows if ok
        }

    def fit_family(family: Family) -> list[dict[int, Evidence]]:
        stand_in, positions = build_stand_in(design, fixed, family), families[family]
        if stand_in is None:
            return []
        count = math.ceil(len(positions) * len(stand_in.part.evaluator.axes) / CHUNK_ROWS)
        chunks = [positions[start::count] for start in range(min(count, len(positions)))]
        return map_threads(partial(fit_chunk, stand_in), chunks)

    with threads(jobs), np.errstate(all="ignore"):  # far from its peak, a stand-in may give anything
        fitted = map_threads(fit_family, list(families))
    return {position: evidence for chunks in fitted for chunk in chunks for position, evidence in chunk.items()}
