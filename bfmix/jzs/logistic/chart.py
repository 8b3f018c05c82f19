"""The sites and the posterior of t along each axis through one centre.

The sites are matched at a few *knots* on each axis. Elsewhere the changes along the axes are taken to add up. That
gives sites at any t for the price of one matrix product, and a density of t with independent axes, which serves in a
`Surrogate` as a `Patch` does for a normal response. Where the sites change much along two axes at once, the sum is
only a start, and they are matched anew.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from bfmix.jzs.logistic.regression import Regression
from bfmix.jzs.logistic.search import log_height
from bfmix.jzs.logistic.sites import LEAST_PRECISION, Match, Shape, correct, settle
from bfmix.jzs.logistic.stand_in import Sites
from bfmix.jzs.prior import log_prior

# The steps in t from one knot to the next.
FIRST_STEP = 1.7  # posterior SDs ...
MAX_FIRST_STEP = 1.5  # ... but no more than this
GROWTH = 1.6  # of each further step; three or four then reach the end of most axes
MAX_STEP = 6  # in the tails, where the log likelihood is nearly straight
MAX_MOVING_STEP = 2.5  # while the sites are changing, as under separation
MOVING = 0.5  # the change in some log precision from which they count as changing
CUT = 10  # fall in log density at which an axis ends; the wide part of the proposal covers the rest
LAST_KNOT = 30  # above the centre and the prior's peak; the prior leaves exp(-15) beyond it
MAX_LOADINGS = 3_000_000  # cells times dense coefficients; past that the shape is costly, and the centre's serves

# The product of the changes in the sites' log precisions along two axes, summed over all pairs, above which the changes
# no longer add up. Ordinary data stay well below it.
INTERPLAY = 0.25

BINS = 48  # of constant density between two knots, so that the density is within about 1% of its curve
SCORE_RANGE = (0.003, 0.997)  # of the CDF; the control variates stay constant beyond, where few points fall
OUTSIDE = -1e300  # the log density beyond the knots; finite, so that sums of logs stay defined


class Profile:
    """A density of one t, constant within bins. Arrays over the bins have one more at each end for all beyond."""

    def __init__(self, knots: Sequence[Match], axis: int, scale: float) -> None:
        self.knots = np.array([knot.t[axis] for knot in knots])
        height, slope = np.array([(knot.log_likelihood, knot.slope[axis]) for knot in knots]).T[:, :, None]
        # Between knots, the log likelihood is the cubic with their heights and slopes.
        u, gap = (np.arange(BINS) + 0.5) / BINS, np.diff(self.knots)[:, None]
        curve = height[:-1] + u * u * (3 - 2 * u) * np.diff(height, axis=0)
        curve += gap * u * (1 - u) * ((1 - u) * slope[:-1] - u * slope[1:])
        self.edges = np.append(self.knots[:-1, None] + gap * np.arange(BINS) / BINS, self.knots[-1])
        middles = (self.edges[1:] + self.edges[:-1]) / 2
        logs = curve.ravel() + log_prior(middles, scale)

        masses = np.exp(logs - logs.max()) * np.diff(self.edges)
        self.log_mass = logs.max() + math.log(masses.sum())
        masses /= masses.sum()
        self.cdf = np.append(0, np.cumsum(masses))
        self.log_density = np.concatenate([[OUTSIDE], logs - self.log_mass, [OUTSIDE]])
        self.mean = masses @ middles
        self.variance = masses @ (middles - self.mean) ** 2

        # Control variates: the normal score and its square, each with mean 0 and variance 1.
        score = ndtri(((self.cdf[1:] + self.cdf[:-1]) / 2).clip(*SCORE_RANGE))
        features = np.array([score, score**2])
        features -= (features @ masses)[:, None]
        self.features = np.zeros((2, len(masses) + 2))
        self.features[:, 1:-1] = features / np.sqrt(features**2 @ masses + np.finfo(float).tiny)[:, None]

    def bins(self, t: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, t)

    def shares(self, t: np.ndarray) -> np.ndarray:
        """The weight of each knot in the linear interpolation at each value, as (knots, values)."""
        numbers = np.arange(len(self.knots))
        return (1 - np.abs(np.interp(t, self.knots, numbers) - numbers[:, None])).clip(min=0)


class Chart:
    """The sites and a density of t around one centre. `log_mass` is its guess at the integral there."""

    def __init__(self, regression: Regression, scales: np.ndarray, centre: Match) -> None:
        self.centre, self.axes = centre, len(scales)
        self._regression = regression
        self.lines = lines = self._scan(scales)
        self._profiles = [Profile(line, axis, scales[axis]) for axis, line in enumerate(lines)]
        # The first axis holds the fields themselves, and the others their changes from the centre.
        table = np.array([self._fields(knot) for line in lines for knot in line])
        table[len(lines[0]) :] -= self._fields(centre)
        self._table = table.T
        self._changes = [np.array([_change(centre, knot) for knot in line]) for line in lines]

        self.log_mass = sum(profile.log_mass for profile in self._profiles) - (self.axes - 1) * centre.log_likelihood
        self.mean = np.array([profile.mean for profile in self._profiles])
        self.covariance = np.diag([profile.variance for profile in self._profiles])
        first, second = np.triu_indices(2 * self.axes, 1)
        wanted = (first < self.axes) & (second != first + self.axes)
        self._pairs = first[wanted], second[wanted]
        self.control_means = np.zeros(2 * self.axes + wanted.sum())

    def _scan(self, scales: np.ndarray) -> list[list[Match]]:
        """The knots of each axis in order. They are found by stepping outwards, in all directions at once."""
        rays = {(axis, sign): [self.centre] for axis in range(self.axes) for sign in (-1, 1)}
        steps = {(axis, sign): min(FIRST_STEP * self.centre.width[axis], MAX_FIRST_STEP) for axis, sign in rays}
        last = LAST_KNOT + np.maximum(2 * np.log(scales), self.centre.t).clip(min=0)
        shaped = self._regression.size.cells * self._regression.dense <= MAX_LOADINGS
        while steps:
            t = [rays[axis, sign][-1].t + sign * step * np.eye(self.axes)[axis] for (axis, sign), step in steps.items()]
            guesses = [self._continued(rays[ray], step) for ray, step in steps.items()]
            for ray, knot in zip(list(steps), settle(self._regression, t, guesses, shaped), strict=True):
                moving = np.abs(np.log(knot.sites.precision / rays[ray][-1].sites.precision)).max() > MOVING
                steps[ray] = min(GROWTH * steps[ray], MAX_MOVING_STEP if moving else MAX_STEP)
                rays[ray].append(knot)
                highest = max(log_height(earlier, scales) for earlier in rays[ray])
                if log_height(knot, scales) < highest - CUT or (knot.t > last).any():
                    del steps[ray]
        return [rays[axis, -1][:0:-1] + rays[axis, 1] for axis in range(self.axes)]

    def _continued(self, ray: Sequence[Match], step: float) -> Sites:
        """A guess at the sites one step further along a ray: they go on changing as they did."""
        if len(ray) == 1:
            return ray[0].sites
        before, last = self._fields(ray[-2]), self._fields(ray[-1])
        share = min(step / np.abs(ray[-1].t - ray[-2].t).max(), 1)
        return self._unfold((last + share * (last - before))[:, None])[0].take(0)

    def _fields(self, match: Match) -> np.ndarray:
        """The sites and the shape, in a form that is nearly linear in t.

        A site becomes its log precision, and the distance of its peak from the centre's log odds in its own SDs.
        """
        shape = match.shape or self.centre.shape
        assert shape is not None
        precision, shift = match.sites
        distance = (shift - precision * self.centre.log_odds) / np.sqrt(precision)
        return np.concatenate([np.log(precision), distance, *shape])

    def _unfold(self, fields: np.ndarray) -> tuple[Sites, Shape]:
        """The reverse of `_fields`, for a batch."""
        cells, dense = len(self._regression.trials), self._regression.dense
        highest = np.log(self._regression.trials / 4)[:, None]
        root = np.exp(fields[:cells].clip(math.log(LEAST_PRECISION), highest) / 2)
        shift = root * (fields[cells : 2 * cells] + root * self.centre.log_odds[:, None])
        return Sites(root * root, shift), Shape(fields[-2 * dense : -dense], fields[-dense:])

    def at(self, t: np.ndarray) -> tuple[Sites, Shape]:
        """The sites and the shape at t, which is (axes, points). Beyond the last knots they stay as they are."""
        shares = [profile.shares(values) for profile, values in zip(self._profiles, t, strict=True)]
        sites, shape = self._unfold(self._table @ np.concatenate(shares))
        changes = np.array([at_knots @ share for at_knots, share in zip(self._changes, shares, strict=True)])
        interplay = (changes.sum(axis=0) ** 2 - np.square(changes).sum(axis=0)) / 2
        correct(self._regression, t, sites, shape, np.flatnonzero(interplay > INTERPLAY))
        return sites, shape

    # What a `Surrogate` needs. Here t is (points, axes).

    def sample(self, uniform: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(uniform[:, k], p.cdf, p.edges) for k, p in enumerate(self._profiles)])

    def log_density(self, t: np.ndarray) -> np.ndarray:
        return np.sum([p.log_density[p.bins(t[:, k])] for k, p in enumerate(self._profiles)], axis=0)

    def controls(self, t: np.ndarray) -> np.ndarray:
        """(controls, points): functions whose mean under this density is 0."""
        by_axis = [profile.features[:, profile.bins(t[:, k])] for k, profile in enumerate(self._profiles)]
        features = np.stack(by_axis, axis=1).reshape(2 * self.axes, len(t))
        return np.concatenate([features, features[self._pairs[0]] * features[self._pairs[1]]])

    def distance(self, t: np.ndarray) -> np.ndarray:
        """The squared distance of each point from the centre, in SDs."""
        return np.square(t - self.centre.t) @ (1 / np.diag(self.covariance))


def _change(centre: Match, knot: Match) -> float:
    """The root mean square change in the sites' log precisions, with each cell weighted by its leverage."""
    leverage = centre.sites.precision * centre.sd**2 + knot.sites.precision * knot.sd**2
    return math.sqrt(np.average(np.log(knot.sites.precision / centre.sites.precision) ** 2, weights=leverage))
