"""Each model's integral: that of the cheapest surface from many points, times a correction for each rung above it.

    integral of S = integral of the stand-in  x  the posterior mean, under the stand-in, of S / stand-in

This holds however poor the stand-in is. Each factor is a mean over independent scrambles, so its error is measured.
Every model has points of its own, and the errors of different models are independent.
"""

import math
import zlib
from functools import lru_cache
from itertools import compress

import numpy as np

from bfmix.jzs.family.proposal import Proposals
from bfmix.jzs.family.survey import Places
from bfmix.jzs.sampled.sampling import POINTS_EXPONENT
from bfmix.jzs.sobol import CAUTION, MAX_POINTS, SCRAMBLES, Sobol

CHEAPEST_START, MIDDLE_START, EXACT_START = 16, 4, 2  # points a scramble with which each rung begins
COSTLY = 2e6  # rough nanoseconds a point, above which a rung begins with one point a scramble
WIDE_SHARE = 0.25  # of the points, which are pushed into the tails
WIDENING = 2.5  # their tail probabilities get the power 1 + 2.5 / sqrt(axes); more would lose them all in many axes
FEW_POINTS = 16  # the spread of n points is taken 1 + 16 / n times, since a few points can miss the tails
UNEVEN = 0.004  # an error after the first points that makes a pilot for a coupling worth its cost
PILOT_POINTS = 64  # a scramble
MANY_POINTS = 30  # on one place; its mass is only a guess, so this has a wide margin
UNREACHED_WEIGHT = 3  # a place is unreached if its points would have this many times the mean weight ...
UNREACHED_SHARE = 0.3  # ... and its share of the mass is over this many aims
TRIAL_SHARE = 0.1  # of the allowed work that is done before a forecast may give up
OUTSIDE_SHARE = 0.1  # of the aim, which the mass beyond a proposal's reach may take; more points do not lessen it
COORDINATE_COST = 40  # rough nanoseconds to draw one coordinate
BATCH_COORDINATES = 40_000  # at a time, to stay in the cache


