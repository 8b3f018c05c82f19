"""Find every peak of the posterior of t.

Where one term can stand in for another, each choice is a peak, and points drawn around one of them look fine while
missing the other. So the search starts from every side that could hide one.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from bfmix.jzs.effects import PerfectFit
from bfmix.jzs.target import Target
from bfmix.logs import log_sum

# Climbing.
DIFFERENCE = 1e-3  # the step in t for derivatives
NOISY = 3e-3  # rounding in log S at which such differences give no direction
MAX_STEPS = 40  # a climb mostly settles within ten
SETTLED = 0.1  # a step of fewer posterior SDs ends a climb
SAME_PEAK = 1  # a climber within this many SDs of a known peak is dropped ...
SAME_CLIMBER = 0.3  # ... and within this many of a higher climber
NEGLIGIBLE = 25.0  # fall in log density from the highest peak, below which a peak is forgotten

# Where to start.
START_OFFSET = 3  # in t: a g twenty times below or above the usual is off or on
ACTIVE = 2.0  # log(g / r^2) above which the prior charges enough to separate peaks
DORMANT_WIDTH = 1.15  # a wider axis has under half a degree of freedom in the data; the prior alone gives sqrt 2
MAX_SEARCHES = 6  # peaks from which to look for others
SEARCH_CUT = 10  # fall in log mass below which a peak is not worth a search
RANDOM_STARTS_PER_AXIS = 4

# Shoulders.
BROAD_WIDTH = 0.4  # along a narrower axis the density falls too fast for a shoulder
SHOULDER_SHIFTS = (-3, 2.5, 4, 5.5)  # in t, mostly upwards, where the prior's tail is heavy
SHOULDER_CUT = 9  # fall in log mass below which a shoulder is left to the wide part

# Ridges.
RIDGE_CUT = 15.0  # fall in log mass at which a ridge ends
RIDGE_BATCH = 1.5  # the stretch of v that is climbed at once, from the last point of the stretch before
MAX_RIDGE_LENGTH = 60  # in v; rounding ends every ridge before that
BLIND_LENGTH = 3  # in v: how far values stay usable after their differences are lost
TAKEOVER = 1  # a log g at which a random effect outweighs the residual
MAX_HIDDEN = 1e-3  # if rounding hides a greater share of a ridge's mass, the fit counts as perfect


class Peak(NamedTuple):
    """A local maximum of the posterior of t, or another point on which to centre a patch."""

    t: np.ndarray
    width: np.ndarray  # about the posterior SD along each axis
    log_density: float
    v: float  # the log precision

    @property
    def log_mass(self) -> float:
        """The log integral around the peak, if it were normal."""
        return self.log_density + float(np.log(self.width * math.sqrt(2 * math.pi)).sum())


def _distances(t: np.ndarray, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """How many of a centre's widths each point lies from it along the furthest axis, as (points, centres)."""
    return (np.abs(t[:, None] - centres) / widths).max(axis=2)


class Stride(NamedTuple):
    """One step uphill from each of several points."""

    moved: np.ndarray  # the points after the step
    widths: np.ndarray
    heights: np.ndarray  # at the points themselves
    v: np.ndarray  # the log precision there
    lost: np.ndarray  # whether rounding hides the direction

    def settled(self, t: np.ndarray) -> np.ndarray:
        return (np.abs(self.moved - t) < SETTLED * self.widths).all(axis=1)


def stride(target: Target, t: np.ndarray, v: np.ndarray | None = None) -> Stride:
    """Climb the density of t, or that of t and the log precision v where v is given.

    With gamma = dL/dt, a term's effective degrees of freedom, and b = -(N - 1) e^v dQ/dt, the density is stationary
    where g = (b g + r^2) / (gamma + 1). Iterating this takes long strides and needs no line search.
    """
    points = t[:, None] + np.vstack([np.zeros(len(target)), DIFFERENCE * np.eye(len(target))])
    values = target.values(points)
    best_v = -np.log(values.residual[:, 0])
    excess = 0 * best_v if v is None else v - best_v
    gamma = np.maximum(values.log_det[:, 1:] - values.log_det[:, :1], 0) / DIFFERENCE
    b = np.maximum(1 - values.residual[:, 1:] / values.residual[:, :1], 0) * np.exp(excess)[:, None] / DIFFERENCE
    return Stride(
        moved=np.log((target.df * b * np.exp(t) + target.scales**2) / (gamma + 1)),
        widths=np.sqrt(2 / (gamma + 1)),
        heights=target.log_density(points, values)[:, 0] + target.df / 2 * (excess - np.expm1(excess)),
        v=best_v + excess,
        lost=~(values.rounding.max(axis=1) < NOISY),
    )


