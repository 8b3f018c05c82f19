"""A stand-in for the integrand around one peak, which can be sampled: one patch, or a chain of them along a ridge.

With few residual degrees of freedom the data hardly fix sigma, and all g's move together over a long, narrow ridge.
One-axis curves through one point miss its far end without any sign in the weights. So each stretch of the log
precision v gets a patch of its own.
"""

from collections.abc import Sequence

import numpy as np

from bfmix.jzs.sampled.patch import Patch, precision_step
from bfmix.jzs.sampled.peaks import Peak, follow_ridge
from bfmix.jzs.target import Target
from bfmix.logs import log_sum


def pooled_moments(shares: np.ndarray, parts: Sequence["Patch | Surrogate"]) -> tuple[np.ndarray, np.ndarray]:
    means = np.array([part.mean for part in parts])
    offsets = means - shares @ means
    return shares @ means, np.tensordot(shares, [part.covariance for part in parts], 1) + offsets.T * shares @ offsets


class Surrogate:
    def __init__(self, patches: Sequence[Patch]) -> None:
        self.patches = patches
        masses = np.array([patch.log_mass for patch in patches])
        self.log_mass = float(log_sum(masses))
        self._shares = np.exp(masses - self.log_mass) + 1e-300
        self.dimensions = patches[0].axes + 1
        self.mean, self.covariance = pooled_moments(self._shares, patches)
        self.control_means = self._shares @ np.array([patch.control_means for patch in patches])

    @classmethod
    def around(cls, target: Target, peak: Peak, ridge: bool) -> "Surrogate":
        if not ridge:
            return cls([Patch(target, peak)])
        step = precision_step(target)
        levels = max(min(int(2 / step), 6), int(0.15 / step))
        stretch = (np.arange(levels) - (levels - 1) / 2) * step
        patches = [Patch(target, point, point.v + stretch) for point in follow_ridge(target, peak, levels * step)]
        return cls([patch for patch in patches if patch.log_mass > max(other.log_mass for other in patches) - 11])

    def sample(self, uniform: np.ndarray) -> np.ndarray:
        """(points, axes) from (points, dimensions). The last coordinate picks the patch, and v within it."""
        ends = np.cumsum(self._shares)
        chosen = np.searchsorted(ends, uniform[:, -1]).clip(max=len(ends) - 1)
        t = np.empty((len(uniform), self.dimensions - 1))
        for number in np.unique(chosen):
            own = uniform[chosen == number]
            own[:, -1] = 1 - (ends[number] - own[:, -1]) / self._shares[number]
            t[chosen == number] = self.patches[number].sample(own)
        return t

    def log_parts(self, t: np.ndarray) -> np.ndarray:
        """What each patch adds to the density, as (patches, points)."""
        return np.array([patch.log_density(t) for patch in self.patches]) + np.log(self._shares)[:, None]

    def log_density(self, t: np.ndarray) -> np.ndarray:
        return log_sum(self.log_parts(t), axis=0)

    def controls(self, t: np.ndarray, log_proposal: np.ndarray) -> np.ndarray:
        """(controls, points), each with mean 0 under the proposal."""
        total = np.zeros((len(self.control_means), len(t)))
        for patch, ratio in zip(self.patches, np.exp(self.log_parts(t) - log_proposal), strict=True):
            near = np.flatnonzero(ratio > 1e-12)
            own = slice(None) if 2 * len(near) > len(t) else near
            total[:, own] += patch.controls(t[own]) * ratio[own]
        return total - self.control_means[:, None]