def _widened(seed: int, dimensions: int, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """Sobol points as (dimensions, points), some pushed towards the corners of the cube; and 1 over their density.

    What a cheaper surface misses lies where several axes are far out at once, and plain points rarely go there. One
    more coordinate chooses the points, whose tail probabilities are then raised to a power.
    """
    cubes = Sobol(dimensions + 1, np.random.default_rng(seed)).points(start, stop)
    uniform = np.ascontiguousarray(cubes.reshape(-1, dimensions + 1).T)
    chosen, points = uniform[0] < WIDE_SHARE, uniform[1:] - 0.5
    power = 1 + WIDENING / math.sqrt(len(points))
    log_tails = np.log(1 - 2 * np.abs(points)) * np.where(chosen, power, 1)
    log_wide = (1 / power - 1) * log_tails.sum(axis=0) - len(points) * math.log(power)
    points = 0.5 + np.copysign(np.expm1(log_tails), points) * (0.5 - 1e-14)
    return points, 1 / (1 - WIDE_SHARE + WIDE_SHARE * np.exp(log_wide))


# Simulated data sets and sequential looks need the same first points again and again.
_first_widened = lru_cache(maxsize=512)(_widened)


class Tally:
    """One factor of each model's integral: the sum of the weights on one rung over that on the rung below.

    Below the cheapest surface comes the proposal itself, whose integral is 1.
    """

    def __init__(self, proposals: Proposals, rung: int) -> None:
        self.proposals, self.rung = proposals, rung
        ladder, models = proposals.members.ladder, len(proposals.members)
        self._surfaces = ladder[max(rung - 1, 0) : rung + 1][::-1]
        self._start = EXACT_START if rung == len(ladder) - 1 else MIDDLE_START if rung else CHEAPEST_START
        if ladder[rung].cost > COSTLY and rung:
            self._start = 1
        self.cost = sum(surface.cost for surface in self._surfaces) + COORDINATE_COST * proposals.counts
        self._seeds = [self._seed(model) for model in range(models)]
        self.drawn = np.zeros(models, dtype=int)  # points a scramble
        self._sums = np.zeros((2, models, SCRAMBLES))  # of the weights, and of those on the rung below
        self._half_spread = np.zeros(models)  # the spread as it was with half the points
        self._pull = np.zeros(models)  # the most that one point has moved the sum

    def _seed(self, model: int) -> int:
        """That of the scrambles, which depends on the model's terms alone."""
        members = self.proposals.members
        terms = compress(members.stand_in.part.names, members.scales[:, model].tolist())
        return zlib.crc32(repr((list(terms), self.rung)).encode())

    @property
    def points(self) -> np.ndarray:
        return self.drawn * SCRAMBLES

    @property
    def ratio(self) -> np.ndarray:
        return self._sums[0].sum(axis=1) / self._sums[1].sum(axis=1)

    @property
    def _spread(self) -> np.ndarray:
        deviations = self._sums[0] - self.ratio[:, None] * self._sums[1]
        return np.sqrt(np.square(deviations).sum(axis=1) * SCRAMBLES / (SCRAMBLES - 1))

    @property
    def error(self) -> np.ndarray:
        """The standard error of the log ratio, with the guards of `sampled.estimator`."""
        spread = np.maximum(np.maximum(self._spread, self._half_spread), self._pull)
        return CAUTION * (1 + FEW_POINTS / self.points) * spread / self._sums[0].sum(axis=1)

    def double(self, models: np.ndarray) -> None:
        """Double the points of these models, or draw their first ones."""
        before = self.drawn[models]
        if before.any():
            self._half_spread[models] = self._spread[models]
        for start in sorted(set(before.tolist())):
            alike, stop = models[before == start], 2 * start or self._start
            room = max(BATCH_COORDINATES // (SCRAMBLES * int(self.proposals.counts[alike].max())), 1)
            step = min(stop - start, 2 ** int(math.log2(room)))
            for first in range(0, len(alike), room // step):
                for position in range(start, stop, step):
                    self._add(alike[first : first + room // step], position, position + step)
            self.drawn[alike] = stop

    def _add(self, models: np.ndarray, start: int, stop: int) -> None:
        widened, axes = _widened if start else _first_widened, self.proposals.counts.tolist()
        uniform, thinning = zip(*(widened(self._seeds[k], axes[k] + 1, start, stop) for k in models), strict=True)
        drawn = self.proposals.draw(models, uniform)
        weights = [self.proposals.weights(drawn, surface) for surface in self._surfaces]
        upper, lower = weights[0] * thinning, weights[1] * thinning if self.rung else np.array(thinning)
        self._sums[:, models] += np.array([upper, lower]).reshape(2, len(models), SCRAMBLES, -1).sum(axis=3)
        pull = np.abs(upper - self.ratio[models, None] * lower).max(axis=1)
        self._pull[models] = np.maximum(self._pull[models], pull)


class Weighing:
    """The integrals of some models of a family, with a tally for each rung of their ladder."""

    def __init__(self, proposals: Proposals, places: Places, rungs: int | None = None) -> None:
        """With `rungs`, they are the integrals of the last of so many surfaces."""
        self.proposals = proposals
        self.tallies = [Tally(proposals, rung) for rung in range(rungs or len(proposals.members.ladder))]
        self.tallies[0].double(np.arange(len(proposals.members)))
        if len(uneven := np.flatnonzero(self.tallies[0].error > UNEVEN)):
            for model in uneven.tolist():
                pilot = Sobol(proposals.counts[model] + 1, np.random.default_rng(0)).points(0, PILOT_POINTS)
                proposals.couple(model, np.concatenate(pilot).T)
            self.tallies[0] = Tally(proposals, 0)
        for tally in self.tallies:
            tally.double(np.flatnonzero(tally.drawn == 0))
        # Each place's share of the mass, and how many times the mean weight its points would have.
        self._places = places.models
        self._shares = np.exp(places.log_masses - proposals.peaks.log_masses[places.models])
        log_weights = places.heights - proposals.log_density(places.models, places.t)
        self._weights = np.fmax(np.exp(log_weights - self.log_integrals[places.models]), 1)
        self._floor = np.hypot(proposals.outside, proposals.members.stand_in.rounding)

    @property
    def log_integrals(self) -> np.ndarray:
        return self.proposals.peaks.log_masses + np.log([tally.ratio for tally in self.tallies]).sum(axis=0)

    @property
    def points(self) -> np.ndarray:
        return np.sum([tally.points for tally in self.tallies], axis=0)

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(self._variances().sum(axis=0) + self._floor**2)

    def _variances(self) -> np.ndarray:
        """What each rung adds to the variance of each log integral, as (rungs, models)."""
        variances = np.square([tally.error for tally in self.tallies])
        # Where a place has more mass than the proposal gives it, the excess adds the variance that its points would
        # show, or counts in full if none is likely to fall there. Once many do, the spread shows it anyway.
        points, excess = self.tallies[0].points[self._places], self._shares * (1 - 1 / self._weights)
        unseen = np.exp(-points * self._shares / self._weights / MANY_POINTS)
        np.add.at(variances[0], self._places, unseen * excess * np.minimum(excess, (self._weights - 1) / points))
        return variances

    def unreached(self, aim: float) -> np.ndarray:
        """Which places have mass that matters, and that the proposal lacks."""
        return (self._weights > UNREACHED_WEIGHT) & (self._shares > UNREACHED_SHARE * aim)

    def abandon_remote(self, aim: float, limit: float) -> None:
        """Give up the models with an unreached place whose variance would take over `limit` nanoseconds to bear."""
        work = self._shares * self._weights / aim**2 * self.tallies[0].cost[self._places]
        self._floor[self._places[self.unreached(aim) & (work > limit)]] = np.inf

    def refine(self, aim: float, limit: float) -> np.ndarray:
        """Double the points where that helps most. Returns which models met the aim within `limit` nanoseconds."""
        hopeful = self._floor < OUTSIDE_SHARE * aim
        while True:
            variances, points = self._variances(), np.array([tally.points for tally in self.tallies])
            work = points * [tally.cost for tally in self.tallies]
            forecast = (work * np.maximum(variances / aim**2, 1) ** (POINTS_EXPONENT / 2)).sum(axis=0)
            hopeful &= np.isfinite(forecast) & ((forecast < limit) | (work.sum(axis=0) < TRIAL_SHARE * limit))
            hopeful &= points.max(axis=0) < MAX_POINTS * SCRAMBLES
            wanting = hopeful & (variances.sum(axis=0) + self._floor**2 > aim**2)
            if not wanting.any():
                return hopeful
            best = (variances / work).argmax(axis=0)
            for tally in self.tallies:
                tally.double(np.flatnonzero(wanting & (best == tally.rung)))
