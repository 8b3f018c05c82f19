"""Integrate the models that suit a stand-in, a chunk of them at a time."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import Evidence, Scales
from bfmix.jzs.family.blend import Blend
from bfmix.jzs.family.grouping import (
    Family,
    common_stand_in,
    families_to_try,
    family_stand_in,
    scales_on,
    serves,
    suits_a_family,
)
from bfmix.jzs.family.proposal import Proposals
from bfmix.jzs.family.stand_in import StandIn
from bfmix.jzs.family.survey import Places, survey
from bfmix.jzs.family.weighing import Weighing
from bfmix.jzs.memory import keep_freed_memory
from bfmix.jzs.sampled.sampling import USUAL_AIM, WORK_LIMIT
from bfmix.parallel import map_threads, threads

TRAPEZOID_SHARE = 0.01  # of the aim: the error that the sum over v may add
BLEND_EXACT_POINTS = 128  # at least, so that some fall on a small peak, where the stand-in may be off by more
CHUNK_ROWS = 500  # axes of all the models that are worked on together, which bounds their tables
# The work allowed for one model at the usual aim, in rough nanoseconds, is what the next path would spend on it.
COMMON_LIMIT = 2e7  # on the common stand-in
REMOTE_LIMIT = 1e8  # for reaching a remote place without a blend
GENERAL_OVERHEAD, GENERAL_POINTS = 1e8, 4000  # on its family's: the general sampler's, with a poor first proposal
GENERAL_AXIS_PAIR = 1.5e6  # which that sampler's search and patches add, times the square of the number of axes


def _evidence(weighing: Weighing, aim: float, limit: float) -> list[Evidence | None]:
    met = weighing.refine(aim, min(limit * max(USUAL_AIM / aim, 1), WORK_LIMIT))
    rows = zip(weighing.log_integrals.tolist(), weighing.errors.tolist(), weighing.points.tolist(), met, strict=True)
    return [Evidence(log_bf, error, "sampled", points) if is_met else None for log_bf, error, points, is_met in rows]


def _weighing_of(blend: Blend, places: Places) -> Weighing:
    weighing = Weighing(blend, places._replace(models=np.zeros_like(places.models)))
    while weighing.tallies[-1].points[0] < BLEND_EXACT_POINTS:
        weighing.tallies[-1].double(np.arange(1))
    return weighing


def weigh(stand_in: StandIn, models: Sequence[Scales], aim: float, limit: float) -> list[Evidence | None]:
    """The evidence for each of some models, or None where it cannot meet the aim within the limit."""
    try:
        members, peaks, places = survey(stand_in, scales_on(stand_in, models))
    except np.linalg.LinAlgError:
        return [None] * len(models)
    cut = -math.log(TRAPEZOID_SHARE * min(aim, USUAL_AIM))
    weighing = Weighing(Proposals(members, peaks, cut), places)

    # A model with mass that one peak's proposal would take long to reach gets a blend of several.
    unreached = weighing.unreached(aim)
    weighing.abandon_remote(aim, min(limit, REMOTE_LIMIT))
    results = _evidence(weighing, aim, limit)
    for model in np.unique(places.models[unreached]).tolist():
        if results[model] is None:
            of_model = places.models == model
            centres = places.take(of_model & (unreached | (places.log_masses == peaks.log_masses[model])))
            blend = Blend(replace(members, scales=members.scales[:, [model]]), centres, cut)
            (results[model],) = _evidence(_weighing_of(blend, places.take(of_model)), aim, limit)
    return results


def fit_families(
    design: Design, models: Sequence[Scales], aim: float, jobs: int | None, report: Callable[[int], None]
) -> dict[int, Evidence]:
    """The evidence, by position, for those merged models that this path can give to within `aim`.

    `report` gets the number of models finished, a chunk at a time.
    """
    keep_freed_memory()
    evidence_at: dict[int, Evidence] = {}
    recording = threading.Lock()

    def fit_chunk(stand_in: StandIn, limit: float, positions: list[int]) -> None:
        results = weigh(stand_in, [models[position] for position in positions], aim, limit)
        finished = {position: evidence for position, evidence in zip(positions, results, strict=True) if evidence}
        with recording:
            evidence_at.update(finished)
            report(len(finished))

    def fit_on(stand_in: StandIn, limit: float, positions: list[int]) -> None:
        count = min(math.ceil(len(positions) * len(stand_in.part.evaluator.axes) / CHUNK_ROWS), len(positions))
        map_threads(partial(fit_chunk, stand_in, limit), [positions[start::count] for start in range(count)])

    def fit_family(family_and_positions: tuple[Family, list[int]]) -> None:
        family, positions = family_and_positions
        if stand_in := family_stand_in(design, family):
            evaluator = stand_in.part.evaluator
            overhead = max(GENERAL_OVERHEAD, GENERAL_AXIS_PAIR * len(evaluator.axes) ** 2)
            fit_on(stand_in, overhead + GENERAL_POINTS * evaluator.cost, positions)

    # The chunks must not depend on the order in which the models were given.
    suited = [position for position, model in enumerate(models) if suits_a_family(design, model)]
    suited.sort(key=lambda position: sorted(models[position].items()))
    with threads(jobs), np.errstate(all="ignore"):  # far from its peak, a stand-in may give anything
        if suited and (common := common_stand_in(design)):
            fit_on(common, COMMON_LIMIT, [position for position in suited if serves(common, models[position])])
        untried = {position: families_to_try(models[position]) for position in suited if position not in evidence_at}
        while waiting := [position for position in untried if untried[position] and position not in evidence_at]:
            families: dict[Family, list[int]] = {}
            for position in waiting:
                families.setdefault(untried[position].pop(0), []).append(position)
            # The slowest come first, so that the threads end together.
            map_threads(fit_family, sorted(families.items(), key=lambda item: len(item[0]), reverse=True))
    return evidence_at
