"""The proposal of one model with several peaks: a mixture of the proposals around each.

Two peaks are common in crossed designs. If a model lacks a strong effect, either the participants' slopes or the items'
can take it over.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bfmix.jzs.family.coupling import EDGE
from bfmix.jzs.family.proposal import Points, Proposals
from bfmix.jzs.family.survey import Members, Places
from bfmix.jzs.sampled.sampling import UNCOVERED
from bfmix.logs import log_sum

MAX_PARTS = 6  # each adds to the cost of every point
LEAST_SHARE = 0.01  # of the points, added to each peak's so that the exact points reach it too
PILOT_POINTS = 1024
PILOTS = 2  # each corrects the peaks' shares


def _around_each(members: Members, centres: Places, cut: float) -> Proposals:
    """A proposal of one model around each of these centres, as if they were so many models."""
    count = len(centres.models)
    copies = replace(members, scales=np.repeat(members.scales, count, axis=1))
    return Proposals(copies, centres._replace(models=np.arange(count)), cut)


def _uncovered(members: Members, places: Places, cut: float) -> Places:
    """The places, heaviest first, that the proposals around heavier ones do not cover."""
    places = places.take(np.argsort(-places.log_masses, kind="stable"))
    proposals, count = _around_each(members, places, cut), len(places.models)
    chosen: list[int] = []
    covered = np.full(count, -np.inf)  # the log integrand as the chosen proposals have it
    for place in range(count):
        if places.heights[place] > covered[place] + UNCOVERED and len(chosen) < MAX_PARTS:
            chosen.append(place)
            density = proposals.log_density(np.full(count, place), places.t)
            covered = np.logaddexp(covered, density - density[place] + places.heights[place])
    return places.take(np.array(chosen))


class Blend(Proposals):
    """It acts as the proposal around the model's heaviest place, except in where its points fall."""

    def __init__(self, members: Members, places: Places, cut: float) -> None:
        """`members` is the one model, and `places` are where it needs points."""
        members = replace(members, ladder=members.ladder[-2:])  # a diagonal surface holds near one centre only
        self._parts = _around_each(members, _uncovered(members, places, cut), cut)
        super().__init__(members, self._parts.peaks.take(np.arange(1)), cut)
        count = len(self._parts.members)
        self._part_shares = np.full(count, 1 / count)

        uniform = np.random.default_rng(0).random((self.counts[0] + 1, PILOT_POINTS))
        for part in range(count):
            self._parts.couple(part, uniform)
        for _ in range(PILOTS):
            weights = [self.weights(self._draw_part(part, uniform), members.ladder[0]).sum() for part in range(count)]
            masses = self._part_shares * weights / (self._part_shares @ weights)
            self._part_shares = (masses + LEAST_SHARE) / (1 + count * LEAST_SHARE)
        self.outside = self._parts.outside[None] @ masses

    def couple(self, model: int, uniform: np.ndarray) -> None:
        """The parts are coupled already."""

    def _log_parts(self, t: np.ndarray) -> np.ndarray:
        """Each part's log density, as (parts, points)."""
        return np.array([self._parts.log_density(np.full(t.shape[1], k), t) for k in range(len(self._part_shares))])

    def _mixed(self, log_parts: np.ndarray) -> np.ndarray:
        return log_sum(log_parts + np.log(self._part_shares)[:, None], axis=0)

    def log_density(self, models: np.ndarray, t: np.ndarray) -> np.ndarray:
        return self._mixed(self._log_parts(t))

    def _draw_part(self, part: int, uniform: np.ndarray) -> Points:
        """Points of one part, each weighed as a draw from the whole mixture."""
        _, t, v, log_ratios = self._parts.draw(np.array([part]), [uniform])
        log_parts, residuals = self._log_parts(t[:, 0]), self._parts.peaks.residual
        v = v + np.log(residuals[0] / residuals[part])
        return Points(np.zeros(1, dtype=int), t, v, log_ratios + log_parts[part] - self._mixed(log_parts))

    def draw(self, models: np.ndarray, uniform: Sequence[np.ndarray]) -> Points:
        """The first uniform number picks the part, and then v within it."""
        (numbers,), ends = uniform, np.cumsum(self._part_shares)
        chosen = np.searchsorted(ends[:-1], numbers[0])
        shape = 1, len(chosen)
        points = Points(models, np.empty((len(self.members.scales), *shape)), np.empty(shape), np.empty(shape))
        for part in np.unique(chosen).tolist():
            rescaled = numbers[:, chosen == part]
            rescaled[0] = (1 - (ends[part] - rescaled[0]) / self._part_shares[part]).clip(EDGE, 1 - EDGE)
            for field, drawn in zip(points[1:], self._draw_part(part, rescaled)[1:], strict=True):
                field[..., chosen == part] = drawn
        return points
