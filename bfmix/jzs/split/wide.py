"""The second proposal for tables whose true posterior may have peaks that the stand-in lacks.

It is a mixture of products over the g's. In the first, each g is sometimes far larger or smaller than the stand-in
has it. Each of the others lies on a peak.
"""

import numpy as np

from bfmix.jzs.prior import log_prior
from bfmix.jzs.split.peaks import Peaks
from bfmix.jzs.split.stand_in import LEAST_LOG, Sums
from bfmix.jzs.split.tables import Tables
from bfmix.logs import log_sum

STRAY_SHARE = 0.3  # of the draws of each g that ignore the stand-in or the peak
STRAY_AXES = 1.0  # the most g's of one point that do so, on average
PLAUSIBLE = 4.0  # the factor by which a g may pass the smallest or the largest of its possible peaks
COMPONENTS = 6  # peaks that get one
SAME_PEAK = 0.7  # the most posterior SDs by which two climbs to one peak differ on any axis
WIDER = 0.8  # the power of a peak's density that its component has
LEAST_MASS = 1e-30  # so that a table with fewer peaks than components still has shares


def search(cumulative: np.ndarray, columns: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Inverse distribution functions by bisection, each in one column of `cumulative`, which is (nodes, columns)."""
    count, stride = cumulative.shape
    flat, position = cumulative.ravel(), np.broadcast_to(columns, uniform.shape).copy()
    while count > 1:
        half = count // 2
        position += (flat[(half - 1) * stride :].take(position) < uniform) * (half * stride)
        count -= half
    return position // stride


class Wide:
    def __init__(self, tables: Tables, sums: Sums, random: np.ndarray, fixed: np.ndarray) -> None:
        """`random` and `fixed` are the stand-in's marginal probabilities: (nodes, tables) and (nodes, tables, axes)."""
        self._sums, self._stray = sums, min(STRAY_SHARE, STRAY_AXES / len(tables.widths))
        lowest = tables.scales**2 / (tables.widths * tables.copies + 1)
        plausible = (sums.g > lowest / PLAUSIBLE) & (sums.g < np.maximum(sums.top, tables.scales**2) * PLAUSIBLE)
        anywhere = plausible / plausible.sum(axis=0) + np.exp(sums.weights)
        self._anywhere = anywhere / anywhere.sum(axis=0)
        self._log_spacing = sums.weights - log_prior(np.log(sums.g), tables.scales)
        self.random = (1 - self._stray / 2) * random + self._stray / 2 / len(random)
        self._fixed = self._with_strays(fixed)[:, None]  # (nodes, components, tables, axes)
        self._shares = np.ones((1, len(tables)))

    def _with_strays(self, probabilities: np.ndarray) -> np.ndarray:
        return (1 - self._stray) * probabilities / probabilities.sum(axis=0) + self._stray * self._anywhere

    def cover(self, peaks: Peaks, masses: np.ndarray) -> None:
        """Add components on the peaks with the greatest masses, which are (tables, peaks)."""
        tables, masses, log_h = np.arange(len(masses)), masses.copy(), np.log(peaks.h)
        components, shares = [self._fixed[:, 0]], []
        for _ in range(COMPONENTS):
            best = tables, masses.argmax(axis=1)
            shares.append(np.sqrt(masses[best] + LEAST_MASS))
            masses[(np.abs(log_h - log_h[best][:, None]) < SAME_PEAK * peaks.widths).all(axis=2)] = 0
            # Around a peak each g is about inverse gamma, with the shape 1 / width^2.
            offsets = np.log(self._sums.g / peaks.spread[best][:, None]) - log_h[best]
            logs = self._log_spacing - WIDER * (offsets + np.expm1(-offsets)) / peaks.widths[best] ** 2
            components.append(self._with_strays(np.exp(logs.clip(min=LEAST_LOG))))
        self._fixed = np.stack(components, axis=1)
        self._shares = np.vstack([np.full(len(tables), 1 / 3), 2 / 3 * np.array(shares) / np.sum(shares, axis=0)])

    def draw(self, tables: np.ndarray, uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nodes of the random g and of the fixed ones, from uniforms as (1 + axes, tables, ...)."""
        nodes, _, count, axes = self._fixed.shape
        joint = (self._shares[:, None] * self.random).reshape(-1, count).cumsum(axis=0)
        component, random = np.divmod(search(joint, tables[:, None, None], uniform[0]), len(self.random))
        columns = (component * count + tables[:, None, None]) * axes + np.arange(axes)[:, None, None, None]
        return random, search(self._fixed.cumsum(axis=0).reshape(nodes, -1), columns, uniform[1:])

    def log_density(self, tables: np.ndarray, random: np.ndarray, places: np.ndarray) -> np.ndarray:
        """As (tables, points). `places` are the fixed g's flat positions in arrays of (nodes, tables, axes)."""
        logs = [np.log(self._fixed[:, k]).take(places).sum(axis=0) for k in range(len(self._shares))]
        fixed = log_sum(np.array(logs) + np.log(self._shares[:, tables, None]), axis=0)
        return fixed + np.log(self.random[random, tables[:, None]])