def _climb(target: Target, starts: np.ndarray, known: list[Peak]) -> list[Peak]:
    """Add the peaks that these starts lead to."""
    peaks, climbers = list(known), [Peak(start, np.ones(len(target)), -np.inf, 0) for start in starts]
    escaped = -np.inf  # the greatest height from which a climber went on into rounding noise
    for remaining in reversed(range(MAX_STEPS)):
        t = np.array([climber.t for climber in climbers])
        moved, widths, heights, v, lost = step = stride(target, t)
        settled = step.settled(t) | (remaining == 0)
        covered = np.zeros(len(t), dtype=bool)  # by a peak or by a higher climber
        if peaks:
            centres, peak_widths = np.array([peak.t for peak in peaks]), np.array([peak.width for peak in peaks])
            covered |= (_distances(moved, centres, peak_widths) < SAME_PEAK).any(axis=1)
        covers = _distances(moved, moved, widths) < np.where(settled, SAME_PEAK, SAME_CLIMBER)
        going: list[Peak] = []
        for k in np.argsort(-heights, kind="stable"):
            if lost[k]:
                escaped = max(escaped, climbers[k].log_density)
            elif not covered[k]:
                (peaks if settled[k] else going).append(Peak(moved[k], widths[k], heights[k], v[k]))
                covered |= covers[:, k]
        if not (climbers := going):
            break
    best = max((peak.log_density for peak in peaks), default=-np.inf)
    if escaped >= best:
        raise PerfectFit(0)
    return sorted((peak for peak in peaks if peak.log_density > best - NEGLIGIBLE), key=lambda peak: -peak.log_mass)


def find_peaks(target: Target) -> list[Peak]:
    """The peaks that matter, highest first. A density that rises until Q is lost to rounding is a perfect fit."""
    usual = 2 * np.log(target.scales)
    low = np.minimum(usual, 0) - START_OFFSET
    peaks = _climb(target, np.array([low, np.maximum(usual, 0) + START_OFFSET]), [])
    # A g that the data do not yet feel at its prior's peak may have a second peak higher up.
    if (dormant := peaks[0].width > DORMANT_WIDTH).any():
        raised = np.where(np.eye(len(target)), np.maximum(usual, max(peaks[0].t.max(), 0)) + START_OFFSET, peaks[0].t)
        peaks = _climb(target, raised[dormant], peaks)
    searched: list[Peak] = []
    while len(searched) < MAX_SEARCHES and len(target) > 1:
        fresh = (p for p in peaks if (p.t - usual > ACTIVE).any() and not any(p is other for other in searched))
        if (peak := next(fresh, None)) is None or peak.log_mass < peaks[0].log_mass - SEARCH_CUT:
            break
        # Switch off each large g with the others left, or raised to take over. At first, also raise each, and all.
        high, alone = np.maximum(peak.t.max(), usual), np.eye(len(target), dtype=bool)
        starts = [np.where(alone, low, others)[peak.t - usual > ACTIVE] for others in (high, peak.t)]
        if searched:
            # Exchanges in different terms are independent, so they combine.
            starts += [(peak.t + other.t - peaks[0].t)[None].clip(low, high) for other in peaks[1:MAX_SEARCHES]]
        else:
            starts += [np.where(alone, high, low), high[None] + 1]
        searched.append(peak)
        peaks = _climb(target, np.vstack(starts), peaks)
    if len(peaks) > 1 and searched:  # where there are two there may be more, in any pattern of large and small g's
        raised = np.random.default_rng(0).random((RANDOM_STARTS_PER_AXIS * len(target), len(target))) < 0.5
        peaks = _climb(target, np.where(np.unique(raised, axis=0), np.maximum(peaks[0].t.max(), usual), low), peaks)
    return peaks


