"""A stand-in for the integrand around one peak, which can be sampled: one patch, or a chain of them along a ridge.

With few residual degrees of freedom the data hardly fix sigma, and all g's move together over a long, narrow ridge.
One-axis curves through one point miss its far end without any sign in the weights. So each stretch of the log
precision v gets a patch of its own.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bfmix.jzs.sampled.patch import Patch, precision_step
from bfmix.jzs.sampled.peaks import Peak, follow_ridge
from bfmix.jzs.target import Target
from bfmix.logs import log_sum

# A patch on a ridge covers a stretch of v. Its one-axis curves hold for about a unit on either side.
MAX_STRETCH = 2
MAX_LEVELS = 6  # nodes of v in one patch, unless ...
MIN_STRETCH = 0.15  # ... they lie so close that the ridge would need very many patches
PATCH_CUT = 11  # fall in log mass below which a patch is left to the wide part
NEGLIGIBLE_RATIO = 1e-12  # of a patch's density to the proposal's; its controls are 0 there


class Piece(Protocol):
    """What a surrogate is made of: a density that can be sampled, with control variates. See `Patch`."""

    axes: int
    log_mass: float
    mean: np.ndarray
    covariance: np.ndarray
    control_means: np.ndarray

    def sample(self, uniform: np.ndarray) -> np.ndarray: ...

    def log_density(self, t: np.ndarray) -> np.ndarray: ...

    def controls(self, t: np.ndarray) -> np.ndarray: ...


def pooled_moments(shares: np.ndarray, densities: Sequence["Piece | Surrogate"]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of a mixture of densities with these shares."""
    means = np.array([density.mean for density in densities])
    offsets = means - shares @ means
    within = np.tensordot(shares, [density.covariance for density in densities], 1)
    return shares @ means, within + offsets.T * shares @ offsets


class Surrogate:
    """A mixture of patches, in proportion to their masses."""

    def __init__(self, patches: Sequence[Piece]) -> None:
        self.patches = patches
        masses = np.array([patch.log_mass for patch in patches])
        self.log_mass = float(log_sum(masses))
        self._shares = np.exp(masses - self.log_mass) + 1e-300
        self.dimensions = patches[0].axes + 1
        self.mean, self.covariance = pooled_moments(self._shares, patches)
        self.control_means = self._shares @ np.array([patch.control_means for patch in patches])

    @classmethod
    def around(cls, target: Target, peak: Peak, ridge: bool) -> "Surrogate":
        """One patch at the peak, or a chain of them along the ridge through it."""
        if not ridge:
            return cls([Patch(target, peak)])
        step = precision_step(target)
        levels = max(min(int(MAX_STRETCH / step), MAX_LEVELS), int(MIN_STRETCH / step))
        stretch = (np.arange(levels) - (levels - 1) / 2) * step
        patches = [Patch(target, point, point.v + stretch) for point in follow_ridge(target, peak, levels * step)]
        highest = max(patch.log_mass for patch in patches)
        return cls([patch for patch in patches if patch.log_mass > highest - PATCH_CUT])

    def sample(self, uniform: np.ndarray) -> np.ndarray:
        """(points, axes) from (points, dimensions). The last coordinate picks the patch, and v within it."""
        ends = np.cumsum(self._shares)
        chosen = np.searchsorted(ends, uniform[:, -1]).clip(max=len(ends) - 1)
        t = np.empty((len(uniform), self.dimensions - 1))
        for number in np.unique(chosen):
            rescaled = uniform[chosen == number]
            rescaled[:, -1] = 1 - (ends[number] - rescaled[:, -1]) / self._shares[number]
            t[chosen == number] = self.patches[number].sample(rescaled)
        return t

    def log_parts(self, t: np.ndarray) -> np.ndarray:
        """What each patch adds to the density, as (patches, points)."""
        return np.array([patch.log_density(t) for patch in self.patches]) + np.log(self._shares)[:, None]

    def log_density(self, t: np.ndarray) -> np.ndarray:
        return log_sum(self.log_parts(t), axis=0)

    def controls(self, t: np.ndarray, log_proposal: np.ndarray) -> np.ndarray:
        """Control variates as (controls, points), each with mean 0 under the proposal."""
        total = np.zeros((len(self.control_means), len(t)))
        for patch, ratio in zip(self.patches, np.exp(self.log_parts(t) - log_proposal), strict=True):
            near = np.flatnonzero(ratio > NEGLIGIBLE_RATIO)
            reached = slice(None) if 2 * len(near) > len(t) else near
            total[:, reached] += patch.controls(t[reached]) * ratio[reached]
        return total - self.control_means[:, None]
