"""Find every peak of the posterior of t.

Where one term can stand in for another, each choice is a peak, and points drawn around one of them look fine while
missing the other. So the search starts from every side that could hide one.
"""

from typing import NamedTuple

import numpy as np

from bfmix.jzs.effects import PerfectFit
from bfmix.jzs.target import Target

DIFFERENCE = 1e-3
ACTIVE = 2.0  # log(g / r^2) above which the prior charges enough to separate peaks
NEGLIGIBLE = 25.0  # fall in log density from the highest peak
NOISY = 3e-3  # rounding in log S at which differences give no direction
RIDGE_CUT = 10.0
MAX_STEPS = 40


class Peak(NamedTuple):
    t: np.ndarray
    width: np.ndarray  # about the posterior SD along each axis
    log_density: float
    v: float  # the log precision

    @property
    def log_mass(self) -> float:
        """Roughly, and up to a constant."""
        return self.log_density + float(np.log(self.width).sum())


def _near(t: np.ndarray, peak: Peak, widths: float) -> np.ndarray:
    return (np.abs(t - peak.t) < widths * peak.width).all(axis=-1)


class Stride(NamedTuple):
    """One step uphill from each of several points."""

    moved: np.ndarray
    widths: np.ndarray
    heights: np.ndarray  # at the points themselves
    v: np.ndarray  # the log precision there
    lost: np.ndarray  # to rounding

    def settled(self, t: np.ndarray) -> np.ndarray:
        return (np.abs(self.moved - t) < 0.1 * self.widths).all(axis=1)


def stride(target: Target, t: np.ndarray, v: np.ndarray | None = None) -> Stride:
    """Climb the density of t, or that of t and the log precision v where v is given.

    With gamma = dL/dt, a term's effective degrees of freedom, and b = -(N - 1) e^v dQ/dt, the density is stationary
    where g = (b g + r^2) / (gamma + 1). Iterating this takes long strides and needs no line search.
    """
    points = t[:, None] + np.vstack([np.zeros(len(target)), DIFFERENCE * np.eye(len(target))])
    values = target.values(points)
    own_v = -np.log(values.residual[:, 0])
    excess = 0 * own_v if v is None else v - own_v
    gamma = np.maximum(values.log_det[:, 1:] - values.log_det[:, :1], 0) / DIFFERENCE
    b = np.maximum(1 - values.residual[:, 1:] / values.residual[:, :1], 0) * np.exp(excess)[:, None] / DIFFERENCE
    return Stride(
        moved=np.log((target.df * b * np.exp(t) + target.scales**2) / (gamma + 1)),
        widths=np.sqrt(2 / (gamma + 1)),
        heights=target.log_density(points, values)[:, 0] + target.df / 2 * (excess - np.expm1(excess)),
        v=own_v + excess,
        lost=~(values.rounding < NOISY).all(axis=1),
    )


def _climb(target: Target, starts: np.ndarray, known: list[Peak]) -> list[Peak]:
    """Add the peaks that these starts lead to."""
    peaks, climbers = list(known), [Peak(start, np.ones(len(target)), -np.inf, 0) for start in starts]
    escaped = -np.inf  # the greatest height from which a climber went on into rounding noise
    for remaining in reversed(range(MAX_STEPS)):
        t = np.array([climber.t for climber in climbers])
        moved, widths, heights, v, lost = step = stride(target, t)
        settled = step.settled(t) | (remaining == 0)
        going: list[Peak] = []
        for k in np.argsort(-heights, kind="stable"):
            if lost[k]:
                escaped = max(escaped, climbers[k].log_density)
            elif not any(_near(moved[k], p, 1) for p in peaks) and not any(_near(moved[k], p, 0.3) for p in going):
                (peaks if settled[k] else going).append(Peak(moved[k], widths[k], heights[k], v[k]))
        if not (climbers := going):
            break
    best = max((peak.log_density for peak in peaks), default=-np.inf)
    if escaped >= best:
        raise PerfectFit(0)
    return sorted((peak for peak in peaks if peak.log_density > best - NEGLIGIBLE), key=lambda peak: -peak.log_density)


def find_peaks(target: Target) -> list[Peak]:
    """The peaks that matter, highest first. A density that rises until Q is lost to rounding is a perfect fit."""
    low = 2 * np.log(target.scales)
    peaks = _climb(target, np.array([np.minimum(low, 0) - 2, np.maximum(low, 0) + 3]), [])
    searched: list[Peak] = []
    while len(searched) < 4:
        peak = next((p for p in peaks if (p.t - low > ACTIVE).any() and not any(p is s for s in searched)), None)
        if peak is None or len(target) == 1:
            break
        # Switch off each large g with all the others raised to take over; at first, also raise each g alone.
        high, alone = np.maximum(peak.t.max(), low), np.eye(len(target), dtype=bool)
        starts = [np.where(alone, np.minimum(low, 0) - 4, high)[peak.t - low > ACTIVE]]
        if not searched:
            starts.append(np.where(alone, high, np.minimum(low, 0) - 4))
        searched.append(peak)
        peaks = _climb(target, np.vstack(starts), peaks)
    return peaks


def follow_ridge(target: Target, peak: Peak, spacing: float) -> list[Peak]:
    """The peaks given v, at even steps of v on both sides of this peak, for as far as they hold mass."""
    ridge, batch = [peak], max(round(1.5 / spacing), 3)
    for direction in (-1, 1):
        last = peak
        while abs(last.v - peak.v) < 60:
            shifts = direction * spacing * np.arange(1, batch + 1)
            t = last.t + shifts[:, None]
            for _ in range(MAX_STEPS):
                step = stride(target, t, last.v + shifts)
                done = (step.settled(t) | step.lost).all()
                t = np.where(step.lost[:, None], t, step.moved)
                if done:
                    break
            count = int(np.argmax(np.append(step.lost, True)))
            found = [Peak(t[k], step.widths[k], step.heights[k], step.v[k]) for k in range(count)]
            ridge += found
            last, highest = found[-1] if found else last, max(point.log_mass for point in ridge)
            if count < batch and last.log_mass > highest - 7:
                raise PerfectFit(0)
            if count < batch or last.log_mass < highest - RIDGE_CUT:
                break
    highest = max(point.log_mass for point in ridge)
    return sorted((point for point in ridge if point.log_mass > highest - RIDGE_CUT), key=lambda point: point.v)