def find_shoulders(target: Target, peak: Peak) -> list[Peak]:
    """The best points with one g held far from the peak. Others may give way there, with no second peak to show it."""
    broad = np.eye(len(target))[peak.width > BROAD_WIDTH]
    if not len(broad) or len(target) == 1:
        return []
    shifts = np.vstack([shift * broad for shift in SHOULDER_SHIFTS])
    step = stride(target, peak.t + shifts)
    t = np.where((shifts != 0) | step.lost[:, None], peak.t + shifts, step.moved)
    heights = target.log_density(t, values := target.values(t))
    points = (Peak(t[k], step.widths[k], heights[k], -np.log(values.residual[k])) for k in np.flatnonzero(~step.lost))
    shoulders = [point for point in points if point.log_mass > peak.log_mass - SHOULDER_CUT]
    return sorted(shoulders, key=lambda point: -point.log_mass)


def _peaks_given(target: Target, starts: np.ndarray, v: np.ndarray) -> list[Peak | None]:
    """The peak that each start leads to at its v, or None where rounding hides it."""
    t = starts
    for _ in range(MAX_STEPS):
        step = stride(target, t, v)
        done = (step.settled(t) | step.lost).all()
        t = np.where(step.lost[:, None], t, step.moved)
        if done:
            break
    return [None if step.lost[k] else Peak(t[k], step.widths[k], step.heights[k], v[k]) for k in range(len(t))]


def _hidden_share(log_masses: list[float]) -> float:
    """The share of a ridge's mass past its last point, if it goes on falling as it did."""
    ratio = math.exp(min(log_masses[-1] - log_masses[-2], -1e-6)) if len(log_masses) > 1 else 0.5
    return math.exp(log_masses[-1] - log_sum(np.array(log_masses))) * ratio / (1 - ratio)


def _beyond(target: Target, last: Peak, shifts: np.ndarray) -> list[Peak]:
    """The ridge continued in a straight line, where values still have some digits but their differences have none."""
    t = last.t + np.outer(shifts, last.t - 2 * np.log(target.scales) > ACTIVE)
    heights = target.log_density(t, target.values(t))
    return [Peak(t[k], last.width, heights[k], last.v + shifts[k]) for k in np.flatnonzero(np.isfinite(heights))]


def follow_ridge(target: Target, peak: Peak, spacing: float) -> list[Peak]:
    """The peaks given v, at even steps of v on both sides of this peak, for as far as they hold mass."""
    ridge, batch = [peak], max(round(RIDGE_BATCH / spacing), 3)
    floor = np.array([TAKEOVER if axis[0].random else -np.inf for axis in target.evaluator.axes])
    for direction in (-1, 1):
        last = peak
        while abs(last.v - peak.v) < MAX_RIDGE_LENGTH:
            shifts = direction * spacing * np.arange(1, batch + 1)
            t = last.t + shifts[:, None]
            # As sigma shrinks, a random g that its prior has held small may have to take over the residual.
            both = _peaks_given(target, np.vstack([t, np.maximum(t, floor)]), np.tile(last.v + shifts, 2))
            pairs = ([point for point in both[k::batch] if point] for k in range(batch))
            stretch = [max(pair, key=lambda point: point.log_mass) for pair in itertools.takewhile(bool, pairs)]
            ridge += stretch
            last, highest = stretch[-1] if stretch else last, max(point.log_mass for point in ridge)
            if len(stretch) < batch:  # rounding hides the rest
                outwards = sorted(ridge, key=lambda point: direction * point.v)
                if _hidden_share([point.log_mass for point in outwards]) > MAX_HIDDEN:
                    raise PerfectFit(0)
                ridge += _beyond(target, last, direction * np.arange(spacing, BLIND_LENGTH, spacing))
            if len(stretch) < batch or last.log_mass < highest - RIDGE_CUT:
                break
    highest = max(point.log_mass for point in ridge)
    return sorted((point for point in ridge if point.log_mass > highest - RIDGE_CUT), key=lambda point: point.v)
