"""Weighted points from one model's posterior of t, by way of a stand-in."""

import math

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import Scales
from bfmix.jzs.family.grouping import (
    common_stand_in,
    families_to_try,
    family_stand_in,
    scales_on,
    serves,
    suits_a_family,
)
from bfmix.jzs.family.proposal import Proposals
from bfmix.jzs.family.stand_in import StandIn
from bfmix.jzs.family.survey import survey
from bfmix.jzs.family.weighing import COORDINATE_COST, Weighing
from bfmix.jzs.sobol import SCRAMBLES, Sobol

CUT = 12  # the levels of v leave out exp(-12) of the posterior
TRIAL_WORK = 2e7  # rough nanoseconds within which the proposal must show that it reaches all the mass
CHECKS = 8  # exact points that are compared with the stand-in
MAX_MISS = 0.01  # in the SD of the log density; it moves no posterior mean by more than this share of its SD
POOL_WORK = 2e6  # rough nanoseconds for one set of points ...
POOL_RANGE = 32, 256  # ... within this range of points a scramble; with fewer, resampling would favour the proposal

_MODEL = np.zeros(1, dtype=int)  # the proposals here are of one model


class FamilyPoints:
    """A source of points on the axes of `evaluator`, which may have terms that the model lacks: there t is -inf."""

    def __init__(self, proposals: Proposals, exact_weights: bool) -> None:
        stand_in = proposals.members.stand_in
        self.evaluator = stand_in.part.evaluator
        self.centre = proposals.peaks.t[:, 0]
        self._proposals = proposals
        self._surface = proposals.members.ladder[-1 if exact_weights else -2]
        affordable = POOL_WORK / SCRAMBLES / (self._surface.cost + COORDINATE_COST * proposals.counts[0])
        self._per_scramble = 2 ** round(math.log2(np.clip(affordable, *POOL_RANGE)))

    @classmethod
    def of(cls, design: Design, model: Scales, aim: float) -> "FamilyPoints | None":
        """None unless a stand-in gives the model's integral to within `aim`, which shows that its points are sound."""
        if not suits_a_family(design, model):
            return None
        common = common_stand_in(design)
        if common and serves(common, model) and (source := cls._on(common, model, aim)):
            return source
        for family in families_to_try(model):
            if (stand_in := family_stand_in(design, family)) and (source := cls._on(stand_in, model, aim)):
                return source
        return None

    @classmethod
    @np.errstate(all="ignore")
    def _on(cls, stand_in: StandIn, model: Scales, aim: float) -> "FamilyPoints | None":
        try:
            members, peaks, places = survey(stand_in, scales_on(stand_in, [model]))
        except np.linalg.LinAlgError:
            return None
        proposals = Proposals(members, peaks, CUT)
        if not Weighing(proposals, places, rungs=len(members.ladder) - 1).refine(aim, TRIAL_WORK)[0]:
            return None
        points = proposals.draw(_MODEL, [np.random.default_rng(0).random((proposals.counts[0] + 1, CHECKS))])
        interpolated, exact = (proposals.weights(points, surface) for surface in members.ladder[-2:])
        return cls(proposals, exact_weights=not np.log(exact / interpolated).std() < MAX_MISS)

    @np.errstate(all="ignore")
    def __call__(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """New points as (scrambles, points, axes), and their log weights."""
        uniform = Sobol(self._proposals.counts[0] + 1, rng).points(0, self._per_scramble)
        points = self._proposals.draw(_MODEL, [np.concatenate(uniform).T])
        t = np.where(self._proposals.members.scales > 0, points.t[:, 0], -np.inf).T
        log_weights = np.log(self._proposals.weights(points, self._surface))
        return t.reshape(SCRAMBLES, self._per_scramble, -1), log_weights.reshape(SCRAMBLES, -1)
