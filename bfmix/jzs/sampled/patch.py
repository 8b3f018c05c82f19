"""A proposal that takes L and Q as sums of one-axis curves through one centre.

With v the log precision, exp(-L/2) Q^-a is proportional to the integral of exp(a v - L/2 - a e^v Q) over v. Given v,
its axes are then independent. On a grid of v it is a mixture of products of piecewise exponential
densities, so it is sampled by inverse CDFs, and its density and moments are known exactly.
"""

import math
from functools import cache

import numpy as np

from bfmix.jzs.prior import log_prior
from bfmix.jzs.sampled.peaks import Peak
from bfmix.jzs.target import Target
from bfmix.logs import log_sum

# The offsets from the centre at which each axis is evaluated. They stay dense far upwards, because a small prior
# scale holds the centre well below the g's at which L and Q begin to move.
_NEAR = 0.3
SCAN = np.array(
    [-22, -16, -11.5, -8, -5.7, -4, -2.7, -1.7, -0.9, -_NEAR, 0, _NEAR, 0.9, *np.arange(1.7, 14), 16, 19, 22]
)
_MIDDLE = int(np.searchsorted(SCAN, 0))
CUT = 13.0  # fall in log density at which the grid of v ends

# The grid along each axis, between whose nodes the log density is linear.
FINE_WIDTHS = 2  # the nodes are evenly spaced for this many posterior SDs from the centre
NODES_PER_WIDTH = 16  # over both sides: 8 nodes to an SD leave the log density 0.002 from its curve
EXTRA_NODES = 40  # for the tails of a broad axis
MAX_NODES = 800  # bounds the memory where a narrow axis drifts far with v

# The coarse table that finds the range of v.
COARSE_LEVELS = 25
COARSE_NODES = 64
COARSE_WIDTHS = 3
MAX_V_OFFSET = 8  # the range reaches this far from the centre ...
MAX_V_STEPS = 30  # ... or this many SDs of v
MAX_V_STEP = 0.7  # with few rows, v is skewed and needs a step below its SD

# How far a patch's log mass may exceed the normal approximation's, which skew and heavy tails make too low.
MASS_ALLOWANCE = 2
MASS_ALLOWANCE_PER_AXIS = 0.4
SHRINKAGE_RANGE = (0.1, 0.9)  # outside it, the control variate would vary only far out in a tail
MAX_QUADRATIC_AXES = 16  # with more, products with quadratic features would be too many to compute


def _kernel(offsets: np.ndarray) -> np.ndarray:
    """The basis for interpolation: a constant and curves log(1 + g lambda), whose sums make up both L and log Q."""
    curves = np.log(np.exp(offsets)[..., None] + np.exp(SCAN))
    return np.concatenate([curves, np.ones_like(curves[..., :1])], axis=-1)


@cache
def _interpolator() -> np.ndarray:
    """The matrix that turns values at `SCAN` into coefficients of the kernel's curves."""
    return np.linalg.pinv(_kernel(SCAN), rcond=1e-13)


def _scan(target: Target, centre: np.ndarray) -> tuple[float, float, np.ndarray]:
    """L and Q at the centre, and the changes in L and log Q along each axis, as (axes, offsets, 2)."""
    values = target.values(centre + SCAN[:, None] * np.eye(len(target))[:, None])
    log_det, residual = values.log_det[0, _MIDDLE], values.residual[0, _MIDDLE]
    curves = np.stack([values.log_det - log_det, np.log(values.residual / residual)], axis=-1)
    for axis, node in np.argwhere(np.isnan(curves[:, _MIDDLE + 1 :, 0])) + np.array([0, _MIDDLE + 1]):
        # Where rounding has taken over, L goes on rising at its last slope, and Q stays.
        before, last = curves[axis, node - 2 : node]
        slope = (last[0] - before[0]) / (SCAN[node - 1] - SCAN[node - 2])
        curves[axis, node] = last[0] + slope * (SCAN[node] - SCAN[node - 1]), last[1]
    return log_det, residual, np.nan_to_num(curves, nan=10)


def interpolate_scan(curves: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """L and log Q at offsets (axes, points). Both are monotone, so they must lie between their scanned neighbours."""
    after = np.searchsorted(SCAN, offsets).clip(1, len(SCAN) - 1)
    left, right = (curves[np.arange(len(curves))[:, None], node] for node in (after - 1, after))
    smooth = _kernel(offsets) @ (_interpolator() @ curves)
    return np.moveaxis(smooth.clip(np.minimum(left, right), np.maximum(left, right)), 2, 0)


def _run_around(heights: np.ndarray, middle: int) -> slice:
    """The hill that holds `middle`, down to `CUT` below its top. Far away the sum for Q can turn negative."""
    top = middle
    for direction in (1, -1):
        while 0 <= top + direction < len(heights) and heights[top + direction] > heights[top]:
            top += direction
    if top in (0, len(heights) - 1):
        return slice(middle - 3, middle + 4)
    ends = []
    for direction in (-1, 1):
        end = top
        while 0 <= end + direction < len(heights) and heights[top] - CUT < heights[end] >= heights[end + direction]:
            end += direction
        ends.append(end)
    return slice(ends[0], ends[1] + 1)


def precision_step(target: Target) -> float:
    """The SD of v given t, which is a fine enough step for a grid of v."""
    return min(math.sqrt(2 / target.df), MAX_V_STEP)


class Patch:
    """The density that the one-axis curves through a peak give. `log_mass` is its guess at the peak's integral."""

    def __init__(self, target: Target, peak: Peak, v: np.ndarray | None = None) -> None:
        """`v` is the evenly spaced grid to use. Without it the patch finds its own."""
        self.centre, self.shape, self.axes = peak.t, target.df / 2, len(target)
        self._scales = target.scales
        log_det, residual, self._curves = _scan(target, peak.t)
        step = precision_step(target)
        # From here on, v is measured from its peak at the centre.
        if v is None:
            self._v, drift = self._find_range(peak, step)
        else:
            self._v, drift = v + math.log(residual), np.ptp(v) / 4
        # All g's drift with v, so their grids must stay fine over that range.
        reach = FINE_WIDTHS * np.maximum(peak.width, drift)
        widths = (reach / peak.width * np.arcsinh(SCAN[-1] / reach)).max()
        self._lay_grid(reach, min(int(widths * NODES_PER_WIDTH) + EXTRA_NODES, MAX_NODES))

        self._masses, heights = self._tabulate(self._v)
        self._normaliser = float(log_sum(heights))
        self._shares = np.exp(heights - self._normaliser)
        self.log_mass = self._normaliser + math.log(step) - self.shape * math.log(residual) - log_det / 2
        self.log_mass += self.shape * math.log(self.shape) - math.lgamma(self.shape)
        # A false peak of the summed curves must not draw the points away from other patches.
        self.log_mass = min(self.log_mass, peak.log_mass + MASS_ALLOWANCE + MASS_ALLOWANCE_PER_AXIS * self.axes)
        rows = np.arange(self.axes * len(self._v)).reshape(self.axes, -1, 1)
        self._cumulative = (np.cumsum(self._masses, axis=2).clip(max=1) + rows).ravel()
        self._starts, self._lengths = self._nodes[:, :-1].ravel(), np.diff(self._nodes).ravel()
        self._lines = [(y[:, :-1].ravel(), np.diff(y).ravel() / self._lengths) for y in (self._rest, self._residual)]
        self._prepare_moments()

    def _find_range(self, peak: Peak, step: float) -> tuple[np.ndarray, float]:
        """The grid of v and its SD, from a coarse table."""
        v = step * np.sinh(np.linspace(-1, 1, COARSE_LEVELS) * math.asinh(min(MAX_V_OFFSET / step, MAX_V_STEPS)))
        self._lay_grid(COARSE_WIDTHS * peak.width, COARSE_NODES)
        heights = self._tabulate(v)[1]
        v = v[hill := _run_around(heights, len(v) // 2)]
        mass = np.exp(heights[hill] - heights[hill].max()) * np.gradient(v)
        return np.arange(v[0], v[-1] + step / 2, step), math.sqrt(mass @ v**2 / mass.sum())

    def _lay_grid(self, reach: np.ndarray, count: int) -> None:
        """Nodes that are evenly spaced within `reach` of the centre, and spread out beyond."""
        self._reach, self._end = reach, np.arcsinh(SCAN[-1] / reach)
        self._nodes = reach[:, None] * np.sinh(self._end[:, None] * np.linspace(-1, 1, count))
        log_det, log_residual = interpolate_scan(self._curves, self._nodes)
        self._residual = np.expm1(log_residual)
        self._rest = log_prior(self._nodes + self.centre[:, None], self._scales[:, None]).clip(min=-1e12) - log_det / 2

    def _tabulate(self, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each segment, as (axes, v, segments), and the log mass at each v."""
        logs = self._rest[:, None] - self.shape * np.exp(v)[:, None] * self._residual[:, None]
        top = logs.max(axis=2, keepdims=True)
        drop = np.abs(np.diff(logs, axis=2)) + 1e-300
        masses = np.exp(np.maximum(logs[..., 1:], logs[..., :-1]) - top) * (-np.expm1(-drop) / drop)
        masses *= np.diff(self._nodes)[:, None]
        totals = masses.sum(axis=2, keepdims=True)
        return masses / totals, self.shape * (v - np.exp(v)) + (np.log(totals) + top).sum(axis=(0, 2))

    def _prepare_moments(self) -> None:
        """The mean and covariance of t, and the exact means of the products that serve as control variates."""
        middles = (self._nodes[:, 1:] + self._nodes[:, :-1]) / 2
        marginal = self._shares @ self._masses
        given_v = (self._masses @ middles[:, :, None])[..., 0]
        mean = given_v @ self._shares
        self.mean = self.centre + mean
        self.covariance = (given_v * self._shares) @ given_v.T - np.outer(mean, mean)
        np.fill_diagonal(self.covariance, (marginal * (middles - mean[:, None]) ** 2).sum(axis=1))

        # Terms interact through their shrinkage 1 / (1 + g lambda), which at the centre is L'' / L'.
        below, at, above = self._curves[:, _MIDDLE - 1 : _MIDDLE + 2, 0].T
        at_centre = (above - 2 * at + below) * 2 / _NEAR / np.maximum(above - below, 1e-9)
        kept = at_centre.clip(*SHRINKAGE_RANGE)[:, None]
        shrinkage = kept / (kept + (1 - kept) * np.exp(middles))
        features: list[np.ndarray] = []
        for power in (shrinkage, shrinkage**2):
            for lower in (np.ones_like(power), *features):
                power = power - lower * (marginal * power * lower).sum(axis=1, keepdims=True)
            features.append(power / np.sqrt((marginal * power**2).sum(axis=1, keepdims=True) + 1e-30))
        self._features = np.concatenate(features)  # (2 axes, segments): orthonormal linear and quadratic ones
        means = (np.concatenate([self._masses] * 2) @ self._features[:, :, None])[..., 0]
        first, second = np.triu_indices(2 * self.axes, 1)
        affordable = (second < self.axes) | (self.axes <= MAX_QUADRATIC_AXES)
        wanted = (first < self.axes) & (second != first + self.axes) & affordable
        self._pairs = first[wanted], second[wanted]
        products = (means * self._shares) @ means.T
        self.control_means = np.concatenate([means @ self._shares, products[self._pairs]])

    def sample(self, uniform: np.ndarray) -> np.ndarray:
        """(points, axes) from (points, axes + 1)."""
        count, segments = self._masses.shape[1:]
        level = np.searchsorted(np.cumsum(self._shares), uniform[:, -1]).clip(max=count - 1)
        axes = np.arange(self.axes)[:, None]
        rows = axes * count + level
        wanted = rows + uniform[:, :-1].T
        segment = np.searchsorted(self._cumulative, wanted).clip(rows * segments, (rows + 1) * segments - 1)
        fraction = 1 - (self._cumulative[segment] - wanted) / (self._masses.ravel()[segment] + 1e-300)
        fraction = fraction.clip(1e-9, 1 - 1e-9)
        # Within its segment the density is exponential. Invert its CDF from the higher end, which cannot overflow.
        at = segment % segments + axes * segments
        length, (rest, residual) = self._lengths.take(at), (slope.take(at) for _, slope in self._lines)
        rise = (rest - self.shape * np.exp(self._v)[level] * residual) * length
        drop = np.abs(rise) + 1e-12
        from_top = -np.log1p(np.where(rise > 0, 1 - fraction, fraction) * np.expm1(-drop)) / drop
        position = np.where(rise > 0, 1 - from_top, from_top)
        return (self._starts.take(at) + position * length).T + self.centre

    def _segments(self, offsets: np.ndarray) -> np.ndarray:
        """The segments that hold these offsets from the centre, as (axes, points), numbered through all axes."""
        segments = self._masses.shape[2]
        along = np.arcsinh(offsets / self._reach[:, None])
        along *= segments / 2 / self._end[:, None]
        along += segments / 2
        return along.clip(0, segments - 1, out=along).astype(np.intp) + np.arange(self.axes)[:, None] * segments

    def log_density(self, t: np.ndarray) -> np.ndarray:
        offsets = np.subtract(t.T, self.centre[:, None], order="C")
        at = self._segments(offsets)
        inside = np.abs(offsets).max(axis=0) <= SCAN[-1] + 1e-9
        offsets -= self._starts.take(at)
        rest, residual = (
            start.take(at).sum(axis=0) + np.einsum("kn,kn->n", slope.take(at), offsets) for start, slope in self._lines
        )
        mixed = log_sum(self.shape * self._v[:, None] - np.outer(self.shape * np.exp(self._v), 1 + residual), axis=0)
        return np.where(inside, rest + mixed - self._normaliser, -np.inf)

    def controls(self, t: np.ndarray) -> np.ndarray:
        """(controls, points): functions whose means under this density are `control_means`."""
        features = self._features.reshape(2, -1).take(self._segments((t - self.centre).T), axis=1)
        features = features.reshape(2 * self.axes, len(t))
        return np.concatenate([features, features[self._pairs[0]] * features[self._pairs[1]]])
